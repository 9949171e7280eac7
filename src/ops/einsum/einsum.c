// Einsum, as matrix products of one pair of operands after another.
#include "ops/conv/conv.h"
#include "ops/elementwise/elementwise.h"
#include "ops/reduce/reduce.h"

#include <string.h>

// The axes under an ellipsis have the first labels, aligned at the end; letters follow in the order
// of ASCII, which is that of an output that is not spelled out.
static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
enum {
    FIRST_LETTER = OC_MAX_RANK,
    LABEL_COUNT = FIRST_LETTER + sizeof letters - 1,
};

typedef uint64_t label_set;

typedef struct label_list {
    int count;
    int items[LABEL_COUNT];
} label_list;

// No label stands twice, and no axis has size 1: such an axis broadcasts, as if it were not there.
typedef struct operand {
    oc_view view;
    label_list labels;
} operand;

typedef struct equation {
    oc_builder *builder;
    const char *text;
    int sizes[LABEL_COUNT];
    int uses[LABEL_COUNT];
} equation;

static label_set set_of(const label_list *labels) {
    label_set set = 0;
    for (int i = 0; i < labels->count; i++)
        set |= (label_set)1 << labels->items[i];
    return set;
}

static void append_among(label_list *list, const label_list *labels, label_set wanted) {
    for (int i = 0; i < labels->count; i++)
        if (wanted >> labels->items[i] & 1)
            list->items[list->count++] = labels->items[i];
}

static int position_of(const label_list *labels, int label) {
    for (int i = 0; i < labels->count; i++)
        if (labels->items[i] == label)
            return i;
    return -1;
}

static _Noreturn void refuse(const equation *job, const char *reason) {
    OC_INVALID_MODEL(job->builder, "its equation \"%.200s\" %s", job->text, reason);
}

// An ellipsis stands for `hidden` axes.
static label_list read_term(const equation *job, const char *term, size_t length, int hidden) {
    label_list labels = {0};
    for (size_t i = 0; i < length; i++) {
        const char *letter = strchr(letters, term[i]);
        if (labels.count > 2 * OC_MAX_RANK)
            refuse(job, "has a term with too many axes");
        if (letter) {
            labels.items[labels.count++] = FIRST_LETTER + (int)(letter - letters);
        } else if (!strncmp(term + i, "...", 3) && hidden >= 0) {
            for (; hidden > 0; hidden--)
                labels.items[labels.count++] = FIRST_LETTER - hidden;
            hidden = -1;
            i += 2;
        } else {
            refuse(job, "is malformed");
        }
    }
    return labels;
}

static operand read_operand(equation *job, const char *term, size_t length, oc_view view) {
    int hidden = view.shape.rank - read_term(job, term, length, 0).count;
    label_list labels = read_term(job, term, length, hidden > 0 ? hidden : 0);
    if (labels.count != view.shape.rank)
        refuse(job, oc_format(job->builder->scope, "does not fit the shape %s",
                              oc_shape_text(job->builder, view.shape)));
    operand result = {.view = {.storage = view.storage, .offset = view.offset}};
    for (int axis = 0; axis < labels.count; axis++) {
        int label = labels.items[axis];
        int size = view.shape.size[axis];
        if (size != view.shape.size[position_of(&labels, label)] ||
            (size != 1 && job->sizes[label] != 1 && size != job->sizes[label]))
            refuse(job, "gives one label to axes of different sizes");
        job->uses[label]++;
        if (size == 1)
            continue;
        int own = position_of(&result.labels, label);
        if (own < 0)
            result.labels.items[own = result.labels.count++] = label;
        result.view.shape.size[own] = job->sizes[label] = size;
        result.view.stride[own] += view.stride[axis]; // a diagonal, if the label stands twice
    }
    result.view.shape.rank = result.labels.count;
    return result;
}

static label_list read_output(const equation *job, const char *term) {
    label_list labels = {0};
    for (int label = 0; label < (term ? FIRST_LETTER : LABEL_COUNT); label++)
        if (job->uses[label] == 1 || (label < FIRST_LETTER && job->uses[label]))
            labels.items[labels.count++] = label;
    if (term)
        labels = read_term(job, term, strlen(term), labels.count);
    for (int i = 0; i < labels.count; i++)
        if (!job->uses[labels.items[i]] || position_of(&labels, labels.items[i]) != i)
            refuse(job, "has an output label that stands twice or in no input");
    return labels;
}

static oc_shape shape_of(const equation *job, const label_list *labels, label_set among) {
    int64_t sizes[LABEL_COUNT] = {0};
    for (int i = 0; i < labels->count; i++)
        sizes[i] = among >> labels->items[i] & 1 ? job->sizes[labels->items[i]] : 1;
    return oc_make_shape(job->builder, labels->count, sizes);
}

// Its axes in the order of `labels`, with size 1 for those that it lacks.
static oc_view in_order(const equation *job, const operand *source, const label_list *labels) {
    oc_view view = source->view;
    view.shape = shape_of(job, labels, set_of(&source->labels));
    for (int i = 0; i < labels->count; i++) {
        int axis = position_of(&source->labels, labels->items[i]);
        view.stride[i] = axis < 0 ? 0 : source->view.stride[axis];
    }
    return view;
}

static operand summed(const equation *job, operand source, label_set kept) {
    unsigned axes = 0;
    for (int axis = 0; axis < source.labels.count; axis++)
        axes |= (unsigned)!(kept >> source.labels.items[axis] & 1) << axis;
    if (!axes)
        return source;
    source.view = oc_reduce(job->builder, oc_operation_for(OP_ADD, oc_type_of(source.view)),
                            source.view, axes);
    operand result = {0};
    append_among(&result.labels, &source.labels, kept);
    result.view = in_order(job, &source, &result.labels);
    return result;
}

// [batch, first, second], where each is a run of labels.
static oc_view as_matrices(const equation *job, const operand *source, const label_list *runs[3]) {
    label_list all = {0};
    int64_t sizes[3];
    for (int i = 0; i < 3; i++) {
        append_among(&all, runs[i], UINT64_MAX);
        sizes[i] = oc_count(shape_of(job, runs[i], UINT64_MAX));
    }
    return oc_reshape(job->builder, in_order(job, source, &all),
                      oc_make_shape(job->builder, 3, sizes));
}

static operand contract(const equation *job, operand a, operand b, label_set kept) {
    oc_builder *builder = job->builder;
    a = summed(job, a, kept | set_of(&b.labels));
    b = summed(job, b, kept | set_of(&a.labels));
    label_set shared = set_of(&a.labels) & set_of(&b.labels);
    label_list batch = {0}, rows = {0}, depth = {0}, columns = {0};
    append_among(&batch, &a.labels, shared & kept);
    append_among(&rows, &a.labels, ~shared);
    append_among(&depth, &a.labels, shared & ~kept);
    append_among(&columns, &b.labels, ~shared);
    operand result = {.labels = batch};
    append_among(&result.labels, &rows, UINT64_MAX);
    append_among(&result.labels, &columns, UINT64_MAX);
    if (depth.count == 0) {
        result.view = oc_apply(builder, OP_MULTIPLY, in_order(job, &a, &result.labels),
                               in_order(job, &b, &result.labels));
        return result;
    }
    oc_view left = as_matrices(job, &a, (const label_list *[]){&batch, &rows, &depth});
    oc_view right = as_matrices(job, &b, (const label_list *[]){&batch, &depth, &columns});
    result.view = oc_reshape(builder, oc_multiply_matrices(builder, left, right),
                             shape_of(job, &result.labels, UINT64_MAX));
    return result;
}

static char *without_spaces(oc_scope *scope, const char *text) {
    char *copy = OC_NEW(scope, char, strlen(text) + 1);
    for (char *end = copy; *text; text++)
        if (*text != ' ')
            *end++ = *text;
    return copy;
}

static void lower_einsum(const oc_lowering *op) {
    oc_scope *scope = op->builder->scope;
    const oc_attribute *attribute = oc_attribute_of(op, "equation", OC_ATTRIBUTE_TEXTS);
    if (!attribute || attribute->count != 1)
        OC_INVALID_MODEL(op->builder, "it has no equation");
    equation job = {.builder = op->builder, .text = attribute->texts[0]};
    for (int label = 0; label < LABEL_COUNT; label++)
        job.sizes[label] = 1;
    char *term = without_spaces(scope, job.text);
    char *arrow = strstr(term, "->");
    if (arrow)
        *arrow = '\0';

    oc_type type = oc_type_of(oc_input(op, 0));
    int count = op->input_count;
    operand *operands = OC_NEW(scope, operand, count);
    for (int i = 0; i < count; i++) {
        size_t length = strcspn(term, ",");
        if ((term[length] == ',') != (i < count - 1) || oc_type_of(oc_input(op, i)) != type)
            refuse(&job, "needs one input for each term, all of one type");
        operands[i] = read_operand(&job, term, length, op->inputs[i]);
        term += length + 1;
    }
    label_list output = read_output(&job, arrow ? arrow + 2 : NULL);

    // What is still needed after each operand.
    label_set *kept = OC_NEW(scope, label_set, count);
    kept[count - 1] = set_of(&output);
    for (int i = count - 1; i > 0; i--)
        kept[i - 1] = kept[i] | set_of(&operands[i].labels);
    operand result = summed(&job, operands[0], kept[0]);
    for (int i = 1; i < count; i++)
        result = contract(&job, result, operands[i], kept[i]);
    op->outputs[0] = in_order(&job, &result, &output);
}

const oc_operator oc_einsum_operators[] = {
    {"Einsum", lower_einsum, {0}},
    {0},
};
