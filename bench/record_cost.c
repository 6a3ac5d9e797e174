/* Usage: record_cost THREADS FILE. Prints the nanoseconds that a begin/end pair takes with no capture and with one,
 * and that two clock_gettime() calls take: the slowest thread's median batch. Last comes the number of spans. */
#include <opledger/record.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_THREADS = 8, BATCHES = 21, PAIRS = 50000 };
enum { OFF, ON, CLOCKS, MEASURES };

typedef struct {
    pthread_t thread;
    double ns[MEASURES][BATCHES];
} worker;

static pthread_barrier_t together;

static double time_spans(opl_name name)
{
    int64_t start_ns = opl_now_ns();
    for (int pair = 0; pair < PAIRS; pair++) {
        opl_begin(OPL_OP, name);
        opl_end();
    }
    return (double)(opl_now_ns() - start_ns) / PAIRS;
}

static double time_clocks(void)
{
    struct timespec now;
    int64_t start_ns = opl_now_ns();
    for (int pair = 0; pair < PAIRS; pair++) {
        clock_gettime(CLOCK_MONOTONIC, &now);
        clock_gettime(CLOCK_MONOTONIC, &now);
    }
    return (double)(opl_now_ns() - start_ns) / PAIRS;
}

static void *work(void *argument)
{
    worker *self = argument;
    opl_name name = opl_intern("op");
    for (int batch = 0; batch < BATCHES; batch++)
        self->ns[OFF][batch] = time_spans(name);
    pthread_barrier_wait(&together); /* the capture starts between these two */
    pthread_barrier_wait(&together);
    for (int batch = 0; batch < BATCHES; batch++)
        self->ns[ON][batch] = time_spans(name);
    /* Apart from the spans, so that the writer's work slows only them. */
    pthread_barrier_wait(&together);
    pthread_barrier_wait(&together);
    for (int batch = 0; batch < BATCHES; batch++)
        self->ns[CLOCKS][batch] = time_clocks();
    return NULL;
}

static int ascending(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) - (*(const double *)left < *(const double *)right);
}

static void require(int error)
{
    if (error) {
        fprintf(stderr, "record_cost: %s\n", strerror(error));
        exit(1);
    }
}

int main(int argc, char **argv)
{
    int threads = argc == 3 ? atoi(argv[1]) : 0;
    if (threads < 1 || threads > MOST_THREADS) {
        fprintf(stderr, "Usage: record_cost THREADS FILE\n");
        return 2;
    }
    worker workers[MOST_THREADS];
    require(pthread_barrier_init(&together, NULL, (unsigned)threads + 1));
    for (int at = 0; at < threads; at++)
        require(pthread_create(&workers[at].thread, NULL, work, &workers[at]));
    opl_capture *capture;
    pthread_barrier_wait(&together);
    require(opl_capture_start(&capture, argv[2], NULL));
    pthread_barrier_wait(&together);
    pthread_barrier_wait(&together);
    require(opl_capture_stop(capture));
    pthread_barrier_wait(&together);

    double slowest[MEASURES] = {0};
    for (int at = 0; at < threads; at++) {
        require(pthread_join(workers[at].thread, NULL));
        for (int measure = 0; measure < MEASURES; measure++) {
            double *ns = workers[at].ns[measure];
            qsort(ns, BATCHES, sizeof *ns, ascending);
            slowest[measure] = ns[BATCHES / 2] > slowest[measure] ? ns[BATCHES / 2] : slowest[measure];
        }
    }
    printf("%f %f %f %d\n", slowest[OFF], slowest[ON], slowest[CLOCKS], threads * BATCHES * PAIRS);
    return 0;
}
