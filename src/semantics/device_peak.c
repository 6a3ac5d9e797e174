/* The table of devices. Rates are dense: vendors often print twice as much, for sparse weights. The rate for 32 bits is
 * TF32's where the device has it, and the rate for 8 bits is the higher of FP8's and INT8's.
 *
 * Each row ends with the letters of its sources, which docs/roofline.md lists. A `?` is followed by the figures that no
 * source confirmed. */
#include "semantics/device_peak.h"

#include "semantics/rule.h"

typedef struct {
    const char *model;
    const char *words; /* The device's name holds one of these. The first row that matches wins. */
    double tflops_4, tflops_8, tflops_16, tflops_32, tflops_64, gb_per_s;

    /* Multiprocessors or compute units. A device of this name that has far fewer is a partition. It may be 0. */
    int processors;
} device_model;

// clang-format off
static const device_model models[] = {
    /*                       TFLOP/s at 4      8     16     32    64  GB/s  processors */
    {"GB300",       "gb300",       15000,  5000,  2500,  1250,  1.3, 8000,   0}, /* P V */
    {"B300",        "b300",        14000,  4500,  2250,  1125, 1.25, 7700,   0}, /* V K */
    {"GB200",       "gb200",       10000,  5000,  2500,  1250,   40, 8000,   0}, /* M T */
    {"B200",        "b200",         9000,  4500,  2250,  1125,   37, 7700, 148}, /* P M */
    {"GH200 144GB", "gh200 144g",      0,  1979,   989,   495,   67, 4800, 132}, /* M */
    {"GH200",       "gh200",           0,  1979,   989,   495,   67, 4000, 132}, /* M */
    {"H200 NVL",    "h200 nvl",        0,  1671,   835,   418,   60, 4800, 132}, /* G ? the FLOP/s */
    {"H200",        "h200",            0,  1979,   989,   495,   67, 4800, 132}, /* M G */
    {"H100 NVL",    "h100 nvl|h800 nvl",
                                       0,  1671,   835,   418,   60, 3917, 132}, /* G ? the FLOP/s */
    {"H100 PCIe",   "h100 pcie",       0,  1513,   756,   378,   51, 2048, 114}, /* M G */
    {"H100",        "h100",            0,  1979,   989,   495,   67, 3350, 132}, /* P M */
    {"H800 PCIe",   "h800 pcie",       0,  1513,   756,   378,    0, 2048, 114}, /* ? all: H100 PCIe's */
    {"H800",        "h800",            0,  1979,   989,   495,    0, 3350, 132}, /* C ? 32 bits */
    {"H20 141GB",   "h20-3e",          0,   296,   148,    74,    1, 4800,  78}, /* C G ? 32 bits */
    {"H20",         "h20",             0,   296,   148,    74,    1, 4022,  78}, /* C G ? 32 bits */
    {"A100 40GB",   "a100-sxm4-40gb|a100-pcie-40gb|a800 40gb|a800-sxm4-40gb",
                                       0,   624,   312,   156, 19.5, 1555, 108}, /* S G */
    {"A100 80GB PCIe", "a100 80gb pcie|a800 80gb pcie",
                                       0,   624,   312,   156, 19.5, 1935, 108}, /* S G */
    {"A100 80GB",   "a100|a800",       0,   624,   312,   156, 19.5, 2039, 108}, /* P S C */
    {"L40S",        "l40s",            0,   733,   362,   183,  1.4,  864,   0}, /* M S */
    {"L40",         "l40",             0,   362,   181,  90.5,  1.4,  864,   0}, /* G */
    {"L4",          "l4",              0,   242,   121,    60,  0.5,  300,   0}, /* S G */
    {"A10",         "a10",             0,   250,   125,  62.5,  0.5,  600,  72}, /* S G */
    {"V100S",       "v100s",           0,     0,   130,  16.4,  8.2, 1134,   0}, /* S */
    {"V100 PCIe",   "v100-pcie",       0,     0,   112,    14,    7,  900,   0}, /* S */
    {"V100",        "v100-sxm2",       0,     0,   125,  15.7,  7.8,  900,  80}, /* S */
    {"T4",          "t4",              0,   130,    65,   8.1,    0,  300,  40}, /* S L */
    /* GeForce cards have these 16-bit rates when they accumulate in 32 bits, as PyTorch has them do. */
    {"RTX 5090",    "rtx 5090",     1676,   838,   210,   105, 1.64, 1792, 170}, /* G ? 4 bits */
    {"RTX 5080",    "rtx 5080",      900,   450,   113,    56, 0.88,  960,  84}, /* G ? 4 bits */
    {"RTX 4090",    "rtx 4090",        0,   661,   165,    83, 1.29, 1008, 128}, /* G */
    {"RTX 4080",    "rtx 4080",        0,   390,    97,    49, 0.76,  717,  76}, /* G */
    {"RTX 3090 Ti", "rtx 3090 ti",     0,   320,    80,    40, 0.63, 1008,  84}, /* G L */
    {"RTX 3090",    "rtx 3090",        0,   284,    71,  35.6,    0,  936,  82}, /* L X ? 16 bits */
    {"RTX 3080",    "rtx 3080",        0,   238,  59.5,  29.8, 0.47,  760,  68}, /* G L */
    {"RTX 6000 Ada", "rtx 6000 ada",
                                       0,   728,   364,   182, 1.42,  960,   0}, /* G */
    {"RTX A6000",   "rtx a6000",       0,   310,   155,  77.4,  0.6,  768,  84}, /* G L */
    {"MI355X",      "mi355x",      10066,  5033,  2517, 157.3, 78.6, 8000, 256}, /* P ? 4 bits */
    {"MI350X",      "mi350x",       9228,  4614,  2310, 144.2, 72.1, 8000, 256}, /* P ? 4 bits */
    {"MI325X",      "mi325x",          0,  2615,  1307,   654,  163, 6000, 304}, /* M P */
    {"MI300X",      "mi300x",          0,  2615,  1307,   654,  163, 5300, 304}, /* P M */
    {"MI300A",      "mi300a",          0,  1961,   981,   490,  123, 5300, 228}, /* P */
    /* Each of the two dies of an MI250X or MI250 is a device. An MI210 is one die of an MI250. */
    {"MI250X, one die", "mi250x",
                                       0, 191.5, 191.5,  47.9, 47.9, 1638, 110}, /* P M */
    {"MI250, one die, or MI210", "mi250|mi210",
                                       0,   181,   181,  45.3, 45.3, 1638, 104}, /* P M */
};

/* What tells a device whose name does not. An unnamed MI350X cannot be told from an MI355X, whose peaks are 9% higher. */
static const struct signature {
    const char *model;
    int capability, processors, least_gib, most_gib;
} signatures[] = {
    {"B200",                      100, 148, 170, 180},
    {"H200",                       90, 132, 135, 141},
    {"H100 PCIe",                  90, 114,  75,  80},
    {"H100",                       90, 132,  75,  80},
    {"H20 141GB",                  90,  78, 135, 141},
    {"H20",                        90,  78,  90,  96},
    {"A100 40GB",                  80, 108,  38,  40},
    {"A100 80GB",                  80, 108,  78,  80},
    {"A10",                        86,  72,  21,  24},
    {"V100",                       70,  80,  15,  32},
    {"T4",                         75,  40,  14,  16},
    {"MI355X",                     95, 256, 280, 288},
    {"MI325X",                     94, 304, 250, 256},
    {"MI300X",                     94, 304, 188, 192},
    {"MI300A",                     94, 228,   1, 512},
    {"MI250X, one die",            90, 110,  62,  64},
    {"MI250, one die, or MI210",   90, 104,  62,  64},
};
// clang-format on

/* These share a name with a row, and have other rates. */
FIRST_MATCH_RULES(other_devices, {true, NAME_HOLDS_ANY_CASE, "mig |laptop|4080 super|3080 ti|4090 d|5090 d",
                                  "NVIDIA A100-SXM4-40GB MIG 1g.5gb", "NVIDIA A100-SXM4-40GB"});

/* These names cover several rows. */
FIRST_MATCH_RULES(vague_names, {true, NAME_HOLDS_ANY_CASE, "a100-pg|mi250x/mi250|mi250x / mi250",
                                "NVIDIA A100-PG509-200", "NVIDIA A100 80GB PCIe"});

/* A word must stand alone, so that an A10 is not an A100, nor an H20 an H200. */
static bool holds_word(slice name, const char *words)
{
    for (slice rest = slice_of(words), word; slice_split(&rest, '|', &word);) {
        for (size_t at = 0, end = word.length; end <= name.length; at++, end++) {
            size_t same = 0;
            while (same < word.length && to_lower(name.at[at + same]) == word.at[same])
                same++;
            if (same == word.length && (!at || !is_letter(name.at[at - 1])) &&
                (end == name.length || !(is_letter(name.at[end]) || is_digit(name.at[end]))))
                return true;
        }
    }
    return false;
}

static const device_model *model_with_properties(const device_properties *properties)
{
    double gib = (double)properties->memory_bytes / (1 << 30);
    for (const struct signature *each = signatures; each < signatures + COUNT_OF(signatures); each++) {
        if (each->capability != properties->capability || each->processors != properties->processors ||
            gib < each->least_gib || gib > each->most_gib)
            continue;
        for (const device_model *row = models; row < models + COUNT_OF(models); row++)
            if (!strcmp(row->model, each->model))
                return row;
    }
    return NULL;
}

static const device_model *model_of(slice name, const device_properties *properties)
{
    if (meaning_of(&other_devices, name))
        return NULL;
    const device_model *named = models, *measured = model_with_properties(properties);
    while (!holds_word(name, named->words))
        if (++named == models + COUNT_OF(models))
            return measured;
    if (properties->processors > 0 && properties->processors <= named->processors / 2)
        return NULL;
    return measured && meaning_of(&vague_names, name) ? measured : named;
}

peak_rates peak_of_device(slice name, const device_properties *properties)
{
    /* Only a TPU states its peaks. It multiplies 32-bit numbers as 16-bit ones unless it is told otherwise. */
    if (properties->peak_gflops > 0)
        return (peak_rates){"TPU",
                            {[PRECISION_16] = properties->peak_gflops, [PRECISION_32] = properties->peak_gflops},
                            MAX(properties->peak_gbps, 0)};
    const device_model *found = model_of(name, properties);
    if (!found)
        return (peak_rates){0};
    return (peak_rates){found->model,
                        {[PRECISION_4] = found->tflops_4 * 1000,
                         [PRECISION_8] = found->tflops_8 * 1000,
                         [PRECISION_16] = found->tflops_16 * 1000,
                         [PRECISION_32] = found->tflops_32 * 1000,
                         [PRECISION_64] = found->tflops_64 * 1000},
                        found->gb_per_s};
}
