// The picture that --draw writes: the photo with its objects, or an output that is a mask or image.
#pragma once

#include "objects.h"

// An RGB copy of a photo that is RGB or grey and has no gaps, with the boxes on it.
oc_image draw_objects(const oc_image *photo, const oc_objects *objects);

// Fails before the run if there will be nothing to draw, or nowhere to put it.
void check_drawing(const model *loaded, const oc_plan *plan, bool has_objects);
// Writes the file, and returns in a few words what it shows. Null without --draw.
const char *draw_picture(const model *loaded, const oc_plan *plan, const oc_objects *objects);
