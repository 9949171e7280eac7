// Reading what a plan has found, and the single calls that do so. Each result is one allocation.
#include "base/numbers.h"
#include "ops/features/features.h"
#include "ops/features/match.kernel.h"
#include "vision/call.h"
#include "vision/grouping.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

int oc_plan_needed_capacity(const oc_plan *plan, int first) {
    const oc_tensor *summary =
        plan && first >= 0 && oc_plan_output(plan, first) ? oc_plan_output(plan, first + 1) : NULL;
    if (!summary || !summary->data || summary->type != OC_INT32 || summary->rank != 1 ||
        (summary->shape[0] != 1 && summary->shape[0] != OC_SUMMARY_FIELDS))
        return -1;
    return (int)oc_tensor_element(summary, OC_SUMMARY_TOTAL);
}

static const oc_tensor *output_of(const oc_plan *plan, int first, int offset) {
    return oc_plan_needed_capacity(plan, first) < 0 ? NULL : oc_plan_output(plan, first + offset);
}

static bool has_rows(const oc_tensor *list, oc_type type, int64_t fields) {
    return list && list->type == type && list->rank == 2 && list->shape[1] == fields;
}

static void *refuse_outputs(int first, oc_error *error) {
    oc_fail(error, OC_INVALID,
            "the plan has not run, or its outputs from %d on are not that operator's stages",
            first);
    return NULL;
}

static bool is_complete(const oc_plan *plan, int first, oc_error *error) {
    int needed = oc_plan_needed_capacity(plan, first);
    int64_t listed = oc_plan_output(plan, first)->shape[0];
    if (needed > listed)
        oc_fail(error, OC_INVALID, "%d were found, but the plan's capacity is %lld", needed,
                (long long)listed);
    return needed <= listed;
}

static void *allocate(size_t bytes, oc_error *error) {
    void *memory = malloc(bytes);
    if (!memory)
        oc_fail(error, OC_OUT_OF_MEMORY, "out of memory for %zu bytes", bytes);
    return memory;
}

oc_detections *oc_plan_detections(const oc_plan *plan, int first, oc_error *error) {
    const oc_tensor *list = output_of(plan, first, 0);
    const oc_tensor *summary = output_of(plan, first, 1);
    if (!has_rows(list, OC_INT32, 4) || !summary || summary->shape[0] != OC_SUMMARY_FIELDS)
        return refuse_outputs(first, error);
    int count = (int)list->shape[0];
    size_t bytes = sizeof(oc_detections) + count * (sizeof(oc_window_set) + sizeof(oc_detection));
    oc_detections *found = is_complete(plan, first, error) ? allocate(bytes, error) : NULL;
    if (!found)
        return NULL;
    oc_window_set *sets = (oc_window_set *)(found + 1);
    oc_detection *windows = (oc_detection *)(sets + count);
    const int32_t *box = list->data;
    for (int i = 0; i < count; i++, box += 4)
        windows[i] = (oc_detection){box[0], box[1], box[2], box[3], 1};
    const int32_t *facts = summary->data;
    *found = (oc_detections){oc_group_windows(windows, count, sets, facts[OC_SUMMARY_NEIGHBOURS],
                                              facts[OC_SUMMARY_WIDTH], facts[OC_SUMMARY_HEIGHT]),
                             windows};
    return found;
}

static int compare_strength(const void *first, const void *second) {
    const oc_keypoint *a = *(const oc_keypoint *const *)first;
    const oc_keypoint *b = *(const oc_keypoint *const *)second;
    if (a->response != b->response)
        return a->response > b->response ? -1 : 1;
    return (a > b) - (a < b);
}

oc_keypoints *oc_plan_keypoints(const oc_plan *plan, int first, oc_error *error) {
    const oc_tensor *list = output_of(plan, first, 0);
    const oc_tensor *described = output_of(plan, first, 2);
    if (!has_rows(list, OC_FLOAT32, OC_KEYPOINT_FIELDS) ||
        !(has_rows(described, OC_FLOAT32, 64) || has_rows(described, OC_FLOAT32, 128)) ||
        described->shape[0] != list->shape[0])
        return refuse_outputs(first, error);
    int count = (int)list->shape[0];
    size_t length = described->shape[1];
    size_t bytes = sizeof(oc_keypoints) + count * sizeof(void *) + list->bytes + described->bytes;
    oc_keypoints *found = is_complete(plan, first, error) ? allocate(bytes, error) : NULL;
    if (!found)
        return NULL;
    const oc_keypoint **order = (const oc_keypoint **)(found + 1);
    oc_keypoint *items = (oc_keypoint *)(order + count);
    float *descriptors = (float *)(items + count);
    const oc_keypoint *listed = list->data;
    for (int i = 0; i < count; i++)
        order[i] = &listed[i];
    qsort(order, count, sizeof(void *), compare_strength);
    for (int i = 0; i < count; i++) {
        items[i] = *order[i];
        memcpy(descriptors + i * length,
               (const float *)described->data + (order[i] - listed) * length,
               length * sizeof(float));
    }
    *found = (oc_keypoints){count, items, (int)length, descriptors};
    return found;
}

// Sizes that depend on the data are rounded up, so that few plans serve all.
static int next_power_of_two(int count) {
    return 1 << oc_bisection_rounds(count);
}

static void raise_if_short(const oc_plan *plan, int *capacity) {
    if (!is_complete(plan, 0, NULL))
        *capacity = next_power_of_two(oc_plan_needed_capacity(plan, 0));
}

static void *take_detections(const oc_plan *plan, void *capacity) {
    raise_if_short(plan, capacity);
    return oc_plan_detections(plan, 0, NULL);
}

static void *take_keypoints(const oc_plan *plan, void *capacity) {
    raise_if_short(plan, capacity);
    return oc_plan_keypoints(plan, 0, NULL);
}

// Returns false if the capacity was too small, and has been raised.
static bool finish_search(oc_device *device, const oc_stage *outputs, int count,
                          oc_result_taker *take, int *capacity, void **found, oc_error *error) {
    int tried = *capacity;
    oc_error why;
    *found = oc_finish_call(device, outputs, count, take, capacity, &why);
    if (!*found && *capacity == tried)
        oc_fail(error, why.status, "%s", why.message);
    return *capacity == tried;
}

oc_detections *oc_image_detect(oc_device *device, const oc_image *image,
                               const oc_detect_params *params, oc_error *error) {
    oc_detect_params own = params ? *params : (oc_detect_params){0};
    oc_stage outputs[OC_DETECT_OUTPUTS];
    void *found;
    do {
        oc_then_detect(oc_begin_call(image), &own, outputs);
    } while (!finish_search(device, outputs, OC_DETECT_OUTPUTS, take_detections, &own.capacity,
                            &found, error));
    return found;
}

oc_keypoints *oc_image_surf(oc_device *device, const oc_image *image, const oc_image *mask,
                            const oc_surf_params *params, oc_error *error) {
    oc_surf_params own = params ? *params : (oc_surf_params){0};
    oc_stage outputs[OC_SURF_OUTPUTS];
    void *found;
    do {
        oc_stage input = oc_begin_call(image);
        oc_then_surf(input, mask ? oc_pipeline_input(input, mask) : (oc_stage){0}, &own, outputs);
    } while (!finish_search(device, outputs, OC_SURF_OUTPUTS, take_keypoints, &own.capacity, &found,
                            error));
    return found;
}

static void *take_matches(const oc_plan *plan, void *query_count) {
    int count = *(const int *)query_count;
    oc_matches *found = malloc(sizeof *found + count * sizeof(oc_match));
    if (!found)
        return NULL;
    oc_match *items = (oc_match *)(found + 1);
    *found = (oc_matches){0, items};
    const int32_t *row = oc_plan_output(plan, 0)->data;
    for (int query = 0; query < count; query++, row += 2)
        if (row[0] >= 0)
            items[found->count++] = (oc_match){query, row[0], sqrtf((float)row[1]) / MATCH_UNIT};
    return found;
}

// The descriptors as the rows of an image, whose data is to be freed.
static bool pad_descriptors(const oc_keypoints *keypoints, oc_image *rows, oc_error *error) {
    if (!keypoints || keypoints->count < 0 || keypoints->count > OC_MAX_CAPACITY ||
        (keypoints->length != 64 && keypoints->length != 128) ||
        (keypoints->count && !keypoints->descriptors)) {
        oc_fail(error, OC_INVALID, "matching takes up to %d descriptors of 64 or 128 values",
                OC_MAX_CAPACITY);
        return false;
    }
    int height = next_power_of_two((int)oc_max(keypoints->count, 16));
    size_t count = (size_t)height * keypoints->length;
    size_t given = (size_t)keypoints->count * keypoints->length;
    float *values = allocate(count * sizeof *values, error);
    for (size_t i = 0; values && i < count; i++)
        values[i] = i < given ? keypoints->descriptors[i] : MATCH_PADDING;
    *rows = (oc_image){.format = OC_PIXELS_GREY,
                       .width = keypoints->length,
                       .height = height,
                       .data = values,
                       .bytes = count * sizeof *values,
                       .depth = OC_DEPTH_FLOAT};
    return values != NULL;
}

oc_matches *oc_keypoints_match(oc_device *device, const oc_keypoints *queries,
                               const oc_keypoints *candidates, const oc_match_params *params,
                               oc_error *error) {
    oc_image rows[2] = {0};
    oc_matches *found = NULL;
    if (pad_descriptors(queries, &rows[0], error) && pad_descriptors(candidates, &rows[1], error)) {
        oc_stage first = oc_begin_call(&rows[0]);
        oc_stage output = oc_then_match(first, oc_pipeline_input(first, &rows[1]), params);
        found = oc_finish_call(device, &output, 1, take_matches, &(int){queries->count}, error);
    }
    free((void *)rows[0].data);
    free((void *)rows[1].data);
    return found;
}

void oc_detections_destroy(oc_detections *detections) {
    free(detections);
}

void oc_keypoints_destroy(oc_keypoints *keypoints) {
    free(keypoints);
}

void oc_matches_destroy(oc_matches *matches) {
    free(matches);
}
