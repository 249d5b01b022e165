/*
 * The C library's malloc family over the debug heap. It is one object, so that the first use of any
 * name brings in all of them and none comes from another heap.
 */
#include "debug/dropin/family.h"
#include "debug/dropin/dgroup.h"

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

/* Brings in hooks.asm, so that the C library calls heap16_dbg_end_start_up and the shutdown. */
extern const char __near heap16_dbg_hooks;
const char __near *const __near heap16_dbg_hooks_wanted = &heap16_dbg_hooks;

/* The file of a block whose caller gives none. */
static const char __far *__near no_file = heap16_dbg_start_up;

void (*__near heap16_dbg_blank_based_heaps)(void);

void heap16_dbg_end_start_up(void)
{
    no_file = NULL;
#ifdef __WINDOWS__
    heap16_dbg_library_keeps = heap16_dbg_is_class_name;
#endif
}

static void __far *widen(void __near *pointer)
{
    return pointer ? far_make(DGROUP, pointer) : NULL;
}

static void __near *narrow(void __far *pointer)
{
    return (void __near *)far_offset(pointer);
}

/* ---- Starting ---- */

static int ask_for_memory(unsigned zone, uint16_t size)
{
    return zone == DBG_NEAR_ZONE ? __nmemneed(size) : __fmemneed(size);
}

/* Reserves the rest of DGROUP now: the first far block would come to lie on it. */
void heap16_dbg_c_start(void)
{
    if (heap16_dbg_near_supplier)
        return;
    heap16_dbg_near_supplier = &heap16_dbg_dgroup;
    heap16_dbg_ask_for_memory = ask_for_memory;
    reserve_dgroup();
}

/* ---- ISO C's rules: size 0 and a null pointer are no errors ---- */

void __far *heap16_dbg_c_malloc(unsigned zone, size_t size, const char __far *file, unsigned line)
{
    heap16_dbg_c_start();
    if (size == 0)
        return NULL;
    /* The blank would otherwise hide the zeros that the program has asked Windows for. */
    if (zone == DBG_FAR_ZONE && (heap16_os_growth_flags() & HEAP16_OS_ZEROED))
        return heap16_dbg_calloc(zone, size, file, line);
    return heap16_dbg_malloc(zone, size, file, line);
}

void __far *heap16_dbg_c_calloc(unsigned zone, size_t count, size_t size, const char __far *file,
                                unsigned line)
{
    heap16_dbg_c_start();
    return count && size ? heap16_dbg_calloc(zone, far_multiply(count, size), file, line) : NULL;
}

void heap16_dbg_c_free(void __far *block, const char __far *file, unsigned line)
{
    if (block)
        (void)heap16_debug_free(block, file, line);
}

void __far *heap16_dbg_c_realloc(unsigned zone, void __far *block, size_t size,
                                 const char __far *file, unsigned line)
{
    heap16_dbg_c_start();
    if (size)
        return heap16_dbg_realloc(zone, block, size, file, line);
    heap16_dbg_c_free(block, file, line);
    return NULL;
}

void *HEAP16_API heap16_debug_malloc_at(size_t size, const char __far *file, unsigned line)
{
    return TO_MODEL(heap16_dbg_c_malloc(MODEL_ZONE, size, file, line));
}

void *HEAP16_API heap16_debug_calloc_at(size_t count, size_t size, const char __far *file,
                                        unsigned line)
{
    return TO_MODEL(heap16_dbg_c_calloc(MODEL_ZONE, count, size, file, line));
}

void *HEAP16_API heap16_debug_realloc_at(void *block, size_t size, const char __far *file,
                                         unsigned line)
{
    return TO_MODEL(heap16_dbg_c_realloc(MODEL_ZONE, FROM_MODEL(block), size, file, line));
}

void HEAP16_API heap16_debug_free_at(void *block, const char __far *file, unsigned line)
{
    heap16_dbg_c_free(FROM_MODEL(block), file, line);
}

/* ---- Looking at a zone ---- */

static int is_in(unsigned zone, const dbg_item __far *item)
{
    return item->line != DBG_LINE_SPARE && DBG_ZONE_OF(ENTRY(item->block)) == zone;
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

/* The byte becomes the blank, so that a write to free memory still shows. */
static int fill_free_memory(unsigned fill)
{
    dbg_item item = {0};

    if (check() != _HEAPOK || !heap16_dbg_enter("_heapset", NULL, 0))
        return _HEAPBADNODE;
    heap16_dbg_blank_word = (uint8_t)fill * 0x0101U;
    while (heap16_dbg_next(&item)) {
        if (item.line == DBG_LINE_FREE)
            far_fill_words(item.start, heap16_dbg_blank_word, (uint16_t)item.capacity / 2);
    }
    if (heap16_dbg_blank_based_heaps)
        heap16_dbg_blank_based_heaps();
    heap16_dbg_leave();
    return _HEAPOK;
}

static int minimize(unsigned zone)
{
    if (zone == DBG_NEAR_ZONE)
        heap16_dbg_unpin_break();
    heap16_dbg_give_back();
    if (zone == DBG_NEAR_ZONE)
        release_dgroup();
    return 0;
}

/* Gives the near zone all of DGROUP on DOS, and at least one free block on Win16. */
static void grow_near_zone(void)
{
    uint16_t run;

    heap16_dbg_c_start();
    if (!heap16_dbg_enter("_heapgrow", NULL, 0))
        return;
    reserve_dgroup();
    run = heap16_dbg_take_run(DBG_NEAR_ZONE, 1);
    if (run)
        heap16_dbg_release_run(run, 1);
    if (heap16_dbg_dgroup.blocks_left && heap16_dbg_dgroup.blocks_left() != 0)
        (void)heap16_dbg_grow(DBG_NEAR_ZONE, 1);
    heap16_dbg_leave();
}

static void grow(unsigned zone)
{
    heap16_dbg_c_start();
    if (zone == DBG_NEAR_ZONE) {
        grow_near_zone();
        heap16_dbg_pin_break();
    }
}

int _heapenable(int enabled)
{
    int was_enabled = !heap16_dbg_frozen;

    heap16_dbg_c_start();
    /* Room that is reserved in DGROUP is the program's already. */
    if (!enabled && dgroup_is_reserved())
        grow_near_zone();
    heap16_dbg_frozen = !enabled;
    return was_enabled;
}

/* What the free memory in DGROUP could give. */
typedef struct near_room {
    size_t total, largest;
    uint16_t blocks; /* free basic blocks */
    uint16_t runs;   /* of the length that was asked about */
} near_room;

static void add_room(near_room __far *room, uint16_t count, size_t bytes)
{
    bytes -= DBG_FENCE_BYTES;
    room->total += count * bytes;
    if (count != 0 && bytes > room->largest)
        room->largest = bytes;
}

static void survey(near_room __far *room, uint16_t run_length)
{
    uint16_t run;

    heap16_dbg_c_start();
    /* On DOS the figures count the part of DGROUP that the heap has yet to take. */
    if (heap16_dbg_dgroup.blocks_left)
        grow_near_zone();
    room->total = room->largest = room->blocks = room->runs = 0;
    if (!heap16_dbg_enter("_memavl", NULL, 0))
        return;
    heap16_dbg_tidy();
    for (run = heap16_dbg_next_free(0); run < ROOTS.blocks;) {
        const dbg_entry __far *entry = ENTRY(run);

        if (entry->flags & DBG_NEAR) {
            add_room(room, 1, entry->as.free.length * DBG_BLOCK_BYTES);
            room->blocks += entry->as.free.length;
            room->runs += entry->as.free.length / run_length;
        }
        /* The search moves on even if the length is damaged. */
        run = heap16_dbg_next_free(run + 1 + (entry->as.free.length - 1U) % ROOTS.blocks);
    }
    for (unsigned size_class = 0; size_class < DBG_CLASSES; size_class++)
        add_room(room, heap16_dbg_free_pieces(DBG_NEAR_ZONE, size_class),
                 DBG_PIECE_BYTES(size_class));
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
    uint16_t bytes = size + DBG_FENCE_BYTES;
    unsigned size_class = heap16_dbg_class_of(bytes);
    near_room room;

    if (bytes <= DBG_FENCE_BYTES) /* no bytes, or so many that the sum has wrapped */
        return 0;
    survey(&room, DBG_RUN_LENGTH(bytes));
    if (size_class == DBG_CLASSES)
        return room.runs;
    return heap16_dbg_free_pieces(DBG_NEAR_ZONE, size_class) +
           heap16_dbg_pieces_in(room.blocks, size_class);
}

/* ---- The three spellings of each call ---- */

static size_t size_of(void __far *block)
{
    heap16_debug_origin origin;
    return heap16_debug_examine(block, &origin) ? origin.size : 0;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `space` is a keyword */
#define FAMILY(plain, lead, space, zone, in, out)                                                  \
    void space *plain##malloc(size_t size)                                                         \
    {                                                                                              \
        return out(heap16_dbg_c_malloc(zone, size, no_file, 0));                                   \
    }                                                                                              \
    void space *plain##calloc(size_t count, size_t size)                                           \
    {                                                                                              \
        return out(heap16_dbg_c_calloc(zone, count, size, no_file, 0));                            \
    }                                                                                              \
    void space *plain##realloc(void space *block, size_t size)                                     \
    {                                                                                              \
        return out(heap16_dbg_c_realloc(zone, in(block), size, no_file, 0));                       \
    }                                                                                              \
    void plain##free(void space *block)                                                            \
    {                                                                                              \
        heap16_dbg_c_free(in(block), NULL, 0);                                                     \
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
        return fill_free_memory(fill);                                                             \
    }                                                                                              \
    int lead##heapmin(void)                                                                        \
    {                                                                                              \
        return minimize(zone);                                                                     \
    }                                                                                              \
    int lead##heapshrink(void)                                                                     \
    {                                                                                              \
        return minimize(zone);                                                                     \
    }                                                                                              \
    void lead##heapgrow(void)                                                                      \
    {                                                                                              \
        grow(zone);                                                                                \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

FAMILY(, _, , MODEL_ZONE, FROM_MODEL, TO_MODEL)
FAMILY(_n, _n, __near, DBG_NEAR_ZONE, widen, narrow)
FAMILY(_f, _f, __far, DBG_FAR_ZONE, , )
