/* Gives a Python function one name in both runs. A frame such as `model.py(40): forward` holds a line, which an edit
 * above it moves, and a path, which differs between two checkouts. */
#include "analysis/comparison/comparison.h"
#include "base/sort.h"
#include "semantics/frame.h"

typedef struct {
    int64_t line;
    name_id name; /* In the comparison's pool. */
} definition;

typedef VEC(definition) definitions;

/* The functions of one name in one file, such as each class's `forward`. */
typedef struct {
    struct namesake_key {
        name_id file, function;
    } key;
    definitions sides[SIDES];
} namesakes;

typedef struct {
    name_id key;
    bool is_in[SIDES];
    name_id new_file; /* Its own name, or the one that it has in the new run. */
} source_file;

typedef MAP(source_file) file_map;
typedef MAP(name_id) name_set;

static name_set frames_of(const comparison *found, int side)
{
    const run *whole = question_run(&found->bases[side].in_steps, 0);
    name_set frames = {0};
    EACH(labels, &whole->labels) {
        const name_id sources[] = {labels->source, labels->library_source};
        for (size_t at = 0; at < COUNT_OF(sources); at++) {
            name_id shared = names_add(found->names, name_slice(whole->names, sources[at]));
            if (split_frame(name_slice(found->names, shared)).file.length)
                map_intern(found->arena, &frames, &shared);
        }
    }
    return frames;
}

/* How many parts two paths share, counting back from their ends. */
static size_t shared_parts(slice a, slice b)
{
    size_t parts = 0;
    for (;; a.length--, b.length--) {
        bool a_begins_part = !a.length || a.at[a.length - 1] == '/' || a.at[a.length - 1] == '\\';
        bool b_begins_part = !b.length || b.at[b.length - 1] == '/' || b.at[b.length - 1] == '\\';
        parts += a_begins_part && b_begins_part;
        if (!a.length || !b.length || a.at[a.length - 1] != b.at[b.length - 1])
            return parts;
    }
}

/* Of the files that only `side` has, the one whose path ends most like this one's. NULL if none does, or on a tie. */
static const source_file *nearest_file(const comparison *found, const file_map *files, const source_file *to, int side)
{
    const source_file *nearest = NULL;
    size_t most_parts = 0;
    EACH(each, files) {
        if (!each->is_in[side] || each->is_in[OLD] == each->is_in[NEW])
            continue;
        size_t parts = shared_parts(name_slice(found->names, each->key), name_slice(found->names, to->key));
        nearest = parts > most_parts ? each : parts == most_parts ? NULL : nearest;
        most_parts = MAX(most_parts, parts);
    }
    return nearest;
}

static file_map match_files(const comparison *found, const name_set frames[SIDES])
{
    file_map files = {0};
    for (int side = 0; side < SIDES; side++) {
        EACH(frame, &frames[side]) {
            name_id path = names_add(found->names, split_frame(name_slice(found->names, *frame)).file);
            source_file *file = map_row(found->arena, &files, &path);
            file->is_in[side] = true;
            file->new_file = path;
        }
    }
    EACH(file, &files) {
        const source_file *moved = file->is_in[NEW] ? NULL : nearest_file(found, &files, file, NEW);
        if (moved && nearest_file(found, &files, moved, OLD) == file)
            file->new_file = moved->key;
    }
    return files;
}

static int compare_lines(const void *a, const void *b, const void *context)
{
    (void)context;
    return COMPARE(((const definition *)a)->line, ((const definition *)b)->line);
}

static void rename_source(comparison *found, int side, name_id from, name_id to)
{
    map_row(found->arena, &found->renamed_sources[side], &from)->name = to;
}

static bool share_a_line(const definitions *old, const definitions *new)
{
    for (size_t a = 0, b = 0; a < old->count && b < new->count; old->at[a].line < new->at[b].line ? a++ : b++)
        if (old->at[a].line == new->at[b].line)
            return true;
    return false;
}

/* An edit keeps the order of a file's functions, so those that moved are paired in order. Where that would be a guess,
 * because some came or went, they all share one row without a line. */
static void match_namesakes(comparison *found, const namesakes *all)
{
    definitions old = all->sides[OLD], new = all->sides[NEW];
    vec_sort(found->arena, &old, compare_lines, NULL);
    vec_sort(found->arena, &new, compare_lines, NULL);
    for (; old.count && new.count &&old.at->line == new.at->line; old.count--, new.count--)
        rename_source(found, OLD, old.at++->name, new.at++->name);
    for (; old.count && new.count &&vec_last(&old).line == vec_last(&new).line; old.count--, new.count--)
        rename_source(found, OLD, vec_last(&old).name, vec_last(&new).name);
    if (!old.count || !new.count)
        return;
    if (old.count == new.count && !share_a_line(&old, &new)) {
        for (size_t at = 0; at < old.count; at++)
            rename_source(found, OLD, old.at[at].name, new.at[at].name);
        return;
    }
    const char *label = arena_printf(found->arena, "%s: %s", name_text(found->names, all->key.file),
                                     name_text(found->names, all->key.function));
    name_id shared = names_add(found->names, slice_of(label));
    EACH(each, &old)
        rename_source(found, OLD, each->name, shared);
    EACH(each, &new)
        rename_source(found, NEW, each->name, shared);
}

void match_sources(comparison *found)
{
    const name_set frames[SIDES] = {frames_of(found, OLD), frames_of(found, NEW)};
    file_map files = match_files(found, frames);
    MAP(namesakes) functions = {0};
    for (int side = 0; side < SIDES; side++) {
        EACH(frame, &frames[side]) {
            frame_parts parts = split_frame(name_slice(found->names, *frame));
            name_id path = names_find(found->names, parts.file);
            struct namesake_key key = {files.at[map_find(&files, &path)].new_file,
                                       names_add(found->names, parts.function)};
            namesakes *all = map_row(found->arena, &functions, &key);
            vec_push(found->arena, &all->sides[side], (definition){parts.line, *frame});
        }
    }
    EACH(all, &functions)
        match_namesakes(found, all);
}
