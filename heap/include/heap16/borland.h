/*
 * The heap of Borland C++ 3.0 and 3.1 for Windows. Each call is Borland's own with heap16_bc_ in
 * front. docs/heap-borland.md gives the layout and the rules of placement.
 *
 * Allocating costs time for each page and each hole that it passes, and freeing for each lower hole
 * in the block's page. As in the original, no pointer is validated.
 */
#ifndef HEAP16_BORLAND_H
#define HEAP16_BORLAND_H

#include "heap16/borland_constants.h"
#include "heap16/compiler.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Returns 0; or -1, changing nothing, for an unknown version or while the heap holds a page. */
int heap16_bc_select(int version);

/*
 * _WinAllocFlag: GMEM_ flags to add to each GlobalAlloc. With GMEM_DDESHARE every request becomes a
 * global block of its own, and so takes a selector.
 */
extern unsigned HEAP16_NEAR heap16_bc_win_alloc_flag;

/*
 * ---- The far heap: pages of 4 KiB or more, shared among requests ----
 *
 * These return NULL if KERNEL refuses, and farmalloc does for 0 bytes too. farrealloc keeps the old
 * block if it fails, and with a size of 0 frees it and returns NULL. It moves a block even to
 * shrink it.
 */
void HEAP16_FAR *heap16_bc_farmalloc(unsigned long size);
void HEAP16_FAR *heap16_bc_farcalloc(unsigned long count, unsigned long size);
void HEAP16_FAR *heap16_bc_farrealloc(void HEAP16_FAR *block, unsigned long size);
void heap16_bc_farfree(void HEAP16_FAR *block);

/* ---- The near heap: KERNEL's local heap. Failures are as above. ---- */

void HEAP16_NEAR *heap16_bc_nearmalloc(unsigned size);
void HEAP16_NEAR *heap16_bc_nearcalloc(unsigned count, unsigned size);
void HEAP16_NEAR *heap16_bc_nearrealloc(void HEAP16_NEAR *block, unsigned size);
void heap16_bc_nearfree(void HEAP16_NEAR *block);

/* ---- What operator new does ---- */

typedef void heap16_bc_new_handler(void);

/* Returns the previous handler. A handler must free memory, remove itself, or not return. */
heap16_bc_new_handler *heap16_bc_set_new_handler(heap16_bc_new_handler *handler);

/* A size of 0 counts as 1. After each failure they call the handler and retry; with none, NULL. */
void HEAP16_FAR *heap16_bc_farnew(unsigned long size);
void HEAP16_NEAR *heap16_bc_nearnew(unsigned size);

/* ---- The plain names: near in a small or medium EXE; far in other EXEs and in every DLL ---- */

#if HEAP16_NEAR_DATA && !defined(__SW_BD)
#define HEAP16_BC_BY_MODEL(name) heap16_bc_near##name
#else
#define HEAP16_BC_BY_MODEL(name) heap16_bc_far##name
#endif

#define heap16_bc_malloc HEAP16_BC_BY_MODEL(malloc)
#define heap16_bc_calloc HEAP16_BC_BY_MODEL(calloc)
#define heap16_bc_realloc HEAP16_BC_BY_MODEL(realloc)
#define heap16_bc_free HEAP16_BC_BY_MODEL(free)
#define heap16_bc_new HEAP16_BC_BY_MODEL(new)

#ifdef __cplusplus
}
#endif

#endif
