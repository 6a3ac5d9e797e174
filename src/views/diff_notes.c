/* The notes of `diff`: how the two runs differ other than in their time, and what the intervals do not cover. */
#include "views/diff.h"

static const char *device_of(const question *question)
{
    const run *whole = question_run(question, 0);
    EACH(one, &whole->digests)
        EACH(device, &(*one)->devices)
            if (selects_digest(&question->chosen, *one))
                return device->name ? name_text(whole->names, device->name) : "an unnamed device";
    return "the host alone";
}

/* Only for ops with shapes on both sides: one that a side lacks shows in the rows. */
static void note_shapes(table *out, const step_basis sides[SIDES])
{
    arena *scratch = sides[OLD].in_steps.scratch;
    names *pool = names_new(scratch);
    MAP(struct {
        struct call {
            name_id op, shapes;
        } key;
        unsigned sides;
    }) calls = {0};
    for (int side = 0; side < SIDES; side++) {
        rollup *rolled = question_rollup(&sides[side].in_steps, 0, BY_OP | BY_SHAPES, OF_ALL);
        rollup_sort(rolled, ORDER_BY_DEVICE);
        EACH(each, &rolled->groups) {
            struct call key = {names_add(pool, slice_of(rollup_text(rolled, each->key.site.op))),
                               names_add(pool, slice_of(rollup_text(rolled, each->key.labels.shapes)))};
            if (!key.shapes)
                continue;
            map_row(scratch, &calls, &key)->sides |= 1u << side;
            map_row(scratch, &calls, &((struct call){key.op, 0}))->sides |= 1u << side;
        }
    }
    EACH(each, &calls) {
        if (each->sides == 3 || calls.at[map_find(&calls, &((struct call){each->key.op, 0}))].sides != 3)
            continue;
        table_note(out, "shapes differ: only the %s run calls %s with %s", each->sides == 1 << OLD ? "old" : "new",
                   name_text(pool, each->key.op), name_text(pool, each->key.shapes));
        return;
    }
}

static bool has_label(const comparison *found, int side, size_t label)
{
    EACH(row, &found->rows)
        if (row->sides[side].members && row->key.labels[label])
            return true;
    return false;
}

void add_comparison_notes(table *out, const comparison *found)
{
    const step_basis *sides = found->bases;
    EACH(each, &found->doubts)
        table_note(out, "%s; %s", each->evidence, each->remedy);
    const char *old_device = device_of(&sides[OLD].in_steps), *new_device = device_of(&sides[NEW].in_steps);
    if (strcmp(old_device, new_device) != 0)
        table_note(out, "devices differ: the old run is on %s, the new on %s", old_device, new_device);
    if (sides[OLD].devices != sides[NEW].devices)
        table_note(out, "devices differ in number: %zu against %zu; a step is the mean over them", sides[OLD].devices,
                   sides[NEW].devices);
    for (int side = 0; side < SIDES; side++)
        if (found->lacks_modules[side])
            table_note(out, "the %s run has no modules, so the rows of modules do not line up; `--by op` does",
                       side_name(side));
    for (int side = 0; side < SIDES && found->by & BY_SOURCE; side++)
        note_about_sources(out, &sides[side].in_steps);
    note_shapes(out, sides);
    for (int side = 0; side < SIDES && found->by & BY_SHAPES; side++)
        if (!has_label(found, side, LABEL_SHAPES))
            table_note(out, "the %s run has no shapes: record with `record_shapes=True`", side_name(side));
    if (sides[OLD].kind && sides[NEW].kind && sides[OLD].kind != sides[NEW].kind)
        table_note(out, "the runs have no kind of step in common, so %s steps are set against %s steps",
                   sides[OLD].kind, sides[NEW].kind);
    else if (sides[NEW].kind && (sides[OLD].in_steps.chosen.kinds || sides[NEW].in_steps.chosen.kinds))
        table_note(out, "only %s steps are compared; --kind picks another kind", sides[NEW].kind);
    if (sides[OLD].has_steps != sides[NEW].has_steps)
        table_note(out, "only the %s run has steps, so a step is set against a whole trace; see --step-range",
                   sides[OLD].has_steps ? "old" : "new");
    if (sides[OLD].outside_ns || sides[NEW].outside_ns)
        table_note(out, "work outside steps is left out: %s of the old run and %s of the new",
                   as_duration((double)sides[OLD].outside_ns).text, as_duration((double)sides[NEW].outside_ns).text);
    if (found->has_interval)
        table_note(out, "intervals come from the steps of one run on each side, which do not measure run-to-run noise");
    else
        table_note(out, "too few steps for an interval: record at least two on each side; even those do not measure "
                        "run-to-run noise");
}
