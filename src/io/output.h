/* Text on its way out, handed on in pieces so that a large output is never held whole. */
#ifndef OPL_IO_OUTPUT_H
#define OPL_IO_OUTPUT_H

#include "base/text.h"

typedef struct {
    text text;
    void (*deliver)(void *context, slice bytes); /* may fail; NULL keeps everything in `text` */
    void *context;
} output;

static inline void output_flush(output *to)
{
    if (to->deliver && to->text.count) {
        to->deliver(to->context, text_slice(&to->text));
        to->text.count = 0;
    }
}

static inline void output_flush_if_full(output *to)
{
    if (to->text.count >= 64 << 10)
        output_flush(to);
}

#endif
