/* The exporter before Kineto wrote no categories. Ops are in the process "CPU functions". With use_cuda=True, each op
 * also has a row in "CUDA functions", whose tid is the device, and a flow that leads there.
 *
 * Such a row is not a kernel. It is the time between two CUDA events that were recorded around the op, so the rows nest
 * as their ops do. To count nothing twice, each instant goes to the innermost row, as in PyTorch's "self CUDA time". */
#include "base/sort.h"
#include "read/kineto/kineto.h"
#include "read/trace_event/batch.h"

#define DEVICE_PROCESS "CUDA functions"

static taking take_interval(event_batch *batch, const json_record *record, slice category)
{
    if (category.length)
        return NOT_TAKEN;
    if (slice_is(batch->pid, "CPU functions")) {
        add_host_span(batch, record, SPAN_OP, 0);
    } else if (slice_is(batch->pid, DEVICE_PROCESS)) {
        loose_event *row = add_loose_event(batch, record, LOOSE_INTERVAL);
        if (row)
            row->task_type = names_add(batch->set.trace->names, slice_of(DEVICE_PROCESS));
    } else {
        return NOT_TAKEN;
    }
    return TAKEN_AS_PROOF;
}

static int compare_rows(const void *a, const void *b, const void *context)
{
    (void)context;
    const loose_event *x = a, *y = b;
    if (x->tid != y->tid)
        return COMPARE(x->tid, y->tid);
    return x->start_ns != y->start_ns ? COMPARE(x->start_ns, y->start_ns) : COMPARE(y->end_ns, x->end_ns);
}

typedef struct {
    trace *trace;
    const flow_index *flows;
    VEC(const loose_event *) open;
    int64_t given_until_ns;
} row_cutter;

/* Gives the time up to `until_ns` to the innermost rows that are open in it. */
static void advance(row_cutter *cutter, int64_t until_ns)
{
    while (cutter->open.count && cutter->given_until_ns < until_ns) {
        const loose_event *row = vec_last(&cutter->open);
        int64_t end_ns = MIN(row->end_ns, until_ns);
        if (end_ns > cutter->given_until_ns) {
            device_event piece = event_between(cutter->given_until_ns, end_ns);
            uint32_t op = flow_origin(cutter->flows, row);
            piece.name = row->name;
            piece.device = row->tid >= 0 && row->tid <= INT32_MAX ? (int32_t)row->tid : 0;
            piece.names_launch_span = op != NONE;
            piece.launch_span = op != NONE ? op : 0;
            trace_add_event(cutter->trace, piece);
            cutter->given_until_ns = end_ns;
        }
        cutter->open.count -= row->end_ns <= until_ns;
    }
    cutter->given_until_ns = until_ns;
}

static void finish(const reading *job, event_set *rank)
{
    trace *whole = rank->trace;
    whole->module_hint = "record with `torch.profiler.profile(with_stack=True)`";
    whole->op_hint = "record with `torch.profiler.profile`";
    VEC(loose_event) rows = {0};
    EACH(each, &rank->loose)
        if (each->kind == LOOSE_INTERVAL && slice_is(name_slice(whole->names, each->task_type), DEVICE_PROCESS))
            vec_push(job->arena, &rows, *each);
    vec_sort(job->arena, &rows, compare_rows, NULL);
    row_cutter cutter = {.trace = whole, .flows = index_flows(rank, true)};
    EACH(row, &rows) {
        advance(&cutter, row->start_ns);
        vec_push(job->arena, &cutter.open, row);
        if (row == &vec_last(&rows) || row[1].tid != row->tid) {
            advance(&cutter, INT64_MAX);
            cutter.open.count = 0;
        }
    }
    note_unused_intervals(rank, rows.count);
    trace_note_at(whole, ANOMALY_TIMED_AROUND_OPS, 0, (int64_t)rows.count, -1);
}

const dialect legacy_dialect = {.take_interval = take_interval, .flow_category = "cpu_to_", .finish = finish};
