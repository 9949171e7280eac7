// Probing a device in a child process, so that a driver's crash or hang is a finding.
#pragma once

#include "process.h"

#include <ocellus/diagnose.h>

typedef struct probe_result {
    oc_probe probe;
    const char *failure; // null if it passed
} probe_result;

typedef struct examination {
    oc_device_info info;  // only the name, if it did not open
    const char *missing;  // why it did not open, or null
    bool died_on_opening; // as opposed to not being there
    probe_result *results;
    int result_count;
} examination;

typedef struct agenda {
    int *probes; // as oc_probe_at numbers them
    int count;
    int seconds; // for each
} agenda;

// A child that is silent for too long is stopped. After a death a new one goes on with the next
// probe.
examination examine_device(const oc_device_params *params, const agenda *planned);
