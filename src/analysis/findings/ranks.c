/* Findings about communication and about other ranks. */
#include <math.h>

#include "analysis/collective_totals.h"
#include "analysis/findings/diagnosis.h"
#include "analysis/matching.h"
#include "semantics/collective.h"

/* ", 25.2 ms of it all_reduce at 1.5 to 3.5 GB/s bus bandwidth" for the type with most exposed time. */
static const char *main_collective(const diagnosis *found)
{
    collective_totals rows = total_collectives(&found->basis.in_steps);
    struct type_total {
        uint32_t type;
        double exposed_ns, slowest, fastest;
    } types[COLLECTIVE_COUNT] = {0}, most = {0};
    EACH(row, &rows) {
        struct type_total *total = &types[row->key.type];
        total->type = row->key.type;
        total->exposed_ns += (double)row->exposed_ns;
        /* A tiny message measures latency, not bandwidth. */
        double mean_ns = (double)row->device_ns / (double)row->durations.count;
        double bandwidth = row->key.bytes >= 1000000 ? fmax(bus_bandwidth(row->key, mean_ns), 0) : 0;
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

static void find_straggler(diagnosis *found, const standings *all)
{
    EACH(each, &all->ranks) {
        double caused_ns = each->caused_ns / (double)MAX(found->basis.steps, 1);
        if (!is_straggler(all, each) || each->caused_ns < all->most_caused_ns || !is_worth_telling(found, caused_ns))
            continue;
        add_finding(found,
                    (finding){"straggler", "A slow rank",
                              arena_printf(
                                  found->arena,
                                  "rank %lld comes last to %lld of %lld collectives, and the others wait %s for it: %s",
                                  (long long)each->rank, (long long)(each->last_count - each->skew_count),
                                  (long long)each->matched, as_duration(caused_ns).text,
                                  explain_slow_rank(&found->basis.in_steps, each)),
                              "Even out its work or its data, or check its host and device", "ranks",
                              fmin(caused_ns, found->wall_ns), false});
        return;
    }
}

void find_rank_causes(diagnosis *found)
{
    double exposed_ns = found->kind_ns[KIND_COMM], peer_ns = 0;
    if (!found->basis.sum.comm_device_ns)
        return;
    const standings *all = match_collectives(&found->basis.in_steps);
    const char *peer_wait = describe_peer_wait(&found->basis, all, &peer_ns);
    find_straggler(found, all);
    if (peer_wait && 2 * peer_ns >= exposed_ns) {
        found->peer_wait = peer_wait;
        add_device_finding(found, (finding){"waiting_for_peer", "Waiting for a peer", peer_wait,
                                            "Profile that rank, and see what it does meanwhile", "ranks",
                                            fmin(peer_ns, exposed_ns), false});
        return;
    }
    /* A lost kernel may have run beside the communication. */
    add_device_finding(found,
                       (finding){"exposed_communication", "Exposed communication",
                                 arena_printf(found->arena, "%s has no compute beside it%s",
                                              time_and_share(found, exposed_ns), main_collective(found)),
                                 "Overlap it with compute, send less (bf16, accumulation), or check the interconnect",
                                 "collectives", exposed_ns, found->lost_kernels != NULL});
}
