// For each key from 0 up, finds the last entry of a sorted row that has it, or gives -1.
#include "kernel/gather.kernel.h"
#include "ops/sort/sort.kernel.h"

static inline uint gather_element(const find_key_params *p, int index) {
    int row = index / p->length;
    int key = index % p->length;
    int last = p->sorted.layout.inner - 1;
    int found = 0;
    for (int turn = 1; turn <= p->halvings; turn++) {
        int further = min(found + (1 << (p->halvings - turn)), last);
        uint4 probed = load_bits4(&p->sorted, row, 0, further);
        found = (int)probed[ENTRY_KEY] <= key ? further : found;
    }
    uint4 entry = load_bits4(&p->sorted, row, 0, found);
    if ((int)entry[ENTRY_KEY] != key)
        return 0xffffffffu;
    return p->gives_position != 0 ? entry[ENTRY_POSITION] : (uint)found;
}

#include "kernel/entry_element.kernel.h"
