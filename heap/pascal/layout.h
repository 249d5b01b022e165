/* The Turbo Pascal heaps' bytes, for the guest and for the host's walker. */
#ifndef HEAP16_PASCAL_LAYOUT_H
#define HEAP16_PASCAL_LAYOUT_H

#include <stdint.h>

/*
 * An address or a size in pointer form: paragraphs in the high word, 0 to 15 bytes in the low one.
 * Two of them compare as plain numbers.
 */
typedef uint32_t tp_place;

#define TP_PLACE_MASK 0xFFFF000FUL
#define TP_PLACE(paragraphs, bytes) ((tp_place)(uint16_t)(paragraphs) << 16 | (uint16_t)(bytes))
#define TP_PARAGRAPHS(place) ((uint16_t)((place) >> 16))
/* Adding FFF0h carries a sum of 16 bytes or more into the paragraphs. */
#define TP_ADD(a, b) ((tp_place)(((a) + (b) + 0xFFF0U) & TP_PLACE_MASK))
#define TP_SUBTRACT(a, b) ((tp_place)(((a) - (b)) & TP_PLACE_MASK))
#define TP_BYTES(place) (((uint32_t)TP_PARAGRAPHS(place) << 4) + (uint16_t)(place))
#define TP_NORMALISE(pointer)                                                                      \
    TP_PLACE(TP_PARAGRAPHS(pointer) + ((uint16_t)(pointer) >> 4), (uint16_t)(pointer) % 16U)

/* Offsets in the blocks of variables, heap16_tp55 and heap16_tp60. */
#define TP_HEAP_ORG 0
#define TP_HEAP_PTR 4
#define TP55_FREE_PTR 8
#define TP55_FREE_MIN 12
#define TP60_HEAP_END 8
#define TP60_FREE_LIST 12
#define TP_VARIABLE_BYTES 16 /* enough for all of these */

/* 5.5: one of an array that grows down from the top of the heap. */
typedef struct tp55_record {
    tp_place start, end;
} tp55_record;

/* FreePtr's segment lies 64 KiB below the top, so offset 0 stands for the top: an empty list. */
#define TP55_LIST_PARAGRAPHS 0x1000U
#define TP55_TOP(free_ptr) TP_PLACE(TP_PARAGRAPHS(free_ptr) + TP55_LIST_PARAGRAPHS, 0)
#define TP55_FRONT(free_ptr) ((uint16_t)(free_ptr) ? TP_NORMALISE(free_ptr) : TP55_TOP(free_ptr))
#define TP55_RECORDS(free_ptr) ((uint16_t)(0U - (uint16_t)(free_ptr)) / sizeof(tp55_record))

/* 6.0: the first bytes of each hole. The last `next` is HeapPtr. */
typedef struct tp60_record {
    tp_place next, size;
} tp60_record;

#define TP60_GRANULE 8U

#endif
