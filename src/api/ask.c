#include "api/asking.h"

enum { TAKES_BY = 1, TAKES_RAW = 2, TAKES_UNTIMED = 4 };

static const struct view_entry {
    const char *name;
    table *(*view)(const question *question);
    screen_painter paint;
    unsigned takes;
} views[] = {
    {"summary", view_summary, screen_summary, TAKES_UNTIMED},
    {"findings", view_findings, screen_findings, 0},
    {"memory", view_memory, screen_memory, 0},
    {"layers", view_layers, screen_layers, TAKES_BY | TAKES_UNTIMED},
    {"ops", view_ops, screen_ops, TAKES_BY | TAKES_UNTIMED},
    {"kernels", view_kernels, screen_kernels, TAKES_BY | TAKES_RAW},
    {"steps", view_steps, screen_steps, 0},
    {"idle", view_idle, screen_idle, TAKES_BY | TAKES_RAW},
    {"copies", view_copies, screen_copies, TAKES_BY | TAKES_RAW},
    {"metrics", view_metrics, screen_metrics, TAKES_BY | TAKES_RAW},
    {"collectives", view_collectives, screen_collectives, TAKES_RAW},
    {"ranks", view_ranks, screen_ranks, 0},
    {"replays", view_replays, screen_replays, 0},
    {"calls", view_calls, screen_calls, TAKES_UNTIMED},
    {"requests", view_requests, screen_requests, 0},
    {"check", view_check, screen_check, TAKES_UNTIMED},
};

static void ask_view(asking *call)
{
    const char *name = call->argument;
    const struct view_entry *entry = views;
    while (strcmp(entry->name, name) != 0)
        if (++entry == views + COUNT_OF(views))
            fail(FAIL_USAGE, "there is no view named '%s'; `opledger --help` lists them", name);
    if (call->query.raw && !(entry->takes & TAKES_RAW))
        fail(FAIL_USAGE, "%s has no --raw; `opledger %s --help` lists its options", name, name);
    if (call->query.by && (call->query.raw || !(entry->takes & TAKES_BY)))
        fail(FAIL_USAGE, "%s%s has no --by; `opledger %s --help` lists its options", name,
             call->query.raw ? " --raw" : "", name);
    call->answer->rows = entry->view(&call->question);
    if (!(entry->takes & TAKES_UNTIMED))
        require_timeline(&call->question, name);
    screen painted;
    question for_screen = call->question;
    for_screen.answer = &call->scratch;
    if (start_screen(call, &painted)) {
        entry->paint(&painted, &for_screen, call->answer->rows);
        keep_screen(call, &painted);
    }
}

opl_status opl_ask(opl_table **out, opl_run *run, const char *view, const opl_query *query, opl_error *error)
{
    return answer_with(out, &(asking){.session = run, .given = query, .body = ask_view, .argument = view}, error);
}
