#include "vision/grouping.h"

#include "base/numbers.h"

#include <math.h>
#include <stdlib.h>

// The share of a window's size by which a similar one's edges may differ.
static const double slack = 0.2;

static int compare_places(const void *first, const void *second) {
    const oc_detection *a = first;
    const oc_detection *b = second;
    const int differences[] = {a->y - b->y, a->x - b->x, a->width - b->width, a->height - b->height,
                               a->windows - b->windows};
    int field = 0;
    while (field < OC_COUNT(differences) - 1 && differences[field] == 0)
        field++;
    return differences[field];
}

static double reach_of(const oc_detection *a, const oc_detection *b) {
    return slack * (double)(oc_min(a->width, b->width) + oc_min(a->height, b->height)) * 0.5;
}

static bool are_similar(const oc_detection *a, const oc_detection *b) {
    double reach = reach_of(a, b);
    return abs(a->x - b->x) <= reach && abs(a->y - b->y) <= reach &&
           abs(a->x + a->width - b->x - b->width) <= reach &&
           abs(a->y + a->height - b->y - b->height) <= reach;
}

static int root_of(oc_window_set *sets, int index) {
    while (sets[index].parent != index)
        index = sets[index].parent = sets[sets[index].parent].parent;
    return index;
}

// The windows are sorted, so only those just below each need a look.
static void join_similar(const oc_detection *windows, int count, oc_window_set *sets) {
    for (int i = 0; i < count; i++)
        sets[i] = (oc_window_set){.parent = i};
    for (int i = 0; i < count; i++) {
        double lowest = windows[i].y + reach_of(&windows[i], &windows[i]);
        for (int k = i + 1; k < count && windows[k].y <= lowest; k++) {
            if (!are_similar(&windows[i], &windows[k]))
                continue;
            int root = root_of(sets, i);
            sets[root_of(sets, k)].parent = root;
        }
    }
}

static int mean_of(const oc_window_set *set, int field) {
    return (int)rintf((float)set->sums[field] * (1.0f / (float)set->count));
}

// Keeps the mean of each set that has enough windows.
static int average_sets(oc_detection *windows, int count, oc_window_set *sets, int neighbours) {
    for (int i = 0; i < count; i++) {
        oc_window_set *set = &sets[root_of(sets, i)];
        const int fields[] = {windows[i].x, windows[i].y, windows[i].width, windows[i].height};
        for (int field = 0; field < OC_COUNT(fields); field++)
            set->sums[field] += fields[field];
        set->count++;
    }
    int kept = 0;
    for (const oc_window_set *set = sets; set < sets + count; set++)
        if (set->count > neighbours)
            windows[kept++] = (oc_detection){mean_of(set, 0), mean_of(set, 1), mean_of(set, 2),
                                             mean_of(set, 3), set->count};
    return kept;
}

static bool swallows(const oc_detection *outer, const oc_detection *inner) {
    int across = (int)rint(outer->width * slack);
    int down = (int)rint(outer->height * slack);
    return inner->x >= outer->x - across && inner->y >= outer->y - down &&
           inner->x + inner->width <= outer->x + outer->width + across &&
           inner->y + inner->height <= outer->y + outer->height + down &&
           (outer->windows > oc_max(3, inner->windows) || inner->windows < 3);
}

// A group that is dropped still swallows others.
static int drop_swallowed(oc_detection *groups, int count, oc_window_set *sets) {
    for (int i = 0; i < count; i++) {
        sets[i].parent = i;
        for (int k = 0; k < count && sets[i].parent == i; k++)
            sets[i].parent = swallows(&groups[k], &groups[i]) ? k : i;
    }
    int kept = 0;
    for (int i = 0; i < count; i++)
        if (sets[i].parent == i)
            groups[kept++] = groups[i];
    return kept;
}

int oc_group_windows(oc_detection *windows, int count, oc_window_set *sets, int neighbours,
                     int width, int height) {
    if (neighbours != OC_UNGROUPED) {
        qsort(windows, count, sizeof *windows, compare_places);
        join_similar(windows, count, sets);
        count = drop_swallowed(windows, average_sets(windows, count, sets, neighbours), sets);
    }
    for (oc_detection *box = windows; box < windows + count; box++) {
        box->width = (int)oc_min(box->width, width - box->x);
        box->height = (int)oc_min(box->height, height - box->y);
    }
    qsort(windows, count, sizeof *windows, compare_places);
    return count;
}
