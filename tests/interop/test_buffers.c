// Inputs and outputs in the application's SSBOs, cl_mem and VkBuffers.
#include "device/opencl/opencl.h"
#include "device/vulkan/vulkan.h"
#include "interop/application.h"

#include <string.h>

static void run_between(application *app, oc_plan *plan, oc_resource input, oc_resource output) {
    must(oc_plan_bind_input_resource(plan, 0, &input, &app->error));
    must(oc_plan_bind_output_resource(plan, 0, &output, &app->error));
    must(oc_plan_run(plan, &app->error));
    assert_null(oc_plan_output(plan, 0)->data);
}

// Between two runs with buffers comes one from and to the host, so neither may leave anything
// stale.
APPLICATION_TEST(tensors_pass_with_any_steps_on_the_cpu) {
    enum {
        SKIPPED = 3 // floats before the tensor
    };
    const oc_graph *graph = small_network(app);
    for (int choice = 0; choice < OC_COUNT(cpu_choices); choice++) {
        oc_plan *plan = keep_plan(app, app->device, graph);
        move_to_cpu(plan, cpu_choices[choice]);
        for (int round = 0; round < 2; round++) {
            const float *values = random_floats(app, NETWORK_VALUES + 2 * SKIPPED);
            own_buffer input =
                create_buffer(app, values, NETWORK_BYTES + sizeof(float[2 * SKIPPED]));
            own_buffer output = create_buffer(app, values, input.resource.bytes);
            input.resource.offset = output.resource.offset = sizeof(float[SKIPPED]);
            input.resource.bytes = output.resource.bytes = NETWORK_BYTES;
            run_between(app, plan, input.resource, output.resource);
            const float *result = (const float *)read_buffer_back(app, output);
            assert_near(result + SKIPPED, expected_from(app, graph, NULL, values + SKIPPED),
                        NETWORK_VALUES);
            assert_near(result, values, SKIPPED);
            assert_near(result + SKIPPED + NETWORK_VALUES, values + SKIPPED + NETWORK_VALUES,
                        SKIPPED);

            must(oc_plan_bind_input(plan, 0, values, NETWORK_BYTES, &app->error));
            must(oc_plan_bind_output_resource(plan, 0, NULL, &app->error));
            must(oc_plan_run(plan, &app->error));
            assert_near(oc_plan_output(plan, 0)->data, expected_from(app, graph, NULL, values),
                        NETWORK_VALUES);
        }
    }
}

static void pass_images(application *app, bool is_foreign) {
    enum {
        WIDTH = 13,
        HEIGHT = 131, // more rows than Vulkan is given at a time
        ROW = 3 * WIDTH,
        OFFSET = 37,
        STRIDE = 41,
        OUTPUT_BYTES = OFFSET + STRIDE * (HEIGHT - 1) + ROW,
    };
    oc_image images[] = {
        {OC_PIXELS_RGB, WIDTH, HEIGHT, .bytes = (size_t)ROW * HEIGHT},
        {OC_PIXELS_RGB, WIDTH, HEIGHT, 45, .bytes = 45 * (HEIGHT - 1) + ROW},
        {OC_PIXELS_I420, WIDTH, HEIGHT, 16, .bytes = 4000, .matrix = OC_MATRIX_BT709,
         .range = OC_RANGE_LIMITED, .chroma = {{3100, 9}, {2200, 11}}},
    };
    for (oc_image *image = images; image < images + sizeof images / sizeof *images; image++) {
        const uint8_t *bytes = random_bytes(app, OFFSET + image->bytes);
        uint8_t *wanted = random_bytes(app, OUTPUT_BYTES);
        image->data = bytes + OFFSET;
        own_buffer input = create_buffer(app, bytes, OFFSET + image->bytes);
        own_buffer output = create_buffer(app, wanted, OUTPUT_BYTES);
        input.resource.offset = output.resource.offset = OFFSET;
        input.resource.bytes = image->bytes;
        input.resource.stride = image->stride;
        memcpy(input.resource.chroma, image->chroma, sizeof image->chroma);
        output.resource.bytes -= OFFSET;
        output.resource.stride = STRIDE;
        input.resource.is_foreign = output.resource.is_foreign = is_foreign;
        const oc_graph *graph = mirroring(app, *image);
        run_between(app, keep_plan(app, app->device, graph), input.resource, output.resource);
        const uint8_t *rows = expected_from(app, graph, image, NULL);
        for (int y = 0; y < HEIGHT; y++)
            memcpy(wanted + OFFSET + y * STRIDE, rows + y * ROW, ROW);
        assert_memory_equal(read_buffer_back(app, output), wanted, OUTPUT_BYTES);
    }
}

APPLICATION_TEST(images_keep_their_strides_and_gaps) {
    pass_images(app, false);
    if (app->device->backend == &oc_opencl_backend) // where a kernel copies those
        pass_images(app, true);
}

// As with a camera's ring of buffers. Nothing waits, and each frame keeps what was bound for it.
APPLICATION_TEST(buffers_change_while_frames_are_in_flight) {
    enum {
        FRAMES = 5
    };
    const oc_graph *graph = small_network(app);
    oc_plan *plan = keep_plan(app, app->device, graph);
    const float *values[FRAMES];
    own_buffer buffers[FRAMES];
    for (int i = 0; i < FRAMES; i++) {
        values[i] = random_floats(app, NETWORK_VALUES);
        buffers[i] = create_buffer(app, values[i], NETWORK_BYTES);
    }
    oc_fence fence = 0;
    for (int i = 0; i < FRAMES; i++) {
        must(oc_plan_bind_input_resource(plan, 0, &buffers[i].resource, &app->error));
        must(oc_plan_bind_output_resource(plan, 0, &buffers[i].resource, &app->error));
        must(oc_plan_submit(plan, &fence, &app->error));
    }
    assert_int_equal(fence, FRAMES);
    must(oc_plan_wait(plan, fence, &app->error));
    must(oc_plan_wait(plan, 1, &app->error));
    for (int i = 0; i < FRAMES; i++)
        assert_near((const float *)read_buffer_back(app, buffers[i]),
                    expected_from(app, graph, NULL, values[i]), NETWORK_VALUES);
}

static void compose_wide_integers(oc_graph *graph, void *context) {
    (void)context;
    oc_compose_output(graph, OC_NODE(graph, "NonZero", OC_INPUT(graph, OC_INT64, 4)));
}

APPLICATION_TEST(mistakes_are_named) {
    oc_plan *plan = keep_plan(app, app->device, small_network(app));
    oc_resource buffer =
        create_buffer(app, random_bytes(app, NETWORK_BYTES), NETWORK_BYTES).resource;
#define BIND(side, index) oc_plan_bind_##side##_resource(plan, index, &buffer, &app->error)
    assert_refused(BIND(input, 1), OC_INVALID, "there is no input 1");
    assert_refused(BIND(output, -1), OC_INVALID, "there is no output -1");
    buffer.offset = 4;
    if (buffer.kind != OC_VULKAN_BUFFER) // which has no way to ask
        assert_refused(BIND(output, 0), OC_INVALID, "has 420 bytes, which do not hold 420 from");
    buffer.offset = SIZE_MAX;
    assert_refused(BIND(input, 0), OC_INVALID, "overflow");
    buffer = (oc_resource){buffer.kind, .bytes = NETWORK_BYTES};
    assert_int_equal(BIND(input, 0), OC_INVALID);
    buffer.bytes = NETWORK_VALUES;
    assert_refused(BIND(input, 0), OC_INVALID, "takes 420 bytes of float32");
    if (buffer.kind != OC_GL_BUFFER)
        return; // the rest is the same for all, and costs programs
    plan = keep_plan(app, app->device, keep_graph(app, compose_graph(compose_wide_integers, NULL)));
    assert_refused(BIND(input, 0), OC_UNSUPPORTED, "hold int64 in 32 bits");
    assert_refused(BIND(output, 0), OC_UNSUPPORTED, "its size depends on the data");
    plan = keep_plan(app, app->reference, small_network(app));
    assert_refused(BIND(input, 0), OC_UNSUPPORTED, "device reference cannot use a GL buffer");
}

APPLICATION_TEST(a_queue_must_keep_its_order) {
    const opencl_device *owner = (opencl_device *)app->owner;
    cl_command_queue queue = owner->api.clCreateCommandQueue(
        owner->context, owner->id, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    assert_null(oc_device_open_in_opencl(queue, NULL, &app->error));
    assert_mentions(app->error.message, "runs out of order");
    owner->api.clReleaseCommandQueue(queue);
    assert_null(oc_device_open_in_opencl(NULL, NULL, &app->error));
    assert_null(
        oc_device_open_in_opencl(owner->queue, &(oc_device_params){.name = "cpu"}, &app->error));
    assert_mentions(app->error.message, "\"cpu\" cannot run there");
}

static cl_int (*ask_program)(cl_program, cl_program_info, size_t, void *, size_t *);

// As in a context whose first device is another, for which nothing is built.
static cl_int add_a_device(cl_program program, cl_program_info name, size_t room, void *value,
                           size_t *written) {
    if (name == CL_PROGRAM_NUM_DEVICES) {
        *(cl_uint *)value = 2;
        return CL_SUCCESS;
    }
    if (room < sizeof(size_t[2])) // each of the rest is a list of words
        return CL_INVALID_VALUE;
    if (name != CL_PROGRAM_BINARIES)
        *(size_t *)value = 0;
    return ask_program(program, name, sizeof(size_t), (size_t *)value + 1, written);
}

APPLICATION_TEST(a_context_of_several_devices_gives_binaries) {
    opencl_device *device = (opencl_device *)app->device;
    oc_program *program = keep_plan(app, app->device, small_network(app))->steps[0].program;
    oc_blob alone = oc_opencl_save_program(app->scope, program);
    ask_program = device->api.clGetProgramInfo;
    device->api.clGetProgramInfo = add_a_device;
    oc_blob among_two = oc_opencl_save_program(app->scope, program);
    assert_true(alone.bytes > 0);
    assert_int_equal(among_two.bytes, alone.bytes);
    assert_memory_equal(among_two.data, alone.data, alone.bytes);
}

APPLICATION_TEST(handles_are_checked) {
    const vulkan_device *owner = (vulkan_device *)app->owner;
    oc_vulkan_handles handles = {owner->instance, owner->gpu, owner->handle, .queue_family = 99};
    assert_null(oc_device_open_in_vulkan(&handles, NULL, &app->error));
    assert_mentions(app->error.message, "is null");
    handles.queue = owner->queue;
    assert_null(oc_device_open_in_vulkan(&handles, NULL, &app->error));
    assert_mentions(app->error.message, "no queue family 99");
}

#define WITH_BUFFERS(body)                                                                         \
    ON_DEVICE(body, "gles"), ON_DEVICE(body, "opencl"), ON_DEVICE(body, "vulkan")

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        WITH_BUFFERS(tensors_pass_with_any_steps_on_the_cpu),
        WITH_BUFFERS(images_keep_their_strides_and_gaps),
        WITH_BUFFERS(buffers_change_while_frames_are_in_flight),
        WITH_BUFFERS(mistakes_are_named),
        ON_DEVICE(a_queue_must_keep_its_order, "opencl"),
        ON_DEVICE(a_context_of_several_devices_gives_binaries, "opencl"),
        ON_DEVICE(handles_are_checked, "vulkan"),
    };
    return RUN_TESTS(tests);
}
