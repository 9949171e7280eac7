#include "ops/filter/levels.kernel.h"
#include "ops/vision/rows.micro.h"

enum {
    PIECE_BYTES = 4096
};

// What a sample becomes is (sample & kept) | set, on each side of the level.
typedef struct mapping {
    wide_ints kept[2];
    wide_ints set[2];
} mapping;

static void map_by_level(const map_levels_params *p, const uint8_t *source, uint8_t *target,
                         ptrdiff_t length) {
    bool has_bytes = sample_bytes(&p->image) == 1;
    int level = (int)load_bits(&p->level, 0);
    uint spread = has_bytes ? 0x01010101u : 1;
    bool is_inverted = p->rule == MAP_BINARY_INVERTED || p->rule == MAP_TO_ZERO_INVERTED;
    int side = p->rule != MAP_TRUNCATE && !is_inverted; // that has the value, or stays
    mapping to = {0};
    if (p->rule < MAP_TRUNCATE)
        to.set[side] = splat_ints((int)(p->value * spread));
    else
        to.kept[side] = splat_ints(-1);
    if (p->rule == MAP_TRUNCATE)
        to.set[1] = splat_ints((int)((uint)(p->is_float ? level : max(level, 0)) * spread));
    wide_ints levels = splat_ints(has_bytes ? (int)((uint)(level & 255) * spread) : level);
    wide_ints is_always = splat_ints(has_bytes && level < 0 ? -1 : 0);
    bool is_float = p->is_float;
    for (ptrdiff_t x = 0; x < length; x += WIDE_BYTES) {
        wide_ints samples = load_ints(source + x);
        wide_ints is_above = has_bytes  ? (wide_ints)((wide_bytes)samples > (wide_bytes)levels)
                             : is_float ? (wide)samples > (wide)levels
                                        : samples > levels;
        store_ints(target + x, select_ints(is_above | is_always, (samples & to.kept[1]) | to.set[1],
                                           (samples & to.kept[0]) | to.set[0]));
    }
}

static void map_by_table(const uint8_t *table, const uint8_t *source, uint8_t *target,
                         ptrdiff_t length) {
    // Sixteen lookups of a register pay only if that is a wide one.
    for (ptrdiff_t x = 0; WIDE_QUADS > 1 && x < length; x += WIDE_BYTES) {
        wide_ints samples = load_ints(source + x);
        wide_bytes sixteens = (wide_bytes)(samples & (int)0xf0f0f0f0);
        wide_ints levels = {0};
        inline_for (int first = 0; first < BYTE_LEVELS; first += 16)
            levels |= (wide_ints)(sixteens == (uint8_t)first) &
                      pick_bytes((wide_ints)load_repeated(table + first), samples & 0x0f0f0f0f);
        store_ints(target + x, levels);
    }
    for (ptrdiff_t x = 0; WIDE_QUADS == 1 && x < length; x += 4)
        inline_for (int i = 0; i < 4; i++)
            target[x + i] = table[source[x + i]];
}

// Rows follow each other, so a part is one long row, which is cut into pieces.
static void run(const oc_job *job, const oc_part *part, char *scratch) {
    const map_levels_params *p = job->call->params;
    const tensor *output = &job->call->launch.output;
    source_rows source = open_source(&p->image, PIECE_BYTES, scratch);
    ptrdiff_t end = (part->row + part->size.rows) * source.stride;
    for (ptrdiff_t at = part->row * source.stride; at < end; at += PIECE_BYTES) {
        ptrdiff_t length = (ptrdiff_t)oc_min(end - at, PIECE_BYTES);
        uint8_t *place = byte_row(output, 0) + at;
        uint8_t *target =
            length % WIDE_BYTES ? (uint8_t *)scratch + spare_bytes(PIECE_BYTES) : place;
        if (p->rule == MAP_BY_TABLE)
            map_by_table(p->level.memory.address, source_at(&source, at), target, length);
        else
            map_by_level(p, source_at(&source, at), target, length);
        if (target != place)
            memcpy(place, target, length);
    }
    for (int y = part->row; output->layout.channels % 4 && y < part->row + part->size.rows; y++)
        clear_row_end(output, y);
}

oc_job *prepare_job(const oc_job_request *request) {
    const tensor *output = &request->call->launch.output;
    if (has_halves(request->call))
        return NULL;
    return job_over_items(request, run, output->layout.outer, row_stride(output) / 16,
                          2 * spare_bytes(PIECE_BYTES));
}
