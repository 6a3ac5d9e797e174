/* Gives a snapshot's frames the names that a trace would, and applies the rules of link/sources.c to each stack. */
#include "link/memory/stacks.h"

#include <inttypes.h>

#include "semantics/frame.h"
#include "semantics/memory_frame.h"

typedef struct {
    name_id name; /* Of a native frame, the backward node that it names, or 0. */
    name_id package;
    uint32_t kind; /* A frame_kind, or 0 until the frame is met. */
    uint32_t purposes;
} frame_meaning;

struct stack_reader {
    snapshot *whole;
    frame_meaning *frames;
    stack_meaning *stacks;
    text name, spelling;
    u32_vec users;
};

stack_reader *stack_reader_new(arena *owner, snapshot *whole)
{
    stack_reader *made = NEW(owner, stack_reader);
    *made = (stack_reader){.whole = whole,
                           .frames = NEW_ARRAY(owner, frame_meaning, whole->frames.count),
                           .stacks = NEW_ARRAY(owner, stack_meaning, whole->stacks.count),
                           .name = {.arena = owner},
                           .spelling = {.arena = owner}};
    return made;
}

static slice frame_name(stack_reader *reader, slice file, const snapshot_frame *frame)
{
    reader->name.count = 0;
    text_add_slice(&reader->name, file);
    text_printf(&reader->name, "(%" PRId64 "): %s", frame->line, name_text(reader->whole->names, frame->function));
    return text_slice(&reader->name);
}

static const frame_meaning *meaning_of_frame(stack_reader *reader, uint32_t row)
{
    frame_meaning *known = &reader->frames[row];
    if (known->kind)
        return known;
    names *pool = reader->whole->names;
    const snapshot_frame *frame = &reader->whole->frames.at[row];
    slice file = name_slice(pool, frame->file), function = name_slice(pool, frame->function);
    if (is_native_frame(file, frame->line)) {
        *known = (frame_meaning){.name = names_add(pool, native_frame_node(function)),
                                 .kind = FRAME_BUILT_IN,
                                 .purposes = native_frame_runs_backward(function) ? PURPOSE_BACKWARD : 0};
        return known;
    }
    /* The whole path shows best whose file it is, but the rules for Python's own plumbing know its short name. */
    slice name = frame_name(reader, file, frame);
    known->kind = frame_kind_of(name, &reader->spelling);
    known->package = names_add(pool, frame_package(name, &reader->spelling));
    name = frame_name(reader, without_installation(file), frame);
    known->kind = frame_kind_of(name, &reader->spelling) == FRAME_PLUMBING ? FRAME_PLUMBING : known->kind;
    known->purposes = python_frame_purposes(name, &reader->spelling);
    known->name = names_add(pool, name);
    return known;
}

const stack_meaning *meaning_of_stack(stack_reader *reader, uint32_t stack)
{
    stack_meaning *known = &reader->stacks[stack];
    if (known->is_read)
        return known;
    const snapshot *whole = reader->whole;
    name_id node = 0, users_package = 0;
    bool is_in_self_contained = false;
    reader->users.count = 0;
    for (uint32_t at = whole->stacks.at[stack].count; at--;) {
        const frame_meaning *frame =
            meaning_of_frame(reader, whole->stack_frames.at[whole->stacks.at[stack].first + at]);
        /* An import also runs a top level, so only the outermost frame can be a start. */
        known->purposes |= known->root ? frame->purposes & ~(unsigned)PURPOSE_START : frame->purposes;
        if (frame->kind == FRAME_BUILT_IN) {
            node = frame->name ? frame->name : node;
            continue;
        }
        bool is_script = !known->root && frame->kind == FRAME_LIKELY_LIBRARY &&
                         is_top_level_frame(name_slice(whole->names, frame->name));
        bool may_be_users = frame->kind == FRAME_USER || frame->kind == FRAME_LIKELY_LIBRARY;
        known->root = known->root ? known->root : frame->name;
        is_in_self_contained |= frame->kind == FRAME_SELF_CONTAINED;
        if (is_script || (frame->kind == FRAME_USER && !is_in_self_contained) ||
            (may_be_users && frame->package == users_package)) {
            users_package = frame->package;
            known->source = (code_source){frame->name, 0};
            vec_push(reader->name.arena, &reader->users, frame->name);
        } else if (frame->kind != FRAME_PLUMBING) {
            known->source.library = frame->name;
        }
    }
    for (size_t low = 0, high = reader->users.count; low + 1 < high; low++, high--) {
        uint32_t outer = reader->users.at[low];
        reader->users.at[low] = reader->users.at[high - 1];
        reader->users.at[high - 1] = outer;
    }
    known->stack = name_of_stack(whole->names, &reader->users, &reader->spelling);
    known->source.library = known->source.library ? known->source.library : node;
    known->is_read = true;
    return known;
}
