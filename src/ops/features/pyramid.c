// The scales at which a cascade looks. OpenCV's choices are followed to their rounding, since a
// window more or less changes a count of neighbours.
#include "base/numbers.h"
#include "ops/features/cascade.kernel.h"
#include "ops/features/features.h"

#include <math.h>

extern const oc_kernel oc_kernel_cascade_atlas;

enum {
    MOST_SCALES = 2048,
    STRIPE_COLUMNS = 32,
    SPARE_PIXELS = 32 // after the last level, into which a micro-kernel's idle lanes read
};

static bool fits(oc_extent inner, oc_extent outer) {
    return inner.width <= outer.width && inner.height <= outer.height;
}

static oc_level level_at(float scale, oc_extent image, oc_extent window) {
    return (oc_level){
        .scale = scale,
        .size = {(int)rintf((float)image.width / scale), (int)rintf((float)image.height / scale)},
        .window = {(int)rintf((float)window.width * scale),
                   (int)rintf((float)window.height * scale)},
        .step = scale >= 2 ? 1 : 2};
}

// If no size lies between the least and the most, the one nearest to the least is taken.
static void choose_levels(oc_builder *builder, oc_extent image, oc_extent window,
                          const oc_detect_params *params, oc_pyramid *pyramid) {
    double ratio = params->scale;
    oc_extent least = {params->min_width, params->min_height};
    oc_extent most = {params->max_width, params->max_height};
    oc_level nearest = {0};
    double nearest_distance = INFINITY;
    double factor = 1;
    for (int count = 0;
         rint(window.width * factor) <= image.width && rint(window.height * factor) <= image.height;
         count++) {
        if (count == MOST_SCALES)
            OC_INVALID_MODEL(builder, "a scale of %g gives more than %d levels", ratio,
                             MOST_SCALES);
        oc_level level = level_at((float)factor, image, window);
        if (fits(least, level.window) && fits(level.window, most))
            OC_PUSH(builder->scope, pyramid->levels, level);
        double distance = hypot((double)least.width - level.window.width,
                                (double)least.height - level.window.height);
        nearest = distance < nearest_distance ? level : nearest;
        nearest_distance = fmin(distance, nearest_distance);
        factor *= ratio;
    }
    if (pyramid->levels.count == 0 && nearest.step)
        OC_PUSH(builder->scope, pyramid->levels, nearest);
}

// OpenCV deals the rows out in stripes, which can leave out the last. Levels without a window go.
static void place_windows(oc_extent window, oc_pyramid *pyramid) {
    int kept = 0;
    int64_t stripes = 0;
    for (int i = 0; i < pyramid->levels.count; i++) {
        oc_level level = pyramid->levels.items[i];
        int across = level.size.width + 1 - window.width;
        int down = level.size.height + 1 - window.height;
        if (across <= 0 || down <= 0)
            continue;
        stripes = stripes ? stripes : oc_divide_up(across, STRIPE_COLUMNS);
        level.columns = (int)oc_divide_up(across, level.step);
        level.rows = (int)oc_min(oc_divide_up(down, level.step),
                                 oc_max(oc_divide_up(down / level.step, stripes), 1) * stripes);
        pyramid->levels.items[kept++] = level;
    }
    pyramid->levels.count = kept;
}

typedef struct shelf {
    int y;
    int height;
    int used;
} shelf;

typedef OC_LIST(shelf) shelf_list;

// Levels only shrink, so each fits the height of any shelf that there is.
static shelf_list stack_levels(oc_builder *builder, int width, oc_pyramid *pyramid, int *height) {
    shelf_list shelves = {0};
    for (int i = 0; i < pyramid->levels.count; i++) {
        oc_level *level = &pyramid->levels.items[i];
        int place = 0;
        while (place < shelves.count && shelves.items[place].used + level->size.width > width)
            place++;
        if (place == shelves.count) {
            OC_PUSH(builder->scope, shelves, (shelf){*height, level->size.height, 0});
            *height += level->size.height;
            if ((int64_t)width * *height > OC_MAX_ELEMENTS / 2)
                OC_NOT_SUPPORTED(builder,
                                 "its levels have more than %d pixels together; raise the scale or "
                                 "the least size",
                                 OC_MAX_ELEMENTS / 2);
        }
        level->x = shelves.items[place].used;
        level->y = shelves.items[place].y;
        shelves.items[place].used += level->size.width;
    }
    return shelves;
}

static int32_t tap_at(int position, int size, int source_size) {
    double centre = 1 / ((double)size / source_size) * (position + 0.5) - 0.5;
    centre = fmin(fmax(centre, 0), source_size - 1);
    return (int32_t)floor(centre) * 512 + (int32_t)rint((centre - floor(centre)) * 256);
}

// Room that no level takes repeats the last column or row before it.
static oc_storage *list_taps(oc_builder *builder, const oc_pyramid *pyramid, shelf_list shelves,
                             oc_extent image, oc_extent atlas) {
    oc_scope *scope = builder->scope;
    int count = atlas.height + 2 * atlas.width * shelves.count;
    OC_LIST(int32_t) taps = {OC_NEW(scope, int32_t, count), count, count};
    for (int i = 0; i < shelves.count; i++)
        for (int row = 0; row < shelves.items[i].height; row++)
            taps.items[shelves.items[i].y + row] = atlas.height + 2 * atlas.width * i;
    for (int i = 0; i < pyramid->levels.count; i++) {
        const oc_level *level = &pyramid->levels.items[i];
        int columns = taps.items[level->y];
        for (int x = level->x; x < atlas.width; x++) {
            taps.items[columns + 2 * x] = tap_at(x - level->x, level->size.width, image.width);
            taps.items[columns + 2 * x + 1] = taps.count - level->y;
        }
        for (int y = level->y; y < atlas.height && taps.items[y] == columns; y++)
            OC_PUSH(scope, taps, tap_at(y - level->y, level->size.height, image.height));
    }
    return oc_word_table(builder, taps.items, taps.count);
}

oc_pyramid oc_build_pyramid(oc_builder *builder, oc_view image, oc_extent window,
                            const oc_detect_params *params) {
    oc_extent size = {image.shape.size[1], image.shape.size[0]};
    oc_pyramid pyramid = {0};
    choose_levels(builder, size, window, params, &pyramid);
    place_windows(window, &pyramid);
    if (pyramid.levels.count == 0)
        return pyramid;
    oc_extent atlas = {(int)oc_round_up(pyramid.levels.items[0].size.width, 4), 0};
    shelf_list shelves = stack_levels(builder, atlas.width, &pyramid, &atlas.height);
    int spare_rows = (int)oc_divide_up(SPARE_PIXELS, atlas.width);
    shelves.items[shelves.count - 1].height += spare_rows;
    atlas.height += spare_rows;

    atlas_params tensors = {0};
    oc_step step = OC_STEP(cascade_atlas, tensors, oc_rows(builder, image),
                           list_taps(builder, &pyramid, shelves, size, atlas));
    step.traits.turns = 8;
    pyramid.atlas =
        oc_emit_rows(builder, &step, OC_UINT8, OC_SHAPE(builder, atlas.height, atlas.width, 1));
    return pyramid;
}
