/* Windows' local heaps: one in each segment that LocalInit has prepared. */
#include "base/bits.h"
#include "inspect/walker.h"
#include "os/win16/arenas.h"

#define DATA_ALIGNMENT 4U
#define DATA_PLACES (0x10000U / DATA_ALIGNMENT)

typedef struct local_walk {
    emu16 *m;
    walk *w;
    emu16_status status;
} local_walk;

/* False if the visitor has had enough. */
static bool report_blocks(walk *w, local_heap *heap)
{
    /* KERNEL's own blocks are no allocations: they count as overhead of the next. */
    uint64_t is_own[DATA_PLACES / 64] = {0};
    unsigned tables = 0;
    for (uint16_t own = heap->info; own != 0;
         own = heap_next_table(heap, own == heap->info ? 0 : own, &tables))
        bits_fill(is_own, own / DATA_ALIGNMENT, 1, true);

    uint16_t end = heap->first;
    for (uint16_t arena = heap->first; (arena = arena_next(heap, arena)) != heap->last;) {
        arena_type type = arena_type_of(heap, arena);
        uint16_t data = arena + arena_header_size(type);
        if (!bits_are_clear(is_own, DATA_PLACES, data / DATA_ALIGNMENT, 1))
            continue;
        uint16_t overhead = data - end;
        end = arena_next(heap, arena);
        if (!walk_block(w, emu16_make_far(heap->selector, data), end - data, overhead,
                        type != ARENA_FREE))
            return false;
    }
    return true;
}

static bool walk_segment(void *context, const emu16_segment *segment)
{
    local_walk *search = context;
    local_heap heap = {0};
    if (!segment->has_local_heap || !heap_attach(&heap, search->m, segment->segment))
        return true;
    if (heap_open(&heap, true) && heap_check(&heap))
        return report_blocks(search->w, &heap);
    search->status =
        walk_damage(search->w, emu16_make_far(heap.selector, heap.damage_at), "%s", heap.damage);
    return false;
}

static emu16_status walk_local(emu16 *m, walk *w, const emu16_far *roots)
{
    (void)roots;
    if (emu16_target_of(m) != EMU16_TARGET_WIN16)
        return EMU16_OK;
    local_walk search = {m, w, EMU16_OK};
    emu16_status status = emu16_each_segment(m, walk_segment, &search);
    return status != EMU16_OK ? status : search.status;
}

const heap_kind local_heap_kind = {.walkers = {{"local", walk_local, {NULL}}}};
