/* On Win16 each region of the near zone is a fixed block of the local heap. */
#include "debug/dropin/dgroup.h"

static void __far *near_get(uint32_t bytes)
{
    uint16_t block = bytes > UINT16_MAX ? 0 : heap16_os_local_get((uint16_t)bytes, 0);

    return block != 0 ? far_make(DGROUP, block) : NULL;
}

static int near_resize(void __far *base, uint32_t bytes)
{
    return bytes <= UINT16_MAX && heap16_os_local_resize(far_offset(base), (uint16_t)bytes);
}

static int near_shrink(void __far *base, uint32_t from, uint32_t to)
{
    (void)from;
    if (to != 0)
        return near_resize(base, to);
    heap16_os_local_return(far_offset(base));
    return 1;
}

const dbg_supplier __near heap16_dbg_dgroup = {near_get, near_resize, near_shrink, NULL};
