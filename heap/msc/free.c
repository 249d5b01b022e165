/* The calls that need only a block's header. The far forms take a block of any heap. */
#include "msc/internal.h"

/* 6.00 leads the next search back to the lowest near block that has been freed. */
static void free_near_600(void __far *block)
{
    msc_region_ptr region = heap16_msc_find(&heap16_msc_near, block);
    uint16_t header = msc_header_of(block);

    if (region == NULL)
        return;
    msc_word(block, header) |= MSC_FREE;
    if (header < region->rover)
        region->rover = header;
}

void heap16_msc_ffree(void __far *block)
{
    if (block == NULL)
        return;
    if (msc_is_near(block) && !msc_is_510())
        free_near_600(block);
    else
        msc_word(block, msc_header_of(block)) |= MSC_FREE;
}

void heap16_msc_nfree(void __near *block)
{
    heap16_msc_ffree(msc_from_near(block));
}

unsigned heap16_msc_fmsize(const void __far *block)
{
    return msc_size_in(msc_word(block, msc_header_of(block)));
}

unsigned heap16_msc_nmsize(const void __near *block)
{
    return heap16_msc_fmsize(block);
}
