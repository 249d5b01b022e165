/* The far heap: the order in which each version tries its segments. */
#include "msc/internal.h"

#define SMALLEST_SEGMENT_510 240U

/* A request between MSC_LARGEST_510 and this gets a segment, which then fails to serve it. */
#define LARGEST_SEGMENT_510 65520U

/* Leaves the region that serves as the current one, or else the last. */
static uint16_t scan_from(msc_region_ptr region, uint16_t size)
{
    uint16_t block = 0;

    for (; region != NULL && block == 0; region = msc_next(region)) {
        heap16_msc_far.current = (uint32_t)region;
        block = heap16_msc_scan(region, size);
    }
    return block;
}

static msc_region_ptr new_segment_510(uint16_t size)
{
    msc_region_ptr region;
    unsigned count = 0;
    uint16_t segment;

    for (region = msc_head(&heap16_msc_far); region != NULL; region = msc_next(region))
        count++;
    if (count == MSC_MOST_SEGMENTS_510)
        return NULL;
    if (size < SMALLEST_SEGMENT_510)
        size = SMALLEST_SEGMENT_510;
    size += sizeof(msc_region) + MSC_EMPTY_SIZE;
    segment = heap16_msc_get_segment(size);
    if (segment == 0)
        return NULL;
    region = far_make(segment, 0);
    heap16_msc_append(&heap16_msc_far, region, sizeof(msc_region), size);
    return region;
}

static void __far *allocate_510(uint16_t size)
{
    uint16_t block = scan_from((msc_region_ptr)heap16_msc_far.current, size);

    if (block == 0)
        block = scan_from(msc_head(&heap16_msc_far), size);
    if (block == 0 && heap16_msc_far.current != 0)
        block = heap16_msc_grow((msc_region_ptr)heap16_msc_far.current, size);
    if (block == 0)
        block = scan_from(new_segment_510(size), size);
    return block != 0 ? far_make(far_segment(heap16_msc_far.current), block) : NULL;
}

/* The request rewinds the current segment alone, making one if need be, and then adds another. */
static void refuse_510(uint16_t size)
{
    msc_region_ptr region = (msc_region_ptr)heap16_msc_far.current;

    if (region == NULL)
        region = new_segment_510(size);
    if (region != NULL) {
        region->rover = region->first;
        (void)new_segment_510(size);
    }
}

static void __far *allocate_600(uint16_t size)
{
    void __far *block = heap16_msc_allocate(&heap16_msc_far, MSC_ANY_SEGMENT, size);

    if (block != NULL)
        return block;
    return heap16_msc_first_block(heap16_msc_new_segment(&heap16_msc_far, size), size);
}

void __far *heap16_msc_far_block(uint16_t segment, uint16_t size)
{
    void __far *block = NULL;

    if (!msc_is_510())
        return size <= HEAP16_MSC_HEAP_MAXREQ ? allocate_600(msc_even(size)) : NULL;
    if (size <= MSC_LARGEST_510)
        block = allocate_510(msc_even(size));
    else if (size <= LARGEST_SEGMENT_510)
        refuse_510(msc_even(size));
    return block != NULL ? block : heap16_msc_near_block(segment, size);
}

void __far *heap16_msc_fmalloc(unsigned size)
{
    return heap16_msc_far_block(MSC_ANY_SEGMENT, size);
}
