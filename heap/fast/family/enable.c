#include "fast/fast.h"
#include "heap16.h"

/* The documented way to limit the heap is to allocate a pool, free it, and only then call this. */
const uint8_t __near heap16_keeps_empty_segments = 1;

int _heapenable(int enabled)
{
    int was_enabled;

#ifndef __WINDOWS__
    /* Room that is reserved in DGROUP is the program's already. */
    if (!enabled && heap16_os_data_is_reserved())
        _nheapgrow();
#endif
    heap16_os_enter();
    was_enabled = heap16_step != 0;
    heap16_step = enabled ? FAST_STEP : 0;
    return was_enabled;
}
