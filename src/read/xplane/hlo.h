/* The compiled programs that a capture embeds: each instruction's scope path and work, and the order in which they run.
 * Texts are ids in the pool that read_hlo() is given. */
#ifndef OPL_READ_XPLANE_HLO_H
#define OPL_READ_XPLANE_HLO_H

#include "semantics/kernel_class.h"

typedef enum {
    HLO_SILENT,    /* It starts nothing on a GPU, as a tuple or a parameter. */
    HLO_GENERATED, /* XLA wrote its kernel, which has the name of the instruction or of an earlier one just like it. */
    HLO_LIBRARY,   /* It calls cuBLAS or the like, whose kernels have names of their own. */
    HLO_COPY,
    HLO_COLLECTIVE,
} hlo_role;

typedef struct {
    name_id name, path;
    name_id shape, operand_shapes; /* As users read them: bfloat16[8, 64]. */
    name_id type;                  /* Of a product's first operand, or else of the result. */
    uint32_t computation;
    uint32_t position;    /* In the schedule, or NONE. */
    uint32_t fused_count; /* With the shape, this tells instructions that cannot share a kernel. */
    int64_t flops, bytes; /* 0 where they cannot be told. */
    hlo_role role;
    kernel_class work_class;
} hlo_instruction;

typedef struct {
    VEC(hlo_instruction) instructions;
    MAP(struct {
        name_id name; /* An instruction's, both as it is and as its kernel's: fusion.1 and fusion_1. */
        uint32_t instruction;
    }) by_name;
    u32_vec schedule; /* The instructions that are not silent. A loop's body stands once. */
    bool has_backward;
} hlo_program;

/* Takes an HloProto. Returns NULL if it is damaged. */
hlo_program *read_hlo(arena *owner, names *words, slice message);

static inline uint32_t find_instruction(const hlo_program *program, name_id name)
{
    uint32_t row = map_find(&program->by_name, &name);
    return row == NONE ? NONE : program->by_name.at[row].instruction;
}

#endif
