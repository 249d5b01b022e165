/* The _b forms of the malloc family. DGROUP names the near heap, and _NULLSEG every based heap. */
#include "debug/dropin/based_blocks.h"
#include "debug/dropin/dgroup.h"

#include <malloc.h>

typedef void __based(void) * based_pointer;

#define NO_BLOCK ((based_pointer)BASED_NONE)
#define NEAR_POINTER(block) ((void __near *)(uint16_t)(block))
#define BLOCK_OF(data) ((uint16_t)(data)-DBG_BASED_DATA)

static based_pointer from_near(void __near *block)
{
    return block ? (based_pointer)(uint16_t)block : NO_BLOCK;
}

/* Begins a call; a result of NULL means that it is over. `total` is 0 if it is not counted. */
static dbg_annex __far *enter(const char __far *name, uint32_t __near *total, uint16_t segment)
{
    dbg_annex __far *heap;

    if (!(total ? heap16_dbg_enter_counted(name, total, NULL, 0) : heap16_dbg_enter(name, NULL, 0)))
        return NULL;
    heap = heap16_dbg_find_annex(segment, ANNEX_BASED);
    if (!heap) {
        (void)heap16_dbg_fail(HEAP16_DEBUG_NOT_IN_HEAP, far_make(segment, 0));
        heap16_dbg_leave();
    }
    return heap;
}

/* The same for a call that is given a block. */
static dbg_annex __far *enter_with(const char __far *name, uint32_t __near *total, uint16_t segment,
                                   based_pointer block)
{
    dbg_annex __far *heap = enter(name, total, segment);

    if (!heap || heap16_dbg_based_is_intact(heap, (uint16_t)block))
        return heap;
    heap16_dbg_leave();
    return NULL;
}

static based_pointer leave_with(uint16_t at)
{
    heap16_dbg_leave();
    return at != BASED_NONE ? (based_pointer)(at + DBG_BASED_DATA) : NO_BLOCK;
}

__segment _bheapseg(size_t size)
{
    uint16_t segment;

    heap16_dbg_c_start();
    if (!heap16_dbg_enter("_bheapseg", NULL, 0))
        return _NULLSEG;
    segment = heap16_dbg_based_open(size);
    heap16_dbg_leave();
    return segment;
}

int _bfreeseg(__segment segment)
{
    dbg_annex __far *heap = enter("_bfreeseg", 0, segment);

    if (!heap)
        return -1;
    heap16_dbg_based_close(heap);
    heap16_dbg_leave();
    return 0;
}

based_pointer _bmalloc(__segment segment, size_t size)
{
    dbg_annex __far *heap;

    if (segment == DGROUP)
        return from_near(_nmalloc(size));
    if (size == 0 || segment == _NULLSEG)
        return NO_BLOCK;
    heap = enter("_bmalloc", &TOTALS.mallocs, segment);
    return heap ? leave_with(heap16_dbg_based_take(heap, size)) : NO_BLOCK;
}

based_pointer _bcalloc(__segment segment, size_t count, size_t size)
{
    uint32_t bytes = far_multiply(count, size);
    based_pointer block = _bmalloc(segment, bytes >> 16 ? UINT16_MAX : (size_t)bytes);

    if (block != NO_BLOCK)
        heap16_dbg_fill(far_make(segment, block), 0, (uint16_t)bytes);
    return block;
}

void _bfree(__segment segment, based_pointer block)
{
    const dbg_annex __far *heap;

    if (block == NO_BLOCK || segment == _NULLSEG)
        return;
    if (segment == DGROUP) {
        _nfree(NEAR_POINTER(block));
    } else if ((heap = enter_with("_bfree", &TOTALS.frees, segment, block)) != NULL) {
        heap16_dbg_based_release(heap, BLOCK_OF(block));
        heap16_dbg_leave();
    }
}

size_t _bmsize(__segment segment, based_pointer block)
{
    const dbg_annex __far *heap;

    if (segment == DGROUP)
        return _nmsize(NEAR_POINTER(block));
    heap = enter_with("_bmsize", 0, segment, block);
    if (!heap)
        return 0;
    heap16_dbg_leave();
    return BASED_HEADER(heap, BLOCK_OF(block))->size;
}

based_pointer _bexpand(__segment segment, based_pointer block, size_t size)
{
    dbg_annex __far *heap;
    uint16_t at = BLOCK_OF(block);

    if (block == NO_BLOCK)
        return NO_BLOCK;
    if (segment == DGROUP)
        return from_near(_nexpand(NEAR_POINTER(block), size));
    heap = enter_with("_bexpand", &TOTALS.reallocs, segment, block);
    if (!heap)
        return NO_BLOCK;
    return leave_with(heap16_dbg_based_resize(heap, at, size ? size : 1, 1) ? at : BASED_NONE);
}

static uint16_t reallocate(dbg_annex __far *heap, uint16_t at, uint16_t size)
{
    uint16_t kept = size < BASED_HEADER(heap, at)->size ? size : BASED_HEADER(heap, at)->size;
    const uint8_t __far *from = BASED_DATA(heap, at);
    uint8_t __far *to;
    uint16_t moved;

    if (!FLAG(REALLOC_COPY) && heap16_dbg_based_resize(heap, at, size, 0))
        return at;
    moved = heap16_dbg_based_take(heap, size);
    if (moved == BASED_NONE)
        return BASED_NONE;
    to = BASED_DATA(heap, moved);
    far_copy_words(to, from, kept / 2);
    to[kept - 1] = from[kept - 1];
    heap16_dbg_based_release(heap, at);
    return moved;
}

based_pointer _brealloc(__segment segment, based_pointer block, size_t size)
{
    dbg_annex __far *heap;

    if (block == NO_BLOCK)
        return _bmalloc(segment, size);
    if (segment == DGROUP)
        return from_near(_nrealloc(NEAR_POINTER(block), size));
    if (size == 0) {
        _bfree(segment, block);
        return NO_BLOCK;
    }
    heap = enter_with("_brealloc", &TOTALS.reallocs, segment, block);
    return heap ? leave_with(reallocate(heap, BLOCK_OF(block), size)) : NO_BLOCK;
}

/* ---- Looking at whole heaps ---- */

static int is_selected(const dbg_annex __far *annex, uint16_t segment)
{
    return annex->is_based && (segment == _NULLSEG || annex->segment == segment);
}

int _bheapchk(__segment segment)
{
    (void)segment;
    return _fheapchk();
}

int _bheapset(__segment segment, unsigned fill)
{
    (void)segment;
    return _fheapset(fill);
}

int _bheapshrink(__segment segment)
{
    if (segment == DGROUP)
        return _nheapshrink();
    if (!heap16_dbg_enter("_bheapmin", NULL, 0))
        return -1;
    for (uint16_t i = 0; i < heap16_debug_annexes.count; i++) {
        if (is_selected(ANNEX(i), segment))
            heap16_dbg_based_trim(ANNEX(i));
    }
    heap16_dbg_leave();
    return 0;
}

int _bheapmin(__segment segment)
{
    return _bheapshrink(segment);
}

static int step(uint16_t segment, struct _heapinfo *entry)
{
    uint16_t previous = far_segment(entry->_pentry);

    for (uint16_t i = 0; i < heap16_debug_annexes.count; i++) {
        const dbg_annex __far *heap = ANNEX(i);
        const dbg_based __far *header;
        uint16_t at = 0;

        if (!is_selected(heap, segment) || (previous != 0 && previous != heap->segment))
            continue;
        if (previous != 0) {
            previous = 0;
            at = BLOCK_OF(far_offset(entry->_pentry));
            if (!heap16_dbg_based_is_sealed(heap, at))
                return _HEAPBADPTR;
            at += BASED_HEADER(heap, at)->span;
            if (at == BASED_END(heap))
                continue;
        }
        if (!heap16_dbg_based_is_sealed(heap, at))
            return _HEAPBADNODE;
        header = BASED_HEADER(heap, at);
        entry->_pentry = BASED_DATA(heap, at);
        entry->_size = header->size ? header->size : header->span - DBG_BASED_DATA;
        entry->_useflag = header->size ? _USEDENTRY : _FREEENTRY;
        return _HEAPOK;
    }
    if (previous != 0)
        return _HEAPBADPTR;
    return entry->_pentry ? _HEAPEND : _HEAPEMPTY;
}

int _bheapwalk(__segment segment, struct _heapinfo *entry)
{
    int status;

    if (segment == DGROUP)
        return _nheapwalk(entry);
    if (!heap16_dbg_enter("_bheapwalk", NULL, 0))
        return _HEAPBADBEGIN;
    status = step(segment, entry);
    heap16_dbg_leave();
    return status;
}
