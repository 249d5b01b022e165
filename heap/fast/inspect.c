#include "fast/inspect.h"

#define WORD_IN(span, offset) (*(uint16_t __far *)far_make(far_segment((span)->arena), offset))
#define HEADER_IN(span, block) WORD_IN(span, (block)-FAST_HEADER_SIZE)
#define IS_FREE_BELOW(span, block) (HEADER_IN(span, block) & FAST_BELOW_IS_FREE)

/* 0 if the size is impossible. */
static uint16_t __near size_of(const fast_span __far *span, uint16_t block)
{
    uint16_t size = SIZE_IN(HEADER_IN(span, block));

    if (block == span->arena->open)
        size = span->arena->open_end - block;
    return size >= FAST_MIN_BLOCK && size <= span->end - block ? size : 0;
}

int __near heap16_span_walk(const fast_span __far *span, fast_entry entry)
{
    uint16_t block = span->first;
    uint16_t size;

    if (entry->_pentry != NULL) {
        block = far_offset(entry->_pentry) + FAST_HEADER_SIZE;
        if (block % 2 != 0 || block < span->first || block >= span->end)
            return _HEAPBADPTR;
        size = size_of(span, block);
        if (size == 0)
            return _HEAPBADNODE;
        block += size;
    }
    if (block == span->end) {
        entry->_pentry = NULL;
        return _HEAPEND;
    }
    size = size_of(span, block);
    if (size == 0)
        return _HEAPBADNODE;
    /* As in Open Watcom's library, an entry includes the block's header. */
    entry->_pentry = &HEADER_IN(span, block);
    entry->_size = size;
    entry->_useflag = IS_FREE_BELOW(span, block + size) ? _FREEENTRY : _USEDENTRY;
    return _HEAPOK;
}

/* A damaged link may lead past the segment's end, where Windows would stop the program. */
static int __near word_is(const fast_span __far *span, uint16_t offset, uint16_t value)
{
    return offset < span->limit - 1 && WORD_IN(span, offset) == value;
}

static int __near is_sound_free_block(const fast_span __far *span, uint16_t block, uint16_t size)
{
    uint16_t footer = WORD_IN(span, block + size - 2 * FAST_HEADER_SIZE);
    const fast_links __far *links = (const fast_links __far *)&WORD_IN(span, block);

    if (block == span->arena->open)
        return footer == FAST_OPEN_MARK;
    return (size == FAST_MIN_BLOCK || footer == block + 1) &&
           word_is(span, links->previous, block) &&
           (links->next == 0 || word_is(span, links->next + sizeof links->next, block));
}

/* Each block must point back to the last, so a bin cannot go round in a circle unnoticed. */
static int __near bins_hold_free_blocks(const fast_span __far *span)
{
    for (uint16_t bin = 0; bin < FAST_BINS; bin++) {
        uint16_t link = far_offset(&span->arena->bins[bin]);

        for (uint16_t block; (block = WORD_IN(span, link)) != 0; link = block) {
            if (!word_is(span, block + sizeof link, link))
                return 0;
            if (block >= span->first && block < span->end &&
                !IS_FREE_BELOW(span, block + size_of(span, block)))
                return 0;
        }
    }
    return 1;
}

int __near heap16_span_check(const fast_span __far *span, int fill)
{
    uint16_t block = span->first;

    if (span->end < block || span->end > span->limit || IS_FREE_BELOW(span, block))
        return _HEAPBADBEGIN;
    while (block != span->end) {
        uint16_t size = size_of(span, block);

        if (size == 0)
            return _HEAPBADNODE;
        if (IS_FREE_BELOW(span, block + size)) {
            if (IS_FREE_BELOW(span, block) || !is_sound_free_block(span, block, size))
                return _HEAPBADNODE;
            /* All but the header, the two links and the footer. */
            if (fill != NO_FILL && size > FAST_MIN_BLOCK)
                far_fill_words(&WORD_IN(span, block + sizeof(fast_links)),
                               (uint16_t)fill << 8 | (uint16_t)fill, size / 2 - 4);
        }
        block += size;
    }
    return SIZE_IN(HEADER_IN(span, block)) == 0 && bins_hold_free_blocks(span) ? _HEAPOK
                                                                               : _HEAPBADNODE;
}
