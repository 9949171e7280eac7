// footprint MODEL DEVICE: prints by how many KiB loading and planning raise the process's
// resident memory, at the peak and at the end.
#include <ocellus/ocellus.h>

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static long status_of(const char *key) {
    FILE *file = fopen("/proc/self/status", "r");
    if (!file)
        exit(EXIT_FAILURE);
    char line[256];
    long value = 0;
    while (fgets(line, sizeof line, file))
        if (!strncmp(line, key, strlen(key)))
            value = strtol(line + strlen(key), NULL, 10);
    fclose(file);
    return value;
}

int main(int count, char **arguments) {
    if (count != 3)
        return EXIT_FAILURE;
    oc_error error;
    oc_device *device = oc_device_open(&(oc_device_params){.name = arguments[2]}, &error);
    long before = status_of("VmRSS:");
    oc_graph *graph = device ? oc_graph_load(arguments[1], &error) : NULL;
    oc_plan *plan = graph ? oc_plan_create(device, graph, NULL, &error) : NULL;
    malloc_trim(0); // what has been freed is not held
    if (plan)
        printf("%ld %ld\n", status_of("VmHWM:") - before, status_of("VmRSS:") - before);
    else
        fprintf(stderr, "%s\n", error.message);
    oc_plan_destroy(plan);
    oc_graph_destroy(graph);
    oc_device_close(device);
    return plan ? EXIT_SUCCESS : EXIT_FAILURE;
}
