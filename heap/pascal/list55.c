/* Turbo Pascal 5.5's free list: an unordered array at the top of the heap, newest record first. */
#include "os/far.h"
#include "pascal/policy.h"

#include <stddef.h>

heap16_tp55_variables __near heap16_tp55;

#ifdef __WATCOMC__
typedef char layout_matches[offsetof(heap16_tp55_variables, FreePtr) == TP55_FREE_PTR &&
                                    offsetof(heap16_tp55_variables, FreeMin) == TP55_FREE_MIN
                                ? 1
                                : -1];
#endif

#define HEAP_PTR ((tp_place)heap16_tp55.HeapPtr)
#define FREE_PTR ((uint32_t)heap16_tp55.FreePtr)
#define PARAGRAPH_OF(field) (((const uint16_t __far *)&(field))[1])

/* The offset past the last record, seen from the first. */
#define STOP(first) ((uint16_t)(far_offset(first) + TP55_RECORDS(FREE_PTR) * sizeof(tp55_record)))

/* Normalised, because FreePtr itself wraps at 1 MiB when the heap ends below 64 KiB. */
static tp55_record __far *front(void)
{
    return TP_POINTER(TP55_FRONT(FREE_PTR));
}

static uint32_t moved_free_ptr(int records)
{
    return TP_PLACE(TP_PARAGRAPHS(FREE_PTR), (uint16_t)FREE_PTR + records * sizeof(tp55_record));
}

static void delete_record(tp55_record __far *record)
{
    *record = *front();
    heap16_tp55.FreePtr = TP_POINTER(moved_free_ptr(1));
}

static tp_place room_above(void)
{
    tp_place reserve = TP_NORMALISE((uint32_t)heap16_tp55.FreeMin);
    tp_place lowest = TP_ADD(HEAP_PTR, reserve);
    tp_place list = (tp_place)front();

    return list > lowest ? TP_SUBTRACT(list, lowest) : 0;
}

static void reset(tp_place end)
{
    heap16_tp55.FreePtr = TP_POINTER(end ? end - TP_PLACE(TP55_LIST_PARAGRAPHS, 0) : 0);
}

/* The two searches pass over most records by their paragraphs alone, which keeps to registers. */
static tp55_record __far *skip_shorter(tp55_record __far *record, uint16_t stop,
                                       uint16_t paragraphs)
{
    while (far_offset(record) != stop &&
           (uint16_t)(PARAGRAPH_OF(record->end) - PARAGRAPH_OF(record->start)) < paragraphs)
        record++;
    return record;
}

static tp55_record __far *skip_distant(tp55_record __far *record, uint16_t stop, uint16_t low,
                                       uint16_t high)
{
    while (far_offset(record) != stop &&
           (PARAGRAPH_OF(record->start) > high || PARAGRAPH_OF(record->end) < low))
        record++;
    return record;
}

static tp_place take(tp_place size)
{
    tp55_record __far *record = front();
    uint16_t stop = STOP(record);
    tp_place block;

    for (;; record++) {
        tp_place rest;

        record = skip_shorter(record, stop, TP_PARAGRAPHS(size));
        if (far_offset(record) == stop)
            break;
        rest = TP_ADD(record->start, size);
        if (rest <= record->end) {
            block = record->start;
            record->start = rest;
            if (rest == record->end)
                delete_record(record);
            return block;
        }
    }
    if (size > room_above())
        return 0;
    block = HEAP_PTR;
    heap16_tp55.HeapPtr = TP_POINTER(TP_ADD(block, size));
    return block;
}

/* There can be 8,191 records, and a new one must lie in a higher paragraph than HeapPtr. */
static int can_add_record(void)
{
    uint32_t next = moved_free_ptr(-1);
    return (uint16_t)next != 0 && TP_PARAGRAPHS(TP_NORMALISE(next)) > TP_PARAGRAPHS(HEAP_PTR);
}

static int give(tp_place start, tp_place end)
{
    tp55_record __far *record = front();
    uint16_t stop = STOP(record);
    int absorbed = 0;
    int fits;

    if (end > HEAP_PTR)
        return 0;
    for (;; record++) {
        record = skip_distant(record, stop, TP_PARAGRAPHS(start), TP_PARAGRAPHS(end));
        if (far_offset(record) == stop)
            break;
        if (record->start > end || record->end < start)
            continue;
        if (record->start < start)
            start = record->start;
        if (record->end > end)
            end = record->end;
        delete_record(record);
        absorbed = 1;
    }
    if (end == HEAP_PTR) {
        heap16_tp55.HeapPtr = TP_POINTER(start);
        return 1;
    }
    /* An absorbed record has left a slot. It is used even for error 204, or its hole is lost. */
    fits = can_add_record();
    if (fits || absorbed) {
        heap16_tp55.FreePtr = TP_POINTER(moved_free_ptr(-1));
        record = front();
        record->start = start;
        record->end = end;
    }
    return fits;
}

static void survey(void (*count)(tp_place size))
{
    const tp55_record __far *record = front();
    uint16_t left;

    for (left = TP55_RECORDS(FREE_PTR); left != 0; left--, record++)
        count(TP_SUBTRACT(record->end, record->start));
    count(room_above());
}

int heap16_tp55_init(uint32_t minimum, uint32_t maximum)
{
    static const tp_policy __near policy = {(tp_bounds __near *)&heap16_tp55,
                                            &heap16_tp55.HeapError,
                                            0,
                                            0,
                                            0,
                                            reset,
                                            take,
                                            give,
                                            survey};

    return heap16_tp_init(&policy, minimum, maximum);
}
