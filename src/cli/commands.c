/* Every command, with its help. Those that only show a view of the library share run_view(). */
#include "cli.h"

#define WHERE "Where the time went"
#define RECORD "Recording"
#define ELSEWHERE "Take it elsewhere"
#define TRUST "Trust in the trace"

const command commands[] = {
    {"summary", WHERE, run_view, TAKES_USUAL, "PATH...", "one screen on a typical step (the default)",
     "As CSV or JSON: one row for each rank and device.",
     "opledger trace.json.gz\nopledger summary --steps 10- traces/"},
    {"findings", WHERE, run_view, TAKES_READING | TAKES_TABLE | TAKES(RANK) | TAKES(STEPS), "PATH...",
     "why the step is slow, and what each fix could save",
     "Findings come by the most that each could save in a step. Savings overlap, so they do not add up.",
     "opledger findings trace.json.gz"},
    {"layers", WHERE, run_view, TAKES_USUAL | TAKES(BY) | TAKES(PEAK_TFLOPS), "PATH...",
     "time by module: forward, backward, recompute, optimizer",
     "The screen is a tree with inclusive totals. CSV and JSON rows exclude their children, so they add up.\n--by: "
     "rank, step.",
     "opledger layers trace.json.gz\nopledger layers --phase backward --module '*Attention*' trace.json.gz\n"
     "opledger layers --scopes python trace.json.gz"},
    {"ops", WHERE, run_view, TAKES_USUAL | TAKES(BY) | TAKES(PEAK_TFLOPS), "PATH...",
     "host and device time by framework op",
     "--by: module, phase, shapes, kernel, kernels (all that one call launched), device, hash, attributes, rank, step.",
     "opledger ops trace.json.gz\nopledger ops --by module,shapes --format csv trace.json.gz"},
    {"kernels", WHERE, run_view, TAKES_USUAL | TAKES(BY) | TAKES(RAW), "PATH...",
     "device time by kernel, or each kernel with its op",
     "--by: class (in place of names), module, phase, op, shapes, rank, step.",
     "opledger kernels trace.json.gz\nopledger kernels --raw --steps 3 --format csv trace.json.gz"},
    {"steps", WHERE, run_view, TAKES_USUAL, "PATH...", "each step of each rank",
     "A kernel belongs to the step in which it was launched.",
     "opledger steps traces/\nopledger steps --step-range 'Batch *' trace.json.gz"},
    {"idle", WHERE, run_view, TAKES_USUAL | TAKES(BY) | TAKES(RAW), "PATH...", "why the device stood idle",
     "--by: module, phase, rank, device, step. --raw: each gap, longest first, with the op and source line behind it.",
     "opledger idle trace.json.gz\nopledger idle --by module trace.json.gz"},
    {"copies", WHERE, run_view, TAKES_USUAL | TAKES(BY) | TAKES(RAW), "PATH...",
     "memory copies: bytes, bandwidth and waiting",
     "--by: module, phase, op, memory (pageable or pinned), rank, device, step.",
     "opledger copies trace.json.gz\nopledger copies --raw --limit 20 trace.json.gz"},
    {"metrics", WHERE, run_view, TAKES_USUAL | TAKES(BY) | TAKES(RAW), "PATH...",
     "sampled GPU counters, over time or by kernel, op or layer",
     "A sample holds until the next. --by: kernel, op, module, phase; these weigh samples by overlap with kernels.",
     "opledger metrics run.sqlite\nopledger metrics --by kernel run.sqlite\nopledger metrics --raw --limit 20 "
     "run.sqlite"},
    {"memory", WHERE, run_view, TAKES_USUAL, "PATH...", "each device's peak of memory, and who had allocated it",
     "It needs allocation events: record with profile_memory=True.", "opledger memory trace.json.gz"},
    {"calls", WHERE, run_view, TAKES_USUAL, "PATH...", "the per-call report of a recording or a TVM report",
     "Calls are merged by hash or else name, by shapes and by device. Counters become columns.",
     "opledger calls model.opl\nopledger calls --format csv tvm_report.json"},
    {"requests", WHERE, run_view, TAKES_READING | TAKES_TABLE | TAKES(RANK) | TAKES(STEPS), "PATH...",
     "each request of a recorded server",
     "A request that was still running when the capture stopped is kept, and marked as cut.",
     "opledger requests server.opl"},
    {"export", ELSEWHERE, run_export, TAKES_READING | TAKES_SELECTION | TAKES(TO) | TAKES(OUTPUT),
     "--to FORMAT -o FILE PATH...", "write the run in another tool's format", "--to: tvm (its report JSON).",
     "opledger export --to tvm -o report.json model.opl"},
    {"check", TRUST, run_view, TAKES_USUAL, "PATH...", "what was repaired, left out or could not be linked",
     "It exits 0 whatever it finds, unless no file can be read.", "opledger check trace.json.gz"},
    {"remote", RECORD, run_remote,
     TAKES(FORMAT) | TAKES(OUTPUT) | TAKES(SECONDS) | TAKES(RUNS) | TAKES(COUNTERS) | TAKES(VIA) | TAKES(VIA_PROGRAM),
     "list | capture [PID|NAME] | run [PID|NAME] FUNCTION", "record a running program, here or on another machine",
     "The program opts in with opl_remote_start(). PID or NAME may be left out if only one listens.",
     "opledger remote list\nopledger remote capture server --seconds 5 -o server.opl\n"
     "opledger remote run server infer --runs 20 -o infer.opl --via 'ssh gpu7'"},
    {0},
};
