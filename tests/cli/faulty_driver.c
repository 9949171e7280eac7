// Preloaded into the command line, this acts as a bad driver: it prints on standard output, and
// adds FAULT to the first value that the first plan computes.
#include <ocellus/ocellus.h>

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

oc_status oc_plan_run(oc_plan *plan, oc_error *error) {
    static const oc_plan *faulty;
    if (!faulty) {
        faulty = plan;
        puts("a driver's chatter");
    }
    __typeof__(oc_plan_run) *run = dlsym(RTLD_NEXT, "oc_plan_run");
    oc_status status = run(plan, error);
    const char *fault = getenv("FAULT");
    if (status == OC_OK && plan == faulty && fault)
        *(float *)oc_plan_output(plan, 0)->data += strtof(fault, NULL);
    return status;
}
