#include "borland/internal.h"

static heap16_bc_new_handler *__near new_handler;

heap16_bc_new_handler *heap16_bc_set_new_handler(heap16_bc_new_handler *handler)
{
    heap16_bc_new_handler *previous = new_handler;

    new_handler = handler;
    return previous;
}

int heap16_bc_call_new_handler(void)
{
    if (new_handler == 0)
        return 0;
    new_handler();
    return 1;
}
