/* Based heaps. All of them are regions of one list, and a call works on those in its segment. */
#include "msc/internal.h"

static void __far *pointer_to(uint16_t segment, uint16_t block)
{
    return block != HEAP16_MSC_NULLOFF ? far_make(segment, block) : NULL;
}

static uint16_t offset_of(const void __far *block)
{
    return block != NULL ? far_offset(block) : HEAP16_MSC_NULLOFF;
}

static void __far *based_block(uint16_t segment, uint16_t size)
{
    if (segment == HEAP16_MSC_NULLSEG || size > HEAP16_MSC_HEAP_MAXREQ)
        return NULL;
    return heap16_msc_allocate(&heap16_msc_based, segment, msc_even(size));
}

unsigned heap16_msc_bheapseg(unsigned size)
{
    if (msc_is_510() || size == 0 || size > HEAP16_MSC_HEAP_MAXREQ)
        return HEAP16_MSC_NULLSEG;
    return far_segment(heap16_msc_new_segment(&heap16_msc_based, size));
}

/* The oldest region in a segment is the one that owns it. */
static msc_region_ptr newest_in(uint16_t segment)
{
    msc_region_ptr newest = NULL;
    msc_region_ptr region;

    for (region = msc_head(&heap16_msc_based); region != NULL; region = msc_next(region)) {
        if (far_segment(region) == segment)
            newest = region;
    }
    return newest;
}

int heap16_msc_bfreeseg(unsigned segment)
{
    msc_region_ptr region;
    int result = -1;

    while ((region = newest_in(segment)) != NULL) {
        heap16_msc_release(&heap16_msc_based, region);
        result = 0;
    }
    return result;
}

int heap16_msc_bheapadd(unsigned segment, unsigned offset, unsigned size)
{
    if (newest_in(segment) == NULL)
        return -1;
    return heap16_msc_donate(&heap16_msc_based, far_make(segment, offset), size);
}

unsigned heap16_msc_bmalloc(unsigned segment, unsigned size)
{
    return offset_of(based_block(segment, size));
}

unsigned heap16_msc_bcalloc(unsigned segment, unsigned count, unsigned size)
{
    return offset_of(heap16_msc_allocate_zeroed(based_block, segment, count, size));
}

unsigned heap16_msc_brealloc(unsigned segment, unsigned block, unsigned size)
{
    return offset_of(heap16_msc_reallocate(based_block, segment, pointer_to(segment, block), size));
}

unsigned heap16_msc_bexpand(unsigned segment, unsigned block, unsigned size)
{
    return offset_of(heap16_msc_fexpand(pointer_to(segment, block), size));
}

void heap16_msc_bfree(unsigned segment, unsigned block)
{
    heap16_msc_ffree(pointer_to(segment, block));
}

unsigned heap16_msc_bmsize(unsigned segment, unsigned block)
{
    return heap16_msc_fmsize(far_make(segment, block));
}
