/* Reads a snapshot's stacks: whose code each frame is, and what the whole was doing. Each is read once. */
#ifndef OPL_LINK_MEMORY_STACKS_H
#define OPL_LINK_MEMORY_STACKS_H

#include "link/memory/history.h"

typedef struct {
    code_source source; /* Without a library's frame, it has the backward node that the C++ frames name. */
    name_id stack;
    name_id root; /* The outermost Python frame, or 0 without any. */
    uint32_t purposes;
    bool is_read;
} stack_meaning;

typedef struct stack_reader stack_reader;

stack_reader *stack_reader_new(arena *owner, snapshot *whole);
const stack_meaning *meaning_of_stack(stack_reader *reader, uint32_t stack);

#endif
