// From a node with a user's kernel to its step.
#include "base/numbers.h"
#include "ops/elementwise/elementwise.h"
#include "ops/user/params.kernel.h"
#include "ops/user/user.h"
#include "ops/vision/vision.h"

#include <string.h>

_Static_assert((int)MAX_USER_INPUTS == OC_MAX_KERNEL_INPUTS && (int)MAX_RANK == OC_MAX_RANK,
               "the kernel language's limits are the library's");

// A node's own parameters. They are hashed, so they hold the texts themselves.
typedef struct user_node {
    void (*host)(const void *arguments, const void *at, float result[4]);
    bool is_settled;
    char texts[]; // the path, and then the kernel
} user_node;

typedef struct user_lowering {
    const oc_lowering *op;
    oc_scope *scope;
    const user_node *node;
    oc_user_step *user;
    oc_signature signature;
    user_params *params;
    char *arguments;
    oc_step step;
} user_lowering;

static const oc_surroundings alone = {.before = "ops/user/params.kernel.h"};
static const oc_surroundings for_size = {.before = "ops/user/params.kernel.h",
                                         .after = {"ops/user/size.kernel.h"}};
static const oc_surroundings for_routine = {.before = "ops/user/params.kernel.h",
                                            .after = {"ops/user/call.kernel.h"}};
static const oc_surroundings for_step = {"ops/user/shader_reads.kernel.h",
                                         {"ops/user/call.kernel.h", "ops/user/entry.kernel.h"},
                                         oc_run_user_blocks};

// Tunings and reports hold the name, so it is a plain word.
static const char *kernel_name(oc_scope *scope, const char *path) {
    const char *file = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    size_t length = strspn(file, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
    return oc_format(scope, "user_%.*s", (int)oc_min((int64_t)length, 40), file);
}

static void describe_shape(oc_shape shape, bool is_image, int *width, int *height, int *sizes) {
    int last = shape.rank - 1 - is_image;
    *width = last >= 0 ? shape.size[last] : 1;
    *height = last >= 1 ? shape.size[last - 1] : 1;
    for (int axis = 0; axis < MAX_RANK; axis++)
        sizes[axis] = axis < shape.rank ? shape.size[axis] : -1;
}

static void bind_input(user_lowering *job, const oc_field *field) {
    const oc_lowering *op = job->op;
    int slot = job->step.call.input_count++;
    oc_view view = oc_input(op, slot);
    bool is_image = oc_input_image(op, slot) != NULL;
    if (oc_count(view.shape) == 0)
        OC_NOT_SUPPORTED(op->builder, "its input %s is empty", field->name);
    if (is_image)
        view = oc_whole(oc_rows(op->builder, view), view.shape);
    job->step.bindings[1 + slot] = oc_keep_wide(view).storage;
    const char *name = op->node->inputs.items[slot]->tensor.name;
    job->user->input_names[slot] = oc_format(
        job->scope, name && *name ? "%s (\"%.200s\")" : "%s%.0s", field->name, name ? name : "");

    oc_type type = oc_type_of(view);
    user_source *source = &job->params->sources[slot];
    *source = (user_source){.holds = oc_is_float(type)                        ? HOLDS_FLOATS
                                     : type == OC_UINT32 || type == OC_UINT64 ? HOLDS_UNSIGNED
                                                                              : HOLDS_SIGNED,
                            .is_image = is_image,
                            .count = oc_count(view.shape),
                            .axes = {.rank = view.shape.rank, .offset = view.offset},
                            .merged = oc_index_map(view)};
    memcpy(source->axes.shape, view.shape.size, view.shape.rank * sizeof(int));
    memcpy(source->axes.stride, view.stride, view.shape.rank * sizeof(int));
    input seen = {.slot = slot,
                  .channels = is_image ? view.shape.size[2] : 0,
                  .count = source->count,
                  .rank = view.shape.rank};
    describe_shape(view.shape, is_image, &seen.width, &seen.height, seen.shape);
    memcpy(job->arguments + field->offset, &seen, sizeof seen);
}

static void store_number(const user_lowering *job, const oc_field *field, int index, double value) {
    static const struct {
        const char *name;
        double lowest;
        double highest;
    } kinds[] = {[OC_FIELD_BOOL] = {"a bool", 0, 1},
                 [OC_FIELD_INT] = {"an int", INT32_MIN, INT32_MAX},
                 [OC_FIELD_UINT] = {"a uint", 0, UINT32_MAX}};
    char *destination = job->arguments + field->offset;
    bool is_float = field->kind == OC_FIELD_FLOAT;
    if (!is_float && !(value >= kinds[field->kind].lowest && value <= kinds[field->kind].highest &&
                       value == floor(value)))
        OC_INVALID_MODEL(job->op->builder, "its kernel's %s is %s, which cannot hold %g",
                         field->name, kinds[field->kind].name, value);
    uint bits = is_float ? to_bits((float)value) : (uint)(int64_t)value;
    if (field->kind == OC_FIELD_BOOL)
        destination[index] = (char)bits;
    else
        memcpy(destination + index * sizeof bits, &bits, sizeof bits);
}

static void bind_number(const user_lowering *job, const oc_field *field) {
    const oc_node *node = job->op->node;
    const oc_attribute *given = NULL;
    for (int i = 0; i < node->attributes.count; i++)
        if (!strcmp(node->attributes.items[i].name, field->name))
            given = &node->attributes.items[i];
    if (!given || given->kind > OC_ATTRIBUTE_FLOATS)
        OC_INVALID_MODEL(job->op->builder, "its kernel needs the number %s, which is not given",
                         field->name);
    if (given->count != field->count)
        OC_INVALID_MODEL(job->op->builder, "its kernel's %s takes %d number%s, not %d", field->name,
                         field->count, field->count == 1 ? "" : "s", given->count);
    for (int i = 0; i < field->count; i++)
        store_number(job, field, i,
                     given->kind == OC_ATTRIBUTE_INTS ? (double)given->ints[i] : given->floats[i]);
}

// A model's node may have attributes that its kernel has no use for; a caller has mistyped one.
static void refuse_unknown_numbers(const user_lowering *job) {
    const oc_node *node = job->op->node;
    for (int i = 0; i < node->attributes.count; i++) {
        bool is_known = false;
        for (int k = 0; k < job->signature.fields.count; k++)
            is_known |=
                job->signature.fields.items[k].kind != OC_FIELD_INPUT &&
                !strcmp(job->signature.fields.items[k].name, node->attributes.items[i].name);
        if (!is_known)
            OC_INVALID_MODEL(job->op->builder, "its kernel has no number %.200s",
                             node->attributes.items[i].name);
    }
}

static void bind_arguments(user_lowering *job) {
    const oc_field *fields = job->signature.fields.items;
    int inputs = 0;
    for (int i = 0; i < job->signature.fields.count; i++)
        inputs += fields[i].kind == OC_FIELD_INPUT;
    if (inputs != job->op->input_count)
        OC_INVALID_MODEL(job->op->builder, "it has %d input%s, but its kernel takes %d",
                         job->op->input_count, job->op->input_count == 1 ? "" : "s", inputs);
    if (inputs < 1 || inputs > MAX_USER_INPUTS || job->op->output_count != 1 ||
        !oc_wants_output(job->op, 0))
        OC_NOT_SUPPORTED(job->op->builder, "a kernel has from 1 to %d inputs, and one output",
                         MAX_USER_INPUTS);
    if (job->node->is_settled)
        refuse_unknown_numbers(job);
    for (int i = 0; i < job->signature.fields.count; i++) {
        if (fields[i].kind == OC_FIELD_INPUT)
            bind_input(job, &fields[i]);
        else
            bind_number(job, &fields[i]);
    }
}

static _Noreturn void refuse_read(const user_lowering *job, const oc_read_site *site,
                                  const char *problem) {
    OC_INVALID_MODEL(job->op->builder, "%s:%d:%d: %s %s", job->user->kernel.path, site->line,
                     site->column, job->user->input_names[site->slot], problem);
}

static oc_shape ask_for_shape(const user_lowering *job) {
    job->user->kernel.surroundings = &for_size;
    const oc_routine *routine =
        oc_compile_routine(job->scope, &job->step.call, "run_output_size", MAX_RANK);
    if (routine->reads.count)
        refuse_read(job, routine->reads.items, "has no values yet when output_size is asked");
    uint4 *values = OC_NEW(job->scope, uint4, routine->value_count);
    oc_start_routine(routine, values);
    int64_t sizes[MAX_RANK];
    int rank = 0;
    while (rank < MAX_RANK &&
           (sizes[rank] = (int)oc_run_routine(routine, values, rank, NULL)[0]) >= 0)
        rank++;
    return oc_make_shape(job->op->builder, rank, sizes);
}

static oc_shape settle_shape(const user_lowering *job, const oc_tensor *stated) {
    oc_builder *builder = job->op->builder;
    bool is_stated = oc_tensor_count(stated) >= 0;
    oc_shape shape =
        is_stated ? oc_make_shape(builder, stated->rank, stated->shape) : job->op->inputs[0].shape;
    if (!job->signature.has_output_size)
        return shape;
    oc_shape own = ask_for_shape(job);
    if (is_stated && job->node->is_settled && !oc_same_shape(own, shape))
        OC_INVALID_MODEL(builder, "its result is to be %s, but its kernel's output_size gives %s",
                         oc_shape_text(builder, shape), oc_shape_text(builder, own));
    return own;
}

static void describe_output(const user_lowering *job, oc_shape shape, bool is_image) {
    if (job->signature.gives_pixels && !is_image)
        OC_INVALID_MODEL(job->op->builder,
                         "its result is a tensor, so its kernel's compute must return a float");
    place *whole = &job->params->whole;
    describe_shape(shape, is_image, &whole->width, &whole->height, whole->shape);
    whole->rank = shape.rank;
    whole->u = 1.0f / (float)whole->width;
    whole->v = 1.0f / (float)whole->height;
    job->params->channels = is_image ? shape.size[2] : 1;
    job->params->gives_pixels = job->signature.gives_pixels;
}

static void check_reads(const user_lowering *job, const oc_routine *routine) {
    for (int i = 0; i < routine->reads.count; i++) {
        const oc_read_site *site = &routine->reads.items[i];
        const user_source *source = &job->params->sources[site->slot];
        if (site->form == READ_PIXEL && !source->is_image)
            refuse_read(job, site, "is a tensor, not an image; use element or sample_tensor");
        if (site->form != READ_PIXEL && site->form != READ_BY_INDEX &&
            site->form != source->axes.rank)
            refuse_read(
                job, site,
                oc_format(job->scope, "has %d axes, not %d", source->axes.rank, site->form));
    }
}

static void compile_routine(user_lowering *job, oc_shape shape) {
    job->user->kernel.surroundings = &for_routine;
    const oc_routine *routine = job->user->routine =
        oc_compile_routine(job->scope, &job->step.call, "run_compute", oc_count(shape));
    check_reads(job, routine);
    job->user->kernel.surroundings = &for_step;

    oc_step_traits *traits = &job->step.traits;
    traits->turns = routine->reads.count + routine->turns;
    traits->may_jump = routine->may_jump;
    traits->runs_every_time = true; // or a stray read in a constant would go unreported
    // A coordinate is good to about 2^-20 of the side, and neighbours may differ by everything.
    for (int slot = 0; routine->may_jump && slot < job->step.call.input_count; slot++)
        for (int axis = 0; axis < MAX_RANK; axis++)
            traits->rounding =
                max(traits->rounding,
                    (float)min(job->params->sources[slot].axes.shape[axis], 4096) * 0x1p-20f);
}

static oc_view emit_tensor(user_lowering *job, oc_shape shape, const oc_tensor *stated) {
    oc_builder *builder = job->op->builder;
    oc_view first = job->op->inputs[0];
    bool has_type = job->node->is_settled || stated->rank >= 0 || stated->type != OC_FLOAT32;
    oc_type type = has_type || !oc_is_float(oc_type_of(first)) ? stated->type : oc_type_of(first);
    tensor_layout layout = oc_same_shape(first.shape, shape) ? oc_natural_layout(first)
                                                             : oc_plain_layout(oc_count(shape));
    job->step.traits.any_layout = true;
    oc_view result = oc_whole(oc_emit(builder, &job->step, OC_FLOAT32, layout), shape);
    return oc_cast(builder, oc_keep_wide(result), type);
}

static void lower_user_kernel(const oc_lowering *op) {
    oc_scope *scope = op->builder->scope;
    user_lowering job = {
        .op = op, .scope = scope, .node = oc_params_of(op), .user = OC_NEW(scope, oc_user_step, 1)};
    // A plan may outlive its graph.
    const char *path = oc_format(scope, "%s", job.node->texts);
    job.user->host = job.node->host;
    job.user->kernel =
        (oc_kernel){.name = kernel_name(scope, path),
                    .path = path,
                    .text = oc_format(scope, "%s", job.node->texts + strlen(path) + 1),
                    .surroundings = &alone};
    oc_scope *scratch = oc_subscope(scope);
    job.signature = oc_read_signature(scratch, &job.user->kernel);
    size_t bytes = sizeof(user_params) + job.signature.bytes;
    job.params = oc_allocate(scratch, bytes, 1);
    job.params->arguments_offset = sizeof(user_params);
    job.arguments = (char *)(job.params + 1);
    job.step = oc_new_step(&job.user->kernel, job.params, bytes, NULL, 0);
    bind_arguments(&job);

    const oc_image *image = oc_output_image(op);
    oc_tensor stated = image ? oc_image_tensor(image) : op->node->outputs.items[0]->tensor;
    oc_shape shape = settle_shape(&job, &stated);
    if (oc_count(shape) > 0) {
        describe_output(&job, shape, image != NULL);
        compile_routine(&job, shape);
    }
    if (image) {
        oc_add_rounding(&job.step, stated.type);
        oc_emit_result(op, &job.step);
    } else {
        op->outputs[0] = emit_tensor(&job, shape, &stated);
    }
    oc_scope_release(scratch);
}

static const oc_operator row = {"ocellus.Kernel", lower_user_kernel, {0}};

bool oc_runs_user_kernel(const oc_node *node) {
    return node->own_operator == &row;
}

const char *oc_user_kernel_text(const oc_node *node) {
    const char *path = ((const user_node *)node->own_params)->texts;
    return path + strlen(path) + 1;
}

void oc_give_kernel(oc_scope *scope, oc_node *node, const oc_user_kernel *kernel, bool is_settled) {
    if (!kernel || !kernel->text)
        oc_throw(scope, OC_INVALID, "the kernel, or its text, is null");
    const char *path = oc_format(scope, "%.1000s", kernel->path ? kernel->path : "kernel");
    size_t length = strnlen(kernel->text, OC_MAX_KERNEL_TEXT_BYTES + 1);
    if (length > OC_MAX_KERNEL_TEXT_BYTES)
        oc_throw(scope, OC_INVALID, "%s: a kernel's text has at most %d KiB", path,
                 OC_MAX_KERNEL_TEXT_BYTES >> 10);
    size_t bytes = sizeof(user_node) + strlen(path) + 1 + length + 1;
    user_node *own = oc_allocate(scope, bytes, 1);
    own->host = kernel->host;
    own->is_settled = is_settled;
    memcpy(stpcpy(own->texts, path) + 1, kernel->text, length);
    node->own_operator = &row;
    node->own_params = own;
    node->own_params_bytes = bytes;
}
