#include "base/numbers.h"
#include "plan/variant.h"

#include <string.h>

#define MILLION INT64_C(1000000)

static const gpu_family families[] = {
    {"Tegra", 8, 32, 256, 8, true, false, 2000 * MILLION},
    {"NVIDIA", 64, 32, 512, 16, true, false, 20000 * MILLION},
    {"Radeon", 16, 64, 256, 8, true, false, 4000 * MILLION},
    {"gfx", 16, 64, 256, 8, true, false, 4000 * MILLION},
    {"Intel", 4, 16, 128, 4, true, false, 1000 * MILLION},
    {"Adreno", 2, 64, 128, 8, false, true, 500 * MILLION},
    {"Mali", 4, 8, 64, 4, false, false, 250 * MILLION},
    {"PowerVR", 2, 32, 32, 4, false, true, 100 * MILLION},
};

static const gpu_family small_gpu = {"", 2, 16, 64, 4, false, false, 100 * MILLION};
static const gpu_family software = {"", 2, 8, 64, 8, false, false, 20000 * MILLION};

const gpu_family *oc_family_of(const oc_device_info *info) {
    if (!info->is_gpu && !*info->profile)
        return &software;
    for (int i = 0; i < OC_COUNT(families); i++)
        if (strstr(*info->profile ? info->profile_gpu : info->gpu, families[i].mark))
            return &families[i];
    return &small_gpu;
}

int oc_compute_units(const oc_device_info *info) {
    return info->compute_units ? info->compute_units : oc_family_of(info)->compute_units;
}
