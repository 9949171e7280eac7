#include "soak/inside.h"

#include "interop/application.h"
#include "soak/ledger.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    WIDTH = 13,
    HEIGHT = 6,
    BYTES = WIDTH * HEIGHT * 4,
    MOST_ROUTES = 4,
};

// An end with no resource is the host.
typedef struct route {
    own_buffer from;
    own_buffer to;
} route;

static struct {
    application *app;
    oc_image image;
    route routes[MOST_ROUTES];
    int route_count;
    int file;
    void (*body)(const void *);
    const void *context;
} shared;

static void add_route(own_buffer from, own_buffer to) {
    shared.routes[shared.route_count++] = (route){from, to};
}

static own_buffer texture(void) {
    return (own_buffer){.resource = create_texture(GL_RGBA8, WIDTH, HEIGHT, shared.image.data)};
}

static void add_routes(application *app) {
    const void *pixels = shared.image.data;
    const char *name = app->owner->backend->name;
    if (!strncmp(name, "gles", 4)) {
        add_route(texture(),
                  (own_buffer){.resource = create_immutable_texture(GL_RGBA8, WIDTH, HEIGHT)});
        add_route((own_buffer){.resource = as_external(texture().resource)}, texture());
    }
    if (strcmp(name, "gles-fragment") != 0) {
        add_route(create_buffer(app, pixels, BYTES), create_buffer(app, pixels, BYTES));
        add_route(shared.routes[shared.route_count - 1].from, (own_buffer){0});
    }
    if (shared.route_count < MOST_ROUTES)
        add_route((own_buffer){0}, (own_buffer){0});
}

static void prepare_and_call(application *app) {
    shared.app = app;
    shared.image =
        (oc_image){OC_PIXELS_BGRA, WIDTH, HEIGHT, .data = random_bytes(app, BYTES), .bytes = BYTES};
    assert_int_equal(write(shared.file, shared.image.data, BYTES), BYTES);
    if (app->owner->backend->interop)
        add_routes(app);
    shared.body(shared.context);
}

void within_application(const char *device, void (*body)(const void *), const void *context) {
    shared = (__typeof__(shared)){
        .file = memfd_create("frame", MFD_CLOEXEC), .body = body, .context = context};
    run_application(device, prepare_and_call);
    close(shared.file);
}

static oc_graph *build_mirror(session *work, oc_pixel_format format) {
    oc_stage stage =
        oc_then_turn(oc_pipeline_begin(&(oc_image){format, .width = WIDTH, .height = HEIGHT}),
                     &(oc_turn_params){.flip = OC_FLIP_LEFT_RIGHT});
    oc_graph *graph = oc_pipeline_finish(&stage, 1, &work->error);
    went_well(work, graph);
    return graph;
}

// The other sweeps cover the check.
static oc_plan *plan_mirror(session *work, oc_device *device, oc_pixel_format format) {
    oc_graph *graph = went_well(work, device) ? build_mirror(work, format) : NULL;
    oc_plan *plan =
        graph ? oc_plan_create(device, graph, &(oc_plan_params){.unchecked = true}, &work->error)
              : NULL;
    if (graph)
        went_well(work, plan);
    oc_graph_destroy(graph);
    return plan;
}

// The application's own calls are not refused.
static void wipe(own_buffer end) {
    static const uint8_t zeros[BYTES];
    pause_watching(true);
    if (end.memory) {
        assert_int_equal(oc_memory_write(end.memory, zeros, BYTES, NULL), OC_OK);
    } else if (end.resource.kind) {
        glBindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);
        glBindTexture(GL_TEXTURE_2D, end.resource.gl);
        glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, WIDTH, HEIGHT, GL_RGBA, GL_UNSIGNED_BYTE, zeros);
        // It stays bound, and must not get the storage that is meant for another.
        GLint is_immutable;
        glGetTexParameteriv(GL_TEXTURE_2D, GL_TEXTURE_IMMUTABLE_FORMAT, &is_immutable);
        assert_int_equal(is_immutable, end.resource.gl == shared.routes[0].to.resource.gl);
    }
    pause_watching(false);
}

static void note_output(session *work, int part, const oc_plan *plan, own_buffer end) {
    oc_scope scratch = {0};
    application reader = {.scope = &scratch};
    pause_watching(true);
    note_bytes(work, part,
               end.memory          ? read_buffer_back(&reader, end)
               : end.resource.kind ? read_texture_back(&reader, end.resource, GL_UNSIGNED_BYTE)
                                   : oc_plan_output(plan, 0)->data,
               BYTES);
    oc_scope_release(&scratch);
    pause_watching(false);
}

// Returns 0 if it has failed.
static oc_fence submit(session *work, oc_plan *plan, route way) {
    oc_error *error = &work->error;
    oc_image image = shared.image;
    image.format = OC_PIXELS_RGBA;
    const oc_resource *output = way.to.resource.kind ? &way.to.resource : NULL;
    oc_fence fence = 0;
    wipe(way.to);
    went_well(work, (way.from.resource.kind
                         ? oc_plan_bind_input_resource(plan, 0, &way.from.resource, error)
                         : oc_plan_bind_image(plan, 0, &image, error)) == OC_OK &&
                        oc_plan_bind_output_resource(plan, 0, output, error) == OC_OK &&
                        oc_plan_submit(plan, &fence, error) == OC_OK);
    return fence;
}

// Each route is taken twice, so that the second meets what a failure has left half made.
void lent_resources(session *work) {
    bool is_lent = strcmp(work->device.name, "reference") != 0;
    oc_device *device = is_lent ? open_inside(shared.app->owner, work->device, &work->error)
                                : oc_device_open(&work->device, &work->error);
    oc_plan *plan = plan_mirror(work, device, OC_PIXELS_RGBA);
    int count = 2 * shared.route_count;
    oc_fence fences[2 * MOST_ROUTES];
    route ways[2 * MOST_ROUTES] = {0};
    for (int i = 0; plan && i <= count; i++) {
        if (i < count && is_lent)
            ways[i] = shared.routes[i % shared.route_count];
        if (i < count)
            fences[i] = submit(work, plan, ways[i]);
        if (i == 0 || !fences[i - 1])
            continue;
        oc_plan_is_done(plan, fences[i - 1]);
        if (went_well(work, oc_plan_wait(plan, fences[i - 1], &work->error) == OC_OK))
            note_output(work, i - 1, plan, ways[i - 1].to);
    }
    oc_plan_destroy(plan);
    oc_device_close(device);
}

void imports(session *work) {
    bool is_imported = strcmp(work->device.name, "reference") != 0;
    oc_error *error = &work->error;
    oc_device *device = oc_device_open(&work->device, error);
    oc_plan *plan = plan_mirror(work, device, shared.image.format);
    oc_dma_buf_params params = {shared.image, .planes = {{.fd = shared.file}}};
    for (int part = 0; plan && part < 2; part++) {
        oc_dma_buf *buffer = is_imported ? oc_dma_buf_import(device, &params, error) : NULL;
        bool is_bound =
            is_imported
                ? buffer && oc_plan_bind_input_resource(plan, 0, &buffer->resource, error) == OC_OK
                : oc_plan_bind_image(plan, 0, &shared.image, error) == OC_OK;
        if (went_well(work, is_bound && oc_plan_run(plan, error) == OC_OK))
            note_bytes(work, part, oc_plan_output(plan, 0)->data, BYTES);
        oc_dma_buf_release(buffer);
    }
    oc_plan_destroy(plan);
    oc_device_close(device);
}
