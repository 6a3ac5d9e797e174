/* opl_short_name(): lends the screens' shortening of kernel names to those who draw a table themselves. */
#include "api/boundary.h"
#include "semantics/kernel_name.h"

typedef struct {
    const char *kernel;
    opl_sink sink;
    void *payload;
    arena scratch;
} shortening;

static void shorten(void *context)
{
    shortening *call = context;
    slice name = slice_of(short_kernel_name(&call->scratch, call->kernel));
    if (call->sink(call->payload, name.at, name.length))
        fail(FAIL_CANCELLED, "the output could not be written");
}

opl_status opl_short_name(const char *kernel, opl_sink sink, void *payload, opl_error *error)
{
    shortening call = {kernel, sink, payload, {0}};
    opl_status status = api_call(shorten, &call, error);
    arena_clear(&call.scratch);
    return status;
}
