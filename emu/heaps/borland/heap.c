/* The pages of the Borland heap. A block that bypasses them is a plain global block. */
#include <string.h>

#include "base/bytes.h"
#include "borland/layout.h"
#include "inspect/walker.h"
#include "replay/driver.h"

static emu16_status walk_page(emu16 *m, walk *w, emu16_far at, const bc_page *page)
{
    const uint8_t *bytes = machine_view(m, at, page->size);
    if (page->size < BC_PAGE_SIZE || page->size % BC_ALIGNMENT != 0 || bytes == NULL)
        return walk_damage(w, at, "a page gives its size as %u", page->size);

    const unsigned end = page->size - (unsigned)sizeof(uint16_t);
    unsigned next_hole = page->first_hole;
    unsigned free_bytes = 0;
    for (unsigned offset = sizeof *page, size; offset < end; offset += size) {
        const emu16_far header = emu16_far_add(at, (int32_t)offset);
        bc_block block;
        memcpy(&block, bytes + offset, sizeof block);
        const bool is_free = block.size & BC_FREE;
        size = block.size & ~BC_FREE;
        if (size == 0 || size % BC_ALIGNMENT != 0 || size > end - offset)
            return walk_damage(w, header, "a block gives its size as %u", size);
        if (is_free != (offset == next_hole))
            return walk_damage(w, header, "a block and the list of holes disagree");
        if (!is_free && block.link != 0)
            return walk_damage(w, header, "a block does not point to its page");
        if (is_free) {
            next_hole = block.link;
            free_bytes += size;
        }
        const uint32_t overhead = sizeof block + (offset == sizeof *page ? BC_PAGE_OVERHEAD : 0);
        if (!walk_block(w, emu16_far_add(header, sizeof block), size - (uint32_t)sizeof block,
                        overhead, !is_free))
            return EMU16_STOPPED;
    }
    if (load16(bytes + end) != 0)
        return walk_damage(w, emu16_far_add(at, (int32_t)end), "a page's last word is not zero");
    if (next_hole != 0 || free_bytes != page->free_bytes)
        return walk_damage(w, at, "a page's holes do not add up to its free total");
    return EMU16_OK;
}

static emu16_status walk_pages(emu16 *m, walk *w, const emu16_far *roots)
{
    const uint8_t *newest = machine_view(m, roots[0], sizeof(emu16_far));
    emu16_status status = EMU16_OK;
    emu16_far previous = 0;
    /* Checking each link against the one that comes back also rules out a cycle. */
    for (emu16_far at = newest == NULL ? 0 : load32(newest); at != 0 && status == EMU16_OK;) {
        bc_page page;
        if (!walk_read(m, at, &page, sizeof page) || emu16_offset_of(at) != 0)
            return walk_damage(w, previous != 0 ? previous : roots[0], "a link leads to no page");
        if (page.previous != previous)
            return walk_damage(w, at, "a page does not link back to the one before it");
        status = walk_page(m, w, at, &page);
        previous = at;
        at = page.next;
    }
    return status;
}

extern const heap_driver borland_drivers[];

static const allocator_form functions[] = {
    {"heap16_bc_farmalloc", ALLOCATOR_ALLOCATE, ALLOCATOR_FAR, "S"},
    {"heap16_bc_farcalloc", ALLOCATOR_ZEROED, ALLOCATOR_FAR, "NS"},
    {"heap16_bc_farrealloc", ALLOCATOR_RESIZE, ALLOCATOR_FAR, "pS"},
    {"heap16_bc_farfree", ALLOCATOR_FREE, ALLOCATOR_FAR, "p"},
    {"heap16_bc_nearmalloc", ALLOCATOR_ALLOCATE, ALLOCATOR_NEAR, "s"},
    {"heap16_bc_nearcalloc", ALLOCATOR_ZEROED, ALLOCATOR_NEAR, "ns"},
    {"heap16_bc_nearrealloc", ALLOCATOR_RESIZE, ALLOCATOR_NEAR, "ps"},
    {"heap16_bc_nearfree", ALLOCATOR_FREE, ALLOCATOR_NEAR, "p"},
    {0}};

const heap_kind borland_heap_kind = {.functions = functions,
                                     .walkers = {{"borland", walk_pages, {"heap16_bc_pages"}}},
                                     .drivers = borland_drivers};
