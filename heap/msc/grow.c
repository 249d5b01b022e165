/* Growing a region. Its top, not the growth, is what gets rounded up to a multiple of the step. */
#include "msc/internal.h"

int heap16_msc_resize(msc_region_ptr region, uint32_t top)
{
    uint16_t flags = msc_flags(region);
    uint16_t start;

    if (!(flags & MSC_FLAG_OWNED))
        return 0;
    if (!msc_is_near(region))
        return heap16_msc_resize_segment(far_segment(region), msc_top(region), top);
    start = flags & MSC_FLAG_APART ? region->first : far_offset(msc_descriptor_of(region));
    return heap16_msc_resize_near(start, msc_top(region), top);
}

/* `mask` is the step less one. Returns the new top, or 0. */
static uint32_t try_step(msc_region_ptr region, uint32_t needed, uint16_t mask, uint32_t limit)
{
    uint32_t top = ((needed - 1) | mask) + 1;

    return top <= limit && heap16_msc_resize(region, top) ? top : 0;
}

/* The largest power of two up to _amblksiz + 1, then ever smaller ones. */
static uint32_t raise_top_510(msc_region_ptr region, uint32_t needed)
{
    uint16_t mask = 0x7FFF;
    uint32_t top = 0;

    /* A refusal may have left the segment larger than the region. This gives the excess back. */
    if (!msc_is_near(region))
        (void)heap16_msc_resize(region, msc_top(region));
    while (mask > 1 && mask > heap16_msc_amblksiz)
        mask >>= 1;
    for (; mask != 0 && top == 0; mask >>= 1)
        top = try_step(region, needed, mask, MSC_SEGMENT_SIZE - 1);
    return top;
}

/* _amblksiz rounded up to a power of two, then one paragraph. */
static uint32_t raise_top_600(msc_region_ptr region, uint32_t needed)
{
    uint16_t mask = MSC_PARAGRAPH_MASK;
    uint32_t top;

    while (mask != 0xFFFF && mask + 1 < heap16_msc_amblksiz)
        mask = mask << 1 | 1;
    top = try_step(region, needed, mask, MSC_SEGMENT_SIZE);
    return top != 0 ? top : try_step(region, needed, MSC_PARAGRAPH_MASK, MSC_SEGMENT_SIZE);
}

uint16_t heap16_msc_extend(msc_region_ptr region, uint16_t bytes)
{
    uint16_t filler = heap16_msc_lacks_filler(region) ? MSC_HEADER_SIZE + MSC_FILLER_SIZE : 0;
    uint16_t header = region->end + filler;
    uint32_t top = msc_top(region) + filler + bytes;

    top = msc_is_510() ? raise_top_510(region, top) : raise_top_600(region, top);
    if (top == 0)
        return 0;
    if (filler != 0)
        msc_word(region, region->end) = MSC_FILLER_SIZE;
    heap16_msc_close(region, header, (uint16_t)top);
    return header;
}

uint16_t heap16_msc_last(msc_region_ptr region)
{
    uint16_t after = region->first;
    uint16_t header;

    do {
        header = after;
        after = msc_after(header, msc_word(region, header));
    } while (after != region->end);
    return header;
}

uint16_t heap16_msc_grow(msc_region_ptr region, uint16_t size)
{
    uint16_t last;
    uint16_t word;
    int joins;

    /* Finding the last block takes as long as a search, so spare a full segment that. */
    if (msc_top(region) == MSC_SEGMENT_SIZE)
        return 0;
    last = heap16_msc_last(region);
    word = msc_word(region, last);
    joins = (word & MSC_FREE) && !heap16_msc_lacks_filler(region);
    if (heap16_msc_extend(region, joins ? size - msc_size_in(word) : size + MSC_HEADER_SIZE) == 0)
        return 0;
    region->rover = last;
    return heap16_msc_scan(region, size);
}
