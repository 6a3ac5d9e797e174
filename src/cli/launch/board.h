/* The file that `opledger profile` and the job's processes all map. python/opledger/_hook/board.py has the same layout.
 *
 * An order tells every process to record from the same step. A process places it, and the command closes it when the
 * traces are there. There is one order at a time. */
#ifndef OPL_CLI_LAUNCH_BOARD_H
#define OPL_CLI_LAUNCH_BOARD_H

#include <stdbool.h>
#include <stdint.h>

enum { MOST_PROCESSES = 1024 };

/* A process that has made a step. */
typedef struct {
    _Atomic int64_t pid, steps, step_ns, order_taken, order_done;
} board_slot;

typedef struct {
    /* The command writes these before the job starts. A `skip` of 0 waits for steady steps. */
    int64_t skip, steps, stops, waits;
    double slow_factor;
    char step_on[256], output[4096], post_mortem[4096];

    /* The command counts up the requests of `remote capture`, and the orders that it has closed. */
    _Atomic int64_t requests, order_closed;

    /* The job writes the rest. */
    _Atomic int64_t order, order_step, order_is_slow, requests_served, slow_at_s;
    char order_folder[64]; /* Within `output`; empty for that folder itself. */
    _Atomic int64_t has_torch, has_stepped_aside, process_count;
    board_slot slots[MOST_PROCESSES];
} board;

/* Makes the file in the folder, and maps it. NULL, with errno set, if that fails. */
board *board_make(const char *folder);

/* Whether an order is open, and every process that took it has finished it or has died. */
bool board_order_is_done(const board *shared);

/* The most steps that a process has made, and the longest recent step of any. */
typedef struct {
    int64_t steps, step_ns;
} job_pace;
job_pace board_pace(const board *shared);

#endif
