// Constant folding: steps run on the host, through the same kernels as on a device. Large values
// are let go as soon as their last reader has run, so that weights are held at most twice.
#include "base/pages.h"
#include "device/cpu/team.h"
#include "device/host/host.h"
#include "ops/builder.h"

#include <string.h>

// Many constants can hang on one, as on the links of a chain. To bound both time and memory, a
// value is computed anew this often, and then kept while planning lasts.
enum {
    MOST_EVALUATIONS = 32
};

typedef struct intermediate {
    oc_storage *storage;
    int readers; // that have yet to run
    const void *data;
    void *room;      // if the caller has some for it
    oc_scope *scope; // owns `data`, if that is large and was made here
} intermediate;

typedef OC_LIST(intermediate *) intermediates;

typedef struct evaluation {
    oc_builder *builder;
    oc_scope *scratch;
    oc_map found; // by storage number
} evaluation;

static intermediate *find(evaluation *job, oc_storage *storage) {
    void **place = oc_map_place(job->scratch, &job->found, &storage->number, sizeof(int));
    if (!*place)
        *place = oc_copy(job->scratch, &(intermediate){.storage = storage}, sizeof(intermediate));
    return *place;
}

static int input_count(const oc_storage *storage) {
    return storage->data ? 0 : oc_call_binding_count(&storage->producer->call) - 1;
}

static intermediate *input_of(evaluation *job, const oc_storage *storage, int index) {
    return find(job, storage->producer->bindings[1 + index]);
}

// Each after its inputs. With a stack of its own, since a chain may be as long as the model.
static intermediates put_in_order(evaluation *job, oc_storage *wanted) {
    typedef struct visit {
        oc_storage *storage;
        int next_input;
    } visit;
    intermediates order = {0};
    OC_LIST(visit) path = {0};
    OC_PUSH(job->scratch, path, (visit){wanted, 0});
    while (path.count > 0) {
        visit *last = &path.items[path.count - 1];
        if (last->next_input == input_count(last->storage)) {
            OC_PUSH(job->scratch, order, find(job, last->storage));
            path.count--;
            continue;
        }
        intermediate *input = input_of(job, last->storage, last->next_input++);
        if (input->readers++ == 0)
            OC_PUSH(job->scratch, path, (visit){input->storage, 0});
    }
    return order;
}

static void *make_room(evaluation *job, intermediate *value) {
    size_t bytes = oc_storage_bytes(value->storage);
    value->scope = bytes > OC_SMALL_BYTES ? oc_subscope(job->scratch) : NULL;
    void *room = value->room ? value->room
                             : oc_allocate(value->scope ? value->scope : job->scratch, bytes, 1);
    value->data = room;
    return room;
}

static void release_file(const oc_storage *storage) {
    if (storage->is_mapped)
        oc_release_pages(storage->data, oc_element_bytes(storage));
}

static void take_given(evaluation *job, intermediate *value) {
    oc_storage *storage = value->storage;
    storage->decides_shapes |= storage->is_input;
    value->data = storage->data;
    if (storage->lacks_last_lanes) {
        value->room = NULL; // whose last lanes would not be zeros
        memcpy(make_room(job, value), storage->data, oc_element_bytes(storage));
        release_file(storage);
    }
}

static void drop_data(void *storage) {
    ((oc_storage *)storage)->data = NULL;
}

static void keep(oc_builder *builder, oc_storage *storage, const void *data) {
    size_t bytes = oc_storage_bytes(storage);
    bool is_small = bytes <= OC_SMALL_BYTES;
    storage->data = oc_copy(is_small ? builder->scope : builder->often_used, data, bytes);
    if (!is_small)
        oc_defer(builder->often_used, drop_data, storage);
}

static void run_producer(evaluation *job, intermediate *value) {
    oc_storage *output = value->storage;
    oc_kernel_call call = oc_step_call(job->scratch, output->producer);
    call.launch.variant = oc_host_variant(output->layout, 1, 1);
    call.launch.output.memory.address = make_room(job, value);
    for (int i = 0; i < input_count(output); i++)
        oc_call_binding(&call, 1 + i)->memory.address = (void *)input_of(job, output, i)->data;
    oc_run_call(job->scratch, &call, job->builder->cpu_set,
                value->scope ? job->builder->threads : NULL);
    for (int i = 0; i < input_count(output); i++) {
        intermediate *input = input_of(job, output, i);
        if (--input->readers == 0 && input->scope)
            oc_scope_release(input->scope);
        else if (input->readers == 0)
            release_file(input->storage);
    }
    if (++output->evaluations >= MOST_EVALUATIONS)
        keep(job->builder, output, value->data);
}

static void forget(void *resource) {
    oc_storage *storage = resource;
    oc_scope_release(storage->keeper);
    storage->keeper = NULL;
    storage->data = NULL;
}

const void *oc_evaluate_in(oc_builder *builder, oc_storage *storage, oc_scope *scratch,
                           void *room) {
    if (storage->keeper)
        oc_defer(scratch, forget, storage);
    evaluation job = {builder, scratch, {0}};
    find(&job, storage)->room = room;
    intermediates order = put_in_order(&job, storage);
    for (int i = 0; i < order.count; i++)
        (order.items[i]->storage->data ? take_given : run_producer)(&job, order.items[i]);
    const void *data = find(&job, storage)->data;
    if (!storage->data && oc_storage_bytes(storage) <= OC_SMALL_BYTES)
        keep(builder, storage, data);
    return data;
}

const void *oc_evaluate(oc_builder *builder, oc_storage *storage, oc_scope *scratch) {
    return oc_evaluate_in(builder, storage, scratch, NULL);
}

void oc_keep_result(oc_storage *storage, const void *result, oc_scope *scratch) {
    if (storage->data) {
        oc_scope_release(scratch);
        return;
    }
    storage->data = result;
    storage->keeper = scratch;
}
