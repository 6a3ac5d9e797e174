/* Holds each digest's timed calls against the peaks of the device that ran them. Calls are judged before they are
 * added up, so that the time lost is the same in every grouping. */
#include "analysis/roofline.h"

#include <math.h>

#include "semantics/kernel_class.h"

/* A device's clock may boost this far past the one that its data sheet assumes. */
#define MOST_BOOST 1.15

/* The largest caches, those of an MI300X, hold this much. A cache is a few times as fast as the memory behind it. */
#define LARGEST_CACHE_BYTES (288.0 * (1 << 20))
#define MOST_CACHE_SPEEDUP 4

/* Even an empty kernel occupies a device for about this long. */
#define SHORTEST_KERNEL_NS 1000

/* Where the two roofs meet, in FLOPs a byte, lies between these for the matrix units of every device in the table. An
 * op outside them can be judged with only one of the two peaks. */
#define LOWEST_RIDGE 8
#define HIGHEST_RIDGE 2000

const char *const bound_names[BOUND_COUNT] = {"arithmetic", "memory"};

static peak_rates with_given_peaks(const question *question, peak_rates peak)
{
    for (precision of = 0; of < PRECISION_COUNT && question->peak_tflops > 0; of++)
        peak.flops_per_ns[of] = question->peak_tflops * 1000;
    peak.bytes_per_ns = question->peak_gbps > 0 ? question->peak_gbps : peak.bytes_per_ns;
    return peak;
}

peak_rates find_peak_rates(const question *question)
{
    const run *whole = question_run(question, 0);
    peak_rates common = {0};
    const device_info *last = NULL;
    EACH(one, &whole->digests) {
        EACH(device, &(*one)->devices) {
            if (!selects_digest(&question->chosen, *one))
                continue;
            peak_rates own = peak_of_device(name_slice(whole->names, device->name), &device->properties);
            common = !last || own.model == common.model ? own : (peak_rates){0};
            last = device;
        }
    }
    return with_given_peaks(question, common);
}

double credible_peak_share(double share)
{
    return share <= MOST_BOOST ? fmin(share, 1) : NAN;
}

/* BOUND_COUNT if the peaks that are known do not tell. */
static roof_bound bound_of(const call_form *form, double flops_per_ns, double bytes_per_ns)
{
    double intensity = ratio((double)form->flops, (double)form->bytes);
    if (!form->bytes)
        return BOUND_COUNT;
    if (bytes_per_ns > 0 &&
        (!form->is_matrix || intensity < (flops_per_ns > 0 ? flops_per_ns / bytes_per_ns : LOWEST_RIDGE)))
        return BOUND_MEMORY;
    return form->is_matrix && flops_per_ns > 0 && (bytes_per_ns > 0 || intensity > HIGHEST_RIDGE) ? BOUND_ARITHMETIC
                                                                                                  : BOUND_COUNT;
}

static roof_totals judge(const timed_calls *timed, const call_form *form, const peak_rates *peak, bool on_device)
{
    double calls = (double)timed->calls, time_ns = (double)timed->time_ns;
    roof_totals sum = {
        .calls = calls, .time_ns = time_ns, .flops = calls * (double)form->flops, .bytes = calls * (double)form->bytes};
    sum.streaming_bytes = form->is_matrix ? 0 : sum.bytes;
    sum.remark_ns[REMARK_ROUGH] = form->is_rough ? time_ns : 0;
    sum.remark_ns[REMARK_SMALL_GRID] = (double)timed->small_grid_ns;
    double flops_per_ns = peak->flops_per_ns[form->precision];
    roof_bound bound = bound_of(form, flops_per_ns, peak->bytes_per_ns);
    if (bound == BOUND_COUNT)
        return sum;
    double roof_ns = bound == BOUND_MEMORY ? sum.bytes / peak->bytes_per_ns : sum.flops / flops_per_ns;
    bool is_credible = bound == BOUND_ARITHMETIC
                           ? roof_ns <= MOST_BOOST * time_ns
                           : roof_ns <= MOST_CACHE_SPEEDUP * time_ns &&
                                 (roof_ns - time_ns) * peak->bytes_per_ns <= calls * LARGEST_CACHE_BYTES;
    if (!is_credible) {
        sum.remark_ns[REMARK_PAST_ROOF] = time_ns;
        return sum;
    }
    sum.bound_ns[bound] = time_ns;
    sum.roof_ns[bound] = fmin(roof_ns, time_ns);
    sum.remark_ns[REMARK_CACHED] = bound == BOUND_MEMORY && roof_ns > time_ns ? time_ns : 0;
    sum.remark_ns[REMARK_TINY] = on_device && roof_ns < calls * SHORTEST_KERNEL_NS ? time_ns : 0;
    sum.tiny_ns = bound == BOUND_MEMORY ? sum.remark_ns[REMARK_TINY] : 0;
    return sum;
}

static void add_totals(roof_totals *to, const roof_totals *more)
{
    to->calls += more->calls;
    to->time_ns += more->time_ns;
    to->flops += more->flops;
    to->bytes += more->bytes;
    to->streaming_bytes += more->streaming_bytes;
    to->tiny_ns += more->tiny_ns;
    for (roof_bound bound = 0; bound < BOUND_COUNT; bound++) {
        to->bound_ns[bound] += more->bound_ns[bound];
        to->roof_ns[bound] += more->roof_ns[bound];
    }
    for (roof_remark remark = 0; remark < REMARK_COUNT; remark++)
        to->remark_ns[remark] += more->remark_ns[remark];
}

typedef struct {
    const question *question;
    const run *run;
    unsigned by;
    bool by_form;
    roofline found;
    uint8_t *plain_cores_plus_one; /* For each kernel's name; NULL unless the rows are by form. */
} roof_finder;

static peak_rates peak_in(const roof_finder *finder, const digest *one, int32_t id)
{
    peak_rates peak = {0};
    EACH(device, &one->devices)
        if (device->id == id)
            peak = peak_of_device(name_slice(finder->run->names, device->name), &device->properties);
    return with_given_peaks(finder->question, peak);
}

static bool runs_on_plain_cores(roof_finder *finder, name_id kernel)
{
    if (!finder->plain_cores_plus_one[kernel])
        finder->plain_cores_plus_one[kernel] = 1 + avoids_tensor_cores(name_slice(finder->run->names, kernel));
    return finder->plain_cores_plus_one[kernel] - 1;
}

static void add_digest(roof_finder *finder, const digest *one)
{
    const question *question = finder->question;
    MAP(struct device_peak {
        int32_t id;
        peak_rates peak;
    }) peaks = {0};
    EACH(timed, &one->timed_calls) {
        if (!selects_cell(&question->chosen, finder->run, one, timed->key.cell))
            continue;
        const cell_key *place = &one->cells.at[timed->key.cell].key;
        const site *where = &finder->run->sites.at[place->site];
        const call_form *form = &one->forms.at[timed->key.form];
        size_t known = peaks.count;
        struct device_peak *device = map_row(question->scratch, &peaks, &where->device);
        if (peaks.count > known)
            device->peak = peak_in(finder, one, where->device);
        roof_totals sum = judge(timed, form, &device->peak, where->role == SITE_DEVICE);
        if (finder->by_form && sum.bound_ns[BOUND_ARITHMETIC] > 0 && runs_on_plain_cores(finder, where->kernel))
            sum.remark_ns[REMARK_NO_TENSOR_CORES] = sum.time_ns;

        roof_key key = {masked_key(where, &finder->run->labels.at[where->labels], finder->by),
                        finder->by_form ? *form : (call_form){0}};
        key.key.rank = finder->by & BY_RANK ? (int32_t)one->header.rank : 0;
        key.key.capture = finder->by & BY_CAPTURE ? one->capture : 0;
        key.key.step = finder->by & BY_STEP ? digest_step_number(one, place->step) : 0;
        add_totals(&map_row(question->scratch, &finder->found.rows, &key)->sum, &sum);
        add_totals(&finder->found.sum, &sum);
        if (form->is_matrix)
            add_totals(&finder->found.of_matrix_ops, &sum);
    }
}

roofline find_roofline(const question *question, unsigned by, bool by_form)
{
    const run *whole = question_run(question, NEED_COSTS | rollup_needs(by, 0));
    roof_finder finder = {.question = question, .run = whole, .by = by, .by_form = by_form};
    if (by_form)
        finder.plain_cores_plus_one = NEW_ARRAY(question->scratch, uint8_t, names_count(whole->names));
    EACH(one, &whole->digests)
        if (selects_digest(&question->chosen, *one))
            add_digest(&finder, *one);
    return finder.found;
}

roof_totals roof_of_group(const roofline *found, const group_key *key)
{
    uint32_t at = map_find(&found->rows, &((roof_key){.key = *key}));
    return at == NONE ? (roof_totals){0} : found->rows.at[at].sum;
}

const char *bound_name(const roof_totals *sum)
{
    return bound_names[sum->bound_ns[BOUND_MEMORY] > sum->bound_ns[BOUND_ARITHMETIC] ? BOUND_MEMORY : BOUND_ARITHMETIC];
}

void add_roof_columns(table *to)
{
    TABLE_COLUMNS(to, {"intensity", COLUMN_REAL}, {"bound_by", COLUMN_TEXT}, {"roof_share", COLUMN_SHARE},
                  {"lost_ns", COLUMN_NS});
}

void put_roof(table *to, const roof_totals *sum, double whole_ns)
{
    bool is_judged = covers_most(judged_ns(sum), whole_ns);
    put_real_if(to, sum->bytes > 0 && covers_most(sum->time_ns, whole_ns), ratio(sum->flops, sum->bytes));
    put_text(to, is_judged ? bound_name(sum) : NULL);
    put_real_if(to, is_judged, 1 - ratio(lost_ns(sum), judged_ns(sum)));
    put_integer_if(to, judged_ns(sum) > 0, round_capped(lost_ns(sum)));
}
