// Importing dma-bufs that the GPU's own drivers export. Each test is skipped where they cannot.
#include "device/vulkan/vulkan.h"
#include "interop/application.h"

#include <string.h>
#include <unistd.h>

enum {
    WIDTH = 256,
    HEIGHT = 128,
    BYTES = WIDTH * HEIGHT * 4,
};

static const oc_image rgba = {OC_PIXELS_RGBA, WIDTH, HEIGHT, .bytes = BYTES};
static int skips;

static void pass_over(const char *reason) {
    print_message("skipped: %s\n", reason);
    skips++;
}

// Mirrors `pixels` into the dma-buf, and mirrors that again to the host.
static void write_and_read(application *app, const oc_dma_buf *buffer) {
    oc_image image = rgba;
    image.data = random_bytes(app, BYTES);
    oc_plan *plan = keep_plan(app, app->device, mirroring(app, rgba));
    must(oc_plan_bind_image(plan, 0, &image, &app->error));
    must(oc_plan_bind_output_resource(plan, 0, &buffer->resource, &app->error));
    must(oc_plan_run(plan, &app->error));
    must(oc_plan_bind_input_resource(plan, 0, &buffer->resource, &app->error));
    must(oc_plan_bind_output_resource(plan, 0, NULL, &app->error));
    must(oc_plan_run(plan, &app->error));
    assert_memory_equal(oc_plan_output(plan, 0)->data, image.data, BYTES);
}

static void check_import(application *app, const oc_dma_buf_params *params, const void *pixels) {
    oc_dma_buf *buffer = oc_dma_buf_import(app->device, params, &app->error);
    close(params->planes[0].fd);
    if (!buffer && strstr(app->error.message, " lacks ")) {
        pass_over(app->error.message);
        return;
    }
    if (!buffer) {
        fail_msg("%s", app->error.message);
        return;
    }
    print_message("modifier 0x%llx gives kind %d\n", (unsigned long long)params->modifier,
                  buffer->resource.kind);
    oc_image image = rgba;
    image.data = pixels;
    const oc_graph *graph = mirroring(app, rgba);
    oc_plan *plan = keep_plan(app, app->device, graph);
    must(oc_plan_bind_input_resource(plan, 0, &buffer->resource, &app->error));
    must(oc_plan_run(plan, &app->error));
    assert_memory_equal(oc_plan_output(plan, 0)->data, expected_from(app, graph, &image, NULL),
                        BYTES);
    if (buffer->resource.kind != OC_GL_EXTERNAL_TEXTURE)
        write_and_read(app, buffer);
    oc_dma_buf_release(buffer);
}

#define EGL_EXTENSION(name, type) ((type)eglGetProcAddress(#name))

APPLICATION_TEST(a_texture_in_the_gpus_own_layout) {
    EGLDisplay display = eglGetCurrentDisplay();
    if (!oc_lists_extension(eglQueryString(display, EGL_EXTENSIONS),
                            "EGL_MESA_image_dma_buf_export")) {
        pass_over("EGL exports no dma-buf");
        return;
    }
    const uint8_t *pixels = random_bytes(app, BYTES);
    EGLImage image = as_egl_image(create_texture(GL_RGBA8, WIDTH, HEIGHT, pixels));
    int fourcc, fds[4];
    EGLint strides[4], offsets[4];
    EGLuint64KHR modifiers[4];
    oc_dma_buf_params params = {.image = rgba};
    if (!EGL_EXTENSION(eglExportDMABUFImageQueryMESA, PFNEGLEXPORTDMABUFIMAGEQUERYMESAPROC)(
            display, image, &fourcc, &params.plane_count, modifiers) ||
        !EGL_EXTENSION(eglExportDMABUFImageMESA,
                       PFNEGLEXPORTDMABUFIMAGEMESAPROC)(display, image, fds, strides, offsets)) {
        pass_over("EGL lists the export of dma-bufs, and refuses it");
        return;
    }
    assert_memory_equal(&fourcc, "AB24", 4);
    params.modifier = modifiers[0];
    for (int i = 0; i < params.plane_count; i++)
        params.planes[i] = (oc_dma_buf_plane){fds[i], offsets[i], strides[i]};
    glFinish();
    check_import(app, &params, pixels);
    eglDestroyImage(display, image);
}

// -1 if there is no such memory.
static int export_from_vulkan(vulkan_device *device, const void *contents) {
    const vulkan_api *api = &device->api;
    VkExportMemoryAllocateInfo exported = {VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, NULL,
                                           VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT};
    VkMemoryPropertyFlags wanted =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    int fd = -1;
    for (uint32_t type = 0;
         api->vkGetMemoryFdPropertiesKHR && fd < 0 && type < device->memory.memoryTypeCount;
         type++) {
        VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &exported, BYTES,
                                     type};
        VkMemoryGetFdInfoKHR asked = {VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR,
                                      .handleType = VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT};
        void *mapped;
        if ((device->memory.memoryTypes[type].propertyFlags & wanted) != wanted ||
            api->vkAllocateMemory(device->handle, &info, NULL, &asked.memory) != VK_SUCCESS)
            continue;
        if (api->vkMapMemory(device->handle, asked.memory, 0, BYTES, 0, &mapped) == VK_SUCCESS) {
            memcpy(mapped, contents, BYTES);
            ((PFN_vkGetMemoryFdKHR)api->vkGetDeviceProcAddr(device->handle, "vkGetMemoryFdKHR"))(
                device->handle, &asked, &fd);
        }
        api->vkFreeMemory(device->handle, asked.memory, NULL);
    }
    return fd;
}

APPLICATION_TEST(linear_memory_of_another_device) {
    const uint8_t *pixels = random_bytes(app, BYTES);
    oc_device *exporter = open_test_device("vulkan");
    int fd = export_from_vulkan((vulkan_device *)exporter, pixels);
    if (fd < 0)
        pass_over("Vulkan exports no dma-buf");
    else
        check_import(app, &(oc_dma_buf_params){rgba, .planes = {{.fd = fd}}}, pixels);
    oc_device_close(exporter);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_GL(a_texture_in_the_gpus_own_layout),
        ON_DRIVERS(linear_memory_of_another_device),
    };
    int failures = RUN_TESTS(tests);
    return failures ? failures : skips == OC_COUNT(tests) ? 77 : 0;
}
