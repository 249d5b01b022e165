/*
 * The C library's heap: the functions of Open Watcom, Microsoft and Borland, or of whatever stands
 * in for them. Only Open Watcom's can be walked. Its near and far heaps are each a list of arenas,
 * and an arena has a header, then blocks that each start with their length, then an end mark.
 */
#include "base/bytes.h"
#include "inspect/walker.h"

enum {
    ARENA_LENGTH = 0, /* 0 means 64 KiB */
    ARENA_PREVIOUS = 2,
    ARENA_NEXT = 4,
    ARENA_HEADER_SIZE = 22,
    TAG_SIZE = 2,
    TAG_USED = 1,
    TAG_END = 0xFFFF
};

static emu16_status walk_arena(emu16 *m, walk *w, emu16_far arena, uint32_t length)
{
    for (uint32_t offset = ARENA_HEADER_SIZE;;) {
        const emu16_far block = emu16_far_add(arena, (int32_t)offset);
        const uint8_t *tag = machine_view(m, block, TAG_SIZE);
        if (tag != NULL && load16(tag) == TAG_END)
            return EMU16_OK;
        const uint32_t size = tag != NULL ? load16(tag) & ~TAG_USED : 0;
        if (size < TAG_SIZE || offset + size > length || emu16_offset_of(block) + size > UINT16_MAX)
            return walk_damage(w, block, "a block's length, %u, does not fit its arena", size);
        if (!walk_block(w, emu16_far_add(block, TAG_SIZE), size - TAG_SIZE, TAG_SIZE,
                        load16(tag) & TAG_USED))
            return EMU16_STOPPED;
        offset += size;
    }
}

/* Far arenas are linked by segment, and near ones by offset. Back links rule out a loop. */
static emu16_status walk_arenas(emu16 *m, walk *w, emu16_far root, bool is_far)
{
    const uint8_t *link = machine_view(m, root, 2);
    emu16_status status = EMU16_OK;
    for (uint16_t previous = 0, at = link != NULL ? load16(link) : 0;
         at != 0 && status == EMU16_OK;) {
        const emu16_far arena =
            is_far ? emu16_make_far(at, 0) : emu16_make_far(emu16_segment_of(root), at);
        const uint8_t *header = machine_view(m, arena, ARENA_HEADER_SIZE);
        if (header == NULL || load16(header + ARENA_PREVIOUS) != previous)
            return walk_damage(w, arena, "the list of arenas is broken");
        status = walk_arena(m, w, arena, (uint16_t)(load16(header + ARENA_LENGTH) - 1) + 1U);
        previous = at;
        at = load16(header + ARENA_NEXT);
    }
    return status;
}

static emu16_status walk_near_heap(emu16 *m, walk *w, const emu16_far *roots)
{
    return walk_arenas(m, w, roots[0], false);
}

static emu16_status walk_far_heap(emu16 *m, walk *w, const emu16_far *roots)
{
    return walk_arenas(m, w, roots[0], true);
}

static const char watcom[] = "watcom";

#define UNDERSCORED(stem) "_" stem " " EACH_FAMILY("_", stem)
#define NEAR_AND_FAR(stem) stem " far" stem " "

static const allocator_form functions[] = {
    /* The checker frees by the first of these. The C library's could not take heap16's blocks. */
    {"heap16_free", ALLOCATOR_FREE, ALLOCATOR_NEAR, "p"},
    MALLOC_FAMILY("", "_", ALLOCATOR_MODEL, ""),
    MALLOC_FAMILY("_n", "_n", ALLOCATOR_NEAR, ""),
    MALLOC_FAMILY("_f", "_f", ALLOCATOR_FAR, ""),
    MALLOC_FAMILY("_b", "_b", ALLOCATOR_BASED, "g"),
    {"halloc", ALLOCATOR_ZEROED, ALLOCATOR_HUGE, "Ns"},
    {"hfree", ALLOCATOR_FREE, ALLOCATOR_HUGE, "p"},
    {"sbrk", ALLOCATOR_BREAK, ALLOCATOR_MODEL, "s"},
    {"farmalloc", ALLOCATOR_ALLOCATE, ALLOCATOR_FAR, "S"},
    {"farcalloc", ALLOCATOR_ZEROED, ALLOCATOR_FAR, "NS"},
    {"farrealloc", ALLOCATOR_RESIZE, ALLOCATOR_FAR, "pS"},
    {"farfree", ALLOCATOR_FREE, ALLOCATOR_FAR, "p"},
    {"heap16_malloc", ALLOCATOR_ALLOCATE, ALLOCATOR_NEAR, "s"},
    {"heap16_calloc", ALLOCATOR_ZEROED, ALLOCATOR_NEAR, "ns"},
    {"heap16_realloc", ALLOCATOR_RESIZE, ALLOCATOR_NEAR, "ps"},
    {"heap16_debug_halloc_at", ALLOCATOR_ZEROED, ALLOCATOR_HUGE, "NsXx"},
    {"heap16_debug_hfree_at", ALLOCATOR_FREE, ALLOCATOR_HUGE, "pXx"},
    {"heap16_debug_farmalloc_at", ALLOCATOR_ALLOCATE, ALLOCATOR_FAR, "SXx"},
    {"heap16_debug_farfree_at", ALLOCATOR_FREE, ALLOCATOR_FAR, "pXx"},
    {"heap16_debug_malloc_at", ALLOCATOR_ALLOCATE, ALLOCATOR_MODEL, "sXx"},
    {"heap16_debug_calloc_at", ALLOCATOR_ZEROED, ALLOCATOR_MODEL, "nsXx"},
    {"heap16_debug_realloc_at", ALLOCATOR_RESIZE, ALLOCATOR_MODEL, "psXx"},
    {"heap16_debug_free_at", ALLOCATOR_FREE, ALLOCATOR_MODEL, "pXx"},
    {UNDERSCORED("heapchk") UNDERSCORED("heapset") NEAR_AND_FAR("heapcheck")
         NEAR_AND_FAR("heapcheckfree") NEAR_AND_FAR("heapchecknode") NEAR_AND_FAR("heapfillfree"),
     ALLOCATOR_VERIFY, ALLOCATOR_FAR, ""},
    {UNDERSCORED("heapwalk") UNDERSCORED("heapmin") UNDERSCORED("heapshrink")
         UNDERSCORED("heapgrow") UNDERSCORED("heapadd") NEAR_AND_FAR("heapwalk")
             NEAR_AND_FAR("coreleft") "_bheapseg _bfreeseg _memavl _memmax _freect",
     ALLOCATOR_UPKEEP, ALLOCATOR_FAR, ""},
    {"_dos_allocmem _dos_setblock allocmem setblock spawnve spawnvpe _spawnve _spawnvpe "
     "execve _execve",
     ALLOCATOR_SYSTEM, ALLOCATOR_FAR, ""},
    {0}};

const heap_kind library_heap_kind = {
    .functions = functions,
    .walkers = {{watcom, walk_near_heap, {"__nheapbeg"}}, {watcom, walk_far_heap, {"__fheapbeg"}}}};
