/* What the names of kernels and their ops say about how well the work is done. Findings rest on these. A look-up tries
 * every rule, so keep the answer for each name id. */
#ifndef OPL_SEMANTICS_KERNEL_TRAITS_H
#define OPL_SEMANTICS_KERNEL_TRAITS_H

#include <stdint.h>

#include "base/slice.h"

typedef enum {
    WORK_SOFTMAX = 1 << 0,
    WORK_LOG_SOFTMAX = 1 << 1, /* It has the bit above too, but belongs to a loss and not to attention. */
    WORK_BATCHED_PRODUCT = 1 << 2,
    WORK_MANY_TENSORS = 1 << 3, /* One kernel updates many parameters. */
    WORK_EAGER = 1 << 4,        /* One of PyTorch's own ops or kernels, which a compiler can fuse. */
    WORK_ALIGNED_1 = 1 << 5,    /* A product that loads one element at a time. */
    WORK_ALIGNED_2 = 1 << 6,
    WORK_ALIGNED_FULLY = 1 << 7,
    WORK_IMAGE_LAYOUT = 1 << 8, /* It converts between channels first and channels last. */
    WORK_BATCH_NORM = 1 << 9,
    WORK_DEPTHWISE = 1 << 10, /* PyTorch's own depthwise convolution, which it runs only with channels first. */
    WORK_CHANNELS_LAST = 1 << 11,
    WORK_READS_SCALAR = 1 << 12,   /* The op behind .item(), and behind a tensor in an `if`. */
    WORK_CASTS = 1 << 13,          /* An op that copies a tensor into another type or order. */
    WORK_MATH_ATTENTION = 1 << 14, /* Only scaled_dot_product_attention's slow fallback has this op. */
    WORK_LARGE_TENSOR_CORES =
        1 << 15, /* Only Hopper and later run it, whose tensor cores far outrun their plain loads. */
} work_trait;

/* For a kernel's name or an op's. */
unsigned work_traits(slice name);

/* The larger of a product's inner and last sizes that is no whole number of the 16 bytes that tensor cores load at
 * once. It is 0 if there is none, and for any other op. `shapes` are as in a trace's attributes. */
int64_t misaligned_size(slice op, slice shapes);

#endif
