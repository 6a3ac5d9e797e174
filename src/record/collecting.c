/* Calls each capture's collectors when an op begins and ends, and records what they counted. */
#include <stdlib.h>

#include "record/counters/collectors.h"
#include "record/recorder.h"

enum { MOST_AT_ONCE = 16, MOST_COUNTS = 64 };

_Static_assert(sizeof(opl_count) == 16 && offsetof(opl_count, amount) == 8,
               "released collectors fill arrays of this, and it has no size field");

struct measurement {
    size_t count;
    struct {
        collector_use *use;
        void *token;
    } running[MOST_AT_ONCE];
};

static void add_collector(opl_capture *capture, const opl_collector *plug_in, const char *events)
{
    collector_use *use = calloc(1, sizeof *use);
    if (!use)
        return;
    take_options(&use->plug_in, sizeof use->plug_in, plug_in);
    const char *devices[MOST_DEVICES];
    uint32_t device_count = recorder.device_count;
    for (uint32_t at = 0; at < device_count; at++)
        devices[at] = recorder.devices[at].name;
    if (!use->plug_in.start || !use->plug_in.stop)
        opl_capture_note(capture, "a collector has no start() or no stop(), and was left out");
    use->state = events ? (void *)events : use->plug_in.context;
    if (!use->plug_in.start || !use->plug_in.stop ||
        (use->plug_in.initialise && use->plug_in.initialise(&use->state, use->state, capture, devices, device_count))) {
        free(use);
        return;
    }
    use->holders = 1;
    use->next = capture->collectors;
    capture->collectors = use;
}

void add_collectors(opl_capture *capture, const opl_capture_options *options)
{
    if (options->perf_events && *options->perf_events)
        add_collector(capture, &perf_collector, options->perf_events);
    if (options->papi_events && *options->papi_events)
        add_collector(capture, &papi_collector, options->papi_events);
    for (size_t at = 0; options->collectors && at < options->collector_count; at++)
        add_collector(capture, options->collectors[at], NULL);
}

static void let_go(collector_use *use)
{
    if (atomic_fetch_sub(&use->holders, 1) > 1)
        return;
    if (use->plug_in.release)
        use->plug_in.release(use->state);
    free(use);
}

void drop_collectors(opl_capture *capture)
{
    for (collector_use *use = capture->collectors, *next; use; use = next) {
        next = use->next;
        let_go(use);
    }
}

measurement *start_measuring(uint32_t epoch)
{
    measurement *all = malloc(sizeof *all);
    if (!all)
        return NULL;
    all->count = 0;
    pthread_mutex_lock(&recorder.lock);
    for (const opl_capture *capture = recorder.captures; capture; capture = capture->next) {
        for (collector_use *use = capture->collectors;
             use && all->count < MOST_AT_ONCE && capture_has_epoch(capture, epoch); use = use->next) {
            use->holders++;
            all->running[all->count++].use = use;
        }
    }
    pthread_mutex_unlock(&recorder.lock);
    for (size_t at = 0; at < all->count; at++)
        all->running[at].token = all->running[at].use->plug_in.start(all->running[at].use->state);
    return all;
}

void stop_measuring(measurement *running, void (*take)(opl_count count))
{
    for (size_t at = running->count; at--;) {
        collector_use *use = running->running[at].use;
        opl_count counts[MOST_COUNTS];
        size_t filled = running->running[at].token
                            ? use->plug_in.stop(use->state, running->running[at].token, counts, MOST_COUNTS)
                            : 0;
        for (size_t i = 0; i < filled && i < MOST_COUNTS; i++)
            take(counts[i]);
        let_go(use);
    }
    free(running);
}
