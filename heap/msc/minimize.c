/* heapmin: giving free space at the top of each region back to the system. */
#include "msc/internal.h"

/* No block is this large, so a search for it merges every run of free blocks. */
#define UNOBTAINABLE 0xFFFEU

static void trim(msc_region_ptr region, uint16_t last)
{
    /* The end marker may replace the free block, unless that is the region's only one. */
    uint32_t top = (uint32_t)last + (last == region->first ? MSC_EMPTY_SIZE : MSC_HEADER_SIZE);

    top = (top + MSC_PARAGRAPH_MASK) & ~(uint32_t)MSC_PARAGRAPH_MASK;
    if (top < msc_top(region) && heap16_msc_resize(region, top))
        heap16_msc_close(region, last, (uint16_t)top);
}

static int minimize(msc_heap_ptr heap, uint16_t segment)
{
    uint32_t next = heap->head;

    if (msc_is_510())
        return -1;
    while (next != 0) {
        msc_region_ptr region = (msc_region_ptr)next;
        uint16_t last;

        next = region->next;
        if (!msc_matches(region, segment))
            continue;
        region->rover = region->first;
        (void)heap16_msc_scan(region, UNOBTAINABLE);
        last = heap16_msc_last(region);
        if (!(msc_word(region, last) & MSC_FREE) || !(msc_flags(region) & MSC_FLAG_OWNED))
            continue;
        if (last == region->first && heap == &heap16_msc_far)
            heap16_msc_release(heap, region);
        else
            trim(region, last);
    }
    heap->current = heap->head;
    return 0;
}

int heap16_msc_nheapmin(void)
{
    return minimize(&heap16_msc_near, MSC_ANY_SEGMENT);
}

int heap16_msc_fheapmin(void)
{
    return minimize(&heap16_msc_far, MSC_ANY_SEGMENT);
}

int heap16_msc_bheapmin(unsigned segment)
{
    return minimize(&heap16_msc_based, segment);
}
