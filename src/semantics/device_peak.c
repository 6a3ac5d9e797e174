/* How fast each model of device can multiply, from its vendor's data sheet. semantics/cost.h declares the function. */
#include "semantics/cost.h"
#include "semantics/rule.h"

enum {
    MODEL_UNKNOWN,
    MODEL_PARTITION,
    MODEL_GB200,
    MODEL_B200,
    MODEL_H100_PCIE,
    MODEL_H100_NVL,
    MODEL_H100,
    MODEL_A100,
    MODEL_L40S,
    MODEL_V100_SXM,
    MODEL_V100_PCIE,
    MODEL_T4,
    MODEL_MI300X,
    MODEL_MI210,
};

/* Dense TFLOP/s at 8, 16, 32 and 64 bits. 32 bits is TF32 where the device has it, so that no share passes 100%. */
static const double tflops[][PRECISION_COUNT] = {
    [MODEL_GB200] = {5000, 2500, 1250, 40},   [MODEL_B200] = {4500, 2250, 1100, 37},
    [MODEL_H100_PCIE] = {1513, 756, 378, 51}, [MODEL_H100_NVL] = {1671, 835, 418, 60},
    [MODEL_H100] = {1979, 989, 495, 67},      [MODEL_A100] = {624, 312, 156, 19.5},
    [MODEL_L40S] = {733, 362, 183, 0},        [MODEL_V100_SXM] = {0, 125, 15.7, 7.8},
    [MODEL_V100_PCIE] = {0, 112, 14, 7},      [MODEL_T4] = {130, 65, 8.1, 0},
    [MODEL_MI300X] = {2615, 1307, 654, 163},  [MODEL_MI210] = {181, 181, 45.3, 45.3},
};

/* A MIG partition has only a share of its device, so it has no peak here. */
FIRST_MATCH_RULES(device_models,
                  {MODEL_PARTITION, NAME_HOLDS_ANY_CASE, "mig ", "NVIDIA A100-SXM4-40GB MIG 1g.5gb",
                   "NVIDIA A100-SXM4-40GB"},
                  {MODEL_GB200, NAME_HOLDS_ANY_CASE, "gb200", "NVIDIA GB200", "NVIDIA B200"},
                  {MODEL_B200, NAME_HOLDS_ANY_CASE, "b200", "NVIDIA B200", "NVIDIA H200"},
                  {MODEL_H100_PCIE, NAME_HOLDS_ANY_CASE, "h100 pcie", "NVIDIA H100 PCIe", "NVIDIA H100 80GB HBM3"},
                  {MODEL_H100_NVL, NAME_HOLDS_ANY_CASE, "h100 nvl|h200 nvl", "NVIDIA H200 NVL", "NVIDIA H200"},
                  {MODEL_H100, NAME_HOLDS_ANY_CASE, "h100|h200", "NVIDIA H100 80GB HBM3", "NVIDIA H20"},
                  {MODEL_A100, NAME_HOLDS_ANY_CASE, "a100-|a100 |a800", "NVIDIA A100-SXM4-80GB", "NVIDIA RTX A1000"},
                  {MODEL_L40S, NAME_HOLDS_ANY_CASE, "l40s", "NVIDIA L40S", "NVIDIA L40"},
                  {MODEL_V100_SXM, NAME_HOLDS_ANY_CASE, "v100-sxm", "Tesla V100-SXM2-16GB", "Tesla V100-PCIE-16GB"},
                  {MODEL_V100_PCIE, NAME_HOLDS_ANY_CASE, "v100-pcie", "Tesla V100-PCIE-16GB", "Tesla V100S-PCIE-32GB"},
                  {MODEL_T4, NAME_HOLDS_ANY_CASE, "tesla t4", "Tesla T4", "NVIDIA T400"},
                  {MODEL_MI300X, NAME_HOLDS_ANY_CASE, "mi300x|mi325x", "AMD Instinct MI300X", "AMD Instinct MI300A"},
                  {MODEL_MI210, NAME_HOLDS_ANY_CASE, "mi210", "AMD Instinct MI210", "AMD Instinct MI250"});

double peak_flops_per_ns(slice device_name, precision of)
{
    return tflops[meaning_of(&device_models, device_name)][of] * 1000;
}
