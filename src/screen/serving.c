/* The screen of `serving`: the times of each kind and size of step, their split, and what prefills cost decoding. */
#include "screen/screens.h"

enum { LISTED_BATCHES = 12 };

static const struct shown_part {
    const char *column, *heading;
} parts[] = {{"attention_ns", "attention"}, {"matrix_ns", "products"},   {"experts_ns", "experts"},
             {"norm_ns", "norms"},          {"kv_cache_ns", "KV cache"}, {"sampling_ns", "sampling"},
             {"comm_ns", "comm"},           {"other_ns", "other"},       {"idle_ns", "idle"}};

static void add_cell(grid *to, bool is_known, amount spelled)
{
    grid_cell(to, is_known ? arena_printf(to->screen->text.arena, "%s", spelled.text) : "-");
}

static void add_duration(grid *to, const table *rows, size_t row, const char *name)
{
    add_cell(to, table_has(rows, row, name), as_duration(table_real(rows, row, name)));
}

static void add_count(grid *to, const table *rows, size_t row, const char *name)
{
    double count = table_real(rows, row, name);
    add_cell(to, table_has(rows, row, name), as_count(count < 100 ? count : (double)round_capped(count)));
}

static double total_ns(const table *rows, size_t row)
{
    return table_real(rows, row, "steps") * table_real(rows, row, "mean_ns");
}

/* A busy server has a row for nearly every size, so the screen keeps those that take most time. */
static bool *choose_rows(screen *to, const table *rows)
{
    size_t count = table_rows(rows);
    bool *is_shown = NEW_ARRAY(to->text.arena, bool, count);
    for (size_t shown = 0; shown < MIN(count, screen_rows(to, LISTED_BATCHES)); shown++) {
        size_t best = count;
        for (size_t row = 0; row < count; row++)
            best = !is_shown[row] && (best == count || total_ns(rows, row) > total_ns(rows, best)) ? row : best;
        is_shown[best] = true;
    }
    return is_shown;
}

static void draw_times(screen *to, const table *rows, const bool *is_shown)
{
    static const char *const headings[] = {"requests", "steps",    "tokens",    "median",
                                           "p99",      "tokens/s", "per token", "scheduler gap"};
    grid out = {.screen = to};
    grid_column(&out, "kind", ALIGN_NAME);
    for (size_t at = 0; at < COUNT_OF(headings); at++)
        grid_column(&out, headings[at], ALIGN_RIGHT);
    size_t hidden = 0;
    for (size_t row = 0; row < table_rows(rows); row++) {
        hidden += !is_shown[row];
        if (!is_shown[row])
            continue;
        grid_cell(&out, table_text(rows, row, "kind"));
        add_count(&out, rows, row, "requests");
        add_count(&out, rows, row, "steps");
        add_count(&out, rows, row, "tokens");
        add_duration(&out, rows, row, "median_ns");
        add_duration(&out, rows, row, "p99_ns");
        add_count(&out, rows, row, "tokens_per_s");
        add_duration(&out, rows, row, "token_ns");
        add_duration(&out, rows, row, "gap_ns");
    }
    grid_draw(&out);
    if (hidden)
        screen_line(to, STYLE_FAINT, "… %zu more with less time; --all shows them", hidden);
}

static void draw_split(screen *to, const table *rows, const bool *is_shown)
{
    bool is_used[COUNT_OF(parts)] = {0};
    grid out = {.screen = to};
    grid_column(&out, "kind", ALIGN_NAME);
    grid_column(&out, "requests", ALIGN_RIGHT);
    for (size_t at = 0; at < COUNT_OF(parts); at++) {
        for (size_t row = 0; row < table_rows(rows); row++)
            is_used[at] |= is_shown[row] && table_integer(rows, row, parts[at].column);
        bool is_python = at + 1 == COUNT_OF(parts) && headline_integer(rows, "by_host");
        if (is_used[at])
            grid_column(&out, is_python ? "between ops" : parts[at].heading, ALIGN_RIGHT);
    }
    for (size_t row = 0; row < table_rows(rows); row++) {
        if (!is_shown[row])
            continue;
        grid_cell(&out, table_text(rows, row, "kind"));
        add_count(&out, rows, row, "requests");
        for (size_t at = 0; at < COUNT_OF(parts); at++)
            if (is_used[at])
                add_cell(&out, table_integer(rows, row, parts[at].column) > 0,
                         as_percent(ratio(table_real(rows, row, parts[at].column), table_real(rows, row, "mean_ns"))));
    }
    screen_blank(to);
    screen_line(to, STYLE_STRONG, "Where a step's time goes");
    grid_draw(&out);
}

static void draw_holds(screen *to, const table *rows)
{
    double steps = headline_real(rows, "holding_steps");
    if (headline_integer(rows, "held_up_ns") > 0)
        screen_paragraph(to, STYLE_WARNING, 0,
                         "Prefills held decoding up for %s in %.0f step%s, %s of its time and at most %s at once. An "
                         "output token took %s, and would take %s without them.",
                         as_duration(headline_real(rows, "held_up_ns")).text, steps, plural(steps),
                         as_percent(headline_real(rows, "held_up_share")).text,
                         as_duration(headline_real(rows, "longest_hold_ns")).text,
                         as_duration(headline_real(rows, "token_ns")).text,
                         as_duration(headline_real(rows, "unheld_token_ns")).text);
    else if (headline_has(rows, "held_up_ns"))
        screen_line(to, STYLE_PLAIN, "No prefill in this trace held decoding up. An output token took %s.",
                    as_duration(headline_real(rows, "token_ns")).text);
    if (headline_integer(rows, "waiting_ns") > 0)
        screen_line(to, STYLE_PLAIN, "The server waited %s for requests, not counted above.",
                    as_duration(headline_real(rows, "waiting_ns")).text);
}

static void draw_blocks(screen *to, const table *blocks)
{
    size_t slowest = 0, fastest = 0;
    for (size_t row = 0; row < table_rows(blocks); row++) {
        slowest = table_integer(blocks, row, "device_ns") > table_integer(blocks, slowest, "device_ns") ? row : slowest;
        fastest = table_integer(blocks, row, "device_ns") < table_integer(blocks, fastest, "device_ns") ? row : fastest;
    }
    if (table_rows(blocks))
        screen_paragraph(
            to, STYLE_PLAIN, 0,
            "Graph replays have no labels, so their layers are inferred from the kernels that repeat. They "
            "take from %s (%s) to %s (%s).",
            as_duration(table_real(blocks, fastest, "device_ns")).text, table_text(blocks, fastest, "module"),
            as_duration(table_real(blocks, slowest, "device_ns")).text, table_text(blocks, slowest, "module"));
}

void screen_serving(screen *to, const table *rows)
{
    if (!table_rows(rows)) {
        screen_line(to, STYLE_PLAIN, "No prefill or decode steps.");
        screen_next(to, "steps", "for the steps that there are");
        return;
    }
    long long ranks = headline_integer(rows, "ranks");
    const bool *is_shown = choose_rows(to, rows);
    screen_line(to, STYLE_STRONG, "Steps by kind and batch size%s",
                ranks > 1 ? arena_printf(to->text.arena, " (for one of %lld ranks)", ranks) : "");
    draw_times(to, rows, is_shown);
    draw_split(to, rows, is_shown);
    screen_blank(to);
    draw_holds(to, rows);
    const table *blocks = table_detail(rows, "blocks");
    draw_blocks(to, blocks);
    screen_next(to, table_rows(blocks) ? "layers --infer" : "layers", "for the layers of a typical step");
}
