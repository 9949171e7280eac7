// Stands in for libFuzzer in any build: the same mutators with fixed seeds, and no guidance.
//
//     fuzz --target=NAME ROUNDS WITNESS SEED...
//
// Each seed is tried as it is and then in ROUNDS mutations. The file WITNESS holds the latest.
#include "fuzz/fuzz.h"

#include "base/hash.h"
#include "support/extremes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    CAPACITY = 1 << 16,
    HANG_SECONDS = 120
};

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity) {
    (void)capacity;
    static const oc_type widths[] = {OC_UINT8, OC_UINT16, OC_UINT32};
    if (size < 4 || choose(8) == 0)
        return choose(size);
    // Headers come first.
    make_awkward(widths[choose(3)], data + choose(choose(size - 3) + 1));
    return size;
}

static void try_input(const uint8_t *data, size_t size, FILE *witness) {
    // A copy of the exact size, so that the sanitizer sees a read past its end.
    uint8_t *copy = malloc(size ? size : 1);
    if (!copy || ftruncate(fileno(witness), 0) != 0 ||
        pwrite(fileno(witness), data, size, 0) != (ssize_t)size)
        abort();
    alarm(HANG_SECONDS);
    LLVMFuzzerTestOneInput(memcpy(copy, data, size), size);
    free(copy);
}

int main(int count, char **arguments) {
    static uint8_t seed[CAPACITY];
    static uint8_t changed[CAPACITY];
    LLVMFuzzerInitialize(&count, &arguments);
    FILE *witness = count > 4 ? fopen(arguments[3], "wb") : NULL;
    if (!witness)
        return 2;
    int rounds = (int)strtol(arguments[2], NULL, 10);
    int accepted_seeds = 0;
    for (int i = 4; i < count; i++) {
        FILE *file = fopen(arguments[i], "rb");
        if (!file)
            abort();
        size_t size = fread(seed, 1, sizeof seed, file);
        fclose(file);
        int before = accepted_inputs;
        try_input(seed, size, witness);
        accepted_seeds += accepted_inputs - before;
        for (int round = 0; round < rounds; round++) {
            memcpy(changed, seed, size);
            unsigned key = (unsigned)oc_hash(round, seed, size);
            try_input(changed, LLVMFuzzerCustomMutator(changed, size, CAPACITY, key), witness);
        }
    }
    fclose(witness);
    printf("%d seeds and %d mutations were accepted\n", accepted_seeds,
           accepted_inputs - accepted_seeds);
    return 0;
}
