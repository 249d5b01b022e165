/* A heap's list of regions, oldest first. */
#include "msc/internal.h"

static msc_region_ptr last_region(msc_heap_ptr heap)
{
    msc_region_ptr region = msc_head(heap);

    while (region != NULL && region->next != 0)
        region = msc_next(region);
    return region;
}

void heap16_msc_append(msc_heap_ptr heap, msc_region_ptr region, uint16_t first, uint16_t top)
{
    msc_region_ptr last = last_region(heap);

    region->first = first;
    region->rover = first;
    region->next = 0;
    heap16_msc_close(region, first, top);
    if (last != NULL)
        last->next = (uint32_t)region;
    else
        heap->head = (uint32_t)region;
    heap->current = (uint32_t)region;
}

msc_region_ptr heap16_msc_describe(msc_heap_ptr heap, msc_descriptor_ptr descriptor, uint16_t first,
                                   uint16_t top, uint16_t flags)
{
    descriptor->check = far_segment(descriptor);
    descriptor->flags = flags;
    descriptor->previous = (uint32_t)last_region(heap);
    heap16_msc_append(heap, &descriptor->region, first, top);
    return &descriptor->region;
}

msc_region_ptr heap16_msc_adopt(msc_heap_ptr heap, void __far *memory, uint16_t size,
                                uint16_t flags)
{
    uint16_t start = far_offset(memory);

    return heap16_msc_describe(heap, memory, start + sizeof(msc_descriptor), start + size, flags);
}

void heap16_msc_rewind(msc_heap_ptr heap)
{
    msc_region_ptr region;

    for (region = msc_head(heap); region != NULL; region = msc_next(region))
        region->rover = region->first;
    heap->current = heap->head;
}

static void __far *try_each(msc_heap_ptr heap, uint16_t segment, uint16_t size,
                            uint16_t (*attempt)(msc_region_ptr, uint16_t))
{
    uint32_t at = heap->current;

    do {
        msc_region_ptr region = (msc_region_ptr)at;
        uint16_t block = msc_matches(region, segment) ? attempt(region, size) : 0;

        if (block != 0) {
            heap->current = at;
            return far_make(far_segment(region), block);
        }
        at = region->next != 0 ? region->next : heap->head;
    } while (at != heap->current);
    return NULL;
}

void __far *heap16_msc_allocate(msc_heap_ptr heap, uint16_t segment, uint16_t size)
{
    void __far *block;

    if (heap->head == 0)
        return NULL;
    block = try_each(heap, segment, size, heap16_msc_search);
    return block != NULL ? block : try_each(heap, segment, size, heap16_msc_grow);
}

void __far *heap16_msc_first_block(msc_region_ptr region, uint16_t size)
{
    return region != NULL ? far_make(far_segment(region), heap16_msc_scan(region, size)) : NULL;
}

msc_region_ptr heap16_msc_find(msc_heap_ptr heap, const void __far *block)
{
    uint16_t header = msc_header_of(block);
    msc_region_ptr found = NULL;
    msc_region_ptr region;

    /* heapadd may be given a block of the same heap, so the newest match is the right one. */
    for (region = msc_head(heap); region != NULL; region = msc_next(region)) {
        if (far_segment(region) == far_segment(block) && header >= region->first &&
            header < region->end)
            found = region;
    }
    return found;
}
