/* Each run of unlabelled kernels on a stream is matched against the labelled runs, longest match first. A kernel
 * takes a label only if all the best matches agree on it, and is then marked as inferred.
 *
 * Equal runs are matched once. The work is bounded by EFFORT, after which the rest stays unlabelled. */
#include "link/infer.h"

#include "base/sort.h"
#include "link/blocks.h"
#include "link/captured.h"

/* A shorter match is chance, unless it is all that there is to label. */
enum { SHORTEST_MATCH = 4 };

/* Comparisons after which the rest stays unlabelled: a second or two. */
#define EFFORT 1000000000

typedef struct {
    links *links;
    arena *scratch;
    label_source *source;
    u32_vec *positions; /* of each kernel name in the source */
    int64_t effort;
    int64_t inferred;
} inference;

static bool is_unlabelled(const links *linked, uint32_t event)
{
    return (linked->events[event].launch == NONE || is_replayed(linked, event)) && event_capture(linked, event) == NONE;
}

static bool comes_before_on_stream(const void *context, uint32_t a, uint32_t b)
{
    const device_event *x = (const device_event *)context + a, *y = (const device_event *)context + b;
    return x->device != y->device   ? x->device < y->device
           : x->stream != y->stream ? x->stream < y->stream
                                    : x->start_ns < y->start_ns;
}

/* Where the run of events that belong together ends: one stream's labelled work in a step, one replay, or one stretch
 * without launches. */
static size_t run_end(const links *linked, const uint32_t *order, size_t first)
{
    const device_event *events = linked->trace->events.at;
    uint32_t start = order[first];
    size_t end = first + 1;
    for (; end < linked->trace->events.count; end++) {
        uint32_t at = order[end];
        if (events[at].device != events[start].device || events[at].stream != events[start].stream ||
            is_unlabelled(linked, at) != is_unlabelled(linked, start) ||
            linked->events[at].step != linked->events[start].step ||
            (is_unlabelled(linked, at) && linked->events[at].launch != linked->events[start].launch))
            break;
    }
    return end;
}

label_source *label_source_new(arena *owner)
{
    label_source *made = NEW(owner, label_source);
    *made = (label_source){.arena = owner, .names = names_new(owner), .sequences = names_new(owner)};
    return made;
}

static void add_kernel(label_source *to, const names *pool, labelled_kernel one, size_t *sequence_start)
{
    if (one.kernel != NONE)
        one = (labelled_kernel){names_add(to->names, name_slice(pool, one.kernel)),
                                names_add(to->names, name_slice(pool, one.op)),
                                names_add(to->names, name_slice(pool, one.module)), one.phase};
    vec_push(to->arena, &to->kernels, one);
    if (one.kernel != NONE)
        return;
    size_t known = names_count(to->sequences);
    if (names_add(to->sequences, slice_between((const char *)(to->kernels.at + *sequence_start),
                                               (const char *)(to->kernels.at + to->kernels.count))) < known)
        to->kernels.count = *sequence_start;
    *sequence_start = to->kernels.count;
}

void label_source_add(label_source *to, const links *linked)
{
    const trace *whole = linked->trace;
    const uint32_t *order = sorted_rows(whole->arena, whole->events.count, comes_before_on_stream, whole->events.at);
    size_t sequence_start = to->kernels.count;
    for (size_t first = 0, end; first < whole->events.count; first = end) {
        end = run_end(linked, order, first);
        if (is_unlabelled(linked, order[first]))
            continue;
        for (size_t i = first; i < end; i++) {
            const event_links *found = &linked->events[order[i]];
            add_kernel(
                to, whole->names,
                (labelled_kernel){whole->events.at[order[i]].name, found->op, found->owner.module, found->owner.phase},
                &sequence_start);
        }
        add_kernel(to, whole->names, (labelled_kernel){.kernel = NONE}, &sequence_start);
    }
}

static void borrow(inference *state, uint32_t event, name_id op, name_id module, uint32_t in_phase)
{
    state->links->events[event].op = op;
    state->links->events[event].owner = (ownership){module, (uint8_t)in_phase, EVIDENCE_INFERRED};
    state->inferred++;
}

/* The length of the longest match of the kernels' beginning, and every place in the source that has it. */
static size_t longest_match(inference *state, const name_id *kernels, size_t count, u32_vec *places)
{
    size_t longest = 0;
    places->count = 0;
    if (kernels[0] == NONE)
        return 0;
    EACH(place, &state->positions[kernels[0]]) {
        const labelled_kernel *known = &state->source->kernels.at[*place];
        size_t length = 1;
        while (length < count && known[length].kernel == kernels[length] && kernels[length] != NONE)
            length++;
        state->effort += (int64_t)length;
        places->count = length > longest ? 0 : places->count;
        longest = MAX(longest, length);
        if (length == longest)
            vec_push(state->scratch, places, *place);
    }
    return longest;
}

/* For each kernel, the place in the source to borrow from: NONE unless all the best matches agree on its label. */
static uint32_t *align(inference *state, const name_id *kernels, size_t count)
{
    uint32_t *donors = memset(NEW_ARRAY(state->scratch, uint32_t, count), 0xFF, count * sizeof(uint32_t));
    const labelled_kernel *known = state->source->kernels.at;
    u32_vec places = {0};
    for (size_t at = 0, length; at < count && state->effort < EFFORT; at += length) {
        length = longest_match(state, kernels + at, count - at, &places);
        if (length < MIN(SHORTEST_MATCH, count)) {
            length = 1;
            continue;
        }
        for (size_t offset = 0; offset < length; offset++) {
            bool agree = true;
            EACH(place, &places)
                agree &= !memcmp(&known[*place + offset], &known[places.at[0] + offset], sizeof *known);
            donors[at + offset] = agree ? places.at[0] + (uint32_t)offset : NONE;
        }
    }
    vec_free(state->scratch, &places);
    return donors;
}

static void borrow_by_sequence(inference *state)
{
    trace *whole = state->links->trace;
    const label_source *source = state->source;
    const uint32_t *order = sorted_rows(state->scratch, whole->events.count, comes_before_on_stream, whole->events.at);
    names *aligned = names_new(state->scratch); /* replays repeat, so each sequence is aligned once */
    VEC(const uint32_t *) alignments = {0};
    u32_vec kernels = {0};
    for (size_t first = 0, end; first < whole->events.count; first = end) {
        end = run_end(state->links, order, first);
        if (!is_unlabelled(state->links, order[first]))
            continue;
        kernels.count = 0;
        for (size_t i = first; i < end; i++)
            vec_push(state->scratch, &kernels,
                     names_find(source->names, name_slice(whole->names, whole->events.at[order[i]].name)));
        size_t number = names_add(aligned, (slice){(const char *)kernels.at, kernels.count * sizeof(name_id)}) - 1;
        if (number == alignments.count)
            vec_push(state->scratch, &alignments, align(state, kernels.at, kernels.count));
        for (size_t i = first; i < end; i++) {
            uint32_t donor = alignments.at[number][i - first];
            const labelled_kernel *label = donor == NONE ? NULL : &source->kernels.at[donor];
            if (label && state->links->events[order[i]].owner.evidence != EVIDENCE_INFERRED)
                borrow(state, order[i], names_add(whole->names, name_slice(source->names, label->op)),
                       names_add(whole->names, name_slice(source->names, label->module)), label->phase);
        }
    }
}

static bool comes_before_on_device(const void *context, uint32_t a, uint32_t b)
{
    const device_event *x = (const device_event *)context + a, *y = (const device_event *)context + b;
    return x->device != y->device ? x->device < y->device : x->start_ns < y->start_ns;
}

typedef struct {
    name_id kernel;
    uint32_t phase_before;
} setting_key;

/* Collectives have a stream of their own, and often one name, so their sequence tells nothing. They take the label
 * that their name always has after the same phase of computation. */
static void borrow_by_setting(inference *state, const uint32_t *order)
{
    const links *linked = state->links;
    const trace *whole = linked->trace;
    MAP(struct seen_label {
        setting_key key;
        uint32_t donor_plus_one;
        bool is_ambiguous;
    }) seen = {0};
    for (int is_borrowing = 0; is_borrowing < 2; is_borrowing++) {
        uint32_t phase_before = PHASE_UNKNOWN;
        for (size_t i = 0; i < whole->events.count; i++) {
            const event_links *own = &linked->events[order[i]];
            bool has_label = !is_unlabelled(linked, order[i]) || own->owner.evidence == EVIDENCE_INFERRED;
            if (whole->events.at[order[i]].kind != KIND_COMM) {
                phase_before = has_label ? own->owner.phase : PHASE_UNKNOWN;
                continue;
            }
            struct seen_label *label =
                map_row(state->scratch, &seen, &((setting_key){whole->events.at[order[i]].name, phase_before}));
            const event_links *donor = label->donor_plus_one ? &linked->events[label->donor_plus_one - 1] : NULL;
            if (!is_borrowing && !is_unlabelled(linked, order[i])) {
                label->is_ambiguous |= donor && (donor->op != own->op || donor->owner.module != own->owner.module ||
                                                 donor->owner.phase != own->owner.phase);
                label->donor_plus_one = order[i] + 1;
            } else if (is_borrowing && !has_label && donor && !label->is_ambiguous && phase_before != PHASE_UNKNOWN) {
                borrow(state, order[i], donor->op, donor->owner.module, donor->owner.phase);
            }
        }
    }
}

/* A block lies inside the module that launched the replay. Its kernels keep the op that says that they were replayed.
 */
static void number_blocks(inference *state, const uint32_t *order)
{
    links *linked = state->links;
    trace *whole = linked->trace;
    replay_list replays = find_unlabelled_replays(state->scratch, linked, order);
    EACH(replay, &replays) {
        const char *around = name_text(whole->names, linked->events[replay->events.at[0]].owner.module);
        bool is_alone = !strcmp(around, NO_MODULE) || !strcmp(around, FORWARD_NOT_RECORDED);
        const char *separator = is_alone ? "" : linked->scopes == SCOPES_PATHS ? "." : "/";
        name_id module = 0;
        for (size_t at = 0, named = 0; at < replay->events.count; at++) {
            size_t number = block_number(linked, replay, at);
            if (!number)
                continue;
            if (number != named)
                module = trace_name_printf(whole, "%s%s" BLOCK_NAME_FORMAT, is_alone ? "" : around, separator, number,
                                           replay->repeats);
            named = number;
            const event_links *own = &linked->events[replay->events.at[at]];
            borrow(state, replay->events.at[at], own->op, module, own->owner.phase);
        }
    }
}

static void gather_sequences(inference *state, const label_source *other)
{
    label_source *source = state->source = label_source_new(state->scratch);
    size_t sequence_start = 0;
    if (other)
        EACH(one, &other->kernels)
            add_kernel(source, other->names, *one, &sequence_start);
    label_source_add(source, state->links);
    state->positions = NEW_ARRAY(state->scratch, u32_vec, names_count(source->names));
    for (uint32_t at = 0; at < source->kernels.count; at++)
        if (source->kernels.at[at].kernel != NONE)
            vec_push(state->scratch, &state->positions[source->kernels.at[at].kernel], at);
}

void infer_labels(links *linked, const label_source *other, bool guesses)
{
    trace *whole = linked->trace;
    inference state = {.links = linked, .scratch = arena_child(whole->arena)};
    const uint32_t *order = sorted_rows(state.scratch, whole->events.count, comes_before_on_device, whole->events.at);
    state.inferred = label_from_captures(linked, other, order);
    if (guesses) {
        gather_sequences(&state, other);
        borrow_by_sequence(&state);
        borrow_by_setting(&state, order);
        number_blocks(&state, order);
    }
    int64_t unlabelled = 0;
    for (uint32_t event = 0; event < whole->events.count; event++)
        unlabelled += is_unlabelled(linked, event) && (guesses || is_replayed(linked, event));
    trace_note_at(whole, ANOMALY_INFERRED_LABEL, 0, state.inferred, -1);
    trace_note_at(whole, ANOMALY_NOT_INFERRED, 0, unlabelled - state.inferred, -1);
    arena_clear(state.scratch);
}
