// For testing back ends apart from the kernel compiler: an entered device and a fixed shader.
#pragma once

#include "device/device.h"
#include "support/test.h"

typedef struct fixture {
    oc_scope scope;
    oc_device *device;
    oc_error error;
} fixture;

// Fails the test if the device is missing.
oc_device *open_test_device(const char *name);
// Calls `body` on the entered device with a scope that it then releases. A throw fails the test.
void run_fixture(oc_device *device, void (*body)(fixture *));
void run_fixture_on(const char *device_name, void (*body)(fixture *));

// Defines the test `body`_test, whose state is a device's name.
#define DEVICE_TEST(body)                                                                          \
    static void body(fixture *f);                                                                  \
    static void body##_test(void **state) {                                                        \
        run_fixture_on(*state, body);                                                              \
    }                                                                                              \
    static void body(fixture *f)
#define ON_DEVICE(body, device)                                                                    \
    { #body " on " device, body##_test, NULL, NULL, device }
#define ON_DRIVERS(body)                                                                           \
    ON_DEVICE(body, "vulkan"), ON_DEVICE(body, "opencl"), ON_DEVICE(body, "gles"),                 \
        ON_DEVICE(body, "gles-fragment")
// Those that take a shader are above; those that the host compiler builds are here.
#define ON_ALL_DEVICES(body)                                                                       \
    ON_DEVICE(body, "reference"), ON_DEVICE(body, "cpu"), ON_DEVICE(body, "openacc"),              \
        ON_DRIVERS(body)

void assert_mentions(const char *text, const char *part);

// The fixed shader works on grids of words. A block is one row, and as a texture a grid has two
// pages.
enum {
    GRID_WIDTH = 64,
    GRID_BLOCKS = 6,
    GRID_WORDS = GRID_WIDTH * GRID_BLOCKS,
};

oc_memory *create_grid(fixture *f, oc_memory_use use);
// An unbuilt program that sets each word of binding 0 to 3 * that of binding 1 + its block.
oc_program *create_step_program(fixture *f);
oc_program *build_step_program(fixture *f);
// Steps from each grid to the next, in dispatches of which some begin inside a page.
oc_commands *record_chain(fixture *f, oc_memory *const *grids, int grid_count);

void write_seeded_grid(fixture *f, oc_memory *grid, uint32_t seed);
// Whether the grid is what that many steps make of the seeded one.
bool grid_is_stepped(fixture *f, oc_memory *grid, uint32_t seed, int steps);
// Runs a chain of two steps and checks its result.
void check_short_chain(fixture *f);
