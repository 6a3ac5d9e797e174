/* The screens about memory: who held each device's peak and, for snapshots, the cache, the findings and a diff. */
#include <math.h>

#include "screen/screens.h"

#define PEAK_COLUMNS "rank|device|peak_bytes|peak_ns|step|is_inferred"

enum { MOST_PEAKS = 4, HOLDERS_OF_ONE = 16, LINES_BESIDE_HOLDERS = 5, LINES_OF_SNAPSHOT = 8, MOST_STACKS = 6 };

static bool is_same_device(const table *a, size_t a_row, const table *b, size_t b_row)
{
    return table_integer(a, a_row, "rank") == table_integer(b, b_row, "rank") &&
           table_has(a, a_row, "device") == table_has(b, b_row, "device") &&
           table_integer(a, a_row, "device") == table_integer(b, b_row, "device") &&
           (table_column(a, "peak_ns") == NONE ||
            table_integer(a, a_row, "peak_ns") == table_integer(b, b_row, "peak_ns"));
}

/* The rows, from `first` on, that belong to the same device and peak as the first of `peak`. */
static table rows_of_peak(const table *rows, size_t first, const table *peak)
{
    while (first < table_rows(rows) && !is_same_device(rows, first, peak, 0))
        first++;
    size_t end = first;
    while (end < table_rows(rows) && is_same_device(rows, end, peak, 0))
        end++;
    return end > first ? table_slice(rows, first, end) : (table){0};
}

static void draw_categories(screen *to, const table *categories)
{
    text words = {.arena = to->text.arena};
    bool is_any_known = false;
    for (size_t row = 0; row < table_rows(categories); row++) {
        is_any_known |= table_integer(categories, row, "is_inferred") != 0;
        text_printf(&words, "%s%s %s", row ? ", " : "",
                    table_text(categories, row, table_has(categories, row, "module") ? "module" : "category"),
                    as_bytes(table_real(categories, row, "bytes")).text);
    }
    if (is_any_known)
        screen_paragraph(to, STYLE_PLAIN, 2, "By category, as inferred: %s.", text_string(&words));
}

static const char *shown_source(const table *rows, size_t row)
{
    return table_has(rows, row, "source")           ? table_text(rows, row, "source")
           : table_has(rows, row, "module")         ? table_text(rows, row, "module")
           : table_has(rows, row, "library_source") ? "-"
                                                    : "(no stack)";
}

static void draw_remainder(screen *to, const table *rows, size_t shown)
{
    double bytes = 0;
    for (size_t row = shown; row < table_rows(rows); row++)
        bytes += table_real(rows, row, "bytes");
    if (shown < table_rows(rows))
        screen_line(to, STYLE_FAINT, "… %s more with %s; --all shows them",
                    as_count((double)(table_rows(rows) - shown)).text, as_bytes(bytes).text);
}

static void draw_lines(screen *to, const table *lines, size_t most)
{
    size_t shown = MIN(table_rows(lines), screen_rows(to, most));
    grid out = {.screen = to};
    grid_column(&out, "source", ALIGN_PATH);
    grid_column(&out, "through", ALIGN_PATH);
    grid_column(&out, "bytes", ALIGN_RIGHT);
    grid_column(&out, "share", ALIGN_RIGHT);
    for (size_t row = 0; row < shown; row++) {
        grid_cell(&out, shown_source(lines, row));
        grid_cell(&out, table_text(lines, row, "library_source"));
        grid_cell(&out, arena_printf(to->text.arena, "%s", as_bytes(table_real(lines, row, "bytes")).text));
        grid_cell(&out, as_percent(ratio(table_real(lines, row, "bytes"), table_real(lines, row, "peak_bytes"))).text);
    }
    grid_draw(&out);
    draw_remainder(to, lines, shown);
}

/* A stack is too long for a column, so each frame has a line. */
static void draw_stacks(screen *to, const table *stacks)
{
    size_t shown = MIN(table_rows(stacks), screen_rows(to, MOST_STACKS));
    for (size_t row = 0; row < shown; row++) {
        screen_line(to, STYLE_ACCENT, "%s (%s)%s%s", as_bytes(table_real(stacks, row, "bytes")).text,
                    as_percent(ratio(table_real(stacks, row, "bytes"), table_real(stacks, row, "peak_bytes"))).text,
                    table_has(stacks, row, "category") ? ", " : "", table_text(stacks, row, "category"));
        const char *frame = table_has(stacks, row, "stack")    ? table_text(stacks, row, "stack")
                            : table_has(stacks, row, "module") ? table_text(stacks, row, "module")
                                                               : "(no frame of your own)";
        for (const char *end; (end = strstr(frame, " > ")); frame = end + strlen(" > "))
            screen_paragraph(to, STYLE_PLAIN, 4, "  %.*s", (int)(end - frame), frame);
        screen_paragraph(to, STYLE_PLAIN, 4, "  %s", frame);
        if (table_has(stacks, row, "library_source"))
            screen_paragraph(to, STYLE_FAINT, 4, "  %s", table_text(stacks, row, "library_source"));
    }
    draw_remainder(to, stacks, shown);
}

static void draw_cache(screen *to, const table *cache)
{
    static const char *const parts[] = {"reserved", "allocated", "cached",      "fragmented",
                                        "rounding", "waiting",   "largest_free"};
    grid out = {.screen = to};
    const char *columns[COUNT_OF(parts)];
    size_t count = 0;
    grid_column(&out, "at the", ALIGN_LEFT);
    for (size_t at = 0; at < COUNT_OF(parts); at++) {
        const char *name = arena_printf(to->text.arena, "%s_bytes", parts[at]);
        bool is_shown = strcmp(parts[at], "waiting") != 0;
        for (size_t row = 0; row < table_rows(cache); row++)
            is_shown |= table_integer(cache, row, name) > 0;
        if (!is_shown)
            continue;
        columns[count++] = name;
        grid_column(&out, column_heading(to->text.arena, &(column){parts[at], COLUMN_BYTES}), ALIGN_RIGHT);
    }
    for (size_t row = 0; row < table_rows(cache); row++) {
        grid_cell(&out, table_text(cache, row, "moment"));
        for (size_t at = 0; at < count; at++)
            grid_cell(&out, as_bytes(table_real(cache, row, columns[at])).text);
    }
    grid_draw(&out);
}

static void draw_peak(screen *to, const table *rows, const table *holders, bool is_alone)
{
    arena *owner = to->text.arena;
    screen_line(to, STYLE_STRONG, "Rank %lld, %s: a peak of %s%s, held by",
                (long long)table_integer(holders, 0, "rank"),
                table_has(holders, 0, "device")
                    ? arena_printf(owner, "device %lld", (long long)table_integer(holders, 0, "device"))
                    : "host",
                as_bytes(table_real(holders, 0, "peak_bytes")).text,
                table_has(holders, 0, "step")
                    ? arena_printf(owner, " in step %lld", (long long)table_integer(holders, 0, "step"))
                    : "");
    const table *cache = table_detail(rows, "cache");
    table lines = rows_of_peak(table_detail(rows, "sources"), 0, holders);
    table categories = rows_of_peak(table_detail(rows, "categories"), 0, holders);
    if (table_column(rows, "stack") != NONE) {
        draw_stacks(to, holders);
    } else if (cache && !to->is_grouped) {
        draw_lines(to, &lines, is_alone ? LINES_OF_SNAPSHOT : LINES_OF_SNAPSHOT / 2);
    } else {
        size_t asked_rows = to->most_rows;
        bool adds_lines =
            !to->is_grouped && headline_integer(rows, "has_lines") && (is_alone || table_has(holders, 0, "device"));
        to->most_rows = screen_rows(to, is_alone && !adds_lines ? HOLDERS_OF_ONE : HOLDERS_OF_ONE / 2);
        draw_table(to, holders, &(table_look){.hidden = PEAK_COLUMNS, .share_of = "bytes"});
        to->most_rows = asked_rows;
        if (adds_lines)
            draw_lines(to, &lines, LINES_BESIDE_HOLDERS);
    }
    if (to->is_grouped) {
        if (table_column(rows, "category") != NONE)
            screen_line(to, STYLE_FAINT, "Categories are inferred from when each block was made and freed.");
        return;
    }
    draw_categories(to, &categories);
    if (cache) {
        table own = rows_of_peak(cache, 0, holders);
        screen_blank(to);
        draw_cache(to, &own);
        screen_blank(to);
    }
}

static bool is_same_finding(const table *findings, size_t a, size_t b)
{
    return !strcmp(table_text(findings, a, "finding"), table_text(findings, b, "finding")) &&
           !strcmp(table_text(findings, a, "source"), table_text(findings, b, "source"));
}

/* A finding that several devices share is told once. Unless `in_full`, only failures and leaks get their evidence. */
static void draw_memory_findings(screen *to, const table *whole, const table *findings, bool in_full)
{
    enum { USUAL_FINDINGS = 6 };
    arena *owner = to->text.arena;
    bool *is_told = NEW_ARRAY(owner, bool, table_rows(findings));
    for (size_t row = 0, number = 0; row < table_rows(findings); row++) {
        if (is_told[row])
            continue;
        if (number == screen_rows(to, USUAL_FINDINGS)) {
            screen_line(to, STYLE_FAINT, "… and more; --all shows them");
            return;
        }
        size_t others = 0;
        for (size_t other = row + 1; other < table_rows(findings); other++)
            if (is_same_finding(findings, row, other)) {
                is_told[other] = true;
                others++;
            }
        text title = {.arena = owner};
        text_printf(&title, "%zu. %s", ++number, table_text(findings, row, "title"));
        if (headline_integer(whole, "devices") > 1)
            text_printf(&title, " on rank %lld, device %lld%s", (long long)table_integer(findings, row, "rank"),
                        (long long)table_integer(findings, row, "device"),
                        others ? arena_printf(owner, ", and %zu more", others) : "");
        bool is_bound = table_integer(findings, row, "is_bound");
        if (table_has(findings, row, "saving_bytes"))
            text_printf(&title, " (%s %s)", is_bound ? "saves up to" : "holds",
                        as_bytes(table_real(findings, row, "saving_bytes")).text);
        if (is_bound && !in_full) {
            screen_line(to, STYLE_PLAIN, "%s", text_string(&title));
            continue;
        }
        screen_paragraph(to, STYLE_PLAIN, 3, "%s: %s.", text_string(&title), table_text(findings, row, "evidence"));
        screen_paragraph(to, STYLE_ACCENT, 3, "   %s.", table_text(findings, row, "remedy"));
    }
}

void screen_memory(screen *to, const table *rows)
{
    const table *findings = to->is_grouped ? NULL : table_detail(rows, "findings");
    size_t peaks = 0, count = table_rows(rows), most_peaks = to->most_rows ? SIZE_MAX : MOST_PEAKS;
    if (findings) {
        screen_paragraph(to, STYLE_STRONG, 0, "%s", headline_text(rows, "verdict"));
        screen_blank(to);
    }
    for (size_t first = 0; first < count;) {
        table rest = table_slice(rows, first, count), holders = rows_of_peak(rows, first, &rest);
        if (++peaks <= most_peaks)
            draw_peak(to, rows, &holders, table_rows(&holders) == count);
        first += table_rows(&holders);
    }
    if (peaks > most_peaks)
        screen_line(to, STYLE_FAINT, "… %zu more devices; --rank picks some", peaks - most_peaks);
    if (findings)
        draw_memory_findings(to, rows, findings, false);
    if (findings && table_rows(findings))
        screen_next(to, "findings", "for each in full");
    else if (table_detail(rows, "cache") && table_column(rows, "stack") == NONE)
        screen_next(to, "memory --by stack", "for the calls that led there");
    else if (table_detail(rows, "cache"))
        screen_next(to, "report -o memory.html", "for memory over time");
    else
        screen_next(to, "layers", "for time by module");
}

void screen_snapshot_findings(screen *to, const table *rows)
{
    screen_paragraph(to, STYLE_STRONG, 0, "%s", headline_text(rows, "verdict"));
    screen_blank(to);
    draw_memory_findings(to, rows, rows, true);
    if (!table_rows(rows))
        screen_line(to, STYLE_FAINT, "No findings: nothing that opledger knows of would save 5%% of the peak.");
    screen_next(to, "memory --by stack", "for who held the peak");
}

static const char *signed_bytes(screen *to, double bytes)
{
    return bytes == 0 ? "0" : arena_printf(to->text.arena, "%s%s", bytes > 0 ? "+" : "-", as_bytes(fabs(bytes)).text);
}

void screen_snapshot_diff(screen *to, const table *rows)
{
    screen_paragraph(to, STYLE_STRONG, 0, "%s", headline_text(rows, "verdict"));
    screen_blank(to);
    size_t changed = 0;
    while (changed < table_rows(rows) &&
           (table_integer(rows, changed, "delta_bytes") || table_integer(rows, changed, "delta_dump_bytes")))
        changed++;
    size_t shown = MIN(changed, screen_rows(to, USUAL_ROWS));
    if (!changed) {
        screen_line(to, STYLE_PLAIN, "No line holds more or less than before.");
        return;
    }
    grid out = {.screen = to};
    grid_column(&out, "source", ALIGN_PATH);
    grid_column(&out, "through", ALIGN_PATH);
    grid_column(&out, "was", ALIGN_RIGHT);
    grid_column(&out, "at the peak", ALIGN_RIGHT);
    grid_column(&out, "at the dump", ALIGN_RIGHT);
    for (size_t row = 0; row < shown; row++) {
        grid_cell(&out, shown_source(rows, row));
        grid_cell(&out, table_text(rows, row, "library_source"));
        grid_cell(&out, as_bytes(table_real(rows, row, "old_bytes")).text);
        grid_cell(&out, signed_bytes(to, table_real(rows, row, "delta_bytes")));
        grid_cell(&out, signed_bytes(to, table_real(rows, row, "delta_dump_bytes")));
    }
    grid_draw(&out);
    if (shown < changed)
        screen_line(to, STYLE_FAINT, "… %zu more changed; --all shows them", changed - shown);
}
