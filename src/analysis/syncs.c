/* The digests' totals and the graphs' waits are each turned into the key of a place, and so matched. */
#include "analysis/syncs.h"

#include "analysis/replay/changes.h"

static place_key key_of(name_id source, name_id library_source, name_id module, name_id op)
{
    return (place_key){source, library_source, source || library_source ? 0 : module, op};
}

typedef struct {
    struct call_key {
        uint32_t place;
        name_id call, outer_op;
    } key;
    uint32_t unused;
    int64_t wait_ns;
} call_total;

sync_places find_sync_places(const question *question)
{
    const run *whole = question_run(question, SYNC_NEEDS);
    sync_places places = {0};
    MAP(call_total) calls = {0};
    EACH(one, &whole->digests) {
        if (!selects_digest(&question->chosen, *one))
            continue;
        EACH(each, &(*one)->syncs) {
            const sync_key *where = &each->key;
            if (!selects_digest_step(&question->chosen, *one, where->step) ||
                !selects_owner(&question->chosen, name_text(whole->names, where->module), where->phase))
                continue;
            place_key key = key_of(where->source, where->library_source, where->module, where->op);
            sync_place *place = map_row(question->scratch, &places, &key);
            place->module = !place->count || place->module == where->module ? where->module : 0;
            place->phase = !place->count || place->phase == where->phase ? (uint8_t)where->phase : PHASE_COUNT;
            place->count += each->count;
            place->wait_ns = add_capped(place->wait_ns, each->wait_ns);
            struct call_key made_by = {(uint32_t)(place - places.at), where->call, where->outer_op};
            call_total *call = map_row(question->scratch, &calls, &made_by);
            call->wait_ns = add_capped(call->wait_ns, each->wait_ns);
        }
    }
    int64_t *longest_ns = NEW_ARRAY(question->scratch, int64_t, places.count);
    EACH(each, &calls) {
        sync_place *place = &places.at[each->key.place];
        if (place->call && each->wait_ns <= longest_ns[each->key.place])
            continue;
        longest_ns[each->key.place] = each->wait_ns;
        place->call = each->key.call;
        place->outer_op = each->key.outer_op;
    }
    return places;
}

typedef struct {
    const selection *chosen;
    const names *names;
    const place_key *place;
} removal;

/* Returns false for a label that is no chosen wait of the program's for the device. */
static bool place_of_label(const removal *asked, const graph *whole, const node_label *label, place_key *place)
{
    if (!(label->marks & MARK_SYNC) ||
        !selects_owner(asked->chosen, name_text(asked->names, label->module), label->phase))
        return false;
    *place = key_of(label->source, label->library_source, label->module,
                    label->ops ? whole->enclosures.at[label->ops - 1].name : 0);
    return true;
}

static void apply_removal(const void *context, const replay_member *member, const node_label *label, outlook assumed,
                          label_change *effect)
{
    (void)assumed;
    const removal *asked = context;
    place_key place;
    if (place_of_label(asked, member->graph, label, &place) &&
        (!asked->place || !memcmp(&place, asked->place, sizeof place)))
        remove_work(label, effect);
}

change sync_removal(const question *question, const prediction *made, const place_key *place)
{
    removal *asked = NEW(made->arena, removal);
    *asked = (removal){&question->chosen, made->run->names, place};
    return (change){.apply = apply_removal, .context = asked, .keeps_overlap = true};
}

place_keys replayed_sync_places(const question *question, const prediction *made)
{
    removal asked = {&question->chosen, made->run->names, NULL};
    place_keys found = {0};
    EACH(member, &made->model->members) {
        const graph *whole = member->graph;
        EACH(row, &member->steps) {
            for (uint32_t node = whole->steps.at[*row].first_node; node < whole->steps.at[*row].end_node; node++) {
                place_key place;
                if (place_of_label(&asked, whole, node_label_of(whole, node), &place))
                    map_intern(question->scratch, &found, &place);
            }
        }
    }
    return found;
}
