/* The suballocator: first fit among the holes of each page, newest page first. */
#include "borland/internal.h"

#define LARGEST_PAGE 0xFF00U
#define PAGE_ROUNDING 256U
#define largest_in(page_size) ((page_size)-BC_PAGE_OVERHEAD - sizeof(bc_block))
#define block_at(page, offset) ((bc_block __far *)far_make(far_segment(page), offset))

typedef bc_page __far *page_ptr;

/* All that differs between the versions. */
typedef struct policy {
    uint16_t direct_flags;  /* any of these flags bypasses the pages */
    uint16_t largest_paged; /* and so does a larger request */
    uint16_t miscounts;     /* giving back the newest page leaves the count as it was */
} policy;

static const policy __near policies[] = {
    {(uint16_t)~HEAP16_OS_ZEROED, largest_in(LARGEST_PAGE), 1}, /* HEAP16_BC_31 */
    {0xFFFF, largest_in(LARGEST_PAGE), 1},                      /* HEAP16_BC_30 */
    {HEAP16_OS_SHARED, largest_in(BC_PAGE_SIZE), 0},            /* HEAP16_BC_TI863 */
};

static const policy __near *__near rules = &policies[HEAP16_BC_31];

unsigned __near heap16_bc_win_alloc_flag;
uint32_t __near heap16_bc_pages;
uint16_t __near heap16_bc_page_count;

int heap16_bc_select(int version)
{
    if (version < HEAP16_BC_31 || version > HEAP16_BC_TI863 || heap16_bc_pages != 0)
        return -1;
    rules = &policies[version];
    heap16_bc_page_count = 0;
    return 0;
}

/* Cuts `size` bytes from the top of the first hole that has them. Returns their offset, or 0. */
static uint16_t carve(page_ptr page, uint16_t size)
{
    uint16_t __far *link = &page->first_hole;

    while (*link != 0) {
        bc_block __far *hole = block_at(page, *link);
        uint16_t room = hole->size - BC_FREE;

        if (room >= size) {
            if (room == size)
                *link = hole->link;
            hole->size -= size;
            page->free_bytes -= size;
            return far_offset(hole) + room - size;
        }
        if (hole->link == far_offset(hole) + room) {
            const bc_block __far *above = block_at(page, hole->link);

            hole->size += above->size - BC_FREE;
            hole->link = above->link;
        } else {
            link = &hole->link;
        }
    }
    return 0;
}

static page_ptr new_page(uint16_t block_size, uint16_t flags)
{
    uint16_t size = (block_size + BC_PAGE_OVERHEAD + PAGE_ROUNDING - 1) & ~(PAGE_ROUNDING - 1);
    page_ptr page;
    bc_block __far *hole;

    if (size < BC_PAGE_SIZE)
        size = BC_PAGE_SIZE;
    page = far_make(heap16_os_get(size, flags), 0);
    if (page == NULL)
        return NULL;
    page->next = heap16_bc_pages;
    page->previous = 0;
    page->size = size;
    page->first_hole = sizeof(bc_page);
    page->free_bytes = size - BC_PAGE_OVERHEAD;
    hole = block_at(page, sizeof(bc_page));
    hole->size = page->free_bytes + BC_FREE;
    hole->link = 0;
    block_at(page, size - sizeof(uint16_t))->size = 0;

    if (heap16_bc_pages != 0)
        ((page_ptr)heap16_bc_pages)->previous = (uint32_t)page;
    heap16_bc_pages = (uint32_t)page;
    heap16_bc_page_count++;
    return page;
}

static void __far *suballocate(uint16_t size, uint16_t flags)
{
    uint16_t offset = 0;
    page_ptr page;
    bc_block __far *block;

    size = (size + sizeof(bc_block) + BC_ALIGNMENT - 1) & ~(BC_ALIGNMENT - 1);
    for (page = (page_ptr)heap16_bc_pages; page != NULL; page = (page_ptr)page->next) {
        if (page->free_bytes >= size && (offset = carve(page, size)) != 0)
            break;
    }
    if (offset == 0) {
        page = new_page(size, flags);
        if (page == NULL)
            return NULL;
        offset = carve(page, size);
    }
    block = block_at(page, offset);
    block->size = size;
    block->link = 0;
    if (flags & HEAP16_OS_ZEROED)
        far_fill_words(block + 1, 0, (size - sizeof(bc_block)) / 2);
    return block + 1;
}

void __far *heap16_bc_allocate(uint32_t size, uint16_t flags)
{
    if ((flags & rules->direct_flags) != 0 || size > rules->largest_paged)
        return far_make(heap16_os_get(size, flags), 0);
    return suballocate((uint16_t)size, flags);
}

void __far *heap16_bc_farmalloc(unsigned long size)
{
    return size != 0 ? heap16_bc_allocate(size, heap16_bc_win_alloc_flag) : NULL;
}

/*
 * Where Borland's code means to lower the count for the newest page, it decrements some other word.
 * The wrong count decides which pages are kept, so it stays; the other word is left alone.
 */
static void release(page_ptr page)
{
    if (page->next != 0)
        ((page_ptr)page->next)->previous = page->previous;
    if (page->previous != 0)
        ((page_ptr)page->previous)->next = page->next;
    else
        heap16_bc_pages = page->next;
    if (page->previous != 0 || !rules->miscounts)
        heap16_bc_page_count--;
    heap16_os_return(far_segment(page));
}

static void make_hole(bc_block __far *block)
{
    page_ptr page = far_make(far_segment(block), 0);
    uint16_t __far *link = &page->first_hole;

    while (*link != 0 && *link < far_offset(block))
        link = &block_at(page, *link)->link;
    page->free_bytes += block->size;
    block->size |= BC_FREE;
    block->link = *link;
    *link = far_offset(block);
    if (page->free_bytes == page->size - BC_PAGE_OVERHEAD && heap16_bc_page_count != 1)
        release(page);
}

void heap16_bc_farfree(void __far *block)
{
    if (!bc_is_direct(block))
        make_hole(bc_header_of(block));
    else if (block != NULL)
        heap16_os_return(far_segment(block));
}
