#include "ops/features/features.h"

#include "base/numbers.h"

void oc_describe_finder(oc_composing *node, int *capacity, int usual, int output_count) {
    if (node->source.depth != OC_DEPTH_8)
        oc_throw(node->scope, OC_INVALID, "it takes 8-bit images");
    *capacity = *capacity ? *capacity : usual;
    if (*capacity < 0 || *capacity > OC_MAX_CAPACITY)
        oc_throw(node->scope, OC_INVALID, "it needs a capacity of %d, which is not from 1 to %d",
                 *capacity, OC_MAX_CAPACITY);
    node->gives_tensor = true;
    node->more_outputs = output_count - 1;
}

void oc_list_outputs(oc_stage first, oc_stage *outputs, int count) {
    for (int i = 0; i < count; i++)
        outputs[i] = oc_stage_output(first, i);
}

oc_storage *oc_word_table(oc_builder *builder, const void *words, int64_t count) {
    return oc_constant(builder, OC_INT32, OC_SHAPE(builder, count), words).storage;
}

oc_storage *oc_plain(oc_builder *builder, oc_view view) {
    return oc_arrange(builder, view, oc_plain_layout(oc_count(view.shape)));
}

#ifdef OC_WITHOUT_SURF
static void refuse_surf(oc_composing *node) {
    oc_throw(node->scope, OC_UNSUPPORTED, "this build leaves it out (OCELLUS_SURF=OFF)");
}

void oc_then_surf(oc_stage image, oc_stage mask, const oc_surf_params *params,
                  oc_stage outputs[OC_SURF_OUTPUTS]) {
    static const oc_vision_operator surf = {
        {"ocellus.SURF", NULL, {0}}, sizeof *params, refuse_surf, OC_TAKES_GREY};
    oc_list_outputs(oc_then_with((oc_stage[]){image, mask}, 2, &surf, params), outputs,
                    OC_SURF_OUTPUTS);
}
#endif
