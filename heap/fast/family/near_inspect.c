#include "fast/inspect.h"

/* Regions cannot overlap, so a list of more than this many has a loop. */
#define MOST_REGIONS (UINT16_MAX / (FAST_FIRST_IN_REGION(0) + FAST_MIN_BLOCK))

static void __near span_of(uint16_t region, fast_span __far *span)
{
    span->arena = &heap16_near_arena;
    span->first = FAST_FIRST_IN_REGION(region);
    span->end = REGION(region)->end;
#ifdef __WINDOWS__
    {
        uint32_t size = heap16_os_size(current_segment());

        span->limit = size > UINT16_MAX ? UINT16_MAX : (uint16_t)size;
    }
#else
    span->limit = UINT16_MAX;
#endif
}

int _nheapwalk(struct _heapinfo *entry)
{
    uint16_t left = MOST_REGIONS;

    heap16_os_enter();
    if (heap16_regions == 0)
        return _HEAPEMPTY;
    for (uint16_t region = heap16_regions; region != 0; region = REGION(region)->next) {
        uint16_t offset = far_offset(entry->_pentry);
        fast_span span;

        span_of(region, &span);
        if (left-- == 0 || span.end > span.limit)
            return _HEAPBADBEGIN;
        if (entry->_pentry == NULL || (far_segment(entry->_pentry) == current_segment() &&
                                       offset > region && offset < span.end)) {
            int status = heap16_span_walk(&span, entry);

            if (status != _HEAPEND)
                return status;
        }
    }
    return entry->_pentry == NULL ? _HEAPEND : _HEAPBADPTR;
}

static int __near check(int fill)
{
    uint16_t left = MOST_REGIONS;

    heap16_os_enter();
    if (heap16_regions == 0)
        return _HEAPEMPTY;
    for (uint16_t region = heap16_regions; region != 0; region = REGION(region)->next) {
        fast_span span;
        int status;

        span_of(region, &span);
        status = left-- == 0 ? _HEAPBADBEGIN : heap16_span_check(&span, fill);
        if (status != _HEAPOK)
            return status;
    }
    return _HEAPOK;
}

int _nheapchk(void)
{
    return check(NO_FILL);
}

int _nheapset(unsigned fill)
{
    int status = check(NO_FILL);

    return status == _HEAPOK ? check((uint8_t)fill) : status;
}

#if !FAST_FAR_DATA
int _heapwalk(struct _heapinfo *entry)
{
    return _nheapwalk(entry);
}

int _heapchk(void)
{
    return _nheapchk();
}

int _heapset(unsigned fill)
{
    return _nheapset(fill);
}
#endif
