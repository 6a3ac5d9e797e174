/* opl_gate(): whether a change of the step is within a limit. The command line and Python both ask here. */
#include <stdio.h>

#include "api/boundary.h"
#include "base/number.h"

typedef struct {
    const opl_step_change *given;
    double percent;
    bool fail_unsure;
    opl_gate_status status;
    opl_error reason;
} gate_call;

static void judge(void *context)
{
    gate_call *call = context;
    opl_step_change change;
    copy_options(&change, sizeof change, call->given);
    char *reason = call->reason.message;
    const size_t room = sizeof call->reason.message;
    double limit_ns = change.old_ns * call->percent / 100;
    double low = 100 * ratio(change.low_ns, change.old_ns), high = 100 * ratio(change.high_ns, change.old_ns);
    bool has_time = change.old_ns > 0 && change.new_ns > 0, is_slower = change.has_interval && change.low_ns > limit_ns;
    bool is_sure = false;
    if (change.doubt && is_slower) {
        snprintf(reason, room, "as traced, the step is slower by at least %.1f%%, but --fail-above cannot be sure: %s",
                 low, change.doubt);
    } else if (change.doubt) {
        snprintf(reason, room, "--fail-above cannot be sure of anything: %s", change.doubt);
    } else if (!change.has_interval) {
        snprintf(reason, room, "--fail-above cannot be sure of anything with fewer than two steps on a side");
    } else if (!has_time) {
        snprintf(reason, room, "--fail-above cannot be sure of anything: a run has no time to compare");
    } else if (is_slower) {
        snprintf(reason, room, "the step is surely slower by more than %g%%: by at least %.1f%%", call->percent, low);
        is_sure = true;
    } else if (change.high_ns <= limit_ns) {
        is_sure = true;
    } else {
        snprintf(reason, room,
                 "--fail-above cannot be sure: the change lies between %+.1f%% and %+.1f%%, and so may be above %g%%; "
                 "record more steps",
                 low, high, call->percent);
    }
    call->status = !is_sure && call->fail_unsure ? OPL_GATE_UNSURE : is_slower ? OPL_GATE_SLOWER : OPL_GATE_PASSED;
}

opl_gate_status opl_gate(const opl_step_change *change, double percent, int fail_unsure, opl_error *reason)
{
    gate_call call = {change, percent, fail_unsure, fail_unsure ? OPL_GATE_UNSURE : OPL_GATE_PASSED, {""}};
    /* A change without its size is the only failure. That leaves the gate unsure, with the failure as its reason. */
    api_call(judge, &call, &call.reason);
    if (reason)
        *reason = call.reason;
    return call.status;
}
