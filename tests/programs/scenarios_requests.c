/* Requests at the edges of captures, and on several threads. A request has the ops `head` and `tail`. */
#include <sched.h>
#include <stdatomic.h>

#include "scenarios.h"

/* A stop that waits this long for nothing fails its test by timing out. */
enum { FOR_EVER_MS = 3600000, NO_WAIT = -1 };

static void open_request(const char *name)
{
    begin(OPL_REQUEST, name);
    op("head");
}

static void close_request(const char *unused)
{
    (void)unused;
    op("tail");
    opl_end();
}

static void serve(const char *name)
{
    open_request(name);
    close_request(NULL);
}

/* Each letter is an event: ( and ) the request's edges, O and I start the captures, o and i stop them. */
static void play_order(const char *events)
{
    actor *server = actor_start();
    opl_capture *outer = NULL, *inner = NULL;
    for (; *events; events++) {
        if (*events == '(' || *events == ')')
            act(server, *events == '(' ? open_request : close_request, "request");
        else if (*events == 'O')
            outer = START("outer", .stop_wait_ms = 1);
        else if (*events == 'I')
            inner = START("inner", .stop_wait_ms = NO_WAIT);
        else
            stop(*events == 'o' ? outer : inner);
    }
    actor_finish(server);
}

static void before_outer(void)
{
    play_order("(OI)io");
}

static void only_in_outer(void)
{
    play_order("O()Iio");
}

static void into_inner(void)
{
    play_order("O(I)io");
}

static void in_inner(void)
{
    play_order("OI()io");
}

static void past_inner(void)
{
    play_order("OI(i)o");
}

static void past_outer(void)
{
    play_order("OIi(o)");
}

static void swapped_stops(void)
{
    opl_capture *a = start("a");
    serve("only_a");
    opl_capture *b = start("b");
    serve("both");
    stop(a);
    serve("only_b");
    stop(b);
}

/* A collector sees only its own capture's ops, which tells when that capture has been closed. */
static atomic_int probes_seen;

static void *see_probe(void *state)
{
    (void)state;
    probes_seen++;
    return NULL;
}

static size_t count_nothing(void *state, void *token, opl_count *counts, size_t capacity)
{
    (void)state, (void)token, (void)counts, (void)capacity;
    return 0;
}

static void wait_until_closed(void)
{
    for (int seen = -1; seen != probes_seen; sched_yield()) {
        seen = probes_seen;
        op("probe");
    }
}

static void *stop_elsewhere(void *capture)
{
    stop(capture);
    return NULL;
}

static void stop_waits(void)
{
    const opl_collector probe = {.size = sizeof probe, .start = see_probe, .stop = count_nothing};
    actor *server = actor_start();
    opl_capture *outer = start("outer");
    opl_capture *inner = START("inner", .stop_wait_ms = FOR_EVER_MS, .collectors = (const opl_collector *[]){&probe},
                               .collector_count = 1);
    act(server, open_request, "awaited");
    pthread_t stopper = spawn(stop_elsewhere, inner);
    wait_until_closed();
    open_request("late");
    act(server, close_request, NULL);
    join(stopper);
    close_request(NULL);
    stop(outer);
    actor_finish(server);
}

static void stop_inside_request(void)
{
    opl_capture *outer = start("outer");
    open_request("starts");
    opl_capture *inner = START("inner", .stop_wait_ms = FOR_EVER_MS);
    close_request(NULL);
    serve("work");
    open_request("stops");
    stop(inner);
    close_request(NULL);
    stop(outer);
}

static void *help(void *request)
{
    opl_request_resume(request);
    op("helper");
    opl_end();
    return NULL;
}

static void spawned_thread(void)
{
    opl_capture *outer = start("outer"), *inner = start("inner");
    open_request("request");
    join(spawn(help, NULL));
    close_request(NULL);
    stop(inner);
    stop(outer);
}

static void hand_off(void)
{
    opl_capture *a = start("a");
    REQUIRE(opl_request_hand_off() == NULL);
    open_request("request");
    opl_request *first = opl_request_hand_off(), *second = opl_request_hand_off();
    close_request(NULL);
    opl_capture *b = start("b");
    join(spawn(help, first));
    help(second);
    op("unrelated");
    stop(b);
    stop(a);
}

static void cut_in_hand_off(void)
{
    opl_capture *capture = START("a", .stop_wait_ms = NO_WAIT);
    open_request("request");
    opl_request *queued = opl_request_hand_off();
    close_request(NULL);
    stop(capture);
    join(spawn(help, queued));
}

enum { SERVERS = 4, REQUESTS_EACH = 500, BRIEF_CAPTURES = 8 };

static void *keep_serving(void *unused)
{
    for (int count = 0; count < REQUESTS_EACH; count++, sched_yield())
        serve("request");
    return unused;
}

static void *keep_capturing(void *letter)
{
    for (int count = 0; count < BRIEF_CAPTURES; count++) {
        opl_capture *capture = START(((char[]){*(char *)letter, (char)('0' + count), 0}), .stop_wait_ms = FOR_EVER_MS);
        sched_yield();
        stop(capture);
    }
    return NULL;
}

/* The one scenario whose order is left to chance. */
static void busy_server(void)
{
    opl_capture *whole = start("whole");
    pthread_t threads[SERVERS + 2];
    for (int at = 0; at < SERVERS + 2; at++)
        threads[at] = at < SERVERS ? spawn(keep_serving, NULL) : spawn(keep_capturing, at % 2 ? "x" : "y");
    for (int at = 0; at < SERVERS + 2; at++)
        join(threads[at]);
    stop(whole);
}

const scenario request_scenarios[] = {
    {"before_outer", before_outer},
    {"only_in_outer", only_in_outer},
    {"into_inner", into_inner},
    {"in_inner", in_inner},
    {"past_inner", past_inner},
    {"past_outer", past_outer},
    {"swapped_stops", swapped_stops},
    {"stop_waits", stop_waits},
    {"stop_inside_request", stop_inside_request},
    {"spawned_thread", spawned_thread},
    {"hand_off", hand_off},
    {"cut_in_hand_off", cut_in_hand_off},
    {"busy_server", busy_server},
    {NULL, NULL},
};
