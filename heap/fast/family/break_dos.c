#include "os/os.h"

#include <stdlib.h>

void __near *__brk(unsigned end)
{
    return (void __near *)heap16_os_set_break(end);
}

void __near *sbrk(int increment)
{
    return (void __near *)heap16_os_move_break(increment);
}
