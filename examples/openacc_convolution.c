// A convolution layer in your own OpenACC code, checked against Ocellus: a 3x5x5 input and two
// 3x3x3 filters, as a gang loop that calls a worker routine.
//
//     openacc_convolution [DEVICE]
//
// On the host such a loop works with any data clauses or none. On an accelerator, whose memory is
// its own, a missing copyout leaves the host's array as it was, and the loop seems to do nothing.
#include <ocellus/ocellus.h>

#include <openacc.h>
#include <stdio.h>

enum {
    CHANNELS = 3,
    SIDE = 5,
    FILTERS = 2,
    TAPS = 3,
    OUTPUT_SIDE = SIDE - TAPS + 1,
    INPUT_COUNT = CHANNELS * SIDE * SIDE,
    FILTER_COUNT = CHANNELS * TAPS * TAPS,
    PLANE_COUNT = OUTPUT_SIDE * OUTPUT_SIDE,
};

// One filter's plane. The caller has spent the gangs, so this loop takes the workers and vector
// lanes. A routine moves no data: its pointers must already be the device's.
#pragma acc routine worker
static void convolve(const float *input, const float *filter, float *plane) {
#pragma acc loop worker vector
    for (int position = 0; position < PLANE_COUNT; position++) {
        const float *corner = input + position / OUTPUT_SIDE * SIDE + position % OUTPUT_SIDE;
        float sum = 0;
#pragma acc loop seq
        for (int tap = 0; tap < FILTER_COUNT; tap++) {
            int channel = tap / (TAPS * TAPS);
            sum += filter[tap] * corner[(channel * SIDE + tap / TAPS % TAPS) * SIDE + tap % TAPS];
        }
        plane[position] = sum;
    }
}

// Returns whether it ran on an accelerator. A pointer says nothing of its array's length, so each
// clause gives one; default(none) makes a forgotten array an error.
static bool run_layer(const float *input, const float *filters, float *output) {
    int accelerated = 0;
    // clang-format off
#pragma acc parallel loop gang default(none) reduction(max:accelerated) copy(accelerated) \
    copyin(input[0:INPUT_COUNT], filters[0:FILTERS * FILTER_COUNT]) \
    copyout(output[0:FILTERS * PLANE_COUNT])
    // clang-format on
    for (int filter = 0; filter < FILTERS; filter++) {
        convolve(input, filters + filter * FILTER_COUNT, output + filter * PLANE_COUNT);
        accelerated = acc_on_device(acc_device_not_host);
    }
    return accelerated;
}

// The same layer as an ONNX file.
static const char model[] = "\010\010\102\002\020\021\072\054" // versions, and a graph:
                            "\012\017\012\001x\012\001w\022\001y\042\004Conv" // y = Conv(x, w)
                            "\132\011\012\001x\022\004\012\002\010\001"       // float input x
                            "\132\011\012\001w\022\004\012\002\010\001"       // float input w
                            "\142\003\012\001y";                              // output y

// Ocellus has no data clauses: oc_plan_run returns when the outputs are on the host.
static oc_plan *run_ocellus(const char *device_name, const float *input, const float *filters,
                            oc_error *error) {
    const oc_input_params shapes[] = {
        {.tensor = {.rank = 4, .shape = {1, CHANNELS, SIDE, SIDE}}},
        {.tensor = {.rank = 4, .shape = {FILTERS, CHANNELS, TAPS, TAPS}}},
    };
    oc_plan_params params = {.inputs = shapes, .input_count = 2, .strict = true};
    oc_device *device = oc_device_open(&(oc_device_params){.name = device_name}, error);
    oc_graph *graph = device ? oc_graph_load_memory(model, sizeof model - 1, error) : NULL;
    oc_plan *plan = graph ? oc_plan_create(device, graph, &params, error) : NULL;
    oc_graph_destroy(graph);
    oc_device_close(device);
    if (plan && oc_plan_bind_input(plan, 0, input, sizeof(float[INPUT_COUNT]), error) == OC_OK &&
        oc_plan_bind_input(plan, 1, filters, sizeof(float[FILTERS][FILTER_COUNT]), error) ==
            OC_OK &&
        oc_plan_run(plan, error) == OC_OK)
        return plan;
    oc_plan_destroy(plan);
    return NULL;
}

int main(int argc, char **argv) {
    // Small whole numbers, whose sums are exact in any order.
    float input[INPUT_COUNT];
    float filters[FILTERS * FILTER_COUNT];
    float output[FILTERS * PLANE_COUNT] = {0};
    for (int i = 0; i < INPUT_COUNT; i++)
        input[i] = (float)(i * 7 % 11);
    for (int i = 0; i < FILTERS * FILTER_COUNT; i++)
        filters[i] = (float)(i * 3 % 7 - 2);

    oc_error error;
    oc_plan *plan = run_ocellus(argc > 1 ? argv[1] : "openacc", input, filters, &error);
    if (!plan) {
        fprintf(stderr, "openacc_convolution: %s\n", error.message);
        return 1;
    }
    bool accelerated = run_layer(input, filters, output);

    const float *expected = oc_plan_output(plan, 0)->data;
    int wrong = 0;
    for (int i = 0; i < FILTERS * PLANE_COUNT; i++) {
        printf("%g%c", output[i], (i + 1) % PLANE_COUNT ? ' ' : '\n');
        wrong += output[i] != expected[i];
    }
    printf("the loop ran on %s, and %s Ocellus on %s\n",
           accelerated ? "an accelerator" : "the host", wrong ? "differs from" : "agrees with",
           oc_plan_describe(plan)->device->gpu);
    oc_plan_destroy(plan);
    return wrong > 0;
}
