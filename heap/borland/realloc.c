#include "borland/internal.h"

void __far *heap16_bc_farrealloc(void __far *block, unsigned long size)
{
    uint16_t kept;
    void __far *moved;

    if (block == NULL)
        return heap16_bc_farmalloc(size);
    if (size == 0) {
        heap16_bc_farfree(block);
        return NULL;
    }
    if (bc_is_direct(block))
        return far_make(heap16_os_move(far_segment(block), size, heap16_bc_win_alloc_flag), 0);
    moved = heap16_bc_farmalloc(size);
    if (moved == NULL)
        return NULL;
    kept = bc_header_of(block)->size - sizeof(bc_block);
    if (kept > size)
        kept = (uint16_t)size;
    far_copy_words(moved, block, (kept + 1) / 2); /* every block has an even size */
    heap16_bc_farfree(block);
    return moved;
}
