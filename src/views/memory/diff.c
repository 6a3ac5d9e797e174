/* Two snapshots, line by line: what each line held at the peak and at the dump, added up over devices.
 *
 * Two runs seldom lie in the same folder, and an edit moves the lines below it. So a frame is known by its file's own
 * name and its function, and then by its line. Lines that are left over are paired in order, where a function has as
 * many of them on each side. */
#include <stdlib.h>

#include "base/sort.h"
#include "base/units.h"
#include "semantics/frame.h"
#include "views/memory/memory.h"

enum { OLD, NEW, SIDES };

typedef struct {
    struct line_key {
        name_id function, library; /* Names in the comparison's own pool. */
        int64_t line;
    } key;
    const char *source[SIDES], *library_source[SIDES];
    int64_t peak_bytes[SIDES], dump_bytes[SIDES];
    bool is_on[SIDES];
} compared_line;

typedef struct {
    arena *arena;
    names *keys;
    MAP(compared_line) lines;
    int64_t peak_bytes[SIDES], dump_bytes[SIDES];
} line_comparison;

/* A frame without its folders and, unless `keeps_line`, without its line. */
static name_id frame_key(line_comparison *state, slice frame, bool keeps_line)
{
    frame_parts parts = split_frame(frame);
    if (!parts.file.length)
        return names_add(state->keys, frame);
    const char *slash = memrchr(parts.file.at, '/', parts.file.length);
    slice file = slash ? slice_between(slash + 1, parts.file.at + parts.file.length) : parts.file;
    return names_add(state->keys, slice_of(arena_printf(state->arena, "%.*s(%lld): %.*s", (int)file.length, file.at,
                                                        keeps_line ? (long long)parts.line : 0,
                                                        (int)parts.function.length, parts.function.at)));
}

static compared_line *line_of(line_comparison *state, int side, const names *pool, const memory_owner *owner)
{
    bool has_line = owner->source || owner->library_source;
    slice source = name_slice(pool, has_line ? owner->source : owner->held.module);
    struct line_key key = {frame_key(state, source, false),
                           frame_key(state, name_slice(pool, owner->library_source), true), split_frame(source).line};
    compared_line *line = map_row(state->arena, &state->lines, &key);
    line->is_on[side] = true;
    line->source[side] = source.length && !slice_is(source, NO_MODULE) ? source.at : NULL;
    line->library_source[side] = name_or_null(pool, owner->library_source);
    return line;
}

static void add_to(int64_t *line_bytes, int64_t *all_bytes, const memory_owner *owner)
{
    *line_bytes = add_capped(*line_bytes, owner->held.bytes);
    *all_bytes = add_capped(*all_bytes, owner->held.bytes);
}

static void add_side(line_comparison *state, int side, const question *question)
{
    const run *whole = question_run(question, 0);
    EACH(one, &whole->snapshots) {
        if (!selects_digest(&question->chosen, (*one)->digest))
            continue;
        memory_owner_vec at_peak = owners_at_peaks(question, (*one)->digest, true);
        EACH(owner, &at_peak)
            add_to(&line_of(state, side, whole->names, owner)->peak_bytes[side], &state->peak_bytes[side], owner);
        EACH(owner, &(*one)->final_owners)
            if (selects_owner(&question->chosen, name_text(whole->names, owner->held.module), owner->held.phase))
                add_to(&line_of(state, side, whole->names, owner)->dump_bytes[side], &state->dump_bytes[side], owner);
    }
}

static int sides_of(const compared_line *line)
{
    return line->is_on[OLD] + 2 * line->is_on[NEW];
}

static int compare_places(const void *a, const void *b, const void *context)
{
    (void)context;
    const compared_line *x = a, *y = b;
    int order = COMPARE(x->key.function, y->key.function);
    order = order ? order : COMPARE(x->key.library, y->key.library);
    order = order ? order : COMPARE(sides_of(x), sides_of(y));
    return order ? order : COMPARE(x->key.line, y->key.line);
}

static void pair_moved_lines(line_comparison *state)
{
    vec_sort(state->arena, &state->lines, compare_places, NULL);
    compared_line *lines = state->lines.at;
    for (size_t first = 0, end; first < state->lines.count; first = end) {
        size_t only[SIDES] = {0};
        for (end = first; end < state->lines.count && lines[end].key.function == lines[first].key.function &&
                          lines[end].key.library == lines[first].key.library;
             end++)
            only[lines[end].is_on[NEW]] += lines[end].is_on[OLD] != lines[end].is_on[NEW];
        for (size_t at = 0; only[OLD] == only[NEW] && at < only[OLD]; at++) {
            compared_line *old_line = &lines[first + at], *new_line = &lines[first + only[OLD] + at];
            new_line->source[OLD] = old_line->source[OLD];
            new_line->peak_bytes[OLD] = old_line->peak_bytes[OLD];
            new_line->dump_bytes[OLD] = old_line->dump_bytes[OLD];
            new_line->is_on[OLD] = true;
            old_line->is_on[OLD] = false;
        }
    }
}

static int64_t change_of(const int64_t *bytes)
{
    return bytes[NEW] - bytes[OLD];
}

static int compare_changes(const void *a, const void *b, const void *context)
{
    (void)context;
    const compared_line *x = a, *y = b;
    int order = COMPARE(llabs(change_of(y->peak_bytes)), llabs(change_of(x->peak_bytes)));
    order = order ? order : COMPARE(llabs(change_of(y->dump_bytes)), llabs(change_of(x->dump_bytes)));
    return order ? order : COMPARE(y->peak_bytes[NEW], x->peak_bytes[NEW]);
}

static const char *verdict_of(const compared_line *line)
{
    int64_t change = change_of(line->peak_bytes) ? change_of(line->peak_bytes) : change_of(line->dump_bytes);
    return !line->is_on[OLD]   ? "added"
           : !line->is_on[NEW] ? "removed"
           : change > 0        ? "more"
           : change < 0        ? "less"
                               : "same";
}

static const char *change_in_words(arena *owner, const int64_t *bytes)
{
    if (!change_of(bytes))
        return arena_printf(owner, "%s in both", as_bytes((double)bytes[OLD]).text);
    return arena_printf(owner, "%s to %s (%s%s)", as_bytes((double)bytes[OLD]).text, as_bytes((double)bytes[NEW]).text,
                        change_of(bytes) > 0 ? "+" : "-", as_bytes((double)llabs(change_of(bytes))).text);
}

static void put_sides(table *out, const int64_t *bytes)
{
    put_integer(out, bytes[OLD]);
    put_integer(out, bytes[NEW]);
    put_integer(out, change_of(bytes));
}

table *view_snapshot_diff(const question *old_run, const question *new_run)
{
    if (new_run->by & ~(unsigned)(BY_SOURCE | BY_LIBRARY_SOURCE))
        fail(FAIL_USAGE, "snapshots are compared by source line only; leave out --by");
    line_comparison state = {.arena = new_run->scratch, .keys = names_new(new_run->scratch)};
    add_side(&state, OLD, old_run);
    add_side(&state, NEW, new_run);
    pair_moved_lines(&state);
    vec_sort(state.arena, &state.lines, compare_changes, NULL);
    table *out = table_new(new_run->answer, "diff");
    TABLE_COLUMNS(out, {"source", COLUMN_TEXT}, {"library_source", COLUMN_TEXT}, {"old_bytes", COLUMN_BYTES},
                  {"new_bytes", COLUMN_BYTES}, {"delta_bytes", COLUMN_BYTES}, {"old_dump_bytes", COLUMN_BYTES},
                  {"new_dump_bytes", COLUMN_BYTES}, {"delta_dump_bytes", COLUMN_BYTES}, {"verdict", COLUMN_TEXT});
    EACH(line, &state.lines) {
        if (!sides_of(line))
            continue;
        put_text(out, line->source[line->is_on[NEW]]);
        put_text(out, line->library_source[line->is_on[NEW]]);
        put_sides(out, line->peak_bytes);
        put_sides(out, line->dump_bytes);
        put_text(out, verdict_of(line));
    }
    headline_add_text(out, "verdict",
                      arena_printf(state.arena, "Memory at the peak: %s. At the dump: %s.",
                                   change_in_words(state.arena, state.peak_bytes),
                                   change_in_words(state.arena, state.dump_bytes)));
    headline_add_integer(out, "old_peak_bytes", COLUMN_BYTES, state.peak_bytes[OLD]);
    headline_add_integer(out, "new_peak_bytes", COLUMN_BYTES, state.peak_bytes[NEW]);
    note_about_snapshots(out, old_run);
    note_about_snapshots(out, new_run);
    return out;
}
