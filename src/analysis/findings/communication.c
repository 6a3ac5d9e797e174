/* Findings about communication that has no compute beside it. */
#include <math.h>

#include "analysis/collective_totals.h"
#include "analysis/findings/diagnosis.h"
#include "analysis/matching.h"
#include "semantics/collective.h"

/* ", 25.2 ms of it all_reduce at 1.5 to 3.5 GB/s bus bandwidth" for the type with most exposed time. */
static const char *main_collective(const diagnosis *found)
{
    collective_totals rows = total_collectives(&found->basis.in_steps, found->standings, false);
    struct type_total {
        uint32_t type;
        double exposed_ns, slowest, fastest;
    } types[COLLECTIVE_COUNT] = {0}, most = {0};
    EACH(row, &rows) {
        if (row->key.type == COLLECTIVE_SEND_RECV && has_bubble(found))
            continue;
        struct type_total *total = &types[row->key.type];
        total->type = row->key.type;
        total->exposed_ns += (double)row->exposed_ns;
        /* A tiny message measures latency, not bandwidth. */
        double bandwidth = row->key.bytes >= 1000000 ? fmax(total_bandwidth(row), 0) : 0;
        total->slowest =
            bandwidth > 0 && (total->slowest == 0 || bandwidth < total->slowest) ? bandwidth : total->slowest;
        total->fastest = fmax(total->fastest, bandwidth);
        most = total->exposed_ns >= most.exposed_ns ? *total : most;
    }
    if (most.type == COLLECTIVE_UNKNOWN)
        return "";
    const char *speed = most.fastest == 0 ? ""
                        : most.fastest < 1.1 * most.slowest
                            ? arena_printf(found->arena, " at %s GB/s bus bandwidth", as_real(most.fastest).text)
                            : arena_printf(found->arena, " at %s to %s GB/s bus bandwidth", as_real(most.slowest).text,
                                           as_real(most.fastest).text);
    return arena_printf(found->arena, ", %s of it %s%s", as_duration(most.exposed_ns / found->basis.samples).text,
                        collective_names[most.type], speed);
}

typedef struct {
    double share; /* Of the communication, which goes at best. */
    const step_work *work;
    const bool *is_bubble; /* For each item, or NULL. A pipeline's bubble has findings of its own. */
} hiding;

/* Replay scales only a matched collective's transfer. */
static bool hide_communication(const work_item *item, const void *context, outlook assumed, label_change *effect)
{
    const hiding *hidden = context;
    if (!is_event(item) || item->label->kind != KIND_COMM ||
        (hidden->is_bubble && hidden->is_bubble[item - hidden->work->items.at]))
        return false;
    effect->time_scale *= 1 - by_outlook(assumed, hidden->share, hidden->share / 2, hidden->share);
    return true;
}

static picked_work *pick_communication(diagnosis *found, double share)
{
    hiding *hidden = NEW(found->arena, hiding);
    *hidden = (hiding){fmin(share, 1), &found->work, has_bubble(found) ? find_transfer_items(found) : NULL};
    return pick_work(&found->work, hide_communication, hidden, TAKES_ALL);
}

/* The share of the selected ranks' time in collectives that is a wait for a later rank. */
static double share_of_waiting(const diagnosis *found)
{
    double wait_ns = 0;
    EACH(each, &found->standings->ranks)
        wait_ns += number_set_has(&found->basis.in_steps.chosen.ranks, each->rank) ? (double)each->wait_ns : 0;
    return fmin(ratio(wait_ns, (double)found->basis.sum.comm_device_ns), 1);
}

void find_exposed_communication(diagnosis *found)
{
    if (!found->standings || !found->basis.sum.comm_device_ns)
        return;
    double exposed_ns = found->kind_ns[KIND_COMM], all_ns = per_step(&found->basis, found->basis.sum.comm_device_ns),
           peer_ns = 0;
    exposed_ns -= has_bubble(found) ? found->pipeline.bubble_ns + found->pipeline.transfer_ns : 0;
    if (has_bubble(found) && !is_worth_telling(found, exposed_ns))
        return;
    const char *peer_wait = describe_peer_wait(&found->basis, found->standings, &peer_ns);
    if (peer_wait && 2 * peer_ns >= exposed_ns) {
        found->peer_wait = peer_wait;
        add_finding(found, (finding){.code = "waiting_for_peer",
                                     .title = "Waiting for a peer",
                                     .evidence = peer_wait,
                                     .remedy = "Profile that rank, and see what it does meanwhile",
                                     .command = "ranks",
                                     .picked = pick_communication(found, ratio(peer_ns, all_ns)),
                                     .is_bound = true});
        return;
    }
    double waiting = share_of_waiting(found), transfer_ns = (1 - waiting) * all_ns;
    bool is_waiting = 2 * transfer_ns < exposed_ns;
    const char *detail =
        is_waiting ? arena_printf(found->arena, ", but the transfers take only %s; the rest is a wait for later ranks",
                                  as_duration(transfer_ns).text)
                   : main_collective(found);
    add_finding(
        found,
        (finding){.code = "exposed_communication",
                  .title = "Exposed communication",
                  .evidence = arena_printf(found->arena, "%s has no compute beside it%s",
                                           time_and_share(found, exposed_ns), detail),
                  .remedy = is_waiting
                                ? "Even out the ranks' work first; then overlap the transfers with compute"
                                : "Overlap it with compute, send less (bf16, accumulation), or check the interconnect",
                  .command = is_waiting ? "ranks" : "collectives",
                  .picked = pick_communication(found, found->work.model ? 1 : 1 - waiting),
                  .is_guess = found->lost_kernels != NULL,
                  .is_bound = true});
}
