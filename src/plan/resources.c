// Binding the caller's textures and buffers: which of a storage's elements go where in them.
#include "graph/image.h"
#include "plan/frames.h"

#include <math.h>

// An input or an output, and what is to be bound to it.
typedef struct linking {
    oc_plan *plan;
    const oc_resource *resource;
    resource_link *link;
    const oc_tensor *tensor;
    const oc_image *image; // if it is one
    const oc_storage *storage;
    bool is_output;
    const char *obstacle; // why no resource will do, if so
} linking;

static const char *const kind_names[] = {
    [OC_GL_TEXTURE] = "a GL texture",       [OC_GL_EXTERNAL_TEXTURE] = "an external GL texture",
    [OC_GL_BUFFER] = "a GL buffer",         [OC_OPENCL_BUFFER] = "an OpenCL buffer",
    [OC_VULKAN_BUFFER] = "a Vulkan buffer",
};

static oc_scope *scope_of(const linking *job) {
    return &job->plan->frames->scope;
}

static void check_kind(const linking *job) {
    oc_resource_kind kind = job->resource->kind;
    const oc_backend *backend = job->plan->device->backend;
    if (kind < OC_GL_TEXTURE || kind > OC_VULKAN_BUFFER)
        oc_throw(scope_of(job), OC_INVALID, "the resource's kind is unset or out of range");
    if (!backend->interop || !(backend->interop->kinds >> kind & 1))
        oc_throw(scope_of(job), OC_UNSUPPORTED, "device %s cannot use %s", backend->name,
                 kind_names[kind]);
    if (!job->plan->device->lent && !job->resource->is_foreign)
        oc_throw(scope_of(job), OC_INVALID,
                 "the device has a context of its own, and cannot see %s of yours; open it with "
                 "one of the oc_device_open_in calls",
                 kind_names[kind]);
    if (kind == OC_GL_EXTERNAL_TEXTURE && job->is_output)
        oc_throw(scope_of(job), OC_INVALID, "an external texture cannot be written");
    if (job->obstacle)
        oc_throw(scope_of(job), OC_UNSUPPORTED, "%s, so it must be in host memory", job->obstacle);
}

// ---- Textures

static oc_picture picture_of_tensor(const linking *job) {
    const int64_t *shape = job->tensor->shape;
    int rank = job->tensor->rank;
    for (; rank > 3 && *shape == 1; rank--)
        shape++;
    if (rank == 2)
        return (oc_picture){.height = shape[0], .width = shape[1], .channels = 1};
    if (rank == 3 && shape[2] <= 4 && (shape[0] > 4 || shape[1] == job->resource->width))
        return (oc_picture){.height = shape[0], .width = shape[1], .channels = shape[2]};
    if (rank != 3 || shape[0] > 4)
        oc_throw(scope_of(job), OC_INVALID,
                 "a texture takes a tensor that is [height, width], or has 1 to 4 channels after "
                 "or before those; bind a buffer");
    return (oc_picture){
        .channels = shape[0], .height = shape[1], .width = shape[2], .is_planar = true};
}

static oc_picture picture_of(const linking *job) {
    const oc_image *image = job->image;
    if (image && oc_is_yuv(image->format))
        oc_throw(scope_of(job), OC_INVALID,
                 "it is planned as %s, and a texture gives RGB even if it holds YUV; plan for RGBA",
                 oc_pixel_format_name(image->format));
    if (job->storage->has_pairs)
        oc_throw(scope_of(job), OC_UNSUPPORTED, "a texture cannot hold its 64-bit sums");
    oc_picture picture = image ? (oc_picture){.width = image->width,
                                              .height = image->height,
                                              .channels = oc_pixel_channels(image->format),
                                              .is_bgr = oc_is_bgr(image->format)}
                               : picture_of_tensor(job);
    oc_type type = job->storage->type;
    picture.format = job->storage->format;
    picture.levels = oc_is_float(type) ? 0 : image && type == OC_UINT16 ? UINT16_MAX : UINT8_MAX;
    picture.levels = type == OC_BOOL ? 1 : picture.levels;
    picture.row_elements = job->storage->layout.channels;
    return picture;
}

static void describe_texture(const linking *job, oc_port *port) {
    const oc_resource *given = job->resource;
    oc_picture picture = port->picture.width ? port->picture : picture_of(job);
    bool is_swapped = given->width == picture.height && given->height == picture.width;
    if (given->width != picture.width || given->height != picture.height)
        oc_throw(scope_of(job), OC_INVALID,
                 "the texture is given as %dx%d, and the plan was made for %dx%d%s", given->width,
                 given->height, picture.width, picture.height,
                 is_swapped ? "; are width and height swapped?" : "");
    for (int i = 0; i < 16; i++)
        if (!isfinite(given->transform[i]) ||
            (given->transform[i] != 0 && given->kind != OC_GL_EXTERNAL_TEXTURE))
            oc_throw(scope_of(job), OC_INVALID,
                     "a transform must be finite, and only an external texture takes one");
    port->picture = picture;
}

// ---- Buffers

static void add_strip(const linking *job, oc_port *port, oc_strip strip) {
    strip.outside_offset += job->resource->offset;
    if (strip.rows == 1 ||
        (strip.outside_stride == strip.row_bytes && strip.inside_stride == strip.row_bytes)) {
        strip.outside_stride = strip.inside_stride = strip.row_bytes *= strip.rows;
        strip.rows = 1;
    }
    port->strips[port->strip_count++] = strip;
}

static void describe_planes(const linking *job, oc_port *port) {
    const oc_resource *given = job->resource;
    oc_image outside = *job->image;
    outside.data = given; // never read
    outside.bytes = given->bytes;
    outside.stride = given->stride;
    outside.chroma[0] = given->chroma[0];
    outside.chroma[1] = given->chroma[1];
    oc_error why;
    if (oc_image_check(&outside, &why) != OC_OK)
        oc_throw(scope_of(job), why.status, "%s", why.message);
    oc_planes from = oc_planes_of(&outside);
    oc_planes stored = oc_planes_of(job->image);
    const oc_storage *storage = job->storage;
    if (!oc_is_yuv(outside.format) && storage->layout.outer > 1)
        stored.at[0].stride = oc_storage_bytes(storage) / storage->layout.outer;
    for (int i = 0; i < from.count; i++)
        add_strip(job, port,
                  (oc_strip){from.at[i].offset, from.at[i].stride, stored.at[i].offset,
                             stored.at[i].stride, from.at[i].row_bytes, from.at[i].rows});
}

static void describe_buffer(const linking *job, oc_port *port) {
    const oc_storage *storage = job->storage;
    const oc_resource *given = job->resource;
    if (oc_needs_conversion(storage->type) && storage->type != OC_UINT32)
        oc_throw(scope_of(job), OC_UNSUPPORTED,
                 "devices hold %s in 32 bits, so a buffer of it must be in host memory",
                 oc_type_name(storage->type));
    if (given->offset > SIZE_MAX - given->bytes)
        oc_throw(scope_of(job), OC_INVALID, "the buffer's offset and size overflow");
    port->strip_count = 0;
    if (job->image) {
        describe_planes(job, port);
        return;
    }
    if (given->bytes != job->tensor->bytes || given->stride)
        oc_throw(scope_of(job), OC_INVALID, "it takes %zu bytes of %s and no stride, not %zu%s",
                 job->tensor->bytes, oc_type_name(job->tensor->type), given->bytes,
                 given->stride ? " and a stride" : "");
    int rows = storage->layout.outer;
    if (given->bytes > 0)
        add_strip(job, port,
                  (oc_strip){.outside_stride = given->bytes / rows,
                             .inside_stride = oc_storage_bytes(storage) / rows,
                             .row_bytes = given->bytes / rows,
                             .rows = rows});
}

// ---- Binding

// What only steps on the CPU touch has no memory on the device yet. Once it has, they hand over
// their results there.
static oc_memory *memory_of(const linking *job) {
    placement *place = placement_of(job->plan, job->storage);
    if (!place->memory) {
        oc_device *device = job->plan->device;
        oc_scope *scope = scope_of(job);
        oc_memory_shape shape =
            oc_memory_shape_of(job->storage, oc_texture_layout(device, job->storage, 1, 1));
        oc_memory *memory = oc_memory_create(scope, device, shape, OC_MEMORY_INPUT);
        oc_scope *scratch = oc_subscope(scope);
        oc_check(scope, oc_memory_write(memory, oc_allocate(scratch, shape.bytes, 1), shape.bytes,
                                        scope->error));
        oc_scope_release(scratch);
        place->memory = memory;
    }
    return place->memory;
}

static void link_resource(void *context) {
    const linking *job = context;
    oc_scope *scope = scope_of(job);
    check_kind(job);
    oc_port *port = job->link->port;
    oc_port wanted = port ? *port : (oc_port){.is_output = job->is_output};
    wanted.resource = *job->resource;
    if (wanted.resource.kind <= OC_GL_EXTERNAL_TEXTURE)
        describe_texture(job, &wanted);
    else
        describe_buffer(job, &wanted);
    wanted.bytes = oc_storage_bytes(job->storage);
    if (wanted.bytes == 0 || (!job->is_output && job->storage->readers == 0))
        return;
    wanted.memory = memory_of(job);
    if (!port)
        port = job->link->port = oc_port_create(scope, wanted);
    *port = wanted;
    oc_check(scope, job->plan->device->backend->interop->prepare_port(port, scope->error));
}

static oc_status bind_resource(linking job, oc_error *error) {
    oc_device *device = job.plan->device;
    oc_error why;
    oc_status status = oc_device_enter(device, &why);
    if (status == OC_OK)
        status = oc_try_in_frames(job.plan, link_resource, &job, &why);
    oc_device_leave(device);
    job.link->is_bound = status == OC_OK;
    return status == OC_OK
               ? OC_OK
               : oc_fail(error, status, "%s \"%.200s\": %s", job.is_output ? "output" : "input",
                         job.tensor->name, why.message);
}

oc_status oc_plan_bind_input_resource(oc_plan *plan, int index, const oc_resource *resource,
                                      oc_error *error) {
    plan_input *input = oc_unbind_input(plan, index, error);
    if (!input)
        return OC_INVALID;
    return bind_resource((linking){plan, resource ? resource : &(oc_resource){0}, &input->link,
                                   &input->tensor, input->image, input->storage, false,
                                   input->planned_values ? "its values decide shapes" : NULL},
                         error);
}

oc_status oc_plan_bind_output_resource(oc_plan *plan, int index, const oc_resource *resource,
                                       oc_error *error) {
    if (index < 0 || index >= plan->output_count)
        return oc_fail(error, OC_INVALID, "there is no output %d; the model has %d", index,
                       plan->output_count);
    plan_output *output = &plan->outputs[index];
    output->link.is_bound = false;
    if (!resource)
        return OC_OK;
    return bind_resource((linking){plan, resource, &output->link, &output->tensor, output->image,
                                   output->storage, true,
                                   output->count ? "its size depends on the data" : NULL},
                         error);
}
