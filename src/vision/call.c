#include "vision/call.h"

#include "base/hash.h"
#include "base/numbers.h"
#include "device/host/host.h"
#include "plan/plan.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    CACHE_LINE = 64,
    LARGE_PAGE = 2 << 20,
    // From this size on a result is apt to be new to the process, and faults on every page.
    FRESHLY_MAPPED_BYTES = 2 * LARGE_PAGE
};

// The latest first. They hold no reference to their device, or it would never close.
typedef struct kept_plans {
    struct kept_plan {
        uint64_t key;
        oc_plan *plan;
    } at[OC_KEPT_PLANS];
} kept_plans;

static void drop_plan(struct kept_plan *kept) {
    if (kept->plan)
        oc_device_retain(kept->plan->device);
    oc_plan_destroy(kept->plan);
    *kept = (struct kept_plan){0};
}

static void drop_plans(kept_plans *kept) {
    for (int i = 0; i < OC_KEPT_PLANS; i++)
        drop_plan(&kept->at[i]);
}

static void release_kept(void *kept) {
    drop_plans(kept);
    free(kept);
}

static uint64_t hash_values(uint64_t key, const oc_values *values) {
    for (int i = 0; i < values->count; i++) {
        const oc_value *value = values->items[i] ? values->items[i] : &(oc_value){.index = -1};
        const oc_image *image = value->image ? value->image : &(oc_image){0};
        int facts[] = {value->index, value->tensor.type, image->format,
                       image->width, image->height,      image->matrix,
                       image->range, image->depth,       value->tensor.rank};
        key = oc_hash(oc_hash(key, facts, sizeof facts), value->tensor.shape,
                      sizeof value->tensor.shape);
        if (value->tensor.data)
            key = oc_hash(key, value->tensor.data, value->tensor.bytes);
    }
    return key;
}

// Only a user's kernel has attributes here.
static uint64_t hash_numbers(uint64_t key, const oc_attribute *numbers) {
    key = oc_hash(key, numbers->name, strlen(numbers->name));
    key = oc_hash(key, numbers->ints, numbers->count * sizeof *numbers->ints);
    return oc_hash(key, numbers->floats, numbers->count * sizeof *numbers->floats);
}

static uint64_t key_of(const oc_graph *graph) {
    uint64_t key = hash_values(0, &graph->outputs);
    for (int i = 0; i < graph->nodes.count; i++) {
        const oc_node *node = &graph->nodes.items[i];
        key = oc_hash(key, node->name, strlen(node->name));
        key = oc_hash(key, node->own_params, node->own_params_bytes);
        for (int k = 0; k < node->attributes.count; k++)
            key = hash_numbers(key, &node->attributes.items[k]);
        key = hash_values(hash_values(key, &node->inputs), &node->outputs);
    }
    return key;
}

static oc_plan *find_plan(oc_device *device, const oc_graph *graph, oc_error *error) {
    if (!device->kept) {
        device->kept = calloc(1, sizeof(kept_plans));
        device->release_kept = release_kept;
    }
    kept_plans *kept = device->kept;
    if (!kept) {
        oc_fail(error, OC_OUT_OF_MEMORY, "out of memory");
        return NULL;
    }
    uint64_t key = key_of(graph);
    int place = 0;
    while (place < OC_KEPT_PLANS - 1 && kept->at[place].key != key)
        place++;
    struct kept_plan found = kept->at[place];
    if (found.key != key || !found.plan) {
        drop_plan(&kept->at[place]);
        found = (struct kept_plan){key, oc_plan_create(device, graph, NULL, error)};
        if (!found.plan && error->status == OC_OUT_OF_MEMORY) {
            drop_plans(kept);
            found.plan = oc_plan_create(device, graph, NULL, error);
        }
        if (!found.plan)
            return NULL;
        oc_device_close(device);
    }
    memmove(kept->at + 1, kept->at, place * sizeof found);
    kept->at[0] = found;
    return found.plan;
}

static oc_status bind_inputs(oc_plan *plan, const oc_pipeline *pipeline, oc_error *error) {
    oc_status status = OC_OK;
    for (int i = 0; i < plan->input_count && status == OC_OK; i++) {
        const void *bound = pipeline->bound.items[i];
        status = plan->inputs[i].image
                     ? oc_plan_bind_image(plan, i, bound, error)
                     : oc_plan_bind_input(plan, i, bound, plan->inputs[i].tensor.bytes, error);
    }
    return status;
}

// Runs a plan whose inputs are bound. `error` already says that memory ran out.
typedef void *plan_runner(oc_plan *plan, void *context, oc_error *error);

static void *finish_call(oc_device *device, const oc_stage *outputs, int count, plan_runner *run,
                         void *context, oc_error *error) {
    oc_graph *graph = oc_pipeline_finish(outputs, count, error);
    if (!graph)
        return NULL;
    oc_error why = {OC_INVALID, "a single call needs an open device, which keeps its plan"};
    void *result = NULL;
    if (device) {
        oc_plan *plan =
            oc_device_enter(device, &why) == OC_OK ? find_plan(device, graph, &why) : NULL;
        if (plan && bind_inputs(plan, outputs[0].pipeline, &why) == OC_OK) {
            oc_fail(&why, OC_OUT_OF_MEMORY, "out of memory");
            result = run(plan, context, &why);
        }
        oc_device_leave(device);
    }
    oc_graph_destroy(graph);
    if (!result)
        oc_fail(error, why.status, "%s", why.message);
    return result;
}

typedef struct taking {
    oc_result_taker *take;
    void *context;
} taking;

static void *run_and_take(oc_plan *plan, void *context, oc_error *error) {
    const taking *taker = context;
    return oc_plan_run(plan, error) == OC_OK ? taker->take(plan, taker->context) : NULL;
}

void *oc_finish_call(oc_device *device, const oc_stage *outputs, int count, oc_result_taker *take,
                     void *context, oc_error *error) {
    return finish_call(device, outputs, count, run_and_take, &(taking){take, context}, error);
}

// One allocation: the description, and then the data, which the run writes straight there.
static void *run_into_result(oc_plan *plan, void *context, oc_error *error) {
    (void)context;
    plan_output *output = &plan->outputs[0];
    size_t head = output->image ? sizeof(oc_image) : sizeof(oc_tensor);
    size_t room = oc_max((int64_t)output->tensor.bytes, (int64_t)oc_storage_bytes(output->storage));
    char *result = malloc(head + CACHE_LINE + room);
    if (!result)
        return NULL;
    char *data = result + head + -(uintptr_t)(result + head) % CACHE_LINE;
    if (room >= FRESHLY_MAPPED_BYTES) {
        size_t skipped = -(uintptr_t)data % LARGE_PAGE;
        madvise(data + skipped, (room - skipped) / LARGE_PAGE * LARGE_PAGE, MADV_HUGEPAGE);
    }
    oc_memory *memory = placement_of(plan, output->storage)->memory;
    output->values = data;
    oc_host_lend(memory, output->staging ? NULL : data);
    oc_status status = oc_plan_run(plan, error);
    oc_host_lend(memory, NULL);
    if (status != OC_OK) {
        free(result);
        return NULL;
    }
    if (output->tensor.data != data)
        memcpy(data, output->tensor.data, output->tensor.bytes);
    if (output->image) {
        *(oc_image *)result = *output->image;
        ((oc_image *)result)->data = data;
    } else {
        *(oc_tensor *)result = output->tensor;
        ((oc_tensor *)result)->data = data;
        ((oc_tensor *)result)->name = "result";
    }
    return result;
}

oc_image *oc_call_for_image(oc_device *device, oc_stage output, oc_error *error) {
    return finish_call(device, &output, 1, run_into_result, NULL, error);
}

oc_tensor *oc_call_for_tensor(oc_device *device, oc_stage output, oc_error *error) {
    return finish_call(device, &output, 1, run_into_result, NULL, error);
}

void oc_image_destroy(oc_image *image) {
    free(image);
}

void oc_tensor_destroy(oc_tensor *described) {
    free(described);
}
