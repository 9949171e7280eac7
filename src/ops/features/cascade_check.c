// A cascade that passes makes no kernel read outside its window or its table.
#include "base/error.h"

#include <ocellus/cascade.h>

#include <math.h>

static bool is_inside(const oc_cascade *cascade, oc_cascade_rectangle part, bool is_tilted) {
    int64_t cells = cascade->is_lbp ? 3 : 1;
    int64_t width = cells * part.width;
    int64_t height = cells * part.height;
    return width >= 0 && height >= 0 && part.x >= (is_tilted ? height : 0) && part.y >= 0 &&
           part.x + width <= cascade->width &&
           part.y + height + (is_tilted ? width : 0) <= cascade->height;
}

// Null if there is none.
static const char *fault_of(const oc_cascade *cascade, int index, int end) {
    const oc_cascade_node *node = &cascade->nodes[index];
    if (cascade->is_lbp && node->is_tilted)
        return "an LBP feature cannot be tilted";
    double largest = 0;
    for (int i = 0; i < 3; i++) {
        oc_cascade_rectangle part = node->rectangles[i];
        if (!is_inside(cascade, part, node->is_tilted))
            return "a rectangle reaches outside the window";
        largest += fabs(2.0 * 255 * part.width * part.height * part.weight);
    }
    if (largest > INT32_MAX)
        return "its weights are too large";
    for (int side = 0; side < 2; side++) {
        if (node->next[side] <= index || node->next[side] > end)
            return "it does not lead to a later node of its stage";
        if (!isfinite(node->score[side]) || !isfinite(node->threshold))
            return "a value is not finite";
    }
    return NULL;
}

oc_status oc_cascade_check(const oc_cascade *cascade, oc_error *error) {
    if (!cascade || !cascade->stages || !cascade->nodes || cascade->stage_count < 1)
        return oc_fail(error, OC_INVALID, "the cascade has no stages");
    if (cascade->width < 3 || cascade->width > OC_MAX_CASCADE_WINDOW || cascade->height < 3 ||
        cascade->height > OC_MAX_CASCADE_WINDOW)
        return oc_fail(error, OC_INVALID, "the window is %dx%d; its sides must be from 3 to %d",
                       cascade->width, cascade->height, OC_MAX_CASCADE_WINDOW);
    if (cascade->node_count > OC_MAX_CASCADE_NODES)
        return oc_fail(error, OC_INVALID, "the cascade has %d nodes, and the limit is %d",
                       cascade->node_count, OC_MAX_CASCADE_NODES);
    int node = 0;
    for (int i = 0; i < cascade->stage_count; i++) {
        oc_cascade_stage stage = cascade->stages[i];
        if (stage.end <= node || stage.end > cascade->node_count ||
            stage.end - node > OC_MAX_STAGE_NODES)
            return oc_fail(error, OC_INVALID, "stage %d must have from 1 to %d of the nodes", i,
                           OC_MAX_STAGE_NODES);
        if (!isfinite(stage.threshold))
            return oc_fail(error, OC_INVALID, "the threshold of stage %d is not finite", i);
        for (int first = node; node < stage.end; node++) {
            const char *fault = fault_of(cascade, node, stage.end);
            if (fault)
                return oc_fail(error, OC_INVALID, "stage %d, node %d: %s", i, node - first, fault);
        }
    }
    if (node != cascade->node_count)
        return oc_fail(error, OC_INVALID, "%d nodes belong to no stage",
                       cascade->node_count - node);
    return OC_OK;
}
