/* libopledger_record: gives a runtime, VM or server a ledger of its own. See docs/recorder.md.
 *
 * Every call may be made from any thread, at any time, with or without a capture, but not from a signal handler. Calls
 * that return int give 0 or an errno value; the others leave errno alone. Option structs begin with their size and grow
 * only at the end; zero is each field's default. Text is copied. */
#ifndef OPLEDGER_RECORD_H
#define OPLEDGER_RECORD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define OPL_RECORD_API __attribute__((visibility("default")))

/* ---- Spans ---- */

typedef enum { OPL_MODULE, OPL_OP, OPL_RANGE, OPL_STEP, OPL_REQUEST } opl_kind;

/* Valid for the life of the process. On failure opl_intern() gives 0, which is a usable name. */
typedef uint32_t opl_name;
OPL_RECORD_API opl_name opl_intern(const char *text);

/* A span belongs to every capture that is open when it begins; inside a request, to those that were open when the
 * request began. Begin and end pair up even while no capture is open. A module's name is one part of a path. */
OPL_RECORD_API void opl_begin(opl_kind kind, opl_name name);
OPL_RECORD_API void opl_end(void);

/* For names that keep changing: nothing is retained. */
OPL_RECORD_API void opl_begin_text(opl_kind kind, const char *text);

/* Begins an op for work of the runtime's own, such as `runtime::allocate`. `bytes` may be 0. */
typedef enum { OPL_ALLOCATE, OPL_LOAD_CONSTANT, OPL_RESHAPE, OPL_DEVICE_COPY } opl_runtime_op;
OPL_RECORD_API void opl_begin_runtime(opl_runtime_op op, uint64_t bytes);

/* A range that need not nest, and can end on any thread: give it the opl_now_ns() of its start. */
OPL_RECORD_API void opl_range_since(const char *text, int64_t start_ns);

/* The host clock of recordings: CLOCK_MONOTONIC. */
OPL_RECORD_API int64_t opl_now_ns(void);

/* ---- Details of the thread's innermost span. They cost nearly nothing unless a capture wants them. ---- */

/* Whether a capture wants them. Test this before work that only prepares details. */
OPL_RECORD_API int opl_wants_details(void);

/* The next tensor argument, as in float32[1, 64, 56, 56]. */
OPL_RECORD_API void opl_add_tensor(const char *type, const int64_t *sizes, size_t dimensions);

/* The keys "device" and "hash" have columns of their own; others, such as "layout", are shown together. */
OPL_RECORD_API void opl_set_attribute(const char *key, const char *text);

/* An amount that adds up over calls, as a column of `ops`. */
OPL_RECORD_API void opl_set_count(const char *name, int64_t amount);

/* Call the first in a forward op, and give its result to the second in the op that is its backward pass. That op and
 * all inside it then count as the backward phase of the forward op's module. */
OPL_RECORD_API uint64_t opl_link_forward(void);
OPL_RECORD_API void opl_link_backward(uint64_t link);

/* An allocation, or with negative `bytes` its release. `device` is a number from opl_device_add(), or -1 for the host.
 */
OPL_RECORD_API void opl_note_memory(int device, const void *address, int64_t bytes);

/* A fact about the process, such as its executor, for every capture from now on. */
OPL_RECORD_API void opl_set_configuration(const char *key, const char *text);

/* ---- Requests that change threads ---- */

typedef struct opl_request opl_request;

/* Keeps the thread's request in flight until the result has been given, once, to opl_request_resume(). That begins a
 * span, to be closed by opl_end(), in which its thread works for the request. Both take NULL for no request. */
OPL_RECORD_API opl_request *opl_request_hand_off(void);
OPL_RECORD_API void opl_request_resume(opl_request *request);

/* ---- Device time. record_devices.h has ready-made timers for OpenCL and CUDA. ---- */

/* In nanoseconds; 0 where the device does not tell. This struct has no size field, so it never changes. */
typedef struct {
    int64_t queued_ns, start_ns, end_ns;
} opl_device_times;

/* A token stands for one piece of work. The recorder asks for its times later, from another thread. */
typedef struct {
    size_t size;
    void *context;
    /* Must not block. 1: *times is filled; 0: not finished yet; -1: it will never be known. */
    int (*collect)(void *context, void *token, opl_device_times *times);
    void (*release)(void *context, void *token); /* once for each token; may be NULL */
    /* Nonzero if the times are those of opl_now_ns(). Else the clock is calibrated from `queued_ns`, which must then
     * fall within the launch. */
    int on_host_clock;
    int : 32; /* takes up the padding, so that a later field makes `size` larger */
} opl_timer;

/* A device's number, for the life of the process, or -1. With no timer its work is timed by the host clock: it runs
 * from opl_launch_begin() to opl_launch_end(). */
OPL_RECORD_API int opl_device_add(const char *name, const opl_timer *timer);

typedef enum { OPL_KERNEL, OPL_COPY_TO_DEVICE, OPL_COPY_TO_HOST, OPL_COPY_ON_DEVICE, OPL_FILL } opl_work_kind;

typedef struct {
    size_t size;
    int device;
    opl_work_kind kind;
    opl_name name; /* a copy or fill needs none */
    uint32_t stream;
    uint64_t bytes;
    void *token;
} opl_work;

/* Put these around the call that gives a device its work. The first says whether the launch is being recorded; if not,
 * no token need be made. Give the second NULL if there is no work after all. */
OPL_RECORD_API int opl_launch_begin(opl_name call);
OPL_RECORD_API void opl_launch_end(const opl_work *work);

/* ---- Captures ---- */

typedef struct opl_capture opl_capture;

/* Collectors fill arrays of these, so the struct never changes. */
typedef struct {
    opl_name name;
    int64_t amount;
} opl_count;

/* A plug-in that measures each op. start() and stop() run on the op's thread, and on several threads at once. */
typedef struct {
    size_t size;
    void *context;
    /* Once for each capture; `devices` names those added so far. Nonzero leaves the collector out: say why with
     * opl_capture_note(). Do not keep `capture`. At most 16 collectors measure one op. */
    int (*initialise)(void **state, void *context, opl_capture *capture, const char *const *devices,
                      size_t device_count);
    void *(*start)(void *state);                                                  /* a token, or NULL to skip this op */
    size_t (*stop)(void *state, void *token, opl_count *counts, size_t capacity); /* how many it filled */
    void (*release)(void *state); /* when the capture has stopped and the last op that it measures has ended */
} opl_collector;

enum { OPL_OMIT_DETAILS = 1, OPL_OMIT_DEVICE_TIME = 2 };

/* A span is recorded once, with everything that any open capture asks for. */
typedef struct {
    size_t size;
    unsigned omit;
    int stop_wait_ms;    /* how long stopping waits for requests and device work. 0: 1000; negative: not at all */
    size_t buffer_bytes; /* the most that may wait to be written; beyond it spans are lost, and counted. 0: 128 MiB */
    const char *perf_events; /* such as "task-clock,page-faults,cycles" */
    const char *papi_events; /* such as "PAPI_TOT_CYC" */
    const opl_collector *const *collectors;
    size_t collector_count;
} opl_capture_options;

OPL_RECORD_API int opl_capture_start(opl_capture **out, const char *path, const opl_capture_options *options);

/* In any order. Always frees the handle. Nonzero if the file could not be written whole; what it has is readable. */
OPL_RECORD_API int opl_capture_stop(opl_capture *capture);

/* A warning for whoever reads the recording, such as a counter that could not be opened. */
OPL_RECORD_API void opl_capture_note(opl_capture *capture, const char *text);

typedef struct {
    size_t size;
    int warm_up_runs; /* 0: 3; negative: none */
    int runs;         /* 0: 10 */
    const opl_capture_options *capture;
} opl_profile_options;

/* Warms the function up, then records each measured run of it as a step. */
OPL_RECORD_API int opl_profile(const char *path, void (*function)(void *payload), void *payload,
                               const opl_profile_options *options);

#ifdef __cplusplus
}
#endif

#endif
