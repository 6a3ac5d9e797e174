/* Parses --rank, --steps, --kind, --phase, --module, --op and --kernel, and decides what they select. A digest's cells
 * and a trace's single events are selected by the same rules, so the rows of --raw add up to the totals. */
#include "query/selection.h"

#include "base/number.h"
#include "semantics/kernel_name.h"

static bool parse_bound(slice digits, int64_t *out)
{
    digits = slice_trim(digits);
    for (size_t i = 0; i < digits.length; i++)
        if (!is_digit(digits.at[i]))
            return false;
    return parse_integer(digits, out);
}

number_set parse_number_set(arena *owner, const char *option, const char *list)
{
    number_set set = {0};
    for (slice rest = list ? slice_of(list) : (slice){0}, item; slice_split(&rest, ',', &item);) {
        slice first = item;
        struct number_range range = {0, INT64_MAX};
        slice_split(&item, '-', &first);
        bool valid = parse_bound(first, &range.first);
        if (!item.at)
            range.last = range.first;
        else if (item.length)
            valid &= parse_bound(item, &range.last);
        if (!valid || range.last < range.first)
            fail(FAIL_USAGE, "%s takes numbers and ranges, as in 0,2-5 or 3-; not '%s'", option, list);
        vec_push(owner, &set, range);
    }
    return set;
}

unsigned parse_phases(const char *list)
{
    unsigned phases = 0;
    for (slice rest = list ? slice_of(list) : (slice){0}, item; slice_split(&rest, ',', &item);) {
        unsigned found = 0;
        while (found < PHASE_COUNT && !slice_is(slice_trim(item), phase_names[found]))
            found++;
        if (found == PHASE_COUNT)
            fail(FAIL_USAGE, "--phase takes forward, backward, recompute, optimizer, data or unknown; not '%s'", list);
        phases |= 1u << found;
    }
    return phases;
}

bool number_set_has(const number_set *set, int64_t number)
{
    EACH(range, set)
        if (number >= range->first && number <= range->last)
            return true;
    return !set->count;
}

unsigned parse_step_kinds(const char *list)
{
    unsigned kinds = 0;
    for (slice rest = list ? slice_of(list) : (slice){0}, item; slice_split(&rest, ',', &item);) {
        unsigned found = STEP_PREFILL;
        while (found < STEP_KIND_COUNT && !slice_is(slice_trim(item), step_kind_names[found]))
            found++;
        if (found == STEP_KIND_COUNT)
            fail(FAIL_USAGE,
                 "--kind takes the kinds of a server's steps: prefill, decode, mixed, draft or verify; not '%s'", list);
        kinds |= 1u << found;
    }
    return kinds;
}

static bool selects_step(const selection *chosen, int64_t number, step_kind kind)
{
    return (number != UNKNOWN || !chosen->in_steps_only) && number_set_has(&chosen->steps, number) &&
           (!chosen->kinds || chosen->kinds >> kind & 1);
}

bool selects_digest_step(const selection *chosen, const digest *one, uint32_t step)
{
    return selects_step(chosen, digest_step_number(one, step),
                        step == NONE ? STEP_PLAIN : one->steps.at[step].batch.kind);
}

bool selects_linked_step(const selection *chosen, const links *linked, uint32_t step)
{
    return selects_step(chosen, linked_step_number(linked, step),
                        step == NONE ? STEP_PLAIN : linked->steps.at[step].batch.kind);
}

/* A screen puts an ellipsis for what it leaves out of a name. */
static const char *glob_of_shown(arena *owner, slice rest)
{
    text glob = {.arena = owner};
    while (rest.length) {
        bool is_ellipsis = slice_starts(rest, "…");
        text_add_bytes(&glob, is_ellipsis ? "*" : rest.at, 1);
        rest = slice_from(rest, is_ellipsis ? strlen("…") : 1);
    }
    return text_string(&glob);
}

const char *parse_shown_name(arena *owner, const char *shown)
{
    return shown ? glob_of_shown(owner, slice_of(shown)) : NULL;
}

const char *parse_module(arena *owner, const char *shown)
{
    if (!shown)
        return NULL;
    /* A screen adds the number of folded layers, as in `Block_* x32`. */
    slice rest = slice_of(shown), stem = rest;
    while (stem.length && is_digit(stem.at[stem.length - 1]))
        stem.length--;
    if (stem.length < rest.length && slice_ends(stem, " x") && slice_find(stem, "*"))
        rest.length = stem.length - strlen(" x");
    return glob_of_shown(owner, rest);
}

/* A glob picks a module by its whole path or by the end of it. A single name, such as `Block_3`, also picks all that is
 * inside that module, as the tree's line of that name does. */
static bool module_matches(const char *glob, const char *path)
{
    enum { LONGEST_PART = 255 };
    if (*glob == '*')
        return glob_matches(glob, path);
    bool is_single_name = !strpbrk(glob, "/.");
    for (const char *part = path, *end;; part = end + 1) {
        if (glob_matches(glob, part))
            return true;
        for (end = part; *end && *end != '.' && (*end != '/' || (end > part && end[-1] == '\\'));)
            end++;
        if (!*end)
            return false;
        if (!is_single_name || end - part > LONGEST_PART)
            continue;
        char name[LONGEST_PART + 1];
        memcpy(name, part, (size_t)(end - part));
        name[end - part] = '\0';
        if (glob_matches(glob, name))
            return true;
    }
}

bool selects_owner(const selection *chosen, const char *module, phase in_phase)
{
    return (!chosen->phases || chosen->phases >> in_phase & 1) &&
           (!chosen->module || module_matches(chosen->module, module));
}

/* A glob picks a kernel by its whole signature, or by the short name that screens show. */
static bool kernel_matches(const char *glob, const char *name)
{
    if (glob_matches(glob, name))
        return true;
    arena scratch = {0};
    bool matches = glob_matches(glob, short_kernel_name(&scratch, name));
    arena_clear(&scratch);
    return matches;
}

/* A name of 0 stands for none, as the host's time has no kernel. */
static bool selects_work(const selection *chosen, const names *pool, name_id op, name_id kernel)
{
    return (!chosen->op || (op && glob_matches(chosen->op, name_text(pool, op)))) &&
           (!chosen->kernel || (kernel && kernel_matches(chosen->kernel, name_text(pool, kernel))));
}

bool selects_site(const selection *chosen, const run *whole, const site *where)
{
    return !where->is_outside && selects_owner(chosen, name_text(whole->names, where->module), where->phase) &&
           selects_work(chosen, whole->names, where->op, where->kernel);
}

bool selects_cell(const selection *chosen, const run *whole, const digest *one, uint32_t cell_at)
{
    cell_key key = one->cells.at[cell_at].key;
    return selects_digest(chosen, one) && selects_digest_step(chosen, one, key.step) &&
           selects_site(chosen, whole, &whole->sites.at[key.site]);
}

bool selects_gap_piece(const selection *chosen, const ledger *ledger, const gap *found, const gap_piece *piece)
{
    return !gap_is_outside_window(ledger, found) && selects_linked_step(chosen, ledger->links, piece->step) &&
           selects_owner(chosen, name_text(ledger->trace->names, piece->module), piece->phase) &&
           selects_work(chosen, ledger->trace->names, 0, 0);
}

bool selects_event(const selection *chosen, const ledger *ledger, uint32_t event)
{
    const event_links *found = &ledger->links->events[event];
    return !is_outside_window(ledger->links, ledger->trace->events.at[event].start_ns) &&
           selects_linked_step(chosen, ledger->links, found->step) &&
           selects_owner(chosen, name_text(ledger->trace->names, found->owner.module), found->owner.phase) &&
           selects_work(chosen, ledger->trace->names, found->op, ledger->trace->events.at[event].name);
}

bool selects_span(const selection *chosen, const links *linked, uint32_t span_at, size_t *step_hint)
{
    const span *one = &linked->trace->spans.at[span_at];
    ownership owner = span_surroundings(linked, span_at)->owner;
    return !is_outside_window(linked, one->start_ns) &&
           selects_linked_step(chosen, linked, step_of(linked, one, step_hint)) &&
           selects_owner(chosen, name_text(linked->trace->names, owner.module), owner.phase) &&
           selects_work(chosen, linked->trace->names, one->kind == SPAN_OP ? one->name : 0, 0);
}

bool parse_duration(slice words, int64_t *ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    for (size_t at = 0; at < COUNT_OF(units); at++)
        if (slice_ends(words, units[at]))
            return parse_scaled(slice_trim((slice){words.at, words.length - strlen(units[at])}), 3 * (int)at, ns) ==
                       NUMBER_OK &&
                   *ns >= 0;
    *ns = slice_is(words, "0") ? 0 : *ns;
    return !words.length || slice_is(words, "0");
}
