#include "cli/launch/record_window.h"

#include <inttypes.h>
#include <opledger/record.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A year. It keeps the sum of two times far from overflow. */
#define LONGEST_NS 3.2e16

/* An absent option leaves *out as it is. */
static int option_time(const invocation *call, option_id option, double least_ns, int64_t *out)
{
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"", 1e9}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}};
    const char *text = call->options[option];
    if (!text)
        return 0;
    char *unit;
    double number = strtod(text, &unit);
    for (size_t at = 0; unit > text && at < sizeof units / sizeof *units; at++) {
        double time_ns = number * units[at].ns;
        if (!strcmp(unit, units[at].name) && time_ns >= least_ns && time_ns <= LONGEST_NS) {
            *out = (int64_t)time_ns;
            return 0;
        }
    }
    return complain(EXIT_USAGE, "--%s takes a time%s, as in 500ms, 30s or 5min; not '%s'", option_infos[option].name,
                    least_ns > 0 ? " above 0" : "", text);
}

int read_record_window(record_window *out, const invocation *call)
{
    *out = (record_window){.waits = call->options[OPTION_WAIT] != NULL};
    if (out->waits && (call->options[OPTION_DELAY] || call->options[OPTION_DURATION]))
        return complain(EXIT_USAGE, "with --wait the window is `opledger remote capture --seconds S`'s to choose; "
                                    "leave out --delay and --duration");
    int status = option_time(call, OPTION_DELAY, 0, &out->delay_ns);
    return status ? status : option_time(call, OPTION_DURATION, 1, &out->duration_ns);
}

int export_record_window(record_window *window, bool has_output)
{
    window->from_ns = opl_now_ns() + window->delay_ns;
    char text[64];
    if (window->waits)
        snprintf(text, sizeof text, "wait%s", has_output ? " keep" : "");
    else
        snprintf(text, sizeof text, "%" PRId64 " %" PRId64, window->delay_ns ? window->from_ns : 0,
                 window->duration_ns ? window->from_ns + window->duration_ns : INT64_MAX);
    return setenv("OPLEDGER_RECORD_WINDOW", text, 1);
}

const char *why_window_is_empty(const record_window *window)
{
    if (window->waits)
        return "did nothing in a window of `opledger remote capture`";
    if (opl_now_ns() < window->from_ns)
        return "ended before --delay was over";
    return window->delay_ns || window->duration_ns
               ? "began no range and ran no kernel in the window, which is timed from the command's start"
               : NULL;
}
