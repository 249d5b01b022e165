/*
 * The heaps of Turbo Pascal 5.5 and 6.0, for DOS. docs/heap-pascal.md has the rules and layouts.
 * Define HEAP16_TP_NAMES as 55 or 60 before including this to get GetMem, HeapPtr and the rest
 * under their own names.
 */
#ifndef HEAP16_PASCAL_H
#define HEAP16_PASCAL_H

#include "heap16/compiler.h"

#ifdef __cplusplus
extern "C" {
#endif

#define HEAP16_TP_HEAP_OVERFLOW 203
#define HEAP16_TP_INVALID_POINTER 204

/* What a HeapError function answers. */
#define HEAP16_TP_FAIL 0
#define HEAP16_TP_RETURN_NIL 1
#define HEAP16_TP_RETRY 2

/* Gets the size that did not fit; in 6.0 also 0, with the answer ignored, when HeapPtr rises. */
#ifdef __TURBOC__ /* which has no way to name the type of a far function */
typedef int heap16_tp_heap_func(heap16_u16 size);
#else
typedef int HEAP16_FAR HEAP16_PASCAL heap16_tp_heap_func(heap16_u16 size);
#endif

/* The System unit's variables, in its order. All pointers but FreePtr are normalised. */
#ifdef __WATCOMC__
#pragma pack(push, 1)
#endif
typedef struct heap16_tp55_variables {
    void HEAP16_FAR *HeapOrg;
    void HEAP16_FAR *HeapPtr;
    void HEAP16_FAR *FreePtr;
    heap16_u16 FreeMin;
    heap16_tp_heap_func *HeapError; /* NULL answers HEAP16_TP_FAIL */
} heap16_tp55_variables;

typedef struct heap16_tp60_variables {
    void HEAP16_FAR *HeapOrg;
    void HEAP16_FAR *HeapPtr;
    void HEAP16_FAR *HeapEnd;
    void HEAP16_FAR *FreeList;
    void HEAP16_FAR *FreeZero;
    heap16_tp_heap_func *HeapError;
} heap16_tp60_variables;
#ifdef __WATCOMC__
#pragma pack(pop)
#endif

extern heap16_tp55_variables HEAP16_NEAR heap16_tp55;
extern heap16_tp60_variables HEAP16_NEAR heap16_tp60;

/*
 * Told of error 203 or 204. If it returns, GetMem gives NULL and the other calls do nothing. With
 * NULL here, "Runtime error 203." goes to standard error and the program calls exit(203).
 */
extern void (*HEAP16_NEAR heap16_tp_RunError)(int code);

/*
 * The {$M} directive: takes one DOS block of `maximum` bytes, or the largest that there is. Returns
 * 0 if that is less than `minimum`, or if a heap exists already.
 */
int heap16_tp55_init(heap16_u32 minimum, heap16_u32 maximum);
int heap16_tp60_init(heap16_u32 minimum, heap16_u32 maximum);

/* Gives the block back to DOS. FreeMin and HeapError keep their values. */
void heap16_tp_done(void);

/* First fit, in time linear in the number of holes. If nothing fits, HeapError decides. */
void HEAP16_FAR *heap16_tp_GetMem(heap16_u16 size);

/* Trusts `size`. Linear in the number of holes. A range that it can tell is wrong is error 204. */
void heap16_tp_FreeMem(void HEAP16_FAR *block, heap16_u16 size);

/* An assignment that C++ accepts too, and that does not compile for a near pointer. */
/* NOLINTBEGIN(bugprone-sizeof-expression): the pointer's own size is meant */
#define HEAP16_TP_SET(pointer, block)                                                              \
    ((void)sizeof(char[sizeof(pointer) == sizeof(void HEAP16_FAR *) ? 1 : -1]),                    \
     *(void HEAP16_FAR *HEAP16_FAR *)&(pointer) = (block))
/* NOLINTEND(bugprone-sizeof-expression) */

#define heap16_tp_New(pointer) HEAP16_TP_SET(pointer, heap16_tp_GetMem(sizeof *(pointer)))
#define heap16_tp_Dispose(pointer) heap16_tp_FreeMem((pointer), sizeof *(pointer))

/* Release frees all from the mark up and forgets every hole. A mark outside the heap is 204. */
void HEAP16_FAR *heap16_tp_Mark(void);
void heap16_tp_Release(void HEAP16_FAR *mark);

/* The sum and the largest of the holes and the room above HeapPtr. */
heap16_u32 heap16_tp_MemAvail(void);
heap16_u32 heap16_tp_MaxAvail(void);

#ifdef __cplusplus
}
#endif

#ifdef HEAP16_TP_NAMES
#define GetMem(pointer, size) HEAP16_TP_SET(pointer, heap16_tp_GetMem(size))
#define FreeMem heap16_tp_FreeMem
#define New heap16_tp_New
#define Dispose heap16_tp_Dispose
#define Mark(pointer) HEAP16_TP_SET(pointer, heap16_tp_Mark())
#define Release heap16_tp_Release
#define MemAvail heap16_tp_MemAvail
#define MaxAvail heap16_tp_MaxAvail
#if HEAP16_TP_NAMES == 55
#define HeapOrg heap16_tp55.HeapOrg
#define HeapPtr heap16_tp55.HeapPtr
#define FreePtr heap16_tp55.FreePtr
#define FreeMin heap16_tp55.FreeMin
#define HeapError heap16_tp55.HeapError
#elif HEAP16_TP_NAMES == 60
#define HeapOrg heap16_tp60.HeapOrg
#define HeapPtr heap16_tp60.HeapPtr
#define HeapEnd heap16_tp60.HeapEnd
#define FreeList heap16_tp60.FreeList
#define FreeZero heap16_tp60.FreeZero
#define HeapError heap16_tp60.HeapError
#else
#error "define HEAP16_TP_NAMES as 55 or 60"
#endif
#endif

#endif
