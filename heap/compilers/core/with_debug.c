/* compilers/heap.h for the debug heap. */
#include "compilers/heap.h"
#include "debug/dropin/annexes.h"

#define ZONE(is_near) ((is_near) ? DBG_NEAR_ZONE : DBG_FAR_ZONE)

/* The most that a run holds between fences, and a normalised pointer can reach. */
#define LONGEST_RUN 0xFFF0U

const uint16_t __near heap16_walk_header = 0;

/* In place of debug/dropin/hooks.asm, whose tables only Open Watcom's start-up code reads. */
const char __near heap16_dbg_hooks = 0;

void *heap16_c_resize(int is_near, void *block, size_t size, const char *file, unsigned line)
{
    return block ? heap16_dbg_c_realloc(ZONE(is_near), block, size, file, line)
                 : heap16_dbg_c_malloc(ZONE(is_near), size, file, line);
}

void *heap16_c_zeroed(int is_near, size_t count, size_t size, const char *file, unsigned line)
{
    return heap16_dbg_c_calloc(ZONE(is_near), count, size, file, line);
}

void *heap16_long_take(uint32_t size, const char *file, unsigned line)
{
    void *block;

    if (size > LONGEST_RUN)
        return (void *)heap16_debug_halloc_at((long)size, 1, file, line);
    block = heap16_dbg_c_malloc(DBG_FAR_ZONE, (size_t)size, file, line);
    return far_make(far_segment(block) + far_offset(block) / 16, far_offset(block) % 16);
}

int heap16_is_long(const void *block)
{
    return far_offset(block) == 0 && heap16_dbg_find_annex(far_segment(block), ANNEX_HUGE) != NULL;
}

uint32_t heap16_long_size(void *block)
{
    if (heap16_is_long(block))
        return heap16_dbg_find_annex(far_segment(block), ANNEX_HUGE)->size;
    return block ? _fmsize(block) : 0;
}

void heap16_long_release(void *block, const char *file, unsigned line)
{
    if (heap16_is_long(block))
        heap16_debug_hfree_at(block, file, line);
    else
        heap16_dbg_c_free(block, file, line);
}

/*
 * A size of 0 stands for any. Storing a record writes its fences again, so a block with a damaged
 * one is left to be found.
 */
static void excuse(const void *pointer, size_t size)
{
    dbg_item item;

    if (heap16_dbg_locate(pointer) == DBG_NOWHERE || !heap16_dbg_enter("exit", NULL, 0))
        return;
    heap16_dbg_call.quiet = 1;
    if (heap16_dbg_item_at(pointer, &item) != DBG_OUTSIDE && DBG_IN_USE(&item) && !item.file &&
        (size == 0 || (item.size == size && DBG_DATA(&item) == pointer)) &&
        heap16_dbg_check_fences(&item)) {
        item.file = heap16_dbg_start_up;
        heap16_dbg_store(&item);
    }
    heap16_dbg_call.quiet = 0;
    heap16_dbg_leave();
}

void HEAP16_API heap16_c_excuse(const void *pointer)
{
    excuse(pointer, 0);
}

void HEAP16_API heap16_c_excuse_held(const char __near *from, const char __near *to, size_t size)
{
    for (; from + sizeof(void *) <= to; from += 2)
        excuse(*(void *const __near *)from, size);
}

void heap16_c_finish(void)
{
    heap16_debug_shutdown();
}
