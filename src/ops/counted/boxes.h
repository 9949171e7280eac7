// Greedy non-maximum suppression in plain C. It allocates nothing.
#pragma once

typedef struct oc_scored_box {
    float low[2]; // two opposite corners, in any order and any unit
    float high[2];
    float score; // not NaN
    int index;   // the caller's; of equal scores, the lower index wins
    int group;   // boxes of different groups, such as classes, never suppress each other
} oc_scored_box;

// Keeps at most `most` boxes, of which no two have an intersection over union above
// `overlap_limit`. Moves them to the front, the best first and with their corners in order, and
// returns how many they are. The rest of the array is overwritten.
int oc_suppress_boxes(oc_scored_box *boxes, int count, float overlap_limit, int most);
