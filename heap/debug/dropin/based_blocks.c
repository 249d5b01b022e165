/*
 * A based heap must be one segment, so its bookkeeping lies between its blocks. Free neighbours are
 * merged only when a request needs that, and the search starts where the last one ended. So a block
 * that has been freed stays watched for as long as possible.
 */
#include "debug/dropin/based_blocks.h"

#define HEADER(at) BASED_HEADER(heap, at)
#define LEAST_SPAN (BASED_OVERHEAD + 2)
#define SPAN_FOR(size) ((uint16_t)((size) + BASED_OVERHEAD + 1) & ~1U)

/* The block that follows the last one taken, if that was from this segment. */
static uint16_t __near rover, __near rover_segment;

static void write_header(const dbg_annex __far *heap, uint16_t at, uint16_t span, uint16_t size)
{
    dbg_based __far *header = HEADER(at);

    header->span = span;
    header->size = size;
    header->seal = DBG_BASED_SEAL(header, at);
}

static int has_seal(const dbg_annex __far *heap, uint16_t at)
{
    const dbg_based __far *header = HEADER(at);

    return at <= BASED_END(heap) - LEAST_SPAN && header->seal == DBG_BASED_SEAL(header, at) &&
           header->span >= LEAST_SPAN && header->span <= BASED_END(heap) - at;
}

int heap16_dbg_based_is_sealed(const dbg_annex __far *heap, uint16_t at)
{
    return has_seal(heap, at) || heap16_dbg_fail(HEAP16_DEBUG_BAD_CHECKSUM, HEADER(at));
}

/* ---- Free blocks. They are always blanked, since the flags may change at any time. ---- */

static void blank(const dbg_annex __far *heap, uint16_t from, uint16_t bytes)
{
    far_fill_words(HEADER(from), heap16_dbg_blank_word, bytes / 2);
}

static void make_free(const dbg_annex __far *heap, uint16_t at, uint16_t span)
{
    blank(heap, at, span);
    write_header(heap, at, span, 0);
}

static void check_blank(const dbg_annex __far *heap, uint16_t at, uint16_t span)
{
    (void)heap16_dbg_check_blank((const uint8_t __far *)(HEADER(at) + 1), span - sizeof(dbg_based));
}

static int is_free(const dbg_annex __far *heap, uint16_t at)
{
    return has_seal(heap, at) && HEADER(at)->size == 0;
}

/* Has a free block take in those that follow until it has `span` bytes. Returns what it has. */
static uint16_t merge(const dbg_annex __far *heap, uint16_t at, uint16_t span)
{
    uint16_t have = HEADER(at)->span;

    while (have < span && is_free(heap, at + have)) {
        uint16_t next = at + have;

        have += HEADER(next)->span;
        blank(heap, next, sizeof(dbg_based));
        rover_segment = rover == next ? 0 : rover_segment;
    }
    write_header(heap, at, have, 0);
    return have;
}

static int set_end(dbg_annex __far *heap, uint16_t end)
{
    if (!heap16_os_resize_with(heap->segment, end, heap16_os_growth_flags()))
        return 0;
    heap16_dbg_resize_annex(heap, end);
    return 1;
}

/* Adds a free block of at least `bytes` at the end. */
static int grow(dbg_annex __far *heap, uint16_t bytes)
{
    uint16_t end = BASED_END(heap);

    bytes = bytes < LEAST_SPAN ? LEAST_SPAN : bytes;
    if (heap16_dbg_frozen || bytes > BASED_MOST_BYTES - end || !set_end(heap, end + bytes))
        return 0;
    make_free(heap, end, bytes);
    return 1;
}

/* The span of the free block at `at`, or 0, once it has been made `span` if that is possible. */
static uint16_t gather(dbg_annex __far *heap, uint16_t at, uint16_t span, int may_grow)
{
    uint16_t have = is_free(heap, at) ? merge(heap, at, span) : 0;

    if (have < span && may_grow && at + have == BASED_END(heap) && grow(heap, span - have))
        have = merge(heap, at, span);
    return have;
}

/* Takes `span` bytes from the start of a free block, or all of it if little would be left. */
static uint16_t cut(const dbg_annex __far *heap, uint16_t at, uint16_t span)
{
    uint16_t have = HEADER(at)->span;

    /* A resize may want less than a header, and check_blank needs a word beyond that. */
    span = span < sizeof(dbg_based) + 2 ? sizeof(dbg_based) + 2 : span;
    if (have < span || have - span < LEAST_SPAN)
        span = have;
    check_blank(heap, at, span);
    if (span != have)
        write_header(heap, at + span, have - span, 0);
    rover_segment = 0;
    return span;
}

/* ---- Blocks in use ---- */

static void label(const dbg_annex __far *heap, uint16_t at, dbg_label __far *block)
{
    block->data = BASED_DATA(heap, at);
    block->size = HEADER(at)->size;
    block->file = NULL;
    block->line = 0;
}

/* The first `kept` bytes stay as they are. */
static void hand_out(const dbg_annex __far *heap, uint16_t at, uint16_t span, uint16_t size,
                     uint16_t kept)
{
    dbg_label block;

    write_header(heap, at, span, size);
    label(heap, at, &block);
    if (FLAG(ALLOC_BLANK) && size > kept)
        heap16_dbg_fill((uint8_t __far *)BASED_DATA(heap, at) + kept,
                        (uint8_t)heap16_dbg_blank_word, size - kept);
    heap16_dbg_set_fences(&block, 1);
    heap16_dbg_count_in(block.data, size, span - size);
}

static void count_out(const dbg_annex __far *heap, uint16_t at)
{
    heap16_dbg_count_out(HEADER(at)->size, HEADER(at)->span - HEADER(at)->size);
}

/* The first block from `at` on that has `span` bytes free, or BASED_NONE. */
static uint16_t search(dbg_annex __far *heap, uint16_t at, uint16_t span, int may_grow)
{
    for (; at == BASED_END(heap) || heap16_dbg_based_is_sealed(heap, at); at += HEADER(at)->span) {
        if (gather(heap, at, span, may_grow) >= span)
            return at;
        if (at == BASED_END(heap))
            break;
    }
    return BASED_NONE;
}

uint16_t heap16_dbg_based_take(dbg_annex __far *heap, uint16_t size)
{
    uint16_t span = SPAN_FOR(size);
    uint16_t at = BASED_NONE;

    if (size > BASED_MOST_REQUEST) {
        (void)heap16_dbg_fail(HEAP16_DEBUG_TOO_LARGE, NULL);
        return BASED_NONE;
    }
    if (rover_segment == heap->segment)
        at = search(heap, rover, span, 0);
    if (at == BASED_NONE && CALL.errors == 0)
        at = search(heap, 0, span, 1);
    if (at == BASED_NONE) {
        (void)heap16_dbg_fail(HEAP16_DEBUG_NO_MEMORY, NULL);
        return BASED_NONE;
    }
    span = cut(heap, at, span);
    hand_out(heap, at, span, size, 0);
    rover = at + span;
    rover_segment = heap->segment;
    return at;
}

/* Says why no block in use has its data at this offset. */
static int explain(const dbg_annex __far *heap, uint16_t data)
{
    const void __far *pointer = far_make(heap->segment, data);
    uint16_t at = 0;

    if (data >= BASED_END(heap))
        return heap16_dbg_fail(HEAP16_DEBUG_NOT_IN_HEAP, pointer);
    for (; heap16_dbg_based_is_sealed(heap, at); at += HEADER(at)->span) {
        if (data - at < HEADER(at)->span)
            return heap16_dbg_fail(HEADER(at)->size ? HEAP16_DEBUG_NOT_ON_BOUNDARY
                                                    : HEAP16_DEBUG_ALREADY_FREE,
                                   pointer);
    }
    return 0;
}

int heap16_dbg_based_is_intact(const dbg_annex __far *heap, uint16_t data)
{
    uint16_t at = data - DBG_BASED_DATA;
    dbg_label block;

    if (!has_seal(heap, at) || HEADER(at)->size == 0)
        return explain(heap, data);
    label(heap, at, &block);
    return heap16_dbg_fences_hold(&block, 1);
}

int heap16_dbg_based_resize(dbg_annex __far *heap, uint16_t at, uint16_t size, int takes_most)
{
    uint16_t span = HEADER(at)->span;
    uint16_t wanted = size > BASED_MOST_REQUEST ? UINT16_MAX - 1 : SPAN_FOR(size);
    uint16_t more = wanted > span ? gather(heap, at + span, wanted - span, 1) : 0;
    int fits = span + more >= wanted;

    if (!fits && !takes_most)
        return 0;
    count_out(heap, at);
    if (more != 0) {
        span += cut(heap, at + span, wanted - span);
    } else if (fits && span - wanted >= LEAST_SPAN) {
        make_free(heap, at + wanted, span - wanted);
        span = wanted;
    }
    hand_out(heap, at, span, fits ? size : span - BASED_OVERHEAD, HEADER(at)->size);
    return fits;
}

void heap16_dbg_based_release(const dbg_annex __far *heap, uint16_t at)
{
    heap16_dbg_log_transaction("freed", BASED_DATA(heap, at), HEADER(at)->size);
    count_out(heap, at);
    make_free(heap, at, HEADER(at)->span);
}

/* ---- Whole heaps ---- */

/* Passes each block in use to `visit`; or, if that is NULL, checks every block. */
static void survey(const dbg_annex __far *heap, dbg_visitor *visit)
{
    dbg_label block;

    for (uint16_t at = 0; at != BASED_END(heap) &&
                          (visit ? has_seal(heap, at) : heap16_dbg_based_is_sealed(heap, at));
         at += HEADER(at)->span) {
        label(heap, at, &block);
        if (block.size != 0 && visit)
            visit(&block);
        else if (block.size != 0)
            (void)heap16_dbg_fences_hold(&block, 1);
        else if (!visit)
            check_blank(heap, at, HEADER(at)->span);
    }
}

static void blank_all(void)
{
    for (uint16_t i = 0; i < heap16_debug_annexes.count; i++) {
        const dbg_annex __far *heap = ANNEX(i);

        for (uint16_t at = 0; heap->is_based && has_seal(heap, at); at += HEADER(at)->span) {
            if (HEADER(at)->size == 0)
                make_free(heap, at, HEADER(at)->span);
        }
    }
}

/* On DOS the next block keeps a heap from growing, so it starts with room for its fences. */
uint16_t heap16_dbg_based_open(uint16_t request)
{
    uint16_t least = SPAN_FOR(request < BASED_MOST_REQUEST ? request | 1 : BASED_MOST_REQUEST);
    uint16_t bytes =
        least < BASED_MOST_BYTES / 3 ? (2 * least + DBG_BLOCK_BYTES) : BASED_MOST_BYTES;
    uint16_t segment = 0;

    if (!heap16_dbg_frozen && heap16_dbg_prepare_annex() &&
        (segment = heap16_os_get_for_malloc(bytes)) == 0)
        segment = heap16_os_get_for_malloc(bytes = least);
    if (segment == 0)
        return heap16_dbg_fail(HEAP16_DEBUG_NO_MEMORY, NULL);
    heap16_dbg_surveyors[ANNEX_BASED] = survey;
    heap16_dbg_blank_based_heaps = blank_all;
    heap16_dbg_add_annex(segment, ANNEX_BASED, bytes);
    make_free(ANNEX(heap16_debug_annexes.count - 1), 0, bytes);
    return segment;
}

static void forget(const dbg_label __far *block)
{
    const dbg_based __far *header =
        far_make(far_segment(block->data), far_offset(block->data) - DBG_BASED_DATA);

    heap16_dbg_count_out(header->size, header->span - header->size);
}

/* Freeing a heap is a proper way to free its blocks, so this is the last chance to check them. */
void heap16_dbg_based_close(dbg_annex __far *heap)
{
    uint16_t segment = heap->segment;

    survey(heap, NULL);
    survey(heap, forget);
    heap16_dbg_remove_annex(heap);
    heap16_os_return(segment);
    rover_segment = 0;
}

void heap16_dbg_based_trim(dbg_annex __far *heap)
{
    for (uint16_t at = 0; has_seal(heap, at); at += HEADER(at)->span) {
        if (HEADER(at)->size == 0 && at + merge(heap, at, UINT16_MAX) == BASED_END(heap) &&
            set_end(heap, at + LEAST_SPAN))
            write_header(heap, at, LEAST_SPAN, 0);
    }
    rover_segment = 0;
}
