/* Microsoft C's huge blocks, based heaps and checks of the heap. */
#include "compilers/entry/entry.h"

#undef heap16_debug_halloc_at
#undef heap16_debug_hfree_at

typedef void __based(void) * based_pointer;

/* ---- Huge blocks ---- */

LINK_AS(entry_halloc, "_halloc")
LINK_AS(entry_hfree, "_hfree")

void __huge *HEAP16_API heap16_debug_halloc_at(long count, size_t size, const char *file,
                                               unsigned line)
{
    START();
    return heap16_own_halloc_at(count, size, file, line);
}

void HEAP16_API heap16_debug_hfree_at(void __huge *block, const char *file, unsigned line)
{
    heap16_own_hfree_at(block, file, line);
}

void __huge *ENTRY entry_halloc(long count, size_t size)
{
    START();
    return halloc(count, size);
}

void ENTRY entry_hfree(void __huge *block)
{
    hfree(block);
}

/* ---- Checks. The structure is the same, but the numbers are not. ---- */

static int translate(int status)
{
    static const int8_t __near theirs[] = {
        [_HEAPEMPTY] = -1,   [_HEAPOK] = -2,  [_HEAPBADBEGIN] = -3,
        [_HEAPBADNODE] = -4, [_HEAPEND] = -5, [_HEAPBADPTR] = -6};

    heap16_os_enter();
    return theirs[status];
}

/* A `segment` of NULL means the far heap. */
static int walk(const __segment *segment, struct _heapinfo *theirs)
{
    struct _heapinfo entry;
    int status;

    entry._pentry = theirs->_pentry ? (char *)theirs->_pentry - heap16_walk_header : NULL;
    entry._size = theirs->_size + heap16_walk_header;
    status = segment ? _bheapwalk(*segment, &entry) : _fheapwalk(&entry);
    heap16_os_enter();
    if (status == _HEAPOK) {
        theirs->_pentry = (char *)entry._pentry + heap16_walk_header;
        theirs->_size = entry._size - heap16_walk_header;
        theirs->_useflag = entry._useflag == _USEDENTRY;
    }
    return translate(status);
}

/* Defines the library's function `_name`, which gives `result`. */
#define FORM(type, name, link_name, parameters, result)                                            \
    LINK_AS(entry_##name, link_name)                                                               \
    type ENTRY entry_##name parameters                                                             \
    {                                                                                              \
        START();                                                                                   \
        return result;                                                                             \
    }

/* clang-format off */
FORM(int, fheapchk, "__fheapchk", (void), translate(_fheapchk()))
FORM(int, fheapset, "__fheapset", (unsigned fill), translate(_fheapset(fill)))
FORM(int, fheapwalk, "__fheapwalk", (struct _heapinfo DATA *entry), walk(NULL, entry))
FORM(int, fheapmin, "__fheapmin", (void), _fheapmin())
#if !NEAR_DATA
FORM(int, heapchk, "__heapchk", (void), translate(_fheapchk()))
FORM(int, heapset, "__heapset", (unsigned fill), translate(_fheapset(fill)))
FORM(int, heapwalk, "__heapwalk", (struct _heapinfo *entry), walk(NULL, entry))
FORM(int, heapmin, "__heapmin", (void), _fheapmin())
#endif

/* ---- Based heaps ---- */

FORM(__segment, bheapseg, "__bheapseg", (size_t size), _bheapseg(size))
FORM(int, bfreeseg, "__bfreeseg", (__segment heap), _bfreeseg(heap))
FORM(based_pointer, bmalloc, "__bmalloc", (__segment heap, size_t size), _bmalloc(heap, size))
FORM(based_pointer, bcalloc, "__bcalloc", (__segment heap, size_t count, size_t size),
     _bcalloc(heap, count, size))
FORM(based_pointer, brealloc, "__brealloc", (__segment heap, based_pointer block, size_t size),
     _brealloc(heap, block, size))
FORM(based_pointer, bexpand, "__bexpand", (__segment heap, based_pointer block, size_t size),
     _bexpand(heap, block, size))
FORM(int, bfree, "__bfree", (__segment heap, based_pointer block), (_bfree(heap, block), 0))
FORM(size_t, bmsize, "__bmsize", (__segment heap, based_pointer block), _bmsize(heap, block))
FORM(int, bheapchk, "__bheapchk", (__segment heap), translate(_bheapchk(heap)))
FORM(int, bheapset, "__bheapset", (__segment heap, unsigned fill), translate(_bheapset(heap, fill)))
FORM(int, bheapmin, "__bheapmin", (__segment heap), _bheapmin(heap))
FORM(int, bheapwalk, "__bheapwalk", (__segment heap, struct _heapinfo DATA *entry),
     walk(&heap, entry))
/* clang-format on */
