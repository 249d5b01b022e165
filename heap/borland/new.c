#include "borland/internal.h"

void __far *heap16_bc_farnew(unsigned long size)
{
    void __far *block;

    do
        block = heap16_bc_farmalloc(size != 0 ? size : 1);
    while (block == NULL && heap16_bc_call_new_handler());
    return block;
}
