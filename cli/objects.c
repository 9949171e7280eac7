#include "objects.h"

#include "classes.h"

#include <float.h>
#include <math.h>

static void destroy_detector(void *detector) {
    oc_detector_destroy(detector);
}

// To the library 0 means the default, so the smallest number stands in for it.
static float option_fraction(const arguments *given, option_id id) {
    float value;
    if (!option_numbers(given, id, &value, 1))
        return 0;
    if (value < 0 || value > 1)
        fail_option(id, option_text(given, id), "a number from 0 to 1");
    return fmaxf(value, FLT_MIN);
}

detection find_detector(const model *loaded, const oc_plan *plan) {
    const arguments *given = loaded->given;
    oc_detector_params params = {
        .layout = OC_BOXES_SSD + option_choice(given, OPTION_BOXES),
        .threshold = option_fraction(given, OPTION_THRESHOLD),
        .overlap = option_fraction(given, OPTION_OVERLAP),
    };
    if (!(given->options & BOX_OPTIONS) && !oc_plan_box_layout(plan))
        return (detection){0};
    oc_error error;
    oc_detector *detector = oc_detector_create(plan, &params, &error);
    if (!detector)
        fail(EXIT_BAD_INPUT, "%s%s", error.message,
             params.layout ? "" : "\n--boxes names a layout");
    at_finish(destroy_detector, detector);
    return (detection){detector, find_labels(loaded, oc_detector_class_count(detector)), NULL};
}

void read_objects(const model *loaded, detection *objects) {
    oc_error error;
    if (!objects->detector || (objects->found = oc_detector_read(objects->detector, &error)))
        return;
    const char *message =
        formatted("no objects are given: %s; --boxes names a layout", error.message);
    if (loaded->given->options & (BOX_OPTIONS | OPTION(DRAW)))
        fail(EXIT_BAD_INPUT, "%s", message);
    warn_user(message);
}

static const char *label_of(const detection *objects, const oc_object *object) {
    const oc_labels *labels = objects->labels;
    return labels && object->index < labels->count ? labels->names[object->index] : NULL;
}

void print_objects(const detection *objects) {
    if (!objects->found)
        return;
    print(objects->found->count ? "\n   score       x       y   width  height  class\n"
                                : "\nno object reaches the threshold\n");
    for (int i = 0; i < objects->found->count; i++) {
        const oc_object *object = &objects->found->items[i];
        const char *label = label_of(objects, object);
        print("%8.4f %7.1f %7.1f %7.1f %7.1f  %5d%s%s\n", object->score, object->box.x,
              object->box.y, object->box.width, object->box.height, object->index,
              label ? "  " : "", printable(label));
    }
}

void add_objects(cJSON *report, const detection *objects) {
    if (!objects->found)
        return;
    cJSON *list = cJSON_AddArrayToObject(report, "objects");
    for (int i = 0; i < objects->found->count; i++) {
        const oc_object *object = &objects->found->items[i];
        cJSON *item = append_object(list);
        add_text(item, "label", label_of(objects, object));
        cJSON_AddNumberToObject(item, "index", object->index);
        add_measure(item, "score", object->score);
        add_measure(item, "x", object->box.x);
        add_measure(item, "y", object->box.y);
        add_measure(item, "width", object->box.width);
        add_measure(item, "height", object->box.height);
    }
}
