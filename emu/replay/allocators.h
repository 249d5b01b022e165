/* The allocation functions that emu16 knows by name, for the allocation watch and the checker. */
#ifndef EMU16_ALLOCATORS_H
#define EMU16_ALLOCATORS_H

#include "emu16/hooks.h"

typedef enum allocator_role {
    ALLOCATOR_ALLOCATE,
    ALLOCATOR_ZEROED, /* allocates and clears */
    ALLOCATOR_RESIZE, /* may move; allocates for NULL, and may free for size 0 */
    ALLOCATOR_EXPAND, /* resizes in place */
    ALLOCATOR_FREE,
    /* The helpers, which only the checker follows. */
    ALLOCATOR_MEASURE, /* gives a block's usable size */
    ALLOCATOR_VERIFY,  /* reads the heap's bookkeeping */
    ALLOCATOR_UPKEEP,  /* reports on the heap's free space, or rearranges it */
    ALLOCATOR_RELEASE, /* frees every block from a mark up, or all */
    ALLOCATOR_SYSTEM,  /* takes memory from DOS for the program itself */
    ALLOCATOR_BREAK,   /* sbrk */
    ALLOCATOR_NEW,
    ALLOCATOR_NEW_ARRAY,
    ALLOCATOR_DELETE,
    ALLOCATOR_DELETE_ARRAY
} allocator_role;

typedef enum allocator_heap {
    ALLOCATOR_LIBRARY, /* the C library's, or what stands in for it */
    ALLOCATOR_MSC,
    ALLOCATOR_BORLAND,
    ALLOCATOR_PASCAL,
    ALLOCATOR_DEBUG,
    ALLOCATOR_HANDLES,
    ALLOCATOR_OWN
} allocator_heap;

/* How a function's pointers are passed. A block must go back to the family that it came from. */
typedef enum allocator_family {
    ALLOCATOR_MODEL, /* near or far, as the memory model has it */
    ALLOCATOR_NEAR,
    ALLOCATOR_FAR,
    ALLOCATOR_BASED,
    ALLOCATOR_HUGE,
    ALLOCATOR_HANDLE /* no pointer at all; counts as a helper */
} allocator_family;

typedef struct allocator_form {
    const char *name;
    allocator_role role;
    allocator_family family;
    /*
     * 'g' a based segment, 'p' the block, 's' a size, 'n' a count, 'x' anything else. A capital
     * letter has 32 bits.
     */
    const char *parameters;
    allocator_heap heap;
} allocator_form;

/* One such function in a loaded module. */
typedef struct allocator {
    const allocator_form *form;
    const char *name;
    allocator_heap heap;
    allocator_family family;       /* never ALLOCATOR_MODEL */
    uint16_t data_segment;         /* of its near pointers; 0 if the map does not say */
    emu16_interceptor interceptor; /* with all but the callbacks and their context */
} allocator;

/*
 * Fills a list, which the caller frees, with each address once. `own` is as for
 * emu16_watch_allocations. Takes one pass over all symbols. After EMU16_NOT_FOUND, for a name in
 * `own`, the list still holds all the others.
 */
emu16_status allocators_find(emu16 *m, const char *const *own, bool with_helpers, allocator **list,
                             size_t *count);

/* The block that a call passes, made far; 0 for NULL or if it takes none. */
emu16_far allocator_block(emu16 *m, const allocator *function, const uint32_t *arguments);

/* Makes `block` the one that a call passes; 0 makes it NULL. */
void allocator_set_block(const allocator *function, uint32_t *arguments, emu16_far block);

/* The bytes that a call asks for. */
uint64_t allocator_size(const allocator *function, const uint32_t *arguments);

/* In `leave`: the pointer returned, made far; 0 for a failure. */
emu16_far allocator_result(emu16 *m, const allocator *function, const emu16_activation *call);

/* Whether a resize to 0 bytes that gives NULL has freed the block. */
bool allocator_frees_for_zero(const allocator *function);

/* Makes the call return NULL. */
void allocator_fail(const allocator *function, emu16_activation *call);

#endif
