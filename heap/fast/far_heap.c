/* The far heap's choices: which segment serves a request, and when memory is taken or returned. */
#include "fast/fast.h"

/* How much looking at other segments a request pays for before the heap grows. */
#define EFFORT 40
#define EFFORT_OF_SEARCH 6
#define ALL_EFFORT 0x7FFF

#if FAST_FAR_DATA && !defined(__WINDOWS__)
extern const char __near heap16_reserve_at_start;
#pragma extref heap16_reserve_at_start
#endif

uint16_t __near heap16_current;
uint16_t __near heap16_segments;

/* Where the next look at other segments starts; 0 for anywhere. */
static uint16_t __near rover;

/* One empty segment is kept, so that a loop does not take and return one each time round. */
static uint16_t __near spare;

static void __near give_back(uint16_t segment)
{
    if (heap16_current == segment)
        heap16_current = 0;
    if (rover == segment)
        rover = 0;
    heap16_segment_remove(&heap16_segments, segment);
}

static void __near give_back_spare(void)
{
    if (spare != 0 && heap16_segment_is_empty(spare))
        give_back(spare);
    spare = 0;
}

void __near heap16_far_emptied(uint16_t segment)
{
    if (FAST_IS_LONE(SEGMENT(segment))) {
        give_back(segment);
    } else if (segment != spare) {
        give_back_spare();
        spare = segment;
    }
}

void __near heap16_far_shrink(uint16_t least)
{
    uint16_t segment;

    give_back_spare();
    segment = heap16_segments;
    if (segment == 0)
        return;
    do {
        fast_segment __far *header = SEGMENT(segment);

        if (!FAST_IS_LONE(header)) {
            if (header->arena.search) {
                header->arena.search = FAST_THOROUGH;
                header->arena.largest = header->end;
            }
            header->room = FAST_MAX_END - header->end;
            if (header->arena.largest >= least)
                heap16_segment_trim(segment);
        }
        segment = SEGMENT(segment)->next;
    } while (segment != heap16_segments);
}

static void __far *__near take_from(uint16_t segment, uint16_t size)
{
    uint16_t block = heap16_segment_take(segment, size);

    if (block == 0)
        return NULL;
    heap16_current = segment;
    return FAR_POINTER(segment, block);
}

static void __far *__near take_from_any(uint16_t size, int effort)
{
    uint16_t first = rover != 0 ? rover : heap16_segments;
    uint16_t segment = first;

    do {
        if (SEGMENT(segment)->arena.largest >= size) {
            void __far *block = take_from(segment, size);

            if (block != NULL) {
                rover = segment;
                return block;
            }
            effort -= EFFORT_OF_SEARCH;
        }
        segment = SEGMENT(segment)->next;
    } while (segment != first && --effort > 0);
    rover = segment;
    return NULL;
}

static void __far *__near grow_any(uint16_t size, uint16_t step, int effort)
{
    uint16_t segment = heap16_segments;

    do {
        if (SEGMENT(segment)->room != 0) {
            if (heap16_segment_grow(segment, size, step)) {
                heap16_segments = segment;
                return take_from(segment, size);
            }
            effort -= 2 * EFFORT_OF_SEARCH;
        }
        segment = SEGMENT(segment)->next;
    } while (segment != heap16_segments && --effort > 0);
    return NULL;
}

static void __far *__near attempt(uint16_t size, uint16_t step, int effort)
{
    void __far *block;
    uint16_t segment;

    if (heap16_segments != 0 && size <= FAST_MAX_SHARED_BLOCK) {
        block = take_from_any(size, effort);
        if (block == NULL)
            block = grow_any(size, step, effort);
        if (block != NULL)
            return block;
    }
    give_back_spare();
#if !FAST_FAR_DATA && !defined(__WINDOWS__)
    if (heap16_segments == 0)
        heap16_os_data_reserve();
#endif
    segment = heap16_segment_add(&heap16_segments, size, step);
    if (segment == 0)
        return NULL;
    return size > FAST_MAX_SHARED_BLOCK ? FAR_POINTER(segment, FAST_LONE_BLOCK)
                                        : take_from(segment, size);
}

void __far *__near heap16_far_find(size_t request)
{
    uint16_t size = heap16_block_size(request);
    void __far *block;
    uint16_t offset;

    if (size == 0)
        return NULL;
    block = attempt(size, FAST_STEP, EFFORT);
    if (block != NULL)
        return block;
    heap16_far_shrink(FAST_STEP);
    block = attempt(size, FAST_LEAST_STEP, ALL_EFFORT);
    if (block != NULL)
        return block;
    offset = heap16_near_take(size);
    if (offset == 0)
        offset = heap16_near_find(size);
    return offset == 0 ? NULL : FAR_POINTER(current_segment(), offset);
}
