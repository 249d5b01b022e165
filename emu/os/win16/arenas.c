#include "os/win16/arenas.h"

#include <string.h>

#include "base/bytes.h"
#include "os/win16/kernel.h"

#define SIGNATURE 0x484CU /* "LH" */
#define TYPE_BITS 3U
#define FREE_HEADER 10U
#define DEFAULT_HANDLE_DELTA 32U
#define DEFAULT_EXTRA 0x200U
#define MOST_ARENAS (SEGMENT_SIZE / ARENA_SMALLEST)

enum arena_word {
    PREVIOUS = 0,
    NEXT = 2,
    HANDLE = 4,
    FREE_SIZE = 4,
    PREVIOUS_FREE = 6,
    NEXT_FREE = 8
};

static void mark_damage(local_heap *heap, uint32_t offset, const char *what)
{
    if (heap->damage != NULL)
        return;
    heap->damage = what;
    heap->damage_at = (uint16_t)offset;
}

static bool holds(local_heap *heap, uint32_t offset, uint32_t size)
{
    if (offset <= heap->size && size <= heap->size - offset)
        return true;
    mark_damage(heap, offset, "a link leads out of the segment");
    return false;
}

uint16_t heap_word(local_heap *heap, uint32_t offset)
{
    return holds(heap, offset, 2) ? load16(heap->bytes + offset) : 0;
}

static bool may_edit(local_heap *heap, uint32_t offset, uint32_t size)
{
    return size != 0 && holds(heap, offset, size) && heap->damage == NULL;
}

/* NULL if nothing is to be written. */
static uint8_t *edit(local_heap *heap, uint32_t offset, uint32_t size)
{
    return may_edit(heap, offset, size) ? cpu_poke(machine_cpu(heap->m), heap->base + offset, size)
                                        : NULL;
}

void heap_set_word(local_heap *heap, uint32_t offset, uint16_t value)
{
    uint8_t *at = edit(heap, offset, 2);
    if (at != NULL)
        store16(at, value);
}

void heap_fill(local_heap *heap, uint32_t offset, uint8_t value, uint32_t size)
{
    uint8_t *at = edit(heap, offset, size);
    if (at != NULL)
        memset(at, value, size);
}

void heap_copy(local_heap *heap, uint32_t to, uint32_t from, uint32_t size)
{
    if (holds(heap, from, size) && may_edit(heap, to, size))
        cpu_copy(machine_cpu(heap->m), heap->base + to, heap->base + from, size);
}

bool heap_attach(local_heap *heap, emu16 *m, uint16_t selector)
{
    const cpu *c = machine_cpu(m);
    heap->m = m;
    heap->selector = selector | RING_3;
    heap->size = smaller(cpu_get_descriptor(c, selector).limit, SEGMENT_SIZE - 1) + 1;
    if (heap->size < INSTANCE_SIZE ||
        cpu_translate(c, emu16_make_far(heap->selector, 0), heap->size, true, &heap->base) !=
            EMU16_FAULT_NONE) {
        heap->size = 0;
        return false;
    }
    heap->bytes = cpu_peek(c, heap->base);
    return true;
}

bool heap_open(local_heap *heap, bool is_expected)
{
    heap->info = heap_word(heap, INSTANCE_LOCAL_HEAP);
    if (heap->info == 0 || (uint32_t)heap->info + HEAP_INFO_SIZE > heap->size ||
        heap_field(heap, HEAP_SIGNATURE) != SIGNATURE) {
        if (is_expected)
            mark_damage(heap, INSTANCE_LOCAL_HEAP, "this word no longer leads to the heap");
        return false;
    }
    heap->first = heap_field(heap, HEAP_FIRST);
    heap->last = heap_field(heap, HEAP_LAST);
    if (heap->first < INSTANCE_SIZE || heap->first >= heap->last ||
        ((heap->first | heap->last) & 3) || heap->last + FREE_HEADER > heap->size)
        mark_damage(heap, heap->info, "the heap's bounds are wrong");
    return heap->damage == NULL;
}

/* ---- Following links ---- */

static bool is_inside(const local_heap *heap, uint32_t arena)
{
    return arena >= heap->first && arena <= heap->last && (arena & 3) == 0;
}

static uint16_t raw_previous(local_heap *heap, uint16_t arena)
{
    return heap_word(heap, arena + PREVIOUS) & (uint16_t)~TYPE_BITS;
}

static bool are_neighbours(local_heap *heap, uint16_t low, uint16_t high)
{
    return is_inside(heap, low) && is_inside(heap, high) && low + ARENA_SMALLEST <= high &&
           heap_word(heap, low + NEXT) == high && raw_previous(heap, high) == low;
}

arena_type arena_type_of(local_heap *heap, uint16_t arena)
{
    unsigned bits = heap_word(heap, arena + PREVIOUS) & TYPE_BITS;
    if (bits == ARENA_FREE || bits == ARENA_MOVEABLE)
        return (arena_type)bits;
    if (bits != ARENA_FIXED)
        mark_damage(heap, arena, "a header has no valid type");
    return ARENA_FIXED;
}

uint16_t arena_next(local_heap *heap, uint16_t arena)
{
    uint16_t next = heap_word(heap, arena + NEXT);
    if (arena != heap->last && !are_neighbours(heap, arena, next))
        mark_damage(heap, is_inside(heap, next) && next > arena ? next : arena,
                    "a block's header is overwritten");
    return heap->damage != NULL || arena == heap->last ? heap->last : next;
}

uint16_t arena_previous(local_heap *heap, uint16_t arena)
{
    uint16_t previous = raw_previous(heap, arena);
    if (arena != heap->first && !are_neighbours(heap, previous, arena))
        mark_damage(heap, arena, "a block's header is overwritten");
    return heap->damage != NULL || arena == heap->first ? heap->first : previous;
}

static void check_free_link(local_heap *heap, uint16_t low, uint16_t high, uint16_t from)
{
    if (!is_inside(heap, low) || !is_inside(heap, high) || low >= high ||
        heap_word(heap, low + NEXT_FREE) != high || heap_word(heap, high + PREVIOUS_FREE) != low ||
        (low != heap->first && arena_type_of(heap, low) != ARENA_FREE) ||
        (high != heap->last && arena_type_of(heap, high) != ARENA_FREE))
        mark_damage(heap, from, "the free list is broken");
}

uint16_t arena_next_free(local_heap *heap, uint16_t arena)
{
    uint16_t next = heap_word(heap, arena + NEXT_FREE);
    check_free_link(heap, arena, next, arena);
    return heap->damage != NULL ? heap->last : next;
}

uint16_t arena_previous_free(local_heap *heap, uint16_t arena)
{
    uint16_t previous = heap_word(heap, arena + PREVIOUS_FREE);
    check_free_link(heap, previous, arena, arena);
    return heap->damage != NULL ? heap->first : previous;
}

uint16_t arena_size(local_heap *heap, uint16_t arena)
{
    uint16_t next = arena_next(heap, arena);
    return heap->damage != NULL ? ARENA_SMALLEST : (uint16_t)(next - arena);
}

uint16_t arena_header_size(arena_type type)
{
    return type == ARENA_MOVEABLE ? ARENA_MOVEABLE_HEADER : ARENA_FIXED_HEADER;
}

uint16_t arena_free_size(local_heap *heap, uint16_t arena)
{
    uint16_t size = arena_type_of(heap, arena) == ARENA_FREE ? arena_size(heap, arena) : 0;
    return heap->damage != NULL ? 0 : size;
}

static bool is_live_handle(local_heap *heap, uint16_t handle, uint16_t arena)
{
    return is_moveable_offset(handle) && is_inside(heap, handle + 2U) &&
           heap_word(heap, handle) == arena + ARENA_MOVEABLE_HEADER &&
           heap_word(heap, handle + HANDLE_STATE) != HANDLE_FREE;
}

uint16_t arena_handle(local_heap *heap, uint16_t arena)
{
    uint16_t handle = heap_word(heap, arena + HANDLE);
    if (!is_live_handle(heap, handle, arena))
        mark_damage(heap, arena, "a moveable block and its handle do not match");
    return handle;
}

uint16_t arena_of_data(local_heap *heap, uint16_t data)
{
    arena_type type = is_moveable_offset(data) ? ARENA_MOVEABLE : ARENA_FIXED;
    uint16_t arena = data - arena_header_size(type);
    bool is_block =
        is_inside(heap, arena) && data > heap->info &&
        (heap_word(heap, arena + PREVIOUS) & TYPE_BITS) == type &&
        are_neighbours(heap, raw_previous(heap, arena), arena) &&
        are_neighbours(heap, arena, heap_word(heap, arena + NEXT)) &&
        (type == ARENA_FIXED || is_live_handle(heap, heap_word(heap, arena + HANDLE), arena));
    return is_block ? arena : 0;
}

/* ---- Changing arenas ---- */

static void set_type(local_heap *heap, uint16_t arena, arena_type type)
{
    heap_set_word(heap, arena + PREVIOUS, raw_previous(heap, arena) | (uint16_t)type);
}

static void set_neighbours(local_heap *heap, uint16_t low, uint16_t high)
{
    heap_set_word(heap, low + NEXT, high);
    heap_set_word(heap, high + PREVIOUS, low | (heap_word(heap, high + PREVIOUS) & TYPE_BITS));
    if (arena_type_of(heap, low) == ARENA_FREE)
        heap_set_word(heap, low + FREE_SIZE, high - low);
}

static void set_free_link(local_heap *heap, uint16_t low, uint16_t high)
{
    heap_set_word(heap, low + NEXT_FREE, high);
    heap_set_word(heap, high + PREVIOUS_FREE, low);
}

static void unlink_free(local_heap *heap, uint16_t arena)
{
    uint16_t previous = arena_previous_free(heap, arena);
    set_free_link(heap, previous, arena_next_free(heap, arena));
}

static void count_arenas(local_heap *heap, int change)
{
    heap_set_field(heap, HEAP_ARENA_COUNT, (uint16_t)(heap_field(heap, HEAP_ARENA_COUNT) + change));
}

/* Starts a new arena at `at`, within this one. */
static void split(local_heap *heap, uint16_t arena, uint16_t at, arena_type type)
{
    uint16_t next = arena_next(heap, arena);
    heap_set_word(heap, at + PREVIOUS, (uint16_t)type);
    set_neighbours(heap, arena, at);
    set_neighbours(heap, at, next);
    count_arenas(heap, 1);
}

static void join_next(local_heap *heap, uint16_t arena)
{
    set_neighbours(heap, arena, arena_next(heap, arena_next(heap, arena)));
    count_arenas(heap, -1);
}

static void split_free(local_heap *heap, uint16_t arena, uint16_t at)
{
    uint16_t next = arena_next_free(heap, arena);
    split(heap, arena, at, ARENA_FREE);
    set_free_link(heap, arena, at);
    set_free_link(heap, at, next);
}

uint16_t arena_claim_at(local_heap *heap, uint16_t arena, uint16_t at, uint16_t size,
                        arena_type type)
{
    if (at != arena)
        split_free(heap, arena, at);
    if (arena_size(heap, at) > size + ARENA_SMALLEST)
        split_free(heap, at, at + size);
    unlink_free(heap, at);
    set_type(heap, at, type);
    return at;
}

uint16_t arena_claim(local_heap *heap, uint16_t arena, uint16_t size, arena_type type)
{
    uint16_t rest = arena_size(heap, arena) - size;
    bool is_from_end = type == ARENA_MOVEABLE && rest > ARENA_SMALLEST;
    return arena_claim_at(heap, arena, is_from_end ? arena + rest : arena, size, type);
}

void arena_absorb_next(local_heap *heap, uint16_t arena)
{
    unlink_free(heap, arena_next(heap, arena));
    join_next(heap, arena);
}

/* The first arena of the free list above this one, which is in use. */
static uint16_t free_above(local_heap *heap, uint16_t arena)
{
    /* It walks the free list and the arenas together, since either may be much shorter. */
    uint16_t listed = heap->first;
    uint16_t adjacent = arena;
    do {
        listed = arena_next_free(heap, listed);
        adjacent = arena_next(heap, adjacent);
        if (adjacent == heap->last || arena_type_of(heap, adjacent) == ARENA_FREE)
            return adjacent;
    } while (listed < arena);
    return listed;
}

void arena_release(local_heap *heap, uint16_t arena)
{
    uint16_t previous = arena_previous(heap, arena);
    uint16_t next = arena_next(heap, arena);
    if (previous != heap->first && arena_type_of(heap, previous) == ARENA_FREE) {
        /* A merged header is marked as free, so that a stale pointer to it is not valid. */
        set_type(heap, arena, ARENA_FREE);
        join_next(heap, previous);
        arena = previous;
    } else {
        uint16_t above = free_above(heap, arena);
        set_free_link(heap, arena_previous_free(heap, above), arena);
        set_free_link(heap, arena, above);
        set_type(heap, arena, ARENA_FREE);
        set_neighbours(heap, arena, next);
    }
    if (arena_free_size(heap, next) != 0)
        arena_absorb_next(heap, arena);
}

void arena_trim(local_heap *heap, uint16_t arena, uint16_t size)
{
    if (arena_size(heap, arena) <= size + ARENA_SMALLEST)
        return;
    split(heap, arena, arena + size, ARENA_FIXED);
    arena_release(heap, arena + size);
}

uint16_t arena_absorb_previous(local_heap *heap, uint16_t arena)
{
    uint16_t previous = arena_previous(heap, arena);
    uint16_t size = arena_size(heap, arena);
    unlink_free(heap, previous);
    set_type(heap, previous, arena_type_of(heap, arena));
    join_next(heap, previous);
    heap_copy(heap, previous + ARENA_FIXED_HEADER, arena + ARENA_FIXED_HEADER,
              size - ARENA_FIXED_HEADER);
    return previous;
}

uint16_t arena_slide_up(local_heap *heap, uint16_t arena)
{
    uint16_t size = arena_size(heap, arena);
    uint16_t moved = arena + arena_size(heap, arena_next(heap, arena));
    arena_absorb_next(heap, arena);
    heap_copy(heap, moved + ARENA_FIXED_HEADER, arena + ARENA_FIXED_HEADER,
              size - ARENA_FIXED_HEADER);
    split(heap, arena, moved, arena_type_of(heap, arena));
    arena_release(heap, arena);
    return moved;
}

/* ---- The heap as a whole ---- */

static void write_last_arena(local_heap *heap, uint16_t last)
{
    heap->last = last;
    heap_set_field(heap, HEAP_LAST, last);
    heap_set_word(heap, last + PREVIOUS, ARENA_FREE);
    heap_set_word(heap, last + NEXT, last);
    heap_set_word(heap, last + FREE_SIZE, ARENA_SMALLEST);
    heap_set_word(heap, last + NEXT_FREE, last);
}

bool heap_format(local_heap *heap, uint32_t start, uint32_t end)
{
    uint32_t first = (larger(start, INSTANCE_SIZE) + 3) & ~3U;
    uint32_t info = first + ARENA_SMALLEST + ARENA_FIXED_HEADER;
    uint32_t space = (info + HEAP_INFO_SIZE + 3) & ~3U;
    if (end > heap->size || space + ARENA_SMALLEST + FREE_HEADER > end)
        return false;
    heap->first = (uint16_t)first;
    heap->info = (uint16_t)info;
    heap_fill(heap, first, 0, space + FREE_HEADER - first);
    write_last_arena(heap, (uint16_t)((end - FREE_HEADER) & ~3U));

    uint16_t info_arena = (uint16_t)(info - ARENA_FIXED_HEADER);
    heap_set_word(heap, first + PREVIOUS, heap->first | ARENA_FIXED);
    heap_set_word(heap, first + FREE_SIZE, ARENA_SMALLEST);
    heap_set_word(heap, first + PREVIOUS_FREE, heap->first);
    set_type(heap, info_arena, ARENA_FIXED);
    set_neighbours(heap, heap->first, info_arena);
    set_neighbours(heap, info_arena, (uint16_t)space);
    set_neighbours(heap, (uint16_t)space, heap->last);
    set_free_link(heap, heap->first, (uint16_t)space);
    set_free_link(heap, (uint16_t)space, heap->last);

    heap_set_field(heap, HEAP_ARENA_COUNT, 4);
    heap_set_field(heap, HEAP_FIRST, heap->first);
    heap_set_field(heap, HEAP_HANDLE_DELTA, DEFAULT_HANDLE_DELTA);
    heap_set_field(heap, HEAP_EXTRA, DEFAULT_EXTRA);
    heap_set_field(heap, HEAP_LEAST_SIZE, (uint16_t)(end - start));
    heap_set_field(heap, HEAP_SIGNATURE, SIGNATURE);
    heap_set_word(heap, INSTANCE_LOCAL_HEAP, heap->info);
    return true;
}

void heap_move_end(local_heap *heap, uint16_t last)
{
    uint16_t old = heap->last;
    uint16_t before = arena_previous(heap, old);
    uint16_t free_before = arena_previous_free(heap, old);
    /* The new end takes the place of the free arena before the old one. */
    if (last == before) {
        free_before = arena_previous_free(heap, before);
        before = arena_previous(heap, before);
        count_arenas(heap, -1);
    }
    write_last_arena(heap, last);
    set_free_link(heap, free_before, last);
    if (last < old) {
        set_neighbours(heap, before, last);
        return;
    }
    set_type(heap, old, ARENA_FIXED);
    set_neighbours(heap, old, last);
    count_arenas(heap, 1);
    arena_release(heap, old);
}

/* ---- Handles ---- */

static uint32_t table_link(local_heap *heap, uint16_t table)
{
    return table + 2U + heap_word(heap, table) * HANDLE_SIZE;
}

uint16_t heap_next_table(local_heap *heap, uint16_t table, unsigned *count)
{
    uint32_t link = table == 0 ? (uint32_t)heap->info + HEAP_TABLES : table_link(heap, table);
    uint16_t next = heap_word(heap, link);
    if (next == 0)
        return 0;
    uint16_t arena = next & 3 ? 0 : arena_of_data(heap, next);
    if (arena == 0 || table_link(heap, next) + 2 > arena_next(heap, arena) ||
        ++*count > MOST_ARENAS)
        mark_damage(heap, link, "the chain of handle tables is broken");
    return heap->damage != NULL ? 0 : next;
}

bool heap_has_handle(local_heap *heap, uint16_t handle)
{
    unsigned count = 0;
    for (uint16_t table = 0; (table = heap_next_table(heap, table, &count)) != 0;) {
        if (is_moveable_offset(handle) && handle > table && handle < table_link(heap, table))
            return true;
    }
    return false;
}

/* The handle that the word at `link` leads to, or 0 at the end of the list. */
static uint16_t next_free_handle(local_heap *heap, uint32_t link)
{
    uint16_t handle = heap_word(heap, link);
    if (handle != 0 && (!is_moveable_offset(handle) || !is_inside(heap, handle + 2U) ||
                        heap_word(heap, handle + HANDLE_STATE) != HANDLE_FREE))
        mark_damage(heap, link, "the list of free handles is broken");
    return heap->damage != NULL ? 0 : handle;
}

uint16_t heap_take_handle(local_heap *heap)
{
    uint16_t handle = next_free_handle(heap, heap->info + HEAP_FREE_HANDLE);
    heap_set_field(heap, HEAP_FREE_HANDLE, heap_word(heap, handle));
    return handle;
}

void heap_return_handle(local_heap *heap, uint16_t handle, unsigned delay)
{
    uint32_t link = heap->info + HEAP_FREE_HANDLE;
    for (uint16_t next; delay-- > 0 && (next = next_free_handle(heap, link)) != 0;)
        link = next;
    heap_set_word(heap, handle, heap_word(heap, link));
    heap_set_word(heap, handle + HANDLE_STATE, HANDLE_FREE);
    heap_set_word(heap, link, handle);
}

static void check_table(local_heap *heap, uint16_t table)
{
    for (uint32_t handle = table + 2U; handle < table_link(heap, table); handle += HANDLE_SIZE) {
        uint16_t data = heap_word(heap, handle);
        if (data != 0 && heap_word(heap, handle + HANDLE_STATE) != HANDLE_FREE &&
            (!is_moveable_offset(data) || arena_of_data(heap, data) == 0 ||
             heap_word(heap, data - 2U) != handle))
            mark_damage(heap, handle, "a handle leads to no block");
    }
}

bool heap_check(local_heap *heap)
{
    uint16_t listed = arena_next_free(heap, heap->first);
    for (uint16_t arena = heap->first; (arena = arena_next(heap, arena)) != heap->last;) {
        arena_type type = arena_type_of(heap, arena);
        if (type == ARENA_MOVEABLE)
            arena_handle(heap, arena);
        if ((type == ARENA_FREE) != (arena == listed))
            mark_damage(heap, arena, "the free list is broken");
        if (type != ARENA_FREE)
            continue;
        if (heap_word(heap, arena + FREE_SIZE) != arena_size(heap, arena))
            mark_damage(heap, arena, "a free block's size is overwritten");
        listed = arena_next_free(heap, arena);
    }
    if (listed != heap->last)
        mark_damage(heap, listed, "the free list is broken");
    unsigned count = 0;
    for (uint16_t table = 0; (table = heap_next_table(heap, table, &count)) != 0;)
        check_table(heap, table);
    return heap->damage == NULL;
}
