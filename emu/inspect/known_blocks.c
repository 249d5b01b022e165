/* The blocks that a survey learns of from the tracker or from a dump, rather than by walking. */
#include <stdlib.h>

#include "alloc/regions.h"
#include "inspect/survey.h"

/* A header and rounding, between two blocks that are neighbours. */
#define MOST_OVERHEAD 32U

static const char kept_key;

static void free_list(void *list)
{
    free(((block_list *)list)->items);
}

block_list *survey_kept_blocks(emu16 *m)
{
    block_list *kept = machine_attached(m, &kept_key);
    return kept != NULL ? kept : machine_attach(m, &kept_key, sizeof *kept, free_list);
}

/* A heap block that holds a pool is left out, as the pool's own blocks are listed. */
static bool is_worth_listing(const tracker *t, const region *r)
{
    if (r->level < LEVEL_HEAP || r->extent < larger(r->room, 1))
        return false;
    if (r->level == LEVEL_POOL)
        return true;
    const region *inner =
        t->users.count != 0 ? catalog_after(&t->catalog, LEVEL_POOL, r->start) : NULL;
    return r->state == REGION_LIVE ? inner == NULL || inner->start - r->start >= r->extent
                                   : (r->flags & REGION_HELD) != 0;
}

bool survey_knows_a_heap(emu16 *m)
{
    bool has_one = false;
    for (const heap_kind *const *heap = machine_heaps(m); *heap != NULL; heap++) {
        for (size_t i = 0; i < COUNT_OF((*heap)->walkers); i++) {
            const char *root = (*heap)->walkers[i].roots[0];
            has_one |= root != NULL && machine_has_symbol(m, root, NULL);
        }
    }
    return has_one;
}

/* A walker shows its heap's holes itself. On Win16 one needs no symbols to start from. */
static bool has_walker(emu16 *m)
{
    return emu16_target_of(m) != EMU16_TARGET_DOS || survey_knows_a_heap(m);
}

/* In a heap of unknown format, a hole is what is left of a row of freed blocks. */
static bool list_holes(const tracker *t, block_list *known)
{
    bool is_whole = true;
    emu16_block *hole = NULL;
    location reach = 0;
    CATALOG_EACH (r, &t->catalog, LEVEL_HEAP, 0, UINT32_MAX) {
        const region *parent = regions_parent(t, LEVEL_HEAP, r->start);
        if (r->state == REGION_LIVE || (r->flags & REGION_HELD) || parent == NULL ||
            r->start + r->extent > parent->start + parent->room) {
            hole = NULL;
            continue;
        }
        if (hole == NULL || r->start > reach || hole->address < parent->start) {
            const bool is_cut = r->start != location_of(t, r->pointer);
            const emu16_far pointer = is_cut ? t->space->pointer_to(r->start) : r->pointer;
            is_whole = is_whole &&
                       ARRAY_PUSH(known, (emu16_block){.pointer = pointer, .address = r->start});
            if (!is_whole)
                break;
            hole = &known->items[known->count - 1];
        }
        hole->size = r->start + r->extent - hole->address;
        reach = r->start + r->extent + r->redzone + MOST_OVERHEAD;
    }
    return is_whole;
}

bool survey_list_known(emu16 *m, block_list *known)
{
    const block_list *kept = machine_attached(m, &kept_key);
    bool is_whole = true;
    for (size_t i = 0; kept != NULL && i < kept->count; i++)
        is_whole &= ARRAY_PUSH(known, kept->items[i]);
    const tracker *t = tracker_of(m);
    for (uint32_t number = 1;
         t != NULL && !t->state->is_full && number < catalog_number_limit(&t->catalog); number++) {
        const region *r = &t->catalog.regions[number];
        emu16_block block = {
            .pointer = r->pointer, .size = r->size, .used = r->state == REGION_LIVE};
        if (is_worth_listing(t, r) &&
            (block.used || regions_parent(t, r->level, r->start) != NULL) &&
            t->space->resolve(m, r->start, 1, &block.address) != 0)
            is_whole &= ARRAY_PUSH(known, block);
    }
    return is_whole && (t == NULL || t->state->is_full || has_walker(m) || list_holes(t, known));
}
