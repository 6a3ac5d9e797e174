/* Findings about matrix products: attention that is not fused, sizes that tensor cores cannot load, and no tensor cores
 * at all. Each fix's gain is a factor that follows from the hardware, with a range for other shapes and devices. */
#include <math.h>

#include "analysis/findings/diagnosis.h"
#include "analysis/replay/changes.h"

/* However little a product computes, its kernel takes about this long to start and to drain. */
#define SHORTEST_PRODUCT_NS 4000.0

/* The scale of an item's time if all but that floor becomes `factor` times as fast. */
static float scale_for_factor(const work_item *item, double factor)
{
    return (float)fmin(1 / factor + ratio(SHORTEST_PRODUCT_NS * item->count, item->time_ns), 1);
}

static bool is_product(const work_item *item)
{
    return is_event(item) && item->label->work_class == CLASS_MATRIX;
}

/* A fused kernel never writes the scores, so all that passes over them goes. It does the products' arithmetic, half of
 * it under a causal mask, and going backward computes the scores again. One op's launch stands for the two products'.
 */
static bool fix_attention(const work_item *item, const void *context, outlook assumed, label_change *effect)
{
    (void)context;
    if (!(item->label->patterns & PATTERN_ATTENTION) || (!is_event(item) && !is_host_time(item)))
        return false;
    if (item->label->work_class != CLASS_MATRIX)
        remove_work(item->label, effect);
    else
        effect->time_scale *= is_event(item) ? by_outlook(assumed, 0.65, 1.2, 0.35) : 0.6f;
    return true;
}

static bool is_in_math_fallback(const picked_work *picked)
{
    const step_work *work = picked->work;
    for (size_t at = 0; work->model && at < work->model->members.count; at++) {
        const graph *whole = work->model->members.at[at].graph;
        for (size_t row = 0; row < whole->labels.count; row++) {
            const work_item *item = &work->items.at[work->first_items[at] + row];
            bool is_softmax = picked->is_picked[item - work->items.at] && is_event(item) && item->traits & WORK_SOFTMAX;
            for (uint32_t op = is_softmax ? item->label->ops : 0; op; op = whole->enclosures.at[op - 1].outer)
                if (work_traits(name_slice(work->run->names, whole->enclosures.at[op - 1].name)) & WORK_MATH_ATTENTION)
                    return true;
        }
    }
    return false;
}

static void find_unfused_attention(diagnosis *found)
{
    picked_work *picked = pick_work(&found->work, fix_attention, NULL, TAKES_ALL);
    picked->names_device_time = true;
    const char *remedy = is_in_math_fallback(picked)
                             ? "scaled_dot_product_attention fell back to its slow path: use bf16 or fp16, and "
                               "is_causal=True in place of a mask"
                             : for_program(found, "Use scaled_dot_product_attention, or attn_implementation=\"sdpa\"",
                                           "Use a fused attention kernel, such as FlashAttention");
    add_finding(found, (finding){.code = "unfused_attention",
                                 .title = "Unfused attention",
                                 .evidence = arena_printf(
                                     found->arena, "%s kernels write the scores out and pass over them, in %s%s",
                                     as_count(round(picked->events)).text,
                                     time_and_real_share(found, picked->device_ns), name_places(picked)),
                                 .remedy = remedy,
                                 .command = "kernels --by module,op",
                                 .picked = picked});
}

/* Loading one element at a time, a product runs at about twice the device's rate without tensor cores, and loading two
 * at about four times. From Hopper on, an aligned one reaches twelve times that rate; on earlier devices, about half as
 * much. */
static bool fix_alignment(const work_item *item, const void *context, outlook assumed, label_change *effect)
{
    bool is_named = item->traits & (WORK_ALIGNED_1 | WORK_ALIGNED_2);
    if (!is_product(item) || item->lacks_tensor_cores || item->traits & WORK_ALIGNED_FULLY ||
        (!is_named && !(item->label->patterns & PATTERN_ODD_SIZE)))
        return false;
    const step_work *work = context;
    double factor = (item->traits & WORK_ALIGNED_1 ? 6 : 3) * (work->all_traits & WORK_LARGE_TENSOR_CORES ? 1 : 0.55);
    /* A kernel whose name does not say may have found a way around the size. */
    effect->time_scale *= scale_for_factor(item, is_named ? factor * by_outlook(assumed, 1, 0.65, 1.4)
                                                          : by_outlook(assumed, 1.7, 1.1, 3));
    return true;
}

static const char *remedy_for_size(const diagnosis *found)
{
    /* Large sizes gain a little more from whole tiles, at a cost in memory that is then slight. */
    enum { LARGE_SIZE = 2048, TILE = 64, LOAD = 16 };
    uint64_t size = 0;
    for (size_t at = 0; found->work.model && !size && at < found->work.model->members.count; at++)
        size = found->work.model->members.at[at].graph->facts.at->odd_size;
    if (!size)
        return for_program(
            found, "Pad the odd size, often the vocabulary, to a multiple of 16; record_shapes=True shows which",
            "Pad the matrices' sizes to multiples of 16");
    uint64_t multiple = size >= LARGE_SIZE ? TILE : LOAD;
    return arena_printf(found->arena, "Pad that size from %llu to %llu", (unsigned long long)size,
                        (unsigned long long)((size + multiple - 1) / multiple * multiple));
}

static void find_misaligned_shapes(diagnosis *found)
{
    const picked_work *picked = pick_work(&found->work, fix_alignment, &found->work, TAKES_UNCLAIMED);
    add_finding(found, (finding){.code = "misaligned_shapes",
                                 .title = "Misaligned shapes",
                                 .evidence = arena_printf(
                                     found->arena,
                                     "%s matrix products with a size that tensor cores cannot load whole take %s%s",
                                     as_count(round(picked->events)).text,
                                     time_and_real_share(found, picked->device_ns), name_places(picked)),
                                 .remedy = remedy_for_size(found),
                                 .command = "kernels --by op,shapes",
                                 .picked = picked});
}

/* From Ampere on, TF32 has seven to eight times the plain peak, of which a large product reaches most. A convolution
 * moves more bytes for its arithmetic, and gains about half as much. */
static bool fix_precision(const work_item *item, const void *context, outlook assumed, label_change *effect)
{
    (void)context;
    if (!is_event(item) || !item->lacks_tensor_cores)
        return false;
    effect->time_scale *= scale_for_factor(item, (is_product(item) ? 6 : 3) * by_outlook(assumed, 1, 0.6, 1.3));
    return true;
}

static void find_low_tensor_core_use(diagnosis *found)
{
    const picked_work *picked = pick_work(&found->work, fix_precision, NULL, TAKES_ALL);
    add_finding(
        found,
        (finding){.code = "low_tensor_core_use",
                  .title = "Low tensor-core use",
                  .evidence = arena_printf(
                      found->arena, "by their names, matrix and convolution kernels run without tensor cores for %s%s",
                      time_and_real_share(found, picked->device_ns), name_places(picked)),
                  .remedy = for_program(found, "Use autocast, or torch.set_float32_matmul_precision(\"high\")",
                                        "Use 16-bit types, or allow TF32"),
                  .command = "kernels --by op,shapes",
                  .picked = picked,
                  .is_guess = true});
}

void find_product_causes(diagnosis *found)
{
    find_unfused_attention(found);
    find_misaligned_shapes(found);
    find_low_tensor_core_use(found);
}
