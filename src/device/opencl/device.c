// Finding, describing and opening OpenCL devices.
#include "base/numbers.h"
#include "device/driver.h"
#include "device/opencl/opencl.h"
#include "device/profile.h"

#include <limits.h>
#include <stdio.h>

typedef struct found_device {
    cl_platform_id platform;
    cl_device_id id;
    oc_device_info info;
} found_device;

typedef struct device_search {
    oc_scope scope;
    opencl_device *device;
    int index;
    cl_platform_id platform; // the one being asked
    OC_LIST(found_device) found;
} device_search;

#define CL_REQUIRE(search, ...)                                                                    \
    oc_check(&(search)->scope, CL_CALL(&(search)->device->api, (search)->scope.error, __VA_ARGS__))

const void *oc_opencl_property(oc_scope *scope, const opencl_api *api, cl_device_id id,
                               cl_device_info name) {
    size_t bytes = 0;
    oc_check(scope, CL_CALL(api, scope->error, clGetDeviceInfo, id, name, 0, NULL, &bytes));
    void *value = oc_allocate(scope, bytes + 1, 1);
    oc_check(scope, CL_CALL(api, scope->error, clGetDeviceInfo, id, name, bytes, value, NULL));
    return value;
}

static const void *property(device_search *search, cl_device_id id, cl_device_info name) {
    return oc_opencl_property(&search->scope, &search->device->api, id, name);
}

static oc_device_info describe(device_search *search, cl_device_id id) {
#define TEXT(name) ((const char *)property(search, id, name))
#define NUMBER(type, name) ((int64_t) * (const type *)property(search, id, name))
    int64_t type = NUMBER(cl_device_type, CL_DEVICE_TYPE);
    int64_t pointer_bytes = oc_max(NUMBER(cl_uint, CL_DEVICE_ADDRESS_BITS) / CHAR_BIT, 4);
    oc_device_info info = {
        // A simulator claims to be every type.
        .is_gpu = (type & CL_DEVICE_TYPE_GPU) && !(type & CL_DEVICE_TYPE_CPU),
        .compute_units = (int)NUMBER(cl_uint, CL_DEVICE_MAX_COMPUTE_UNITS),
        .limits.group_threads = (int)oc_min(NUMBER(size_t, CL_DEVICE_MAX_WORK_GROUP_SIZE),
                                            NUMBER(size_t, CL_DEVICE_MAX_WORK_ITEM_SIZES)),
        .limits.shared_bytes = (int)oc_min(NUMBER(cl_ulong, CL_DEVICE_LOCAL_MEM_SIZE), INT_MAX),
        // One argument is the first block.
        .limits.bindings = (int)(NUMBER(size_t, CL_DEVICE_MAX_PARAMETER_SIZE) / pointer_bytes - 1),
        .limits.buffer_bytes = NUMBER(cl_ulong, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
    };
    if (NUMBER(cl_bool, CL_DEVICE_IMAGE_SUPPORT)) {
        info.limits.texture_size = (int)oc_min(NUMBER(size_t, CL_DEVICE_IMAGE2D_MAX_WIDTH),
                                               NUMBER(size_t, CL_DEVICE_IMAGE2D_MAX_HEIGHT));
        info.limits.texture_layers = 1;
    }
    const char *version = TEXT(CL_DEVICE_VERSION); // "OpenCL 1.2", then the vendor's own words
    snprintf(info.api, sizeof info.api, "%.10s", version);
    snprintf(info.gpu, sizeof info.gpu, "%s", TEXT(CL_DEVICE_NAME));
    snprintf(info.driver, sizeof info.driver, "%s, %s", TEXT(CL_DRIVER_VERSION), version);
    oc_recognise_software(&info);
    return info;
#undef TEXT
#undef NUMBER
}

static void find_features(device_search *search) {
    opencl_device *device = search->device;
    cl_uint images = *(const cl_uint *)property(search, device->id, CL_DEVICE_MAX_READ_IMAGE_ARGS);
    device->base.has_compute_textures =
        device->base.info.limits.texture_size > 0 && images >= OC_MAX_BINDINGS - 1;
    const char *extensions = property(search, device->id, CL_DEVICE_EXTENSIONS);
    device->base.features.has_byte_dots =
        oc_lists_extension(extensions, "cl_arm_integer_dot_product_int8");
    device->imports_dma_bufs = oc_lists_extension(extensions, "cl_arm_import_memory_dma_buf");
    device->builds_in_batches = oc_lists_extension(extensions, "cl_nv_compiler_options");
}

static void search_platform(void *context) {
    device_search *search = context;
    cl_uint count = 0;
    cl_int code =
        search->device->api.clGetDeviceIDs(search->platform, CL_DEVICE_TYPE_ALL, 0, NULL, &count);
    if (code == CL_DEVICE_NOT_FOUND || (code == CL_SUCCESS && count == 0))
        return;
    oc_check(&search->scope, oc_opencl_check(code, "clGetDeviceIDs", search->scope.error));
    cl_device_id *ids = OC_NEW(&search->scope, cl_device_id, count);
    CL_REQUIRE(search, clGetDeviceIDs, search->platform, CL_DEVICE_TYPE_ALL, count, ids, NULL);
    for (cl_uint i = 0; i < count; i++)
        if (*(const cl_bool *)property(search, ids[i], CL_DEVICE_AVAILABLE) &&
            *(const cl_bool *)property(search, ids[i], CL_DEVICE_COMPILER_AVAILABLE))
            OC_PUSH(&search->scope, search->found,
                    {search->platform, ids[i], describe(search, ids[i])});
}

static void find_devices(device_search *search) {
    oc_scope *scope = &search->scope;
    cl_uint count = 0;
    cl_int code = search->device->api.clGetPlatformIDs(0, NULL, &count);
    if (code == CL_PLATFORM_NOT_FOUND_KHR || (code == CL_SUCCESS && count == 0))
        oc_throw(scope, OC_NO_DEVICE,
                 "the OpenCL loader lists no driver; install the GPU's and check that "
                 "/etc/OpenCL/vendors names it, or give its path in OCELLUS_OPENCL_LIBRARY");
    oc_check(scope, oc_opencl_check(code, "clGetPlatformIDs", scope->error));
    cl_platform_id *platforms = OC_NEW(scope, cl_platform_id, count);
    CL_REQUIRE(search, clGetPlatformIDs, count, platforms, NULL);

    // One broken driver must not hide the devices of another.
    oc_error why = {.message = "the installed OpenCL drivers have no device that can compile"};
    for (cl_uint i = 0; i < count; i++) {
        search->platform = platforms[i];
        oc_try(scope, search_platform, search, &why);
    }
    if (search->found.count == 0)
        oc_throw(scope, why.status == OC_OUT_OF_MEMORY ? why.status : OC_NO_DEVICE, "%s",
                 why.message);
}

static const found_device *pick_device(device_search *search) {
    int skipped = 0;
    for (int gpus = 1; gpus >= 0; gpus--)
        for (int i = 0; i < search->found.count; i++)
            if (search->found.items[i].info.is_gpu == gpus && skipped++ == search->index)
                return &search->found.items[i];
    oc_error why;
    oc_fail_device_number(search->found.count, &why);
    oc_throw(&search->scope, why.status, "%s", why.message);
}

static void find_and_open(void *context) {
    device_search *search = context;
    oc_scope *scope = &search->scope;
    opencl_device *device = search->device;
    find_devices(search);
    const found_device *found = pick_device(search);
    device->id = found->id;
    device->base.info = found->info;
    find_features(search);

    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                          (cl_context_properties)found->platform, 0};
    cl_int code;
    device->context = device->api.clCreateContext(properties, 1, &device->id, NULL, NULL, &code);
    oc_check(scope, oc_opencl_check(code, "clCreateContext", scope->error));
    device->queue = device->api.clCreateCommandQueue(device->context, device->id, 0, &code);
    oc_check(scope, oc_opencl_check(code, "clCreateCommandQueue", scope->error));
}

static void open_lent(void *context) {
    device_search *search = context;
    opencl_device *device = search->device;
    cl_command_queue queue = (cl_command_queue)device->base.lent;
    cl_command_queue_properties properties;
    cl_context lent_context;
    CL_REQUIRE(search, clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES, sizeof properties,
               &properties, NULL);
    if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        oc_throw(&search->scope, OC_UNSUPPORTED,
                 "the queue runs out of order; give one that keeps it");
    CL_REQUIRE(search, clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE, sizeof(cl_device_id),
               &device->id, NULL);
    CL_REQUIRE(search, clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT, sizeof(cl_context),
               &lent_context, NULL);
    device->base.info = describe(search, device->id);
    find_features(search);
    CL_REQUIRE(search, clRetainContext, lent_context);
    device->context = lent_context;
    CL_REQUIRE(search, clRetainCommandQueue, queue);
    device->queue = queue;
}

static oc_status open_device(oc_device *base, int index, int *count, oc_error *error) {
    device_search search = {.device = (opencl_device *)base, .index = index};
    oc_status status = oc_opencl_load(&search.device->api, error);
    if (status != OC_OK)
        return status;
    status = oc_try(&search.scope, base->lent ? open_lent : find_and_open, &search, error);
    *count = search.found.count;
    if (*count == 0 && !base->lent)
        oc_hint_at_permissions(oc_gpu_files, error);
    oc_scope_release(&search.scope);
    return status;
}

static void close_device(oc_device *base) {
    opencl_device *device = (opencl_device *)base;
    if (device->queue) {
        oc_opencl_wait(base, NULL);
        device->api.clReleaseCommandQueue(device->queue);
    }
    if (device->row_copier)
        device->api.clReleaseKernel(device->row_copier);
    if (device->side_queue)
        device->api.clReleaseCommandQueue(device->side_queue);
    if (device->context)
        device->api.clReleaseContext(device->context);
}

const oc_backend oc_opencl_backend = {
    .name = "opencl",
    .language = OC_LANGUAGE_OPENCL_C,
    .interop = &oc_opencl_interop,
    .device_bytes = sizeof(opencl_device),
    .memory_bytes = sizeof(opencl_memory),
    .program_bytes = sizeof(opencl_program),
    .commands_bytes = sizeof(opencl_commands),
    .open = open_device,
    .close = close_device,
    .create_memory = oc_opencl_create_memory,
    .destroy_memory = oc_opencl_destroy_memory,
    .write_memory = oc_opencl_write_memory,
    .read_memory = oc_opencl_read_memory,
    .build_programs = oc_opencl_build_programs,
    .save_program = oc_opencl_save_program,
    .try_source = oc_opencl_try_source,
    .destroy_program = oc_opencl_destroy_program,
    .record = oc_opencl_record,
    .destroy_commands = oc_opencl_destroy_commands,
    .submit = oc_opencl_submit,
    .wait = oc_opencl_wait,
};
