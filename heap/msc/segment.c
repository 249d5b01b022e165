/* Making and releasing the segments of 6.00's far and based heaps. */
#include "msc/internal.h"

#include "os/os.h"

msc_region_ptr heap16_msc_new_segment(msc_heap_ptr heap, uint16_t size)
{
    uint16_t bytes = msc_region_size_for(size);
    uint16_t segment = heap16_msc_get_segment(bytes != 0 ? bytes : MSC_SEGMENT_SIZE);

    if (segment == 0)
        return NULL;
    return heap16_msc_adopt(heap, far_make(segment, 0), bytes, MSC_FLAG_OWNED);
}

void heap16_msc_release(msc_heap_ptr heap, msc_region_ptr region)
{
    uint32_t previous = msc_descriptor_of(region)->previous;

    if (previous != 0)
        ((msc_region_ptr)previous)->next = region->next;
    else
        heap->head = region->next;
    if (region->next != 0)
        msc_descriptor_of(msc_next(region))->previous = previous;
    if (heap->current == (uint32_t)region)
        heap->current = heap->head;
    if (msc_descriptor_of(region)->flags & MSC_FLAG_OWNED)
        heap16_os_return(far_segment(region));
}
