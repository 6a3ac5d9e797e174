/* The layout of a recording, shared by its writer and its reader. Numbers are little-endian. Stored files must go on
 * opening, so no value here ever changes. docs/recording-format.md describes it. */
#ifndef OPL_RECORD_FORMAT_H
#define OPL_RECORD_FORMAT_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define RECORDING_MAGIC "OPLREC\r\n"
#define CHUNK_MAGIC 0x4B4E4843u /* "CHNK" */
enum { RECORDING_VERSION = 1, LONGEST_TEXT = 4096, LONGEST_CHUNK = 1 << 20 };

typedef struct {
    char magic[8];
    uint32_t version, reserved;
} recording_header;

typedef enum {
    CHUNK_STATUS = 1,    /* a capture_status; the last one counts */
    CHUNK_NAMES,         /* NUL-terminated texts; `subject` is the id of the first */
    CHUNK_RECORDS,       /* the next records of the thread with serial number `subject` */
    CHUNK_WORK,          /* work_record after work_record */
    CHUNK_DEVICE,        /* the name of device `subject` */
    CHUNK_CONFIGURATION, /* key, NUL, text, NUL, ... */
    CHUNK_NOTE,          /* a text */
    /* What a tracer of the device's vendor saw. A reader that does not know a type skips it. */
    CHUNK_TRACED_CALLS,  /* traced_call after traced_call */
    CHUNK_TRACED_WORK,   /* traced_work after traced_work */
    CHUNK_TRACED_WAITS,  /* traced_wait after traced_wait */
    CHUNK_TRACED_DEVICE, /* a traced_device, then the name of the tracer's device `subject` */
    CHUNK_DROPPED,       /* u64: how many more records the tracer has dropped */
} chunk_type;

typedef struct {
    uint32_t magic, type, length, subject;
    uint64_t checksum; /* of the payload, seeded with the three fields before */
} chunk_header;

/* The epoch rises whenever a capture starts or stops. Threads write one stream for all captures, in which each span has
 * an epoch, and a capture's spans are those from its first epoch up to its end epoch. */
typedef struct {
    uint64_t first_tick, last_tick;
    int64_t first_ns, last_ns; /* CLOCK_MONOTONIC at those ticks */
    int64_t epoch_offset_ns;   /* added to that clock, gives Unix time */
    uint64_t lost_spans, lost_work, unmatched_ends, exits_in_spans, forks, earlier_requests;
    uint32_t pid, first_epoch, end_epoch;
    uint32_t is_complete;
    uint32_t write_error, reserved; /* an errno value */
} capture_status;

/* A record is 32-bit words. The first has the type in its low bits; the rest of that word is the ticks since the
 * thread's last record if it is timed, and else the number of words that follow. Texts end in a NUL. */
enum { TYPE_BITS = 5, TYPE_MASK = (1 << TYPE_BITS) - 1, LONGEST_DELTA = (1 << (32 - TYPE_BITS)) - 1 };

typedef enum {
    /* Timed. Those that begin a span are followed by one word, its name; they start with the values of opl_kind. */
    RECORD_MODULE,
    RECORD_OP,
    RECORD_RANGE,
    RECORD_STEP,
    RECORD_REQUEST,
    RECORD_LAUNCH,
    RECORD_END,
    RECORD_TICK, /* only moves the time on, for the record after it */
    /* With a length. */
    RECORD_SYNC,         /* a sync_record */
    RECORD_TEXT_NAME,    /* text: the name of the span just begun */
    RECORD_IN_REQUEST,   /* u64: the request of the span just begun */
    RECORD_REQUEST_DONE, /* u64 */
    RECORD_TENSOR,       /* u32 dimensions, i64 sizes, text: the type */
    RECORD_ATTRIBUTE,    /* text, text */
    RECORD_COUNT,        /* i64, u32 name, and if that is 0 a text */
    RECORD_FORWARD,      /* u64 link */
    RECORD_BACKWARD,     /* u64 link */
    RECORD_LAUNCH_ID,    /* u64 */
    RECORD_MEMORY,       /* a memory_record */
    RECORD_LOOSE_RANGE,  /* i64 start, i64 end in nanoseconds, text */
    RECORD_GRAPH_NODE,   /* a node_record */
} record_type;

typedef struct {
    uint64_t tick;
    uint32_t epoch; /* of what follows */
    uint32_t tid;
    uint32_t lost_ends; /* ends that found no room since the last record */
    uint32_t reserved;
} sync_record;

typedef struct {
    uint64_t address;
    int64_t bytes;
    int32_t device, reserved;
} memory_record;

typedef enum { CLOCK_OF_LAUNCH, CLOCK_OF_HOST, CLOCK_OF_DEVICE } work_clock;

typedef struct {
    uint64_t launch, bytes;
    int64_t queued_ns, start_ns, end_ns; /* 0 where unknown */
    uint32_t device, stream, name;
    uint16_t kind, clock;
} work_record;

typedef struct {
    uint64_t node;
    uint64_t original; /* 0 unless the node is a copy */
} node_record;

/* A tracer's times are CLOCK_MONOTONIC, or 0 where unknown. A call shares its correlation id with what it launched. */
typedef struct {
    int64_t start_ns, end_ns;
    uint32_t correlation, tid, name, reserved;
} traced_call;

typedef enum {
    TRACED_KERNEL,
    TRACED_COPY_TO_DEVICE,
    TRACED_COPY_TO_HOST,
    TRACED_COPY_ON_DEVICE,
    TRACED_FILL,
    TRACED_COPY_ON_HOST,
    TRACED_COPY_TO_PEER,
    TRACED_COPY, /* of unknown direction */
} traced_kind;

enum { TRACED_PAGEABLE = 1, TRACED_PINNED };

/* CUDA limits all but the grid's first dimension to 16 bits. */
typedef struct {
    uint32_t name, shared_bytes, grid_x;
    uint16_t grid_y, grid_z, block[3], registers;
} traced_kernel;

typedef struct {
    int64_t start_ns, end_ns;
    uint64_t node; /* of the graph that is replayed, or 0 */
    uint32_t correlation, context, stream;
    uint16_t device;
    uint8_t kind, host_memory;
    union {
        traced_kernel kernel;
        struct {
            uint64_t bytes, reserved[2];
        } copy;
    };
} traced_work;

typedef enum {
    TRACED_EVENT_RECORD,
    TRACED_HOST_FOR_EVENT,
    TRACED_STREAM_FOR_EVENT,
    TRACED_HOST_FOR_STREAM,
    TRACED_HOST_FOR_DEVICE,
} traced_wait_kind;

typedef struct {
    uint64_t sync_id; /* shared by one recording of an event and the waits for it; 0 if the tracer has none */
    uint32_t correlation, context, stream, event, kind, reserved;
} traced_wait;

typedef struct {
    uint64_t memory_bytes;
    uint32_t processors, major, minor, reserved;
} traced_device;

_Static_assert(sizeof(traced_call) == 32 && sizeof(traced_work) == 64 && sizeof(traced_wait) == 32 &&
                   sizeof(traced_device) == 24,
               "stored recordings have these sizes");

static inline uint64_t checksum_step(uint64_t state, uint64_t word)
{
    state = (state ^ word) * 0x9E3779B97F4A7C15u;
    return state << 29 | state >> 35;
}

/* Four lanes of multiply and rotate: faster than the disk on any processor, with no table and no library. */
static inline uint64_t chunk_checksum(const chunk_header *header, const void *payload)
{
    uint64_t lanes[4] = {1, header->type, header->length, header->subject}, words[4];
    const char *at = payload;
    size_t left = header->length;
    for (; left >= sizeof words; left -= sizeof words, at += sizeof words) {
        memcpy(words, at, sizeof words);
        for (int lane = 0; lane < 4; lane++)
            lanes[lane] = checksum_step(lanes[lane], words[lane]);
    }
    memset(words, 0, sizeof words);
    if (left)
        memcpy(words, at, left);
    uint64_t sum = 0;
    for (int lane = 0; lane < 4; lane++)
        sum = checksum_step(sum, checksum_step(lanes[lane], words[lane]));
    return sum;
}

#endif
