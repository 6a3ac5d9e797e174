#include "semantics/ascend.h"

#include "semantics/rule.h"

FIRST_MATCH_RULES(ascend_processes, {PROCESS_PYTHON, NAME_IS, "Python", "Python", "python3"},
                  {PROCESS_CANN, NAME_IS, "CANN", "CANN", "AI Core Freq"},
                  {PROCESS_HARDWARE, NAME_IS, "Ascend Hardware", "Ascend Hardware", "Overlap Analysis"},
                  {PROCESS_COLLECTIVES, NAME_IS, "HCCL|Communication", "HCCL", "HBM"});

enum { RUNS_ON_CORE = 1, TYPE_NOT_STATED };

/* The scheduler has dozens of other task types, for waiting, signalling and marking, and each release adds some. */
FIRST_MATCH_RULES(ascend_task_types,
                  {RUNS_ON_CORE, NAME_STARTS, "AI_|MIX_|KERNEL_|AICORE|AIVEC|AICPU|FFTS|DSA|DVPP|SIMT",
                   "AI_VECTOR_CORE", "MEM_WAIT_VALUE"},
                  {TYPE_NOT_STATED, NAME_IS_ANY_CASE, "Other|N/A|Unknown", "Other", "PLACE_HOLDER_SQE"});

/* Older files give every task the type "Other". There, a task that runs no kernel bears its true type as its name. */
FIRST_MATCH_RULES(
    ascend_task_names, {TASK_COPY, NAME_IS, ASCEND_COPY, ASCEND_COPY, "aclnnInplaceCopy_TensorMove"},
    {TASK_NOT_WORK, NAME_STARTS,
     "EVENT_|PROFILING_|PROFILER_|NOTIFY_|CAPTURE_|MEM_WAIT|MEM_WRITE|MODEL_|STREAM_|LABEL_|PLACE_HOLDER|WRITE_VALUE",
     "CAPTURE_WAIT", "MemSet"},
    {TASK_NOT_WORK, NAME_IS, "SDMA|Notify Wait|Notify Record|Write Value|RDMASend", "Notify Wait", "aclnnAddmm"});

FIRST_MATCH_RULES(ascend_collective_tasks,
                  {true, NAME_HOLDS_ANY_CASE, "hcom_|aivkernel", "hcom_allReduce__210_0_1", "allreduceAicpuKernel"});

FIRST_MATCH_RULES(ascend_communication_cores, {true, NAME_IS, "HCCL|COMMUNICATION", "HCCL", "AI_CORE"});

FIRST_MATCH_RULES(ascend_queue_rows, {true, NAME_STARTS, "Enqueue|Dequeue", "Dequeue@aclnnAddmm", "aten::dequantize"});

FIRST_MATCH_RULES(ascend_compilers,
                  {true, NAME_HOLDS_ANY_CASE, "opcompile", "aclopCompileAndExecute", "nvrtcCompileProgram"});

FIRST_MATCH_RULES(ascend_module_domains, {true, NAME_IS, "Module", "Module", "communication"});

FIRST_MATCH_RULES(ascend_capture_folders,
                  {true, NAME_FITS, "*_ascend_pt|PROF_*|device_%", "node_7_2026_ascend_pt", "device_logs"});

FIRST_MATCH_RULES(ascend_exports,
                  {EXPORT_OP_SUMMARY, NAME_FITS, "op_summary*.csv", "op_summary_2026.csv", "op_statistic.csv"},
                  {EXPORT_KERNEL_DETAILS, NAME_FITS, "kernel_details*.csv", "kernel_details.csv",
                   "operator_details.csv"},
                  {EXPORT_MSPROF_JSON, NAME_FITS, "msprof_*.json", "msprof_2026.json", "profiler_info.json"},
                  {EXPORT_MSPROF_DATABASE, NAME_FITS, "msprof_*.db", "msprof_2026.db", "analysis.db"},
                  {EXPORT_TRACE_VIEW, NAME_FITS, "trace_view*.json", "trace_view.json", "communication.json"},
                  {EXPORT_DATABASE, NAME_FITS, "ascend_pytorch_profiler*.db", "ascend_pytorch_profiler_3.db",
                   "ascend_pytorch_profiler.db-journal"});

bool ascend_domain_holds_modules(slice domain)
{
    return meaning_of(&ascend_module_domains, domain);
}

bool ascend_is_capture_folder(slice name)
{
    return meaning_of(&ascend_capture_folders, name);
}

ascend_export ascend_export_of(slice file_name)
{
    return meaning_of(&ascend_exports, file_name);
}

ascend_process ascend_process_of(slice name)
{
    return meaning_of(&ascend_processes, name);
}

task_kind ascend_task_of(slice name, slice type)
{
    task_kind by_name = meaning_of(&ascend_task_names, name);
    bool may_be_kernel = !type.length || meaning_of(&ascend_task_types, type);
    return by_name == TASK_KERNEL && !may_be_kernel ? TASK_NOT_WORK : by_name;
}

bool ascend_task_repeats_collective(slice name)
{
    return meaning_of(&ascend_collective_tasks, name);
}

bool ascend_core_is_communication(slice core)
{
    return meaning_of(&ascend_communication_cores, core);
}

bool ascend_is_queue_row(slice name)
{
    return meaning_of(&ascend_queue_rows, name);
}

bool ascend_is_compiler(slice name)
{
    return meaning_of(&ascend_compilers, name);
}

slice ascend_collective_type(slice name)
{
    const char *serial = slice_starts(name, "hcom_") ? slice_find(name, "__") : NULL;
    return serial ? slice_between(name.at, serial + 1) : name;
}

slice ascend_call_name(slice name)
{
    const char *layer_end = slice_find(name, "@");
    return layer_end ? slice_between(layer_end + 1, name.at + name.length) : name;
}
