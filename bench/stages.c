/* stages VIEW FILE THREADS: times the stages of one question, and tells how much of each is serial.
 *
 * The work is cut up as it is for that many threads, but the jobs run one after another, so the machine needs only one
 * core. Of jobs that would run side by side, the longest counts as serial. So does all that the scanner's threads take
 * turns for, although the others scan meanwhile. Starting threads, and their contest for memory, are not seen.
 *
 * Each line gives a stage, its time in seconds, and the serial part of that. */
#include <opledger/opledger.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "api/make_ledger.h"
#include "digest/digest.h"
#include "io/json_stream.h"
#include "read/read.h"

typedef struct {
    double all, serial;
} timing;

static double parallel_seconds; /* All the time so far that is not serial. */
static double turn_seconds;
static timing scanning, reading_file, linking, reducing;
static void (*keep_batch)(void *context, void *batch);

static timing now(void)
{
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    double seconds = (double)clock.tv_sec + (double)clock.tv_nsec / 1e9;
    return (timing){seconds, seconds - parallel_seconds};
}

static timing less(timing whole, timing part)
{
    return (timing){whole.all - part.all, whole.serial - part.serial};
}

static void add_since(timing *total, timing start)
{
    *total = less(*total, less(start, now()));
}

json_outcome __real_json_stream(arena *scratch, source *input, unsigned threads, const json_consumer *consumer,
                                void *context);
const char *__real_json_walk_document(json_walk *walk, json_scanner *scanner, json_piece piece, bool last,
                                      repair_counts *repairs);
void __real_read_file(reading *job);
const ledger *__real_make_ledger(trace *whole, const link_options *options, unsigned threads);
lone_digest *__real_digest_ledger(const ledger *ledger, unsigned needs, unsigned threads);

void __wrap_run_jobs(unsigned threads, size_t count, void (*job)(void *, size_t), void *context)
{
    double sum = 0, longest = 0;
    for (size_t index = 0; index < count; index++) {
        timing start = now();
        job(context, index);
        double serial = less(now(), start).serial;
        sum += serial;
        longest = MAX(longest, serial);
    }
    parallel_seconds += threads > 1 ? sum - longest : 0;
}

static void keep_batch_in_turn(void *context, void *batch)
{
    timing start = now();
    keep_batch(context, batch);
    turn_seconds += less(now(), start).all;
}

const char *__wrap_json_walk_document(json_walk *walk, json_scanner *scanner, json_piece piece, bool last,
                                      repair_counts *repairs)
{
    timing start = now();
    const char *resume = __real_json_walk_document(walk, scanner, piece, last, repairs);
    turn_seconds += less(now(), start).all;
    return resume;
}

json_outcome __wrap_json_stream(arena *scratch, source *input, unsigned threads, const json_consumer *consumer,
                                void *context)
{
    json_consumer timed = *consumer;
    keep_batch = consumer->keep_batch;
    timed.keep_batch = keep_batch_in_turn;
    turn_seconds = 0;
    timing start = now();
    json_outcome outcome = __real_json_stream(scratch, input, threads, &timed, context);
    parallel_seconds += less(now(), start).serial - turn_seconds;
    add_since(&scanning, start);
    return outcome;
}

void __wrap_read_file(reading *job)
{
    timing start = now();
    __real_read_file(job);
    add_since(&reading_file, start);
}

const ledger *__wrap_make_ledger(trace *whole, const link_options *options, unsigned threads)
{
    timing start = now();
    const ledger *made = __real_make_ledger(whole, options, threads);
    add_since(&linking, start);
    return made;
}

lone_digest *__wrap_digest_ledger(const ledger *ledger, unsigned needs, unsigned threads)
{
    timing start = now();
    lone_digest *made = __real_digest_ledger(ledger, needs, threads);
    add_since(&reducing, start);
    return made;
}

static void print_stage(const char *name, timing took)
{
    printf("%s,%f,%f\n", name, took.all, took.serial);
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: stages VIEW FILE THREADS\n", stderr);
        return 2;
    }
    opl_open_options options = {.size = sizeof options, .threads = (unsigned)strtoul(argv[3], NULL, 10)};
    timing start = now();
    opl_run *handle;
    opl_table *answer;
    opl_error error;
    if (opl_open(&handle, (const char *const *)argv + 2, 1, &options, &error) ||
        opl_ask(&answer, handle, argv[1], NULL, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    opl_table_free(answer);
    opl_run_free(handle);
    print_stage("Scanning", scanning);
    print_stage("The rest of reading", less(reading_file, scanning));
    print_stage("Linking and charging", linking);
    print_stage("Reducing", reducing);
    print_stage("The view and freeing", less(less(less(less(now(), start), reading_file), linking), reducing));
    return 0;
}
