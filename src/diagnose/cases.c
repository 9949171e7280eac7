#include "diagnose/cases.h"

#include "base/numbers.h"
#include "diagnose/seeded.h"
#include "plan/plan.h"

#include <string.h>

// Each table ends with a null name.
extern const oc_case oc_feature_cases[];
extern const oc_case oc_filter_cases[];
extern const oc_case oc_maths_cases[];
extern const oc_case oc_movement_cases[];
extern const oc_case oc_network_cases[];
extern const oc_case oc_vision_cases[];

static const oc_case *const families[] = {
    oc_maths_cases,    //
    oc_movement_cases, //
    oc_network_cases,  //
    oc_vision_cases,   //
    oc_filter_cases,   //
    oc_feature_cases,  //
};

const oc_case *oc_case_at(int index) {
    for (int family = 0; family < OC_COUNT(families); family++)
        for (const oc_case *row = families[family]; row->name; row++)
            if (index-- == 0)
                return row;
    return NULL;
}

static oc_tensor shaped(oc_type type, const int64_t *shape, int rank) {
    oc_tensor described = {.name = "x", .type = type, .rank = rank};
    memcpy(described.shape, shape, rank * sizeof *shape);
    return described;
}

const oc_value *oc_case_input(oc_graph *graph, oc_type type, const int64_t *shape, int rank) {
    return oc_compose_input(graph, shaped(type, shape, rank));
}

const oc_value *oc_case_seeded(oc_graph *graph, oc_type type, const int64_t *shape, int rank) {
    oc_tensor constant = shaped(type, shape, rank);
    // The lowest seeds are the inputs'.
    constant.data =
        oc_seeded_values(&graph->scope, type, oc_tensor_count(&constant), 100 + graph->value_count);
    return oc_compose_constant(graph, constant);
}

const oc_value *oc_case_list(oc_graph *graph, oc_type type, const void *values, int count) {
    return oc_compose_constant(
        graph, (oc_tensor){.type = type, .rank = 1, .shape = {count}, .data = values});
}

static void fill_case(oc_graph *graph, void *chosen) {
    ((const oc_case *)chosen)->compose(graph);
    bool *is_read = OC_NEW(&graph->scope, bool, graph->value_count);
    for (int i = graph->nodes.count - 1; i >= 0; i--) {
        const oc_node *node = &graph->nodes.items[i];
        for (int k = 0; k < node->outputs.count; k++)
            if (node->outputs.items[k] && !is_read[node->outputs.items[k]->index])
                oc_compose_output(graph, node->outputs.items[k]);
        for (int k = 0; k < node->inputs.count; k++)
            if (node->inputs.items[k])
                is_read[node->inputs.items[k]->index] = true;
    }
}

oc_graph *oc_case_graph(const oc_case *chosen, oc_error *error) {
    return oc_graph_build(fill_case, (void *)chosen, error);
}

oc_plan *oc_case_run(const oc_case *chosen, oc_device *device, const oc_plan_params *params,
                     oc_error *error) {
    oc_plan_params own = params ? *params : (oc_plan_params){0};
    own.inputs = &(oc_input_params){.photo = chosen->photo};
    own.input_count = chosen->photo != NULL;
    own.strict = true;
    oc_graph *graph = oc_case_graph(chosen, error);
    oc_plan *plan =
        graph ? oc_plan_create_advised(device, graph, &own, (plan_advice){.forgets = true}, error)
              : NULL;
    oc_graph_destroy(graph);
    if (!plan || oc_run_seeded(plan, error) == OC_OK)
        return plan;
    oc_plan_destroy(plan);
    return NULL;
}

oc_status oc_case_check(const oc_case *chosen, oc_device *device, const oc_plan_params *params,
                        oc_error *error) {
    oc_error why = {0};
    oc_device *reference =
        oc_device_open(&(oc_device_params){.name = "reference", .threads = 1}, &why);
    oc_plan *expected = reference ? oc_case_run(chosen, reference, NULL, &why) : NULL;
    oc_plan *actual = expected ? oc_case_run(chosen, device, params, &why) : NULL;
    oc_status status =
        actual ? oc_compare_outputs(actual, expected, oc_plan_describe(actual)->tolerance,
                                    chosen->levels, &why)
               : why.status;
    oc_plan_destroy(actual);
    oc_plan_destroy(expected);
    oc_device_close(reference);
    return status == OC_OK ? OC_OK
                           : oc_fail(error, status, "case %s: %s", chosen->name, why.message);
}
