// Picks positions of one axis by index. An index out of range is clamped, so that no input can
// make a kernel read outside its tensor.
#include "kernel/gather.kernel.h"
#include "ops/movement/movement.kernel.h"

static inline uint gather_element(const take_params *p, int index) {
    int row = index / p->inner;
    int given = (int)load_bits(&p->indices, map_index(&p->indices_map, row % p->index_count));
    int position = clamp(given < 0 ? given + p->length : given, 0, p->length - 1);
    int source = (row / p->index_count * p->length + position) * p->inner + index % p->inner;
    return load_bits(&p->data, map_index(&p->data_map, source));
}

#include "kernel/entry_element.kernel.h"
