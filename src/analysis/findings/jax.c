/* Remedies in JAX's words. A finding that is not listed keeps its general one. */
#include "analysis/findings/diagnosis.h"

static const struct {
    const char *code;
    const char *remedy; /* NULL where XLA has already done what the finding would advise. */
} remedies[] = {
    {"fusable_kernels", NULL},
    {"unfused_optimizer", NULL},
    {"layout_conversions", NULL},
    {"host_synchronisation",
     "Avoid float(), print() and block_until_ready() on a step's results, or read them a step late"},
    {"launch_bound", "Put the whole step under one jax.jit, or run several steps in a jax.lax.scan"},
    {"host_work", "Move that work under jax.jit or to another thread, or pass fewer arrays to each call"},
    {"compilation", "Keep shapes and static arguments the same; jax_explain_cache_misses says what changed"},
    {"cold_start", "Run a few steps before you measure or serve, and set jax_compilation_cache_dir"},
    {"data_loading", "Load batches on other threads, and jax.device_put the next while this one runs"},
    {"pageable_copies", "Call jax.device_put on the next batch while this one runs"},
    {"exposed_copies", "Keep arrays on the device, or start their jax.device_put a step earlier"},
    {"allocation", "Leave XLA_PYTHON_CLIENT_PREALLOCATE on, and donate the state with donate_argnums"},
    {"recompute", "Use jax.checkpoint on fewer layers, or with policy=dots_saveable, if memory allows"},
    {"unfused_attention", "Use jax.nn.dot_product_attention with implementation=\"cudnn\", or a Pallas kernel"},
    {"low_tensor_core_use", "Compute in jnp.bfloat16, or set jax_default_matmul_precision to \"tensorfloat32\""},
    {"misaligned_shapes", "Pad the matrices' sizes to multiples of 16, or of 128 on a TPU"},
    {"exposed_communication", "Shard so that less is exchanged or, on a GPU, turn on XLA's latency hiding scheduler"},
};

const char *remedy_for_jax(const finding *general)
{
    for (size_t i = 0; i < COUNT_OF(remedies); i++)
        if (!strcmp(general->code, remedies[i].code))
            return remedies[i].remedy;
    return general->remedy;
}
