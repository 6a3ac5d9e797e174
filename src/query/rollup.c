/* A rollup is one pass over the cells of the chosen digests. Whether a site is chosen is decided once, beforehand,
 * so a module's glob is not matched again for each step and rank. */
#include "query/rollup.h"

#include <assert.h>

#include "base/number.h"
#include "base/sort.h"

_Static_assert(sizeof(group_key) == sizeof(site) + sizeof(call_labels) + 2 * sizeof(int32_t) + sizeof(int64_t),
               "a key is compared as bytes, so it has no padding");

unsigned rollup_needs(unsigned by, unsigned of)
{
    return (by & (BY_OP | BY_KERNEL | BY_CLASS) ? NEED_OPS : 0) |
           (by & (BY_SHAPES | BY_PLACE | BY_HASH | BY_NOTES | BY_CALL) ? NEED_OPS | NEED_SHAPES : 0) |
           (by & BY_STREAM ? NEED_STREAMS : 0) | (by & BY_KERNELS ? NEED_OPS | NEED_KERNEL_LISTS : 0) |
           (by & (BY_SOURCE | BY_LIBRARY_SOURCE) ? NEED_SOURCES : 0) |
           (by & (BY_CAUSE | BY_GAP_LENGTH) ? NEED_ACTIVITIES : 0) | (of & WITH_DURATIONS ? NEED_DURATIONS : 0);
}

group_key masked_key(const site *full, const call_labels *labels, unsigned by)
{
    by |= !(by & BY_CALL) ? 0 : labels->hash ? BY_HASH : BY_OP;
#define KEPT(flag, field) .field = by & (flag) ? full->field : 0
#define LABEL(flag, field) .field = by & (flag) ? labels->field : 0
    return (group_key){
        .site = {KEPT(BY_DEVICE, device), KEPT(BY_MODULE, module), KEPT(BY_PHASE, phase), KEPT(BY_OP, op),
                 KEPT(BY_KERNEL, kernel), KEPT(BY_CLASS, work_class), KEPT(BY_GAP_LENGTH, is_short),
                 KEPT(BY_KIND, kind), KEPT(BY_DIRECTION, direction), KEPT(BY_HOST_MEMORY, host_memory),
                 KEPT(BY_CAUSE, cause), KEPT(BY_CAUSE, detail), KEPT(BY_EVIDENCE, evidence),
                 KEPT(BY_STREAM, has_stream), KEPT(BY_STREAM, stream_low), KEPT(BY_STREAM, stream_high)},
        .labels = {LABEL(BY_SHAPES, shapes), LABEL(BY_HASH, hash), LABEL(BY_PLACE, place), LABEL(BY_NOTES, notes),
                   LABEL(BY_KERNELS, kernels), LABEL(BY_SOURCE, source), LABEL(BY_LIBRARY_SOURCE, library_source)}};
#undef KEPT
#undef LABEL
}

static unsigned contents_of(const site *where)
{
    return where->role == SITE_DEVICE ? 1u << where->kind : where->role == SITE_HOST ? OF_HOST : OF_IDLE;
}

const bool *chosen_sites(arena *owner, const run *whole, const selection *chosen, unsigned of)
{
    bool *is_chosen = NEW_ARRAY(owner, bool, whole->sites.count);
    for (size_t at = 0; at < whole->sites.count; at++)
        is_chosen[at] = contents_of(&whole->sites.at[at]) & of && selects_site(chosen, whole, &whole->sites.at[at]);
    return is_chosen;
}

static void add_cell(totals *to, const site *where, const cell *one)
{
    if (where->role == SITE_DEVICE) {
        to->events += one->count;
        to->device_ns += one->total_ns;
        to->exposed_ns += one->own_ns;
        to->kind_ns[where->kind] += one->own_ns;
        to->comm_device_ns += where->kind == KIND_COMM ? one->total_ns : 0;
        to->unlinked_ns += where->is_unlinked ? one->total_ns : 0;
    } else if (where->role == SITE_HOST) {
        to->calls += one->count;
        to->host_ns += one->total_ns;
        to->self_ns += one->own_ns;
    } else {
        to->gaps += one->count;
        to->idle_ns += one->own_ns;
    }
}

void totals_add(totals *to, const totals *more)
{
    to->events += more->events;
    to->device_ns += more->device_ns;
    to->exposed_ns += more->exposed_ns;
    for (unsigned kind = 0; kind < KIND_COUNT; kind++)
        to->kind_ns[kind] += more->kind_ns[kind];
    to->comm_device_ns += more->comm_device_ns;
    to->unlinked_ns += more->unlinked_ns;
    to->gaps += more->gaps;
    to->idle_ns += more->idle_ns;
    to->calls += more->calls;
    to->host_ns += more->host_ns;
    to->self_ns += more->self_ns;
}

typedef struct {
    rollup *rolled;
    const selection *chosen;
    unsigned by, of;
    bool *site_is_chosen;
    uint32_t *last_group; /* The group that each site last went to, plus one; 0 at first. */
    u32_vec cell_groups;  /* The group of each cell of the digest in hand, or NONE. */
} roller;

/* Grouped with its kernels, a call goes where they go; else they would have a row without calls. */
static site site_at(const roller *state, size_t at)
{
    const run *whole = state->rolled->run;
    site where = whole->sites.at[at];
    name_id sync = state->by & BY_KERNELS && where.kernels_are_gradient_sync
                       ? names_find(whole->names, slice_of(GRADIENT_SYNC))
                       : NONE;
    where.module = sync == NONE ? where.module : sync;
    return where;
}

static uint32_t group_of(const roller *state, const digest *one, const cell *each, int64_t step)
{
    rollup *rolled = state->rolled;
    int32_t rank = state->by & BY_RANK ? (int32_t)one->header.rank : 0;
    step = state->by & BY_STEP ? step : 0;
    uint32_t capture = state->by & BY_CAPTURE ? one->capture : 0, *last = &state->last_group[each->key.site];
    const group_key *known = *last ? &rolled->groups.at[*last - 1].key : NULL;
    if (!known || known->rank != rank || known->capture != capture || known->step != step) {
        site where = site_at(state, each->key.site);
        group_key key = masked_key(&where, &rolled->run->labels.at[where.labels], state->by);
        key.rank = rank;
        key.capture = capture;
        key.step = step;
        *last = 1 + map_intern(rolled->arena, &rolled->groups, &key);
    }
    return *last - 1;
}

static void add_digest(roller *state, const digest *one)
{
    rollup *rolled = state->rolled;
    state->cell_groups.count = 0;
    size_t durations_at = 0;
    EACH(each, &one->cells) {
        const site *where = &rolled->run->sites.at[each->key.site];
        int64_t step = digest_step_number(one, each->key.step);
        uint32_t at = state->site_is_chosen[each->key.site] && selects_digest_step(state->chosen, one, each->key.step)
                          ? group_of(state, one, each, step)
                          : NONE;
        if (one->measures.count)
            vec_push(rolled->arena, &state->cell_groups, at);
        size_t durations =
            where->role == SITE_DEVICE && state->of & WITH_DURATIONS && one->durations.count ? (size_t)each->count : 0;
        if (at != NONE)
            add_cell(&rolled->groups.at[at].sum, where, each);
        if (at != NONE && durations)
            vec_append(rolled->arena, &rolled->groups.at[at].durations, one->durations.at + durations_at, durations);
        durations_at += durations;
    }
    EACH(each, &one->measures) {
        measure_key key = {state->cell_groups.at[each->key.cell], each->key.name};
        if (key.cell == NONE)
            continue;
        measure *row = map_row(rolled->arena, &rolled->measures, &key);
        row->sum = add_capped(row->sum, each->sum);
    }
}

rollup *roll_up(arena *owner, const run *whole, const selection *chosen, unsigned by, unsigned of)
{
    assert(!((rollup_needs(by, of) | selection_needs(chosen)) & ~whole->needs));
    rollup *rolled = NEW(owner, rollup);
    *rolled = (rollup){.arena = owner, .run = whole};
    roller state = {rolled,
                    chosen,
                    by,
                    of,
                    NEW_ARRAY(owner, bool, whole->sites.count),
                    NEW_ARRAY(owner, uint32_t, whole->sites.count),
                    {0}};
    for (size_t at = 0; at < whole->sites.count; at++) {
        site where = site_at(&state, at);
        state.site_is_chosen[at] = contents_of(&where) & of && selects_site(chosen, whole, &where);
    }
    EACH(one, &whole->digests)
        if (selects_digest(chosen, *one))
            add_digest(&state, *one);
    vec_free(owner, &state.cell_groups);
    EACH(each, &rolled->groups) {
        each->id = (uint32_t)(each - rolled->groups.at);
        sort_integers(each->durations.at, each->durations.count);
        totals_add(&rolled->sum, &each->sum);
    }
    return rolled;
}

int64_t group_measure(const rollup *rolled, const group *one, const char *name)
{
    uint32_t at =
        map_find(&rolled->measures, &((measure_key){one->id, names_find(rolled->run->names, slice_of(name))}));
    return at == NONE ? UNKNOWN : rolled->measures.at[at].sum;
}

int compare_group_keys(const void *a, const void *b, const void *context)
{
    const group_key *x = a, *y = b;
    if (x->rank != y->rank)
        return COMPARE(x->rank, y->rank);
    if (x->site.device != y->site.device)
        return COMPARE(x->site.device, y->site.device);
    if (x->capture != y->capture)
        return COMPARE(x->capture, y->capture);
    if (x->step != y->step) /* as unsigned, so that work outside steps comes last */
        return COMPARE((uint64_t)x->step, (uint64_t)y->step);
    int order = names_compare(context, x->site.op, y->site.op);
    order = order ? order : names_compare(context, x->site.module, y->site.module);
    order = order ? order : strcmp(phase_names[x->site.phase], phase_names[y->site.phase]);
    order = order ? order : names_compare(context, x->site.kernel, y->site.kernel);
    for (size_t offset = 0; offset < sizeof(call_labels) && !order; offset += sizeof(name_id))
        order = names_compare(context, load_u32((const char *)&x->labels + offset),
                              load_u32((const char *)&y->labels + offset));
    order = order ? order : strcmp(direction_names[x->site.direction], direction_names[y->site.direction]);
    order = order ? order : strcmp(cause_names[x->site.cause], cause_names[y->site.cause]);
    return order ? order : memcmp(&x->site.role, &y->site.role, sizeof(site) - offsetof(site, role));
}

static int compare_by_device(const void *a, const void *b, const void *context)
{
    const totals *x = &((const group *)a)->sum, *y = &((const group *)b)->sum;
    if (x->device_ns != y->device_ns)
        return COMPARE(y->device_ns, x->device_ns);
    return x->host_ns != y->host_ns ? COMPARE(y->host_ns, x->host_ns) : compare_group_keys(a, b, context);
}

static int compare_by_wall(const void *a, const void *b, const void *context)
{
    const totals *x = &((const group *)a)->sum, *y = &((const group *)b)->sum;
    if (wall_ns(x) != wall_ns(y))
        return COMPARE(wall_ns(y), wall_ns(x));
    if (x->device_ns != y->device_ns)
        return COMPARE(y->device_ns, x->device_ns);
    return x->self_ns != y->self_ns ? COMPARE(y->self_ns, x->self_ns) : compare_group_keys(a, b, context);
}

void rollup_sort(rollup *rolled, group_order order)
{
    vec_sort(rolled->arena, &rolled->groups,
             order == ORDER_BY_WALL     ? compare_by_wall
             : order == ORDER_BY_DEVICE ? compare_by_device
                                        : compare_group_keys,
             rolled->run->names);
}
