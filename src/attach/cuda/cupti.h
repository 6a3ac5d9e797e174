/* The little of CUPTI's binary interface that we use, so that building needs no CUDA.
 *
 * Each struct is the beginning of CUPTI's, up to the last field that is read. Releases 12 and 13 have only added
 * fields at the ends. tests/heavy/test_record_cupti.py holds all of this against NVIDIA's headers. */
#ifndef OPL_ATTACH_CUDA_CUPTI_H
#define OPL_ATTACH_CUDA_CUPTI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What cuptiGetVersion() gives. Release 12 counted its interfaces, and 13 spells its own number. */
enum {
    VERSION_12_0 = 18,
    VERSION_12_8 = 26, /* Event records and waits gain `sync_id`. */
    VERSION_12_9 = 27, /* It survives being refused a buffer. */
    LAST_VERSION_12 = 28,
    VERSION_13_0 = 130000,
    LAST_VERSION_13 = 130599,
};

enum { RESULT_INVALID_KIND = 21, RESULT_MULTIPLE_SUBSCRIBERS = 39 };
enum { THREAD_ID_OF_SYSTEM = 1, ATTRIBUTE_ZEROED_BUFFERS = 5, FLUSH_FORCED = 1 };
enum { DOMAIN_DRIVER = 1, DOMAIN_RUNTIME = 2, DOMAIN_RESOURCE = 3 };
enum { CALLBACK_NODE_CREATED = 13, CALLBACK_NODE_CLONED = 20 };
enum { MEMORY_PAGEABLE = 1, MEMORY_PINNED = 2 };
enum { SYNC_HOST_FOR_EVENT = 1, SYNC_STREAM_FOR_EVENT, SYNC_HOST_FOR_STREAM, SYNC_HOST_FOR_CONTEXT };

/* Each domain has under 900 calls so far. */
enum { MOST_CALL_IDS = 2048 };

typedef enum {
    ACTIVITY_COPY = 1,
    ACTIVITY_FILL = 2,
    ACTIVITY_DRIVER_CALL = 4,
    ACTIVITY_RUNTIME_CALL = 5,
    ACTIVITY_DEVICE = 8,
    ACTIVITY_KERNEL = 10,
    ACTIVITY_PEER_COPY = 22,
    ACTIVITY_EVENT = 36,
    ACTIVITY_SYNC = 38,
} activity_kind;

typedef struct {
    uint32_t kind;
    uint16_t unread_4, registers;
    uint64_t unread_8, start, end, unread_32;
    uint32_t device, context, stream;
    int32_t grid[3], block[3], static_shared_bytes, dynamic_shared_bytes;
    uint32_t unread_84[2], correlation;
    uint64_t unread_96;
    const char *name;
    uint64_t unread_112[4], node;
} cupti_kernel;

/* A copy. A fill has the same fields from `bytes` on. */
typedef struct {
    uint32_t kind;
    uint8_t copy_kind, from_memory, to_memory, unread_7;
    uint64_t bytes, start, end;
    uint32_t device, context, stream, correlation;
    uint64_t unread_48[2], node;
} cupti_copy;

/* Its fields up to `stream` are a copy's. */
typedef struct {
    uint32_t unread_0[15], correlation;
    uint64_t unread_64, node;
} cupti_peer_copy;

typedef struct {
    uint32_t kind, id;
    uint64_t start, end;
    uint32_t unread_24, thread, correlation;
} cupti_call;

typedef struct {
    uint32_t kind, correlation, context, stream, event, unread_20[7];
    uint64_t sync_id;
} cupti_event;

typedef struct {
    uint32_t kind, type;
    uint64_t unread_8[2];
    uint32_t correlation, context, stream, event;
    uint64_t sync_id;
} cupti_sync;

typedef struct {
    uint32_t kind, unread_4[3];
    uint64_t memory_bytes;
    uint32_t unread_24[5], processors, unread_48[14], major, minor, id, unread_116[5];
    const char *name;
    uint8_t is_visible;
} cupti_device;

/* What a callback about a graph's node is given. */
typedef struct {
    void *unread_0[2];
    const struct cupti_graph_change {
        void *unread_0[2], *node, *original;
    } * change;
} cupti_resource;

typedef void cupti_buffer_wanted(uint8_t **buffer, size_t *size, size_t *most_records);
typedef void cupti_buffer_filled(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t used);
typedef void cupti_callback(void *payload, uint32_t domain, uint32_t id, const void *data);

/* Each is CUPTI's function of that name after "cupti". The last two came with 12.5, and are NULL before it. */
// clang-format off
#define CUPTI_FUNCTIONS(NEEDED, OPTIONAL) \
    NEEDED(GetVersion, uint32_t *version) \
    NEEDED(GetResultString, int result, const char **text) \
    NEEDED(GetCallbackName, uint32_t domain, uint32_t id, const char **name) \
    NEEDED(GetGraphNodeId, void *node, uint64_t *id) \
    NEEDED(SetThreadIdType, uint32_t type) \
    NEEDED(Subscribe, void **subscriber, cupti_callback *callback, void *payload) \
    NEEDED(Unsubscribe, void *subscriber) \
    NEEDED(EnableCallback, uint32_t enable, void *subscriber, uint32_t domain, uint32_t id) \
    NEEDED(ActivityRegisterTimestampCallback, uint64_t (*now)(void)) \
    NEEDED(ActivitySetAttribute, uint32_t attribute, size_t *size, void *value) \
    NEEDED(ActivityRegisterCallbacks, cupti_buffer_wanted *wanted, cupti_buffer_filled *filled) \
    NEEDED(ActivityEnableAndDump, activity_kind kind) \
    NEEDED(ActivityEnable, activity_kind kind) \
    NEEDED(ActivityDisable, activity_kind kind) \
    NEEDED(ActivityFlushAll, uint32_t flags) \
    NEEDED(ActivityGetNextRecord, uint8_t *buffer, size_t used, void **record) \
    NEEDED(ActivityGetNumDroppedRecords, void *context, uint32_t stream, size_t *dropped) \
    OPTIONAL(ActivityEnableRuntimeApi, uint32_t id, uint8_t enable) \
    OPTIONAL(ActivityEnableDriverApi, uint32_t id, uint8_t enable)
// clang-format on

typedef struct {
    uint32_t version;
#define POINTER(name, ...) int (*name)(__VA_ARGS__);
    CUPTI_FUNCTIONS(POINTER, POINTER)
#undef POINTER
} cupti_library;

/* library.c. Finds CUPTI and fills this in, or says why not. */
extern cupti_library cupti;
bool load_cupti(char *why, size_t capacity);

#endif
