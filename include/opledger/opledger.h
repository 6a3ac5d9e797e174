/* libopledger: open profiles of deep-learning workloads and ask them for tables. See docs/library.md.
 *
 * What comes back through an out-parameter is the caller's, to free with that type's function. What a getter returns
 * lives as long as its object. Option structs begin with their size and grow only at the end; zero is each field's
 * default, and NULL stands for all defaults. A run is used by one thread at a time. Nothing here prints or exits. */
#ifndef OPLEDGER_OPLEDGER_H
#define OPLEDGER_OPLEDGER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define OPL_API __attribute__((visibility("default")))
#define OPL_CHECKED OPL_API __attribute__((warn_unused_result))

typedef enum {
    OPL_OK = 0,
    OPL_ERROR_INPUT = 1, /* a file could not be read or written, or cannot answer the question */
    OPL_ERROR_USAGE = 2, /* an argument is wrong */
    OPL_ERROR_MEMORY = 3,
    OPL_ERROR_CANCELLED = 4, /* a callback asked to stop */
} opl_status;

/* Filled on failure with one line that names the file, the place and the remedy. It may be NULL. */
typedef struct {
    char message[1024];
} opl_error;

typedef struct opl_run opl_run;
typedef struct opl_table opl_table;

OPL_API const char *opl_version(void);

typedef struct {
    size_t size;
    unsigned threads;        /* 0: one for each processor; it never changes a result */
    const char *scopes;      /* "recorder", "paths", "mstx", "modules", "ranges" or "python"; NULL: the best there is */
    const char *step_range;  /* a glob that picks the ranges that are steps */
    const char *window;      /* such as "10ms:2s", from each process's beginning: only what starts in it is selected */
    int infer;               /* borrow labels for graph replays and for work queued before the capture */
    const char *labels_from; /* a trace to borrow from as well; implies `infer` */
    /* Called while files are read or an SQL statement runs, from any thread but never two at once. `total` is 0 if
     * unknown. Nonzero cancels. */
    int (*progress)(void *payload, uint64_t done_bytes, uint64_t total_bytes);
    void *payload;
    /* Such as "256M" or "2G". What a file needs beyond it goes to nameless files in $TMPDIR. NULL: no limit. Since 0.2.
     */
    const char *max_memory;
} opl_open_options;

/* Each path is a file, a folder or "-" for standard input. Files are read when a question first needs them, and again
 * only if a later one needs more. */
OPL_CHECKED opl_status opl_open(opl_run **out, const char *const *paths, size_t count, const opl_open_options *options,
                                opl_error *error);
OPL_API void opl_run_free(opl_run *run);

/* Reads the files now, keeping what every aggregate view needs. For a run that will be asked many questions. */
OPL_CHECKED opl_status opl_load(opl_run *run, opl_error *error);

/* The files that the paths stand for, in the order that numbers their ranks. NULL after the last. */
OPL_API const char *opl_run_input(const opl_run *run, size_t index);

typedef struct {
    size_t size;
    const char *ranks, *steps; /* such as "0,2-5" */
    const char *phases;        /* such as "forward,backward" */
    const char *module;        /* a glob over the paths of layers */
    const char *by;            /* such as "module,shapes" */
    int raw;                   /* a row for each event */
    double peak_tflops;        /* the device's peak, where it is not a well-known one */
    size_t limit;              /* most rows; 0: all of them, but only the first on a screen; SIZE_MAX: all */

    /* With a width, the table also gets the screen that the command shows to people. */
    unsigned screen_width;
    int screen_colour;
    const char *screen_arguments; /* what follows the command that a screen suggests; NULL: "PATH" */

    /* For replay, since 0.2; see docs/replay.md. Each list ends with NULL. */
    const char *step_time;       /* the real step as you measured it, such as "51ms" */
    const char *const *speedups; /* for "whatif", such as "class:matrix product=2" */
    const char *const *removals; /* for "whatif", such as "phase:recompute" */
    const char *const *fixes;    /* for "whatif": findings, such as "unfused_optimizer" */
    int graphs;                  /* for "whatif": a step's launches become one */
    int critical;                /* "layers" and "kernels" add critical_ns and slack_ns */

    double peak_gbps;  /* the device's memory bandwidth in GB/s, where it is not a well-known one; since 0.2 */
    const char *kinds; /* of a server's steps, such as "prefill,decode"; since 0.2 */
    double tokens;     /* for "throughput": those of one step, over the whole job; since 0.2 */

    /* Since 0.2. A view that cannot use one of these refuses it. */
    const char *op;     /* a glob over the names of ops */
    const char *kernel; /* a glob over the names of device events, in full or as a screen shortens them */
    const char *sort;   /* a column, which ":asc" or ":desc" may follow */
    int per_step;       /* rows hold the mean step, as the screen does, and not totals */
    int : 32;           /* takes up the padding, so that a later field makes `size` larger */
} opl_query;

/* `view` is the name of a command, such as "layers"; docs/commands.md has them and their columns. */
OPL_CHECKED opl_status opl_ask(opl_table **out, opl_run *run, const char *view, const opl_query *query,
                               opl_error *error);
OPL_API void opl_table_free(opl_table *table);

/* The change of a whole step, in nanoseconds. Set `size` before the call. */
typedef struct {
    size_t size;
    double old_ns, new_ns;
    double low_ns, high_ns; /* bound new_ns - old_ns at 95%; they mean nothing unless `has_interval` is set */
    int has_interval;
    int : 32; /* takes up the padding, so that a later field makes `size` larger */
    /* Since 0.2. Why the traced change may not be the real one, as when kernels were lost or the captures used
     * different options; else NULL. It lives as long as the table. */
    const char *doubt;
} opl_step_change;

/* The table of `opledger diff`. `change` may be NULL; so may `report_path`, where it is also written as HTML. */
OPL_CHECKED opl_status opl_diff(opl_table **out, opl_step_change *change, opl_run *old_run, opl_run *new_run,
                                const char *report_path, const opl_query *query, opl_error *error);

typedef enum {
    OPL_GATE_PASSED = 0,
    OPL_GATE_SLOWER = 3,
    OPL_GATE_UNSURE = 4, /* only with `fail_unsure` */
} opl_gate_status;

/* The exit status of `diff --fail-above PERCENT`, with or without `--fail-unsure`, for a change that opl_diff() filled.
 * `reason` is left empty only if the gate surely passes. Since 0.2. */
OPL_CHECKED opl_gate_status opl_gate(const opl_step_change *change, double percent, int fail_unsure, opl_error *reason);

/* The rows of one SELECT over the tables that docs/exports.md describes. */
OPL_CHECKED opl_status opl_sql(opl_table **out, opl_run *run, const char *statement, const opl_query *query,
                               opl_error *error);

/* Writes the run to `path` as opl_save() does, in a format of `opledger export`. The table has only notes. */
OPL_CHECKED opl_status opl_export(opl_table **out, opl_run *run, const char *format, const char *path,
                                  const opl_query *query, opl_error *error);

/* Puts the next bytes of a file in the buffer, and returns their number: 0 at the end, or -1 to give up. */
typedef int64_t (*opl_source)(void *payload, char *buffer, size_t capacity);

/* Writes what `source` gives to `path`, whole or not at all. A file that is replaced keeps its mode, a name that ends
 * in .gz is compressed, and "-" is standard output. A profile is replaced only by one of its own kind, which the first
 * bytes tell. So a source that gives those and then gives up tests a path without changing it. Since 0.2. */
OPL_CHECKED opl_status opl_save(const char *path, opl_source source, void *payload, opl_error *error);

typedef enum { OPL_NULL, OPL_INTEGER, OPL_REAL, OPL_TEXT, OPL_BOOLEAN } opl_type;

/* Out of range, these give 0, NULL or OPL_NULL. Text is valid UTF-8. */
OPL_API size_t opl_table_rows(const opl_table *table);
OPL_API size_t opl_table_columns(const opl_table *table);
OPL_API const char *opl_table_column_name(const opl_table *table, size_t column);
OPL_API opl_type opl_table_type(const opl_table *table, size_t row, size_t column);
OPL_API int64_t opl_table_integer(const opl_table *table, size_t row, size_t column);
OPL_API double opl_table_real(const opl_table *table, size_t row, size_t column);
OPL_API const char *opl_table_text(const opl_table *table, size_t row, size_t column);

/* Repairs, losses and advice, safe to print. NULL after the last. */
OPL_API const char *opl_table_note(const opl_table *table, size_t index);

/* Takes the next piece of an output. Nonzero stops the writing. */
typedef int (*opl_sink)(void *payload, const char *bytes, size_t length);

/* `format` is "table", "csv", "json" or, since 0.2, "markdown". "table" and "markdown" give the screen if the query had
 * a `screen_width`, and else the rows alone. */
OPL_CHECKED opl_status opl_table_write(const opl_table *table, const char *format, opl_sink sink, void *payload,
                                       opl_error *error);

/* Gives `sink` a kernel's name as screens shorten it, for a label in a picture of your own. Since 0.2. */
OPL_CHECKED opl_status opl_short_name(const char *kernel, opl_sink sink, void *payload, opl_error *error);

/* Writes a failure as the command does with `--format json`. Since 0.2. */
OPL_CHECKED opl_status opl_error_write(const opl_error *failure, opl_status status, const char *command, opl_sink sink,
                                       void *payload);

#ifdef __cplusplus
}
#endif

#endif
