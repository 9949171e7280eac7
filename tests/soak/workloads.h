// Small programs that use the library as an application does: they go on after a failure with
// whatever they have, and then close everything.
#pragma once

#include <ocellus/ocellus.h>

enum {
    MOST_RESULTS = 16
};

typedef struct session {
    oc_device_params device;
    // A checksum for each part of the work that has given a result.
    double results[MOST_RESULTS];
    bool has_result[MOST_RESULTS];
    int failures;
    bool has_unclear_failure; // with no status or no message
    bool blames_driver;       // a plan has a notice
    oc_error error;           // for the call in hand
    oc_error first_failure;
} session;

typedef void workload(session *work);

// Whether OCELLUS_TEST_ALL asks for the counts that are too long for CI.
bool is_thorough(void);

// Notes how a call went that was given `work->error`, and returns `is_ok`.
bool went_well(session *work, bool is_ok);
void note_tensor(session *work, int part, const oc_tensor *tensor);
void note_bytes(session *work, int part, const void *data, size_t bytes);
// The first part whose result is not that of `right`, or -1.
int wrong_part(const session *work, const session *right);

// One convolution.
oc_graph *build_network(session *work);
// Binds, runs and notes the output as that part.
void run_frame(session *work, oc_plan *plan, int part);
// These two take an open device.
void use_network(session *work, oc_device *device, const oc_graph *graph);
void use_single_calls(session *work, oc_device *device);

workload network;         // builds, opens, plans, runs, submits frames and verifies
workload cached_network;  // plans twice, so that the second reads what the first has kept
workload single_calls;    // of vision.h and kernel.h
workload detector;        // a pipeline into a network that takes photos, and its objects
workload features;        // a cascade, SURF and matching
workload tuned_network;   // tuning, and a plan that chooses its own device
workload own_shaders;     // one that fits a small GPU, and one that does not
workload published_model; // the file that `model_path` names

extern const char *model_path;
