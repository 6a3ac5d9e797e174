/* What the readers of an export's tables share. */
#ifndef OPL_READ_NSYS_EXPORT_H
#define OPL_READ_NSYS_EXPORT_H

#include "read/nsys/nsys.h"
#include "read/nvtx_ranges.h"
#include "read/string_ids.h"

typedef struct {
    int64_t key; /* a global id without its thread bits */
    trace *trace;
} nsys_process;

typedef struct {
    int64_t pid, cuda_device;
} cuda_device_key;

typedef struct {
    reading *job;
    database *database;
    string_ids *strings;
    MAP(nsys_process) processes;
    MAP(struct nsys_gpu {
        int64_t id, cuda_device;
        const char *name;
        device_properties properties;
    }) gpus;
    MAP(struct cuda_device {
        cuda_device_key key;
        int64_t gpu;
    }) cuda_devices;
    nvtx_meanings labels;
    text scratch;
} nsys_export;

/* The process of a globalPid or globalTid; a null one stands for the first process. */
trace *nsys_process_of(nsys_export *file, int64_t global_id);

/* Adds a span with the times in a row's first two columns, on the thread of a globalTid. */
void nsys_add_span(trace *process, int64_t global_tid, database_row row, span added);

/* CUDA numbers the devices that a process sees, but metrics and names go by the machine's own numbers. */
int32_t nsys_physical_gpu(nsys_export *file, trace *process, int64_t cuda_device);

void nsys_read_calls(nsys_export *file);
void nsys_read_ranges(nsys_export *file);
void nsys_read_device_work(nsys_export *file);
void nsys_read_waits(nsys_export *file); /* After the calls. */
void nsys_read_metrics(nsys_export *file);

#endif
