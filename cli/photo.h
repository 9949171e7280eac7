// The options that turn a photo into a model's input, and the account of what was applied.
#pragma once

#include "options.h"
#include "output.h"

extern const char normalisation_choices[];

// All but the format and the size, which come from the photo.
oc_photo_params photo_options(const arguments *given, const oc_graph *graph);

const char *photo_text(const oc_photo_params *applied);
void add_photo(cJSON *input, const oc_photo_params *applied);
