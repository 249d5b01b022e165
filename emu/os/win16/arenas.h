/*
 * The layout of a local heap, which lies wholly in the guest's segment. Every link is checked as it
 * is followed. The first bad one marks the heap as damaged; after that nothing more is written and
 * every chain ends at once.
 *
 * An arena is named by its offset, a multiple of 4. It starts with the offsets of its neighbours;
 * the low bits of the first give its type. A moveable one goes on with its handle, and a free one
 * with its size and the links of the free list, which is in address order. The list starts at the
 * heap's first arena and ends at its last; neither holds data.
 */
#ifndef EMU16_ARENAS_H
#define EMU16_ARENAS_H

#include "machine/machine.h"

#define ARENA_FIXED_HEADER 4U
#define ARENA_MOVEABLE_HEADER 6U
#define ARENA_SMALLEST 12U

typedef enum arena_type {
    ARENA_FREE = 0,
    ARENA_FIXED = 1,
    ARENA_MOVEABLE = 3
} arena_type;

/* The words of the heap's information, which is its first fixed block. */
enum heap_field {
    HEAP_FREEZE = 0x02,
    HEAP_ARENA_COUNT = 0x04,
    HEAP_FIRST = 0x06,
    HEAP_LAST = 0x0A,
    HEAP_TABLES = 0x14,
    HEAP_FREE_HANDLE = 0x16,
    HEAP_HANDLE_DELTA = 0x18,
    HEAP_NOTIFY_OFFSET = 0x1E,
    HEAP_NOTIFY_SEGMENT = 0x20,
    HEAP_EXTRA = 0x24,
    HEAP_LEAST_SIZE = 0x26,
    HEAP_SIGNATURE = 0x28,
    HEAP_INFO_SIZE = 0x2A
};

/*
 * A handle points at an address, a flags byte and a lock count; a free one at the next free one and
 * FFFFh. Handles come in tables, which are fixed blocks: a count, the handles, the next table.
 */
#define HANDLE_SIZE 4U
#define HANDLE_STATE 2U
#define HANDLE_FREE 0xFFFFU
#define HANDLE_DISCARDABLE 0x000FU
#define HANDLE_DISCARDED 0x0040U
#define HANDLE_ONE_LOCK 0x0100U

/* A fixed block's data lies at a multiple of 4. A moveable one's, and each handle, lies 2 past. */
static inline bool is_moveable_offset(uint16_t offset)
{
    return (offset & 3) == 2;
}

typedef struct local_heap {
    emu16 *m;
    uint16_t selector;
    emu16_address base;
    const uint8_t *bytes;
    uint32_t size; /* of the segment, up to 64 KiB */
    uint16_t info, first, last;
    const char *damage; /* NULL while none has been seen */
    uint16_t damage_at;
} local_heap;

/* Finds the segment's bytes, at first and after it has been resized. False if it has none. */
bool heap_attach(local_heap *heap, emu16 *m, uint16_t selector);

/* False if the attached segment has no heap; if `is_expected`, that counts as damage. */
bool heap_open(local_heap *heap, bool is_expected);

/* Lays out an empty heap between two offsets of the attached segment. False if it is too small. */
bool heap_format(local_heap *heap, uint32_t start, uint32_t end);

/* Moves the last arena up into new space, or down into the free arena before it. */
void heap_move_end(local_heap *heap, uint16_t last);

/* Checks every arena, the free list and the handles. False if the heap is damaged. */
bool heap_check(local_heap *heap);

uint16_t heap_word(local_heap *heap, uint32_t offset);
void heap_set_word(local_heap *heap, uint32_t offset, uint16_t value);
void heap_fill(local_heap *heap, uint32_t offset, uint8_t value, uint32_t size);
void heap_copy(local_heap *heap, uint32_t to, uint32_t from, uint32_t size);

static inline uint16_t heap_field(local_heap *heap, enum heap_field field)
{
    return heap_word(heap, heap->info + field);
}

static inline void heap_set_field(local_heap *heap, enum heap_field field, uint16_t value)
{
    heap_set_word(heap, heap->info + field, value);
}

arena_type arena_type_of(local_heap *heap, uint16_t arena);
uint16_t arena_next(local_heap *heap, uint16_t arena);
uint16_t arena_previous(local_heap *heap, uint16_t arena);
uint16_t arena_next_free(local_heap *heap, uint16_t arena);
uint16_t arena_previous_free(local_heap *heap, uint16_t arena);

/* With its header. */
uint16_t arena_size(local_heap *heap, uint16_t arena);
uint16_t arena_header_size(arena_type type);

/* The arena's size if it is free, otherwise 0. */
uint16_t arena_free_size(local_heap *heap, uint16_t arena);

/* A moveable arena's handle. */
uint16_t arena_handle(local_heap *heap, uint16_t arena);

/* The arena of the block that starts at `data`, or 0 if none does. Never marks damage. */
uint16_t arena_of_data(local_heap *heap, uint16_t data);

/* Takes `size` bytes of a free arena: a fixed block from its start, a moveable one from its end. */
uint16_t arena_claim(local_heap *heap, uint16_t arena, uint16_t size, arena_type type);

/* The same from `at`, which is the free arena's start or at least ARENA_SMALLEST past it. */
uint16_t arena_claim_at(local_heap *heap, uint16_t arena, uint16_t at, uint16_t size,
                        arena_type type);

/* Frees the arena and merges it with free neighbours. */
void arena_release(local_heap *heap, uint16_t arena);

/* Frees what the arena has beyond `size`, if that is worth an arena. */
void arena_trim(local_heap *heap, uint16_t arena, uint16_t size);

/* Makes the free arena that follows part of this one. */
void arena_absorb_next(local_heap *heap, uint16_t arena);

/* These move the contents into the free neighbour, and return the arena's new offset. */
uint16_t arena_absorb_previous(local_heap *heap, uint16_t arena);
uint16_t arena_slide_up(local_heap *heap, uint16_t arena);

/* The table after `table`, or with 0 the first; 0 at the end. `*count` starts as 0. */
uint16_t heap_next_table(local_heap *heap, uint16_t table, unsigned *count);
bool heap_has_handle(local_heap *heap, uint16_t handle);

/* Takes the first handle off the free list, which is not empty. */
uint16_t heap_take_handle(local_heap *heap);

/* Puts the handle on that list, behind as many as `delay` others. */
void heap_return_handle(local_heap *heap, uint16_t handle, unsigned delay);

#endif
