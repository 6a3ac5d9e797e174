/* Usage: cuda_tape SCRIPT [LIBRARY]. It stands in for a CUDA program and its driver, and tests/support/cupti.py writes
 * its script: lines of THREAD TIME VERB TEXT. LIBRARY is the stand-in for libcupti, if the program is to load one.
 *
 * While a line runs, its thread's clock shows TIME, so a tape plays at once and to the nanosecond. At 0 it is real. */
#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "stand_in_cupti.h"

enum { MOST_THREADS = 8, LONGEST_RECORD = 256, MOST_NAMES = 1024 };
enum { DRIVER_CALL = 4, RUNTIME_CALL = 5, DEVICE = 8, KERNEL = 10 };

/* The offsets of fields in CUPTI's records. */
enum {
    CALL_START = 8,
    CALL_THREAD = 28,
    CALL_ID = 32,
    WORK_START = 16,
    KERNEL_ID = 92,
    KERNEL_NAME = 104,
    DEVICE_NAME = 136
};

typedef struct {
    uint8_t bytes[LONGEST_RECORD];
    size_t size;
} record;

typedef struct {
    sem_t go;
    uint32_t tid;
} worker;

static const stand_in_driver *driver;
static int (*push)(const char *text), (*pop)(void);
static worker workers[MOST_THREADS];
static FILE *script;
static sem_t done;
static char verb[16], *text;
static long long line_ns;
static _Thread_local long long shown_ns;
static record last_call, last_kernel;

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    if (clock_id != CLOCK_MONOTONIC || !shown_ns)
        return (int)syscall(SYS_clock_gettime, clock_id, tp);
    *tp = (struct timespec){shown_ns / 1000000000, shown_ns % 1000000000};
    return 0;
}

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void *entry_point(const char *variable, const char *name)
{
    const char *path = getenv(variable);
    void *module = path ? dlopen(path, RTLD_NOW) : NULL;
    return module ? dlsym(module, name) : NULL;
}

static int get_slots(int module, void ***slots, unsigned *count)
{
    static void *core[] = {[9] = (void *)&push, [11] = (void *)&pop};
    *slots = core;
    *count = sizeof core / sizeof *core;
    return module == 1;
}

static const void *get_table(uint32_t id)
{
    static const struct {
        size_t size;
        int (*get_slots)(int module, void ***slots, unsigned *count);
    } table = {sizeof table, get_slots};
    return id == 1 ? &table : NULL;
}

static void push_range(const char *name)
{
    if (!push)
        ((int (*)(const void *(*)(uint32_t)))entry_point("NVTX_INJECTION64_PATH", "InitializeInjectionNvtx2"))(
            get_table);
    push(name);
}

static void start_cuda(void)
{
    int (*initialise)(void) = (int (*)(void))entry_point("CUDA_INJECTION64_PATH", "InitializeInjection");
    assert(!initialise || initialise() == 1);
}

/* CUPTI keeps one copy of each name. */
static const char *kept_name(const char *name)
{
    static char *names[MOST_NAMES];
    size_t at = 0;
    while (names[at] && strcmp(names[at], name) != 0)
        at++;
    return names[at] = names[at] ? names[at] : strdup(name);
}

/* HEX [NAME]. A call's thread is an index of `workers`. */
static void play_record(void)
{
    record one = {0};
    const char *at = text;
    for (; *at && *at != ' '; at += 2)
        one.bytes[one.size++] = (uint8_t)strtoul((char[]){at[0], at[1], 0}, NULL, 16);
    const char *name = *at ? kept_name(at + 1) : NULL;
    if (one.bytes[0] == DRIVER_CALL || one.bytes[0] == RUNTIME_CALL) {
        memcpy(one.bytes + CALL_THREAD, &workers[one.bytes[CALL_THREAD]].tid, sizeof(uint32_t));
        last_call = one;
    } else if (one.bytes[0] == KERNEL || one.bytes[0] == DEVICE) {
        memcpy(one.bytes + (one.bytes[0] == KERNEL ? KERNEL_NAME : DEVICE_NAME), (void *)&name, sizeof name);
        last_kernel = one.bytes[0] == KERNEL ? one : last_kernel;
    }
    driver->record(one.bytes, one.size);
}

/* The script's last call and kernel, again and now. The kernel takes a microsecond. */
static void launch_again(void)
{
    static uint32_t correlation = 1 << 20;
    int64_t start_ns = now_ns();
    correlation++;
    memcpy(last_call.bytes + CALL_START, (int64_t[]){start_ns, now_ns()}, 2 * sizeof start_ns);
    memcpy(last_call.bytes + CALL_ID, &correlation, sizeof correlation);
    memcpy(last_kernel.bytes + WORK_START, (int64_t[]){start_ns + 5000, start_ns + 6000}, 2 * sizeof start_ns);
    memcpy(last_kernel.bytes + KERNEL_ID, &correlation, sizeof correlation);
    driver->record(last_kernel.bytes, last_kernel.size);
    driver->record(last_call.bytes, last_call.size);
}

/* A step about every millisecond, until there is a file of that name. */
static void serve(const char *stop)
{
    for (int64_t deadline_ns = now_ns() + 100 * 1000000000LL; access(stop, F_OK) && now_ns() < deadline_ns;) {
        push_range("step");
        push_range("layer");
        launch_again();
        pop();
        usleep(1000);
        pop();
    }
}

static void run_child(void)
{
    fflush(stdout);
    pid_t child = fork();
    if (!child) {
        close(fileno(script)); /* Or exit() would move the parent's place in it. */
        shown_ns = 0;
        start_cuda();
        push_range("child");
        pop();
        exit(0);
    }
    int status;
    assert(waitpid(child, &status, 0) == child && !status);
}

static bool is(const char *word)
{
    return !strcmp(verb, word);
}

static void play_line(void)
{
    char *rest;
    unsigned long long first = strtoull(text, &rest, 10), second = strtoull(rest, &rest, 10);
    shown_ns = line_ns;
    if (is("push"))
        push_range(text);
    else if (is("pop"))
        pop();
    else if (is("name"))
        driver->name_call(first, second, rest + 1);
    else if (is("start"))
        start_cuda();
    else if (is("record"))
        play_record();
    else if (is("node"))
        driver->make_node(first, second);
    else if (is("drop"))
        driver->drop(first);
    else if (is("hold"))
        driver->hold_buffers((int)first);
    else if (is("profiler"))
        printf("profiler %d\n", driver->subscribe_other((int)first));
    else if (is("launch"))
        while (first--)
            launch_again();
    else if (is("serve"))
        serve(text);
    else if (is("fork"))
        run_child();
    else if (is("say"))
        puts(text);
    else
        abort();
    shown_ns = 0;
    fflush(stdout);
}

static void *work(void *payload)
{
    worker *self = payload;
    self->tid = (uint32_t)syscall(SYS_gettid);
    for (; !sem_post(&done) && !sem_wait(&self->go);)
        play_line();
    return NULL;
}

int main(int count, char **arguments)
{
    script = fopen(arguments[1], "r");
    if (count > 2)
        driver = dlsym(dlopen(arguments[2], RTLD_NOW), "stand_in");
    workers[0].tid = (uint32_t)getpid();
    sem_init(&done, 0, 0);
    static char *line;
    size_t capacity = 0;
    for (ssize_t length; (length = getline(&line, &capacity, script)) > 0;) {
        line[length - 1] = 0;
        char *at;
        worker *chosen = &workers[strtol(line, &at, 10)];
        line_ns = strtoll(at, &at, 10);
        int used = 0;
        assert(sscanf(at, " %15s%n", verb, &used) == 1);
        text = at + used + (at[used] == ' ');
        if (!chosen->tid) {
            sem_init(&chosen->go, 0, 0);
            pthread_create(&(pthread_t){0}, NULL, work, chosen);
            sem_wait(&done);
        }
        if (chosen == workers)
            play_line();
        else if (!is("begin") && !sem_post(&chosen->go))
            sem_wait(&done);
    }
    fclose(script);
    return 0;
}
