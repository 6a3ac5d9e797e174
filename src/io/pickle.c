/* The pickle's stack machine. Python writes a container empty, remembers it in the memo, and then fills it in batches.
 * Here a container is a value that each batch replaces, on the stack and in the memo. One that has become an item of
 * another can no longer change, which is what rules out cycles. */
#include "io/pickle.h"

#include <inttypes.h>

#include "base/text.h"

enum {
    WINDOW_BYTES = 128 << 10,
    MOST_TEXT_BYTES = 64 << 20,
    MOST_STACKED = 32 << 20,
    /* Python's batch. A container with this many items is likely to get more, so it is not worth sharing. */
    BATCH = 1000,
    /* A record of some 50 bytes may refer to a call stack of 1,000 frames, Python's limit, of 7 values each. */
    VALUES_PER_BYTE = 256,
};

typedef enum {
    OP_MARK = '(',
    OP_EMPTY_TUPLE = ')',
    OP_STOP = '.',
    OP_BINBYTES = 'B',
    OP_SHORT_BINBYTES = 'C',
    OP_BINFLOAT = 'G',
    OP_BININT = 'J',
    OP_BININT1 = 'K',
    OP_BININT2 = 'M',
    OP_NONE = 'N',
    OP_PERSID = 'P',
    OP_BINPERSID = 'Q',
    OP_REDUCE = 'R',
    OP_BINSTRING = 'T',
    OP_SHORT_BINSTRING = 'U',
    OP_BINUNICODE = 'X',
    OP_EMPTY_LIST = ']',
    OP_APPEND = 'a',
    OP_BUILD = 'b',
    OP_GLOBAL = 'c',
    OP_APPENDS = 'e',
    OP_BINGET = 'h',
    OP_INST = 'i',
    OP_LONG_BINGET = 'j',
    OP_OBJ = 'o',
    OP_BINPUT = 'q',
    OP_LONG_BINPUT = 'r',
    OP_SETITEM = 's',
    OP_TUPLE = 't',
    OP_SETITEMS = 'u',
    OP_EMPTY_DICT = '}',
    OP_PROTO = 0x80,
    OP_NEWOBJ,
    OP_EXT1,
    OP_EXT2,
    OP_EXT4,
    OP_TUPLE1,
    OP_TUPLE2,
    OP_TUPLE3,
    OP_NEWTRUE,
    OP_NEWFALSE,
    OP_LONG1,
    OP_LONG4,
    OP_SHORT_BINUNICODE,
    OP_BINUNICODE8,
    OP_BINBYTES8,
    OP_EMPTY_SET,
    OP_ADDITEMS,
    OP_FROZENSET,
    OP_NEWOBJ_EX,
    OP_STACK_GLOBAL,
    OP_MEMOIZE,
    OP_FRAME,
    OP_BYTEARRAY8,
} opcode;

typedef struct {
    pickle_value *at;
    size_t count, capacity; /* no capacity: the items are shared, and are copied before more are added */
    uint64_t expanded;      /* the values within, counting a shared one each time */
    uint32_t depth;
    bool is_item;
} container;

/* A container on the stack that may get more items. */
typedef struct {
    uint32_t position, memo;
} unfinished;

struct pickle {
    arena *arena;
    VEC(container) containers; /* the first is the empty one */
    pickle_value root;
    bool cut_off;
};

typedef struct {
    pickle *result;
    pickle_options options;
    source *source;
    arena *scratch;
    text window, mended;
    const unsigned char *at, *end; /* what is left of the window */
    uint64_t bytes_read;
    bool is_last_window;
    VEC(pickle_value) stack, memo;
    u32_vec marks;
    VEC(unfinished) unfinished;
    hash_index shared; /* containers by their items */
} machine;

static uint64_t offset_of(const machine *m)
{
    return m->bytes_read - (uint64_t)(m->end - m->at);
}

static _Noreturn void refuse(const machine *m, const char *reason)
{
    fail(FAIL_INPUT,
         "%s: near byte %" PRIu64 ", the pickle %s; give a memory snapshot or a flight recorder dump as "
         "PyTorch wrote it",
         m->source->path, offset_of(m), reason);
}

static _Noreturn void damaged(const machine *m)
{
    refuse(m, "is damaged");
}

/* Whether that many bytes are left in the window, after reading more if need be. */
static bool refill(machine *m, size_t wanted)
{
    size_t left = (size_t)(m->end - m->at);
    if (left >= wanted || m->is_last_window)
        return left >= wanted;
    memmove(m->window.at, m->at, left);
    m->window.count = left;
    size_t more = MAX(wanted, WINDOW_BYTES);
    vec_reserve(m->scratch, &m->window, more);
    size_t got = source_read(m->source, m->window.at + left, more);
    m->bytes_read += got;
    m->is_last_window = got < more;
    m->at = (const unsigned char *)m->window.at;
    m->end = m->at + left + got;
    return left + got >= wanted;
}

/* The next bytes, or NULL if the file ends first. */
ALWAYS_INLINE const unsigned char *next_bytes(machine *m, size_t count)
{
    if ((size_t)(m->end - m->at) < count && !refill(m, count)) {
        m->result->cut_off = true;
        return NULL;
    }
    m->at += count;
    return m->at - count;
}

/* Little-endian, as are the machines that the library is built for. Zero if the file ends first. */
ALWAYS_INLINE uint64_t next_number(machine *m, size_t bytes)
{
    uint64_t number = 0;
    const unsigned char *at = next_bytes(m, bytes);
    if (at)
        memcpy(&number, at, bytes);
    return number;
}

ALWAYS_INLINE void push(machine *m, pickle_value value)
{
    if (m->stack.count >= MOST_STACKED)
        refuse(m, "holds more loose values than any real file");
    vec_push(m->scratch, &m->stack, value);
}

static pickle_value integer_value(int64_t integer)
{
    return (uint64_t)integer << 1 | 1;
}

static pickle_value real_value(uint64_t bits)
{
    return (bits & ~(uint64_t)3) | 2;
}

static slice next_run(machine *m, uint64_t length)
{
    if (length > MOST_TEXT_BYTES)
        refuse(m, "holds a text or a number of over 64 MiB");
    const unsigned char *at = next_bytes(m, length);
    return at ? (slice){(const char *)at, length} : slice_of("");
}

static void push_text(machine *m, uint64_t length)
{
    slice bytes = next_run(m, length);
    name_id id = names_find(m->options.texts, bytes);
    if (id == NONE) {
        m->mended.count = 0;
        text_add_valid(&m->mended, bytes);
        id = names_add(m->options.texts, text_slice(&m->mended));
    }
    push(m, pickle_value_of(PICKLE_TEXT, id));
}

/* An integer of any length, in two's complement. */
static void push_long(machine *m, uint64_t length)
{
    slice bytes = next_run(m, length);
    size_t left = bytes.length;
    int64_t integer = left ? (signed char)bytes.at[--left] : 0, most = (int64_t)1 << 54;
    while (left && integer < most && integer >= -most)
        integer = integer * 256 + (unsigned char)bytes.at[--left];
    if (!left) {
        push(m, integer_value(integer));
        return;
    }
    double real = (double)integer;
    while (left--)
        real *= 256;
    push(m, real_value(load_u64(&real)));
}

static container *container_of(const pickle *from, pickle_value value)
{
    pickle_kind kind = pickle_kind_of(value);
    return kind == PICKLE_LIST || kind == PICKLE_DICT ? &from->containers.at[value >> 32] : NULL;
}

/* Counts new items towards a container's limits. */
static void weigh(machine *m, container *whole, pickle_items items)
{
    whole->expanded += items.count;
    for (size_t i = 0; i < items.count; i++) {
        container *item = container_of(m->result, items.at[i]);
        if (!item)
            continue;
        item->is_item = true;
        whole->depth = MAX(whole->depth, item->depth + 1);
        whole->expanded += item->expanded;
        if (whole->expanded / VALUES_PER_BYTE > offset_of(m))
            refuse(m, "expands through shared references to far more than its size");
    }
    if (whole->depth >= PICKLE_MOST_DEPTH)
        refuse(m, "is nested more than 64 deep");
}

static uint32_t add_container(machine *m, container fresh)
{
    vec_push(m->result->arena, &m->result->containers, fresh);
    return (uint32_t)m->result->containers.count - 1;
}

static uint32_t shared_container(machine *m, pickle_items items)
{
    if (!items.count)
        return 0;
    size_t bytes = items.count * sizeof *items.at;
    uint32_t hash = hash_bytes(items.at, bytes);
    hash_index_reserve(m->scratch, &m->shared, m->result->containers.count + 1);
    for (size_t at = hash;; at++) {
        hash_slot *slot = &m->shared.slots[at & (m->shared.size - 1)];
        if (!slot->row_plus_one) {
            container fresh = {.at = NEW_ARRAY(m->result->arena, pickle_value, items.count), .count = items.count};
            memcpy(fresh.at, items.at, bytes);
            weigh(m, &fresh, items);
            *slot = (hash_slot){hash, add_container(m, fresh) + 1};
            return slot->row_plus_one - 1;
        }
        const container *held = &m->result->containers.at[slot->row_plus_one - 1];
        if (slot->hash == hash && held->count == items.count && !memcmp(held->at, items.at, bytes))
            return slot->row_plus_one - 1;
    }
}

static uint32_t longer_container(machine *m, uint32_t id, pickle_items items)
{
    container old = m->result->containers.at[id];
    if (!old.capacity) {
        container copy = {.expanded = old.expanded, .depth = old.depth};
        vec_append(m->result->arena, &copy, old.at, old.count);
        id = add_container(m, copy);
    }
    container *whole = &m->result->containers.at[id];
    weigh(m, whole, items);
    if (whole->is_item)
        refuse(m, "has a container that holds itself");
    vec_append(m->result->arena, whole, items.at, items.count);
    return id;
}

/* Takes the values from that position on off the stack. They stay readable until the next push. */
static pickle_items pop_from(machine *m, size_t position)
{
    if (position > m->stack.count || (m->marks.count && position < vec_last(&m->marks)))
        damaged(m);
    while (m->unfinished.count && vec_last(&m->unfinished).position >= position)
        m->unfinished.count--;
    pickle_items items = {m->stack.at + position, m->stack.count - position};
    m->stack.count = position;
    return items;
}

static pickle_items pop_marked(machine *m)
{
    if (!m->marks.count)
        damaged(m);
    return pop_from(m, m->marks.at[--m->marks.count]);
}

static pickle_items pop(machine *m, size_t count)
{
    return pop_from(m, m->stack.count - count);
}

static unfinished *unfinished_top(const machine *m)
{
    return m->unfinished.count && vec_last(&m->unfinished).position + 1 == m->stack.count ? &vec_last(&m->unfinished)
                                                                                          : NULL;
}

static void push_empty(machine *m, pickle_kind kind)
{
    vec_push(m->scratch, &m->unfinished, (unfinished){(uint32_t)m->stack.count, NONE});
    push(m, pickle_value_of(kind, 0));
}

static void push_tuple(machine *m, pickle_items items)
{
    push(m, pickle_value_of(PICKLE_LIST, shared_container(m, items)));
}

static void add_items(machine *m, pickle_kind kind, pickle_items items)
{
    const unfinished *top = unfinished_top(m);
    if (!top || pickle_kind_of(vec_last(&m->stack)) != kind || (kind == PICKLE_DICT && items.count % 2))
        damaged(m);
    if (!items.count)
        return;
    uint32_t id = (uint32_t)(vec_last(&m->stack) >> 32), taken = NONE;
    bool is_whole = !id && items.count < (kind == PICKLE_DICT ? 2 * BATCH : BATCH);
    if (is_whole && kind == PICKLE_DICT && m->options.take)
        taken = m->options.take(m->options.context, m->result, items);
    pickle_value filled = taken != NONE ? pickle_value_of(PICKLE_TAKEN, taken)
                          : is_whole    ? pickle_value_of(kind, shared_container(m, items))
                                        : pickle_value_of(kind, longer_container(m, id, items));
    vec_last(&m->stack) = filled;
    if (top->memo != NONE)
        m->memo.at[top->memo] = filled;
}

ALWAYS_INLINE void remember(machine *m, uint64_t index)
{
    if (m->result->cut_off)
        return;
    /* Writers number the memo in order, so an index beyond the bytes read could only serve to waste memory. */
    if (!m->stack.count || index > offset_of(m) || index >= NONE)
        damaged(m);
    if (index == m->memo.count)
        vec_push(m->scratch, &m->memo, 0);
    vec_extend(m->scratch, &m->memo, index + 1);
    m->memo.at[index] = vec_last(&m->stack);
    unfinished *top = unfinished_top(m);
    if (top)
        top->memo = (uint32_t)index;
}

static void recall(machine *m, uint64_t index)
{
    if (m->result->cut_off)
        return;
    if (index >= m->memo.count)
        damaged(m);
    push(m, m->memo.at[index]);
}

/* Most of a file is references to the memo. This takes a run of them with its state in registers, and leaves whatever
 * is unusual to step(). */
ALWAYS_INLINE void recall_many(machine *m)
{
    const unsigned char *at = m->at, *end = m->end;
    const pickle_value *memo = m->memo.at;
    size_t remembered = m->memo.count;
    pickle_value *top = m->stack.at + m->stack.count, *limit = m->stack.at + m->stack.capacity;
    while (end - at > 4 && top < limit) {
        uint32_t index;
        if (*at == OP_BINGET && (index = at[1]) < remembered)
            at += 2;
        else if (*at == OP_LONG_BINGET && (index = load_u32(at + 1)) < remembered)
            at += 5;
        else
            break;
        *top++ = memo[index];
    }
    m->at = at;
    m->stack.count = (size_t)(top - m->stack.at);
}

/* Carries out one opcode. False after the last. */
ALWAYS_INLINE bool step(machine *m)
{
    const unsigned char *code = next_bytes(m, 1);
    if (!code)
        return false;
    /* clang-format off */
    switch (*code) {
    case OP_PROTO: next_number(m, 1); break;
    case OP_FRAME: next_number(m, 8); break;
    case OP_NONE: push(m, 0); break;
    case OP_NEWTRUE: push(m, pickle_value_of(PICKLE_BOOLEAN, 1)); break;
    case OP_NEWFALSE: push(m, pickle_value_of(PICKLE_BOOLEAN, 0)); break;
    case OP_BININT1: push(m, integer_value((int64_t)next_number(m, 1))); break;
    case OP_BININT2: push(m, integer_value((int64_t)next_number(m, 2))); break;
    case OP_BININT: push(m, integer_value((int32_t)next_number(m, 4))); break;
    case OP_LONG1: push_long(m, next_number(m, 1)); break;
    case OP_LONG4: push_long(m, next_number(m, 4)); break;
    case OP_BINFLOAT: push(m, real_value(__builtin_bswap64(next_number(m, 8)))); break;
    case OP_SHORT_BINUNICODE: case OP_SHORT_BINSTRING: case OP_SHORT_BINBYTES: push_text(m, next_number(m, 1)); break;
    case OP_BINUNICODE: case OP_BINSTRING: case OP_BINBYTES: push_text(m, next_number(m, 4)); break;
    case OP_BINUNICODE8: case OP_BINBYTES8: case OP_BYTEARRAY8: push_text(m, next_number(m, 8)); break;
    case OP_EMPTY_LIST: case OP_EMPTY_SET: push_empty(m, PICKLE_LIST); break;
    case OP_EMPTY_DICT: push_empty(m, PICKLE_DICT); break;
    case OP_EMPTY_TUPLE: push_tuple(m, pop(m, 0)); break;
    case OP_TUPLE1: case OP_TUPLE2: case OP_TUPLE3: push_tuple(m, pop(m, 1u + *code - OP_TUPLE1)); break;
    case OP_TUPLE: case OP_FROZENSET: push_tuple(m, pop_marked(m)); break;
    case OP_APPEND: add_items(m, PICKLE_LIST, pop(m, 1)); break;
    case OP_APPENDS: case OP_ADDITEMS: add_items(m, PICKLE_LIST, pop_marked(m)); break;
    case OP_SETITEM: add_items(m, PICKLE_DICT, pop(m, 2)); break;
    case OP_SETITEMS: add_items(m, PICKLE_DICT, pop_marked(m)); break;
    case OP_MEMOIZE: remember(m, m->memo.count); break;
    case OP_BINPUT: remember(m, next_number(m, 1)); break;
    case OP_LONG_BINPUT: remember(m, next_number(m, 4)); break;
    case OP_BINGET: recall(m, next_number(m, 1)); break;
    case OP_LONG_BINGET: recall(m, next_number(m, 4)); break;
    case OP_MARK:
        if (m->marks.count > PICKLE_MOST_DEPTH)
            refuse(m, "is nested more than 64 deep");
        vec_push(m->scratch, &m->marks, (uint32_t)m->stack.count);
        break;
    case OP_STOP:
        if (m->stack.count != 1 || m->marks.count)
            damaged(m);
        m->result->root = m->stack.at[0];
        return false;
    case OP_GLOBAL: case OP_STACK_GLOBAL: case OP_INST: case OP_OBJ: case OP_NEWOBJ: case OP_NEWOBJ_EX: case OP_REDUCE:
    case OP_BUILD: case OP_EXT1: case OP_EXT2: case OP_EXT4: case OP_PERSID: case OP_BINPERSID:
        refuse(m, "names a class or a function, which could run code, so it is refused and nothing in it was run");
    default: damaged(m);
    }
    /* clang-format on */
    return !m->result->cut_off;
}

bool is_pickle(slice head)
{
    return head.length >= 2 && (unsigned char)head.at[0] == OP_PROTO && head.at[1] >= 2 && head.at[1] <= 5;
}

const pickle *pickle_read(arena *owner, source *from, pickle_options options)
{
    pickle *result = NEW(owner, pickle);
    result->arena = owner;
    arena *scratch = arena_child(owner);
    machine m = {.result = result, .options = options, .source = from, .scratch = scratch, .mended.arena = scratch};
    add_container(&m, (container){0});
    vec_reserve(scratch, &m.window, WINDOW_BYTES);
    vec_reserve(scratch, &m.stack, BATCH);
    m.at = m.end = (const unsigned char *)m.window.at;
    do
        recall_many(&m);
    while (step(&m));
    arena_clear(scratch);
    return result;
}

bool pickle_was_cut_off(const pickle *from)
{
    return from->cut_off;
}

pickle_value pickle_root(const pickle *from)
{
    return from->root;
}

static pickle_items items_of(const pickle *from, pickle_value value, pickle_kind kind)
{
    const container *whole = &from->containers.at[pickle_kind_of(value) == kind ? value >> 32 : 0];
    return (pickle_items){whole->at, whole->count};
}

pickle_items pickle_list(const pickle *from, pickle_value list)
{
    return items_of(from, list, PICKLE_LIST);
}

pickle_items pickle_dict(const pickle *from, pickle_value dict)
{
    return items_of(from, dict, PICKLE_DICT);
}
