#include "device_report.h"
#include "model.h"

// `report` is null for text.
static void show_device(void *report, const oc_device_info *info, const char *missing) {
    if (report)
        add_device(report, info, missing);
    else if (missing)
        print("%s: missing\n  %s\n", info->name, printable_lines(missing, "  "));
    else
        print_device(info);
}

static exit_status list_devices(const arguments *given) {
    cJSON *report = given->options & OPTION(JSON) ? create_device_report() : NULL;
    oc_device_params params = device_options(given);
    oc_error error;
    check(oc_device_list(&params, show_device, report, &error), &error);
    if (report)
        print_report(report);
    return EXIT_DONE;
}

const command devices_command = {
    .name = "devices",
    .operands = "",
    .summary = "Lists every device with its driver and limits, and says why an API is missing.",
    .options = OPTION(THREADS) | OPTION(LIMITS),
    .run = list_devices,
};
