// What is written to a device's memory comes back, for any number of bytes.
#include "base/numbers.h"
#include "device/gles/gles.h"
#include "support/driver_fixture.h"

#include <string.h>

static uint8_t *pattern(fixture *f, size_t bytes, uint32_t seed) {
    uint8_t *data = OC_NEW(&f->scope, uint8_t, bytes);
    for (size_t i = 0; i < bytes; i++) {
        seed = seed * 1664525U + 1013904223U;
        data[i] = seed >> 24;
    }
    return data;
}

static void check_partial_transfers(fixture *f, oc_memory *memory, size_t bytes) {
    size_t all = memory->shape.bytes;
    uint8_t *expected = pattern(f, all, 1);
    const uint8_t *part = pattern(f, bytes + 1, 2) + 1; // callers' memory need not be aligned
    assert_ok(oc_memory_write(memory, expected, all, &f->error), f->error);
    assert_ok(oc_memory_write(memory, part, bytes, &f->error), f->error);
    size_t unit = memory->shape.width ? memory->shape.texel_words * sizeof(uint32_t) : 1;
    memset(expected, 0, (bytes + unit - 1) / unit * unit);
    memcpy(expected, part, bytes);

    uint8_t *actual = pattern(f, all, 3);
    assert_ok(oc_memory_read(memory, actual, bytes, &f->error), f->error);
    assert_memory_equal(actual, expected, bytes);
    assert_memory_equal(actual + bytes, pattern(f, all, 3) + bytes, all - bytes);
    assert_ok(oc_memory_read(memory, actual, all, &f->error), f->error);
    assert_memory_equal(actual, expected, all);
}

DEVICE_TEST(buffers_round_trip) {
    static const size_t sizes[] = {1, 3, 4, 4099, 70000};
    for (oc_memory_use use = OC_MEMORY_WORKING; use <= OC_MEMORY_OUTPUT; use++) {
        oc_memory *memory =
            oc_memory_create(&f->scope, f->device, (oc_memory_shape){.bytes = 70000}, use);
        for (int i = 0; i < OC_COUNT(sizes); i++)
            check_partial_transfers(f, memory, sizes[i]);
    }
}

DEVICE_TEST(buffers_larger_than_one_transfer_round_trip) {
    oc_memory_shape shape = {.bytes = 5000000};
    oc_memory *memory = oc_memory_create(&f->scope, f->device, shape, OC_MEMORY_CONSTANT);
    check_partial_transfers(f, memory, shape.bytes - 654321);
}

DEVICE_TEST(buffers_work_without_persistent_mapping) {
    ((gles_device *)f->device)->gl.glBufferStorageEXT = NULL;
    buffers_round_trip(f);
    check_short_chain(f);
}

static oc_memory *create_texture(fixture *f, int width, int height, int layers, int texel_words) {
    size_t bytes = sizeof(uint32_t) * width * height * layers * texel_words;
    return oc_memory_create(&f->scope, f->device,
                            (oc_memory_shape){bytes, width, height, layers, texel_words, false},
                            OC_MEMORY_WORKING);
}

DEVICE_TEST(textures_round_trip_at_every_size) {
    for (int texel_words = 1; texel_words <= 4; texel_words *= 2) {
        oc_memory *memory = create_texture(f, 3, 3, 2, texel_words);
        for (size_t bytes = 1; bytes <= memory->shape.bytes; bytes++)
            check_partial_transfers(f, memory, bytes);
    }
}

DEVICE_TEST(textures_larger_than_one_read_round_trip) {
    oc_memory *memory = create_texture(f, 1001, 70, 2, 2);
    check_partial_transfers(f, memory, memory->shape.bytes - 4321);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_DEVICE(buffers_round_trip, "vulkan"),
        ON_DEVICE(buffers_larger_than_one_transfer_round_trip, "vulkan"),
        ON_DEVICE(buffers_round_trip, "opencl"),
        ON_DEVICE(buffers_round_trip, "gles"),
        ON_DEVICE(buffers_round_trip, "openacc"),
        ON_DEVICE(buffers_round_trip, "reference"),
        ON_DEVICE(buffers_work_without_persistent_mapping, "gles"),
        ON_DEVICE(textures_round_trip_at_every_size, "gles-fragment"),
        ON_DEVICE(textures_larger_than_one_read_round_trip, "gles-fragment"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
