#include "fast/inspect.h"

int _fheapwalk(struct _heapinfo *entry)
{
    heap16_os_enter();
    return heap16_ring_walk(heap16_segments, 0, entry);
}

int _fheapchk(void)
{
    heap16_os_enter();
    return heap16_ring_check(heap16_segments, 0, NO_FILL);
}

int _fheapset(unsigned fill)
{
    int status = _fheapchk();

    heap16_os_enter();
    return status == _HEAPOK ? heap16_ring_check(heap16_segments, 0, (uint8_t)fill) : status;
}

#if FAST_FAR_DATA
int _heapwalk(struct _heapinfo *entry)
{
    return _fheapwalk(entry);
}

int _heapchk(void)
{
    return _fheapchk();
}

int _heapset(unsigned fill)
{
    return _fheapset(fill);
}
#endif
