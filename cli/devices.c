#include "model.h"
#include "output.h"

#include <inttypes.h>

enum {
    LIMIT_COUNT = 9
};

typedef struct named_limits {
    struct {
        const char *name;
        int64_t value;
    } items[LIMIT_COUNT];
} named_limits;

static named_limits name_limits(const oc_limits *limits) {
    return (named_limits){{
        {"group_threads", limits->group_threads},
        {"groups", limits->groups},
        {"shared_bytes", limits->shared_bytes},
        {"bindings", limits->bindings},
        {"buffer_bytes", limits->buffer_bytes},
        {"texture_size", limits->texture_size},
        {"texture_layers", limits->texture_layers},
        {"render_targets", limits->render_targets},
        {"loop_iterations", limits->loop_iterations},
    }};
}

static void print_device(void *context, const oc_device_info *info, const char *missing) {
    (void)context;
    if (missing) {
        print("%s: missing\n  %s\n", info->name, printable_lines(missing, "  "));
        return;
    }
    print("%s: %s%s\n", info->name, printable(info->gpu), info->is_gpu ? "" : " (runs on the CPU)");
    print("  %-16s %s\n  %-16s %s\n", "api", printable(info->api), "driver",
          printable(info->driver));
    if (info->compute_units)
        print("  %-16s %d\n", "compute_units", info->compute_units);
    named_limits limits = name_limits(&info->limits);
    for (int i = 0; i < LIMIT_COUNT; i++)
        if (limits.items[i].value)
            print("  %-16s %" PRId64 "\n", limits.items[i].name, limits.items[i].value);
}

static void add_device(void *report, const oc_device_info *info, const char *missing) {
    cJSON *device = append_object(cJSON_GetObjectItem(report, missing ? "missing" : "devices"));
    add_text(device, "name", info->name);
    if (missing) {
        add_text(device, "reason", missing);
        return;
    }
    add_text(device, "api", info->api);
    add_text(device, "gpu", info->gpu);
    add_text(device, "driver", info->driver);
    cJSON_AddBoolToObject(device, "is_gpu", info->is_gpu);
    cJSON_AddNumberToObject(device, "compute_units", info->compute_units);
    cJSON *object = cJSON_AddObjectToObject(device, "limits");
    named_limits limits = name_limits(&info->limits);
    for (int i = 0; i < LIMIT_COUNT; i++)
        cJSON_AddNumberToObject(object, limits.items[i].name, (double)limits.items[i].value);
}

static exit_status list_devices(const arguments *given) {
    bool json = given->options & OPTION(JSON);
    cJSON *report = cJSON_CreateObject();
    cJSON_AddArrayToObject(report, "devices");
    cJSON_AddArrayToObject(report, "missing");
    oc_device_params params = device_options(given);
    oc_error error;
    check(oc_device_list(&params, json ? add_device : print_device, report, &error), &error);
    if (json)
        print_report(report);
    return EXIT_DONE;
}

const command devices_command = {
    .name = "devices",
    .operands = "",
    .summary = "Lists every device with its driver and limits, and says why an API is missing.",
    .options = OPTION(THREADS),
    .run = list_devices,
};
