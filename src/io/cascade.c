// OpenCV's cascades: those of opencv_traincascade, and the older ones of haartraining.
#include "io/xml.h"

#include <ocellus/io.h>

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum {
    LBP_WORDS = 8,
    MOST_TREE_NUMBERS = OC_MAX_STAGE_NODES * (3 + LBP_WORDS)
};

// What OpenCV takes off each stage's threshold, which is often exactly a sum of scores.
static const float stage_margin = 1e-5f;

typedef struct owned_cascade {
    oc_cascade cascade;
    oc_scope scope;
    const char *path;
} owned_cascade;

typedef struct cascade_job {
    oc_scope *scope; // lasts only while the file is read
    oc_cascade *cascade;
    OC_LIST(oc_cascade_node) features;
    OC_LIST(oc_cascade_node) nodes;
    OC_LIST(oc_cascade_stage) stages;
    double *numbers; // room for a tree
    double *leaves;
} cascade_job;

#define REFUSE(job, element, format, ...)                                                          \
    oc_throw((job)->scope, OC_INVALID, "line %ld: " format, (element)->line, __VA_ARGS__)

static void read_numbers(cascade_job *job, const oc_element *element, double *numbers, int count) {
    if (oc_element_numbers(job->scope, element, numbers, count) < count)
        REFUSE(job, element, "<%.80s> has fewer than %d numbers", element->name, count);
}

static double number_of(cascade_job *job, const oc_element *parent, const char *name) {
    double number;
    read_numbers(job, oc_child(job->scope, parent, name), &number, 1);
    return number;
}

static int32_t whole(cascade_job *job, const oc_element *element, double number) {
    if (number != floor(number) || number < INT32_MIN || number > INT32_MAX)
        REFUSE(job, element, "%g is not a whole number of 32 bits", number);
    return (int32_t)number;
}

static int32_t whole_of(cascade_job *job, const oc_element *parent, const char *name) {
    return whole(job, oc_child(job->scope, parent, name), number_of(job, parent, name));
}

static float narrowed(double number) {
    return fabs(number) <= FLT_MAX ? (float)number : INFINITY;
}

static oc_cascade_rectangle read_rectangle(cascade_job *job, const oc_element *element) {
    double numbers[5] = {0};
    read_numbers(job, element, numbers, job->cascade->is_lbp ? 4 : 5);
    int32_t fields[5];
    for (int i = 0; i < 5; i++)
        fields[i] = whole(job, element, numbers[i]);
    return (oc_cascade_rectangle){fields[0], fields[1], fields[2], fields[3], fields[4]};
}

static oc_cascade_node read_feature(cascade_job *job, const oc_element *feature) {
    oc_cascade_node node = {0};
    if (job->cascade->is_lbp) {
        node.rectangles[0] = read_rectangle(job, oc_child(job->scope, feature, "rect"));
        return node;
    }
    const oc_element *parts = oc_child(job->scope, feature, "rects");
    if (parts->children.count < 1 || parts->children.count > 3)
        REFUSE(job, parts, "a feature has %d rectangles, not 1 to 3", parts->children.count);
    for (int i = 0; i < parts->children.count; i++)
        node.rectangles[i] = read_rectangle(job, parts->children.items[i]);
    node.is_tilted = oc_find_child(feature, "tilted") && whole_of(job, feature, "tilted");
    return node;
}

static void add_node(cascade_job *job, const oc_element *element, const oc_cascade_node *node) {
    if (job->nodes.count == OC_MAX_CASCADE_NODES)
        REFUSE(job, element, "the cascade has more than %d nodes", OC_MAX_CASCADE_NODES);
    OC_PUSH(job->scope, job->nodes, *node);
}

// Where the child of the node that is added next lies among all nodes.
static int child_position(cascade_job *job, const oc_element *tree, int child, int index,
                          int count) {
    if (child <= index || child >= count)
        REFUSE(job, tree, "node %d of a tree of %d leads to node %d", index, count, child);
    return job->nodes.count - index + child;
}

// Each node is: left, right, a feature, and its threshold or codes. A side above 0 is a node, and
// any other is minus the number of a leaf.
static void read_tree(cascade_job *job, const oc_element *tree) {
    const oc_element *listed = oc_child(job->scope, tree, "internalNodes");
    int size = job->cascade->is_lbp ? 3 + LBP_WORDS : 4;
    int length = oc_element_numbers(job->scope, listed, job->numbers, MOST_TREE_NUMBERS);
    int leaves = oc_element_numbers(job->scope, oc_child(job->scope, tree, "leafValues"),
                                    job->leaves, MOST_TREE_NUMBERS);
    if (length == 0 || length % size)
        REFUSE(job, listed, "%d numbers are not nodes of %d each", length, size);
    int count = length / size;
    const double *numbers = job->numbers;
    for (int i = 0; i < count; i++, numbers += size) {
        int feature = whole(job, listed, numbers[2]);
        if (feature < 0 || feature >= job->features.count)
            REFUSE(job, listed, "there is no feature %d among %d", feature, job->features.count);
        oc_cascade_node node = job->features.items[feature];
        node.threshold = job->cascade->is_lbp ? 0 : narrowed(numbers[3]);
        for (int word = 0; job->cascade->is_lbp && word < LBP_WORDS; word++)
            node.codes[word] = (uint32_t)whole(job, listed, numbers[3 + word]);
        for (int side = 0; side < 2; side++) {
            int child = whole(job, listed, numbers[side]);
            if (child <= -leaves)
                REFUSE(job, listed, "there is no leaf %.0f among %d", 0 - numbers[side], leaves);
            node.next[side] = child > 0 ? child_position(job, listed, child, i, count)
                                        : job->nodes.count - i + count;
            node.score[side] = child > 0 ? 0 : narrowed(job->leaves[-child]);
        }
        add_node(job, listed, &node);
    }
}

static void read_old_tree(cascade_job *job, const oc_element *tree) {
    static const char *const sides[2][2] = {{"left_node", "left_val"}, {"right_node", "right_val"}};
    int count = tree->children.count;
    for (int i = 0; i < count; i++) {
        const oc_element *element = tree->children.items[i];
        oc_cascade_node node = read_feature(job, oc_child(job->scope, element, "feature"));
        node.threshold = narrowed(number_of(job, element, "threshold"));
        for (int side = 0; side < 2; side++) {
            node.next[side] = job->nodes.count - i + count;
            if (oc_find_child(element, sides[side][0]))
                node.next[side] =
                    child_position(job, element, whole_of(job, element, sides[side][0]), i, count);
            else
                node.score[side] = narrowed(number_of(job, element, sides[side][1]));
        }
        add_node(job, element, &node);
    }
}

static void read_stages(cascade_job *job, const oc_element *stages, bool is_old) {
    for (int i = 0; i < stages->children.count; i++) {
        const oc_element *stage = stages->children.items[i];
        if (is_old && oc_find_child(stage, "next") && whole_of(job, stage, "next") != -1)
            oc_throw(
                job->scope, OC_UNSUPPORTED,
                "line %ld: stages that branch, in haartraining's old format, are not supported",
                stage->line);
        const oc_element *trees = oc_child(job->scope, stage, is_old ? "trees" : "weakClassifiers");
        for (int k = 0; k < trees->children.count; k++)
            (is_old ? read_old_tree : read_tree)(job, trees->children.items[k]);
        double threshold = number_of(job, stage, is_old ? "stage_threshold" : "stageThreshold");
        OC_PUSH(job->scope, job->stages,
                (oc_cascade_stage){job->nodes.count, narrowed(threshold) - stage_margin});
    }
}

static void read_header(cascade_job *job, const oc_element *top) {
    oc_cascade *cascade = job->cascade;
    const oc_element *type = oc_child(job->scope, top, "featureType");
    cascade->is_lbp = oc_element_says(type, "LBP");
    if (!cascade->is_lbp && !oc_element_says(type, "HAAR"))
        oc_throw(job->scope, OC_UNSUPPORTED, "its features are \"%.20s\", not HAAR or LBP",
                 type->text.chars ? type->text.chars : "");
    cascade->width = whole_of(job, top, "width");
    cascade->height = whole_of(job, top, "height");
    const oc_element *features = oc_child(job->scope, top, "features");
    for (int i = 0; i < features->children.count; i++)
        OC_PUSH(job->scope, job->features, read_feature(job, features->children.items[i]));
    job->numbers = OC_NEW(job->scope, double, MOST_TREE_NUMBERS);
    job->leaves = OC_NEW(job->scope, double, MOST_TREE_NUMBERS);
}

static void load(void *context) {
    owned_cascade *owned = context;
    oc_cascade *cascade = &owned->cascade;
    cascade_job job = {.scope = oc_subscope(&owned->scope), .cascade = cascade};
    owned->scope.subject = owned->path;
    const oc_element *root = oc_read_xml(job.scope, owned->path);
    const oc_element *top = root->children.count ? root->children.items[0] : root;
    if (!oc_find_child(top, "stages"))
        oc_throw(job.scope, OC_INVALID, "is not one of OpenCV's cascades: it has no <stages>");
    const oc_element *old_size = oc_find_child(top, "size");
    if (old_size) {
        double size[2];
        read_numbers(&job, old_size, size, 2);
        cascade->width = whole(&job, old_size, size[0]);
        cascade->height = whole(&job, old_size, size[1]);
    } else {
        read_header(&job, top);
    }
    read_stages(&job, oc_find_child(top, "stages"), old_size != NULL);

    cascade->stage_count = job.stages.count;
    cascade->node_count = job.nodes.count;
    cascade->stages = job.stages.items;
    cascade->nodes = job.nodes.items;
    oc_error error;
    if (oc_cascade_check(cascade, &error) != OC_OK)
        oc_throw(job.scope, error.status, "%s", error.message);
    cascade->stages =
        oc_copy(&owned->scope, job.stages.items, job.stages.count * sizeof *cascade->stages);
    cascade->nodes =
        oc_copy(&owned->scope, job.nodes.items, job.nodes.count * sizeof *cascade->nodes);
    oc_scope_release(job.scope);
}

oc_cascade *oc_cascade_load(const char *path, oc_error *error) {
    owned_cascade *owned = calloc(1, sizeof *owned);
    if (!owned) {
        oc_fail(error, OC_OUT_OF_MEMORY, "out of memory");
        return NULL;
    }
    owned->path = path;
    if (oc_try(&owned->scope, load, owned, error) == OC_OK)
        return &owned->cascade;
    oc_cascade_destroy(&owned->cascade);
    return NULL;
}

void oc_cascade_destroy(oc_cascade *cascade) {
    owned_cascade *owned = (owned_cascade *)cascade;
    if (owned)
        oc_scope_release(&owned->scope);
    free(owned);
}
