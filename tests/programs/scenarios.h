/* What the scenarios share. Each scenario writes NAME.opl files in the current folder. */
#ifndef SCENARIOS_H
#define SCENARIOS_H

#include <opledger/record.h>
#include <pthread.h>

typedef struct {
    const char *name;
    void (*play)(void);
} scenario;

/* Each ends with a null name. */
extern const scenario span_scenarios[], request_scenarios[], device_scenarios[], failure_scenarios[];

#define REQUIRE(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
_Noreturn void fail(const char *file, int line, const char *condition);

#define START(name, ...) start_with(name, &(opl_capture_options){.size = sizeof(opl_capture_options), __VA_ARGS__})
opl_capture *start_with(const char *name, const opl_capture_options *options);
opl_capture *start(const char *name);
void stop(opl_capture *capture);

void begin(opl_kind kind, const char *name);
void op(const char *name);

/* So that what is open lasts for longer than the clock's resolution. */
void let_time_pass(void);

pthread_t spawn(void *(*work)(void *), void *argument);
void join(pthread_t thread);

/* A second thread that acts only when told to, while the first waits: every run has the same order. */
typedef struct actor actor;
actor *actor_start(void);
void act(actor *who, void (*action)(const char *text), const char *text);
void actor_finish(actor *who);

#endif
