/*
 * The near heap. It is one region at the top of DGROUP, and gains another only from heapadd or if
 * something else takes the space above it.
 */
#include "msc/internal.h"

static msc_descriptor __near first_descriptor;

msc_heap_ptr heap16_msc_open_near(void)
{
    uint16_t flags = MSC_FLAG_OWNED | MSC_FLAG_APART;
    uint16_t start;

    if (heap16_msc_near.head != 0)
        return &heap16_msc_near;
    if (msc_is_510())
        flags |= MSC_FLAG_PREAMBLE;
    start = heap16_msc_get_near(MSC_EMPTY_SIZE);
    if (start != 0)
        (void)heap16_msc_describe(&heap16_msc_near, &first_descriptor, start,
                                  start + MSC_EMPTY_SIZE, flags);
    return &heap16_msc_near;
}

static msc_region_ptr new_region(uint16_t size)
{
    uint16_t bytes = msc_region_size_for(size);
    uint16_t start = bytes > size ? heap16_msc_get_near(bytes) : 0;

    if (start == 0)
        return NULL;
    return heap16_msc_adopt(&heap16_msc_near, far_make(msc_dgroup(), start), bytes, MSC_FLAG_OWNED);
}

void __far *heap16_msc_near_block(uint16_t segment, uint16_t size)
{
    msc_heap_ptr heap = heap16_msc_open_near();
    void __far *block;

    (void)segment;
    if (size > (msc_is_510() ? MSC_LARGEST_510 : HEAP16_MSC_HEAP_MAXREQ)) {
        if (msc_is_510())
            heap16_msc_rewind(heap);
        return NULL;
    }
    size = msc_even(size);
    block = heap16_msc_allocate(heap, MSC_ANY_SEGMENT, size);
    if (block == NULL)
        block = heap16_msc_first_block(new_region(size), size);
    if (heap16_msc_version == HEAP16_MSC_Q61969)
        heap16_msc_rewind(heap);
    return block;
}

void __near *heap16_msc_nmalloc(unsigned size)
{
    return msc_near_pointer(heap16_msc_near_block(MSC_ANY_SEGMENT, size));
}
