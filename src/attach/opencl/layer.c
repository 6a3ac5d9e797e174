/* The entry points by which an OpenCL loader adds the module as a layer. ocl-icd and older Khronos loaders call
 * clInitLayer(); since 2026 the Khronos loader calls only clInitLayerWithProperties(), and clDeinitLayer() at its end.
 */
#include <string.h>

#include "attach/opencl/opencl.h"

enum { CL_INVALID_VALUE = -30, CL_LAYER_API_VERSION = 0x4240, LAYER_VERSION = 100 };

opencl_function opencl_below[SLOT_COUNT];
static bool is_added;

ENTRY_POINT int32_t clGetLayerInfo(uint32_t what, size_t size, void *value, size_t *size_out)
{
    uint32_t version = LAYER_VERSION;
    if (what != CL_LAYER_API_VERSION || (value && size < sizeof version))
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, &version, sizeof version);
    if (size_out)
        *size_out = sizeof version;
    return 0;
}

static int32_t add_layer(uint32_t count, const opencl_function *below, uint32_t *count_out,
                         const opencl_function **table_out)
{
    static opencl_function table[SLOT_COUNT]; /* the loader passes what is left empty to the layer below */
    /* Added a second time, the layer would find itself below. */
    if (is_added || !below || !count_out || !table_out || count < SLOT_COUNT || !attach_to("opencl"))
        return CL_INVALID_VALUE;
    memcpy(opencl_below, below, sizeof opencl_below);
    is_added = true;
    start_timing();
    hook_queues(table);
    hook_commands(table);
    *count_out = SLOT_COUNT;
    *table_out = table;
    return 0;
}

ENTRY_POINT int32_t clInitLayer(uint32_t count, const opencl_function *below, uint32_t *count_out,
                                const opencl_function **table_out)
{
    return add_layer(count, below, count_out, table_out);
}

ENTRY_POINT int32_t clInitLayerWithProperties(uint32_t count, const opencl_function *below, uint32_t *count_out,
                                              const opencl_function **table_out, const uint64_t *properties)
{
    (void)properties; /* none is defined yet */
    return add_layer(count, below, count_out, table_out);
}

/* The loader unloads the drivers next, which can be long before the program ends. It may itself be loaded again. */
ENTRY_POINT int32_t clDeinitLayer(void)
{
    finish_timing();
    is_added = false;
    return 0;
}
