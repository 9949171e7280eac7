// ocellus-openacc-probe INDEX: does what the library is about to, in a process that may be lost.
// Opening a device loads every kernel on it, and runs one region.
#include "device/openacc/module.h"

#include <stdio.h>
#include <stdlib.h>

static bool memory_round_trips(const openacc_module *module) {
    int written = 0x5eed;
    int found = 0;
    void *memory = module->allocate(sizeof written);
    if (memory) {
        module->write(memory, &written, sizeof written);
        module->read(memory, &found, sizeof found);
    }
    module->release(memory);
    return found == written;
}

int main(int argc, char **argv) {
    const openacc_module *module = &oc_openacc_module;
    int index = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
    openacc_choice choice;
    oc_device_info info;
    bool works = true;
    if (index < module->open(index, &choice, &info)) {
        module->select(choice);
        works = memory_round_trips(module);
    }
    puts(works ? OPENACC_PROBE_PASSED : "the device's memory is full or faulty");
    return !works;
}
