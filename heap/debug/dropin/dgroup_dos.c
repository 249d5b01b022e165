/* On DOS the near zone lies at the break, and takes all the room that there is at once. */
#include "debug/dropin/dgroup.h"

/* The break is given as 65,535 when it is 65,536, which rounding undoes. */
static uint32_t even_break(void)
{
    return ((uint32_t)heap16_os_data_end() + 1) & ~1UL;
}

static void __far *near_get(uint32_t bytes)
{
    uint32_t base = even_break();

    return heap16_os_data_resize(base + bytes) ? far_make(DGROUP, base) : NULL;
}

/* While _nheapgrow holds the break at the end of DGROUP: where it was, and where it is. Else 0. */
static uint16_t __near pinned_from, __near pinned_at;

/* Lowers the break and no more, so that the room stays reserved. */
static int near_shrink(void __far *base, uint32_t from, uint32_t to)
{
    if (pinned_at != 0 || far_offset(base) + from != even_break())
        return 0;
    _curbrk = far_offset(base) + (uint16_t)to;
    return 1;
}

static uint16_t near_blocks_left(void)
{
    uint32_t limit = heap16_os_data_limit();
    uint32_t base = even_break();

    return limit > base ? (uint16_t)(limit - base) / DBG_BLOCK_BYTES : 0;
}

void heap16_dbg_pin_break(void)
{
    if (pinned_at != 0 || heap16_dbg_frozen)
        return;
    pinned_from = heap16_os_data_end();
    (void)heap16_os_data_resize(heap16_os_data_limit());
    pinned_at = heap16_os_data_end();
}

void heap16_dbg_unpin_break(void)
{
    if (pinned_at == heap16_os_data_end())
        _curbrk = pinned_from;
    pinned_at = 0;
}

const dbg_supplier __near heap16_dbg_dgroup = {near_get, NULL, near_shrink, near_blocks_left};
