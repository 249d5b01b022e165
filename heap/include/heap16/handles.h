/*
 * A heap of movable blocks that never fragments, for DOS and Win16. docs/heap-handles.md has the
 * rules and the layout. Define HEAP16_HH_NAMES before including this to get InitHeap, Halloc,
 * HeapError, ERR_NOTINIT and the rest without their prefix.
 */
#ifndef HEAP16_HANDLES_H
#define HEAP16_HANDLES_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HEAP16_HH_MAX_HANDLES 6000U
#define HEAP16_HH_MAX_PINS 7U

/* Every call sets HeapError: to 0 if it succeeds, and otherwise to one of these. */
#define HEAP16_HH_ERR_ALREADYINIT 1
#define HEAP16_HH_ERR_TOOMANYHAND 2
#define HEAP16_HH_ERR_SIZETOOLARGE 3
#define HEAP16_HH_ERR_SIZETOOSMALL 4
#define HEAP16_HH_ERR_HANDNOTFOUND 5
#define HEAP16_HH_ERR_NOTINIT 6
#define HEAP16_HH_ERR_PIN 7 /* from Hpin and Hunpin, and from Hfree of a pinned block */

/* For reading only. */
extern int __near heap16_hh_HeapInitialized;
extern int __near heap16_hh_HeapError;
extern uint16_t __near heap16_hh_HeapMaxHandles;
extern uint16_t __near heap16_hh_HeapUsedHandles;
extern uint32_t __near heap16_hh_HeapUsed; /* with each size rounded up to even */
extern uint32_t __near heap16_hh_HeapUnused;
extern void __huge *__near heap16_hh_HeapBase;
extern const uint16_t __near heap16_hh_HeapVersion; /* 0x0200 */

/* Takes one system block for `bytes` of data and the handle table. Returns 1, or 0 on failure. */
int heap16_hh_InitHeap(uint16_t handles, uint32_t bytes);

/* The same, but Hfree moves nothing, and Halloc compacts when no hole is large enough. */
int heap16_hh_InitHeapDeferred(uint16_t handles, uint32_t bytes);

/* Hclear frees every block, pinned or not; UnInitHeap also returns the memory. 1, or 0. */
int heap16_hh_Hclear(void);
int heap16_hh_UnInitHeap(void);

/*
 * Returns a handle from 1 up, or 0. Constant time, and no block moves. In deferred mode it may
 * search the holes and move blocks that are not pinned; if it fails, it has moved none.
 */
uint16_t heap16_hh_Halloc(uint32_t bytes);

/* Slides all later blocks down; in deferred mode it takes constant time. Returns 1, or 0. */
int heap16_hh_Hfree(uint16_t handle);

/* The size as asked for, or 0; where the block is now, or NULL. Constant time. */
uint32_t heap16_hh_Hsize(uint16_t handle);
void __huge *heap16_hh_Hpointer(uint16_t handle);

/*
 * Deferred mode only. Hpin is Hpointer, and keeps the block in place until the matching Hunpin.
 * Pins nest HEAP16_HH_MAX_PINS deep. They return NULL and 0 on failure.
 */
void __huge *heap16_hh_Hpin(uint16_t handle);
int heap16_hh_Hunpin(uint16_t handle);

#ifdef __cplusplus
}
#endif

#ifdef HEAP16_HH_NAMES
#define ERR_ALREADYINIT HEAP16_HH_ERR_ALREADYINIT
#define ERR_TOOMANYHAND HEAP16_HH_ERR_TOOMANYHAND
#define ERR_SIZETOOLARGE HEAP16_HH_ERR_SIZETOOLARGE
#define ERR_SIZETOOSMALL HEAP16_HH_ERR_SIZETOOSMALL
#define ERR_HANDNOTFOUND HEAP16_HH_ERR_HANDNOTFOUND
#define ERR_NOTINIT HEAP16_HH_ERR_NOTINIT
#define ERR_PIN HEAP16_HH_ERR_PIN
#define HeapInitialized heap16_hh_HeapInitialized
#define HeapError heap16_hh_HeapError
#define HeapMaxHandles heap16_hh_HeapMaxHandles
#define HeapUsedHandles heap16_hh_HeapUsedHandles
#define HeapUsed heap16_hh_HeapUsed
#define HeapUnused heap16_hh_HeapUnused
#define HeapBase heap16_hh_HeapBase
#define HeapVersion heap16_hh_HeapVersion
#define InitHeap heap16_hh_InitHeap
#define InitHeapDeferred heap16_hh_InitHeapDeferred
#define Hclear heap16_hh_Hclear
#define UnInitHeap heap16_hh_UnInitHeap
#define Halloc heap16_hh_Halloc
#define Hfree heap16_hh_Hfree
#define Hsize heap16_hh_Hsize
#define Hpointer heap16_hh_Hpointer
#define Hpin heap16_hh_Hpin
#define Hunpin heap16_hh_Hunpin
#endif

#endif
