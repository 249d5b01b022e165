/* Following the blocks that a program takes from DOS, KERNEL and its heaps. */
#ifndef EMU16_ALLOCATIONS_H
#define EMU16_ALLOCATIONS_H

#include "emu16/inspect.h"

/* A block from a later source may lie inside one from an earlier source. */
typedef enum emu16_block_source {
    EMU16_FROM_SYSTEM, /* a DOS block, an EMS or XMS block, a global block or a selector */
    EMU16_FROM_LOCAL_HEAP,
    EMU16_FROM_HEAP, /* from malloc or its kin */
    EMU16_FROM_POOL, /* from an allocator that emu16_name_allocators has named */
    EMU16_FROM_TRACE /* what one ID of a replayed trace holds; a handle stands for its pointer */
} emu16_block_source;

typedef enum emu16_block_change {
    EMU16_BLOCK_ALLOCATED, /* also a discarded block that is brought back */
    EMU16_BLOCK_RESIZED,   /* its address, pointer and handle may be new too */
    EMU16_BLOCK_MOVED,     /* a global block keeps its pointer, and has only a new address */
    EMU16_BLOCK_DISCARDED,
    EMU16_BLOCK_FREED,
    /* These change no block. */
    EMU16_BLOCK_LOCKED_FREE, /* the guest asks to free a block whose lock count is not 0 */
    EMU16_BLOCK_BAD_FREE,    /* a function is given what is not a live block of its own */
    EMU16_BLOCK_REFUSED,     /* a request for `requested` bytes has failed */
    EMU16_BLOCK_MEASURED,    /* the guest has been told the block's size, and may use all of it */
    EMU16_BLOCK_LAPSED,      /* its heap has swapped, so no pointer to it may be relied on */
    EMU16_BLOCK_RENEWED      /* the guest has since asked where it is */
} emu16_block_change;

typedef enum emu16_block_cause {
    EMU16_CAUSE_REQUEST,    /* a call about this very block */
    EMU16_CAUSE_COMPACTION, /* making room for another, GlobalCompact, LocalCompact, LocalShrink */
    EMU16_CAUSE_HOSTILE,
    EMU16_CAUSE_TASK_END,
    EMU16_CAUSE_UNLOAD,
    EMU16_CAUSE_ENCLOSING, /* the block that it lay in was freed or cut short */
    EMU16_CAUSE_OTHER,     /* such as loading a program, or editing an MCB */
    EMU16_CAUSE_SWAP       /* it has moved out of memory or back; see EMU16_SWAPPED_SEGMENT */
} emu16_block_cause;

typedef struct emu16_block_place {
    emu16_far pointer; /* far, whatever the function's own pointers are; 0 in EMS and XMS */
    emu16_address address;
    uint32_t size; /* as granted, where that is known; 0 for a bare selector */
} emu16_block_place;

/* What an observer's `block` is told. A field that does not apply is 0. */
typedef struct emu16_block_event {
    emu16_block_change change;
    emu16_block_source source;
    emu16_block_cause cause;
    emu16_block_place place, old_place; /* the second for RESIZED and MOVED */
    uint32_t requested, old_requested;  /* UINT32_MAX if count times size passes 32 bits */
    emu16_segment_kind segment_kind;    /* of a system block, or of a local block's segment */
    uint16_t owner;                     /* likewise: a PSP, a task or a module handle */
    uint16_t handle;
    uint16_t locks;       /* not yet undone, with those of GlobalLock that Windows does not count */
    bool is_moveable;     /* a global block that was asked to be */
    bool is_for_heap;     /* an allocator has taken it, in order to hand it out */
    const char *function; /* of a free: the function that was called */
    uint32_t line;        /* of the trace */
} emu16_block_event;

typedef enum emu16_handle_use {
    EMU16_HANDLE_LOCKED,     /* a moveable block that had no lock has been given one */
    EMU16_HANDLE_UNLOCKED,   /* its last lock has been undone */
    EMU16_HANDLE_NOT_LOCKED, /* it was to be unlocked, but had no lock */
    EMU16_HANDLE_INVALID,    /* a function, on Win16 not a free, was given what names no block */
    /* While reuse is delayed: the block is leaving the memory that the alias `handle` leads to. */
    EMU16_HANDLE_STRANDED,
    EMU16_HANDLE_OVERRUN,   /* EMS or XMS was asked for bytes or pages past the block's end */
    EMU16_HANDLE_MAPPED_OUT /* the EMS page at `offset` has left `pointer`, where none is now */
} emu16_handle_use;

/* What an observer's `handle` is told, of Win16, EMS or XMS. A field that does not apply is 0. */
typedef struct emu16_handle_event {
    emu16_handle_use use;
    emu16_block_source source; /* the system or a local heap */
    uint16_t handle;
    bool is_counted;           /* Windows counts locks on the block: it is local or discardable */
    emu16_far pointer;         /* to the block, or where the handle would lead */
    const char *function;      /* the one that was called */
    emu16_block_change change; /* why an alias is stranded; BAD_FREE if EMS or XMS was to free it */
    uint32_t offset;           /* where in the block that alias, range or page starts */
    uint32_t size;             /* of the range that overruns */
    emu16_segment_kind segment_kind; /* EMS or XMS */
} emu16_handle_event;

/*
 * Open Watcom's, Microsoft's, Borland's and heap16's functions are found by their symbols. This
 * NULL-ended list adds the program's own, each as NAME=LIKE, such as "xalloc=malloc" or
 * "pool_free=_ffree": NAME takes and returns what LIKE does. The lone entry "none" says that the
 * program has no heap but the system's. It replaces the list given before,
 * unless it is NULL or empty. Gives EMU16_BAD_ARGUMENT or EMU16_NOT_FOUND if an entry is wrong.
 */
emu16_status emu16_name_allocators(emu16 *m, const char *const *allocators);

/*
 * In a DOS program whose symbols show no heap, each function is tried at its first call, with no
 * effect on the run, for as long as blocks are followed. This gives one line on the allocation
 * functions that have been recognised so far, or NULL. It is good until the next call.
 */
const char *emu16_recognised_heap(emu16 *m);

/* Turns a machine's heap blocks into the lines of a trace. IDs are used again once free. */
typedef struct emu16_recorder emu16_recorder;

/*
 * Records until a snapshot is restored, or until the trace is as long as a replay can take. NULL on
 * failure, with the reason in the last error.
 */
emu16_recorder *emu16_start_recorder(emu16 *m, emu16_writer out);

/*
 * Frees the recorder; call it before emu16_destroy. Lines are missing after EMU16_NO_MEMORY, and
 * after EMU16_BAD_FILE, which means that the trace reached its limit.
 */
emu16_status emu16_end_recorder(emu16_recorder *recorder);

#endif
