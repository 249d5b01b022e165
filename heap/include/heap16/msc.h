/*
 * The heaps of Microsoft C 5.10 and 6.00. Each call is Microsoft's own with heap16_msc in front:
 * _nmalloc is heap16_msc_nmalloc. docs/heap-msc.md gives the layout and the rules of placement.
 *
 * Allocating steps over used blocks too, so it costs time for every block that it passes. Freeing
 * takes constant time, except that 6.00 looks through the regions of its near heap. As in the
 * originals, only the checking calls validate a pointer.
 */
#ifndef HEAP16_MSC_H
#define HEAP16_MSC_H

#include "heap16/compiler.h"
#include "heap16/msc_constants.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Returns 0; or -1, changing nothing, for an unknown version or once a heap holds memory. */
int heap16_msc_select(int version);

/* Segments grow in steps of about this many bytes. It starts as 8192. */
extern unsigned HEAP16_NEAR heap16_msc_amblksiz;

/*
 * Keeps DGROUP's full 64 KiB for the near heap, as Microsoft's start-up code does. The far, based
 * and huge calls do this themselves; call it before taking memory from DOS in any other way.
 */
void heap16_msc_reserve_near(void);

/* Set `pentry` to NULL to begin a walk. */
typedef struct heap16_msc_heapinfo {
    void HEAP16_FAR *pentry;
    unsigned size;
    int useflag;
} heap16_msc_heapinfo;

/*
 * ---- The near heap, in DGROUP ----
 *
 * The allocating calls return NULL if there is no room; a size of 0 gets a block of its own.
 * realloc keeps the old block if it fails, and with a size of 0 frees it and returns NULL. expand
 * never moves a block; if it fails, the block keeps the free space that it took in on the way.
 */
void HEAP16_NEAR *heap16_msc_nmalloc(unsigned size);
void HEAP16_NEAR *heap16_msc_ncalloc(unsigned count, unsigned size);
void HEAP16_NEAR *heap16_msc_nrealloc(void HEAP16_NEAR *block, unsigned size);
void HEAP16_NEAR *heap16_msc_nexpand(void HEAP16_NEAR *block, unsigned size);
void heap16_msc_nfree(void HEAP16_NEAR *block);
unsigned heap16_msc_nmsize(const void HEAP16_NEAR *block);

/* heapset is heapchk that also fills each free block. None of the three merges anything. */
int heap16_msc_nheapchk(void);
int heap16_msc_nheapset(unsigned fill);
int heap16_msc_nheapwalk(heap16_msc_heapinfo HEAP16_FAR *entry);

/* Gives free space at the top back to the system. Returns 0, or -1 under 5.10. */
int heap16_msc_nheapmin(void);

/* The near heap's free bytes, its largest block, and how many blocks of `size` it has room for. */
unsigned heap16_msc_memavl(void);
unsigned heap16_msc_memmax(void);
unsigned heap16_msc_freect(unsigned size);

/* ---- The far heap. Under 5.10 it turns to the near heap when it is full. ---- */

void HEAP16_FAR *heap16_msc_fmalloc(unsigned size);
void HEAP16_FAR *heap16_msc_fcalloc(unsigned count, unsigned size);
void HEAP16_FAR *heap16_msc_frealloc(void HEAP16_FAR *block, unsigned size);
void HEAP16_FAR *heap16_msc_fexpand(void HEAP16_FAR *block, unsigned size);
void heap16_msc_ffree(void HEAP16_FAR *block);
unsigned heap16_msc_fmsize(const void HEAP16_FAR *block);
int heap16_msc_fheapchk(void);
int heap16_msc_fheapset(unsigned fill);
int heap16_msc_fheapwalk(heap16_msc_heapinfo HEAP16_FAR *entry);
int heap16_msc_fheapmin(void);

/*
 * Gives the caller's memory to the near heap if it lies in DGROUP, otherwise to the far heap.
 * Returns 0; or -1 under 5.10, for an odd offset or size, or for fewer than 24 bytes.
 */
int heap16_msc_heapadd(void HEAP16_FAR *memory, unsigned size);

/* ---- Based heaps, which 5.10 lacks. A block is an offset in its heap's segment. ---- */

/* A new heap with room for `size` bytes, which grows on demand; or HEAP16_MSC_NULLSEG. */
unsigned heap16_msc_bheapseg(unsigned size);

/* Returns 0, or -1 if the segment is no based heap. */
int heap16_msc_bfreeseg(unsigned segment);
int heap16_msc_bheapadd(unsigned segment, unsigned offset, unsigned size);

unsigned heap16_msc_bmalloc(unsigned segment, unsigned size);
unsigned heap16_msc_bcalloc(unsigned segment, unsigned count, unsigned size);
unsigned heap16_msc_brealloc(unsigned segment, unsigned block, unsigned size);
unsigned heap16_msc_bexpand(unsigned segment, unsigned block, unsigned size);
void heap16_msc_bfree(unsigned segment, unsigned block);
unsigned heap16_msc_bmsize(unsigned segment, unsigned block);

/* To these four, HEAP16_MSC_NULLSEG means all based heaps. bheapmin never releases a segment. */
int heap16_msc_bheapchk(unsigned segment);
int heap16_msc_bheapset(unsigned segment, unsigned fill);
int heap16_msc_bheapwalk(unsigned segment, heap16_msc_heapinfo HEAP16_FAR *entry);
int heap16_msc_bheapmin(unsigned segment);

/* ---- Huge arrays, each a system block of its own ---- */

/*
 * Zeroed, and placed so that no element crosses a 64 KiB boundary. NULL for 0 bytes, if the system
 * refuses, or past 128 KiB unless `size` is a power of two.
 */
void HEAP16_HUGE *heap16_msc_halloc(long count, unsigned size);
void heap16_msc_hfree(void HEAP16_HUGE *array);

/* ---- The plain names: near in the small and medium models, otherwise far ---- */

#if HEAP16_NEAR_DATA
#define HEAP16_MSC_BY_MODEL(name) heap16_msc_n##name
#else
#define HEAP16_MSC_BY_MODEL(name) heap16_msc_f##name
#endif

#define heap16_msc_malloc HEAP16_MSC_BY_MODEL(malloc)
#define heap16_msc_calloc HEAP16_MSC_BY_MODEL(calloc)
#define heap16_msc_realloc HEAP16_MSC_BY_MODEL(realloc)
#define heap16_msc_expand HEAP16_MSC_BY_MODEL(expand)
#define heap16_msc_free HEAP16_MSC_BY_MODEL(free)
#define heap16_msc_msize HEAP16_MSC_BY_MODEL(msize)
#define heap16_msc_heapchk HEAP16_MSC_BY_MODEL(heapchk)
#define heap16_msc_heapset HEAP16_MSC_BY_MODEL(heapset)
#define heap16_msc_heapwalk HEAP16_MSC_BY_MODEL(heapwalk)
#define heap16_msc_heapmin HEAP16_MSC_BY_MODEL(heapmin)

#ifdef __cplusplus
}
#endif

#endif
