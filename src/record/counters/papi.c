/* Counts each op with PAPI. PAPI runs one event set a thread, so all captures share it: it holds every event that any
 * of them wants, and is rebuilt when those change. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/counters/collectors.h"

enum { MOST_EVENTS = 32 };
enum { PAPI_NULL = -1, PAPI_EINVAL = -1, PAPI_ENOMEM = -2, PAPI_THREAD_LEVEL_INITED = 4 };

static struct {
    int (*library_init)(int version);
    int (*is_initialized)(void);
    int (*thread_init)(unsigned long (*identify)(void));
    int (*unregister_thread)(void);
    int (*create_eventset)(int *set);
    int (*add_named_event)(int set, const char *name);
    int (*start)(int set);
    int (*read)(int set, long long *values);
    int (*stop)(int set, long long *values);
    int (*cleanup_eventset)(int set);
    int (*destroy_eventset)(int *set);
    char *(*strerror)(int error);
} papi;

typedef struct {
    char *text;
    opl_name name;
    unsigned users;
} event;

/* A thread's event set. Arrays are indexed like `events`, except `members`, which is in the set's order. */
typedef struct counters {
    struct counters *next;
    pthread_t thread;
    uint64_t edition;
    int set;
    size_t count;
    size_t members[MOST_EVENTS];
    int errors[MOST_EVENTS];
    long long carried[MOST_EVENTS]; /* by earlier sets */
    uint64_t runs[MOST_EVENTS];     /* names a stretch of unbroken counting; 0: not counted */
} counters;

typedef struct {
    long long values[MOST_EVENTS];
    uint64_t runs[MOST_EVENTS];
} reading;

typedef struct {
    bool wants[MOST_EVENTS];
    opl_name uncounted;
} event_list;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static event events[MOST_EVENTS];
static uint64_t edition, last_run; /* `edition` changes with `events` */
static counters *all_counters;
static pthread_key_t exit_key;
static const char *unusable; /* why, if PAPI is */

/* ---- Event sets; under the lock ---- */

static void destroy_set(counters *own)
{
    long long values[MOST_EVENTS];
    bool stopped = own->count && !papi.stop(own->set, values);
    for (size_t at = 0; at < own->count; at++) {
        if (stopped)
            own->carried[own->members[at]] += values[at];
        else
            own->runs[own->members[at]] = 0;
    }
    if (own->set != PAPI_NULL) {
        papi.cleanup_eventset(own->set);
        papi.destroy_eventset(&own->set);
    }
    own->set = PAPI_NULL;
    own->count = 0;
}

static void build_set(counters *own)
{
    destroy_set(own);
    own->edition = edition;
    int error = papi.create_eventset(&own->set);
    /* Events that were running go first, so that a newcomer cannot take their counters. */
    for (int newcomers = 0; newcomers < 2; newcomers++) {
        for (size_t at = 0; at < MOST_EVENTS; at++) {
            if (!events[at].users || (own->runs[at] == 0) != newcomers)
                continue;
            own->errors[at] = error ? error : papi.add_named_event(own->set, events[at].text);
            if (!own->errors[at])
                own->members[own->count++] = at;
        }
    }
    if (own->count && (error = papi.start(own->set)))
        while (own->count)
            own->errors[own->members[--own->count]] = error;
    for (size_t at = 0; at < MOST_EVENTS; at++)
        own->runs[at] = !events[at].users || own->errors[at] ? 0 : own->runs[at] ? own->runs[at] : ++last_run;
}

static counters **link_to_own(void)
{
    counters **link = &all_counters;
    while (*link && !pthread_equal((*link)->thread, pthread_self()))
        link = &(*link)->next;
    return link;
}

static counters *up_to_date_counters(void)
{
    counters **link = link_to_own();
    if (!*link) {
        if (pthread_setspecific(exit_key, &exit_key) || !(*link = malloc(sizeof **link)))
            return NULL;
        **link = (counters){.thread = pthread_self(), .set = PAPI_NULL};
    }
    if ((*link)->edition != edition)
        build_set(*link);
    return *link;
}

static void remove_counters(counters **link)
{
    counters *gone = *link;
    *link = gone->next;
    if (!unusable) /* in a forked child, stopping would stop the parent's counters */
        destroy_set(gone);
    free(gone);
}

static void drop_event(size_t index)
{
    if (--events[index].users)
        return;
    free(events[index].text);
    edition++;
    for (size_t at = 0; at < MOST_EVENTS; at++)
        if (events[at].users)
            return;
    while (all_counters)
        remove_counters(&all_counters);
}

/* NULL if it can be counted, else why not. PAPI lists events that it cannot add. */
static const char *add_event(event_list *list, const char *text, opl_name name)
{
    size_t index = MOST_EVENTS;
    for (size_t at = 0; at < MOST_EVENTS; at++)
        if (events[at].users ? !strcmp(events[at].text, text) : index == MOST_EVENTS)
            index = at;
    if (index == MOST_EVENTS)
        return "32 are the most that open captures can have";
    if (list->wants[index])
        return NULL;
    if (!events[index].users) {
        events[index] = (event){.text = strdup(text), .name = name};
        if (!events[index].text)
            return papi.strerror(PAPI_ENOMEM);
        edition++;
    }
    events[index].users++;
    const counters *own = up_to_date_counters();
    int error = own ? own->errors[index] : PAPI_ENOMEM;
    list->wants[index] = !error;
    if (!error)
        return NULL;
    drop_event(index);
    return papi.strerror(error) ? papi.strerror(error) : "PAPI cannot add it";
}

/* ---- Loading ---- */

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
    take_lock();
    counters **link = link_to_own();
    if (*link)
        remove_counters(link);
    if (!unusable)
        papi.unregister_thread();
    drop_lock();
}

static void in_child(void)
{
    unusable = "PAPI was started before this process was forked";
    drop_lock();
}

static unsigned long thread_id(void)
{
    return (unsigned long)syscall(SYS_gettid);
}

/* PAPI takes only its own major and minor version, and has no call that tells them. */
static bool start_library(void)
{
    if (papi.is_initialized())
        return true;
    for (int major = 9; major >= 5; major--) {
        for (int minor = 0; minor <= 9; minor++) {
            int version = major << 24 | minor << 16, result = papi.library_init(version);
            if (result != PAPI_EINVAL)
                return result == version;
        }
    }
    return false;
}

#define FIND(function) (*(void **)&papi.function = dlsym(library, "PAPI_" #function))

static void load(void)
{
    static const char *const files[] = {"libpapi.so",     "libpapi.so.7.2", "libpapi.so.7.1",
                                        "libpapi.so.7.0", "libpapi.so.6.0", "libpapi.so.5"};
    void *library = NULL;
    for (size_t at = 0; !library && at < sizeof files / sizeof *files; at++)
        library = dlopen(files[at], RTLD_NOW | RTLD_LOCAL);
    if (!library)
        unusable = "libpapi.so is not installed";
    else if (!(FIND(library_init) && FIND(is_initialized) && FIND(thread_init) && FIND(unregister_thread) &&
               FIND(create_eventset) && FIND(add_named_event) && FIND(start) && FIND(read) && FIND(stop) &&
               FIND(cleanup_eventset) && FIND(destroy_eventset) && FIND(strerror)))
        unusable = "this libpapi.so lacks functions that are needed";
    else if (!start_library() || (!(papi.is_initialized() & PAPI_THREAD_LEVEL_INITED) && papi.thread_init(thread_id)) ||
             pthread_key_create(&exit_key, on_thread_exit) || pthread_atfork(take_lock, drop_lock, in_child))
        unusable = "PAPI could not be initialised";
}

/* ---- The plug-in ---- */

static void leave_out(opl_capture *capture, const char *name, const char *why)
{
    char text[400];
    snprintf(text, sizeof text, "PAPI counter '%.200s' is left out: %s", name, why);
    opl_capture_note(capture, text);
}

static int initialise(void **state, void *context, opl_capture *capture, const char *const *devices,
                      size_t device_count)
{
    (void)devices, (void)device_count;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, load);
    event_list *list = calloc(1, sizeof *list);
    char *texts = list ? strdup(context) : NULL, *rest = NULL;
    bool has_events = false;
    if (!texts)
        leave_out(capture, context, strerror(ENOMEM));
    for (char *text = texts ? strtok_r(texts, ", ", &rest) : NULL; text; text = strtok_r(NULL, ", ", &rest)) {
        opl_name name = opl_intern(text);
        take_lock();
        const char *obstacle = unusable ? unusable : add_event(list, text, name);
        drop_lock();
        if (obstacle)
            leave_out(capture, text, obstacle);
        has_events |= !obstacle;
    }
    free(texts);
    if (has_events) {
        list->uncounted = opl_intern("papi-uncounted");
        *state = list;
    } else {
        free(list);
    }
    errno = saved_errno;
    return has_events ? 0 : ENOENT;
}

/* Outside the lock: while an op is open, only its own thread changes its counters. */
static void read_counters(const counters *own, reading *out)
{
    long long values[MOST_EVENTS];
    if (!own || !own->count || papi.read(own->set, values))
        return;
    for (size_t at = 0; at < own->count; at++) {
        size_t index = own->members[at];
        out->values[index] = own->carried[index] + values[at];
        out->runs[index] = own->runs[index];
    }
}

static void *start(void *state)
{
    (void)state;
    int saved_errno = errno;
    reading *before = calloc(1, sizeof *before);
    take_lock();
    const counters *own = before && !unusable ? up_to_date_counters() : NULL;
    drop_lock();
    read_counters(own, before);
    errno = saved_errno;
    return before;
}

static size_t stop(void *state, void *token, opl_count *counts, size_t capacity)
{
    int saved_errno = errno;
    const event_list *list = state;
    const reading *before = token;
    reading after = {0};
    take_lock();
    const counters *own = unusable ? NULL : *link_to_own();
    drop_lock();
    read_counters(own, &after);
    size_t filled = 0;
    bool has_gap = false;
    for (size_t at = 0; at < MOST_EVENTS && filled < capacity; at++) {
        if (!list->wants[at])
            continue;
        if (after.runs[at] && after.runs[at] == before->runs[at])
            counts[filled++] = (opl_count){events[at].name, after.values[at] - before->values[at]};
        else
            has_gap = true;
    }
    /* The capture may be gone by now, so a gap is told as a count rather than a note. */
    if (has_gap && filled < capacity)
        counts[filled++] = (opl_count){list->uncounted, 1};
    free(token);
    errno = saved_errno;
    return filled;
}

static void release(void *state)
{
    int saved_errno = errno;
    const event_list *list = state;
    take_lock();
    for (size_t at = 0; at < MOST_EVENTS; at++)
        if (list->wants[at])
            drop_event(at);
    drop_lock();
    free(state);
    errno = saved_errno;
}

const opl_collector papi_collector = {
    .size = sizeof(opl_collector), .initialise = initialise, .start = start, .stop = stop, .release = release};
