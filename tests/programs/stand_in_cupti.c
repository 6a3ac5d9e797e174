/* A stand-in for libcupti, which behaves as NVIDIA's headers describe. The environment steers it:
 *   STAND_IN_VERSION   what cuptiGetVersion() gives
 *   STAND_IN_FAILS     a function that fails
 *   STAND_IN_LOG       a file that gets a line for each call: the pid, the function and its numbers
 * With -DBEFORE_12_5 it lacks the functions that enable single calls. */
#include "stand_in_cupti.h"

#include <assert.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { INVALID_PARAMETER = 1, MAX_LIMIT_REACHED = 12, NOT_COMPATIBLE = 14, MULTIPLE_SUBSCRIBERS = 39 };
enum { COPY = 1, DRIVER_CALL = 4, RUNTIME_CALL = 5, DEVICE = 8, PEER_COPY = 22, KINDS = 64 };
enum { RESOURCE = 3, NODE_CREATED = 13, NODE_CLONED = 20 };
enum { CALL_IDS = 1024, MOST_HELD = 8192, MOST_DEVICES = 8, LONGEST_RECORD = 256 };

typedef void callback(void *payload, uint32_t domain, uint32_t id, const void *data);

typedef struct {
    uint8_t *bytes;
    size_t size, used;
} buffer;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static void (*wanted)(uint8_t **bytes, size_t *size, size_t *most_records);
static void (*filled)(void *context, uint32_t stream, uint8_t *bytes, size_t size, size_t used);
static callback *subscribed;
static bool is_taken, is_holding, kinds[KINDS], calls[RESOURCE][CALL_IDS], callbacks[NODE_CLONED + 1];
static const char *call_names[RESOURCE][CALL_IDS];
static size_t sizes[KINDS], dropped, held_count, device_count;
static buffer held[MOST_HELD];
static uint8_t devices[MOST_DEVICES][LONGEST_RECORD];
static int64_t spent_ns;

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static int called(const char *function, uint32_t first, uint32_t second)
{
    const char *path = getenv("STAND_IN_LOG"), *failing = getenv("STAND_IN_FAILS");
    int log = path ? open(path, O_WRONLY | O_CREAT | O_APPEND, 0600) : -1;
    if (log >= 0) {
        dprintf(log, "%d %s %u %u\n", getpid(), function, first, second);
        close(log);
    }
    return failing && !strcmp(failing, function) ? NOT_COMPATIBLE : 0;
}

static int set(const char *function, bool *flag, uint32_t which, bool on)
{
    pthread_mutex_lock(&lock);
    int result = called(function, which, on);
    *flag = result ? *flag : on;
    pthread_mutex_unlock(&lock);
    return result;
}

static void hand_back(void)
{
    int64_t start_ns = read_clock(CLOCK_THREAD_CPUTIME_ID);
    for (size_t at = 0; at < held_count; at++)
        filled(NULL, 0, held[at].bytes, held[at].size, held[at].used);
    held_count = 0;
    spent_ns += read_clock(CLOCK_THREAD_CPUTIME_ID) - start_ns;
}

static buffer *room_for(size_t size)
{
    if (held_count && held[held_count - 1].used + size <= held[held_count - 1].size)
        return &held[held_count - 1];
    if (!is_holding)
        hand_back();
    buffer fresh = {0};
    size_t most_records;
    int64_t start_ns = read_clock(CLOCK_THREAD_CPUTIME_ID);
    wanted(&fresh.bytes, &fresh.size, &most_records);
    spent_ns += read_clock(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    if (!fresh.bytes)
        return NULL;
    assert(held_count < MOST_HELD && !fresh.bytes[0] && !memcmp(fresh.bytes, fresh.bytes + 1, fresh.size - 1));
    held[held_count] = fresh;
    return &held[held_count++];
}

static void append(const void *bytes, size_t size)
{
    buffer *open = room_for(size);
    dropped += !open;
    if (open) {
        memcpy(open->bytes + open->used, bytes, size);
        open->used += size;
    }
}

/* ---- The driver's side ---- */

static void name_call(uint32_t domain, uint32_t id, const char *name)
{
    call_names[domain][id] = strdup(name);
}

static void record(const void *bytes, size_t size)
{
    uint32_t head[2];
    memcpy(head, bytes, sizeof head);
    uint32_t kind = head[0];
    pthread_mutex_lock(&lock);
    sizes[kind] = size;
    if (kind == DEVICE)
        memcpy(devices[device_count++], bytes, size);
    bool is_call = kind == DRIVER_CALL || kind == RUNTIME_CALL;
    if (kinds[kind == PEER_COPY ? COPY : kind] || (is_call && calls[kind == DRIVER_CALL ? 1 : 2][head[1]]))
        append(bytes, size);
    pthread_mutex_unlock(&lock);
}

/* A node's handle is the address of its id. */
static void make_node(uint64_t node, uint64_t original)
{
    void *graph_data[7] = {[2] = &node, [3] = original ? &original : NULL}, *resource_data[3] = {[2] = graph_data};
    uint32_t id = original ? NODE_CLONED : NODE_CREATED;
    pthread_mutex_lock(&lock);
    if (subscribed && callbacks[id])
        subscribed(NULL, RESOURCE, id, resource_data);
    pthread_mutex_unlock(&lock);
}

static void drop(size_t count)
{
    pthread_mutex_lock(&lock);
    dropped += count;
    pthread_mutex_unlock(&lock);
}

static void hold_buffers(int holds)
{
    set("hold", &is_holding, 0, holds);
}

static int subscribe_other(int subscribes)
{
    pthread_mutex_lock(&lock);
    int result = subscribed ? MULTIPLE_SUBSCRIBERS : set("other", &is_taken, 0, subscribes);
    pthread_mutex_unlock(&lock);
    return result;
}

static int64_t client_ns(void)
{
    return spent_ns;
}

const stand_in_driver stand_in = {name_call, record, make_node, drop, hold_buffers, subscribe_other, client_ns};

/* ---- CUPTI ---- */

int cuptiGetVersion(uint32_t *version)
{
    const char *text = getenv("STAND_IN_VERSION");
    *version = text ? (uint32_t)strtoul(text, NULL, 10) : 130001;
    return 0;
}

int cuptiGetResultString(int result, const char **text)
{
    *text = result == NOT_COMPATIBLE ? "CUPTI_ERROR_NOT_COMPATIBLE" : "<unknown>";
    return 0;
}

int cuptiGetCallbackName(uint32_t domain, uint32_t id, const char **name)
{
    *name = domain < RESOURCE && id < CALL_IDS ? call_names[domain][id] : NULL;
    return *name ? 0 : INVALID_PARAMETER;
}

int cuptiGetGraphNodeId(const uint64_t *node, uint64_t *id)
{
    if (node)
        *id = *node;
    return node ? 0 : INVALID_PARAMETER;
}

int cuptiActivityRegisterTimestampCallback(uint64_t (*now)(void))
{
    int64_t before_ns = read_clock(CLOCK_MONOTONIC), given_ns = (int64_t)now();
    assert(before_ns <= given_ns && given_ns <= read_clock(CLOCK_MONOTONIC));
    return called(__func__, 0, 0);
}

int cuptiSetThreadIdType(uint32_t type)
{
    return called(__func__, type, 0);
}

int cuptiActivitySetAttribute(uint32_t attribute, const size_t *size, const uint8_t *value)
{
    assert(*size == 1);
    return called(__func__, attribute, *value);
}

int cuptiActivityRegisterCallbacks(__typeof__(wanted) on_wanted, __typeof__(filled) on_filled)
{
    pthread_mutex_lock(&lock);
    wanted = on_wanted;
    filled = on_filled;
    pthread_mutex_unlock(&lock);
    return called(__func__, 0, 0);
}

int cuptiSubscribe(void **subscriber, callback *function, void *payload)
{
    (void)payload;
    pthread_mutex_lock(&lock);
    int result = called(__func__, 0, 0);
    result = is_taken || subscribed ? MULTIPLE_SUBSCRIBERS : result;
    if (!result) {
        subscribed = function;
        *subscriber = (void *)&subscribed;
    }
    pthread_mutex_unlock(&lock);
    return result;
}

int cuptiUnsubscribe(void *subscriber)
{
    pthread_mutex_lock(&lock);
    assert(subscriber == &subscribed && subscribed);
    subscribed = NULL;
    pthread_mutex_unlock(&lock);
    return called(__func__, 0, 0);
}

int cuptiEnableCallback(uint32_t on, void *subscriber, uint32_t domain, uint32_t id)
{
    assert(subscriber == &subscribed && domain == RESOURCE && id <= NODE_CLONED);
    return set(__func__, &callbacks[id], id, on);
}

int cuptiActivityEnableAndDump(uint32_t kind)
{
    pthread_mutex_lock(&lock);
    int result = set(__func__, &kinds[kind], kind, true);
    for (size_t at = 0; !result && kind == DEVICE && at < device_count; at++)
        append(devices[at], sizes[DEVICE]);
    pthread_mutex_unlock(&lock);
    return result;
}

int cuptiActivityEnable(uint32_t kind)
{
    return set(__func__, &kinds[kind], kind, true);
}

int cuptiActivityDisable(uint32_t kind)
{
    return set(__func__, &kinds[kind], kind, false);
}

#ifndef BEFORE_12_5
int cuptiActivityEnableDriverApi(uint32_t id, uint8_t on)
{
    return set(__func__, &calls[1][id], id, on);
}

int cuptiActivityEnableRuntimeApi(uint32_t id, uint8_t on)
{
    return set(__func__, &calls[2][id], id, on);
}
#endif

int cuptiActivityFlushAll(uint32_t is_forced)
{
    pthread_mutex_lock(&lock);
    if (is_forced || !is_holding)
        hand_back();
    pthread_mutex_unlock(&lock);
    return called(__func__, is_forced, 0);
}

int cuptiActivityGetNextRecord(uint8_t *bytes, size_t used, uint32_t **at)
{
    uint8_t *next = *at ? (uint8_t *)*at + sizes[**at] : bytes;
    if (next >= bytes + used)
        return MAX_LIMIT_REACHED;
    *at = (uint32_t *)next;
    return 0;
}

int cuptiActivityGetNumDroppedRecords(void *context, uint32_t stream, size_t *count)
{
    (void)context;
    (void)stream;
    pthread_mutex_lock(&lock);
    *count = dropped;
    dropped = 0;
    pthread_mutex_unlock(&lock);
    return 0;
}
