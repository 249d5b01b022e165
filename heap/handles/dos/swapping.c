/*
 * Which blocks of a swapping heap go out, and where to. A block's home is a chain of pages, so the
 * stores never fragment. There are always pages for every block, so none is stranded in a store
 * for want of a place for those that must make way.
 */
#include "handles/dos/stores.h"
#include "handles/internal.h"

/* The most that one transfer moves. It is a whole number of pages of any size. */
#define LONGEST_TRANSFER 0x8000U

/* The hand may start anywhere, and needs one whole lap to clear marks and one to find none. */
#define LAPS 3

/* After the homes come the links between pages. Pages count from 1. */
#define NEXT_PAGE(page) HOME(heap16_hh_HeapMaxHandles + (page))

static uint32_t __near total_bytes, __near arena_bytes;
static uint16_t __near pages_promised; /* to all blocks, in or out */
static uint16_t __near pages_issued, __near first_spare_page;

static uint16_t pages_for(uint32_t bytes)
{
    return (uint16_t)((bytes - 1) >> heap16_hh_page_shift) + 1;
}

static uint32_t bytes_of(uint16_t link)
{
    const hh_entry __far *entry = ENTRY(link);
    return HH_EVEN(HH_SIZE(entry));
}

/* ---- Homes ---- */

static void give_home(uint16_t handle)
{
    uint16_t __far *link = &HOME(handle);

    for (uint16_t left = pages_for(bytes_of(LINK(handle))); left != 0; left--) {
        uint16_t page = first_spare_page ? first_spare_page : ++pages_issued;

        if (first_spare_page)
            first_spare_page = NEXT_PAGE(page);
        *link = page;
        link = &NEXT_PAGE(page);
    }
    *link = 0;
}

/* The chain keeps its order, so that pages which are adjacent can still move in one transfer. */
static void forget(uint16_t handle)
{
    uint32_t bytes = bytes_of(LINK(handle));
    uint16_t first = HOME(handle) & ~HH_RECENT;

    pages_promised -= pages_for(bytes);
    if (HH_IS_OUT(ENTRY(LINK(handle))))
        heap16_hh_HeapSwapped -= bytes;
    HOME(handle) = 0;
    if (first != 0) {
        uint16_t last = first;

        while (NEXT_PAGE(last) != 0)
            last = NEXT_PAGE(last);
        NEXT_PAGE(last) = first_spare_page;
        first_spare_page = first;
    }
}

static int transfer(uint16_t handle, uint32_t position, int is_write)
{
    uint16_t page_bytes = 1U << heap16_hh_page_shift;
    uint16_t page = HOME(handle) & ~HH_RECENT;
    uint32_t left = bytes_of(LINK(handle));

    while (left != 0) {
        uint16_t first = page;
        uint16_t bytes = page_bytes;

        while (NEXT_PAGE(page) == page + 1 && page % CHUNK_PAGES != 0 && bytes < LONGEST_TRANSFER) {
            page++;
            bytes += page_bytes;
        }
        if (bytes > left)
            bytes = (uint16_t)left;
        if (!heap16_hh_transfer(first - 1,
                                far_make(STATE.segment + (uint16_t)(position >> 4), position % 16),
                                bytes, is_write))
            return heap16_hh_fail(HEAP16_HH_ERR_SWAP);
        position += bytes;
        left -= bytes;
        page = NEXT_PAGE(page);
    }
    return 1;
}

/* ---- Making room ---- */

static uint16_t handle_at(uint16_t link)
{
    return link / sizeof(hh_entry);
}

/*
 * A clock, whose hand is the rover. Returns the block after which a row of blocks and gaps has
 * `bytes`, with none that is pinned or has been asked for since the hand last passed; or NO_LINK.
 */
static uint16_t find_victims(uint32_t bytes)
{
    uint16_t anchor = STATE.rover;
    uint16_t link = anchor;
    uint32_t room = heap16_hh_gap_after(link);
    unsigned laps = 0;

    while (room < bytes) {
        uint16_t __far *home;

        link = ENTRY(link)->above;
        home = &HOME(handle_at(link));
        if (CAN_MOVE(link) && !(*home & HH_RECENT)) {
            room += bytes_of(link);
        } else if (link == 0 && ++laps == LAPS) {
            return NO_LINK;
        } else {
            *home &= ~HH_RECENT;
            anchor = link;
            room = 0;
        }
        room += heap16_hh_gap_after(link);
    }
    return anchor;
}

static int swap_out(uint16_t handle)
{
    if (HOME(handle) == 0)
        give_home(handle);
    if (!transfer(handle, HH_POSITION(ENTRY(LINK(handle))), 1))
        return 0;
    heap16_hh_HeapSwapped += bytes_of(LINK(handle));
    heap16_hh_evict(handle);
    return 1;
}

/* `pages` must be in the stores before any block goes out. */
static uint16_t find_room(uint32_t bytes, uint16_t pages)
{
    uint32_t unused = arena_bytes - (heap16_hh_HeapUsed - heap16_hh_HeapSwapped);
    uint16_t link = NO_LINK;

    /* Once swapping has begun, sliding the whole arena for a little room costs more than it saves.
     */
    if (unused >= bytes && (heap16_hh_HeapSwapped == 0 || unused - bytes >= arena_bytes / 8))
        link = heap16_hh_make_room(bytes);
    if (link != NO_LINK)
        return link;
    link = find_victims(bytes);
    if (link == NO_LINK || !heap16_hh_reserve(pages))
        return NO_LINK;
    while (heap16_hh_gap_after(link) < bytes) {
        if (!swap_out(handle_at(ENTRY(link)->above)))
            return NO_LINK;
    }
    return link;
}

static uint16_t admit(uint32_t bytes)
{
    uint16_t pages = pages_promised + pages_for(bytes);
    uint16_t link;

    if (heap16_hh_HeapSwapped != 0 && !heap16_hh_reserve(pages))
        return NO_LINK;
    link = find_room(HH_EVEN(bytes), pages);
    if (link != NO_LINK)
        pages_promised = pages;
    return link;
}

static int bring_in(uint16_t handle)
{
    uint32_t bytes = bytes_of(LINK(handle));
    uint16_t link = find_room(bytes, pages_promised);

    if (link == NO_LINK)
        return heap16_hh_HeapError ? 0 : heap16_hh_fail(HEAP16_HH_ERR_SIZETOOLARGE);
    if (!transfer(handle, HH_POSITION(ENTRY(link)) + bytes_of(link), 0))
        return 0;
    heap16_hh_HeapSwapped -= bytes;
    heap16_hh_place(handle, link);
    return 1;
}

/* ---- Starting ---- */

static uint32_t clear(void)
{
    heap16_hh_release_stores();
    far_fill_words(&HOME(0), 0, heap16_hh_HeapMaxHandles + 1);
    pages_promised = pages_issued = first_spare_page = 0;
    heap16_hh_HeapSwapped = 0;
    return total_bytes;
}

int HEAP16_API heap16_hh_InitHeapSwapping(uint16_t handles, uint32_t bytes, uint32_t total,
                                          unsigned stores)
{
    static const hh_pager __near pager = {admit, bring_in, forget, clear};

    if (!heap16_hh_InitHeapDeferred(handles, total < bytes ? 0 : bytes))
        return 0;
    heap16_hh_homes = 0;
    if (total <= HEAP16_HH_MAX_TOTAL) {
        arena_bytes = HH_EVEN(bytes);
        total_bytes = HH_EVEN(total);
        heap16_hh_open_stores(total_bytes, stores);
        /* Each handle has its home, and its block may waste most of a page. */
        heap16_hh_homes = heap16_os_get(
            (uint16_t)((2 * handles + 1 + pages_for(total_bytes)) * sizeof(uint16_t)), 0);
    }
    if (heap16_hh_homes == 0) {
        (void)heap16_hh_UnInitHeap();
        return heap16_hh_fail(HEAP16_HH_ERR_SIZETOOLARGE);
    }
    heap16_hh_pager = &pager;
    return heap16_hh_Hclear();
}
