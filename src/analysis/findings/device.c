/* Findings about device work other than products and copies: work that is done twice, in the wrong layout, one
 * parameter at a time, or in more passes over memory than it needs. */
#include <math.h>

#include "analysis/findings/diagnosis.h"
#include "analysis/replay/changes.h"
#include "analysis/tree.h"
#include "semantics/trainer.h"

/* Fusing is worth telling from this share of the step and this many kernels. */
#define FUSABLE_SHARE 0.2
enum { FEWEST_FUSABLE = 10 };

/* An optimizer that takes all parameters together launches a few kernels for a step count or a norm, and no more. */
enum { FEWEST_PARAMETER_KERNELS = 16 };

/* An element-wise kernel takes this long however small its tensor. */
#define KERNEL_START_NS 1200.0

/* Libraries convert a first or last layer whatever the model's layout, which takes less than this share of the work. */
#define LEAST_CONVERSION_SHARE 0.02

/* A model that has channels last already must lose this much before the layers that convert are worth hunting down. */
#define LEAST_SHARE_ONCE_CONVERTED 0.1

static bool fix_recompute(const work_item *item, const void *context, outlook assumed, label_change *effect)
{
    (void)context, (void)assumed;
    if (item->label->phase != PHASE_RECOMPUTE && !(item->label->patterns & PATTERN_RECOMPUTED))
        return false;
    remove_work(item->label, effect);
    return true;
}

static void find_recompute(diagnosis *found)
{
    picked_work *picked = pick_work(&found->work, fix_recompute, NULL, TAKES_ALL);
    picked->names_device_time = !found->basis.by_host;
    add_finding(found,
                (finding){.code = "recompute",
                          .title = "Recomputed activations",
                          .evidence = arena_printf(
                              found->arena, "the backward pass runs %s of forward work again%s",
                              time_and_real_share(found, found->basis.by_host ? picked->host_ns : picked->device_ns),
                              name_places(picked)),
                          .remedy = "Checkpoint fewer layers, if memory allows",
                          .command = "layers",
                          .picked = picked});
}

/* With channels first, batch norm and PyTorch's depthwise convolution also stride through memory, at about half and a
 * third of their speed. Other convolutions can choose among more kernels with channels last. */
static bool fix_layout(const work_item *item, const void *context, outlook assumed, label_change *effect)
{
    bool has_images = *(const bool *)context;
    kernel_class work_class = item->label->work_class;
    if (!is_event(item) || (work_class != CLASS_LAYOUT && !has_images))
        return false;
    if (work_class == CLASS_LAYOUT)
        effect->is_gone = true;
    else if (item->traits & WORK_BATCH_NORM && !(item->traits & WORK_CHANNELS_LAST))
        effect->time_scale *= by_outlook(assumed, 0.48, 0.75, 0.35);
    else if (item->traits & WORK_DEPTHWISE)
        effect->time_scale *= by_outlook(assumed, 0.35, 0.7, 0.2);
    else if (work_class == CLASS_CONVOLUTION)
        effect->time_scale *= by_outlook(assumed, 0.9, 1, 0.8);
    else
        return false;
    return true;
}

/* Norms and pooling run in the model's own layout, and their kernels' names say which that is. */
static bool has_channels_last(const step_work *work)
{
    double lead_ns = 0;
    EACH(item, &work->items) {
        bool follows_model = item->traits & WORK_BATCH_NORM || item->label->work_class == CLASS_REDUCTION;
        if (is_event(item) && follows_model && item->label->work_class != CLASS_LAYOUT)
            lead_ns += item->traits & WORK_CHANNELS_LAST ? item->time_ns
                       : item->traits & WORK_BATCH_NORM  ? -item->time_ns
                                                         : 0;
    }
    return lead_ns > 0;
}

static void find_layout(diagnosis *found)
{
    double time_ns = found->class_ns[CLASS_LAYOUT];
    if (time_ns < LEAST_CONVERSION_SHARE * found->busy_ns)
        return;
    bool is_converted = has_channels_last(&found->work), has_norms = found->work.all_traits & WORK_BATCH_NORM;
    bool *is_channels_first = NEW(found->arena, bool);
    bool has_images = *is_channels_first = found->work.all_traits & WORK_IMAGE_LAYOUT && !is_converted;
    add_finding(found, (finding){.code = "layout_conversions",
                                 .title = "Layout conversions",
                                 .evidence = arena_printf(
                                     found->arena, "%s kernels that only change layout take %s%s",
                                     as_count(round(found->class_events[CLASS_LAYOUT])).text,
                                     time_and_real_share(found, time_ns),
                                     has_images && has_norms ? ", and batch norm is slow in the old layout too" : ""),
                                 .remedy = has_images && found->program == PROGRAM_TORCH
                                               ? "Move the model and its inputs to memory_format=torch.channels_last"
                                               : "Keep the model and its inputs in the layout that the kernels use",
                                 .command = "kernels --by class,module",
                                 .picked = pick_work(&found->work, fix_layout, is_channels_first, TAKES_ALL),
                                 .least_share = is_converted ? LEAST_SHARE_ONCE_CONVERTED : 0});
}

static bool is_parameter_kernel(const work_item *item)
{
    return is_event(item) && item->label->phase == PHASE_OPTIMIZER && item->label->work_class == CLASS_ELEMENTWISE &&
           !(item->traits & WORK_MANY_TENSORS);
}

/* The plain step moves 20 tensors' worth of bytes for each parameter and the fused one 7, a little more slowly. It also
 * spares what each kernel takes to start. The host still walks over the parameters, but calls no op for each. */
static bool fix_optimizer(const work_item *item, const void *context, outlook assumed, label_change *effect)
{
    (void)context;
    if (is_parameter_kernel(item)) {
        double moving = fmax(1 - KERNEL_START_NS * ratio(item->count, item->time_ns), 0);
        effect->time_scale *= by_outlook(assumed, 0.42 * moving, 0.6, 0.33 * moving);
        effect->gap_scale = 0;
        return true;
    }
    if (!is_host_time(item) || item->label->phase != PHASE_OPTIMIZER ||
        (item->label->marks & (MARK_BETWEEN | MARK_LONG)) != MARK_BETWEEN)
        return false;
    effect->time_scale *= by_outlook(assumed, 0.05, 0.2, 0);
    return true;
}

static void find_unfused_optimizer(diagnosis *found)
{
    double single = 0, all = 0;
    EACH(item, &found->work.items) {
        single += is_parameter_kernel(item) ? item->weight * item->count : 0;
        all += is_event(item) && item->label->phase == PHASE_OPTIMIZER ? item->weight * item->count : 0;
    }
    if (single < FEWEST_PARAMETER_KERNELS || 2 * single < all)
        return;
    const picked_work *picked = pick_work(&found->work, fix_optimizer, NULL, TAKES_ALL);
    const char *on_host = picked->host_ns > 0
                              ? arena_printf(found->arena, " and %s of the host's", as_duration(picked->host_ns).text)
                              : "";
    add_finding(
        found,
        (finding){.code = "unfused_optimizer",
                  .title = "Unfused optimizer",
                  .evidence = arena_printf(
                      found->arena, "it launches %s kernels, several for each parameter, in %s of the device's time%s",
                      as_count(round(single)).text, as_duration(picked->device_ns).text, on_host),
                  .remedy = found->program == PROGRAM_TORCH
                                ? "Pass fused=True to the optimizer, or foreach=True if it has no fused form"
                                : "Use a fused optimizer, which updates all parameters in one kernel",
                  .command = "kernels --phase optimizer",
                  .picked = picked});
}

typedef struct {
    const names *names;
    const tree_outlier *odd;
    char separator;
    bool by_host;
} slow_layer;

static bool fix_slow_layer(const work_item *item, const void *context, outlook assumed, label_change *effect)
{
    const slow_layer *layer = context;
    const char *module = name_text(layer->names, item->label->module);
    size_t length = strlen(layer->odd->path);
    if (!(layer->by_host ? is_host_time(item) : is_event(item)) || strncmp(module, layer->odd->path, length) != 0 ||
        (module[length] && module[length] != layer->separator))
        return false;
    double scale = ratio((double)layer->odd->typical_ns, (double)layer->odd->time_ns);
    effect->time_scale *= by_outlook(assumed, scale, (1 + scale) / 2, scale);
    return true;
}

static void find_slow_layer(diagnosis *found)
{
    const module_tree *tree = build_module_tree(&found->basis, false);
    if (!tree->outliers.count)
        return;
    const tree_outlier *odd = tree->outliers.at;
    /* A pipeline's numbered ranges are micro-batches, and no layers. */
    if (found->pipeline.stages.count && pipeline_mark_of(slice_of(odd->path)).action)
        return;
    slow_layer *layer = NEW(found->arena, slow_layer);
    *layer = (slow_layer){found->work.run->names, odd, tree->separator, found->basis.by_host};
    add_finding(found,
                (finding){.code = "slow_layer",
                          .title = "A slow layer",
                          .evidence = arena_printf(found->arena, "%s takes %s where its siblings take %s", odd->path,
                                                   as_duration(per_step(&found->basis, odd->time_ns)).text,
                                                   as_duration(per_step(&found->basis, odd->typical_ns)).text),
                          .remedy = "Compare its shapes, types and kernels with theirs; it may be meant to differ",
                          .command = "ops --by module,shapes",
                          .picked = pick_work(&found->work, fix_slow_layer, layer, TAKES_UNCLAIMED),
                          .idle_ns = found->basis.by_host ? per_step(&found->basis, odd->time_ns - odd->typical_ns) : 0,
                          .is_guess = true});
}

void find_device_causes(diagnosis *found)
{
    find_recompute(found);
    find_layout(found);
    find_unfused_optimizer(found);
    find_slow_layer(found);
}

/* Each such kernel is one pass over memory, and a compiler joins about three of them in one. In PyTorch, a kernel that
 * is not its own was fused by hand or by a compiler already. So is batch norm, which needs its passes. */
static bool fix_fusable(const work_item *item, const void *context, outlook assumed, label_change *effect)
{
    const diagnosis *found = context;
    kernel_class work_class = item->label->work_class;
    bool is_pass =
        work_class == CLASS_ELEMENTWISE || work_class == CLASS_REDUCTION ||
        (work_class == CLASS_NORMALISATION && item->traits & WORK_EAGER && !(item->traits & WORK_BATCH_NORM));
    bool is_launch = is_host_time(item) && item->label->marks & MARK_LAUNCHES && !(item->label->marks & MARK_LONG);
    if ((!is_event(item) && !is_launch) || !is_pass || item->traits & WORK_MANY_TENSORS ||
        (found->program == PROGRAM_TORCH && !(item->traits & WORK_EAGER)))
        return false;
    effect->time_scale *= is_launch ? by_outlook(assumed, 0.5, 1, 0.3) : by_outlook(assumed, 0.32, 0.55, 0.2);
    return true;
}

void find_fusable(diagnosis *found)
{
    picked_work *picked = pick_work(&found->work, fix_fusable, found, TAKES_UNCLAIMED);
    picked->names_device_time = true;
    if (picked->events < FEWEST_FUSABLE)
        return;
    add_finding(
        found,
        (finding){.code = "fusable_kernels",
                  .title = "Kernels to fuse",
                  .evidence = arena_printf(found->arena, "%s element-wise, reduction and norm kernels take %s%s",
                                           as_count(round(picked->events)).text,
                                           time_and_real_share(found, picked->device_ns), name_places(picked)),
                  .remedy = for_program(found, "Fuse them with torch.compile, or use fused norms and activations",
                                        "Join neighbouring kernels, so that the data passes through memory once"),
                  .command = "kernels --by class,module",
                  .picked = picked,
                  .is_guess = true,
                  .is_general = true,
                  .is_doubtful = picked->device_ns < FUSABLE_SHARE * priced_step_ns(found)});
}
