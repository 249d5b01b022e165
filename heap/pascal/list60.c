/* Turbo Pascal 6.0's free list: inside the holes, in address order, from FreeList to HeapPtr. */
#include "pascal/policy.h"

#include <stddef.h>

heap16_tp60_variables __near heap16_tp60;

#ifdef __WATCOMC__
typedef char layout_matches[offsetof(heap16_tp60_variables, HeapEnd) == TP60_HEAP_END &&
                                    offsetof(heap16_tp60_variables, FreeList) == TP60_FREE_LIST
                                ? 1
                                : -1];
#endif

#define HEAP_PTR ((tp_place)heap16_tp60.HeapPtr)
#define RECORD(place) ((tp60_record __far *)(place))

/* FreeList and FreeZero make a record of size 0 that comes before the first hole. */
#define HEAD ((tp60_record __far *)&heap16_tp60.FreeList)

/*
 * Whether the list goes on from the hole at `place` to `next`. Freeing overlapping ranges can
 * make a link that does not ascend; the list ends there instead of looping.
 */
#define FOLLOWS(next, place) ((next) > (place) && (next) < HEAP_PTR)

static tp_place room_above(void)
{
    return TP_SUBTRACT((tp_place)heap16_tp60.HeapEnd, HEAP_PTR);
}

static void reset(tp_place end)
{
    heap16_tp60.HeapEnd = TP_POINTER(end);
    heap16_tp60.FreeList = heap16_tp60.HeapPtr;
}

static void cut(tp60_record __far *previous, tp_place hole, tp_place size)
{
    tp_place next = RECORD(hole)->next;
    tp_place left = TP_SUBTRACT(RECORD(hole)->size, size);

    if (left != 0) {
        tp_place rest = TP_ADD(hole, size);
        RECORD(rest)->next = next;
        RECORD(rest)->size = left;
        next = rest;
    }
    previous->next = next;
}

static tp_place take(tp_place size)
{
    tp60_record __far *previous = HEAD;
    tp_place passed = 0;
    tp_place hole;

    for (hole = previous->next; FOLLOWS(hole, passed); hole = previous->next) {
        if (RECORD(hole)->size >= size) {
            cut(previous, hole, size);
            return hole;
        }
        passed = hole;
        previous = RECORD(hole);
    }
    if (size > room_above())
        return 0;
    hole = HEAP_PTR;
    previous->next = TP_ADD(hole, size);
    heap16_tp60.HeapPtr = TP_POINTER(previous->next);
    return hole;
}

static void merge_with_next(tp_place hole)
{
    tp60_record __far *record = RECORD(hole);
    tp_place next = record->next;

    if (TP_ADD(hole, record->size) != next)
        return;
    if (next == HEAP_PTR) {
        heap16_tp60.HeapPtr = TP_POINTER(hole);
    } else {
        record->size = TP_ADD(record->size, RECORD(next)->size);
        record->next = RECORD(next)->next;
    }
}

static int give(tp_place start, tp_place end)
{
    tp60_record __far *previous = HEAD;
    tp_place below = 0;
    tp_place above;

    for (above = previous->next; above > below && above < start; above = previous->next) {
        below = above;
        previous = RECORD(above);
    }
    if (above == start)
        return 0;
    RECORD(start)->next = above;
    RECORD(start)->size = TP_SUBTRACT(end, start);
    previous->next = start;
    merge_with_next(start);
    if (below)
        merge_with_next(below);
    return 1;
}

static void survey(void (*count)(tp_place size))
{
    tp_place passed = 0;
    tp_place hole;

    for (hole = HEAD->next; FOLLOWS(hole, passed); hole = RECORD(hole)->next) {
        count(RECORD(hole)->size);
        passed = hole;
    }
    count(room_above());
}

int heap16_tp60_init(uint32_t minimum, uint32_t maximum)
{
    static const tp_policy __near policy = {(tp_bounds __near *)&heap16_tp60,
                                            &heap16_tp60.HeapError,
                                            TP60_GRANULE - 1,
                                            1,
                                            1,
                                            reset,
                                            take,
                                            give,
                                            survey};

    return heap16_tp_init(&policy, minimum, maximum);
}
