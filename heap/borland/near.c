/* Small and medium EXEs have no allocator of their own. */
#include "borland/internal.h"

void __near *heap16_bc_nearmalloc(unsigned size)
{
    return (void __near *)(size != 0 ? heap16_os_local_get(size, 0) : 0);
}

void __near *heap16_bc_nearcalloc(unsigned count, unsigned size)
{
    uint32_t bytes = far_multiply(count, size);

    if (bytes > 0xFFFF)
        return 0;
    return (void __near *)heap16_os_local_get((uint16_t)bytes, HEAP16_OS_ZEROED);
}

void __near *heap16_bc_nearrealloc(void __near *block, unsigned size)
{
    if (block == 0)
        return heap16_bc_nearmalloc(size);
    if (size == 0) {
        heap16_bc_nearfree(block);
        return 0;
    }
    return (void __near *)heap16_os_local_move((uint16_t)block, size);
}

void heap16_bc_nearfree(void __near *block)
{
    if (block != 0)
        heap16_os_local_return((uint16_t)block);
}

void __near *heap16_bc_nearnew(unsigned size)
{
    void __near *block;

    do
        block = heap16_bc_nearmalloc(size != 0 ? size : 1);
    while (block == 0 && heap16_bc_call_new_handler());
    return block;
}
