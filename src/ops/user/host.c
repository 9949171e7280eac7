// A user's kernel on the host, where each read is checked.
#include "ops/user/params.kernel.h"
#include "ops/user/user.h"

#include <stdio.h>
#include <string.h>

typedef struct host_run {
    oc_user_step *step;
    const user_params *params;
    uint4 *values; // the interpreter's
    int output_index;
} host_run;

// An accessor has only its input, which has the same few ints in a shader as here.
static _Thread_local host_run current;

static int coordinate_count(int form) {
    return form == READ_PIXEL ? 2 : form == READ_BY_INDEX ? 1 : form;
}

static int size_along(const user_source *source, int form, int axis) {
    return form == READ_BY_INDEX ? source->count
                                 : source->axes.shape[form == READ_PIXEL ? 1 - axis : axis];
}

// Apart, as the place for a debugger's breakpoint.
__attribute__((noinline)) static void oc_read_out_of_range(const oc_read_site *site,
                                                           const int at[OC_MAX_RANK]) {
    oc_stray_read *stray = &current.step->stray;
    if (atomic_exchange(&stray->has_happened, true))
        return;
    stray->site = *site;
    stray->output_index = current.output_index;
    memcpy(stray->coordinates, at, sizeof stray->coordinates);
}

static float4 read_checked(const oc_read_site *site, int4 first, int4 rest) {
    const user_params *params = current.params;
    const int at[OC_MAX_RANK] = {first[0], first[1], first[2], first[3], rest[0], rest[1]};
    for (int axis = 0; axis < coordinate_count(site->form); axis++)
        if (at[axis] < 0 || at[axis] >= size_along(&params->sources[site->slot], site->form, axis))
            oc_read_out_of_range(site, at);
    return load_clamped(params, site->slot, site->form, first, rest);
}

// The text has shown that its reads suit their inputs, but for those whose values it drops.
void oc_kernel_read(int slot, int form, const int coordinates[OC_MAX_RANK], float values[4]) {
    const int *at = coordinates;
    float4 read = {0};
    const user_source *source = (unsigned)slot < MAX_USER_INPUTS && current.params
                                    ? &current.params->sources[slot]
                                    : &(user_source){0};
    if (source->count > 0 && (form == READ_BY_INDEX || form == source->axes.rank ||
                              (form == READ_PIXEL && source->is_image)))
        read = read_checked(&(oc_read_site){.slot = slot, .form = form},
                            (int4){at[0], at[1], at[2], at[3]}, (int4){at[4], at[5], 0, 0});
    memcpy(values, &read, sizeof read);
}

static float4 compute_at(const user_params *params, int index) {
    current.output_index = index;
    if (!current.step->host)
        return from_bits4(
            oc_run_routine(current.step->routine, current.values, index, read_checked));
    place at;
    float result[4];
    find_place(params, index, &at);
    current.step->host((const char *)params + params->arguments_offset, &at, result);
    return (float4){result[0], result[1], result[2], result[3]};
}

#define OC_KERNEL_SYMBOL oc_user_gather
#define OC_KERNEL_NAME "user"
#define OC_KERNEL_PATH NULL
#include "ops/user/entry.kernel.h"

void oc_run_user_blocks(const oc_kernel_call *call, int first, int count) {
    oc_user_step *step = (oc_user_step *)call->kernel;
    current = (host_run){.step = step, .params = call->params};
    // A run allocates nothing, and OC_MAX_ROUTINE_OPERATIONS bounds this.
    size_t bytes = (step->host ? 1 : step->routine->value_count) * sizeof(uint4);
    current.values = __builtin_alloca_with_align(bytes, 8 * sizeof(uint4));
    if (!step->host)
        oc_start_routine(step->routine, current.values);
    run_blocks(&call->launch, call->params, first, count);
    current = (host_run){0};
}

typedef struct short_text {
    char chars[128];
} short_text;

static short_text list_text(const int *numbers, int count) {
    short_text text = {"["};
    char *end = text.chars + 1;
    for (int i = 0; i < count; i++)
        end += sprintf(end, i ? ", %d" : "%d", numbers[i]);
    *end = ']';
    return text;
}

static short_text position_text(int form, const int *at) {
    short_text text = list_text(at, coordinate_count(form));
    if (form == READ_PIXEL)
        snprintf(text.chars, sizeof text.chars, "x %d, y %d", at[0], at[1]);
    if (form == READ_BY_INDEX)
        snprintf(text.chars, sizeof text.chars, "index %d", at[0]);
    return text;
}

static short_text size_text(const user_source *source, int form) {
    const int *shape = source->axes.shape;
    short_text text = list_text(shape, source->axes.rank);
    if (form == READ_PIXEL)
        snprintf(text.chars, sizeof text.chars, "%d wide and %d high", shape[1], shape[0]);
    return text;
}

oc_status oc_report_stray_read(const oc_step *step, oc_error *error) {
    oc_user_step *user = (oc_user_step *)step->call.kernel;
    if (!step->call.kernel->surroundings || !atomic_exchange(&user->stray.has_happened, false))
        return OC_OK;
    const user_params *params = step->call.params;
    const oc_read_site *site = &user->stray.site;
    place at;
    find_place(params, user->stray.output_index, &at);
    char line[32] = "";
    if (site->line)
        snprintf(line, sizeof line, ":%d:%d", site->line, site->column);
    short_text computed = params->gives_pixels ? position_text(READ_PIXEL, (int[]){at.x, at.y})
                                               : list_text(at.coordinate, at.rank);
    return oc_fail(error, OC_INVALID,
                   "step \"%.200s\": %s%s: it reads %s at %s, but that is %s; it was computing %s",
                   step->name, user->kernel.path, line, user->input_names[site->slot],
                   position_text(site->form, user->stray.coordinates).chars,
                   size_text(&params->sources[site->slot], site->form).chars, computed.chars);
}
