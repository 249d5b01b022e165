/* What Turbo Pascal 5.5 and 6.0 have in common. */
#include "os/console.h"
#include "os/os.h"
#include "pascal/policy.h"

#include <stdlib.h>

void (*__near heap16_tp_RunError)(int code);

static const tp_policy __near *__near policy; /* NULL while there is no heap */
static tp_place __near heap_end;
static tp_place __near total_free, largest_free;

static void run_error(int code)
{
    if (heap16_tp_RunError) {
        heap16_tp_RunError(code);
        return;
    }
    heap16_os_report(code == HEAP16_TP_HEAP_OVERFLOW ? "Runtime error 203.\r\n"
                                                     : "Runtime error 204.\r\n");
    exit(code);
}

/* In pointer form, 65,535 can round up to 65,536 without wrapping. */
static tp_place rounded(uint16_t size)
{
    tp_place exact = TP_PLACE(size >> 4, size & 15U);
    return TP_ADD(exact, policy->rounding) & ~(tp_place)policy->rounding;
}

static int ask_heap_error(uint16_t size)
{
    heap16_tp_heap_func *heap_error = *policy->heap_error;
    return heap_error ? heap_error(size) : HEAP16_TP_FAIL;
}

int heap16_tp_init(const tp_policy __near *version, uint32_t minimum, uint32_t maximum)
{
    uint32_t bytes = heap16_os_largest();
    uint16_t segment;

    if (maximum < bytes)
        bytes = (maximum + 15) & ~15UL;
    if (policy || bytes < minimum)
        return 0;
    segment = heap16_os_get(bytes, 0);
    if (!segment)
        return 0;
    policy = version;
    heap_end = TP_PLACE(segment + (uint16_t)(bytes >> 4), 0);
    policy->bounds->origin = TP_PLACE(segment, 0);
    heap16_tp_Release(TP_POINTER(policy->bounds->origin));
    return 1;
}

void heap16_tp_done(void)
{
    if (!policy)
        return;
    heap16_os_return(TP_PARAGRAPHS(policy->bounds->origin));
    policy->bounds->origin = 0;
    policy->bounds->top = 0;
    policy->reset(0);
    policy = NULL;
}

void __far *heap16_tp_GetMem(uint16_t size)
{
    int answer = HEAP16_TP_RETRY;

    while (policy && answer == HEAP16_TP_RETRY) {
        tp_place old_top = policy->bounds->top;
        tp_place block;

        if (size == 0 && policy->zero_is_nil)
            return NULL;
        block = policy->take(rounded(size));
        if (block) {
            if (policy->reports_growth && block == old_top)
                (void)ask_heap_error(0);
            return TP_POINTER(block);
        }
        answer = ask_heap_error(size);
    }
    if (answer != HEAP16_TP_RETURN_NIL)
        run_error(HEAP16_TP_HEAP_OVERFLOW);
    return NULL;
}

/* Whether a block could start or end at `place`. */
static int is_boundary(tp_place place)
{
    return policy && place >= policy->bounds->origin && place <= heap_end &&
           ((uint8_t)place & policy->rounding) == 0;
}

void heap16_tp_FreeMem(void __far *block, uint16_t size)
{
    tp_place start = TP_NORMALISE((uint32_t)block);

    if (size == 0)
        return;
    if (is_boundary(start) && start < policy->bounds->top) {
        tp_place end = TP_ADD(start, rounded(size));
        if (end <= heap_end && policy->give(start, end))
            return;
    }
    run_error(HEAP16_TP_INVALID_POINTER);
}

void __far *heap16_tp_Mark(void)
{
    return policy ? TP_POINTER(policy->bounds->top) : NULL;
}

void heap16_tp_Release(void __far *mark)
{
    tp_place top = TP_NORMALISE((uint32_t)mark);

    if (!is_boundary(top)) {
        run_error(HEAP16_TP_INVALID_POINTER);
        return;
    }
    policy->bounds->top = top;
    policy->reset(heap_end);
}

static void count_free(tp_place size)
{
    total_free = TP_ADD(total_free, size);
    if (size > largest_free)
        largest_free = size;
}

static void survey(void)
{
    total_free = 0;
    largest_free = 0;
    if (policy)
        policy->survey(count_free);
}

uint32_t heap16_tp_MemAvail(void)
{
    survey();
    return TP_BYTES(total_free);
}

uint32_t heap16_tp_MaxAvail(void)
{
    survey();
    return TP_BYTES(largest_free);
}
