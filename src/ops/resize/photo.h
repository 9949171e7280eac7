// A photo's way into a network.
#pragma once

#include "graph/graph.h"
#include "ops/view.h"

// What is bound to an input with those parameters.
oc_image oc_photo_image(oc_builder *builder, const oc_photo_params *photo);

// Checks the parameters, and fills in their defaults from the model's metadata.
oc_photo_params oc_settle_photo(oc_builder *builder, const oc_graph *graph, const oc_tensor *input,
                                const oc_photo_params *given);

// Closes the open sizes of an image input: a batch of one, and the photo's own size.
void oc_size_for_photo(oc_builder *builder, oc_tensor *input, const oc_photo_params *photo);

// The rest take settled parameters, and an input with every size known.
oc_photo_frame oc_frame_photo(oc_builder *builder, const oc_tensor *input,
                              const oc_photo_params *photo);
oc_view oc_photo_to_tensor(oc_builder *builder, oc_view pixels, const oc_image *image,
                           const oc_photo_params *photo, const oc_tensor *input);
