#include "ops/counted/boxes.h"

#include <math.h>
#include <stdbool.h>

static void exchange(oc_scored_box *a, oc_scored_box *b) {
    oc_scored_box first = *a;
    *a = *b;
    *b = first;
}

static bool is_better(const oc_scored_box *a, const oc_scored_box *b) {
    return a->score > b->score || (a->score == b->score && a->index < b->index);
}

// A heap rather than qsort, which may allocate, and would sort boxes that are never looked at.
static void sink(oc_scored_box *heap, int count, int place) {
    for (int child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && is_better(&heap[child + 1], &heap[child]);
        if (!is_better(&heap[child], &heap[place]))
            return;
        exchange(&heap[child], &heap[place]);
    }
}

static oc_scored_box with_corners_in_order(oc_scored_box box) {
    for (int axis = 0; axis < 2; axis++) {
        float low = fminf(box.low[axis], box.high[axis]);
        box.high[axis] = fmaxf(box.low[axis], box.high[axis]);
        box.low[axis] = low;
    }
    return box;
}

static float area_of(const oc_scored_box *box) {
    return (box->high[0] - box->low[0]) * (box->high[1] - box->low[1]);
}

static bool overlaps(const oc_scored_box *a, const oc_scored_box *b, float limit) {
    float shared = 1;
    for (int axis = 0; axis < 2; axis++) {
        float low = a->low[axis] > b->low[axis] ? a->low[axis] : b->low[axis];
        float high = a->high[axis] < b->high[axis] ? a->high[axis] : b->high[axis];
        if (high <= low)
            return limit < 0 && a->group == b->group;
        shared *= high - low;
    }
    return a->group == b->group && shared / (area_of(a) + area_of(b) - shared) > limit;
}

// The kept boxes grow backwards from the array's end, into the room that the heap gives up.
int oc_suppress_boxes(oc_scored_box *boxes, int count, float overlap_limit, int most) {
    for (int place = count / 2 - 1; place >= 0; place--)
        sink(boxes, count, place);
    int kept = 0;
    for (int left = count; left > 0 && kept < most;) {
        oc_scored_box best = with_corners_in_order(boxes[0]);
        boxes[0] = boxes[--left];
        sink(boxes, left, 0);
        int other = 0;
        while (other < kept && !overlaps(&best, &boxes[count - 1 - other], overlap_limit))
            other++;
        if (other == kept)
            boxes[count - 1 - kept++] = best;
    }
    for (int i = 0; i < kept && i < count / 2; i++)
        exchange(&boxes[i], &boxes[count - 1 - i]);
    return kept;
}
