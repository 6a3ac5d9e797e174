/* Findings about a device that waits for its host. Their evidence is the idle time in the trace, which is also their
 * price where there is no replay. */
#include <math.h>

#include "analysis/findings/diagnosis.h"
#include "analysis/replay/changes.h"
#include "semantics/ascend.h"

/* A few launches are no stretch, and a graph would not be worth its trouble. */
enum { FEWEST_LAUNCH_GAPS = 5 };

/* Graphs are told only where launching holds this share of the critical path, though they shorten any step a little. */
#define LEAST_HOST_SHARE 0.1

/* A step hands over a result, so its last wait is usual. It is blamed only if it alone costs this share of the step. */
#define COSTLY_LAST_WAIT 0.08

/* "; the longest gap is 3.2 ms, in aten::item", for the longest gap with one of two details. */
static const char *worst_of(const diagnosis *found, gap_detail detail, gap_detail or_detail)
{
    const names *pool = found->work.run->names;
    kept_gaps gaps = longest_gaps(&found->basis.in_steps);
    EACH(each, &gaps) {
        if (each->site->detail != detail && each->site->detail != or_detail)
            continue;
        return arena_printf(found->arena, "; the longest gap is %s, in %s",
                            as_duration((double)each->gap->idle_ns).text,
                            name_text(pool, each->gap->holder ? each->gap->holder : each->site->module));
    }
    return "";
}

/* With enough workers, the step only takes a finished batch from a queue. With few cores, a part remains. */
static bool fix_loading(const work_item *item, const void *context, outlook assumed, label_change *effect)
{
    (void)context;
    if (!is_host_time(item) || !is_loading(item->label))
        return false;
    effect->time_scale *= by_outlook(assumed, 0.02, 0.15, 0);
    return true;
}

static void find_data_loading(diagnosis *found)
{
    double waited_ns = found->basis.by_host ? found->loading_ns : found->detail_ns[DETAIL_DATA];
    /* Without a device, shares are of the ops' time, which leaves out a loader's sleeping and reading. */
    const char *waited = found->basis.by_host ? arena_printf(found->arena, "%s", as_duration(waited_ns).text)
                                              : time_and_share(found, waited_ns);
    add_finding(
        found,
        (finding){.code = "data_loading",
                  .title = "Data loading",
                  .evidence = arena_printf(found->arena, "in this trace the %s waits %s for the loader, %s a batch",
                                           found->basis.by_host ? "step" : "device", waited,
                                           as_duration(ratio(waited_ns, found->loading_calls)).text),
                  .remedy = for_program(found,
                                        "Raise num_workers, set persistent_workers=True, or move decoding off the host",
                                        "Load the next batches on other threads while this one runs"),
                  .command = found->basis.by_host ? "ops --phase data" : "idle --phase data",
                  .picked = pick_work(&found->work, fix_loading, NULL, TAKES_ALL),
                  .idle_ns = waited_ns});
}

static bool fix_activity(const work_item *item, const void *context, outlook assumed, label_change *effect)
{
    (void)assumed;
    if (is_event(item) || item->label->activity != *(const activity *)context)
        return false;
    remove_work(item->label, effect);
    return true;
}

static void find_compilation(diagnosis *found)
{
    static const activity compiling = ACTIVITY_COMPILING;
    if (!found->compiler)
        return;
    /* It often runs on a thread of its own, which replay does not follow, and then shows as any kind of idle. */
    double waited_ns = fmin(found->compiling_ns, found->basis.by_host ? found->wall_ns : found->idle_ns);
    bool is_elsewhere = !found->basis.by_host && waited_ns > 2 * found->detail_ns[DETAIL_COMPILATION];
    const picked_work *picked = pick_work(&found->work, fix_activity, &compiling, TAKES_ALL);
    add_finding(found,
                (finding){.code = "compilation",
                          .title = "Compilation during the step",
                          .evidence = arena_printf(
                              found->arena, "%s %s call%s take%s %s", as_count(found->compiling_calls).text,
                              found->compiler, plural(found->compiling_calls), found->compiling_calls == 1 ? "s" : "",
                              as_duration(found->compiling_ns).text),
                          .remedy = ascend_is_compiler(slice_of(found->compiler))
                                        ? "Set jit_compile=False, or warm up before measuring and keep shapes fixed"
                                        : "Warm up before measuring, and keep shapes fixed",
                          .command = found->basis.by_host ? "steps" : "idle --by module",
                          .picked = is_elsewhere && 2 * picked->host_ns < waited_ns ? NULL : picked,
                          .idle_ns = waited_ns,
                          .is_guess = is_elsewhere});
}

static void find_by_activity(diagnosis *found, const activity *doing, gap_detail detail, finding added)
{
    added.picked = found->basis.by_host ? NULL : pick_work(&found->work, fix_activity, doing, TAKES_UNCLAIMED);
    added.idle_ns = found->detail_ns[detail];
    added.evidence = arena_printf(found->arena, "the device idles %s %s%s", time_and_share(found, added.idle_ns),
                                  added.evidence, worst_of(found, detail, detail));
    added.command = "idle --raw";
    add_finding(found, added);
}

static bool fix_broadcast(const work_item *item, const void *context, outlook assumed, label_change *effect)
{
    (void)context, (void)assumed;
    if (!(item->label->patterns & PATTERN_BUFFER_BROADCAST) || (is_event(item) && item->label->kind == KIND_COMPUTE))
        return false;
    remove_work(item->label, effect);
    return true;
}

static void find_buffer_broadcast(diagnosis *found)
{
    add_finding(
        found,
        (finding){.code = "buffer_broadcast",
                  .title = "DDP's buffer broadcast",
                  .evidence = arena_printf(found->arena, "it costs the host %s before each forward pass in this trace",
                                           as_duration(found->broadcast_ns).text),
                  .remedy = "Pass broadcast_buffers=False to DistributedDataParallel if ranks need not share buffers",
                  .command = "ops --by module",
                  .picked = found->basis.by_host ? NULL : pick_work(&found->work, fix_broadcast, NULL, TAKES_ALL),
                  .idle_ns = fmin(found->broadcast_ns, found->cause_ns[CAUSE_HOST]),
                  .is_guess = found->inflated_host != NULL});
}

/* A value that is no longer read needs no copy either. `context` says whether a step's last wait goes too. */
static bool fix_waits(const work_item *item, const void *context, outlook assumed, label_change *effect)
{
    (void)assumed;
    const node_label *label = item->label;
    bool is_wait =
        label->role == NODE_HOST_WAIT && !(label->marks & MARK_QUEUE) && label->activity != ACTIVITY_ALLOCATING;
    if ((!is_wait && !(is_host_time(item) && item->traits & WORK_READS_SCALAR)) ||
        !(label->marks & MARK_BETWEEN || *(const bool *)context))
        return false;
    remove_work(label, effect);
    return true;
}

/* With the fixes so far, so that a wait is not blamed for failing to hide a slow loader. */
static double saving_of(const diagnosis *found, const picked_work *picked)
{
    change_list fixes = {0};
    vec_push(found->arena, &fixes, change_of(picked, NULL));
    EACH(each, &found->findings)
        if (each->is_replayed)
            vec_push(found->arena, &fixes, change_of(each->picked, NULL));
    return predict_likely_saving_ns(found->real, fixes.at, fixes.count);
}

void find_synchronisation(diagnosis *found)
{
    static const bool keeps_last = false, takes_last = true;
    if (found->basis.by_host)
        return;
    const picked_work *picked = pick_work(&found->work, fix_waits, &keeps_last, TAKES_UNCLAIMED);
    const picked_work *all = pick_work(&found->work, fix_waits, &takes_last, TAKES_UNCLAIMED);
    /* Without a next step, there is nothing that the last wait could hold up. */
    if (all->waits > picked->waits && found->real->has_steps &&
        saving_of(found, all) - saving_of(found, picked) >= COSTLY_LAST_WAIT * priced_step_ns(found))
        picked = all;
    if (found->work.model && picked->waits == 0)
        return;
    double idle_ns = found->detail_ns[DETAIL_AFTER_SYNC];
    work_places ops = top_places(picked, PLACE_OP);
    const char *evidence =
        picked->waits > 0
            ? arena_printf(found->arena,
                           "the host waits for the device %s time%s%s%s, and the device then runs dry until the host "
                           "has caught up",
                           as_count(ceil(picked->waits - 0.01)).text, picked->waits > 1.01 ? "s" : "",
                           ops.count ? ", most in " : "", ops.count ? ops.at->name : "")
            : arena_printf(found->arena, "the device idles %s after the host has waited for it%s",
                           time_and_share(found, idle_ns), worst_of(found, DETAIL_AFTER_SYNC, DETAIL_AFTER_SYNC));
    add_finding(found, (finding){.code = "host_synchronisation",
                                 .title = "Host synchronisation",
                                 .evidence = evidence,
                                 .remedy = for_program(
                                     found, "Avoid .item(), .cpu() and prints of tensors in the step, or defer them",
                                     "Wait for the device once, after all the work is queued"),
                                 .command = "syncs",
                                 .picked = picked,
                                 .idle_ns = idle_ns});
}

void find_host_causes(diagnosis *found)
{
    static const activity allocating = ACTIVITY_ALLOCATING, collecting = ACTIVITY_COLLECTING;
    find_data_loading(found);
    find_compilation(found);
    find_buffer_broadcast(found);
    find_by_activity(
        found, &allocating, DETAIL_ALLOCATION,
        (finding){.code = "allocation",
                  .title = "Device allocations",
                  .evidence = "while the driver allocates or frees",
                  .remedy = for_program(found, "Avoid empty_cache() in the step, or try expandable_segments:True",
                                        "Allocate device memory once and reuse it, or use a memory pool")});
    find_by_activity(found, &collecting, DETAIL_COLLECTION,
                     (finding){.code = "garbage_collection",
                               .title = "Garbage collection",
                               .evidence = "while Python collects",
                               .remedy = "Call gc.freeze() after set-up, or collect by hand every so many steps"});
}

static bool is_plain_host_time(const work_item *item)
{
    return is_host_time(item) && !is_loading(item->label) && item->label->activity == ACTIVITY_NONE;
}

/* An optimizer walks over its parameters for some milliseconds before it launches, which is still part of launching. */
static bool is_long_stretch(const work_item *item)
{
    const double longest_walk_ns = 5e6;
    return item->label->marks & MARK_LONG &&
           (item->label->phase != PHASE_OPTIMIZER || item->time_ns > longest_walk_ns * item->count);
}

/* How much of such code can go is not known, so this is a bound. */
static bool fix_long_stretches(const work_item *item, const void *context, outlook assumed, label_change *effect)
{
    (void)context;
    if (!is_plain_host_time(item) || !is_long_stretch(item))
        return false;
    effect->time_scale *= by_outlook(assumed, 0, 0.5, 0);
    return true;
}

/* A graph cannot hold a long stretch of other work, which has a finding of its own if it matters. */
static bool fix_launches(const work_item *item, const void *context, outlook assumed, label_change *effect)
{
    (void)context, (void)assumed;
    bool is_launching = is_plain_host_time(item) && item->label->marks & MARK_BETWEEN && !is_long_stretch(item);
    if (!is_launching && !is_event(item) && !(item->label->marks & MARK_QUEUE))
        return false;
    put_in_graph(item->label, effect);
    return true;
}

static const char *remedy_for_launches(const diagnosis *found)
{
    if (found->program == PROGRAM_TORCH_ON_ASCEND)
        return "Use torch_npu's graph mode, or a larger batch";
    return for_program(found, "Use CUDA or HIP graphs (torch.compile mode=\"reduce-overhead\"), or a larger batch",
                       "Launch fewer and larger kernels, or capture them in a graph");
}

void find_slow_host(diagnosis *found)
{
    if (found->basis.by_host)
        return;
    bool is_guess = found->inflated_host != NULL;
    add_finding(found, (finding){.code = "host_work",
                                 .title = "Slow host code",
                                 .evidence = arena_printf(found->arena, "the device idles %s in long gaps%s",
                                                          time_and_share(found, found->long_host_ns),
                                                          worst_of(found, DETAIL_OPS, DETAIL_PYTHON)),
                                 .remedy = "Move that work off the launching thread, or launch device work before it",
                                 .command = "idle --raw",
                                 .picked = pick_work(&found->work, fix_long_stretches, NULL, TAKES_UNCLAIMED),
                                 .idle_ns = found->long_host_ns,
                                 .is_guess = is_guess,
                                 .is_bound = true,
                                 .is_general = true,
                                 .is_doubtful = !is_worth_telling(found, found->long_host_ns)});
    if (found->short_host_gaps == 0)
        return;
    const picked_work *picked = found->work.model ? pick_work(&found->work, fix_launches, NULL, TAKES_UNCLAIMED) : NULL;
    double on_path_ns = 0;
    EACH(piece, &found->path.pieces)
        on_path_ns +=
            piece->binds == RESOURCE_HOST && is_label_picked(picked, piece->member, piece->label) ? piece->ns : 0;
    bool is_off_path = picked && on_path_ns < LEAST_HOST_SHARE * priced_step_ns(found);
    add_finding(found, (finding){.code = "launch_bound",
                                 .title = "Launch-bound stretches",
                                 .evidence = arena_printf(
                                     found->arena,
                                     "in this trace the device waits for the next launch %s times, %s each, %s in all",
                                     as_count(round(found->short_host_gaps)).text,
                                     as_duration(found->short_host_ns / found->short_host_gaps).text,
                                     time_and_share(found, found->short_host_ns)),
                                 .remedy = remedy_for_launches(found),
                                 .command = found->work.model ? "path" : "layers",
                                 .picked = picked,
                                 .idle_ns = found->short_host_ns,
                                 .is_guess = is_guess,
                                 .is_general = true,
                                 .is_doubtful = is_off_path || found->short_host_gaps < FEWEST_LAUNCH_GAPS});
}
