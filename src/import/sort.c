#include "import/sort.h"

typedef struct visit {
    const oc_node *node;
    struct visit *reader; // the one that waits for this; the chain is the search's stack
    int next_input;
    bool entered;
    bool placed;
} visit;

// The producer of the next input that still has to be placed, or null.
static visit *next_producer(visit *current, visit *const *producers, int first_value) {
    const oc_node *node = current->node;
    while (current->next_input < node->inputs.count + node->captures.count) {
        int next = current->next_input++;
        const oc_value *input = next < node->inputs.count
                                    ? node->inputs.items[next]
                                    : node->captures.items[next - node->inputs.count];
        visit *producer =
            input && input->index >= first_value ? producers[input->index - first_value] : NULL;
        if (producer && !producer->placed)
            return producer;
    }
    return NULL;
}

void oc_sort_nodes(oc_graph *graph, oc_nodes *nodes, int first_value) {
    oc_scope *scope = &graph->scope;
    int count = nodes->count;
    visit *visits = OC_NEW(scope, visit, count);
    visit **producers = OC_NEW(scope, visit *, graph->value_count - first_value);
    for (int i = 0; i < count; i++) {
        const oc_node *node = visits[i].node = &nodes->items[i];
        for (int j = 0; j < node->outputs.count; j++)
            if (node->outputs.items[j])
                producers[node->outputs.items[j]->index - first_value] = &visits[i];
    }

    oc_node *sorted = OC_NEW(scope, oc_node, count);
    int placed_count = 0;
    for (int i = 0; i < count; i++) {
        for (visit *current = &visits[i]; current && !current->placed;) {
            current->entered = true;
            visit *producer = next_producer(current, producers, first_value);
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
    nodes->items = sorted;
    nodes->capacity = count;
}
