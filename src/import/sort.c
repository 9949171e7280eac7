#include "import/sort.h"

typedef struct visit {
    const oc_node *node;
    struct visit *reader; // the one that waits for this; the chain is the search's stack
    int next_input;
    bool entered;
    bool placed;
} visit;

// The producer of the next input that still has to be placed, or null.
static visit *next_producer(visit *current, visit *const *producers) {
    while (current->next_input < current->node->inputs.count) {
        const oc_value *input = current->node->inputs.items[current->next_input++];
        if (input && producers[input->index] && !producers[input->index]->placed)
            return producers[input->index];
    }
    return NULL;
}

void oc_sort_nodes(oc_graph *graph) {
    oc_scope *scope = &graph->scope;
    int count = graph->nodes.count;
    visit *visits = OC_NEW(scope, visit, count);
    visit **producers = OC_NEW(scope, visit *, graph->value_count);
    for (int i = 0; i < count; i++) {
        const oc_node *node = visits[i].node = &graph->nodes.items[i];
        for (int j = 0; j < node->outputs.count; j++)
            if (node->outputs.items[j])
                producers[node->outputs.items[j]->index] = &visits[i];
    }

    oc_node *sorted = OC_NEW(scope, oc_node, count);
    int placed_count = 0;
    for (int i = 0; i < count; i++) {
        for (visit *current = &visits[i]; current && !current->placed;) {
            current->entered = true;
            visit *producer = next_producer(current, producers);
            if (!producer) {
                sorted[placed_count++] = *current->node;
                current->placed = true;
                current = current->reader;
            } else if (producer->entered) {
                oc_throw(scope, OC_INVALID, "node '%s' is part of a cycle", producer->node->name);
            } else {
                producer->reader = current;
                current = producer;
            }
        }
    }
    graph->nodes.items = sorted;
    graph->nodes.capacity = count;
}
