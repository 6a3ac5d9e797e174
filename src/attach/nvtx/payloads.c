/* NVTX's extension for payloads, whose calls begin and end the same ranges as the core's. NCCL, for one, pushes with a
 * core call and pops with one of these. A payload is a struct that a registered schema describes. Only the field that
 * the schema marks as the message is read, to name the range. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "attach/nvtx/nvtx.h"

enum { MODULE_PAYLOADS = 2, FIRST_VERSION_WITH_RANGES = 0x0103, FIRST_UNKNOWN_VERSION = 0x0200 };
enum { HAS_NAME = 1 << 1, HAS_ENTRIES = 1 << 4, HAS_PACKING = 1 << 7, HAS_ID = 1 << 8 };
enum { IS_POINTER = 1 << 1, IS_OFFSET = 3 << 2, ARRAY_KIND = 7 << 4, FIXED_ARRAY = 1 << 4 };
enum { ENDS_WITH_ZERO = 2 << 4, ROLE = 3 << 10, ROLE_MESSAGE = 1 << 10 };
enum { TYPE_TEXT = 75, TYPE_UTF8 = 76, TYPE_UTF32 = 78, TYPE_REGISTERED_TEXT = 80 };

typedef struct {
    uint64_t flags, type;
    const char *name, *description;
    uint64_t length, offset; /* an offset of 0 after the first field means that it follows the one before */
    const void *semantics, *reserved;
} field;

typedef struct {
    uint64_t known; /* HAS_ bits */
    const char *name;
    uint64_t type, flags;
    const field *fields;
    size_t field_count, size, packing;
    uint64_t id;
} schema_attributes;

typedef struct schema {
    struct schema *next;
    uintptr_t domain;
    uint64_t id;
    bool has_message;
    field message; /* with its offset worked out */
    char name[];
} schema;

/* Only ever added to, at the front and under the lock, so that it can be read without one. */
static schema *_Atomic schemas;
static uint64_t next_schema_id = (uint64_t)1 << 32; /* programs choose theirs below this */

/* ---- Schemas ---- */

static bool is_text(const field *one)
{
    return one->type >= TYPE_TEXT && one->type <= TYPE_UTF32;
}

static bool is_pointer(const field *one)
{
    return one->flags & IS_POINTER || one->type == TYPE_REGISTERED_TEXT ||
           (is_text(one) && !one->length && !(one->flags & (ARRAY_KIND | IS_OFFSET)));
}

/* By NVTX's number for the type; 0 where only the payload tells. On our processors, each is aligned to its size. */
static size_t element_bytes(const field *one)
{
    /* clang-format off */
    static const uint8_t bytes[] = {
        [1] = 1, 1, 2, 2, 4, 4, 8, 8, 8, 8,     /* char to unsigned long long */
        [11] = 1, 1, 2, 2, 4, 4, 8, 8,          /* int8_t to uint64_t */
        [19] = 4, 8, 16, 8, 8, 4, 1, 2, 4,      /* float, double, long double, size_t, an address, wide characters */
        [32] = 1, 16, 16,                       /* a byte, and integers of 128 bits */
        [42] = 2, 4, 8, 16, [50] = 2, [52] = 4, /* floating-point types of a stated width */
        [68] = 4, 4, 8, 4, 8, 4, 8,             /* a category, a colour, a scope, a process and a thread */
        [TYPE_TEXT] = 1, 1, 2, 4,               /* one character of each kind of text */
    };
    /* clang-format on */
    return is_pointer(one) ? sizeof(void *) : one->type < sizeof bytes ? bytes[one->type] : 0;
}

/* 0 where only the payload tells. */
static size_t field_bytes(const field *one)
{
    uint64_t array = one->flags & ARRAY_KIND;
    if (is_pointer(one) || (!array && !is_text(one)))
        return element_bytes(one);
    return !array || array == FIXED_ARRAY ? element_bytes(one) * one->length : 0;
}

static bool find_message(const schema_attributes *given, field *message)
{
    size_t packing = given->known & HAS_PACKING && given->packing ? given->packing : SIZE_MAX, end = 0;
    bool knows_end = true;
    for (size_t at = 0; given->known & HAS_ENTRIES && given->fields && at < given->field_count; at++) {
        field one = given->fields[at];
        size_t alignment = element_bytes(&one) < packing ? element_bytes(&one) : packing;
        bool is_placed = one.offset || (knows_end && alignment);
        if (!one.offset && is_placed)
            one.offset = (end + alignment - 1) / alignment * alignment;
        if ((one.flags & ROLE) == ROLE_MESSAGE) {
            *message = one;
            return is_placed;
        }
        end = one.offset + field_bytes(&one);
        knows_end = is_placed && field_bytes(&one);
    }
    return false;
}

static uint64_t register_schema(uintptr_t domain, const schema_attributes *given)
{
    const char *name = given && given->known & HAS_NAME && given->name ? given->name : "";
    schema *added = given ? calloc(1, sizeof *added + strlen(name) + 1) : NULL;
    if (!added)
        return 0;
    memcpy(added->name, name, strlen(name) + 1);
    added->domain = domain;
    added->has_message = find_message(given, &added->message);
    attach_lock();
    added->id = given->known & HAS_ID && given->id ? given->id : next_schema_id++;
    added->next = schemas;
    schemas = added;
    attach_unlock();
    return added->id;
}

/* ---- Names ---- */

static const char *message_in(const nvtx_payload *payload, const field *message, name_buffer *buffer)
{
    if (!payload->bytes || message->offset >= payload->size || message->flags & IS_OFFSET)
        return NULL;
    const char *start = payload->bytes + message->offset;
    size_t room = payload->size - message->offset;
    uint64_t array = message->flags & ARRAY_KIND;
    if (array && array != FIXED_ARRAY && array != ENDS_WITH_ZERO)
        return NULL;
    if (is_pointer(message)) {
        if (room < sizeof start)
            return NULL;
        memcpy((void *)&start, start, sizeof start);
        if (message->type == TYPE_REGISTERED_TEXT)
            return message->flags & IS_POINTER ? NULL : start;
        if (message->type == TYPE_UTF32 && !message->length)
            return nvtx_narrowed((const wchar_t *)start, buffer);
        room = SIZE_MAX;
    }
    if (!start || (message->type != TYPE_TEXT && message->type != TYPE_UTF8))
        return NULL;
    room = message->length && message->length < room ? message->length : room;
    size_t length = strnlen(start, room < sizeof buffer->bytes ? room : sizeof buffer->bytes - 1);
    memcpy(buffer->bytes, start, length);
    buffer->bytes[length] = 0;
    return buffer->bytes;
}

const char *nvtx_payload_name(uintptr_t domain, const nvtx_payload *payloads, size_t count, name_buffer *buffer)
{
    const char *schema_name = NULL;
    for (size_t at = 0; payloads && at < count; at++) {
        const schema *found = schemas;
        while (found && (found->id != payloads[at].schema || found->domain != domain))
            found = found->next;
        const char *message = found && found->has_message ? message_in(&payloads[at], &found->message, buffer) : NULL;
        if (message)
            return message;
        if (found && *found->name && !schema_name)
            schema_name = found->name;
    }
    return schema_name;
}

/* ---- The calls ---- */

static int push(uintptr_t domain, const nvtx_payload *payloads, size_t count)
{
    name_buffer buffer;
    return nvtx_push(domain, nvtx_payload_name(domain, payloads, count, &buffer));
}

static int pop(uintptr_t domain, const nvtx_payload *payloads, size_t count)
{
    (void)payloads, (void)count;
    return nvtx_pop(domain);
}

static uint64_t start(uintptr_t domain, const nvtx_payload *payloads, size_t count)
{
    name_buffer buffer;
    return nvtx_start(nvtx_payload_name(domain, payloads, count, &buffer));
}

static void end(uintptr_t domain, uint64_t id, const nvtx_payload *payloads, size_t count)
{
    (void)domain, (void)payloads, (void)count;
    nvtx_end(id);
}

static void submit_batch(uintptr_t domain, const void *batch)
{
    static atomic_flag has_noted = ATOMIC_FLAG_INIT;
    (void)domain, (void)batch;
    if (!atomic_flag_test_and_set(&has_noted))
        note_capture("NVTX events that the program timed itself (nvtxEventSubmit) are left out");
}

static void submit(uintptr_t domain, const nvtx_payload *payloads, size_t count)
{
    (void)count;
    submit_batch(domain, payloads);
}

typedef void (*handler)(void);

typedef struct {
    uint16_t nvtx_version, size, module, version;
    size_t segment_count;
    const struct {
        size_t id, slot_count;
        handler *slots;
    } * segments;
} extension;

/* Called once for each extension that an executable or library uses. NVTX turns the slots left empty into no-ops. */
ENTRY_POINT int InitializeInjectionNvtxExtension(const extension *given)
{
    static const handler handlers[] = {
        [0] = (handler)register_schema, [3] = (handler)push, [4] = (handler)pop,
        [5] = (handler)start,           [6] = (handler)end,  [16] = (handler)submit,
        [17] = (handler)submit_batch,
    };
    if (!given || given->size < sizeof *given || !attach_to("nvtx"))
        return 0;
    bool is_known = given->module == MODULE_PAYLOADS && given->version >= FIRST_VERSION_WITH_RANGES &&
                    given->version < FIRST_UNKNOWN_VERSION && given->segment_count;
    for (size_t id = 0; is_known && id < given->segments->slot_count && id < sizeof handlers / sizeof *handlers; id++)
        if (handlers[id])
            given->segments->slots[id] = handlers[id];
    return 1;
}
