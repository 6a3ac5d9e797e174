/* The screens of `whatif` and `path`, and the words for a real step that other screens share. */
#include "screen/screens.h"
#include "semantics/kernel_name.h"
#include "views/view.h"

/* Bounds that are closer than this share of the figure add nothing to it. */
#define NARROW 0.02

/* A change that can save no more than this share of the step gets no line. */
#define NEGLIGIBLE 0.005

enum { SHOWN_MODULES = 6 };

static const char *bounds_in_words(screen *to, double low_ns, double high_ns)
{
    return arena_printf(to->text.arena, "%s to %s", as_duration(low_ns).text, as_duration(high_ns).text);
}

static const char *real_step_in_words(screen *to, const table *rows)
{
    double real_ns = headline_real(rows, "real_step_ns"), low_ns = headline_real(rows, "real_step_low_ns"),
           high_ns = headline_real(rows, "real_step_high_ns");
    const char *source = headline_text(rows, "real_step_source");
    if (strcmp(source, "estimated") != 0)
        return arena_printf(to->text.arena, "%s without the profiler, as %s", as_duration(real_ns).text, source);
    return arena_printf(to->text.arena, "about %s without the profiler%s", as_duration(real_ns).text,
                        high_ns - low_ns > NARROW * real_ns
                            ? arena_printf(to->text.arena, " (%s)", bounds_in_words(to, low_ns, high_ns))
                            : "");
}

static const char *both_steps_in_words(screen *to, const table *rows)
{
    return arena_printf(to->text.arena, "%s in this trace, %s", as_duration(headline_real(rows, "traced_step_ns")).text,
                        real_step_in_words(to, rows));
}

void draw_real_step_line(screen *to, const table *rows)
{
    const char *subject = headline_integer(rows, "replayed_steps") ? "Real step" : "Real time";
    if (!headline_has(rows, "no_prediction"))
        screen_line(to, STYLE_PLAIN, "%s: %s", subject, both_steps_in_words(to, rows));
    else if (headline_has(rows, "traced_step_ns"))
        screen_paragraph(to, STYLE_PLAIN, 2, "%s: cannot tell, because %s.", subject,
                         headline_text(rows, "no_prediction"));
}

/* Returns false, having said why, if there is no prediction. */
static bool draw_real_step(screen *to, const table *rows)
{
    if (headline_has(rows, "no_prediction")) {
        screen_paragraph(to, STYLE_STRONG, 0, "Cannot predict, because %s.", headline_text(rows, "no_prediction"));
        screen_next(to, "check", "for what the capture lacks");
        return false;
    }
    screen_paragraph(to, STYLE_STRONG, 0, "%s %s.",
                     headline_integer(rows, "replayed_steps") ? "A step takes" : "With no steps marked, the work takes",
                     both_steps_in_words(to, rows));
    return true;
}

static const char *resource_in_words(const char *resource)
{
    return !strcmp(resource, "host")   ? "the host"
           : !strcmp(resource, "comm") ? "communication"
           : !strcmp(resource, "copy") ? "copying"
           : !strcmp(resource, "data") ? "data loading"
                                       : resource;
}

static void draw_asked_change(screen *to, const table *rows)
{
    double saving_ns = table_real(rows, 0, "saving_ns"), before_ns = table_real(rows, 0, "before_ns");
    double low_ns = table_real(rows, 0, "low_ns"), high_ns = table_real(rows, 0, "high_ns");
    bool is_loss = saving_ns < 0;
    screen_paragraph(to, STYLE_PLAIN, 2, "With %s:", table_text(rows, 0, "change"));
    if (!saving_ns && !high_ns)
        screen_paragraph(to, STYLE_ACCENT, 2, "  No gain: that work is off the critical path.");
    else
        screen_paragraph(to, STYLE_ACCENT, 2, "  %s becomes %s, which %s %s (%s; between %s and %s).",
                         as_duration(before_ns).text, as_duration(table_real(rows, 0, "after_ns")).text,
                         is_loss ? "costs" : "saves", as_duration(is_loss ? -saving_ns : saving_ns).text,
                         as_percent(ratio(is_loss ? -saving_ns : saving_ns, before_ns)).text,
                         as_duration(is_loss ? -high_ns : low_ns).text, as_duration(is_loss ? -low_ns : high_ns).text);
    screen_line(to, STYLE_PLAIN, "  The step is then bound by %s.", resource_in_words(table_text(rows, 0, "bound_by")));
    screen_next(to, "whatif", "for the changes worth most");
}

static void draw_candidates(screen *to, const table *rows)
{
    screen_line(to, STYLE_PLAIN,
                "It is bound by %s. Each change alone would give:", resource_in_words(table_text(rows, 0, "bound_by")));
    grid out = {.screen = to};
    grid_column(&out, "change", ALIGN_NAME);
    grid_column(&out, "step", ALIGN_RIGHT);
    grid_column(&out, "saves", ALIGN_RIGHT);
    grid_column(&out, "bounds", ALIGN_RIGHT);
    grid_column(&out, "then bound by", ALIGN_LEFT);
    grid_column(&out, "", ALIGN_BAR);
    size_t useless = 0;
    for (size_t row = 1; row < table_rows(rows); row++) {
        double saving_ns = table_real(rows, row, "saving_ns"), high_ns = table_real(rows, row, "high_ns");
        if (!to->most_rows && high_ns < NEGLIGIBLE * table_real(rows, row, "before_ns")) {
            useless++;
            continue;
        }
        grid_cell(&out, table_text(rows, row, "change"));
        grid_cell(&out, as_duration(table_real(rows, row, "after_ns")).text);
        grid_cell(&out, saving_ns ? as_duration(saving_ns).text : "nothing");
        grid_cell(&out, high_ns ? bounds_in_words(to, table_real(rows, row, "low_ns"), high_ns) : "");
        grid_cell(&out, table_text(rows, row, "bound_by"));
        grid_cell(&out, share_bar(to->text.arena, ratio(saving_ns, table_real(rows, row, "before_ns")), BAR_WIDTH));
    }
    if (useless + 1 < table_rows(rows))
        grid_draw(&out);
    if (useless)
        screen_paragraph(to, STYLE_FAINT, 0, "%zu more change%s, such as %s, would save under %s; --all lists them.",
                         useless, plural((double)useless), table_text(rows, table_rows(rows) - 1, "change"),
                         as_percent(NEGLIGIBLE).text);
    screen_next(to, "path", "for what the step waits for");
}

void screen_whatif(screen *to, const table *rows)
{
    if (draw_real_step(to, rows))
        (table_has(rows, 0, "change") ? draw_asked_change : draw_candidates)(to, rows);
}

static const char *chapter_in_words(screen *to, const table *rows, const table *story, size_t row)
{
    /* Below this share, other resources take their turns in the chapter. */
    const double alone = 0.8;
    const char *resource = table_text(story, row, "resource"), *longest = table_text(story, row, "longest");
    bool is_on_host = is_one_of(slice_of(resource), "host|data");
    text words = {.arena = to->text.arena};
    if (headline_has(rows, "rank") && table_integer(story, row, "rank") != headline_integer(rows, "rank"))
        text_printf(&words, "waiting for rank %lld: ", (long long)table_integer(story, row, "rank"));
    text_printf(&words, "%s%s", table_real(story, row, "resource_share") < alone ? "mostly " : "",
                resource_in_words(resource));
    if (table_has(story, row, "stream"))
        text_printf(&words, " on stream %lld", (long long)table_integer(story, row, "stream"));
    if (!is_one_of(slice_of(table_text(story, row, "phase")), "data|unknown"))
        text_printf(&words, ", %s", table_text(story, row, "phase"));
    if (table_has(story, row, "module") && *table_text(story, row, "module") != '(')
        text_printf(&words, ", most in %s", table_text(story, row, "module"));
    if (*longest)
        text_printf(&words, ": %s", is_on_host ? longest : short_kernel_name(to->text.arena, longest));
    return text_string(&words);
}

void screen_path(screen *to, const table *rows)
{
    if (!draw_real_step(to, rows))
        return;
    const table *story = table_detail(rows, "story");
    screen_line(to, STYLE_PLAIN,
                "%s of its critical path is %s. In order%s:", as_percent(headline_real(rows, "bound_share")).text,
                resource_in_words(headline_text(rows, "bound_by")),
                headline_has(rows, "rank")
                    ? arena_printf(to->text.arena, ", as rank %lld sees it", (long long)headline_integer(rows, "rank"))
                    : "");
    grid out = {.screen = to};
    grid_column(&out, "", ALIGN_RIGHT);
    grid_column(&out, "", ALIGN_NAME);
    for (size_t row = 0; row < table_rows(story); row++) {
        grid_cell(&out, arena_printf(to->text.arena, "  %s", as_duration(table_real(story, row, "time_ns")).text));
        grid_cell(&out, chapter_in_words(to, rows, story, row));
    }
    grid_draw(&out);
    screen_blank(to);
    if (to->most_rows) {
        draw_table(to, rows, &(table_look){.share_of = "critical_ns"});
    } else {
        const table *modules = table_detail(rows, "top_modules");
        table top = table_slice(modules, 0, MIN(table_rows(modules), SHOWN_MODULES));
        draw_table(to, &top, &(table_look){.first_heading = "Most of the path"});
    }
    screen_next(to, "whatif", "for the changes worth most");
}

void draw_critical(screen *to, const table *rows, const char *subject, const char *hidden)
{
    if (!draw_real_step(to, rows))
        return;
    const table *in_steps = table_detail(rows, IN_STEPS) ? table_detail(rows, IN_STEPS) : rows;
    screen_paragraph(to, STYLE_PLAIN, 0,
                     "%s on its critical path. Slack is how much longer a row could take at no cost.", subject);
    draw_table(to, in_steps,
               &(table_look){.hidden = hidden,
                             .divided = "events|device_ns|host_ns",
                             .divisor = table_column(rows, "rank") == NONE || headline_integer(rows, "is_per_step")
                                            ? step_divisor(rows)
                                            : MAX(headline_real(rows, "steps"), 1),
                             .share_of = "critical_ns",
                             .names_kernels = true});
    screen_next(to, "whatif", "for the changes worth most");
}
