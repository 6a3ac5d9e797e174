/* Findings about work on the device. Saving it helps only until the host is the limit, which caps each of them. */
#include <math.h>

#include "analysis/findings/diagnosis.h"
#include "analysis/tree.h"

/* Fusing is worth telling from this share of the step and this many kernels, if they are small on average. */
#define FUSABLE_SHARE 0.2
enum { FEWEST_FUSABLE = 10, LARGEST_FUSABLE_NS = 200000 };

/* A guess: fusing, pinning or tensor cores each remove about half of the time that they concern. */
#define TYPICAL_GAIN 0.5

static bool is_fusable(kernel_class work_class)
{
    return work_class == CLASS_ELEMENTWISE || work_class == CLASS_REDUCTION;
}

/* "; Attention has 8.0 ms and RMSNorm 7.4 ms" */
static const char *most_fusable(const diagnosis *found)
{
    rollup *rows = question_rollup(&found->basis.in_steps, 0, BY_MODULE | BY_CLASS, OF_COMPUTE);
    rollup_sort(rows, ORDER_BY_KEY);
    names *kinds = names_new(found->arena);
    i64_vec times = {0};
    char separator = path_separator(rows->run);
    EACH(row, &rows->groups) {
        slice path = name_slice(rows->run->names, row->key.site.module);
        name_id kind = slice_is(path, NO_MODULE) ? 0 : names_add(kinds, kind_of_module(path, separator));
        vec_extend(found->arena, &times, (size_t)kind + 1);
        times.at[kind] += kind && is_fusable(row->key.site.work_class) ? row->sum.exposed_ns : 0;
    }
    text listed = {.arena = found->arena};
    for (int place = 0; place < 2; place++) {
        name_id most = 0;
        for (name_id kind = 1; kind < times.count; kind++)
            most = times.at[kind] > times.at[most] ? kind : most;
        if (!most)
            break;
        text_printf(&listed, place ? " and %s %s" : ": %s has %s", name_text(kinds, most),
                    as_duration(per_step(&found->basis, times.at[most])).text);
        times.at[most] = 0;
    }
    return text_string(&listed);
}

static void find_fusable(diagnosis *found)
{
    double time_ns = found->class_ns[CLASS_ELEMENTWISE] + found->class_ns[CLASS_REDUCTION];
    double events = found->class_events[CLASS_ELEMENTWISE] + found->class_events[CLASS_REDUCTION];
    if (of_step(found, time_ns) < FUSABLE_SHARE || events < FEWEST_FUSABLE || time_ns / events > LARGEST_FUSABLE_NS)
        return;
    add_device_finding(found, (finding){"fusable_kernels", "Small kernels to fuse",
                                        arena_printf(found->arena, "%s element-wise and reduction kernels take %s%s",
                                                     as_count(round(events)).text, time_and_share(found, time_ns),
                                                     most_fusable(found)),
                                        "Fuse them with torch.compile, or use fused norms and optimizers",
                                        "kernels --by class,module", TYPICAL_GAIN * time_ns, true});
}

static void find_layout(diagnosis *found)
{
    double time_ns = found->class_ns[CLASS_LAYOUT];
    add_device_finding(found, (finding){"layout_conversions", "Layout conversions",
                                        arena_printf(found->arena, "%s kernels that only change layout take %s",
                                                     as_count(round(found->class_events[CLASS_LAYOUT])).text,
                                                     time_and_share(found, time_ns)),
                                        "Keep the model and its inputs in the kernels' layout (channels_last)",
                                        "kernels --by class,module", time_ns, false});
}

static void find_pageable_copies(diagnosis *found)
{
    const rollup *rows = question_rollup(&found->basis.in_steps, 0, BY_HOST_MEMORY, OF_COPIES);
    uint32_t at = map_find(&rows->groups, &((group_key){.site.host_memory = HOST_MEMORY_PAGEABLE}));
    if (at == NONE)
        return;
    /* Not capped: such a copy holds the host up too. */
    double time_ns = per_step(&found->basis, rows->groups.at[at].sum.exposed_ns);
    add_finding(found, (finding){"pageable_copies", "Pageable copies",
                                 arena_printf(found->arena, "copies through pageable memory run alone for %s",
                                              time_and_share(found, time_ns)),
                                 "Use pin_memory=True and .to(device, non_blocking=True)", "copies --by module,memory",
                                 time_ns, false});
}

static void find_slow_layer(diagnosis *found)
{
    const module_tree *tree = build_module_tree(&found->basis, false);
    if (!tree->outliers.count)
        return;
    const tree_outlier *odd = tree->outliers.at;
    (found->basis.by_host ? add_finding : add_device_finding)(
        found, (finding){"slow_layer", "A slow layer",
                         arena_printf(found->arena, "%s takes %s where its siblings take %s", odd->path,
                                      as_duration(per_step(&found->basis, odd->time_ns)).text,
                                      as_duration(per_step(&found->basis, odd->typical_ns)).text),
                         "Compare its shapes, types and kernels with theirs; it may be meant to differ",
                         "ops --by module,shapes", per_step(&found->basis, odd->time_ns - odd->typical_ns), true});
}

static void find_low_tensor_core_use(diagnosis *found)
{
    const rollup *rows = question_rollup(&found->basis.in_steps, 0, BY_KERNEL | BY_CLASS, OF_COMPUTE);
    int64_t plain_ns = 0;
    EACH(row, &rows->groups)
        if ((row->key.site.work_class == CLASS_MATRIX || row->key.site.work_class == CLASS_CONVOLUTION) &&
            avoids_tensor_cores(name_slice(rows->run->names, row->key.site.kernel)))
            plain_ns += row->sum.exposed_ns;
    double time_ns = per_step(&found->basis, plain_ns);
    add_device_finding(
        found, (finding){"low_tensor_core_use", "Low tensor-core use",
                         arena_printf(found->arena,
                                      "by their names, matrix and convolution kernels run without tensor cores for %s",
                                      time_and_share(found, time_ns)),
                         "Use autocast or allow TF32, with sizes that are multiples of 8", "kernels --by op,shapes",
                         TYPICAL_GAIN * time_ns, true});
}

void find_device_causes(diagnosis *found)
{
    find_fusable(found);
    find_layout(found);
    find_pageable_copies(found);
    find_slow_layer(found);
    find_low_tensor_core_use(found);
}
