#include "device/profile.h"

#include <stdio.h>
#include <string.h>

enum {
    LEAST_BINDINGS = 4 // that any API allows
};

static oc_status check_profile(const oc_profile *profile, oc_error *error) {
    if (!profile->name || !*profile->name || (profile->api_count > 0 && !profile->apis))
        return oc_fail(error, OC_INVALID, "a profile needs a name and a list of APIs");
    for (int i = 0; i < profile->api_count; i++) {
        const oc_profile_api *api = &profile->apis[i];
        if (!api->name || !api->gpu)
            return oc_fail(error, OC_INVALID, "profile %.200s: each API needs a name and a GPU",
                           profile->name);
        bool is_negative = api->compute_units < 0;
#define NOTE_SIGN(field) is_negative |= api->limits.field < 0;
        OC_EACH_LIMIT(NOTE_SIGN)
#undef NOTE_SIGN
        if (is_negative || (api->limits.bindings && api->limits.bindings < LEAST_BINDINGS))
            return oc_fail(error, OC_INVALID,
                           "profile %.200s: %.80s has a negative limit, or fewer than %d bindings",
                           profile->name, api->name, LEAST_BINDINGS);
    }
    return OC_OK;
}

oc_status oc_choose_profile(const oc_device_params *params, const oc_profile **profile,
                            oc_error *error) {
    *profile = params->profile;
    if (params->profile && params->limits)
        return oc_fail(error, OC_INVALID, "a profile is given both by name and as data");
    if (!params->limits)
        return params->profile ? check_profile(params->profile, error) : OC_OK;
    oc_error unknown;
    oc_fail(&unknown, OC_INVALID, "unknown profile \"%.200s\"; the names are", params->limits);
    for (int i = 0; (*profile = oc_profile_at(i)); i++) {
        if (!strcmp((*profile)->name, params->limits))
            return OC_OK;
        oc_fail(&unknown, OC_INVALID, "%s%s %s", unknown.message, i ? "," : "", (*profile)->name);
    }
    return oc_fail(error, OC_INVALID, "%s", unknown.message);
}

static void lower_limits(oc_limits *own, const oc_limits *other) {
#define LOWER(field)                                                                               \
    if (other->field && (!own->field || other->field < own->field))                                \
        own->field = other->field;
    OC_EACH_LIMIT(LOWER)
#undef LOWER
}

oc_status oc_open_within(oc_device *device, const oc_profile *profile, int index, int *count,
                         oc_error *error) {
    const oc_backend *backend = device->backend;
    if (!profile || !oc_has_shaders(backend->language))
        return backend->open(device, index, count, error);
    const oc_profile_api *api = NULL;
    for (int i = 0; i < profile->api_count && !api; i++)
        if (!strcmp(profile->apis[i].name, backend->name))
            api = &profile->apis[i];
    if (!api)
        return oc_fail(error, OC_NO_DEVICE, "the GPU of profile %.200s has no %s", profile->name,
                       backend->name);

    device->withheld_extensions = api->missing_extensions;
    oc_status status = backend->open(device, index, count, error);
    device->withheld_extensions = NULL;
    oc_device_info *info = &device->info;
    lower_limits(&info->limits, &api->limits);
    info->compute_units = api->compute_units;
    snprintf(info->profile, sizeof info->profile, "%s", profile->name);
    snprintf(info->profile_gpu, sizeof info->profile_gpu, "%s", api->gpu);
    return status;
}

bool oc_lists_extension(const char *list, const char *name) {
    size_t length = strlen(name);
    for (const char *at = list; at && (at = strstr(at, name)); at += length)
        if ((at == list || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return true;
    return false;
}

bool oc_may_use_extension(oc_device *device, const char *name, bool is_offered) {
    const char *withheld = device->withheld_extensions;
    if (is_offered && !oc_lists_extension(withheld, name) && !oc_lists_extension(withheld, "*"))
        return true;
    char *missing = device->info.missing_extensions;
    size_t length = strlen(missing);
    if (!oc_lists_extension(missing, name))
        snprintf(missing + length, sizeof device->info.missing_extensions - length, "%s%s",
                 length ? " " : "", name);
    return false;
}
