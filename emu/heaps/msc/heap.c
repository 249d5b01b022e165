/* The near, far and based heaps of Microsoft C. */

#include "base/bytes.h"
#include "inspect/walker.h"
#include "msc/layout.h"
#include "replay/driver.h"

enum {
    ROOT_VERSION,
    ROOT_NEAR,
    ROOT_FAR,
    ROOT_BASED
};

static emu16_status walk_region(emu16 *m, walk *w, emu16_far at, const msc_descriptor *descriptor,
                                uint32_t overhead)
{
    const msc_region *region = &descriptor->region;
    const emu16_far first = emu16_make_far(emu16_segment_of(at), region->first);
    const unsigned length = (uint16_t)(region->end - region->first);
    const uint8_t *bytes = machine_view(m, first, length + MSC_HEADER_SIZE);
    if (region->first >= region->end || (region->first | region->end) % 2 != 0 || bytes == NULL)
        return walk_damage(w, at, "a segment's descriptor has impossible bounds");

    bool has_rover = region->rover == region->end;
    for (unsigned offset = 0, size; offset < length; offset += MSC_HEADER_SIZE + size) {
        const emu16_far header = emu16_far_add(first, (int32_t)offset);
        const uint16_t word = load16(bytes + offset);
        size = word & ~MSC_FREE;
        if (size >= length - offset)
            return walk_damage(w, header, "a block of %u bytes runs past the end marker", size);
        has_rover |= region->rover == emu16_offset_of(header);
        overhead += MSC_HEADER_SIZE;
        if ((descriptor->flags & MSC_FLAG_PREAMBLE) && offset == MSC_HEADER_SIZE) {
            overhead += size;
            continue;
        }
        if (!walk_block(w, emu16_far_add(header, MSC_HEADER_SIZE), size, overhead,
                        !(word & MSC_FREE)))
            return EMU16_STOPPED;
        overhead = 0;
    }
    if (load16(bytes + length) != MSC_END_MARKER)
        return walk_damage(w, emu16_far_add(first, (int32_t)length), "the end marker is gone");
    return has_rover ? EMU16_OK : walk_damage(w, at, "the rover is not on a block");
}

/* A far segment of 5.10 has only the `region` part of a descriptor. */
static bool read_descriptor(emu16 *m, emu16_far at, bool is_short, msc_descriptor *descriptor)
{
    *descriptor = (msc_descriptor){0};
    if (is_short)
        return walk_read(m, at, &descriptor->region, sizeof descriptor->region);
    const emu16_far start = emu16_far_add(at, -(int32_t)offsetof(msc_descriptor, region));
    return walk_read(m, start, descriptor, sizeof *descriptor);
}

static emu16_status walk_heap(emu16 *m, walk *w, emu16_far root, bool is_short)
{
    const uint8_t *heap = machine_view(m, root, sizeof(msc_heap));
    emu16_far at = heap == NULL ? 0 : load32(heap + offsetof(msc_heap, head));
    emu16_far previous = 0;
    emu16_status status = EMU16_OK;
    /* The count or the links that lead back rule out a cycle. */
    for (unsigned count = 1; at != 0 && status == EMU16_OK; count++) {
        msc_descriptor descriptor;
        if (!read_descriptor(m, at, is_short, &descriptor) ||
            (is_short && count > MSC_MOST_SEGMENTS_510))
            return walk_damage(w, previous != 0 ? previous : root, "a link leads to no segment");
        if (!is_short &&
            (descriptor.check != emu16_segment_of(at) || descriptor.previous != previous))
            return walk_damage(w, at, "a segment's descriptor has been overwritten");

        uint32_t overhead = MSC_HEADER_SIZE;
        if (!(descriptor.flags & MSC_FLAG_APART))
            overhead += (uint32_t)(is_short ? sizeof(msc_region) : sizeof descriptor);
        status = walk_region(m, w, at, &descriptor, overhead);
        previous = at;
        at = descriptor.region.next;
    }
    return status;
}

static emu16_status walk_heaps(emu16 *m, walk *w, const emu16_far *roots)
{
    const uint8_t *version = machine_view(m, roots[ROOT_VERSION], sizeof(uint16_t));
    const bool is_510 = version != NULL && load16(version) == HEAP16_MSC_510;
    emu16_status status = EMU16_OK;
    for (unsigned root = ROOT_NEAR; root <= ROOT_BASED && status == EMU16_OK; root++)
        status = walk_heap(m, w, roots[root], is_510 && root == ROOT_FAR);
    return status;
}

extern const heap_driver msc_drivers[];

static const allocator_form functions[] = {
    MALLOC_FAMILY("heap16_msc_n", "heap16_msc_n", ALLOCATOR_NEAR, ""),
    MALLOC_FAMILY("heap16_msc_f", "heap16_msc_f", ALLOCATOR_FAR, ""),
    MALLOC_FAMILY("heap16_msc_b", "heap16_msc_b", ALLOCATOR_BASED, "g"),
    {"heap16_msc_halloc", ALLOCATOR_ZEROED, ALLOCATOR_HUGE, "Ns"},
    {"heap16_msc_hfree", ALLOCATOR_FREE, ALLOCATOR_HUGE, "p"},
    {EACH_FAMILY("heap16_msc_", "heapchk") EACH_FAMILY("heap16_msc_", "heapset"), ALLOCATOR_VERIFY,
     ALLOCATOR_FAR, ""},
    {EACH_FAMILY("heap16_msc_", "heapwalk") EACH_FAMILY(
         "heap16_msc_", "heapmin") "heap16_msc_heapadd heap16_msc_bheapadd heap16_msc_bheapseg "
                                   "heap16_msc_bfreeseg heap16_msc_memavl heap16_msc_memmax "
                                   "heap16_msc_freect heap16_msc_reserve_near",
     ALLOCATOR_UPKEEP, ALLOCATOR_FAR, ""},
    {0}};

const heap_kind msc_heap_kind = {
    .functions = functions,
    .walkers = {{"msc",
                 walk_heaps,
                 {"heap16_msc_version", "heap16_msc_near", "heap16_msc_far", "heap16_msc_based"}}},
    .drivers = msc_drivers};
