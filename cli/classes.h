// The best classes of a classifier.
#pragma once

#include "model.h"

enum {
    MOST_RANKED = 5
};

typedef struct classifier {
    int64_t classes;         // 0 if the model is no classifier
    int64_t score_count;     // over the whole batch
    const oc_labels *labels; // one for each class, or null
} classifier;

typedef struct ranking {
    int count;
    bool softmax; // applied to the scores, which were not probabilities
    struct {
        int64_t index;
        const char *label; // or null
        double score;
    } best[MOST_RANKED];
} ranking;

// From --labels or the model, or null. Their number is checked, unless `classes` is 0.
const oc_labels *find_labels(const model *loaded, int64_t classes);
// Needs no run, so that wrong labels are refused before one.
classifier find_classifier(const model *loaded, const oc_plan *plan);
// Of the first item of the batch. None if the run has shown that the output's size depends on data.
ranking rank_classes(const classifier *found, const oc_tensor *output);
