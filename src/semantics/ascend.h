/* What the names in an Ascend capture mean. A look-up tries every rule, so keep the answer where names recur. */
#ifndef OPL_SEMANTICS_ASCEND_H
#define OPL_SEMANTICS_ASCEND_H

#include "semantics/device_task.h"

#define ASCEND_COPY "MEMCPY_ASYNC"
#define ASCEND_WAIT "Notify_Wait" /* The part of a collective that waits for a peer. */

/* The processes of trace_view.json. */
typedef enum { PROCESS_OTHER, PROCESS_PYTHON, PROCESS_CANN, PROCESS_HARDWARE, PROCESS_COLLECTIVES } ascend_process;

ascend_process ascend_process_of(slice name);

/* For a task of trace_view.json, with its "Task Type". Only copies and what runs on a core are work. */
task_kind ascend_task_of(slice name, slice type);

/* Whether a task that shares a collective's connection is that collective again, and not work beside it. */
bool ascend_task_repeats_collective(slice name);

/* Whether the "Accelerator Core" of a row of kernel_details.csv makes it a collective. */
bool ascend_core_is_communication(slice core);

/* Whether a host row without a type belongs to the task queue, and so is no op. */
bool ascend_is_queue_row(slice name);

/* Whether an MSTX range of this domain is a module. */
bool ascend_domain_holds_modules(slice domain);

/* Whether a folder of this name holds one capture. */
bool ascend_is_capture_folder(slice name);

/* The files in which a capture is exported, from the poorest to the richest. */
typedef enum {
    EXPORT_NONE,
    EXPORT_OP_SUMMARY,
    EXPORT_KERNEL_DETAILS,
    EXPORT_MSPROF_JSON,
    EXPORT_MSPROF_DATABASE,
    EXPORT_TRACE_VIEW,
    EXPORT_DATABASE,
} ascend_export;

ascend_export ascend_export_of(slice file_name);

/* Whether a call that compiles belongs to Ascend's op compiler. */
bool ascend_is_compiler(slice name);

/* Gives hcom_allReduce_ for hcom_allReduce__210_0_1, where the rest numbers the call. Other names stay whole. */
slice ascend_collective_type(slice name);

/* Gives aclrtMemcpy for AscendCL@aclrtMemcpy. */
slice ascend_call_name(slice name);

#endif
