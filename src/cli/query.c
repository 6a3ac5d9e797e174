/* Turns the options that several commands share into the structs that the library takes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/cli.h"

enum { USUAL_WIDTH = 110, MOST_THREADS = 1024, MOST_REPEATED_PATHS = 2 };

int open_run(opl_run **out, const invocation *call, const char *const *paths, size_t count)
{
    uint64_t threads = 0;
    if (option_number(call, OPTION_THREADS, 1, &threads))
        return EXIT_USAGE;
    if (!count)
        return complain(EXIT_USAGE,
                        "name a trace or a folder of them, as in `opledger trace.json.gz`; see `opledger --help`");
    opl_open_options options = {.size = sizeof options,
                                .threads = threads < MOST_THREADS ? (unsigned)threads : MOST_THREADS,
                                .scopes = call->options[OPTION_SCOPES],
                                .step_range = call->options[OPTION_STEP_RANGE],
                                .window = call->options[OPTION_WINDOW],
                                .infer = call->options[OPTION_INFER] != NULL,
                                .labels_from = call->options[OPTION_LABELS_FROM],
                                .max_memory = call->options[OPTION_MAX_MEMORY],
                                .progress = isatty(STDERR_FILENO) ? show_progress : NULL};
    if (call->options[OPTION_SCHEDULER])
        return open_on_scheduler(out, call, paths, count, &options);
    opl_error error;
    return exit_status_of(opl_open(out, paths, count, &options, &error), &error);
}

static unsigned screen_width(void)
{
    struct winsize size;
    if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_col)
        return size.ws_col;
    const char *columns = getenv("COLUMNS");
    long stated = columns ? strtol(columns, NULL, 10) : 0;
    return stated > 0 && stated < 10000 ? (unsigned)stated : USUAL_WIDTH;
}

static bool wants_colour(void)
{
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(refusal && *refusal) && !(terminal && !strcmp(terminal, "dumb"));
}

static void write_shell_word(FILE *to, const char *word)
{
    static const char harmless[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./,:=+@";
    const char *quote = word[strspn(word, harmless)] ? "'" : "";
    fputs(quote, to);
    for (const char *at = word; *at; at++)
        fprintf(to, *at == '\'' ? "'\\'%c" : "%c", *at);
    fprintf(to, "%s ", quote);
}

/* What a suggested command needs in order to be about the same trace. NULL if that is too long to repeat. */
static const char *repeated_arguments(const invocation *call)
{
    static char line[512];
    FILE *to = call->operand_count > MOST_REPEATED_PATHS ? NULL : fmemopen(line, sizeof line, "w");
    if (!to)
        return NULL;
    for (option_id id = OPTION_SCOPES; id <= OPTION_INFER; id++) {
        if (call->options[id]) {
            fprintf(to, "--%s ", option_infos[id].name);
            if (option_infos[id].value)
                write_shell_word(to, call->options[id]);
        }
    }
    for (size_t i = 0; i < call->operand_count; i++)
        write_shell_word(to, call->operands[i]);
    long length = ftell(to);
    if (fclose(to) || length < 1 || length >= (long)sizeof line)
        return NULL;
    line[length - 1] = '\0';
    return line;
}

int build_query(opl_query *out, const invocation *call)
{
    const char *const *options = call->options;
    uint64_t limit = options[OPTION_ALL] ? SIZE_MAX : 0;
    if (option_number(call, OPTION_LIMIT, 1, &limit))
        return EXIT_USAGE;
    bool for_people = !options[OPTION_FORMAT] || !strcmp(options[OPTION_FORMAT], "table") ||
                      !strcmp(options[OPTION_FORMAT], "markdown");
    *out = (opl_query){.size = sizeof *out,
                       .ranks = options[OPTION_RANK],
                       .steps = options[OPTION_STEPS],
                       .kinds = options[OPTION_KIND],
                       .phases = options[OPTION_PHASE],
                       .module = options[OPTION_MODULE],
                       .by = options[OPTION_BY],
                       .raw = options[OPTION_RAW] != NULL,
                       .limit = limit,
                       .screen_width = for_people ? screen_width() : 0,
                       .screen_colour = wants_colour(),
                       .screen_arguments = repeated_arguments(call),
                       .step_time = options[OPTION_STEP_TIME],
                       .speedups = call->speedups.count ? call->speedups.at : NULL,
                       .removals = call->removals.count ? call->removals.at : NULL,
                       .fixes = call->fixes.count ? call->fixes.at : NULL,
                       .graphs = options[OPTION_GRAPHS] != NULL,
                       .critical = options[OPTION_CRITICAL] != NULL,
                       .op = options[OPTION_OP],
                       .kernel = options[OPTION_KERNEL],
                       .sort = options[OPTION_SORT],
                       .per_step = options[OPTION_PER_STEP] != NULL};
    int status = option_real(call, OPTION_PEAK_TFLOPS, false, &out->peak_tflops);
    status = status ? status : option_real(call, OPTION_TOKENS, false, &out->tokens);
    return status ? status : option_real(call, OPTION_PEAK_GBPS, false, &out->peak_gbps);
}
