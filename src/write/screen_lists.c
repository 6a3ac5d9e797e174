/* The screens that are one table with a title. */
#include "base/sort.h"
#include "write/screens.h"

/* Draws a view again for the steps alone, with its totals per step. */
static void draw_per_step(screen *to, const step_basis *basis, table *(*view)(const question *), const char *subject,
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
    look.divisor = basis->samples;
    draw_table(to, rows, &look);
    draw_outside_steps(to, basis);
}

void screen_ops(screen *to, const question *asked, const table *rows)
{
    (void)rows;
    step_basis basis = find_step_basis(asked);
    table_look look = {.divided = "calls|host_ns|host_self_ns|events|device_ns",
                       .share_of = basis.by_host ? "host_self_ns" : "device_ns",
                       .hidden = basis.by_host ? "events|device_ns|mean_device_ns"
                                 : asked->by   ? "host_ns|host_self_ns|events"
                                               : "mean_device_ns"};
    draw_per_step(to, &basis, view_ops, basis.by_host ? "Ops by host time" : "Ops by device time", look);
    screen_next(to, asked->by ? "layers" : "ops --by module,phase,shapes",
                asked->by ? "for the tree of modules" : "for where they are called");
}

void screen_kernels(screen *to, const question *asked, const table *rows)
{
    if (asked->raw) {
        draw_table(
            to, rows,
            &(table_look){
                .hidden = "kind|end_ns|exposed_ns|op_start_ns|op_end_ns|forward_op_start_ns|forward_op_end_ns|device"});
        screen_next(to, "kernels --raw --format csv", "for every column");
        return;
    }
    step_basis basis = find_step_basis(asked);
    draw_per_step(
        to, &basis, view_kernels, "Kernels by device time",
        (table_look){.divided = "events|device_ns", .share_of = "device_ns", .hidden = "kind|exposed_ns|min_ns"});
    screen_next(to, "kernels --by module,op", "for what launches them");
}

void screen_steps(screen *to, const question *asked, const table *rows)
{
    step_basis basis = find_step_basis(asked);
    if (basis.has_steps)
        screen_line(to, STYLE_STRONG, "Steps: median %s, from %s to %s", as_duration((double)basis.median_ns).text,
                    as_duration((double)basis.shortest_ns).text, as_duration((double)basis.longest_ns).text);
    draw_table(to, rows,
               &(table_look){.hidden = basis.by_host ? "events|device_ns|wall_ns|compute_ns|comm_ns|copy_ns|idle_ns"
                                                     : "name"});
    screen_next(to, basis.has_steps ? "layers --steps N" : "layers",
                basis.has_steps ? "for one step" : "for the modules");
}

void screen_idle(screen *to, const question *asked, const table *rows)
{
    (void)rows;
    step_basis basis = find_step_basis(asked);
    draw_per_step(to, &basis, view_idle,
                  arena_printf(asked->scratch, "Idle for %s of the time",
                               as_percent(share_of_step(&basis, basis.sum.idle_ns)).text),
                  (table_look){.divided = "gaps|idle_ns", .share_of = "idle_ns"});
    screen_next(to, "idle --by module,phase", "for what held the device up");
}

void screen_copies(screen *to, const question *asked, const table *rows)
{
    if (asked->raw) {
        draw_table(to, rows, &(table_look){.hidden = "received_ns|end_ns|exposed_ns|device"});
        screen_next(to, "copies --raw --format csv", "for every column");
        return;
    }
    step_basis basis = find_step_basis(asked);
    draw_per_step(to, &basis, view_copies, "Copies",
                  (table_look){.divided = "events|bytes|device_ns|wait_ns|exposed_ns|pageable_events|pinned_events",
                               .hidden = "pinned_events"});
    screen_next(to, "copies --by module,memory", "for who asks for them");
}

void screen_calls(screen *to, const question *asked, const table *rows)
{
    step_basis basis = find_step_basis(asked);
    screen_line(to, STYLE_STRONG, "Calls, in total%s",
                basis.has_steps
                    ? arena_printf(asked->scratch, " over %zu run%s", basis.steps, plural((double)basis.steps))
                    : "");
    draw_table(to, rows, &(table_look){.hidden = "device_total_ns|hash|attributes"});
    names *told = names_new(asked->scratch);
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

void screen_requests(screen *to, const question *asked, const table *rows)
{
    size_t count = table_rows(rows), cut = 0;
    int64_t *durations = NEW_ARRAY(asked->scratch, int64_t, count);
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

void screen_check(screen *to, const question *asked, const table *rows)
{
    (void)asked;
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
