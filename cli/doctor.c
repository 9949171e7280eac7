#include "device_report.h"
#include "examination.h"
#include "model.h"
#include "shader.h"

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

static int find_probe(const char *name) {
    const char *names = "";
    oc_probe probe;
    for (int index = 0; oc_probe_at(index, &probe); index++) {
        if (!strcmp(probe.name, name))
            return index;
        names = formatted("%s%s%s", names, index ? ", " : "", probe.name);
    }
    fail_option(OPTION_PROBE, name, formatted("one of %s", names));
}

static agenda read_agenda(const arguments *given) {
    const text_list *named = &given->values[OPTION_PROBE];
    agenda planned = {.count = named->count,
                      .seconds =
                          option_integer(given, OPTION_SECONDS, 1, MOST_SECONDS, DEFAULT_SECONDS)};
    while (!named->count && oc_probe_at(planned.count, &(oc_probe){0}))
        planned.count++;
    planned.probes = NEW(int, planned.count);
    for (int i = 0; i < planned.count; i++)
        planned.probes[i] = named->count ? find_probe(named->items[i]) : i;
    return planned;
}

static bool examine_all(oc_device_params params, const agenda *planned, cJSON *report) {
    bool ok = true;
    for (int kind = 0; oc_device_kind(kind); kind++) {
        for (int index = 0;; index++) {
            params.name =
                index ? formatted("%s:%d", oc_device_kind(kind), index) : oc_device_kind(kind);
            examination found = examine_device(&params, planned);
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
    agenda planned = read_agenda(given);
    if (params.name && !strcmp(params.name, "auto"))
        params.name = NULL;
    if (given->options & OPTION(SHADER))
        return examine_shader(given, params, planned.seconds);
    cJSON *report = given->options & OPTION(JSON) ? create_device_report() : NULL;
    bool ok;
    if (params.name) {
        examination found = examine_device(&params, &planned);
        if (found.missing && !found.died_on_opening)
            fail(EXIT_NO_DEVICE, "%s", found.missing);
        ok = show(report, &found);
    } else {
        ok = examine_all(params, &planned, report);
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
    .options = OPTION(DEVICE) | OPTION(THREADS) | OPTION(LIMITS) | OPTION(NO_CACHE) |
               OPTION(SECONDS) | OPTION(PROBE) | OPTION(SHADER),
    .run = doctor,
};
