/* The screens that are one table with a title. */
#include "screen/screens.h"
#include "views/view.h"

void draw_per_step(screen *to, const table *all, const char *subject, table_look look)
{
    const table *rows = table_detail(all, IN_STEPS) ? table_detail(all, IN_STEPS) : all;
    if (!headline_integer(all, "is_per_step") &&
        (table_column(rows, "step") != NONE || table_column(rows, "rank") != NONE ||
         table_column(rows, "device") != NONE)) {
        screen_line(to, STYLE_STRONG, "%s, in total%s", subject,
                    headline_integer(all, "has_steps") ? " within steps" : "");
        look.divided = NULL;
    } else {
        draw_basis_title(to, all, subject);
    }
    if (!table_rows(rows) && table_rows(all)) {
        screen_line(to, STYLE_PLAIN, "None within steps. Outside them, in total:");
        look.divided = NULL;
        draw_table(to, all, &look);
        return;
    }
    look.divisor = step_divisor(all);
    draw_table(to, rows, &look);
    draw_outside_steps(to, all);
}

#define UNSHOWN "flops|tensor_bytes|estimated_ns|intensity|lost_ns|"

void screen_ops(screen *to, const table *rows)
{
    bool by_host = headline_integer(rows, "by_host");
    table_look look = {.divided = "calls|host_ns|host_self_ns|events|device_ns",
                       .share_of = by_host ? "host_self_ns" : "device_ns",
                       .hidden = by_host          ? UNSHOWN "events|device_ns|mean_device_ns"
                                 : to->is_grouped ? UNSHOWN "host_ns|host_self_ns|events"
                                                  : UNSHOWN "mean_device_ns"};
    /* Shapes need the room. */
    if (table_column(rows, "shapes") != NONE)
        look.hidden = arena_printf(to->text.arena, "mean_device_ns|bound_by|%s", look.hidden);
    /* A share of the arithmetic peak misleads where memory is the bound, so it is shown only for want of a roof. */
    for (size_t row = 0; row < table_rows(rows); row++) {
        if (table_has(rows, row, "roof_share")) {
            look.hidden = arena_printf(to->text.arena, "peak_share|events|%s", look.hidden);
            break;
        }
    }
    draw_per_step(to, rows, by_host ? "Ops by host time" : "Ops by device time", look);
    draw_efficiency(to, rows);
    screen_next(to, to->is_grouped ? "layers" : "ops --by module,phase,shapes",
                to->is_grouped ? "for the tree of modules" : "for where they are called");
}

void screen_kernels(screen *to, const table *rows)
{
    if (to->is_raw) {
        draw_table(to, rows,
                   &(table_look){
                       .hidden =
                           "kind|end_ns|exposed_ns|op_start_ns|op_end_ns|forward_op_start_ns|forward_op_end_ns|device|"
                           "grid|block|registers|shared_bytes|occupancy|small_grid|fused_ops|region",
                       .names_kernels = true});
        screen_next(to, "kernels --raw --format csv", "for every column");
        return;
    }
    if (table_column(rows, "critical_ns") != NONE) {
        draw_critical(to, rows, "Kernels", "kind|exposed_ns|min_ns|median_ns|max_ns|small_grid_ns|fused_ops");
        return;
    }
    draw_per_step(to, rows, "Kernels by device time",
                  (table_look){.divided = "events|device_ns",
                               .share_of = "device_ns",
                               .hidden = "kind|exposed_ns|min_ns|small_grid_ns|fused_ops",
                               .names_kernels = true});
    if (headline_has(rows, "small_grids"))
        screen_paragraph(to, STYLE_PLAIN, 2, "%s", headline_text(rows, "small_grids"));
    screen_next(to, "kernels --by module,op", "for what launches them");
}

static void draw_longest_gaps(screen *to, const table *rows)
{
    const table *gaps = table_detail(rows, "longest_gaps");
    if (!table_rows(gaps))
        return;
    screen_blank(to);
    draw_table(
        to, gaps,
        &(table_look){.first_heading = "longest gaps", .hidden = headline_integer(rows, "ranks") > 1 ? NULL : "rank"});
}

void screen_idle(screen *to, const table *rows)
{
    if (to->is_raw) {
        draw_table(to, rows, &(table_look){.hidden = "start_ns|phase|device|cause"});
        screen_next(to, "idle --raw --format csv", "for every column");
        return;
    }
    draw_per_step(
        to, rows,
        arena_printf(to->text.arena, "Idle for %s of the time", as_percent(headline_real(rows, "idle_share")).text),
        (table_look){.divided = "gaps|idle_ns", .share_of = "idle_ns"});
    if (!to->is_grouped)
        draw_longest_gaps(to, rows);
    screen_next(to, "idle --by module,phase", "for what held the device up");
}

void screen_copies(screen *to, const table *rows)
{
    if (to->is_raw) {
        draw_table(to, rows, &(table_look){.hidden = "received_ns|end_ns|exposed_ns|device"});
        screen_next(to, "copies --raw --format csv", "for every column");
        return;
    }
    draw_per_step(to, rows, "Copies",
                  (table_look){.divided = "events|bytes|device_ns|wait_ns|exposed_ns|pageable_events|pinned_events",
                               .hidden = "pinned_events"});
    screen_next(to, "copies --by module,memory", "for who asks for them");
}

void screen_collectives(screen *to, const table *rows)
{
    if (to->is_raw)
        draw_table(to, rows, &(table_look){.hidden = "start_ns|group_size|role|hidden_ns|module|phase"});
    else
        draw_per_step(
            to, rows, "Collectives",
            (table_look){.divided = "calls|device_ns|exposed_ns|wait_ns|transfer_ns|hidden_ns",
                         .hidden =
                             table_column(rows, "module") != NONE
                                 ? "group|group_size|bytes|median_ns|bus_gb_per_s|role|wait_ns|transfer_ns|matched"
                                 : "median_ns|hidden_ns|matched",
                         .share_of = "device_ns"});
    if (headline_integer(rows, "is_on_host"))
        screen_line(to, STYLE_FAINT, "These ran on the host, so `device` is the host's time.");
    if (!to->is_raw && !headline_integer(rows, "is_matched"))
        screen_line(to, STYLE_FAINT,
                    "Without all its ranks, a collective's time includes its wait for the slowest, which lowers its "
                    "bandwidth.");
    screen_next(to, "ranks", "for who waits for whom");
}

void draw_largest_replay(screen *to, const table *rows)
{
    const table *block = table_detail(rows, "largest_replay");
    if (!block || !table_rows(block))
        return;
    long long replays = table_integer(block, 0, "replays");
    screen_line(
        to, STYLE_STRONG,
        "The largest graph without labels, replayed %lld time%s, has this block of %zu kernels x%lld (%s in all)",
        replays, plural((double)replays), table_rows(block), (long long)table_integer(block, 0, "repeats"),
        as_duration(headline_real(rows, "largest_replay_ns")).text);
    draw_table(to, block, &(table_look){.hidden = "rank|graph|replays|repeats", .names_kernels = true});
}

void screen_replays(screen *to, const table *rows)
{
    if (!table_rows(rows))
        screen_line(to, STYLE_PLAIN, "No graph replay is without labels.");
    draw_largest_replay(to, rows);
    screen_next(to, "layers --labels-from EAGER_TRACE", "to borrow labels from a run without graphs");
}

void screen_calls(screen *to, const table *rows)
{
    screen_line(to, STYLE_STRONG, "Calls, in total%s",
                headline_integer(rows, "has_steps")
                    ? arena_printf(to->text.arena, " over %.0f run%s", headline_real(rows, "steps"),
                                   plural(headline_real(rows, "steps")))
                    : "");
    draw_table(to, rows, &(table_look){.hidden = "device_total_ns|hash|attributes"});
    names *told = names_new(to->text.arena);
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

void screen_requests(screen *to, const table *rows)
{
    long long count = headline_integer(rows, "requests");
    if (count)
        screen_line(to, STYLE_STRONG, "%lld request%s, %lld cut: median %s, longest %s", count, plural((double)count),
                    (long long)headline_integer(rows, "cut"), as_duration(headline_real(rows, "median_ns")).text,
                    as_duration(headline_real(rows, "longest_ns")).text);
    draw_table(to, rows, &(table_look){.hidden = "start_ns", .share_of = "duration_ns"});
    screen_next(to, "ops", "for what they spent it on");
}

void screen_check(screen *to, const table *rows)
{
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
