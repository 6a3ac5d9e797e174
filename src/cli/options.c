/* Every option, with its help, and the reading of values that are numbers. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"

const option_info option_infos[OPTION_COUNT] = {
    [OPTION_FORMAT] = {"format", 'f', "FORMAT", "table (default), markdown, csv or json"},
    [OPTION_RANK] = {"rank", 0, "LIST", "only these ranks, as in 0,2-5"},
    [OPTION_STEPS] = {"steps", 0, "LIST", "only these steps, as in 3-5 or 10-"},
    [OPTION_KIND] = {"kind", 0, "LIST", "only a server's prefill, decode, mixed, draft or verify steps"},
    [OPTION_PHASE] = {"phase", 0, "LIST", "only forward, backward, recompute, optimizer, data or unknown"},
    [OPTION_MODULE] = {"module", 0, "GLOB", "only modules whose path matches"},
    [OPTION_OP] = {"op", 0, "GLOB", "only ops whose name matches, with their kernels"},
    [OPTION_KERNEL] = {"kernel", 0, "GLOB", "only kernels and copies whose name matches"},
    [OPTION_SORT] = {"sort", 0, "COLUMN", "order the rows by this column; :asc or :desc may follow"},
    [OPTION_PER_STEP] = {"per-step", 0, NULL, "rows hold the mean step, as the screen does, and not totals"},
    [OPTION_BY] = {"by", 0, "LIST", "what rows are grouped by"},
    [OPTION_RAW] = {"raw", 0, NULL, "list one by one, without adding up"},
    [OPTION_LIMIT] = {"limit", 'n', "N", "at most N rows"},
    [OPTION_ALL] = {"all", 'a', NULL, "every row on the screen, unfolded"},
    [OPTION_PEAK_TFLOPS] = {"peak-tflops", 0, "N", "the device's peak, for the share of it that ops reach"},
    [OPTION_PEAK_GBPS] = {"peak-gbps", 0, "N", "the device's memory bandwidth, in GB/s"},
    [OPTION_CRITICAL] = {"critical", 0, NULL, "add each row's time on the critical path, and its slack"},
    [OPTION_SPEEDUP] = {"speedup", 0, "SELECTOR=FACTOR", "make the selected device events this many times as fast"},
    [OPTION_REMOVE] = {"remove", 0, "SELECTOR", "take the selected work away, on host and device"},
    [OPTION_GRAPHS] = {"graphs", 0, NULL, "make a step's launches one, as a CUDA graph does"},
    [OPTION_FIX] = {"fix", 0, "FINDING", "apply the remedy of a finding, as in unfused_optimizer"},
    [OPTION_TOKENS] = {"tokens", 0, "N", "the tokens of one step, over the whole job"},
    [OPTION_STEP_TIME] = {"step-time", 0, "TIME", "the step as you timed it without the profiler, as in 51ms"},
    [OPTION_FAIL_ABOVE] = {"fail-above", 0, "PERCENT", "exit 3 if the step is surely slower by more than this"},
    [OPTION_FAIL_UNSURE] = {"fail-unsure", 0, NULL, "exit 4 if --fail-above cannot decide"},
    [OPTION_PORT] = {"port", 0, "N",
                     "the port on 127.0.0.1; the Perfetto UI accepts only 9001, the default; 0 takes any"},
    [OPTION_TO] = {"to", 0, "FORMAT", "the format to write"},
    [OPTION_SCOPES] = {"scopes", 0, "SOURCE",
                       "what modules are: recorder, paths, mstx, modules, ranges, python or compiled"},
    [OPTION_STEP_RANGE] = {"step-range", 0, "GLOB", "ranges with a matching name are the steps"},
    [OPTION_WINDOW] = {"window", 0, "START:END", "only what starts in this time, as in 10ms:1.5s"},
    [OPTION_LABELS_FROM] = {"labels-from", 0, "TRACE",
                            "as --infer, also borrowing from an eager run or a graph capture"},
    [OPTION_INFER] = {"infer", 0, NULL, "borrow labels for graph replays and kernels without a launch"},
    [OPTION_THREADS] = {"threads", 'j', "N", "threads to read with; never changes a result"},
    [OPTION_MAX_MEMORY] = {"max-memory", 0, "SIZE", "stay under this, as in 256M, by spilling to TMPDIR"},
    [OPTION_OUTPUT] = {"output", 'o', "FILE", "the file to write, compressed if it ends in .gz; - is standard output"},
    [OPTION_SKIP] = {"skip", 0, "N", "record after N steps; else once they are steady"},
    [OPTION_STEP_ON] = {"step-on", 0, "GLOB", "a step ends with this optimizer, module or record_function range"},
    [OPTION_STOP] = {"stop", 0, NULL, "end the job after the recording"},
    [OPTION_WAIT] = {"wait", 0, NULL, "record nothing until `opledger remote capture` asks"},
    [OPTION_WHEN_SLOW] = {"when-slow", 0, "FACTOR", "wait, and record when steps become this slow, as in 1.3x"},
    [OPTION_POST_MORTEM] = {"post-mortem", 0, "FOLDER", "also leave a memory snapshot and the last collectives there"},
    [OPTION_DELAY] = {"delay", 0, "TIME", "begin to record after this long, as in 30s"},
    [OPTION_DURATION] = {"duration", 0, "TIME", "record for this long, as in 500ms; the program runs on"},
    [OPTION_NO_CUDA] = {"no-cuda", 0, NULL, "leave CUPTI to the program's own profiler, and record no kernels"},
    [OPTION_SECONDS] = {"seconds", 0, "S", "how long to capture; else until Enter or Ctrl-C"},
    [OPTION_RUNS] = {"runs", 0, "N", "measured runs of the function (10)"},
    [OPTION_COUNTERS] = {"counters", 0, "LIST", "perf events to count for each op, as in task-clock,cycles"},
    [OPTION_VIA] = {"via", 0, "COMMAND", "reach another machine by this command, as in 'ssh HOST'"},
    [OPTION_VIA_PROGRAM] = {"via-program", 0, "PATH", "where opledger is on that machine"},
    [OPTION_SCHEDULER] = {"scheduler", 0, "ADDRESS", "read the files on a Dask cluster"},
    [OPTION_HELP] = {"help", 'h', NULL, "show help"},
    [OPTION_VERSION] = {"version", 'V', NULL, "show the version"},
};

int option_number(const invocation *call, option_id option, uint64_t least, uint64_t *out)
{
    const char *digits = call->options[option];
    if (!digits)
        return 0;
    errno = 0;
    uint64_t number = strtoull(digits, NULL, 10);
    if (errno || !*digits || digits[strspn(digits, "0123456789")] || number < least)
        return complain(EXIT_USAGE, "--%s takes a whole number from %d; not '%s'", option_infos[option].name,
                        (int)least, digits);
    *out = number;
    return 0;
}

int option_real(const invocation *call, option_id option, bool percent, double *out)
{
    const char *digits = call->options[option];
    if (!digits)
        return 0;
    char *end;
    double number = strtod(digits, &end);
    if (end == digits || strcmp(end, percent && *end ? "%" : "") != 0 || !(number >= 0 && number < 1e12) ||
        (number == 0 && !percent))
        return complain(EXIT_USAGE, "--%s takes a positive number%s; not '%s'", option_infos[option].name,
                        percent ? " of percent, as in 2%" : "", digits);
    *out = number;
    return 0;
}
