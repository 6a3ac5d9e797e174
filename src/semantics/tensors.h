/* An op's recorded arguments, parsed so that formulas can count its work. */
#ifndef OPL_SEMANTICS_TENSORS_H
#define OPL_SEMANTICS_TENSORS_H

#include "base/slice.h"

/* A fused kernel can take dozens of tensors. Those past the limit are left out. */
enum { MOST_TENSORS = 64, MOST_DIMENSIONS = 8 };

typedef struct {
    double sizes[MOST_DIMENSIONS];
    int rank;
    slice type;             /* As in semantics/shapes.h. It is empty if unknown. */
    unsigned element_bytes; /* 0 if the type is unknown. */
    double stored;          /* The elements in memory. An expanded tensor has fewer than its sizes say. */
} tensor;

typedef struct {
    tensor tensors[MOST_TENSORS]; /* In order, without the other arguments between them. */
    int count;
    slice values; /* Every argument has its position here, and a tensor's value is empty. */
} arguments;

/* The texts are as in a trace's attributes. */
void parse_arguments(arguments *out, slice shapes, slice strides, slice values);

/* Leaves out the tensors that have no dimension, such as a seed or a scale. */
void drop_single_numbers(arguments *given);

/* From `1, 2` or `[1, 2]`. The rank is negative if the text is anything else. */
tensor parse_numbers(slice list);

/* Empty if the argument has no recorded value. */
slice value_at(const arguments *given, int position);
double number_at(const arguments *given, int position, double otherwise);

/* The product of the sizes from one dimension up to another, which is left out. */
double size_of_dimensions(const tensor *of, int from, int to);

static inline double elements(const tensor *of)
{
    return size_of_dimensions(of, 0, of->rank);
}

static inline double stored_bytes(const tensor *of)
{
    return of->stored * of->element_bytes;
}

/* The bytes of the first `count` tensors, or of all if there are fewer. */
double argument_bytes(const arguments *given, int count);

/* The last size for 1, the one before it for 2, and 0 if there is no such dimension. */
static inline double from_end(const tensor *of, int back)
{
    return of->rank >= back ? of->sizes[of->rank - back] : 0;
}

static inline bool has_same_type(const tensor *a, const tensor *b)
{
    return a->type.length == b->type.length && (!a->type.length || !memcmp(a->type.at, b->type.at, a->type.length));
}

#endif
