/* heapwalk, heapchk and heapset. They trust nothing within a region, and merge nothing. */
#include "msc/internal.h"

#define NO_FILL (-1)

static int descriptor_is_sound(msc_region_ptr region)
{
    if (msc_has_descriptor(region) && msc_descriptor_of(region)->check != far_segment(region))
        return 0;
    return region->first < region->end && ((region->first | region->end) & 1) == 0;
}

static int status_at(msc_region_ptr region, uint16_t header)
{
    uint16_t word = msc_word(region, header);

    if (header == region->end)
        return word == MSC_END_MARKER ? HEAP16_MSC_HEAPEND : HEAP16_MSC_HEAPBADNODE;
    return msc_size_in(word) < region->end - header ? HEAP16_MSC_HEAPOK : HEAP16_MSC_HEAPBADNODE;
}

static int report(msc_region_ptr region, uint16_t header, heap16_msc_heapinfo __far *entry)
{
    int status = status_at(region, header);
    uint16_t word = msc_word(region, header);

    if (status == HEAP16_MSC_HEAPOK) {
        entry->pentry = far_make(far_segment(region), header + MSC_HEADER_SIZE);
        entry->size = msc_size_in(word);
        entry->useflag = word & MSC_FREE ? HEAP16_MSC_FREEENTRY : HEAP16_MSC_USEDENTRY;
    }
    return status;
}

static int walk(msc_heap_ptr heap, uint16_t segment, heap16_msc_heapinfo __far *entry)
{
    msc_region_ptr region = msc_head(heap);
    int status = HEAP16_MSC_HEAPEND;

    if (entry->pentry != NULL) {
        uint16_t header = msc_header_of(entry->pentry);

        region = heap16_msc_find(heap, entry->pentry);
        if (region == NULL || !msc_matches(region, segment) || (header & 1) != 0)
            return HEAP16_MSC_HEAPBADPTR;
        status = status_at(region, header);
        if (status == HEAP16_MSC_HEAPOK)
            status = report(region, msc_after(header, msc_word(region, header)), entry);
        region = msc_next(region);
    }
    for (; region != NULL && status == HEAP16_MSC_HEAPEND; region = msc_next(region)) {
        if (!msc_matches(region, segment))
            continue;
        if (!descriptor_is_sound(region))
            return HEAP16_MSC_HEAPBADBEGIN;
        status = report(region, heap16_msc_walk_start(region), entry);
    }
    return status == HEAP16_MSC_HEAPEND && entry->pentry == NULL ? HEAP16_MSC_HEAPEMPTY : status;
}

static int check(msc_heap_ptr heap, uint16_t segment, int fill)
{
    int result = HEAP16_MSC_HEAPEMPTY;
    msc_region_ptr region;

    for (region = msc_head(heap); region != NULL; region = msc_next(region)) {
        uint16_t header;
        int status;

        if (!msc_matches(region, segment))
            continue;
        if (!descriptor_is_sound(region))
            return HEAP16_MSC_HEAPBADBEGIN;
        header = heap16_msc_walk_start(region);
        while ((status = status_at(region, header)) == HEAP16_MSC_HEAPOK) {
            uint16_t __far *word = &msc_word(region, header);

            if (fill != NO_FILL && (*word & MSC_FREE))
                far_fill_words(word + 1, (uint16_t)fill * 0x0101U, *word / 2);
            header = msc_after(header, *word);
            result = HEAP16_MSC_HEAPOK;
        }
        if (status != HEAP16_MSC_HEAPEND)
            return status;
    }
    return result;
}

int heap16_msc_nheapchk(void)
{
    return check(heap16_msc_open_near(), MSC_ANY_SEGMENT, NO_FILL);
}

int heap16_msc_fheapchk(void)
{
    return check(&heap16_msc_far, MSC_ANY_SEGMENT, NO_FILL);
}

int heap16_msc_bheapchk(unsigned segment)
{
    return check(&heap16_msc_based, segment, NO_FILL);
}

int heap16_msc_nheapset(unsigned fill)
{
    return check(heap16_msc_open_near(), MSC_ANY_SEGMENT, (uint8_t)fill);
}

int heap16_msc_fheapset(unsigned fill)
{
    return check(&heap16_msc_far, MSC_ANY_SEGMENT, (uint8_t)fill);
}

int heap16_msc_bheapset(unsigned segment, unsigned fill)
{
    return check(&heap16_msc_based, segment, (uint8_t)fill);
}

int heap16_msc_nheapwalk(heap16_msc_heapinfo __far *entry)
{
    return walk(heap16_msc_open_near(), MSC_ANY_SEGMENT, entry);
}

int heap16_msc_fheapwalk(heap16_msc_heapinfo __far *entry)
{
    return walk(&heap16_msc_far, MSC_ANY_SEGMENT, entry);
}

int heap16_msc_bheapwalk(unsigned segment, heap16_msc_heapinfo __far *entry)
{
    return walk(&heap16_msc_based, segment, entry);
}
