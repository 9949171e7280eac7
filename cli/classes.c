#include "classes.h"

#include "tensors.h"

#include <inttypes.h>
#include <math.h>

static int64_t count_classes(const model *loaded, const oc_plan *plan) {
    if (loaded->output_count != 1)
        return 0;
    const oc_tensor *output = oc_plan_output(plan, 0);
    if (!is_float(output->type) && output->type != OC_UINT8 && output->type != OC_INT8)
        return 0;
    const oc_tensor *input = oc_plan_input(plan, 0);
    bool batched = input && input->rank > 1 && input->shape[0] == output->shape[0];
    int64_t classes = 0;
    for (int axis = batched; axis < output->rank; axis++) {
        if (output->shape[axis] == 1)
            continue;
        if (classes)
            return 0;
        classes = output->shape[axis];
    }
    return oc_tensor_count(output) > 0 ? classes : 0;
}

static void destroy_labels(void *labels) {
    oc_labels_destroy(labels);
}

// Null, with a message in `problem`, unless there is a label for each class. One too many or too
// few usually shifts them all.
static const oc_labels *read_labels(const char *path, const char *text, int64_t classes,
                                    const char **problem) {
    oc_error error;
    oc_labels *labels = path ? oc_labels_load(path, &error) : oc_labels_parse(text, &error);
    at_finish(destroy_labels, labels);
    if (!labels)
        *problem = formatted("%s", error.message);
    else if (classes && labels->count != classes)
        *problem = formatted("%s has %d labels, but the model has %" PRId64 " classes",
                             path ? printable(path) : "the metadata", labels->count, classes);
    return *problem ? NULL : labels;
}

const oc_labels *find_labels(const model *loaded, int64_t classes) {
    const char *path = option_text(loaded->given, OPTION_LABELS);
    const char *text = oc_graph_metadata(loaded->graph, "labels");
    const char *problem = NULL;
    const oc_labels *labels = path || text ? read_labels(path, text, classes, &problem) : NULL;
    const char *unread = oc_graph_metadata(loaded->graph, "unread_labels");
    if (unread && !path)
        problem = formatted("%s is compressed or missing in its archive; unzip it for --labels",
                            printable(unread));
    if (problem && path)
        fail(EXIT_BAD_INPUT, "%s", problem);
    if (problem)
        warn_user(formatted("the model's own labels are not used: %s", problem));
    return labels;
}

classifier find_classifier(const model *loaded, const oc_plan *plan) {
    classifier found = {.classes = count_classes(loaded, plan)};
    found.score_count = found.classes ? oc_tensor_count(oc_plan_output(plan, 0)) : 0;
    bool has_file = loaded->given->options & OPTION(LABELS);
    if (found.classes || has_file)
        found.labels = find_labels(loaded, found.classes);
    if (has_file && !found.classes)
        warn_user("the model is not a classifier or a detector, so --labels changes nothing");
    return found;
}

static bool is_better(double score, double other) {
    return score > other || (isnan(other) && !isnan(score));
}

// For display: scores outside 0..1 are taken for logits.
static void apply_softmax(ranking *top, const oc_tensor *scores, int64_t classes) {
    double highest = top->best[0].score;
    double sum = 0;
    bool probabilities = true;
    for (int64_t i = 0; i < classes; i++) {
        double score = oc_tensor_element(scores, i);
        probabilities &= score >= 0 && score <= 1.001; // a sum may round up
        sum += exp(score - highest);
    }
    top->softmax = is_float(scores->type) && !probabilities && isfinite(sum);
    for (int i = 0; i < top->count && top->softmax; i++)
        top->best[i].score = exp(top->best[i].score - highest) / sum;
}

ranking rank_classes(const classifier *found, const oc_tensor *output) {
    ranking top = {0};
    if (!found->classes || oc_tensor_count(output) != found->score_count)
        return top;
    oc_tensor scores = dequantised(output);
    for (int64_t index = 0; index < found->classes; index++) {
        double score = oc_tensor_element(&scores, index);
        int place = top.count;
        for (; place > 0 && is_better(score, top.best[place - 1].score); place--)
            if (place < MOST_RANKED)
                top.best[place] = top.best[place - 1];
        if (place == MOST_RANKED)
            continue;
        top.best[place].index = index;
        top.best[place].label = found->labels ? found->labels->names[index] : NULL;
        top.best[place].score = score;
        top.count += top.count < MOST_RANKED;
    }
    apply_softmax(&top, &scores, found->classes);
    return top;
}
