/* Turns a buffer of CUPTI's records into chunks of the recording. A program can launch a million kernels a second, so a
 * record costs a copy of its fields into a fixed batch: only a name that is new takes a lock or memory. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "attach/cuda/activity.h"
#include "record/tracer.h"

/* A batch stays in the processor's cache until it is written. */
enum { BATCH_BYTES = 128 << 10, KERNEL_NAME_BITS = 13, MOST_GPUS = 256 };

#define BATCH(row)                                                                                                     \
    struct {                                                                                                           \
        size_t count;                                                                                                  \
        row rows[BATCH_BYTES / sizeof(row)];                                                                           \
    }
#define IS_FULL(batch) ((batch).count == sizeof(batch).rows / sizeof *(batch).rows)

/* It guards all below, since CUPTI's thread and one that flushes can both hand buffers back. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static BATCH(traced_call) calls;
static BATCH(traced_work) work;
static BATCH(traced_wait) waits;

static struct call_name {
    char *text; /* NULL unless the call is chosen. */
    opl_name name;
} call_names[DOMAIN_RUNTIME + 1][MOST_CALL_IDS];

static struct kernel_name {
    const char *text;
    opl_name name;
} kernel_names[1 << KERNEL_NAME_BITS];

static struct gpu {
    struct {
        traced_device properties;
        char name[256];
    } chunk;
    bool is_unwritten, is_visible;
} gpus[MOST_GPUS];

/* ---- Names ---- */

/* The calls that launch work, wait for it, or may stall the host. The rest make eight records of nine. */
static bool matters(const char *call)
{
    static const char *const words[] = {"Launch",      "Memcpy", "Memset",   "Synchronize", "StreamWaitEvent",
                                        "EventRecord", "Malloc", "MemAlloc", "Free",        "HostAlloc"};
    for (size_t at = 0; at < sizeof words / sizeof *words; at++)
        if (strstr(call, words[at]))
            return true;
    return false;
}

void choose_calls(void)
{
    for (uint32_t domain = DOMAIN_DRIVER; domain <= DOMAIN_RUNTIME; domain++)
        for (uint32_t id = 1; id < MOST_CALL_IDS; id++) {
            const char *text = NULL;
            if (!cupti.GetCallbackName(domain, id, &text) && text && matters(text))
                call_names[domain][id].text = strdup(text);
        }
}

bool is_chosen_call(uint32_t domain, uint32_t id)
{
    return id < MOST_CALL_IDS && call_names[domain][id].text;
}

/* All the records of one kernel point to one text, so its address finds the name. The text is compared all the same,
 * since the address may be used again once a module has been unloaded. */
static opl_name kernel_name(const char *text)
{
    if (!text)
        return 0;
    struct kernel_name *known = &kernel_names[(uintptr_t)text * 0x9E3779B97F4A7C15u >> (64 - KERNEL_NAME_BITS)];
    if (!known->text || strncmp(known->text, text, LONGEST_TEXT) != 0) {
        known->name = opl_intern(text);
        known->text = interned_text(known->name);
    }
    return known->name;
}

/* ---- Writing ---- */

static void write_batch(chunk_type type, const void *rows, size_t *count, size_t row_size)
{
    if (*count)
        tracer_write(type, 0, rows, *count * row_size);
    *count = 0;
}

/* A process that only asks about devices, as a launcher does, starts no capture, and so does not become a rank. */
static void write_batches(void)
{
    if (!calls.count && !work.count && !waits.count)
        return;
    need_capture();
    for (uint32_t id = 0; id < MOST_GPUS; id++) {
        struct gpu *gpu = &gpus[id];
        if (gpu->is_unwritten)
            tracer_write(CHUNK_TRACED_DEVICE, id, &gpu->chunk, sizeof(traced_device) + strlen(gpu->chunk.name));
        gpu->is_unwritten = false;
    }
    write_batch(CHUNK_TRACED_CALLS, calls.rows, &calls.count, sizeof *calls.rows);
    write_batch(CHUNK_TRACED_WORK, work.rows, &work.count, sizeof *work.rows);
    write_batch(CHUNK_TRACED_WAITS, waits.rows, &waits.count, sizeof *waits.rows);
}

void write_dropped(uint64_t count)
{
    need_capture();
    tracer_write(CHUNK_DROPPED, 0, &count, sizeof count);
}

/* ---- Records ---- */

static void take_call(const cupti_call *call, uint32_t domain)
{
    if (!is_chosen_call(domain, call->id))
        return;
    struct call_name *known = &call_names[domain][call->id];
    if (!known->name)
        known->name = opl_intern(known->text);
    calls.rows[calls.count++] = (traced_call){.start_ns = (int64_t)call->start,
                                              .end_ns = (int64_t)call->end,
                                              .correlation = call->correlation,
                                              .tid = call->thread,
                                              .name = known->name};
}

static void take_kernel(const cupti_kernel *kernel)
{
    work.rows[work.count++] = (traced_work){
        .start_ns = (int64_t)kernel->start,
        .end_ns = (int64_t)kernel->end,
        .node = kernel->node,
        .correlation = kernel->correlation,
        .context = kernel->context,
        .stream = kernel->stream,
        .device = (uint16_t)kernel->device,
        .kind = TRACED_KERNEL,
        .kernel = {.name = kernel_name(kernel->name),
                   .shared_bytes = (uint32_t)kernel->static_shared_bytes + (uint32_t)kernel->dynamic_shared_bytes,
                   .grid_x = (uint32_t)kernel->grid[0],
                   .grid_y = (uint16_t)kernel->grid[1],
                   .grid_z = (uint16_t)kernel->grid[2],
                   .block = {(uint16_t)kernel->block[0], (uint16_t)kernel->block[1], (uint16_t)kernel->block[2]},
                   .registers = kernel->registers}};
}

static traced_work *take_bytes(const cupti_copy *copy, traced_kind kind)
{
    traced_work *added = &work.rows[work.count++];
    *added = (traced_work){.start_ns = (int64_t)copy->start,
                           .end_ns = (int64_t)copy->end,
                           .node = copy->node,
                           .correlation = copy->correlation,
                           .context = copy->context,
                           .stream = copy->stream,
                           .device = (uint16_t)copy->device,
                           .kind = (uint8_t)kind,
                           .copy = {.bytes = copy->bytes}};
    return added;
}

static traced_work *take_copy(const cupti_copy *copy)
{
    /* By CUPTI's kind of copy. An array counts as the device's memory. */
    static const uint8_t kinds[] = {TRACED_COPY,           TRACED_COPY_TO_DEVICE, TRACED_COPY_TO_HOST,
                                    TRACED_COPY_TO_DEVICE, TRACED_COPY_TO_HOST,   TRACED_COPY_ON_DEVICE,
                                    TRACED_COPY_ON_DEVICE, TRACED_COPY_ON_DEVICE, TRACED_COPY_ON_DEVICE,
                                    TRACED_COPY_ON_HOST,   TRACED_COPY_TO_PEER};
    traced_work *added = take_bytes(copy, copy->copy_kind < sizeof kinds ? kinds[copy->copy_kind] : TRACED_COPY);
    added->host_memory = copy->from_memory == MEMORY_PAGEABLE || copy->to_memory == MEMORY_PAGEABLE ? TRACED_PAGEABLE
                         : copy->from_memory == MEMORY_PINNED || copy->to_memory == MEMORY_PINNED   ? TRACED_PINNED
                                                                                                    : 0;
    return added;
}

static void take_peer_copy(const void *record)
{
    traced_work *added = take_copy(record);
    added->correlation = ((const cupti_peer_copy *)record)->correlation;
    added->node = ((const cupti_peer_copy *)record)->node;
}

static void take_event(const cupti_event *event)
{
    waits.rows[waits.count++] = (traced_wait){.sync_id = cupti.version >= VERSION_12_8 ? event->sync_id : 0,
                                              .correlation = event->correlation,
                                              .context = event->context,
                                              .stream = event->stream,
                                              .event = event->event,
                                              .kind = TRACED_EVENT_RECORD};
}

static void take_sync(const cupti_sync *sync)
{
    static const uint8_t kinds[] = {[SYNC_HOST_FOR_EVENT] = TRACED_HOST_FOR_EVENT,
                                    [SYNC_STREAM_FOR_EVENT] = TRACED_STREAM_FOR_EVENT,
                                    [SYNC_HOST_FOR_STREAM] = TRACED_HOST_FOR_STREAM,
                                    [SYNC_HOST_FOR_CONTEXT] = TRACED_HOST_FOR_DEVICE};
    if (sync->type && sync->type < sizeof kinds)
        waits.rows[waits.count++] = (traced_wait){.sync_id = cupti.version >= VERSION_12_8 ? sync->sync_id : 0,
                                                  .correlation = sync->correlation,
                                                  .context = sync->context,
                                                  .stream = sync->stream,
                                                  .event = sync->event,
                                                  .kind = kinds[sync->type]};
}

/* CUPTI also lists devices that CUDA_VISIBLE_DEVICES hides. One of those never takes the place of one that is used. */
static void take_device(const cupti_device *device)
{
    if (device->id >= MOST_GPUS || (gpus[device->id].is_visible && !device->is_visible))
        return;
    struct gpu *gpu = &gpus[device->id];
    *gpu = (struct gpu){.chunk.properties = {device->memory_bytes, device->processors, device->major, device->minor, 0},
                        .is_unwritten = true,
                        .is_visible = device->is_visible};
    snprintf(gpu->chunk.name, sizeof gpu->chunk.name, "%s", device->name ? device->name : "");
}

static void take_record(const void *record)
{
    switch (*(const uint32_t *)record) {
    case ACTIVITY_KERNEL:
        take_kernel(record);
        break;
    case ACTIVITY_RUNTIME_CALL:
        take_call(record, DOMAIN_RUNTIME);
        break;
    case ACTIVITY_DRIVER_CALL:
        take_call(record, DOMAIN_DRIVER);
        break;
    case ACTIVITY_COPY:
        take_copy(record);
        break;
    case ACTIVITY_PEER_COPY:
        take_peer_copy(record);
        break;
    case ACTIVITY_FILL:
        take_bytes(record, TRACED_FILL);
        break;
    case ACTIVITY_EVENT:
        take_event(record);
        break;
    case ACTIVITY_SYNC:
        take_sync(record);
        break;
    case ACTIVITY_DEVICE:
        take_device(record);
        break;
    default:
        break;
    }
}

void write_records(uint8_t *buffer, size_t used)
{
    pthread_mutex_lock(&lock);
    int result = 0;
    for (void *record = NULL; used && !(result = cupti.ActivityGetNextRecord(buffer, used, &record));) {
        take_record(record);
        if (IS_FULL(calls) || IS_FULL(work) || IS_FULL(waits))
            write_batches();
    }
    write_batches();
    pthread_mutex_unlock(&lock);
    /* A forced flush can catch a record half written. CUPTI gives none after that, and does not say how many. */
    if (result == RESULT_INVALID_KIND)
        write_dropped(1);
}
