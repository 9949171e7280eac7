#include "device_report.h"
#include "examination.h"
#include "model.h"

#include <string.h>

enum {
    DEFAULT_SECONDS = 120,
    MOST_SECONDS = 86400
};

static bool passes(const examination *found) {
    for (int i = 0; i < found->result_count; i++)
        if (found->results[i].failure)
            return false;
    return !found->died_on_opening;
}

static void print_examination(const examination *found) {
    if (found->missing) {
        print("%s: %s\n  %s\n", found->info.name, found->died_on_opening ? "BROKEN" : "missing",
              printable_lines(found->missing, "  "));
        return;
    }
    print_device(&found->info);
    int failures = 0;
    for (int i = 0; i < found->result_count; i++) {
        const probe_result *result = &found->results[i];
        if (result->failure)
            print("  FAILED %s\n    %s\n    Seen: %s\n    What Ocellus does: %s\n",
                  result->probe.name, result->probe.meaning,
                  printable_lines(result->failure, "      "), result->probe.remedy);
        failures += result->failure != NULL;
    }
    print("  %d of %d probes and operator cases pass\n", found->result_count - failures,
          found->result_count);
}

static void add_examination(cJSON *report, const examination *found) {
    cJSON *device = add_device(report, &found->info, found->missing);
    cJSON_AddBoolToObject(device, "ok", passes(found));
    cJSON *list = cJSON_AddArrayToObject(device, "probes");
    for (int i = 0; i < found->result_count; i++) {
        const probe_result *result = &found->results[i];
        cJSON *probe = append_object(list);
        add_text(probe, "name", result->probe.name);
        cJSON_AddBoolToObject(probe, "ok", !result->failure);
        if (result->failure) {
            add_text(probe, "meaning", result->probe.meaning);
            add_text(probe, "seen", result->failure);
            add_text(probe, "remedy", result->probe.remedy);
        }
    }
}

// `report` is null for text.
static bool show(cJSON *report, const examination *found) {
    if (report)
        add_examination(report, found);
    else
        print_examination(found);
    return passes(found);
}

static bool examine_all(oc_device_params params, int seconds, cJSON *report) {
    bool ok = true;
    for (int kind = 0; oc_device_kind(kind); kind++) {
        for (int index = 0;; index++) {
            params.name =
                index ? formatted("%s:%d", oc_device_kind(kind), index) : oc_device_kind(kind);
            examination found = examine_device(&params, seconds);
            if (index == 0 || !found.missing || found.died_on_opening)
                ok &= show(report, &found);
            if (found.missing)
                break;
        }
    }
    return ok;
}

static exit_status doctor(const arguments *given) {
    oc_device_params params = device_options(given);
    int seconds = option_integer(given, OPTION_SECONDS, 1, MOST_SECONDS, DEFAULT_SECONDS);
    cJSON *report = given->options & OPTION(JSON) ? create_device_report() : NULL;
    bool ok;
    if (params.name && strcmp(params.name, "auto") != 0) {
        examination found = examine_device(&params, seconds);
        if (found.missing && !found.died_on_opening)
            fail(EXIT_NO_DEVICE, "%s", found.missing);
        ok = show(report, &found);
    } else {
        ok = examine_all(params, seconds, report);
    }
    if (report) {
        cJSON_AddBoolToObject(report, "ok", ok);
        print_report(report);
    }
    return ok ? EXIT_DONE : EXIT_WRONG_RESULT;
}

const command doctor_command = {
    .name = "doctor",
    .operands = "",
    .summary = "Tests every driver, or that of --device, and says what is broken and what Ocellus "
               "does about it.",
    .options = OPTION(DEVICE) | OPTION(THREADS) | OPTION(LIMITS) | OPTION(SECONDS),
    .run = doctor,
};
