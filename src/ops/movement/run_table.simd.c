// Where runs are short, a table gives each source. Groups share one where they can.
#include "ops/movement/runs.micro.h"

enum {
    SHORT_RUN = 12,
    SHORT_RUN_OF_QUADS = 128, // if the table is shared, and so stays in cache
    SAMPLES = 32,
    MOST_ENTRIES = 4 << 20,
};

static bool has_short_runs(const runs_job *runs, tensor_layout layout, int length) {
    int line = layout.inner > 1 ? layout.inner : layout.channels;
    int64_t elements = (int64_t)layout.outer * layout.channels * layout.inner;
    int short_ones = 0;
    for (int64_t sample = 0; sample < SAMPLES; sample++) {
        int index = (int)(sample * 2654435761u % elements);
        int count = find_run(runs, index, line - index % line).count;
        // The second run is a whole one.
        if (index + count < elements)
            count = (int)oc_max(count,
                                find_run(runs, index + count, line - (index + count) % line).count);
        short_ones += count < length;
    }
    return short_ones > SAMPLES / 2;
}

// Null unless each group reads what the first does, a fixed way further on in memory.
static ptrdiff_t *find_shifts(const runs_job *runs, oc_scope *scope, tensor_layout layout) {
    const void *params = runs->job.call->params;
    locate_function *locate = runs->finder.locate;
    if (!runs->finder.is_separable || layout.inner < SHORT_RUN ||
        (layout.channels % 4 != 0 && layout.channels > 4 && !runs->finder.keeps_quads))
        return NULL;
    int pixel = 0;
    for (source_run first; (first = locate(params, pixel, layout.inner - pixel)).input < 0;)
        if ((pixel += first.count) >= layout.inner)
            return NULL;
    tensor_layout stored = runs->inputs[0].layout;
    if (stored.outer > 1 && stored.channels % 4 != 0)
        return NULL;
    int64_t period = stored.inner == 1 ? 1 : 4 * (int64_t)stored.inner;
    ptrdiff_t *shifts = OC_NEW(scope, ptrdiff_t, (size_t)layout.outer * runs->job.grid.groups);
    for (int row = 0; row < layout.outer * layout.channels; row++) {
        int channel = row % layout.channels;
        source_run own = locate(params, row * layout.inner + pixel, 1);
        source_run first = locate(params, channel % 4 * layout.inner + pixel, 1);
        ptrdiff_t bytes = (ptrdiff_t)(own.index - first.index) * runs->decoders[0].element_bytes;
        ptrdiff_t *shift = &shifts[row / layout.channels * runs->job.grid.groups + channel / 4];
        if (own.input < 0 || first.input < 0 || (own.index - first.index) % period != 0 ||
            (channel % 4 != 0 && bytes != *shift))
            return NULL;
        *shift = bytes;
    }
    return shifts;
}

// The entries of `count` elements from `first` on, or with a negative one as many for zeros.
static void list_sources(const runs_job *runs, int first, int count, uint *entries,
                         ptrdiff_t step) {
    for (int done = 0; done < count;) {
        lane_run run = {FILLED + 1, count, runs->starts[FILLED + 1], 0, 0, 0};
        if (first >= 0)
            run = find_run(runs, first + done, count - done);
        for (int i = 0; i < run.count; i++, done++)
            entries[done * step] =
                (uint)run.input << OFFSET_BITS |
                (uint)(run.address - runs->starts[run.input] +
                       offset_in(runs, &run, i) * runs->decoders[run.input].element_bytes);
    }
}

static void make_table(runs_job *runs, oc_scope *scope, tensor_layout layout) {
    int width = runs->width;
    ptrdiff_t lanes = round_up(layout.channels, 4);
    runs->table = OC_NEW(scope, uint, oc_layout_vectors(layout) * width);
    for (ptrdiff_t row = 0, rows; row < layout.outer * lanes; row += rows) {
        int channel = (int)(row % lanes);
        bool is_used = channel < layout.channels;
        int first = is_used ? (int)(row / lanes * layout.channels + channel) * layout.inner : -1;
        uint *entries = runs->table + row / 4 * layout.inner * width + row % 4;
        bool is_in_order = is_used && layout.inner == 1 && width == 4;
        rows = is_in_order ? layout.channels : 4 / width;
        list_sources(runs, first, is_in_order ? layout.channels : layout.inner, entries,
                     is_in_order ? 1 : width);
    }
}

void consider_table(runs_job *runs, oc_scope *scope, tensor_layout layout) {
    if (!runs->finder.is_slow && !has_short_runs(runs, layout, SHORT_RUN_OF_QUADS))
        return;
    ptrdiff_t *shifts = find_shifts(runs, scope, layout);
    tensor_layout listed =
        shifts ? (tensor_layout){1, (int)oc_min(layout.channels, 4), layout.inner} : layout;
    bool pays = shifts && (runs->finder.is_slow || runs->finder.keeps_quads);
    if (oc_layout_vectors(listed) * runs->width > MOST_ENTRIES ||
        !(pays || has_short_runs(runs, layout, SHORT_RUN)))
        return;
    make_table(runs, scope, listed);
    runs->shifts = shifts;
    runs->job.method = "table";
    runs->job.cycles *= 2;
}
