/* The module that `opledger record` has a program load. NVTX and the OpenCL loader each load it when the program first
 * uses them, and it turns their calls into spans of the recorder. It must never change what the program does. See
 * docs/attaching.md. */
#ifndef OPL_ATTACH_ATTACH_H
#define OPL_ATTACH_ATTACH_H

#include <opledger/record.h>
#include <stdbool.h>

#define ENTRY_POINT __attribute__((visibility("default")))

/* Call first. Tells `opledger record` that the program uses this API; false if it is not running under that. */
bool attach_to(const char *api);

/* Call before each span, without the lock. Starts this process's capture if it has none, as in a forked child. */
void need_capture(void);
void note_capture(const char *text);

/* For the module's own tables. It is held across fork(). */
void attach_lock(void);
void attach_unlock(void);

#endif
