/* Turns a program's NVTX ranges into spans of the recorder. NVTX loads this module and lets it fill in a table of
 * handlers. That binary interface is frozen, so the little of it that we need is declared here. */
#include <assert.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "attach/nvtx/nvtx.h"

enum { CALLBACKS_TABLE = 1, MODULE_CORE = 1, MODULE_DOMAINS = 5 };
enum { MESSAGE_ASCII = 1, MESSAGE_WIDE, MESSAGE_REGISTERED };
enum { DEEPEST = 256 };
#define PAYLOADS_WITH_SCHEMAS 0xDFBD0009u

typedef void (*handler)(void);

typedef struct {
    size_t size;
    int (*get_slots)(int module, handler ***slots, unsigned *count);
} callbacks_table;

typedef struct {
    uint16_t version, size;
    uint32_t category, colour_type, colour, payload_type, payload_count;
    const nvtx_payload *payloads; /* if the type is PAYLOADS_WITH_SCHEMAS; else a number */
    int32_t message_type;
    const void *message;
} attributes;

/* ---- Names ---- */

typedef struct registered {
    struct registered *next;
    char text[];
} registered;

static registered *registered_texts;

/* UTF-8, whatever the program's locale. */
const char *nvtx_narrowed(const wchar_t *wide, name_buffer *buffer)
{
    static const unsigned char leads[] = {0, 0xC0, 0xE0, 0xF0};
    size_t length = 0;
    for (; wide && *wide && length + 5 <= sizeof buffer->bytes; wide++) {
        uint32_t code = (uint32_t)*wide > 0x10FFFF ? 0xFFFD : (uint32_t)*wide;
        int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        buffer->bytes[length++] = (char)(leads[more] | code >> 6 * more);
        while (more--)
            buffer->bytes[length++] = (char)(0x80 | (code >> 6 * more & 0x3F));
    }
    buffer->bytes[length] = 0;
    return buffer->bytes;
}

static const char *message_of(uintptr_t domain, const attributes *event, name_buffer *buffer)
{
    if (!event || event->size < sizeof *event)
        return NULL;
    if (event->message_type == MESSAGE_WIDE)
        return nvtx_narrowed(event->message, buffer);
    if (event->message_type == MESSAGE_ASCII || event->message_type == MESSAGE_REGISTERED)
        return event->message;
    return event->payload_type == PAYLOADS_WITH_SCHEMAS
               ? nvtx_payload_name(domain, event->payloads, event->payload_count, buffer)
               : NULL;
}

static const char *or_unnamed(const char *text)
{
    return text && *text ? text : "(unnamed)";
}

/* The handle is our copy of the text. */
static const char *register_ascii(uintptr_t domain, const char *text)
{
    (void)domain;
    size_t size = text ? strlen(text) + 1 : 0;
    registered *added = size ? malloc(sizeof *added + size) : NULL;
    if (!added)
        return NULL;
    memcpy(added->text, text, size);
    attach_lock();
    added->next = registered_texts;
    registered_texts = added;
    attach_unlock();
    return added->text;
}

static const char *register_wide(uintptr_t domain, const wchar_t *text)
{
    name_buffer buffer;
    return register_ascii(domain, nvtx_narrowed(text, &buffer));
}

/* One name is one domain, whichever library asks for it; 0 is the default domain. */
static uintptr_t create_domain_ascii(const char *name)
{
    return opl_intern(name);
}

static uintptr_t create_domain_wide(const wchar_t *name)
{
    name_buffer buffer;
    return opl_intern(nvtx_narrowed(name, &buffer));
}

/* ---- Push and pop. NVTX has a stack for each domain, and the recorder one for all. ---- */

#define POPPED UINT32_MAX

static _Thread_local struct {
    size_t depth; /* beyond DEEPEST, ranges are taken to nest */
    uint32_t domains[DEEPEST];
} pushed;

static int level_in(uintptr_t domain)
{
    size_t known = pushed.depth < DEEPEST ? pushed.depth : DEEPEST, level = pushed.depth - known;
    for (size_t at = 0; at < known; at++)
        level += pushed.domains[at] == domain;
    return (int)level;
}

int nvtx_push(uintptr_t domain, const char *text)
{
    int level = level_in(domain);
    if (pushed.depth < DEEPEST)
        pushed.domains[pushed.depth] = (uint32_t)domain;
    pushed.depth++;
    need_capture();
    opl_begin_text(OPL_RANGE, or_unnamed(text));
    return level;
}

int nvtx_pop(uintptr_t domain)
{
    static atomic_flag has_noted = ATOMIC_FLAG_INIT;
    size_t at = pushed.depth;
    while (at && at <= DEEPEST && pushed.domains[at - 1] != domain)
        at--;
    if (!at) {
        if (!pushed.depth)
            opl_end(); /* counted as an end without a begin */
        return -1;
    }
    if (at < pushed.depth) {
        pushed.domains[at - 1] = POPPED;
        if (!atomic_flag_test_and_set(&has_noted))
            note_capture("NVTX ranges of different domains cross: the earlier was extended to the end of the later");
    } else {
        do
            opl_end();
        while (--pushed.depth && pushed.depth <= DEEPEST && pushed.domains[pushed.depth - 1] == POPPED);
    }
    return level_in(domain);
}

static int pop(void)
{
    return nvtx_pop(0);
}

static int push_ascii(const char *text)
{
    return nvtx_push(0, text);
}

static int push_wide(const wchar_t *text)
{
    name_buffer buffer;
    return nvtx_push(0, nvtx_narrowed(text, &buffer));
}

static int push_event_in(uintptr_t domain, const attributes *event)
{
    name_buffer buffer;
    return nvtx_push(domain, message_of(domain, event, &buffer));
}

static int push_event(const attributes *event)
{
    return push_event_in(0, event);
}

/* ---- Start and end. An id is a slot and the count of its uses, so one that is ended twice is harmless. ---- */

typedef struct {
    char *text; /* NULL while the slot is free */
    int64_t start_ns;
    uint32_t uses, next_free;
} started_range;

static started_range *started;
static uint32_t slot_count, first_free; /* slot_count when none is free */

static bool make_slot_room(void)
{
    if (first_free < slot_count)
        return true;
    uint32_t grown = slot_count ? slot_count * 2 : 64;
    started_range *more = grown > slot_count ? realloc(started, grown * sizeof *more) : NULL;
    if (!more)
        return false;
    for (started = more; slot_count < grown; slot_count++)
        started[slot_count] = (started_range){.next_free = slot_count + 1};
    return true;
}

uint64_t nvtx_start(const char *text)
{
    need_capture();
    char *copy = strndup(or_unnamed(text), LONGEST_NAME);
    uint64_t id = 0;
    attach_lock();
    if (copy && make_slot_room()) {
        started_range *range = &started[first_free];
        assert(first_free < slot_count && !range->text);
        id = (uint64_t)++range->uses << 32 | first_free;
        first_free = range->next_free;
        range->text = copy;
        range->start_ns = opl_now_ns();
    } else {
        free(copy);
    }
    attach_unlock();
    return id;
}

static uint64_t start_wide(const wchar_t *text)
{
    name_buffer buffer;
    return nvtx_start(nvtx_narrowed(text, &buffer));
}

static uint64_t start_event_in(uintptr_t domain, const attributes *event)
{
    name_buffer buffer;
    return nvtx_start(message_of(domain, event, &buffer));
}

static uint64_t start_event(const attributes *event)
{
    return start_event_in(0, event);
}

void nvtx_end(uint64_t id)
{
    uint32_t slot = (uint32_t)id;
    started_range range = {0};
    attach_lock();
    if (slot < slot_count && started[slot].text && started[slot].uses == id >> 32) {
        range = started[slot];
        started[slot] = (started_range){.uses = range.uses, .next_free = first_free};
        first_free = slot;
    }
    attach_unlock();
    if (range.text)
        opl_range_since(range.text, range.start_ns);
    free(range.text);
}

static void end_in(uintptr_t domain, uint64_t id)
{
    (void)domain;
    nvtx_end(id);
}

/* ---- Injection ---- */

static bool fill(const callbacks_table *table, int module, const handler *handlers, size_t handler_count)
{
    handler **slots;
    unsigned count;
    if (!table->get_slots(module, &slots, &count))
        return false;
    for (size_t id = 0; id < count && id < handler_count; id++)
        if (handlers[id] && slots[id])
            *slots[id] = handlers[id];
    return true;
}

/* Called once by each executable or library that uses NVTX. */
ENTRY_POINT int InitializeInjectionNvtx2(const void *(*get_table)(uint32_t id))
{
    static const handler core[] = {
        [4] = (handler)start_event, [5] = (handler)nvtx_start, [6] = (handler)start_wide, [7] = (handler)nvtx_end,
        [8] = (handler)push_event,  [9] = (handler)push_ascii, [10] = (handler)push_wide, [11] = (handler)pop,
    };
    static const handler domains[] = {
        [2] = (handler)start_event_in,       [3] = (handler)end_in,
        [4] = (handler)push_event_in,        [5] = (handler)nvtx_pop,
        [10] = (handler)register_ascii,      [11] = (handler)register_wide,
        [12] = (handler)create_domain_ascii, [13] = (handler)create_domain_wide,
    };
    const callbacks_table *table = get_table(CALLBACKS_TABLE);
    if (!table || table->size < sizeof *table || !attach_to("nvtx"))
        return 0;
    fill(table, MODULE_DOMAINS, domains, sizeof domains / sizeof *domains); /* older programs have none */
    return fill(table, MODULE_CORE, core, sizeof core / sizeof *core);
}
