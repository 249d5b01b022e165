/*
 * Comes before each source in the libraries for Turbo C and Microsoft C.
 *
 * The heaps keep Open Watcom's register convention among themselves. Their malloc family takes
 * other names here, so that a map has only one `malloc`: the one in compilers/entry.
 */
#ifndef HEAP16_FOREIGN_H
#define HEAP16_FOREIGN_H

/* Turbo C's huge model has no _BSS, and neither clears nor makes room for one. */
#pragma data_seg("_DATA", "DATA")

#define malloc heap16_own_malloc
#define calloc heap16_own_calloc
#define realloc heap16_own_realloc
#define free heap16_own_free
#define _expand heap16_own_expand
#define _msize heap16_own_msize
#define _heapwalk heap16_own_heapwalk
#define _heapchk heap16_own_heapchk
#define _heapset heap16_own_heapset
#define _heapmin heap16_own_heapmin
#define _heapshrink heap16_own_heapshrink
#define _heapgrow heap16_own_heapgrow
#define _nmalloc heap16_own_nmalloc
#define _ncalloc heap16_own_ncalloc
#define _nrealloc heap16_own_nrealloc
#define _nfree heap16_own_nfree
#define _nexpand heap16_own_nexpand
#define _nmsize heap16_own_nmsize
#define _nheapwalk heap16_own_nheapwalk
#define _nheapchk heap16_own_nheapchk
#define _nheapset heap16_own_nheapset
#define _nheapmin heap16_own_nheapmin
#define _nheapshrink heap16_own_nheapshrink
#define _nheapgrow heap16_own_nheapgrow
#define _fmalloc heap16_own_fmalloc
#define _fcalloc heap16_own_fcalloc
#define _frealloc heap16_own_frealloc
#define _ffree heap16_own_ffree
#define _fexpand heap16_own_fexpand
#define _fmsize heap16_own_fmsize
#define _fheapwalk heap16_own_fheapwalk
#define _fheapchk heap16_own_fheapchk
#define _fheapset heap16_own_fheapset
#define _fheapmin heap16_own_fheapmin
#define _fheapshrink heap16_own_fheapshrink
#define _fheapgrow heap16_own_fheapgrow
#define _bmalloc heap16_own_bmalloc
#define _bcalloc heap16_own_bcalloc
#define _brealloc heap16_own_brealloc
#define _bfree heap16_own_bfree
#define _bexpand heap16_own_bexpand
#define _bmsize heap16_own_bmsize
#define _bheapwalk heap16_own_bheapwalk
#define _bheapchk heap16_own_bheapchk
#define _bheapset heap16_own_bheapset
#define _bheapmin heap16_own_bheapmin
#define _bheapshrink heap16_own_bheapshrink
#define _bheapseg heap16_own_bheapseg
#define _bfreeseg heap16_own_bfreeseg
#define halloc heap16_own_halloc
#define hfree heap16_own_hfree
#define _memavl heap16_own_memavl
#define _memmax heap16_own_memmax
#define _freect heap16_own_freect
#define heap16_debug_malloc_at heap16_own_malloc_at
#define heap16_debug_calloc_at heap16_own_calloc_at
#define heap16_debug_realloc_at heap16_own_realloc_at
#define heap16_debug_free_at heap16_own_free_at
#define heap16_debug_halloc_at heap16_own_halloc_at
#define heap16_debug_hfree_at heap16_own_hfree_at
#define exit heap16_foreign_exit

/* Pieces of DGROUP come from the C library's own near heap, as on Win16 from the local heap. */
unsigned short heap16_os_local_get(unsigned short bytes, unsigned short flags);
int heap16_os_local_resize(unsigned short block, unsigned short bytes);
void heap16_os_local_return(unsigned short block);

#endif
