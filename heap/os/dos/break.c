/* The C library's own sbrk cuts the program's block off at the break, and DGROUP's room with it. */
#include "os/os.h"

#include <errno.h>

extern uint16_t __near _STACKTOP;

static uint16_t __near refuse(void)
{
    errno = ENOMEM;
    return HEAP16_OS_NO_BREAK;
}

uint16_t heap16_os_set_break(uint16_t end)
{
    uint16_t old;

    heap16_os_enter();
    old = _curbrk;
    if (end < _STACKTOP)
        return refuse();
    if (end < old && heap16_os_data_is_reserved())
        _curbrk = end;
    else if (!heap16_os_data_resize(end))
        return refuse();
    return old;
}

uint16_t heap16_os_move_break(int increment)
{
    uint16_t old = heap16_os_data_end();
    uint16_t end = old + (uint16_t)increment;

    return increment > 0 && end < old ? refuse() : heap16_os_set_break(end);
}
