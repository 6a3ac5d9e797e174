/* Findings about a device that waits for its host. Each is priced by idle time, never by the host's own. */
#include <math.h>

#include "analysis/findings/diagnosis.h"
#include "semantics/ascend.h"

enum { FEWEST_LAUNCH_GAPS = 10 };

/* ", the longest 3.2 ms in aten::item at train.py(12): step", for the longest gap with one of two details. */
static const char *worst_of(const diagnosis *found, gap_detail detail, gap_detail or_detail)
{
    const names *pool = question_run(&found->basis.in_steps, 0)->names;
    kept_gaps gaps = longest_gaps(&found->basis.in_steps);
    EACH(each, &gaps) {
        if (each->site->detail != detail && each->site->detail != or_detail)
            continue;
        return arena_printf(found->arena, "; the longest gap is %s, in %s%s%s",
                            as_duration((double)each->gap->idle_ns).text,
                            name_text(pool, each->gap->holder ? each->gap->holder : each->site->module),
                            each->gap->source ? " at " : "", name_text(pool, each->gap->source));
    }
    return "";
}

static void find_data_loading(diagnosis *found)
{
    double waited_ns = found->basis.by_host ? fmin(found->loading_ns, found->wall_ns) : found->detail_ns[DETAIL_DATA];
    add_finding(found,
                (finding){"data_loading", "Data loading",
                          arena_printf(found->arena, "the %s waits %s for the loader, %s a batch",
                                       found->basis.by_host ? "step" : "device", time_and_share(found, waited_ns),
                                       as_duration(ratio(waited_ns, found->loading_calls)).text),
                          "Raise num_workers, set persistent_workers=True, or move decoding off the host",
                          found->basis.by_host ? "ops --phase data" : "idle --phase data", waited_ns, false});
}

static void find_compilation(diagnosis *found)
{
    if (!found->compiler)
        return;
    /* It often runs on a thread of its own, and then shows as any kind of idle. */
    double waited_ns = fmin(found->compiling_ns, found->basis.by_host ? found->wall_ns : found->idle_ns);
    add_finding(found,
                (finding){"compilation", "Compilation during the step",
                          arena_printf(found->arena, "%s %s call%s take%s %s", as_count(found->compiling_calls).text,
                                       found->compiler, plural(found->compiling_calls),
                                       found->compiling_calls == 1 ? "s" : "", as_duration(found->compiling_ns).text),
                          ascend_is_compiler(slice_of(found->compiler))
                              ? "Set jit_compile=False, or warm up before measuring and keep shapes fixed"
                              : "Warm up before measuring, and keep shapes fixed",
                          found->basis.by_host ? "steps" : "idle --by module", waited_ns,
                          !found->basis.by_host && waited_ns > 2 * found->detail_ns[DETAIL_COMPILATION]});
}

static void find_by_detail(diagnosis *found, gap_detail detail, finding added)
{
    added.saving_ns = found->detail_ns[detail];
    added.evidence = arena_printf(found->arena, "the device idles %s %s%s", time_and_share(found, added.saving_ns),
                                  added.evidence, worst_of(found, detail, detail));
    added.command = "idle --raw";
    add_finding(found, added);
}

static void find_slow_host(diagnosis *found)
{
    bool is_guess = found->inflated_host != NULL;
    if (found->short_host_gaps >= FEWEST_LAUNCH_GAPS)
        add_finding(
            found,
            (finding){"launch_bound", "Launch-bound stretches",
                      arena_printf(found->arena, "the device waits for the next launch %s times, %s each, %s in all",
                                   as_count(round(found->short_host_gaps)).text,
                                   as_duration(found->short_host_ns / found->short_host_gaps).text,
                                   time_and_share(found, found->short_host_ns)),
                      "Use CUDA or HIP graphs (torch.compile mode=\"reduce-overhead\"), or a larger batch", "layers",
                      found->short_host_ns, is_guess});
    add_finding(found, (finding){"host_work", "Slow host code",
                                 arena_printf(found->arena, "the device idles %s in long gaps%s",
                                              time_and_share(found, found->long_host_ns),
                                              worst_of(found, DETAIL_OPS, DETAIL_PYTHON)),
                                 "Move that work off the launching thread, or launch device work before it",
                                 "idle --raw", found->long_host_ns, is_guess});
    add_finding(found,
                (finding){"buffer_broadcast", "DDP's buffer broadcast",
                          arena_printf(found->arena, "it costs the host %s before each forward pass",
                                       as_duration(found->broadcast_ns).text),
                          "Pass broadcast_buffers=False to DistributedDataParallel if ranks need not share buffers",
                          "ops --by module", fmin(found->broadcast_ns, found->cause_ns[CAUSE_HOST]), is_guess});
}

void find_host_causes(diagnosis *found)
{
    find_data_loading(found);
    find_compilation(found);
    find_slow_host(found);
    find_by_detail(found, DETAIL_AFTER_SYNC,
                   (finding){.code = "host_synchronisation",
                             .title = "Host synchronisation",
                             .evidence = "after the host has waited for it",
                             .remedy = "Avoid .item(), .cpu() and prints of tensors in the step, or defer them"});
    find_by_detail(found, DETAIL_ALLOCATION,
                   (finding){.code = "allocation",
                             .title = "Device allocations",
                             .evidence = "while the driver allocates or frees",
                             .remedy = "Warm up first, avoid empty_cache(), or try expandable_segments:True"});
    find_by_detail(found, DETAIL_COLLECTION,
                   (finding){.code = "garbage_collection",
                             .title = "Garbage collection",
                             .evidence = "while Python collects",
                             .remedy = "Call gc.freeze() after set-up, or collect by hand every so many steps"});
}
