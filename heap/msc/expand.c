/* Changing a block's size: in place if the blocks above it allow, otherwise by moving it. */
#include "msc/internal.h"

#define size_at(header) msc_word(region, header)
#define after(header) msc_after(header, size_at(header))

/* Takes in the block above, if that is free. */
static int absorb(msc_region_ptr region, uint16_t header)
{
    uint16_t word = msc_word(region, after(header));

    if (!(word & MSC_FREE))
        return 0;
    size_at(header) += MSC_HEADER_SIZE + msc_size_in(word);
    return 1;
}

/* 5.10 takes in all that it can, and only then compares sizes. */
static void stretch_510(msc_region_ptr region, uint16_t header, uint16_t size)
{
    do {
        while (absorb(region, header))
            continue;
        if (region->rover > header && region->rover <= after(header))
            region->rover = header;
    } while (size_at(header) < size && after(header) == region->end &&
             heap16_msc_extend(region, size - size_at(header)) != 0);
}

/* Settles for half as much after each refusal, so a block can grow and still fall short. */
static int extend_600(msc_region_ptr region, uint16_t header, uint16_t bytes)
{
    if (region->rover > header)
        region->rover = header;
    for (; bytes != 0; bytes >>= 1) {
        if (heap16_msc_extend(region, bytes) != 0) {
            region->rover = header;
            return 1;
        }
    }
    return 0;
}

/* 6.00 takes in only as much as it needs. */
static void stretch_600(msc_region_ptr region, uint16_t header, uint16_t size)
{
    while (size_at(header) < size) {
        if (absorb(region, header))
            continue;
        if (after(header) != region->end || !extend_600(region, header, size - size_at(header)))
            break;
    }
    if (region->rover > header && region->rover < after(header))
        region->rover = header;
}

static msc_region_ptr region_of(const void __far *block)
{
    msc_region_ptr region;

    if (msc_is_near(block))
        return heap16_msc_find(&heap16_msc_near, block);
    region = heap16_msc_find(&heap16_msc_far, block);
    return region != NULL ? region : heap16_msc_find(&heap16_msc_based, block);
}

/* 5.10 rounds 65,535 up to 0 and so throws the block's data away. Here that request just fails. */
#define would_wrap_510(size) ((size) == 0xFFFF && msc_is_510())

void __far *heap16_msc_fexpand(void __far *block, unsigned size)
{
    msc_region_ptr region = region_of(block);
    uint16_t header = msc_header_of(block);

    if (region == NULL || would_wrap_510(size))
        return NULL;
    size = size == 0xFFFF ? 0xFFFE : msc_even(size);
    size_at(header) = msc_size_in(size_at(header));
    if (msc_is_510())
        stretch_510(region, header, size);
    else
        stretch_600(region, header, size);
    if (heap16_msc_version == HEAP16_MSC_Q61969)
        heap16_msc_rewind(&heap16_msc_near);
    if (size_at(header) < size)
        return NULL;
    heap16_msc_cut(&size_at(header), size);
    return block;
}

void __near *heap16_msc_nexpand(void __near *block, unsigned size)
{
    return msc_near_pointer(heap16_msc_fexpand(msc_from_near(block), size));
}

void __far *heap16_msc_reallocate(msc_allocator *allocate, uint16_t segment, void __far *block,
                                  uint16_t size)
{
    uint16_t old_size;
    void __far *moved;

    if (block == NULL)
        return allocate(segment, size);
    if (size == 0) {
        heap16_msc_ffree(block);
        return NULL;
    }
    if (would_wrap_510(size))
        return NULL;
    old_size = heap16_msc_fmsize(block);
    if (heap16_msc_fexpand(block, size) != NULL)
        return block;
    moved = allocate(segment, size);
    if (moved == NULL) {
        heap16_msc_cut(&msc_word(block, msc_header_of(block)), old_size);
        return NULL;
    }
    far_copy_words(moved, block, (old_size < size ? old_size : msc_even(size)) / 2);
    heap16_msc_ffree(block);
    return moved;
}
