/* Counts each op with perf_event_open(). A thread opens its counters at its first op, and they run from then on. */
#include <errno.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/counters/collectors.h"
#include "record/descriptor.h"

enum { MOST_EVENTS = 16 };

typedef struct {
    opl_name name;
    uint32_t type;
    uint64_t config;
    bool user_only;
} event;

typedef struct {
    size_t count;
    event events[MOST_EVENTS];
    opl_name uncounted;
} event_list;

/* All of perf's descriptors have one inode, so a counter is known by its id; see record/descriptor.h for why. */
typedef struct {
    int number;
    uint64_t id;
} counter;

/* The descriptors of one thread for one capture. */
typedef struct counters {
    struct counters *next;
    const event_list *list;
    pthread_t thread;
    uint64_t serial;
    counter descriptors[MOST_EVENTS];
} counters;

typedef struct {
    uint64_t value, enabled_ns, running_ns;
} reading;

typedef struct {
    uint64_t serial; /* of the counters, which a thread's exit or a fork can close under an open op */
    bool is_read[MOST_EVENTS];
    reading before[MOST_EVENTS];
} op_start;

#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define CACHE_READ(cache, result)                                                                                      \
    PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_RESULT_##result << 16

static const struct {
    const char *name;
    uint32_t type;
    uint64_t config;
} known_events[] = {
    {"task-clock", SOFTWARE(TASK_CLOCK)},
    {"cpu-clock", SOFTWARE(CPU_CLOCK)},
    {"page-faults", SOFTWARE(PAGE_FAULTS)},
    {"faults", SOFTWARE(PAGE_FAULTS)},
    {"minor-faults", SOFTWARE(PAGE_FAULTS_MIN)},
    {"major-faults", SOFTWARE(PAGE_FAULTS_MAJ)},
    {"context-switches", SOFTWARE(CONTEXT_SWITCHES)},
    {"cs", SOFTWARE(CONTEXT_SWITCHES)},
    {"cpu-migrations", SOFTWARE(CPU_MIGRATIONS)},
    {"migrations", SOFTWARE(CPU_MIGRATIONS)},
    {"cycles", HARDWARE(CPU_CYCLES)},
    {"cpu-cycles", HARDWARE(CPU_CYCLES)},
    {"ref-cycles", HARDWARE(REF_CPU_CYCLES)},
    {"instructions", HARDWARE(INSTRUCTIONS)},
    {"cache-references", HARDWARE(CACHE_REFERENCES)},
    {"cache-misses", HARDWARE(CACHE_MISSES)},
    {"branches", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-misses", HARDWARE(BRANCH_MISSES)},
    {"stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND)},
    {"L1-dcache-loads", CACHE_READ(L1D, ACCESS)},
    {"L1-dcache-load-misses", CACHE_READ(L1D, MISS)},
    {"LLC-loads", CACHE_READ(LL, ACCESS)},
    {"LLC-load-misses", CACHE_READ(LL, MISS)},
    {"dTLB-loads", CACHE_READ(DTLB, ACCESS)},
    {"dTLB-load-misses", CACHE_READ(DTLB, MISS)},
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static counters *all_counters;
static uint64_t last_serial;
static pthread_key_t exit_key;
static int set_up_error;

/* ---- Descriptors ---- */

static int open_event(const event *wanted)
{
    struct perf_event_attr attributes = {.size = sizeof attributes,
                                         .type = wanted->type,
                                         .config = wanted->config,
                                         .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
                                         .exclude_kernel = wanted->user_only,
                                         .exclude_hv = wanted->user_only};
    return (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static counter open_counter(const event *wanted)
{
    counter opened = {descriptor_keep(open_event(wanted)).number, 0};
    if (opened.number >= 0 && ioctl(opened.number, PERF_EVENT_IOC_ID, &opened.id)) {
        close(opened.number);
        opened.number = -1;
    }
    return opened;
}

static bool is_still_ours(counter kept)
{
    uint64_t id;
    return kept.number >= 0 && !ioctl(kept.number, PERF_EVENT_IOC_ID, &id) && id == kept.id;
}

/* Those of one list, or of one thread, or with neither, all. Under the lock. */
static void close_counters(const event_list *list, const pthread_t *thread)
{
    for (counters **link = &all_counters; *link;) {
        counters *set = *link;
        if ((list && set->list != list) || (thread && !pthread_equal(set->thread, *thread))) {
            link = &set->next;
            continue;
        }
        for (size_t at = 0; at < set->list->count; at++)
            if (is_still_ours(set->descriptors[at]))
                close(set->descriptors[at].number);
        *link = set->next;
        free(set);
    }
}

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
    pthread_mutex_unlock(&lock);
}

static void on_thread_exit(void *unused)
{
    (void)unused;
    pthread_t self = pthread_self();
    take_lock();
    close_counters(NULL, &self);
    drop_lock();
}

/* The descriptors count the parent's threads. */
static void in_child(void)
{
    int saved_errno = errno;
    close_counters(NULL, NULL);
    drop_lock();
    errno = saved_errno;
}

static void set_up(void)
{
    set_up_error = pthread_key_create(&exit_key, on_thread_exit);
    if (!set_up_error)
        set_up_error = pthread_atfork(take_lock, drop_lock, in_child);
}

static const counters *find_own(const event_list *list)
{
    take_lock();
    const counters *set = all_counters;
    while (set && (set->list != list || !pthread_equal(set->thread, pthread_self())))
        set = set->next;
    drop_lock();
    return set;
}

static const counters *open_own(const event_list *list)
{
    counters *set = pthread_setspecific(exit_key, &exit_key) ? NULL : malloc(sizeof *set);
    if (!set)
        return NULL;
    *set = (counters){.list = list, .thread = pthread_self()};
    for (size_t at = 0; at < list->count; at++)
        set->descriptors[at] = open_counter(&list->events[at]);
    take_lock();
    set->serial = ++last_serial;
    set->next = all_counters;
    all_counters = set;
    drop_lock();
    return set;
}

static bool read_counter(counter kept, reading *out)
{
    return is_still_ours(kept) && read(kept.number, out, sizeof *out) == sizeof *out;
}

/* ---- Choosing events ---- */

/* A name of perf's, or rHEX; then perhaps :u. */
static bool parse_event(const char *text, event *out)
{
    size_t length = strlen(text);
    out->user_only = length > 2 && !strcmp(text + length - 2, ":u");
    length -= out->user_only ? 2 : 0;
    for (size_t at = 0; at < sizeof known_events / sizeof *known_events; at++) {
        if (strlen(known_events[at].name) == length && !strncasecmp(known_events[at].name, text, length)) {
            out->type = known_events[at].type;
            out->config = known_events[at].config;
            return true;
        }
    }
    if (text[0] != 'r' || length < 2 || length > 17 || strspn(text + 1, "0123456789abcdefABCDEF") != length - 1)
        return false;
    out->type = PERF_TYPE_RAW;
    out->config = strtoull(text + 1, NULL, 16);
    return true;
}

static bool happens_in_kernel(const event *wanted)
{
    return wanted->type == PERF_TYPE_SOFTWARE &&
           (wanted->config == PERF_COUNT_SW_CONTEXT_SWITCHES || wanted->config == PERF_COUNT_SW_CPU_MIGRATIONS);
}

/* NULL if it can be counted, else why not. Machines list events that they cannot open. */
static const char *probe(event *wanted)
{
    int trial = open_event(wanted);
    if (trial < 0 && (errno == EACCES || errno == EPERM) && !wanted->user_only) {
        wanted->user_only = true;
        trial = open_event(wanted);
    }
    if (trial >= 0) {
        close(trial);
        return wanted->user_only && happens_in_kernel(wanted)
                   ? "it would read 0 without kernel counting (no :u, and kernel.perf_event_paranoid at most 1)"
                   : NULL;
    }
    if (errno == EACCES || errno == EPERM)
        return "it is not permitted (see kernel.perf_event_paranoid, and a container's seccomp profile)";
    if (errno == ENOENT || errno == EOPNOTSUPP || errno == ENODEV)
        return "this machine does not have it (virtual machines seldom have hardware counters)";
    return strerror(errno);
}

static void tell(opl_capture *capture, const char *name, const char *what, const char *why)
{
    char text[400];
    snprintf(text, sizeof text, "perf counter '%.100s' %s: %s", name, what, why);
    opl_capture_note(capture, text);
}

static void add_event(event_list *list, opl_capture *capture, const char *name)
{
    event wanted = {.name = opl_intern(name)};
    for (size_t at = 0; at < list->count; at++)
        if (list->events[at].name == wanted.name)
            return;
    const char *obstacle = !parse_event(name, &wanted)  ? "no event has that name"
                           : list->count == MOST_EVENTS ? "16 are the most that a capture can have"
                                                        : NULL;
    bool asked_for_kernel = !wanted.user_only;
    if (obstacle || (obstacle = probe(&wanted))) {
        tell(capture, name, "is left out", obstacle);
        return;
    }
    if (asked_for_kernel && wanted.user_only && wanted.type != PERF_TYPE_SOFTWARE)
        tell(capture, name, "counts user mode only", "kernel.perf_event_paranoid is above 1");
    list->events[list->count++] = wanted;
}

/* ---- The plug-in ---- */

static int initialise(void **state, void *context, opl_capture *capture, const char *const *devices,
                      size_t device_count)
{
    (void)devices, (void)device_count;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, set_up);
    event_list *list = calloc(1, sizeof *list);
    char *names = strdup(context), *rest = NULL;
    if (set_up_error || !list || !names)
        tell(capture, context, "is left out", strerror(set_up_error ? set_up_error : ENOMEM));
    else
        for (char *name = strtok_r(names, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest))
            add_event(list, capture, name);
    free(names);
    bool has_events = list && list->count;
    if (has_events) {
        list->uncounted = opl_intern("perf-uncounted");
        *state = list;
    } else {
        free(list);
    }
    errno = saved_errno;
    return has_events ? 0 : ENOENT;
}

static void *start(void *state)
{
    int saved_errno = errno;
    const event_list *list = state;
    const counters *set = find_own(list);
    op_start *token = calloc(1, sizeof *token);
    if (token && (set || (set = open_own(list)))) {
        token->serial = set->serial;
        for (size_t at = 0; at < list->count; at++)
            token->is_read[at] = read_counter(set->descriptors[at], &token->before[at]);
    }
    errno = saved_errno;
    return token;
}

/* Counters that outnumber the hardware's take turns, so a count is scaled up to the whole op. */
static bool difference(const reading *before, const reading *after, int64_t *amount)
{
    uint64_t value = after->value - before->value, enabled = after->enabled_ns - before->enabled_ns,
             running = after->running_ns - before->running_ns;
    if (running < enabled && !running)
        return false;
    *amount = running < enabled ? (int64_t)((double)value * (double)enabled / (double)running) : (int64_t)value;
    return true;
}

static size_t stop(void *state, void *token, opl_count *counts, size_t capacity)
{
    int saved_errno = errno;
    const event_list *list = state;
    const op_start *began = token;
    const counters *set = find_own(list);
    size_t filled = 0;
    for (size_t at = 0; set && set->serial == began->serial && at < list->count && filled < capacity; at++) {
        reading after;
        if (began->is_read[at] && read_counter(set->descriptors[at], &after) &&
            difference(&began->before[at], &after, &counts[filled].amount))
            counts[filled++].name = list->events[at].name;
    }
    /* The capture may be gone by now, so a gap is told as a count rather than a note. */
    if (filled < list->count && filled < capacity)
        counts[filled++] = (opl_count){list->uncounted, 1};
    free(token);
    errno = saved_errno;
    return filled;
}

static void release(void *state)
{
    int saved_errno = errno;
    take_lock();
    close_counters(state, NULL);
    drop_lock();
    free(state);
    errno = saved_errno;
}

const opl_collector perf_collector = {
    .size = sizeof(opl_collector), .initialise = initialise, .start = start, .stop = stop, .release = release};
