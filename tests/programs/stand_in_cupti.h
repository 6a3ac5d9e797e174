/* What a test's program tells the stand-in for libcupti, in place of a driver. */
#ifndef STAND_IN_CUPTI_H
#define STAND_IN_CUPTI_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    void (*name_call)(uint32_t domain, uint32_t id, const char *name);
    /* It is kept only if its kind, or its call, is enabled. A device is remembered, to be dumped again. */
    void (*record)(const void *bytes, size_t size);
    void (*make_node)(uint64_t node, uint64_t original);
    void (*drop)(size_t count);
    /* While work is unfinished, buffers come back only at a forced flush. */
    void (*hold_buffers)(int holds);
    /* As another profiler in the process would. Gives CUPTI's result. */
    int (*subscribe_other)(int subscribes);
    /* The processor time spent in the client's two callbacks for buffers. */
    int64_t (*client_ns)(void);
} stand_in_driver;

extern const stand_in_driver stand_in;

#endif
