// Finding out where a result goes wrong, and what is wrong with a driver. Errors, defaults and
// ownership are as in ocellus.h.
//
// Threads. As in ocellus.h. oc_verify uses its plan, as a run does; the graph may be shared.
#pragma once

#include <ocellus/ocellus.h>

#ifdef __cplusplus
extern "C" {
#endif

// ---- Intermediate tensors

// Fills in up to `capacity` names, the inputs' and then those of the nodes' results in order, and
// returns how many there are.
OC_API int oc_graph_tensor_names(const oc_graph *graph, const char **names, int capacity);

// The same graph with those tensors as further outputs; an input that takes photos gives what
// preprocessing makes of them. It borrows `graph` until it is destroyed.
OC_API oc_graph *oc_graph_expose(const oc_graph *graph, const char *const *names, int count,
                                 oc_error *error);

// ---- Verifying a plan

typedef enum oc_fault {
    OC_FAULT_NONE,
    OC_FAULT_WRONG,
    OC_FAULT_ZEROS,
    OC_FAULT_NAN,
    OC_FAULT_UNWRITTEN,
    OC_FAULT_SHIFTED,
    OC_FAULT_OVERFLOW, // of fp16
    OC_FAULT_REFUSED,  // the driver did not build or launch it
    OC_FAULT_UNSTEADY, // the steps are right one by one, but not when they run together
} oc_fault;

OC_API const char *oc_fault_name(oc_fault fault);

typedef struct oc_finding {
    const char *name; // of the model's node, or of the output
    double error;     // the largest difference, as a share of the largest expected value
    oc_fault fault;
    const char *detail; // in words, or null; a right step may have one too
} oc_finding;

// All that the first wrong step needs to be run again without Ocellus.
typedef struct oc_reproduction {
    const oc_step_info *step; // with its source; null if no step is to blame
    const char *launch; // in words: work-groups, bindings and how they are stored; null if it does
                        // not build
    const oc_tensor *tensors; // the words of each binding that it reads, "expected" and "actual"
    int tensor_count;
} oc_reproduction;

typedef struct oc_report {
    bool ok;
    const oc_finding *first_wrong; // null if ok
    const oc_finding *steps;       // one for each step of the plan
    int step_count;
    // Against `reference` in fp32. If every step is right, what differs here is rounding that has
    // added up, and is no fault.
    const oc_finding *outputs;
    int output_count;
    const oc_finding *tensors; // against `expected`, in the model's order
    int tensor_count;
    oc_reproduction reproduction;
} oc_report;

// Runs the plan step by step on what is bound to it, and compares all that each step writes with
// what the CPU makes of the same inputs. Make the plan `unchecked`, or it has already moved away
// from its driver's faults. `expected` may hold tensors from another engine, named as in the graph.
// A report that is not ok is no error. It points into the plan.
OC_API oc_report *oc_verify(oc_plan *plan, const oc_graph *graph, const oc_tensor *expected,
                            int expected_count, oc_error *error);
OC_API void oc_report_destroy(oc_report *report);

// ---- Probing a driver

// The names that oc_device_params takes, without opening any; null past the last one.
OC_API const char *oc_device_kind(int index);

typedef struct oc_probe {
    const char *name;
    const char *meaning; // what a failure says of the driver
    const char *remedy;  // what Ocellus does about it
} oc_probe;

// The probes for known faults of drivers, and then the operator cases. False past the last one.
OC_API bool oc_probe_at(int index, oc_probe *probe);

// OC_OK if the device passes, or the probe does not apply to it. A faulty driver may crash or hang
// the process, so `ocellus doctor` calls this in a child.
OC_API oc_status oc_probe_run(oc_device *device, int index, oc_error *error);

// ---- Building a shader of your own

// "opencl" for OpenCL C, else "gles". Where that is missing, "gles-fragment" takes GLSL too.
OC_API const char *oc_source_device(const char *text);

typedef struct oc_source_report {
    bool ok;
    char language[32];  // as "GLSL ES compute shader"
    char log[8192];     // the driver's, cut to fit
    char reasons[4096]; // why it fails on this GPU, in plain words, a line each
} oc_source_report;

// Builds the source, and holds it to the device's limits, which a profile may have lowered. A
// source that does not build is no error. As with a probe, the driver may crash.
OC_API oc_status oc_source_check(oc_device *device, const char *text, oc_source_report *report,
                                 oc_error *error);

#ifdef __cplusplus
}
#endif
