/* The verdict and the findings, in words. */
#include "screen/screens.h"

static const char *saving_words(const diagnosis *found, const finding *one)
{
    return arena_printf(found->arena, "%s %s%s", one->is_guess ? "may save about" : "up to",
                        as_duration(one->saving_ns).text, found->basis.has_steps ? " a step" : "");
}

void draw_finding(screen *to, const diagnosis *found, size_t at, bool in_full)
{
    const finding *one = &found->findings.at[at];
    if (!in_full) {
        screen_line(to, STYLE_PLAIN, "%zu. %s (%s): %s", at + 1, one->title, saving_words(found, one), one->evidence);
        return;
    }
    screen_paragraph(to, STYLE_PLAIN, 3, "%zu. %s (%s): %s.", at + 1, one->title, saving_words(found, one),
                     one->evidence);
    screen_paragraph(to, STYLE_ACCENT, 3, "   %s. See `opledger %s`.", one->remedy, one->command);
}

void screen_findings(screen *to, const question *question, const table *rows)
{
    (void)rows;
    const diagnosis *found = diagnose(question);
    screen_paragraph(to, STYLE_STRONG, 0, "%s", found->verdict);
    screen_blank(to);
    for (size_t at = 0; at < MIN(found->findings.count, question->limit); at++)
        draw_finding(to, found, at, true);
    screen_line(to, STYLE_FAINT,
                found->findings.count ? "Savings overlap, so they do not add up. \"May save\" marks a guess."
                                      : "No findings: nothing that opledger knows of would save 3%% of a step.");
    screen_next(to, found->findings.count ? found->findings.at[0].command : "layers",
                found->findings.count ? "for the first" : "for the modules");
}
