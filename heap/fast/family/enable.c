#include "fast/fast.h"
#include "heap16.h"

int _heapenable(int enabled)
{
    int was_enabled;

    heap16_os_enter();
    was_enabled = heap16_step != 0;
    heap16_step = enabled ? FAST_STEP : 0;
    return was_enabled;
}
