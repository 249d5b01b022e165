/* First fit within one region. There is no free list, and free blocks merge only in a search. */
#include "msc/internal.h"

void heap16_msc_cut(uint16_t __far *header, uint16_t size)
{
    uint16_t spare = msc_size_in(*header) - size;

    *header = size;
    if (spare != 0)
        header[1 + size / 2] = (spare - MSC_HEADER_SIZE) | MSC_FREE;
}

/*
 * Returns the offset of the next block that fits, of a free one with another after it, or of the
 * end marker. Nearly all of the heap's time is spent here, and in C each step reloads the segment.
 */
uint16_t next_candidate(const uint16_t __far *header, uint16_t size);
/* clang-format off */
#pragma aux next_candidate = \
    "        jmp short look" \
    "free:   cmp ax,cx" \
    "        ja done" \
    "        inc ax" \
    "        mov si,ax" \
    "        test byte ptr es:[bx+si],1" \
    "        jnz done" \
    "step:   add bx,ax" \
    "look:   mov ax,es:[bx]" \
    "        test al,1" \
    "        jnz free" \
    "        add ax,2" /* makes the end marker 0 */ \
    "        jnz step" \
    "done:" \
    parm [es bx] [cx] value [bx] modify exact [ax bx si]
/* clang-format on */

uint16_t heap16_msc_scan(msc_region_ptr region, uint16_t size)
{
    uint16_t header = region->rover;

    for (;;) {
        uint16_t word;

        header = next_candidate(&msc_word(region, header), size);
        word = msc_word(region, header);
        if (word == MSC_END_MARKER) {
            region->rover = region->first;
            return 0;
        }
        if (word > size)
            break;
        word += MSC_HEADER_SIZE + msc_size_in(msc_word(region, msc_after(header, word)));
        msc_word(region, header) = word;
    }
    heap16_msc_cut(&msc_word(region, header), size);
    region->rover = msc_after(header, size);
    return header + MSC_HEADER_SIZE;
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

int heap16_msc_lacks_filler(msc_region_ptr region)
{
    return (msc_flags(region) & MSC_FLAG_PREAMBLE) &&
           region->end == region->first + MSC_HEADER_SIZE;
}

uint16_t heap16_msc_walk_start(msc_region_ptr region)
{
    if (!(msc_flags(region) & MSC_FLAG_PREAMBLE))
        return region->first;
    return heap16_msc_lacks_filler(region) ? region->end : region->first + MSC_PREAMBLE_SIZE;
}
