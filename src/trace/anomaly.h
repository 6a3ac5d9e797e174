/* Everything that can be odd about an input. One list gives the enum, the code that `check` prints and its text.
 * `make format` also writes it into the docs. Digests store positions in it, so it grows only at the end. */
#ifndef OPL_TRACE_ANOMALY_H
#define OPL_TRACE_ANOMALY_H

#include "base/names.h"

typedef enum {
    SEVERITY_LOSS,    /* data is missing from the answer; told by every command */
    SEVERITY_REPAIR,  /* the input was wrong and was mended; told by every command */
    SEVERITY_WARNING, /* the answer may mislead */
    SEVERITY_NOTICE,  /* usual, and already visible as a row */
} severity;

// clang-format off
#define ANOMALIES(X) \
    X(INVALID_UTF8, invalid_utf8, REPAIR, "a name is not valid UTF-8; the bad bytes were replaced") \
    X(BARE_QUOTE, bare_quote, REPAIR, "a string holds unescaped quotes; they were read as text") \
    X(BARE_WORD, bare_word, REPAIR, "a bare word such as inf or N/A stands for a value; it was read as null") \
    X(MISSING_VALUE, missing_value, REPAIR, "a key has no value; it was read as null") \
    X(CONTROL_CHARACTER, control_character, REPAIR, "a string holds a raw newline or control character; it was kept") \
    X(BAD_ESCAPE, bad_escape, REPAIR, "a string holds a lone backslash, as in a Windows path; it was kept") \
    X(TRAILING_COMMA, trailing_comma, REPAIR, "a comma has nothing after it; it was ignored") \
    X(CUT_OFF, cut_off, LOSS, "the file is cut off; every whole event before that was read") \
    X(SKIPPED_EVENT, skipped_event, LOSS, "an event is too damaged to read; it was left out") \
    X(SKIPPED_DATA, skipped_data, LOSS, "text outside the events could not be read; it was left out") \
    X(LONG_NAME, long_name, REPAIR, "a name is longer than 1 MiB; it was cut there") \
    X(TIME_OUT_OF_RANGE, time_out_of_range, LOSS, "an event's time is beyond 2^62 ns; it was left out") \
    X(ZERO_TIME_EVENT, zero_time_event, LOSS, "a device event is stamped 0 with no duration; it was left out") \
    X(NEGATIVE_DURATION, negative_duration, REPAIR, "an event ends before it starts; it was given no duration") \
    X(HUGE_DURATION, huge_duration, REPAIR, "an event lasts over 30 days, so its end was never set; it was clamped") \
    X(OPEN_RANGE, open_range, NOTICE, "a range was still open when the capture stopped; it was closed there") \
    X(UNKNOWN_CATEGORY, unknown_category, LOSS, "events of an unknown category were left out") \
    X(LONG_PATH, long_path, REPAIR, "scopes nest deeper than a path can hold; the innermost count in their parent") \
    X(MISSING_NAME, missing_name, REPAIR, "a row refers to a string that the database lacks; it was named (name not recorded)") \
    X(SKIPPED_SAMPLE, skipped_sample, LOSS, "a metric sample has no usable time, name or value; it was left out") \
    X(PENDING_LOG, pending_log, LOSS, "the database has a write-ahead log, which was not read; let its writer finish, or checkpoint it with sqlite3") \
    X(DEVICE_ASSUMED, device_assumed, WARNING, "the export does not say which GPU a CUDA device is; their numbers were taken as equal") \
    X(WHOLE_GRAPH, whole_graph, NOTICE, "a CUDA graph was recorded as one event; `nsys profile --cuda-graph-trace=node` records its kernels") \
    X(ROUNDED_TIMES, rounded_times, WARNING, "start times were rounded, probably by a spreadsheet, so idle and exposed times are not exact; use the original file") \
    X(MISSING_SLICE, missing_slice, LOSS, "a slice of the raw records is missing, so those before it may be misread") \
    X(PARTIAL_RECORD, partial_record, LOSS, "the raw records do not add up to whole ones; the first was left out") \
    X(CLOCK_UNANCHORED, clock_unanchored, WARNING, "a clock file is missing, so durations are right but times of day are not") \
    X(INCOMPLETE_COPY, incomplete_copy, LOSS, "a copy lacks its start or its end, so only `copies --raw` shows it") \
    X(COPY_MISSING_RECEIVE, copy_missing_receive, NOTICE, "a copy started without having been received") \
    X(COPY_MISSING_START, copy_missing_start, NOTICE, "a copy ended without having started") \
    X(COPY_MISSING_END, copy_missing_end, NOTICE, "a copy was received before the one before it had ended") \
    X(COPY_REPEATED_TAG, copy_repeated_tag, NOTICE, "a copy's tag is repeated; the first was kept") \
    X(COPY_UNKNOWN_TAG, copy_unknown_tag, NOTICE, "a copy has an unknown tag, which was ignored") \
    X(BAD_CHUNK, bad_chunk, LOSS, "a chunk of the recording is damaged; it was left out") \
    X(WRITE_FAILED, write_failed, LOSS, "the recorder could not write to the file, and kept only what came before") \
    X(LOST_SPANS, lost_spans, LOSS, "the recorder lost spans; raise buffer_bytes, or record to a faster disk with room") \
    X(LOST_DEVICE_WORK, lost_device_work, LOSS, "device work has no times: it failed, or had not finished when the capture stopped") \
    X(RECORDER_NOTE, recorder_note, WARNING, "the recorder left a message") \
    X(UNMATCHED_END, unmatched_end, NOTICE, "opl_end() was called with no span open; it was ignored") \
    X(THREAD_EXIT, thread_exit, NOTICE, "a thread exited inside a span, which ends there") \
    X(FORK, fork, NOTICE, "the program forked; the child is not in this recording") \
    X(EARLIER_REQUEST, earlier_request, NOTICE, "a request was already running when the capture began, and is not in it") \
    X(CUT_REQUEST, cut_request, NOTICE, "a request was still running when the capture stopped; it is kept, and marked as cut") \
    X(MISSING_KERNELS, missing_kernels, WARNING, "to see the kernels of replayed graphs, capture once without graphs, or with a newer driver and CUPTI") \
    X(INFLATED_HOST_TIME, inflated_host_time, WARNING, "to see the true host time, compare with a step timed without the profiler, and record with fewer options") \
    X(INFERRED_LABEL, inferred_label, WARNING, "a device event's op, module and phase are inferred from work with the same kernels") \
    X(NOT_INFERRED, not_inferred, WARNING, "a device event stays unlabelled: no labelled work has its kernels, or several labels would fit") \
    X(NO_STEP_MATCH, no_step_match, WARNING, "no range matches --step-range; `opledger layers --scopes ranges` shows their names") \
    X(NO_LAUNCH, no_launch, NOTICE, "a device event has no launch call: it was queued before the capture began, or the file has no host side; see the row (no launch)") \
    X(FORWARD_NOT_RECORDED, forward_not_recorded, NOTICE, "a backward node's forward op is not in the trace; see the row (forward not recorded)") \
    X(STARTS_BEFORE_LAUNCH, starts_before_launch, NOTICE, "a device event starts before its launch call, so the two clocks disagree; the link was kept") \
    X(SKIPPED_FILE, skipped_file, NOTICE, "a file is not a trace; it was ignored") \
    X(UNREADABLE_FILE, unreadable_file, LOSS, "a file could not be read; the others are reported") \
    X(OPTIONS_IGNORED, options_ignored, WARNING, "this is a digest, so --scopes, --step-range, --window and --infer are as they were when it was made") \
    X(NEWER_DIGEST, newer_digest, WARNING, "a newer opledger made this digest, and the parts that this one does not know were skipped") \
    X(MERGED_RANKS, merged_ranks, NOTICE, "the file holds several ranks, which were read apart") \
    X(SAME_CAPTURE, same_capture, WARNING, "two files hold the same capture, so it counts once") \
    X(FURTHER_RUN, further_run, WARNING, "two files are separate captures of one rank, so the steps of both are samples") \
    X(NOT_A_RANK, not_a_rank, NOTICE, "a file comes from a server's graph capture or front end, not from a rank; it was left out; give it alone to read it") \
    X(LOST_KERNELS, lost_kernels, WARNING, "a launch has no device event, so the profiler lost its kernel and the device looks more idle than it was; capture fewer steps") \
    X(OVERRUN_DURATION, overrun_duration, WARNING, "a device event runs over later events of its own stream, which cannot be; it was ended where the next one starts") \
    X(LATE_DEVICE_CLOCK, late_device_clock, WARNING, "the device's clock runs late against the host's, so work looks queued that was waiting for the host") \
    X(PROFILER_STALL, profiler_stall, WARNING, "the profiler held the program up for work of its own, such as fetching a buffer; that time is not the program's") \
    X(OPEN_JOURNAL, open_journal, WARNING, "the database has an open journal, so its writer has not finished and rows may be missing or half written; let it finish") \
    X(UNPAIRED_EDGE, unpaired_edge, LOSS, "an event ends a range that never began; it was left out") \
    X(MISSING_POP, missing_pop, WARNING, "a range is opened again and again inside itself and never closed, so a pop is probably missing; each was ended where the next begins") \
    X(TIMED_AROUND_OPS, timed_around_ops, WARNING, "the profiler timed the device around each op and saw no kernels, so these times include idle time; record with torch.profiler.profile") \
    X(GRAPH_CAPTURE, graph_capture, WARNING, "the file shows a server capturing its graphs, whose kernels are stored and not run; profile it while it serves") \
    X(PROFILER_MESSAGE, profiler_message, WARNING, "the profiler left a warning or an error in the file") \
    X(PLACED_BY_SCHEDULE, placed_by_schedule, NOTICE, "an event of a CUDA graph got its op and module from its name and its place in XLA's schedule") \
    X(NOT_IN_SCHEDULE, not_in_schedule, WARNING, "an event of a CUDA graph could not be matched with an op of XLA's; give the .xplane.pb, or record with XLA_FLAGS=--xla_gpu_enable_command_buffer=") \
    X(LAUNCH_IS_MARKER, launch_is_marker, WARNING, "no HIP call was recorded, so a device event is tied only to the marker around its launch, and when it was launched is not known; record with `rocprofv3 --runtime-trace`") \
    X(DROPPED_RECORDS, dropped_records, LOSS, "CUPTI dropped records for lack of buffers, so kernels or their launches are missing; record a shorter window, or set TMPDIR to a faster disk") \
    X(CAPTURED_EARLIER, captured_earlier, NOTICE, "a replayed event has no labels of its own, because its graph was captured before the recording began; record from the program's start, or give such a recording to --labels-from")
// clang-format on

typedef enum {
#define X(name, code, severity, message) ANOMALY_##name,
    ANOMALIES(X)
#undef X
        ANOMALY_COUNT
} anomaly_code;

typedef struct {
    const char *code;
    severity severity;
    const char *message;
} anomaly_info;

extern const anomaly_info anomaly_infos[ANOMALY_COUNT];

typedef struct {
    uint32_t code;
    name_id subject; /* what it concerns, such as the category; 0 if nothing in particular */
} anomaly_key;

typedef struct {
    anomaly_key key;
    int64_t count;
    int64_t first_byte; /* -1 where there is no such place */
} anomaly;

#endif
