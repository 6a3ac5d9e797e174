/* A bar on standard error, once a read has taken long enough to wonder about. */
#include <stdio.h>
#include <time.h>

#include "cli/cli.h"

enum { FIRST_SHOWN_MS = 500, REDRAWN_MS = 100, BAR_WIDTH = 30 };

static int64_t due_ms;
static bool is_shown;

int show_progress(void *payload, uint64_t done_bytes, uint64_t total_bytes)
{
    (void)payload;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t now_ms = (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
    if (!due_ms)
        due_ms = now_ms + FIRST_SHOWN_MS;
    if (now_ms < due_ms || (total_bytes && done_bytes == total_bytes && !is_shown))
        return 0;
    due_ms = now_ms + REDRAWN_MS;
    is_shown = true;
    int filled = total_bytes ? (int)(BAR_WIDTH * done_bytes / total_bytes) : 0;
    if (total_bytes)
        fprintf(stderr, "\rReading [%-*.*s] %.0f of %.0f MB\033[K", BAR_WIDTH, filled, "##############################",
                (double)done_bytes / 1e6, (double)total_bytes / 1e6);
    else
        fprintf(stderr, "\rReading: %.0f MB\033[K", (double)done_bytes / 1e6);
    return 0;
}

void clear_progress(void)
{
    if (is_shown)
        fputs("\r\033[K", stderr);
    is_shown = false;
}
