/*
 * A heap of movable blocks that never fragments, for DOS and Win16. docs/heap-handles.md has the
 * rules and the layout. Define HEAP16_HH_NAMES before including this to get InitHeap, Halloc,
 * HeapError, ERR_NOTINIT and the rest without their prefix.
 */
#ifndef HEAP16_HANDLES_H
#define HEAP16_HANDLES_H

#include "heap16/compiler.h"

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
#define HEAP16_HH_ERR_PIN 7  /* from Hpin and Hunpin, and from Hfree of a pinned block */
#define HEAP16_HH_ERR_SWAP 8 /* a store could not be read or written; every block is intact */

/* Where a swapping heap may keep blocks. It fills them in this order. */
#define HEAP16_HH_XMS 1U
#define HEAP16_HH_EMS 2U
#define HEAP16_HH_FILE 4U
#define HEAP16_HH_ANY_STORE 7U
#define HEAP16_HH_MAX_TOTAL 0x8000000UL

/* For reading only. */
extern int HEAP16_DATA heap16_hh_HeapInitialized;
extern int HEAP16_DATA heap16_hh_HeapError;
extern heap16_u16 HEAP16_DATA heap16_hh_HeapMaxHandles;
extern heap16_u16 HEAP16_DATA heap16_hh_HeapUsedHandles;
extern heap16_u32 HEAP16_DATA heap16_hh_HeapUsed; /* with each size rounded up to even */
extern heap16_u32 HEAP16_DATA heap16_hh_HeapUnused;
extern heap16_u32 HEAP16_DATA heap16_hh_HeapSwapped; /* the part of HeapUsed that is out */
extern void HEAP16_HUGE *HEAP16_DATA heap16_hh_HeapBase;
extern const heap16_u16 HEAP16_DATA heap16_hh_HeapVersion; /* 0x0200 */

/* Takes one system block for `bytes` of data and the handle table. Returns 1, or 0 on failure. */
int HEAP16_API heap16_hh_InitHeap(heap16_u16 handles, heap16_u32 bytes);

/* The same, but Hfree moves nothing, and Halloc compacts when no hole is large enough. */
int HEAP16_API heap16_hh_InitHeapDeferred(heap16_u16 handles, heap16_u32 bytes);

/*
 * A deferred heap for `total` bytes of blocks, of which `bytes` are in memory at once. No block may
 * be larger than `bytes`. The rest lie in `stores`, which are taken as they are needed and given
 * back by Hclear, UnInitHeap and exit. Halloc fails if they are full.
 *
 * Hpointer and Hpin bring a block in, which takes time for each byte that comes or goes. They fail
 * with ERR_SIZETOOLARGE if pinned blocks leave no room. A pointer to a block that is not pinned is
 * good until the next Halloc, Hpointer or Hpin. Windows swaps by itself, so there this is
 * InitHeapDeferred(handles, total).
 */
int HEAP16_API heap16_hh_InitHeapSwapping(heap16_u16 handles, heap16_u32 bytes, heap16_u32 total,
                                          unsigned stores);

/* Hclear frees every block, pinned or not; UnInitHeap also returns the memory. 1, or 0. */
int HEAP16_API heap16_hh_Hclear(void);
int HEAP16_API heap16_hh_UnInitHeap(void);

/*
 * Returns a handle from 1 up, or 0. Constant time, and no block moves. In deferred mode it may
 * search the holes and move blocks that are not pinned; if it fails, it has moved none.
 */
heap16_u16 HEAP16_API heap16_hh_Halloc(heap16_u32 bytes);

/* Slides all later blocks down; in deferred mode it takes constant time. Returns 1, or 0. */
int HEAP16_API heap16_hh_Hfree(heap16_u16 handle);

/* The size as asked for, or 0; where the block is now, or NULL. Constant time, unless swapped. */
heap16_u32 HEAP16_API heap16_hh_Hsize(heap16_u16 handle);
void HEAP16_HUGE *HEAP16_API heap16_hh_Hpointer(heap16_u16 handle);

/*
 * Deferred mode only. Hpin is Hpointer, and keeps the block in place until the matching Hunpin.
 * Pins nest HEAP16_HH_MAX_PINS deep. They return NULL and 0 on failure.
 */
void HEAP16_HUGE *HEAP16_API heap16_hh_Hpin(heap16_u16 handle);
int HEAP16_API heap16_hh_Hunpin(heap16_u16 handle);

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
#define ERR_SWAP HEAP16_HH_ERR_SWAP
#define HeapInitialized heap16_hh_HeapInitialized
#define HeapError heap16_hh_HeapError
#define HeapMaxHandles heap16_hh_HeapMaxHandles
#define HeapUsedHandles heap16_hh_HeapUsedHandles
#define HeapUsed heap16_hh_HeapUsed
#define HeapUnused heap16_hh_HeapUnused
#define HeapSwapped heap16_hh_HeapSwapped
#define HeapBase heap16_hh_HeapBase
#define HeapVersion heap16_hh_HeapVersion
#define InitHeap heap16_hh_InitHeap
#define InitHeapDeferred heap16_hh_InitHeapDeferred
#define InitHeapSwapping heap16_hh_InitHeapSwapping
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
