/* The module that `opledger record` has a program load. NVTX, CUDA's driver and the OpenCL loader each load it when the
 * program first uses them, and it hands what they tell to the recorder. It must never change what the program does. See
 * docs/attaching.md. */
#ifndef OPL_ATTACH_ATTACH_H
#define OPL_ATTACH_ATTACH_H

#include <opledger/record.h>
#include <stdbool.h>

#define ENTRY_POINT __attribute__((visibility("default")))

/* Call first. Tells `opledger record` that the program uses this API; false if it is not running under that. */
bool attach_to(const char *api);

/* Makes an empty file in the folder of `opledger record`. True if none of the command's processes had made it yet. */
bool leave_marker(const char *name);

/* Call before each span, without the lock. Starts this process's capture if it may have one and has none, as in a
 * forked child. */
void need_capture(void);
void note_capture(const char *text);

/* For the window, in this order. Between the last two the capture takes no spans, but still what CUPTI holds. */
void allow_capture(void);
void close_own_capture(void);
void stop_own_capture(void);

/* A detached thread that takes none of the program's signals. Gives 0 or an errno value. */
int start_thread(void *(*run)(void *));

/* Until a time of opl_now_ns(). */
void sleep_until(int64_t time_ns);

/* For the module's own tables. It is held across fork(). */
void attach_lock(void);
void attach_unlock(void);

#endif
