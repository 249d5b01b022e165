/* First fit within one region. There is no free list, and free blocks merge only in a search. */
#include "msc/internal.h"

void heap16_msc_cut(uint16_t __far *header, uint16_t size)
{
    uint16_t spare = msc_size_in(*header) - size;

    *header = size;
    if (spare != 0)
        header[1 + size / 2] = (spare - MSC_HEADER_SIZE) | MSC_FREE;
}

uint16_t heap16_msc_scan(msc_region_ptr region, uint16_t size)
{
    uint16_t header = region->rover;
    uint16_t word;

    while ((word = msc_word(region, header)) != MSC_END_MARKER) {
        uint16_t after;

        if (!(word & MSC_FREE)) {
            header += word + MSC_HEADER_SIZE;
            continue;
        }
        if (word > size) {
            heap16_msc_cut(&msc_word(region, header), size);
            region->rover = msc_after(header, size);
            return header + MSC_HEADER_SIZE;
        }
        after = msc_after(header, word);
        if (msc_word(region, after) & MSC_FREE)
            msc_word(region, header) = word + MSC_HEADER_SIZE + msc_word(region, after) - MSC_FREE;
        else
            header = after;
    }
    region->rover = region->first;
    return 0;
}

uint16_t heap16_msc_search(msc_region_ptr region, uint16_t size)
{
    int wraps = region->rover != region->first;
    uint16_t block = heap16_msc_scan(region, size);

    return block == 0 && wraps ? heap16_msc_scan(region, size) : block;
}

void heap16_msc_close(msc_region_ptr region, uint16_t header, uint16_t top)
{
    uint16_t end = top - MSC_HEADER_SIZE;

    msc_word(region, header) = (end - header - MSC_HEADER_SIZE) | MSC_FREE;
    msc_word(region, end) = MSC_END_MARKER; /* in place of the free block, if that has no room */
    region->end = end;
    if (msc_has_descriptor(region))
        msc_descriptor_of(region)->size = top;
}

int heap16_msc_is_unborn(msc_region_ptr region)
{
    return (msc_flags(region) & MSC_FLAG_PREAMBLE) &&
           region->end == region->first + MSC_HEADER_SIZE;
}

uint16_t heap16_msc_entrance(msc_region_ptr region)
{
    if (!(msc_flags(region) & MSC_FLAG_PREAMBLE))
        return region->first;
    return heap16_msc_is_unborn(region) ? region->end : region->first + MSC_PREAMBLE_SIZE;
}
