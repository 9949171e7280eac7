#include "device_report.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    FORMAT = 1,
    MAX_FILE_BYTES = 4 << 20
};

static void print_number(const char *name, int64_t value) {
    if (value)
        print("  %-18s %" PRId64 "\n", name, value);
}

static void print_text(const char *name, const char *text) {
    if (*text)
        print("  %-18s %s\n", name, printable(text));
}

void print_device(const oc_device_info *info) {
    print("%s: %s%s\n", info->name, printable(info->gpu), info->is_gpu ? "" : " (runs on the CPU)");
    print_text("api", info->api);
    print_text("driver", info->driver);
    print_text("profile", info->profile);
    print_number("compute_units", info->compute_units);
#define PRINT(field) print_number(#field, info->limits.field);
    OC_EACH_LIMIT(PRINT)
#undef PRINT
    print_text("missing_extensions", info->missing_extensions);
}

cJSON *create_device_report(void) {
    cJSON *report = cJSON_CreateObject();
    cJSON_AddNumberToObject(report, "format", FORMAT);
    cJSON_AddArrayToObject(report, "devices");
    cJSON_AddArrayToObject(report, "missing");
    return report;
}

cJSON *add_device(cJSON *report, const oc_device_info *info, const char *missing) {
    cJSON *device = append_object(cJSON_GetObjectItem(report, missing ? "missing" : "devices"));
    add_text(device, "name", info->name);
    if (missing) {
        add_text(device, "reason", missing);
        return device;
    }
    add_text(device, "api", info->api);
    add_text(device, "gpu", info->gpu);
    add_text(device, "driver", info->driver);
    add_text(device, "profile", *info->profile ? info->profile : NULL);
    cJSON_AddBoolToObject(device, "is_gpu", info->is_gpu);
    cJSON_AddNumberToObject(device, "compute_units", info->compute_units);
    cJSON *limits = cJSON_AddObjectToObject(device, "limits");
#define ADD(field) cJSON_AddNumberToObject(limits, #field, (double)info->limits.field);
    OC_EACH_LIMIT(ADD)
#undef ADD
    add_text(device, "missing_extensions", info->missing_extensions);
    return device;
}

static _Noreturn void refuse(const char *path, const char *problem) {
    fail(EXIT_BAD_INPUT, "%s: %s", printable(path), problem);
}

static _Noreturn void refuse_name(const char *path) {
    const char *reason = strerror(errno);
    const char *names = "";
    for (int i = 0; oc_profile_at(i); i++)
        names = formatted("%s%s, ", names, oc_profile_at(i)->name);
    refuse(path, formatted("%s; --limits takes %sor a file that `ocellus devices --json` wrote",
                           reason, names));
}

static const cJSON *read_report(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file)
        refuse_name(path);
    char *text = allocate(MAX_FILE_BYTES + 2, 1);
    size_t bytes = fread(text, 1, MAX_FILE_BYTES + 1, file);
    const char *problem = ferror(file) ? strerror(errno) : NULL;
    fclose(file);
    if (problem || bytes > MAX_FILE_BYTES)
        refuse(path, problem ? problem : "a profile has at most 4 MiB");
    const char *end = text;
    const cJSON *report = cJSON_ParseWithOpts(text, &end, true);
    if (!report) {
        int line = 1;
        for (const char *at = text; at < end; at++)
            line += *at == '\n';
        refuse(path, formatted("it is not JSON in UTF-8, or it is cut short; see line %d", line));
    }
    if (cJSON_GetNumberValue(cJSON_GetObjectItem(report, "format")) != FORMAT ||
        !cJSON_IsArray(cJSON_GetObjectItem(report, "devices")))
        refuse(path, formatted("a profile has \"format\": %d and a list of \"devices\"", FORMAT));
    return report;
}

// Each of these two takes the item out, and gives `otherwise` or 0 if there is none.
static const char *take_text(const char *path, cJSON *object, const char *key,
                             const char *otherwise) {
    const cJSON *item = cJSON_DetachItemFromObject(object, key);
    const char *text = item ? cJSON_GetStringValue(item) : otherwise;
    if (!text)
        refuse(path, formatted("each device needs a text as its \"%s\"", key));
    return text;
}

static int64_t take_number(const char *path, cJSON *object, const char *key, size_t bytes) {
    const cJSON *item = cJSON_DetachItemFromObject(object, key);
    double value = item ? cJSON_GetNumberValue(item) : 0;
    double most = bytes == sizeof(int) ? INT_MAX : 0x1p62;
    if (!(value >= 0 && value <= most && value == floor(value)))
        refuse(path, formatted("\"%s\" must be a whole number from 0 to %.0f", key, most));
    return (int64_t)value;
}

static oc_profile_api read_api(const char *path, cJSON *device) {
    oc_profile_api api = {0};
    api.name = take_text(path, device, "name", NULL);
    api.gpu = take_text(path, device, "gpu", NULL);
    api.missing_extensions = take_text(path, device, "missing_extensions", "");
    api.compute_units = (int)take_number(path, device, "compute_units", sizeof(int));
    cJSON *limits = cJSON_GetObjectItem(device, "limits");
    if (!cJSON_IsObject(limits))
        refuse(path, "each device needs an object as its \"limits\"");
#define TAKE(field)                                                                                \
    api.limits.field =                                                                             \
        (__typeof__(api.limits.field))take_number(path, limits, #field, sizeof api.limits.field);
    OC_EACH_LIMIT(TAKE)
#undef TAKE
    // A misspelt limit would otherwise pass as no limit.
    if (limits->child)
        refuse(path, formatted("the limit \"%s\" is unknown, or given twice",
                               printable(limits->child->string)));
    return api;
}

const oc_profile *find_profile(const char *name_or_path) {
    for (int i = 0; oc_profile_at(i); i++)
        if (!strcmp(oc_profile_at(i)->name, name_or_path))
            return oc_profile_at(i);
    const cJSON *devices = cJSON_GetObjectItem(read_report(name_or_path), "devices");
    oc_profile_api *apis = NEW(oc_profile_api, cJSON_GetArraySize(devices));
    oc_profile *profile = NEW(oc_profile, 1);
    *profile = (oc_profile){.name = name_or_path, .apis = apis};
    for (cJSON *device = devices->child; device; device = device->next)
        apis[profile->api_count++] = read_api(name_or_path, device);
    return profile;
}
