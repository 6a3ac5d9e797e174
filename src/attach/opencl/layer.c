/* The entry points by which an OpenCL loader adds the module as a layer. */
#include <string.h>

#include "attach/opencl/opencl.h"

enum { CL_INVALID_VALUE = -30, CL_LAYER_API_VERSION = 0x4240, LAYER_VERSION = 100 };

opencl_function opencl_below[SLOT_COUNT];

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

ENTRY_POINT int32_t clInitLayer(uint32_t count, const opencl_function *below, uint32_t *count_out,
                                const opencl_function **table_out)
{
    static opencl_function table[SLOT_COUNT]; /* the loader passes what is left empty to the layer below */
    /* Added a second time, the layer would find itself below. */
    bool is_added = opencl_below[SLOT_CreateCommandQueue] != NULL;
    if (is_added || !below || !count_out || !table_out || count < SLOT_COUNT || !attach_to("opencl"))
        return CL_INVALID_VALUE;
    memcpy(opencl_below, below, sizeof opencl_below);
    hook_queues(table);
    hook_commands(table);
    *count_out = SLOT_COUNT;
    *table_out = table;
    return 0;
}
