/* What the parts of the OpenCL layer share. OpenCL's handles are void *. */
#ifndef OPL_ATTACH_OPENCL_OPENCL_H
#define OPL_ATTACH_OPENCL_OPENCL_H

#include "attach/attach.h"
#include "attach/opencl/slots.h"

typedef void (*opencl_function)(void);
typedef int32_t opencl_query(void *object, uint32_t what, size_t size, void *value, size_t *size_out);
typedef int32_t opencl_action(void *object);

/* The next layer, or the driver. */
extern opencl_function opencl_below[SLOT_COUNT];

/* The layer's own version of clF is named on_F, which also gives the type of the one below. */
#define BELOW(function) ((__typeof__(on_##function) *)opencl_below[SLOT_##function])
#define HOOK(table, function) ((table)[SLOT_##function] = (opencl_function)on_##function)
#define ACT(function, object) ((opencl_action *)opencl_below[SLOT_##function])(object)
#define QUERY(function, object, what, size, value)                                                                     \
    (!((opencl_query *)opencl_below[SLOT_##function])(object, what, size, value, NULL))

/* queues.c */
void hook_queues(opencl_function *table);
bool place_on_queue(opl_work *work, void *queue); /* sets its device and stream, if the queue is timed */
void flush_queues(void);

/* events.c. The recorder takes over one reference to each event that is given to it as a token. */
extern const opl_timer event_timer;
void expect_event(void);
void start_timing(void);
void finish_timing(void); /* waits a while for unfinished commands; the driver is not called afterwards */

/* commands.c */
void hook_commands(opencl_function *table);

#endif
