/* The command line. It is a client of the library, and includes only the public headers.
 *
 * A function here that returns int gives an exit status, and has already said why if that is not 0. */
#ifndef OPL_CLI_CLI_H
#define OPL_CLI_CLI_H

#include <opledger/opledger.h>
#include <stdbool.h>

enum { EXIT_ANSWERED = 0, EXIT_FAILED = 1, EXIT_USAGE = 2 }; /* opl_gate() gives the others. */

typedef enum {
    OPTION_FORMAT,
    OPTION_RANK,
    OPTION_STEPS,
    OPTION_KIND,
    OPTION_PHASE,
    OPTION_MODULE,
    OPTION_OP,
    OPTION_KERNEL,
    OPTION_BY,
    OPTION_SORT,
    OPTION_PER_STEP,
    OPTION_RAW,
    OPTION_LIMIT,
    OPTION_ALL,
    OPTION_PEAK_TFLOPS,
    OPTION_PEAK_GBPS,
    OPTION_TOKENS,
    OPTION_CRITICAL,
    OPTION_SPEEDUP,
    OPTION_REMOVE,
    OPTION_GRAPHS,
    OPTION_FIX,
    OPTION_STEP_TIME,
    OPTION_FAIL_ABOVE,
    OPTION_FAIL_UNSURE,
    OPTION_PORT,
    OPTION_TO,
    OPTION_SCOPES,
    OPTION_STEP_RANGE,
    OPTION_WINDOW,
    OPTION_LABELS_FROM,
    OPTION_INFER,
    OPTION_THREADS,
    OPTION_MAX_MEMORY,
    OPTION_SCHEDULER,
    OPTION_OUTPUT,
    OPTION_SKIP,
    OPTION_STEP_ON,
    OPTION_STOP,
    OPTION_WAIT,
    OPTION_WHEN_SLOW,
    OPTION_POST_MORTEM,
    OPTION_DELAY,
    OPTION_DURATION,
    OPTION_NO_CUDA,
    OPTION_SECONDS,
    OPTION_RUNS,
    OPTION_COUNTERS,
    OPTION_VIA,
    OPTION_VIA_PROGRAM,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_COUNT,
} option_id;

_Static_assert(OPTION_COUNT <= 64, "each option is one bit of `takes`");

#define TAKES(option) ((uint64_t)1 << OPTION_##option)
/* A cluster sends back digests, so it is of no use to a command that needs single events. */
#define TAKES_EVENTS                                                                                                   \
    (TAKES(SCOPES) | TAKES(STEP_RANGE) | TAKES(WINDOW) | TAKES(LABELS_FROM) | TAKES(INFER) | TAKES(THREADS) |          \
     TAKES(MAX_MEMORY))
#define TAKES_READING (TAKES_EVENTS | TAKES(SCHEDULER))
#define TAKES_SELECTION (TAKES(RANK) | TAKES(STEPS) | TAKES(KIND) | TAKES(PHASE) | TAKES(MODULE))
#define TAKES_WORK_GLOBS (TAKES(OP) | TAKES(KERNEL))
#define TAKES_TOTALS (TAKES(SORT) | TAKES(PER_STEP))
#define TAKES_TABLE (TAKES(FORMAT) | TAKES(LIMIT) | TAKES(ALL))
#define TAKES_USUAL (TAKES_READING | TAKES_SELECTION | TAKES_TABLE)
#define TAKES_PEAKS (TAKES(PEAK_TFLOPS) | TAKES(PEAK_GBPS))
#define TAKES_WHOLE_STEPS (TAKES_READING | TAKES_TABLE | TAKES(RANK) | TAKES(STEPS) | TAKES(KIND) | TAKES(STEP_TIME))
#define TAKES_USUAL_OF_EVENTS (TAKES_EVENTS | TAKES_SELECTION | TAKES_TABLE)

typedef struct {
    const char *name;
    char letter;
    const char *value; /* its placeholder; NULL for a switch */
    const char *help;
} option_info;

extern const option_info option_infos[OPTION_COUNT];

typedef struct invocation invocation;

/* `opledger profile` reads a folder of that name, and must go on doing so once `profile` is a command. This says when a
 * command's name gives way to a file or folder that exists. It never does beside an option that `summary` lacks. */
typedef enum {
    YIELDS_NEVER,      /* the name has been a command since the first release */
    YIELDS_WHEN_ALONE, /* when no operand follows; `opledger hang hang/` is still the command */
    /* Also when every other operand exists and there is no `--`. This is for a command that takes a program after
     * `--`, and no paths: `opledger profile other_folder` then reads both folders. */
    YIELDS_AMONG_PATHS,
    /* When more follows, and every operand exists. This is for a command that takes nothing, and that other programs
     * start in any folder: `opledger mcp` serves, and `opledger mcp other_folder` reads both folders. */
    YIELDS_UNLESS_ALONE,
} yielding;

typedef struct {
    const char *name;
    const char *group; /* its heading in the help */
    int (*run)(const invocation *call);
    uint64_t takes; /* a TAKES() bit for each of its options */
    yielding yields;
    const char *operands, *brief, *details, *examples;
} command;

/* The first is the default command, and the last has no name. */
extern const command commands[];

enum { MOST_REPEATS = 64 };

/* The values of an option that may be given several times. A NULL follows the last. */
typedef struct {
    const char *at[MOST_REPEATS + 1];
    size_t count;
} repeated_option;

struct invocation {
    const command *command;
    bool command_was_named;
    const char *options[OPTION_COUNT]; /* NULL if absent; "" for a switch */
    repeated_option speedups, removals, fixes;
    const char *const *operands;
    size_t operand_count;
};

/* Moves the operands to the front of argv, where `call` points to them. */
int parse_arguments(invocation *call, int argc, char **argv);

/* Reads an option's value as a whole number. An absent option leaves *out as it is. */
int option_number(const invocation *call, option_id option, uint64_t least, uint64_t *out);

/* The same for a positive real; with `percent`, a % may follow it. */
int option_real(const invocation *call, option_id option, bool percent, double *out);

int print_help(const invocation *call);
void print_commands_as_json(void);

/* Prints "opledger: ..." on standard error and returns `status`. */
int complain(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The exit status for a library call, having printed its error. */
int exit_status_of(opl_status status, const opl_error *error);

int open_run(opl_run **out, const invocation *call, const char *const *paths, size_t count);
int open_on_scheduler(opl_run **out, const invocation *call, const char *const *paths, size_t count,
                      const opl_open_options *options);
int build_query(opl_query *out, const invocation *call);
int print_table(const invocation *call, const opl_table *table);
int finish_output(void);

/* With --format json, prints the complaint that gave this exit status on standard output too. */
void print_failure_as_json(const invocation *call, int status);

void print_notes(const opl_table *table);

int show_progress(void *payload, uint64_t done_bytes, uint64_t total_bytes);
void clear_progress(void);

/* Where temporary folders go: $TMPDIR, or else /tmp. */
const char *temporary_parent(void);

/* Whether the value of -o, which may be NULL, names standard output. */
bool is_standard_output(const char *path);

/* Refuses `-o -` on a terminal, for an output that is not text. */
int keep_off_terminal(const char *path);

/* Tries the file for a recording without changing it, so that a fault shows before an hour's run and not after. */
int try_recording_output(const char *path);

int export_as(const invocation *call, const char *format, const char *path);

int run_diff(const invocation *call);
int run_mcp(const invocation *call);
int run_open(const invocation *call);
int run_report(const invocation *call);
int run_sql(const invocation *call);
int run_describe(const invocation *call);
int run_digest(const invocation *call);
int run_profile(const invocation *call);
int run_record(const invocation *call);
int run_export(const invocation *call);
int run_view(const invocation *call);
int run_remote(const invocation *call);

#endif
