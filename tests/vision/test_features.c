// The C calls for cascades, SURF and the matcher.
#include "support/driver_fixture.h"

#include <ocellus/features.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SIDE = 129
};

// Seeded blobs, turned by a quarter if asked.
static oc_image draw_blobs(uint8_t pixels[SIDE * SIDE], int count, bool is_turned) {
    for (int i = 0; i < SIDE * SIDE; i++) {
        int x = is_turned ? i / SIDE : i % SIDE;
        int y = is_turned ? SIDE - 1 - i % SIDE : i / SIDE;
        unsigned short seed[3] = {5, 6, 7};
        double level = 128;
        for (int blob = 0; blob < count; blob++) {
            double across = x - 20 - 89 * erand48(seed);
            double down = y - 20 - 89 * erand48(seed);
            double sigma = 2.5 + 2 * erand48(seed);
            level +=
                (blob % 2 ? 90 : -90) * exp((across * across + down * down) / (-2 * sigma * sigma));
        }
        pixels[i] = (uint8_t)fmin(fmax(level, 0), 255);
    }
    return (oc_image){.format = OC_PIXELS_GREY,
                      .width = SIDE,
                      .height = SIDE,
                      .data = pixels,
                      .bytes = (size_t)SIDE * SIDE};
}

static oc_plan *run_once(oc_device *device, const oc_stage *outputs, int count,
                         const oc_image *images, int image_count) {
    oc_error error = {0};
    oc_graph *graph = oc_pipeline_finish(outputs, count, &error);
    assert_ok(error.status, error);
    oc_plan *plan = oc_plan_create(device, graph, NULL, &error);
    assert_ok(error.status, error);
    oc_graph_destroy(graph);
    assert_int_equal(oc_plan_needed_capacity(plan, 0), -1);
    for (int i = 0; i < image_count; i++)
        assert_ok(oc_plan_bind_image(plan, i, &images[i], &error), error);
    assert_ok(oc_plan_run(plan, &error), error);
    return plan;
}

static void a_full_list_is_an_error_but_a_single_call_makes_room(void **state) {
    (void)state;
    static const oc_cascade_node node = {{{0, 0, 4, 4, 1}}, .next = {1, 1}, .score = {1, 1}};
    oc_cascade passes_all = {false, 20, 20, &(oc_cascade_stage){1, 0}, 1, &node, 1};
    oc_detect_params params = {.cascade = &passes_all, .neighbours = OC_UNGROUPED, .capacity = 7};
    uint8_t pixels[SIDE * SIDE];
    oc_image image = draw_blobs(pixels, 3, false);
    oc_device *device = open_test_device("reference");
    oc_stage outputs[OC_DETECT_OUTPUTS];
    oc_then_detect(oc_pipeline_begin(&image), &params, outputs);
    oc_plan *plan = run_once(device, outputs, OC_DETECT_OUTPUTS, &image, 1);
    oc_error error = {0};
    oc_detections *found = oc_image_detect(device, &image, &params, &error);
    assert_ok(error.status, error);
    assert_true(found->count > 7);
    assert_int_equal(found->count, oc_plan_needed_capacity(plan, 0));
    assert_null(oc_plan_detections(plan, 0, &error));
    assert_non_null(strstr(error.message, "capacity is 7"));
    assert_null(oc_plan_keypoints(plan, 0, &error));
    assert_null(oc_plan_detections(plan, 1, &error));

    passes_all.node_count = 2;
    passes_all.stage_count = 0;
    assert_null(oc_image_detect(device, &image, &params, &error));
    assert_null(oc_image_detect(device, &image, NULL, &error));
    assert_non_null(strstr(error.message, "no stages"));
    oc_detections_destroy(found);
    oc_plan_destroy(plan);
    oc_device_close(device);
}

static oc_keypoints seeded_descriptors(int count, int length, unsigned short seed[3]) {
    float *values = calloc((size_t)count * length + 1, sizeof *values);
    for (float *row = values; row < values + (size_t)count * length; row += length) {
        float norm = 0;
        for (int i = 0; i < length; i += 13) // so few that the distances vary
            norm = hypotf(norm, row[i] = (float)erand48(seed) - 0.5f);
        for (int i = 0; i < length; i++)
            row[i] /= norm;
    }
    return (oc_keypoints){count, NULL, length, values};
}

static void check_matches(oc_device *device, int query_count, int candidate_count, int length) {
    unsigned short seed[3] = {1, query_count, candidate_count};
    oc_keypoints queries = seeded_descriptors(query_count, length, seed);
    oc_keypoints candidates = seeded_descriptors(candidate_count, length, seed);
    oc_error error = {0};
    oc_matches *found =
        oc_keypoints_match(device, &queries, &candidates, &(oc_match_params){0.85f}, &error);
    assert_ok(error.status, error);
    const oc_match *next = found->items;
    for (int query = 0; query < query_count; query++) {
        oc_match best = {query, -1, INFINITY};
        float second = INFINITY;
        for (int candidate = 0; candidate < candidate_count; candidate++) {
            float distance = 0;
            for (int i = 0; i < length; i++)
                distance = hypotf(distance, queries.descriptors[query * length + i] -
                                                candidates.descriptors[candidate * length + i]);
            second = fminf(second, fmaxf(distance, best.distance));
            best = distance < best.distance ? (oc_match){query, candidate, distance} : best;
        }
        bool is_listed = next < found->items + found->count && next->query == query;
        float margin = candidate_count < 2 ? -1 : 0.85f * second - best.distance;
        assert_true(is_listed ? margin > -2e-3f : margin < 2e-3f);
        if (is_listed) {
            assert_int_equal(next->candidate, best.candidate);
            assert_float_equal(next->distance, best.distance, 2e-3f);
            next++;
        }
    }
    assert_ptr_equal(next, found->items + found->count);
    assert_int_equal(found->count > 0, query_count > 0 && candidate_count > 1);
    oc_matches_destroy(found);
    free((void *)queries.descriptors);
    free((void *)candidates.descriptors);
}

static void the_matcher_agrees_with_a_plain_search(void **state) {
    (void)state;
    oc_device *device = open_test_device("reference");
    const int sizes[][3] = {{0, 5, 64},   {5, 0, 64},   {9, 1, 64},
                            {30, 2, 128}, {70, 33, 64}, {41, 700, 128}};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        check_matches(device, sizes[i][0], sizes[i][1], sizes[i][2]);
    oc_device_close(device);
}

#ifdef OC_WITHOUT_SURF
static void surf_is_refused(void **state) {
    (void)state;
    uint8_t pixels[SIDE * SIDE];
    oc_image image = draw_blobs(pixels, 3, false);
    oc_error error;
    assert_null(oc_image_surf(NULL, &image, NULL, NULL, &error));
    assert_int_equal(error.status, OC_UNSUPPORTED);
}
#else
// Other engines' GPU code found nothing on one driver, and a varying count on another.
static void twenty_runs_find_the_same_keypoints(void **state) {
    (void)state;
    uint8_t pixels[SIDE * SIDE];
    oc_image image = draw_blobs(pixels, 5, false);
    oc_device *device = open_test_device("gles");
    oc_keypoints *first = NULL;
    for (int run = 0; run < 20; run++) {
        oc_error error = {0};
        oc_keypoints *found = oc_image_surf(device, &image, NULL, NULL, &error);
        assert_ok(error.status, error);
        first = first ? first : found;
        assert_true(found->count >= 5);
        assert_int_equal(found->count, first->count);
        assert_memory_equal(found->items, first->items, found->count * sizeof(oc_keypoint));
        assert_memory_equal(found->descriptors, first->descriptors,
                            sizeof(float) * found->count * found->length);
        oc_keypoints_destroy(run ? found : NULL);
    }
    oc_keypoints_destroy(first);
    oc_device_close(device);
}

static void a_turned_picture_matches_in_single_calls_and_in_one_plan(void **state) {
    (void)state;
    uint8_t pixels[2][SIDE * SIDE];
    oc_image images[] = {draw_blobs(pixels[0], 40, false), draw_blobs(pixels[1], 40, true)};
    oc_device *device = open_test_device("reference");
    oc_error error = {0};
    oc_keypoints *before =
        oc_image_surf(device, &images[0], NULL, &(oc_surf_params){.capacity = 2}, &error);
    oc_keypoints *after = oc_image_surf(device, &images[1], NULL, NULL, &error);
    oc_matches *matches = oc_keypoints_match(device, before, after, NULL, &error);
    assert_ok(error.status, error);
    assert_true(before->count > 30 && matches->count > before->count * 0.9);
    for (const oc_match *match = matches->items; match < matches->items + matches->count; match++) {
        assert_float_equal(after->items[match->candidate].y, before->items[match->query].x, 1);
        assert_float_equal(after->items[match->candidate].x,
                           SIDE - 1 - before->items[match->query].y, 1);
    }

    oc_stage found[2][OC_SURF_OUTPUTS];
    oc_stage first = oc_pipeline_begin(&images[0]);
    oc_then_surf(first, (oc_stage){0}, NULL, found[0]);
    oc_then_surf(oc_pipeline_input(first, &images[1]), (oc_stage){0}, NULL, found[1]);
    oc_stage matched = oc_then_match(found[0][2], found[1][2], NULL);
    oc_plan *plan = run_once(device, &matched, 1, images, 2);
    const oc_tensor *rows = oc_plan_output(plan, 0);
    assert_int_equal(rows->shape[0], before->count);
    int count = 0;
    for (int64_t i = 0; i < before->count; i++)
        count += oc_tensor_element(rows, 2 * i) >= 0;
    assert_int_equal(count, matches->count);
    oc_plan_destroy(plan);
    oc_matches_destroy(matches);
    oc_keypoints_destroy(before);
    oc_keypoints_destroy(after);
    oc_device_close(device);
}
#endif

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_list_is_an_error_but_a_single_call_makes_room),
        cmocka_unit_test(the_matcher_agrees_with_a_plain_search),
#ifdef OC_WITHOUT_SURF
        cmocka_unit_test(surf_is_refused),
#else
        cmocka_unit_test(twenty_runs_find_the_same_keypoints),
        cmocka_unit_test(a_turned_picture_matches_in_single_calls_and_in_one_plan),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
