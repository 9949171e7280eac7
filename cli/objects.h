// The objects that a detector finds in a photo.
#pragma once

#include "model.h"
#include "output.h"

#include <ocellus/objects.h>

typedef struct detection {
    oc_detector *detector;   // null if the model is no detector
    const oc_labels *labels; // or null
    const oc_objects *found; // null until they are read, and if they cannot be
} detection;

// Needs no run, so that wrong options are refused before one.
detection find_detector(const model *loaded, const oc_plan *plan);
void read_objects(const model *loaded, detection *objects);
void print_objects(const detection *objects);
void add_objects(cJSON *report, const detection *objects);
