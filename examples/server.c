/* A request server to record from outside. It makes up its own traffic, and serves until Ctrl-C.
 *
 *   cc -Iinclude examples/server.c build/libopledger_record.a -pthread -ldl -o server
 *   ./server [OWN.opl] &
 *   opledger remote capture server --seconds 2 -o live.opl && opledger requests live.opl
 *   opledger remote run server infer -o infer.opl && opledger ops infer.opl
 *
 * With OWN.opl, each SIGUSR1 makes it record a few requests there itself, inside whatever captures clients have open.
 */
#include <opledger/record.h>
#include <opledger/record_remote.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { WORKERS = 2, QUEUE_LENGTH = 8, WIDTH = 96, OWN_REQUESTS = 5, ARRIVAL_NS = 2000000 };

typedef struct {
    opl_request *request;
    float values[WIDTH];
} job;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    job jobs[QUEUE_LENGTH];
    unsigned added, taken;
    bool is_closed;
} queue = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static struct {
    opl_name predict, parse, model, layers[2], dense, relu;
} names;

static float weights[WIDTH][WIDTH];

static void layer(opl_name name, float *values)
{
    float sums[WIDTH] = {0};
    opl_begin(OPL_MODULE, name);
    opl_begin(OPL_OP, names.dense);
    opl_add_tensor("float32", (const int64_t[]){WIDTH, WIDTH}, 2);
    for (int row = 0; row < WIDTH; row++)
        for (int column = 0; column < WIDTH; column++)
            sums[row] += weights[row][column] * values[column];
    opl_end();
    opl_begin(OPL_OP, names.relu);
    for (int i = 0; i < WIDTH; i++)
        values[i] = sums[i] > 0 ? sums[i] : 0;
    opl_end();
    opl_end();
}

static void model(float *values)
{
    opl_begin(OPL_MODULE, names.model);
    layer(names.layers[0], values);
    layer(names.layers[1], values);
    opl_end();
}

/* What `opledger remote run server infer` calls. */
static void infer(void *payload)
{
    (void)payload;
    float values[WIDTH] = {1};
    model(values);
}

static void enqueue(const job *next)
{
    pthread_mutex_lock(&queue.lock);
    while (queue.added - queue.taken == QUEUE_LENGTH)
        pthread_cond_wait(&queue.changed, &queue.lock);
    queue.jobs[queue.added++ % QUEUE_LENGTH] = *next;
    pthread_cond_broadcast(&queue.changed);
    pthread_mutex_unlock(&queue.lock);
}

static bool dequeue(job *next)
{
    pthread_mutex_lock(&queue.lock);
    while (queue.added == queue.taken && !queue.is_closed)
        pthread_cond_wait(&queue.changed, &queue.lock);
    bool has_job = queue.added != queue.taken;
    if (has_job)
        *next = queue.jobs[queue.taken++ % QUEUE_LENGTH];
    pthread_cond_broadcast(&queue.changed);
    pthread_mutex_unlock(&queue.lock);
    return has_job;
}

static void close_queue(void)
{
    pthread_mutex_lock(&queue.lock);
    queue.is_closed = true;
    pthread_cond_broadcast(&queue.changed);
    pthread_mutex_unlock(&queue.lock);
}

/* A request begins on this thread, and ends on a worker. */
static void accept_request(void)
{
    job next;
    opl_begin(OPL_REQUEST, names.predict);
    opl_begin(OPL_OP, names.parse);
    for (int i = 0; i < WIDTH; i++)
        next.values[i] = (float)i / WIDTH;
    opl_end();
    next.request = opl_request_hand_off();
    opl_end();
    enqueue(&next);
}

static void *work(void *payload)
{
    for (job next; dequeue(&next);) {
        opl_request_resume(next.request);
        model(next.values);
        opl_end();
    }
    return payload;
}

/* Stopping waits for the workers to finish these requests. */
static void record_some_requests(const char *path)
{
    opl_capture *capture;
    int error = opl_capture_start(&capture, path, NULL);
    if (!error) {
        for (int i = 0; i < OWN_REQUESTS; i++)
            accept_request();
        error = opl_capture_stop(capture);
    }
    printf("%s: %s\n", path, error ? strerror(error) : "recorded");
}

static void load_model(void)
{
    names.predict = opl_intern("predict");
    names.parse = opl_intern("parse");
    names.model = opl_intern("model");
    names.layers[0] = opl_intern("hidden");
    names.layers[1] = opl_intern("output");
    names.dense = opl_intern("dense");
    names.relu = opl_intern("relu");
    for (int row = 0; row < WIDTH; row++)
        for (int column = 0; column < WIDTH; column++)
            weights[row][column] = (float)((row + column) % 7 - 3) / WIDTH;
}

int main(int argc, char **argv)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    setvbuf(stdout, NULL, _IOLBF, 0);
    load_model();

    pthread_t workers[WORKERS];
    int error = opl_remote_register("infer", infer, NULL);
    if (!error)
        error = opl_remote_start(&(opl_remote_options){.size = sizeof(opl_remote_options), .name = "server"});
    for (int i = 0; i < WORKERS && !error; i++)
        error = pthread_create(&workers[i], NULL, work, NULL);
    if (error) {
        fprintf(stderr, "server: cannot start: %s\n", strerror(error));
        return 1;
    }
    puts("listening");

    for (int caught = 0; caught != SIGINT && caught != SIGTERM;) {
        accept_request();
        caught = sigtimedwait(&signals, NULL, &(struct timespec){.tv_nsec = ARRIVAL_NS});
        if (caught == SIGUSR1 && argc > 1)
            record_some_requests(argv[1]);
    }
    close_queue();
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    return opl_remote_stop();
}
