#include "analysis/replay/story.h"

#include "analysis/tree.h"

/* A stretch below this share of the step is no chapter, which keeps a story to a few lines. */
#define SHORTEST_CHAPTER 0.03

typedef struct {
    int64_t rank;
    uint32_t binds, phase;
} theme;

typedef struct {
    size_t first, end; /* Pieces. */
    double time_ns;
    bool is_short;
} stretch;

typedef VEC(stretch) stretches;

typedef MAP(struct weight {
    int64_t key;
    double time_ns;
}) weights;

static theme theme_of(const critical_piece *piece)
{
    return (theme){piece->member->rank, piece->binds, piece->label->phase};
}

static bool is_same_theme(theme a, theme b)
{
    return !memcmp(&a, &b, sizeof a);
}

static bool is_same_stage(theme a, theme b)
{
    return a.rank == b.rank && a.phase == b.phase;
}

/* Joins each stretch to the one before if both are short and, unless `is_alike` is NULL, alike. */
static stretches gather(arena *scratch, const critical *path, const stretches *parts, bool (*is_alike)(theme, theme),
                        double shortest_ns)
{
    stretches joined = {0};
    EACH(each, parts) {
        stretch *last = joined.count ? &vec_last(&joined) : NULL;
        if (!last || !last->is_short || !each->is_short ||
            (is_alike && !is_alike(theme_of(&path->pieces.at[last->first]), theme_of(&path->pieces.at[each->first])))) {
            vec_push(scratch, &joined, *each);
            continue;
        }
        last->end = each->end;
        last->time_ns += each->time_ns;
    }
    EACH(each, &joined)
        each->is_short = each->time_ns < shortest_ns;
    return joined;
}

/* Long runs of one theme stand alone, and then long runs of one rank and phase. What is left in a row is gathered, and
 * joins a neighbour if it stays short. */
static stretches cut_path(arena *scratch, const critical *path, double shortest_ns)
{
    stretches gathered = {0}, kept = {0};
    for (size_t at = 0; at < path->first_path_pieces; at++)
        vec_push(scratch, &gathered, (stretch){at, at + 1, path->pieces.at[at].ns, true});
    gathered = gather(scratch, path, &gathered, is_same_theme, shortest_ns);
    gathered = gather(scratch, path, &gathered, is_same_stage, shortest_ns);
    gathered = gather(scratch, path, &gathered, NULL, shortest_ns);
    EACH(each, &gathered) {
        if (!kept.count || (each->time_ns >= shortest_ns && vec_last(&kept).time_ns >= shortest_ns)) {
            vec_push(scratch, &kept, *each);
            continue;
        }
        vec_last(&kept).end = each->end;
        vec_last(&kept).time_ns += each->time_ns;
    }
    return kept;
}

static theme main_theme(arena *scratch, const critical *path, const stretch *part)
{
    MAP(struct theme_time {
        theme key;
        double time_ns;
    }) times = {0};
    struct theme_time most = {theme_of(&path->pieces.at[part->first]), 0};
    for (size_t at = part->first; at < part->end; at++) {
        theme key = theme_of(&path->pieces.at[at]);
        struct theme_time *row = map_row(scratch, &times, &key);
        row->time_ns += path->pieces.at[at].ns;
        most = row->time_ns > most.time_ns ? *row : most;
    }
    return most.key;
}

static int64_t heaviest(const weights *rows, int64_t none)
{
    struct weight most = {none, 0};
    EACH(row, rows)
        most = row->key != none && row->time_ns > most.time_ns ? *row : most;
    return most.key;
}

static chapter describe_stretch(const prediction *made, const critical *path, const stretch *part, theme main)
{
    chapter told = {.time_ns = part->time_ns, .binds = main.binds, .in_phase = main.phase};
    names *kinds = names_new(made->arena);
    weights modules = {0}, works = {0}, streams = {0};
    char separator = path_separator(made->run);
    for (const critical_piece *piece = path->pieces.at + part->first; piece < path->pieces.at + part->end; piece++) {
        if (piece->member->rank != main.rank || piece->binds != main.binds)
            continue;
        const node_label *label = piece->label;
        const graph_lane *lane = &piece->member->graph->lanes.at[label->lane];
        slice module = name_slice(made->run->names, label->module);
        int64_t kind = slice_is(module, NO_MODULE) ? 0 : names_add(kinds, kind_of_module(module, separator));
        int64_t work = main.binds <= RESOURCE_COPY ? label->kernel : label->source ? label->source : label->op;
        told.member = piece->member;
        told.share += ratio(piece->ns, part->time_ns);
        map_row(made->arena, &modules, &kind)->time_ns += piece->ns;
        map_row(made->arena, &works, &work)->time_ns += piece->ns;
        if (main.binds <= RESOURCE_COPY && lane->is_stream && lane->device != HOST_DEVICE)
            map_row(made->arena, &streams, &lane->id)->time_ns += piece->ns;
    }
    /* Time with no name competes too, or one short op would be named for a long stretch of plain Python. */
    told.module = name_or_null(kinds, (name_id)MAX(heaviest(&modules, -1), 0));
    told.longest = name_or_null(made->run->names, (name_id)MAX(heaviest(&works, -1), 0));
    told.stream = heaviest(&streams, UNKNOWN);
    return told;
}

story tell_story(const prediction *made, const critical *path)
{
    double whole_ns = 0, start_ns = 0;
    for (size_t at = 0; at < path->first_path_pieces; at++)
        whole_ns += path->pieces.at[at].ns;
    stretches parts = cut_path(made->arena, path, SHORTEST_CHAPTER * whole_ns);
    story told = {0};
    for (size_t at = 0; at < parts.count;) {
        stretch joined = parts.at[at];
        theme main = main_theme(made->arena, path, &joined);
        for (at++; at < parts.count && is_same_theme(main_theme(made->arena, path, &parts.at[at]), main); at++) {
            joined.end = parts.at[at].end;
            joined.time_ns += parts.at[at].time_ns;
        }
        chapter added = describe_stretch(made, path, &joined, main);
        added.start_ns = start_ns;
        added.time_ns *= ratio(real_step_ns(made), whole_ns);
        start_ns += added.time_ns;
        vec_push(made->arena, &told, added);
    }
    return told;
}
