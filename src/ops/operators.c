#include "base/numbers.h"
#include "ops/operator.h"

#include <string.h>

extern const oc_operator oc_activation_operators[];
extern const oc_operator oc_attention_operators[];
extern const oc_operator oc_control_operators[];
extern const oc_operator oc_conv_operators[];
extern const oc_operator oc_counted_operators[];
extern const oc_operator oc_einsum_operators[];
extern const oc_operator oc_elementwise_operators[];
extern const oc_operator oc_fused_operators[];
extern const oc_operator oc_gather_operators[];
extern const oc_operator oc_generate_operators[];
extern const oc_operator oc_grid_operators[];
extern const oc_operator oc_join_operators[];
extern const oc_operator oc_matrix_operators[];
extern const oc_operator oc_norm_operators[];
extern const oc_operator oc_pad_operators[];
extern const oc_operator oc_pool_operators[];
extern const oc_operator oc_quantise_operators[];
extern const oc_operator oc_recurrent_operators[];
extern const oc_operator oc_reduce_operators[];
extern const oc_operator oc_region_operators[];
extern const oc_operator oc_resize_operators[];
extern const oc_operator oc_scan_operators[];
extern const oc_operator oc_scatter_operators[];
extern const oc_operator oc_select_operators[];
extern const oc_operator oc_shape_operators[];
extern const oc_operator oc_sort_operators[];
extern const oc_operator oc_tflite_detect_operators[];
extern const oc_operator oc_tflite_image_operators[];
extern const oc_operator oc_tflite_shape_operators[];
extern const oc_operator oc_unpool_operators[];
extern const oc_operator oc_wrapped_operators[];

static const oc_operator *const families[] = {
    oc_activation_operators,    //
    oc_attention_operators,     //
    oc_control_operators,       //
    oc_conv_operators,          //
    oc_counted_operators,       //
    oc_einsum_operators,        //
    oc_elementwise_operators,   //
    oc_fused_operators,         //
    oc_gather_operators,        //
    oc_generate_operators,      //
    oc_grid_operators,          //
    oc_join_operators,          //
    oc_matrix_operators,        //
    oc_norm_operators,          //
    oc_pad_operators,           //
    oc_pool_operators,          //
    oc_quantise_operators,      //
    oc_recurrent_operators,     //
    oc_reduce_operators,        //
    oc_region_operators,        //
    oc_resize_operators,        //
    oc_scan_operators,          //
    oc_scatter_operators,       //
    oc_select_operators,        //
    oc_shape_operators,         //
    oc_sort_operators,          //
    oc_tflite_detect_operators, //
    oc_tflite_image_operators,  //
    oc_tflite_shape_operators,  //
    oc_unpool_operators,        //
    oc_wrapped_operators,       //
};

const oc_operator *oc_operator_at(int index) {
    for (int i = 0; i < OC_COUNT(families); i++)
        for (const oc_operator *row = families[i]; row->name; row++)
            if (index-- == 0)
                return row;
    return NULL;
}

const oc_operator *oc_find_operator(const char *name) {
    for (int i = 0; i < OC_COUNT(families); i++)
        for (const oc_operator *row = families[i]; row->name; row++)
            if (!strcmp(row->name, name))
                return row;
    return NULL;
}
