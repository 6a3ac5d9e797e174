/* Usage: scenarios NAME. Plays one use of the recorder, for the tests to read back. */
#include "scenarios.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    _Exit(1);
}

opl_capture *start_with(const char *name, const opl_capture_options *options)
{
    char path[64];
    snprintf(path, sizeof path, "%s.opl", name);
    opl_capture *capture;
    REQUIRE(opl_capture_start(&capture, path, options) == 0);
    return capture;
}

opl_capture *start(const char *name)
{
    return start_with(name, NULL);
}

void stop(opl_capture *capture)
{
    REQUIRE(opl_capture_stop(capture) == 0);
}

void begin(opl_kind kind, const char *name)
{
    opl_begin(kind, opl_intern(name));
}

void let_time_pass(void)
{
    for (int64_t until_ns = opl_now_ns() + 2000; opl_now_ns() < until_ns;)
        continue;
}

void op(const char *name)
{
    begin(OPL_OP, name);
    let_time_pass();
    opl_end();
}

pthread_t spawn(void *(*work)(void *), void *argument)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, work, argument) == 0);
    return thread;
}

void join(pthread_t thread)
{
    REQUIRE(pthread_join(thread, NULL) == 0);
}

struct actor {
    pthread_t thread;
    pthread_barrier_t cue;
    void (*action)(const char *text);
    const char *text;
};

static void *follow_cues(void *argument)
{
    actor *self = argument;
    for (pthread_barrier_wait(&self->cue); self->action; pthread_barrier_wait(&self->cue)) {
        self->action(self->text);
        pthread_barrier_wait(&self->cue);
    }
    return NULL;
}

actor *actor_start(void)
{
    actor *who = calloc(1, sizeof *who);
    REQUIRE(who && pthread_barrier_init(&who->cue, NULL, 2) == 0);
    who->thread = spawn(follow_cues, who);
    return who;
}

void act(actor *who, void (*action)(const char *text), const char *text)
{
    who->action = action;
    who->text = text;
    pthread_barrier_wait(&who->cue);
    pthread_barrier_wait(&who->cue);
}

void actor_finish(actor *who)
{
    who->action = NULL;
    pthread_barrier_wait(&who->cue);
    join(who->thread);
    pthread_barrier_destroy(&who->cue);
    free(who);
}

int main(int argc, char **argv)
{
    const scenario *groups[] = {span_scenarios, request_scenarios, device_scenarios, failure_scenarios, NULL};
    for (size_t group = 0; argc == 2 && groups[group]; group++) {
        for (const scenario *each = groups[group]; each->name; each++) {
            if (strcmp(each->name, argv[1]) == 0) {
                each->play();
                return 0;
            }
        }
    }
    fprintf(stderr, "Usage: scenarios NAME\n");
    return 2;
}
