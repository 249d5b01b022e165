/*
 * The C library's malloc family over the debug heap. It is one object, so that the first use of any
 * name brings in all of them and none comes from another heap.
 */
#include "debug/internal.h"
#include "os/os.h"

#include <malloc.h>

#if defined(__SMALL__) || defined(__MEDIUM__)
#define MODEL_ZONE DBG_NEAR_ZONE
#define TO_MODEL narrow
#define FROM_MODEL widen
#else
#define MODEL_ZONE DBG_FAR_ZONE
#define TO_MODEL(pointer) (pointer)
#define FROM_MODEL(pointer) (pointer)
#endif

#define DGROUP far_segment(&heap16_debug)

/* Brings in hooks.asm, which has the C library call the next function, and shutdown at exit. */
extern const char __near heap16_dbg_hooks;
const char __near *const __near heap16_dbg_hooks_wanted = &heap16_dbg_hooks;

/* The file of a block whose caller gives none. */
static const char __far *__near no_file = heap16_dbg_start_up;

void heap16_dbg_end_start_up(void)
{
    no_file = NULL;
}

/* The C library's based heaps refer to these, and would bring in its _nmalloc to get them. */
uint16_t __near __nheapbeg, __near __MiniHeapRover, __near __LargestSizeB4MiniHeapRover;

static void __far *widen(void __near *pointer)
{
    return pointer ? far_make(DGROUP, pointer) : NULL;
}

static void __near *narrow(void __far *pointer)
{
    return (void __near *)far_offset(pointer);
}

/* ---- Memory in DGROUP ---- */

#ifdef __WINDOWS__

static void __far *near_get(uint32_t bytes)
{
    return bytes > UINT16_MAX ? NULL
                              : widen((void __near *)heap16_os_local_get((uint16_t)bytes, 0));
}

static int near_resize(void __far *base, uint32_t bytes)
{
    return bytes <= UINT16_MAX && heap16_os_local_resize(far_offset(base), (uint16_t)bytes);
}

static void start(void)
{
    static const dbg_supplier __near local_heap = {near_get, near_resize, NULL};
    heap16_dbg_near_supplier = &local_heap;
}

#else

static uint32_t __near near_next, near_end;

static void __far *near_get(uint32_t bytes)
{
    if (near_next + bytes > near_end)
        return NULL;
    near_next += bytes;
    return far_make(DGROUP, near_next - bytes);
}

static uint16_t near_blocks_left(void)
{
    return (uint16_t)(near_end - near_next) / DBG_BLOCK_BYTES;
}

/* Claims the rest of DGROUP now: the first far block would come to lie on it. */
static void start(void)
{
    static const dbg_supplier __near rest_of_dgroup = {near_get, NULL, near_blocks_left};
    uint32_t limit;

    if (heap16_dbg_near_supplier)
        return;
    heap16_dbg_near_supplier = &rest_of_dgroup;
    near_next = ((uint32_t)heap16_os_data_end() + 1) & ~1UL;
    limit = heap16_os_data_limit();
    near_end = limit > near_next && heap16_os_data_resize(limit) ? limit : near_next;
}

#endif

/* ---- ISO C's rules: size 0 and a null pointer are no errors ---- */

static void __far *allocate(unsigned zone, size_t size, const char __far *file, unsigned line)
{
    start();
    return size ? heap16_dbg_malloc(zone, size, file, line) : NULL;
}

static void __far *allocate_zeroed(unsigned zone, size_t count, size_t size, const char __far *file,
                                   unsigned line)
{
    start();
    return count && size ? heap16_dbg_calloc(zone, far_multiply(count, size), file, line) : NULL;
}

static void release(void __far *block, const char __far *file, unsigned line)
{
    if (block)
        (void)heap16_debug_free(block, file, line);
}

static void __far *resize(unsigned zone, void __far *block, size_t size, const char __far *file,
                          unsigned line)
{
    start();
    if (size)
        return heap16_dbg_realloc(zone, block, size, file, line);
    release(block, file, line);
    return NULL;
}

void *heap16_debug_malloc_at(size_t size, const char __far *file, unsigned line)
{
    return TO_MODEL(allocate(MODEL_ZONE, size, file, line));
}

void *heap16_debug_calloc_at(size_t count, size_t size, const char __far *file, unsigned line)
{
    return TO_MODEL(allocate_zeroed(MODEL_ZONE, count, size, file, line));
}

void *heap16_debug_realloc_at(void *block, size_t size, const char __far *file, unsigned line)
{
    return TO_MODEL(resize(MODEL_ZONE, FROM_MODEL(block), size, file, line));
}

void heap16_debug_free_at(void *block, const char __far *file, unsigned line)
{
    release(FROM_MODEL(block), file, line);
}

/* ---- Looking at a zone ---- */

static int is_in(unsigned zone, const dbg_item __far *item)
{
    return item->line != DBG_LINE_SPARE &&
           (heap16_dbg_entry(item->block)->flags & DBG_NEAR) == zone;
}

static int check(void)
{
    return heap16_debug_verify(NULL) ? _HEAPOK : _HEAPBADNODE;
}

static int step(unsigned zone, struct _heapinfo *entry)
{
    dbg_item item = {0};

    if (entry->_pentry && heap16_dbg_item_at(entry->_pentry, &item) == DBG_OUTSIDE)
        return _HEAPBADPTR;
    do {
        if (!heap16_dbg_next(&item))
            return entry->_pentry ? _HEAPEND : _HEAPEMPTY;
    } while (!is_in(zone, &item));
    entry->_pentry = DBG_DATA(&item);
    entry->_size = DBG_IN_USE(&item) ? item.size : (size_t)item.capacity;
    entry->_useflag = DBG_IN_USE(&item) ? _USEDENTRY : _FREEENTRY;
    return _HEAPOK;
}

static int walk(unsigned zone, struct _heapinfo *entry)
{
    int status;

    if (!heap16_dbg_enter("_heapwalk", NULL, 0))
        return _HEAPBADBEGIN;
    status = step(zone, entry);
    heap16_dbg_leave();
    return status;
}

static int tidy(void)
{
    heap16_debug_tidy();
    return 0;
}

/* What the free basic blocks in DGROUP could give. */
typedef struct near_room {
    size_t total, largest, count;
} near_room;

/* Pieces also need slots, so some of the blocks become sheets. */
static size_t requests_in(uint16_t blocks, uint16_t bytes)
{
    unsigned size_class = heap16_dbg_class_of(bytes);
    uint16_t group;

    if (size_class == DBG_CLASSES)
        return blocks / DBG_RUN_LENGTH(bytes);
    group = DBG_SHEET_SLOTS / DBG_PIECES(size_class) + 1;
    return (blocks - (blocks + group - 1) / group) * DBG_PIECES(size_class);
}

static void add_room(near_room __far *room, uint16_t blocks, size_t size)
{
    size_t bytes = blocks * DBG_BLOCK_BYTES;

    room->total += bytes - DBG_FENCE_BYTES;
    if (bytes - DBG_FENCE_BYTES > room->largest)
        room->largest = bytes - DBG_FENCE_BYTES;
    if (size <= bytes - DBG_FENCE_BYTES)
        room->count += requests_in(blocks, size + DBG_FENCE_BYTES);
}

static void survey(near_room __far *room, size_t size)
{
    uint16_t run;

    start();
    room->total = room->largest = room->count = 0;
    if (!heap16_dbg_enter("_memavl", NULL, 0))
        return;
    /* On DOS, the first block taken brings in all of DGROUP. */
    run = heap16_dbg_take_run(DBG_NEAR_ZONE, 1);
    if (run)
        heap16_dbg_release_run(run, 1);
    heap16_dbg_tidy();
    for (run = heap16_dbg_next_free(0); run < ROOTS.blocks;) {
        const dbg_entry __far *entry = heap16_dbg_entry(run);

        if (entry->flags & DBG_NEAR)
            add_room(room, entry->as.free.length, size);
        run = heap16_dbg_next_free(run + 1 + (entry->as.free.length - 1U) % ROOTS.blocks);
    }
    heap16_dbg_leave();
}

size_t _memavl(void)
{
    near_room room;

    survey(&room, 1);
    return room.total;
}

size_t _memmax(void)
{
    near_room room;

    survey(&room, 1);
    return room.largest;
}

unsigned _freect(size_t size)
{
    near_room room;

    survey(&room, size);
    return size ? room.count : 0;
}

/* ---- The three spellings of each call ---- */

static size_t size_of(void __far *block)
{
    heap16_debug_origin origin;
    return heap16_debug_examine(block, &origin) ? origin.size : 0;
}

/* _heapset does not fill: free memory keeps the blank that shows writes to it. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `space` is a keyword */
#define FAMILY(plain, lead, space, zone, in, out)                                                  \
    void space *plain##malloc(size_t size)                                                         \
    {                                                                                              \
        return out(allocate(zone, size, no_file, 0));                                              \
    }                                                                                              \
    void space *plain##calloc(size_t count, size_t size)                                           \
    {                                                                                              \
        return out(allocate_zeroed(zone, count, size, no_file, 0));                                \
    }                                                                                              \
    void space *plain##realloc(void space *block, size_t size)                                     \
    {                                                                                              \
        return out(resize(zone, in(block), size, no_file, 0));                                     \
    }                                                                                              \
    void plain##free(void space *block)                                                            \
    {                                                                                              \
        release(in(block), NULL, 0);                                                               \
    }                                                                                              \
    void space *lead##expand(void space *block, size_t size)                                       \
    {                                                                                              \
        return out(heap16_dbg_expand(in(block), size));                                            \
    }                                                                                              \
    size_t lead##msize(void space *block)                                                          \
    {                                                                                              \
        return size_of(in(block));                                                                 \
    }                                                                                              \
    int lead##heapwalk(struct _heapinfo *entry)                                                    \
    {                                                                                              \
        return walk(zone, entry);                                                                  \
    }                                                                                              \
    int lead##heapchk(void)                                                                        \
    {                                                                                              \
        return check();                                                                            \
    }                                                                                              \
    int lead##heapset(unsigned fill)                                                               \
    {                                                                                              \
        (void)fill;                                                                                \
        return check();                                                                            \
    }                                                                                              \
    int lead##heapmin(void)                                                                        \
    {                                                                                              \
        return tidy();                                                                             \
    }                                                                                              \
    int lead##heapshrink(void)                                                                     \
    {                                                                                              \
        return tidy();                                                                             \
    }                                                                                              \
    void lead##heapgrow(void)                                                                      \
    {                                                                                              \
        start();                                                                                   \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

FAMILY(, _, , MODEL_ZONE, FROM_MODEL, TO_MODEL)
FAMILY(_n, _n, __near, DBG_NEAR_ZONE, widen, narrow)
FAMILY(_f, _f, __far, DBG_FAR_ZONE, , )
