/* `opledger remote`: checks its arguments, finds the program, and then lists it or records it. */
#include "cli/remote/remote.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { USUAL_RUNS = 10, MOST_RUNS = 1000000, MOST_SECONDS = 1000000, LONGEST_COUNTERS = 255 };

#define CAPTURE_USAGE "capture [PID|NAME] -o FILE"
#define TAKES_VIA (TAKES(VIA) | TAKES(VIA_PROGRAM))
#define TAKES_RECORDING (TAKES_VIA | TAKES(OUTPUT) | TAKES(COUNTERS))

typedef enum { LIST, CAPTURE, RUN, RELAY, ACTION_COUNT } action_id;

static const struct {
    const char *name, *usage;
    size_t least, most; /* operands, with the action's own name */
    uint64_t takes;
} actions[ACTION_COUNT] = {
    [LIST] = {"list", "list", 1, 1, TAKES_VIA | TAKES(FORMAT)},
    [CAPTURE] = {"capture", CAPTURE_USAGE, 1, 2, TAKES_RECORDING | TAKES(SECONDS)},
    [RUN] = {"run", "run [PID|NAME] FUNCTION -o FILE", 2, 3, TAKES_RECORDING | TAKES(RUNS)},
    [RELAY] = {"relay", "relay", 1, 1, 0},
};

static int check_usage(const invocation *call, action_id action)
{
    for (option_id id = 0; id < OPTION_COUNT; id++)
        if (call->options[id] && !(actions[action].takes >> id & 1))
            return complain(EXIT_USAGE, "remote %s has no --%s", actions[action].name, option_infos[id].name);
    const char *path = call->options[OPTION_OUTPUT];
    if (call->operand_count < actions[action].least || call->operand_count > actions[action].most ||
        (path ? !*path : action == RUN))
        return complain(EXIT_USAGE, "usage: opledger remote %s", actions[action].usage);
    if (call->options[OPTION_VIA_PROGRAM] && !call->options[OPTION_VIA])
        return complain(EXIT_USAGE, "--via-program needs --via");
    return keep_off_terminal(path);
}

static int order_capture(recording_order *order, const char *seconds_text, const char *counters)
{
    order->is_capture = true;
    snprintf(order->request, sizeof order->request, OPL_REMOTE_PROTOCOL " capture %s\n", counters);
    if (!seconds_text)
        return 0;
    char *end;
    double seconds = strtod(seconds_text, &end);
    if (*end || !(seconds >= 0.001 && seconds <= MOST_SECONDS))
        return complain(EXIT_USAGE, "--seconds takes a number from 0.001 to %d; not '%s'", MOST_SECONDS, seconds_text);
    order->duration_ns = (int64_t)(seconds * 1e9);
    return 0;
}

static int order_run(recording_order *order, const invocation *call, const char *counters)
{
    const char *function = call->operands[call->operand_count - 1];
    if (!*function || strlen(function) >= NAME_BYTES || !is_made_of(function, NAME_CHARACTERS))
        return complain(EXIT_USAGE, "'%s' is not a function's name; see `opledger remote list`", function);
    uint64_t runs = USUAL_RUNS;
    if (option_number(call, OPTION_RUNS, 1, &runs))
        return EXIT_USAGE;
    if (runs > MOST_RUNS)
        return complain(EXIT_USAGE, "--runs takes at most %d", MOST_RUNS);
    snprintf(order->request, sizeof order->request, OPL_REMOTE_PROTOCOL " run %s %d %s\n", function, (int)runs,
             counters);
    return 0;
}

static int build_order(recording_order *order, const invocation *call, action_id action)
{
    order->path = call->options[OPTION_OUTPUT];
    const char *counters = call->options[OPTION_COUNTERS] ? call->options[OPTION_COUNTERS] : "";
    if (strlen(counters) > LONGEST_COUNTERS || !is_made_of(counters, NAME_CHARACTERS ","))
        return complain(EXIT_USAGE, "--counters takes a list such as task-clock,cycles; not '%s'", counters);
    return action == CAPTURE ? order_capture(order, call->options[OPTION_SECONDS], counters)
                             : order_run(order, call, counters);
}

static int gather_programs(program_list *list, remote_link *link, const invocation *call)
{
    const char *via = call->options[OPTION_VIA], *path = call->options[OPTION_VIA_PROGRAM];
    if (!via)
        return find_programs(list);
    int status = link_open_via(link, via, path ? path : "opledger");
    return status ? status : read_relayed_programs(list, link);
}

/* A job records a number of steps, and ends the recording by itself. */
static int order_steps(recording_order *order, const invocation *call, const program *job)
{
    if (!order->is_capture || call->options[OPTION_SECONDS] || call->options[OPTION_COUNTERS])
        return complain(EXIT_USAGE,
                        "%s is a job of `opledger profile`, which records the steps that its own --steps "
                        "asks for; use `opledger remote capture` without --seconds or --counters",
                        job->name);
    order->is_capture = false;
    snprintf(order->request, sizeof order->request, OPL_REMOTE_PROTOCOL " steps%s\n", order->path ? " digest" : "");
    return 0;
}

static int record(remote_link *link, const program_list *list, const invocation *call, const char *wanted,
                  recording_order *order)
{
    const program *chosen = NULL;
    if ((order->path || has_job(list)) && choose_program(&chosen, list, wanted))
        return EXIT_FAILED;
    if (!chosen || (!order->path && !chosen->is_job))
        return complain(EXIT_USAGE, "usage: opledger remote " CAPTURE_USAGE
                                    "; only a job of `opledger profile --wait` needs no file");
    if (chosen->is_job && order_steps(order, call, chosen))
        return EXIT_USAGE;
    return connect_to_program(link, chosen->pid) ? EXIT_FAILED : fetch_recording(link, chosen, order);
}

int run_remote(const invocation *call)
{
    action_id action = LIST;
    while (action < ACTION_COUNT && !(call->operand_count && !strcmp(call->operands[0], actions[action].name)))
        action++;
    if (action == ACTION_COUNT)
        return complain(EXIT_USAGE, "remote takes list, capture or run; see `opledger remote --help`");
    if (check_usage(call, action))
        return EXIT_USAGE;
    if (action == RELAY)
        return run_relay();
    recording_order order = {0};
    if (action != LIST && build_order(&order, call, action))
        return EXIT_USAGE;

    remote_link link = NO_LINK;
    program_list list = {0};
    const char *wanted = call->operand_count > actions[action].least ? call->operands[1] : NULL;
    int status = gather_programs(&list, &link, call);
    if (!status)
        status = action == LIST ? print_programs(&list, call->options[OPTION_FORMAT])
                                : record(&link, &list, call, wanted, &order);
    link_close(&link);
    free(list.items);
    return status;
}
