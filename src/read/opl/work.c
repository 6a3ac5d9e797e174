/* Adds a recording's device work. Each device's clock is first set against the host's, from the launches. Copies go
 * through read/copy_life.h. */
#include "base/number.h"
#include "read/copy_life.h"
#include "read/opl/player.h"

/* Two anchors closer than this would tell more of their own error than of the clocks' drift. */
#define SHORTEST_BASELINE_NS 1000000000

typedef struct {
    int64_t device_ns, offset_ns;
} anchor;

typedef struct {
    uint32_t device;
    VEC(anchor) bounds;
    device_clock clock;
} calibration;

typedef MAP(calibration) calibration_map;

static const span *launch_of(const player *state, const work_record *work)
{
    uint32_t at = map_find(&state->launches, &work->launch);
    return at == NONE ? NULL : &state->trace->spans.at[state->launches.at[at].span];
}

/* Work is queued no sooner than its launch begins, so each launch bounds the offset from below; the largest is best. */
static anchor tightest(const anchor *bounds, size_t count)
{
    anchor best = bounds[0];
    for (size_t i = 1; i < count; i++)
        best = bounds[i].offset_ns > best.offset_ns ? bounds[i] : best;
    return best;
}

static device_clock fit_clock(const anchor *bounds, size_t count)
{
    anchor early = tightest(bounds, (count + 3) / 4),
           late = tightest(bounds + count - (count + 3) / 4, (count + 3) / 4);
    int64_t baseline_ns = late.device_ns - early.device_ns, drift_ns = add_capped(late.offset_ns, -early.offset_ns);
    if (baseline_ns < SHORTEST_BASELINE_NS || drift_ns > baseline_ns / 1000 || drift_ns < -baseline_ns / 1000) {
        early = tightest(bounds, count);
        baseline_ns = 1;
        drift_ns = 0;
    }
    return (device_clock){(uint64_t)early.device_ns, early.device_ns + early.offset_ns, baseline_ns,
                          add_capped(baseline_ns, drift_ns)};
}

static calibration_map calibrate(const player *state)
{
    arena *owner = state->trace->arena;
    calibration_map devices = {0};
    EACH(work, &state->work) {
        const span *launch = launch_of(state, work);
        int64_t first_ns = work->queued_ns ? work->queued_ns : work->start_ns;
        if (!launch || work->clock != CLOCK_OF_DEVICE || !first_ns || !time_in_range(first_ns))
            continue;
        calibration *device = map_row(owner, &devices, &work->device);
        vec_push(owner, &device->bounds, (anchor){first_ns, launch->start_ns - first_ns});
    }
    EACH(device, &devices)
        device->clock = fit_clock(device->bounds.at, device->bounds.count);
    return devices;
}

static int64_t host_time(const calibration_map *devices, const work_record *work, int64_t time_ns)
{
    uint32_t at = map_find(devices, &work->device);
    if (!time_ns || (work->clock == CLOCK_OF_DEVICE && at == NONE))
        return UNKNOWN;
    return work->clock == CLOCK_OF_DEVICE ? clock_time_ns(&devices->at[at].clock, (uint64_t)time_ns) : time_ns;
}

void play_device_work(player *state)
{
    static const copy_direction directions[] = {COPY_UNKNOWN, COPY_H2D, COPY_D2H, COPY_D2D, COPY_FILL};
    trace *whole = state->trace;
    calibration_map devices = calibrate(state);
    copy_tracker tracker = {.trace = whole};
    uint32_t copies = 0;
    EACH(work, &state->work) {
        const span *launch = launch_of(state, work);
        if (!launch) /* another capture's */
            continue;
        int64_t times[] = {launch->start_ns, launch->start_ns, launch->end_ns};
        if (work->clock != CLOCK_OF_LAUNCH) {
            times[TAG_RECEIVED] = work->queued_ns ? host_time(&devices, work, work->queued_ns) : launch->start_ns;
            times[TAG_STARTED] = host_time(&devices, work, work->start_ns);
            times[TAG_ENDED] = host_time(&devices, work, work->end_ns);
        }
        device_event added = event_between(times[TAG_STARTED], times[TAG_ENDED]);
        if (work->kind)
            added = copy_event(whole, work->kind < COUNT_OF(directions) ? directions[work->kind] : COPY_UNKNOWN,
                               (int64_t)work->bytes);
        added.name = played_name(state, work->name) ? played_name(state, work->name) : added.name;
        added.device = (int32_t)(work->device & INT32_MAX);
        added.stream = work->stream;
        added.launch_span = (uint32_t)(launch - whole->spans.at);
        added.names_launch_span = true;
        if (work->kind) {
            added.task = copies++;
            for (copy_tag tag = TAG_RECEIVED; tag <= TAG_ENDED; tag++)
                if (times[tag] != UNKNOWN)
                    copy_tracker_add(&tracker, &added, tag, times[tag]);
        } else if (added.start_ns != UNKNOWN && added.end_ns != UNKNOWN) {
            trace_add_event(whole, added);
        } else {
            trace_note(whole, ANOMALY_LOST_DEVICE_WORK);
        }
    }
    copy_tracker_finish(&tracker);
}
