#include "fast/fast.h"
#include "heap16.h"

int _fheapshrink(void)
{
    heap16_os_enter();
    heap16_far_shrink(0);
    return 0;
}

int _fheapmin(void)
{
    return _fheapshrink();
}

#if FAST_FAR_DATA
int _heapshrink(void)
{
    return _fheapshrink();
}

int _heapmin(void)
{
    return _fheapshrink();
}
#endif
