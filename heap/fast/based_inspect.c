/* In these calls _NULLSEG means every based heap. */
#include "fast/based.h"
#include "fast/inspect.h"

#define FIRST_OF(segment) ((segment) != _NULLSEG ? (uint16_t)(segment) : heap16_based_segments)

int _bheapwalk(__segment segment, struct _heapinfo *entry)
{
    heap16_os_enter();
    if (segment == current_segment())
        return _nheapwalk(entry);
    return heap16_ring_walk(FIRST_OF(segment), segment != _NULLSEG, entry);
}

int _bheapchk(__segment segment)
{
    heap16_os_enter();
    if (segment == current_segment())
        return _nheapchk();
    return heap16_ring_check(FIRST_OF(segment), segment != _NULLSEG, NO_FILL);
}

int _bheapset(__segment segment, unsigned fill)
{
    int status = _bheapchk(segment);

    heap16_os_enter();
    if (status != _HEAPOK)
        return status;
    if (segment == current_segment())
        return _nheapset(fill);
    return heap16_ring_check(FIRST_OF(segment), segment != _NULLSEG, (uint8_t)fill);
}

int _bheapshrink(__segment segment)
{
    uint16_t first;

    heap16_os_enter();
    if (segment == current_segment())
        return _nheapshrink();
    first = FIRST_OF(segment);
    if (first == 0)
        return 0;
    enter_segment(first);
    do {
        heap16_segment_trim();
        set_next_segment();
    } while (segment == _NULLSEG && current_segment() != first);
    leave_segment();
    return 0;
}

int _bheapmin(__segment segment)
{
    return _bheapshrink(segment);
}
