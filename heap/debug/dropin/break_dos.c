/* The near zone takes all of DGROUP at once, so it must give some back before the break can move.
 */
#include "debug/internal.h"
#include "os/os.h"

#include <stdlib.h>

void __near *__brk(unsigned end)
{
    heap16_dbg_give_back();
    return (void __near *)heap16_os_set_break(end);
}

void __near *sbrk(int increment)
{
    heap16_dbg_give_back();
    return (void __near *)heap16_os_move_break(increment);
}
