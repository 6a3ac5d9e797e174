/* The screens that are one table with a title. */
#include "base/sort.h"
#include "screen/screens.h"

/* False if there are none. */
static bool draw_rows_outside_steps(screen *to, const step_basis *basis, table *(*view)(const question *),
                                    table_look look)
{
    question whole_trace = basis->in_steps;
    whole_trace.chosen.in_steps_only = false;
    const table *rows = view(&whole_trace);
    if (!table_rows(rows))
        return false;
    screen_line(to, STYLE_PLAIN, "None within steps. Outside them, in total:");
    look.divided = NULL;
    draw_table(to, rows, &look);
    return true;
}

void draw_per_step(screen *to, const step_basis *basis, table *(*view)(const question *), const char *subject,
                   table_look look)
{
    const table *rows = view(&basis->in_steps);
    if (table_column(rows, "step") != NONE || table_column(rows, "rank") != NONE ||
        table_column(rows, "device") != NONE) {
        screen_line(to, STYLE_STRONG, "%s, in total%s", subject, basis->has_steps ? " within steps" : "");
        look.divided = NULL;
    } else {
        draw_basis_title(to, basis, subject);
    }
    if (basis->has_steps && !table_rows(rows) && draw_rows_outside_steps(to, basis, view, look))
        return;
    look.divisor = basis->samples;
    draw_table(to, rows, &look);
    draw_outside_steps(to, basis);
}

#define UNSHOWN "flops|tensor_bytes|estimated_ns|"

void screen_ops(screen *to, const question *question, const table *rows)
{
    (void)rows;
    step_basis basis = find_step_basis(question);
    table_look look = {.divided = "calls|host_ns|host_self_ns|events|device_ns",
                       .share_of = basis.by_host ? "host_self_ns" : "device_ns",
                       .hidden = basis.by_host  ? UNSHOWN "events|device_ns|mean_device_ns"
                                 : question->by ? UNSHOWN "host_ns|host_self_ns|events"
                                                : UNSHOWN "mean_device_ns"};
    draw_per_step(to, &basis, ops_view.tabulate, basis.by_host ? "Ops by host time" : "Ops by device time", look);
    draw_efficiency(to, &basis);
    screen_next(to, question->by ? "layers" : "ops --by module,phase,shapes",
                question->by ? "for the tree of modules" : "for where they are called");
}

void screen_kernels(screen *to, const question *question, const table *rows)
{
    if (question->raw) {
        draw_table(
            to, rows,
            &(table_look){
                .hidden = "kind|end_ns|exposed_ns|op_start_ns|op_end_ns|forward_op_start_ns|forward_op_end_ns|device"});
        screen_next(to, "kernels --raw --format csv", "for every column");
        return;
    }
    step_basis basis = find_step_basis(question);
    draw_per_step(
        to, &basis, kernels_view.tabulate, "Kernels by device time",
        (table_look){.divided = "events|device_ns", .share_of = "device_ns", .hidden = "kind|exposed_ns|min_ns"});
    screen_next(to, "kernels --by module,op", "for what launches them");
}

static void draw_longest_gaps(screen *to, const step_basis *basis)
{
    enum { SHOWN_GAPS = 5 };
    const names *pool = question_run(&basis->in_steps, 0)->names;
    kept_gaps gaps = longest_gaps(&basis->in_steps);
    table *rows = table_new(to->text.arena, "idle");
    TABLE_COLUMNS(rows, {"longest_gaps_ns", COLUMN_NS}, {"rank", COLUMN_ID}, {"step", COLUMN_ID},
                  {"detail", COLUMN_TEXT}, {"module", COLUMN_TEXT}, {"op", COLUMN_TEXT}, {"source", COLUMN_TEXT});
    gaps.count = MIN(gaps.count, SHOWN_GAPS);
    EACH(each, &gaps) {
        put_integer(rows, each->gap->idle_ns);
        put_integer_if(rows, basis->ranks > 1, each->digest->header.rank);
        put_known(rows, digest_step_number(each->digest, each->digest->cells.at[each->gap->cell].key.step));
        put_text(rows, each->site->detail ? detail_names[each->site->detail] : cause_names[each->site->cause]);
        put_text(rows, name_text(pool, each->site->module));
        put_text(rows, name_or_null(pool, each->gap->holder));
        put_text(rows, name_or_null(pool, each->gap->source));
    }
    if (gaps.count) {
        screen_blank(to);
        draw_table(to, rows, &(table_look){0});
    }
}

void screen_idle(screen *to, const question *question, const table *rows)
{
    if (question->raw) {
        draw_table(to, rows, &(table_look){.hidden = "start_ns|phase|device|cause"});
        screen_next(to, "idle --raw --format csv", "for every column");
        return;
    }
    step_basis basis = find_step_basis(question);
    draw_per_step(to, &basis, idle_view.tabulate,
                  arena_printf(question->scratch, "Idle for %s of the time",
                               as_percent(share_of_step(&basis, basis.sum.idle_ns)).text),
                  (table_look){.divided = "gaps|idle_ns", .share_of = "idle_ns"});
    if (!question->by)
        draw_longest_gaps(to, &basis);
    screen_next(to, "idle --by module,phase", "for what held the device up");
}

void screen_memory(screen *to, const question *question, const table *rows)
{
    enum { MOST_PEAKS = 4, HOLDERS_OF_ONE = 16 };
    size_t peaks = 0, count = table_rows(rows), most_peaks = to->most_rows ? SIZE_MAX : MOST_PEAKS;
    bool is_alone = count && table_integer(rows, 0, "peak_ns") == table_integer(rows, count - 1, "peak_ns");
    to->most_rows = screen_rows(to, is_alone ? HOLDERS_OF_ONE : HOLDERS_OF_ONE / 2);
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && table_integer(rows, first, "rank") == table_integer(rows, end, "rank") &&
                              table_has(rows, first, "device") == table_has(rows, end, "device") &&
                              table_integer(rows, first, "device") == table_integer(rows, end, "device");)
            end++;
        if (++peaks > most_peaks)
            continue;
        screen_line(
            to, STYLE_STRONG, "Rank %lld, %s: a peak of %s%s, held by", (long long)table_integer(rows, first, "rank"),
            table_has(rows, first, "device")
                ? arena_printf(question->scratch, "device %lld", (long long)table_integer(rows, first, "device"))
                : "host",
            as_bytes(table_real(rows, first, "peak_bytes")).text,
            table_has(rows, first, "step")
                ? arena_printf(question->scratch, " in step %lld", (long long)table_integer(rows, first, "step"))
                : "");
        table holders = table_slice(rows, first, end);
        draw_table(to, &holders, &(table_look){.hidden = "rank|device|peak_bytes|peak_ns|step", .share_of = "bytes"});
    }
    if (peaks > most_peaks)
        screen_line(to, STYLE_FAINT, "… %zu more devices; --rank picks some", peaks - most_peaks);
    screen_next(to, "layers", "for time by module");
}

void screen_copies(screen *to, const question *question, const table *rows)
{
    if (question->raw) {
        draw_table(to, rows, &(table_look){.hidden = "received_ns|end_ns|exposed_ns|device"});
        screen_next(to, "copies --raw --format csv", "for every column");
        return;
    }
    step_basis basis = find_step_basis(question);
    draw_per_step(to, &basis, copies_view.tabulate, "Copies",
                  (table_look){.divided = "events|bytes|device_ns|wait_ns|exposed_ns|pageable_events|pinned_events",
                               .hidden = "pinned_events"});
    screen_next(to, "copies --by module,memory", "for who asks for them");
}

void screen_calls(screen *to, const question *question, const table *rows)
{
    step_basis basis = find_step_basis(question);
    screen_line(to, STYLE_STRONG, "Calls, in total%s",
                basis.has_steps
                    ? arena_printf(question->scratch, " over %zu run%s", basis.steps, plural((double)basis.steps))
                    : "");
    draw_table(to, rows, &(table_look){.hidden = "device_total_ns|hash|attributes"});
    names *told = names_new(question->scratch);
    for (size_t row = 0; row < table_rows(rows); row++) {
        const char *device = table_has(rows, row, "device") ? table_text(rows, row, "device") : "the host";
        size_t known = names_count(told);
        if (table_has(rows, row, "device_total_ns") && names_add(told, slice_of(device)) == known)
            screen_line(to, STYLE_PLAIN, "Total on %s: %s", device,
                        as_duration(table_real(rows, row, "device_total_ns")).text);
    }
    EACH(note, &rows->notes)
        screen_line(to, STYLE_PLAIN, "%s", *note);
    screen_next(to, "calls --format csv", "for hashes and attributes too");
}

void screen_requests(screen *to, const question *question, const table *rows)
{
    size_t count = table_rows(rows), cut = 0;
    int64_t *durations = NEW_ARRAY(question->scratch, int64_t, count);
    for (size_t row = 0; row < count; row++) {
        durations[row] = table_integer(rows, row, "duration_ns");
        cut += (size_t)table_integer(rows, row, "cut");
    }
    int64_t median_ns = median(durations, count);
    if (count)
        screen_line(to, STYLE_STRONG, "%zu request%s, %zu cut: median %s, longest %s", count, plural((double)count),
                    cut, as_duration((double)median_ns).text, as_duration((double)durations[count - 1]).text);
    draw_table(to, rows, &(table_look){.hidden = "start_ns", .share_of = "duration_ns"});
    screen_next(to, "ops", "for what they spent it on");
}

void screen_check(screen *to, const question *question, const table *rows)
{
    (void)question;
    size_t count = table_rows(rows), shown = MIN(count, screen_rows(to, USUAL_ROWS));
    if (!count)
        screen_line(to, STYLE_PLAIN, "Nothing odd was found.");
    for (size_t row = 0; row < shown; row++) {
        const char *severity_name = table_text(rows, row, "severity");
        screen_line(to, strcmp(severity_name, "notice") != 0 ? STYLE_WARNING : STYLE_STRONG, "%s x%s (%s)",
                    table_text(rows, row, "code"), as_count(table_real(rows, row, "count")).text, severity_name);
        screen_paragraph(to, STYLE_PLAIN, 2, "  %s", table_text(rows, row, "message"));
    }
    if (shown < count)
        screen_line(to, STYLE_FAINT, "… %zu more; --all shows them", count - shown);
    screen_next(to, "summary", "for where the time went");
}
