/* What the two versions do differently: a few settings, and where they keep the free list. */
#ifndef HEAP16_PASCAL_POLICY_H
#define HEAP16_PASCAL_POLICY_H

#include "heap16/pascal.h"
#include "pascal/layout.h"

#define TP_POINTER(place) ((void __far *)(place))

/* How both blocks of variables begin. */
typedef struct tp_bounds {
    tp_place origin, top; /* HeapOrg and HeapPtr */
} tp_bounds;

typedef struct tp_policy {
    tp_bounds __near *bounds;
    heap16_tp_heap_func *__near *heap_error;
    uint8_t rounding;       /* the granule less one */
    uint8_t zero_is_nil;    /* GetMem(0) */
    uint8_t reports_growth; /* HeapError(0) when HeapPtr rises */

    /* Empties the free list of a heap that ends at `end`. */
    void (*reset)(tp_place end);
    /* From a hole or else from above HeapPtr; 0 if nothing fits. */
    tp_place (*take)(tp_place size);
    /* The range lies within the heap and starts below HeapPtr. Returns 0 for error 204. */
    int (*give)(tp_place start, tp_place end);
    /* Passes each hole's size, and the room above HeapPtr, to `count`. */
    void (*survey)(void (*count)(tp_place size));
} tp_policy;

int heap16_tp_init(const tp_policy __near *version, uint32_t minimum, uint32_t maximum);

#endif
