/* Lends CUPTI zeroed buffers, and uses them again once their records are written. If the disk cannot keep up, the
 * buffers run out: CUPTI then drops records and counts them, and the program does not wait. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "attach/cuda/activity.h"

enum { BUFFER_BYTES = 1 << 20, MOST_BUFFERS = 128 };

/* Before 12.9, CUPTI crashes the program if it is refused a buffer, so that is put off for much longer. */
enum { MOST_BUFFERS_BEFORE_12_9 = 4096 };

typedef struct {
    uint8_t *bytes;
    bool is_lent;
} buffer_slot;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static buffer_slot slots[MOST_BUFFERS_BEFORE_12_9];
static atomic_uint lent_count;
static atomic_bool has_refused;

static uint8_t *take_free_buffer(void)
{
    const buffer_slot *end = slots + (cupti.version < VERSION_12_9 ? MOST_BUFFERS_BEFORE_12_9 : MOST_BUFFERS);
    buffer_slot *slot = slots;
    while (slot < end && slot->is_lent)
        slot++;
    if (slot == end)
        return NULL;
    if (!slot->bytes) {
        void *mapped = mmap(NULL, BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (mapped == MAP_FAILED)
            return NULL;
        slot->bytes = mapped;
    }
    slot->is_lent = true;
    lent_count++;
    return slot->bytes;
}

void lend_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    int saved_errno = errno;
    *buffer = NULL;
    if (!cupti_is_inherited()) {
        pthread_mutex_lock(&lock);
        *buffer = take_free_buffer();
        pthread_mutex_unlock(&lock);
    }
    if (!*buffer)
        has_refused = true;
    *size = *buffer ? BUFFER_BYTES : 0;
    *most_records = 0;
    errno = saved_errno;
}

static buffer_slot *slot_of(const uint8_t *buffer)
{
    pthread_mutex_lock(&lock);
    buffer_slot *slot = slots, *last = slots + MOST_BUFFERS_BEFORE_12_9 - 1;
    while (slot < last && slot->bytes && slot->bytes != buffer)
        slot++;
    bool is_ours = slot->bytes == buffer && slot->is_lent;
    pthread_mutex_unlock(&lock);
    return is_ours ? slot : NULL;
}

static void count_dropped(void *context, uint32_t stream)
{
    size_t dropped = 0;
    if (!cupti.ActivityGetNumDroppedRecords(context, stream, &dropped) && dropped)
        write_dropped(dropped);
}

void take_buffer(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)size;
    /* A buffer that we did not lend is left from a profiler that ran before us. */
    buffer_slot *slot = cupti_is_inherited() ? NULL : slot_of(buffer);
    if (!slot)
        return;
    write_records(buffer, used);
    count_dropped(context, stream);
    memset(buffer, 0, BUFFER_BYTES);
    pthread_mutex_lock(&lock);
    slot->is_lent = false;
    lent_count--;
    pthread_mutex_unlock(&lock);
}

bool buffers_are_lent(void)
{
    return lent_count > 0;
}

void count_refused_records(void)
{
    if (atomic_exchange(&has_refused, false))
        count_dropped(NULL, 0);
}
