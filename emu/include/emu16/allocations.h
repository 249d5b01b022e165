/* Following what a program asks of its malloc family. */
#ifndef EMU16_ALLOCATIONS_H
#define EMU16_ALLOCATIONS_H

#include "emu16/base.h"

typedef enum emu16_allocation_kind {
    EMU16_ALLOCATE,
    EMU16_RESIZE, /* realloc of NULL is an allocation, and one that frees its block is a free */
    EMU16_FREE
} emu16_allocation_kind;

/* One finished request. Pointers are far, whatever the function's own are. */
typedef struct emu16_allocation {
    emu16_allocation_kind kind;
    emu16_far old_pointer; /* of a resize or a free; never 0 then */
    emu16_far pointer;     /* 0 after a free or a failure; a failed resize keeps the old block */
    uint32_t size;         /* as asked for; UINT32_MAX if count times size passes 32 bits */
    emu16_far caller;      /* in a program: where the call returns to */
    uint32_t line;         /* in a replay: the trace's line */
} emu16_allocation;

typedef void emu16_allocation_listener(void *context, const emu16_allocation *allocation);

typedef struct emu16_allocation_watch emu16_allocation_watch;

/*
 * Finds Open Watcom's, Microsoft's, Borland's and heap16's functions by their symbols, in every
 * module loaded now or later, and reports each outermost call once it has returned. Each call costs
 * about half a microsecond.
 *
 * `own` (NULL, or NULL-ended) adds the program's own, each as NAME=LIKE, such as "xalloc=malloc" or
 * "pool_free=_ffree": NAME takes and returns what LIKE does. It must last as long as the watch.
 *
 * Returns NULL with the last error set if an entry of `own` is wrong or names no loaded symbol.
 */
emu16_allocation_watch *emu16_watch_allocations(emu16 *m, const char *const *own,
                                                emu16_allocation_listener *listen, void *context);

/* How many functions it watches. With 0, the program has no map or no allocator that is known. */
size_t emu16_watched_functions(const emu16_allocation_watch *watch);

/* True from the entry of an outermost call, made since the last restore, until it returns. */
bool emu16_in_allocator(const emu16_allocation_watch *watch);

/* Call it before emu16_destroy. NULL is ignored. */
void emu16_end_watch(emu16_allocation_watch *watch);

/* Turns allocations into the lines of a trace. IDs are small, and are used again once free. */
typedef struct emu16_recorder emu16_recorder;

/* NULL if the host is out of memory. */
emu16_recorder *emu16_create_recorder(emu16_writer out);

/* An emu16_allocation_listener, whose context is the recorder. */
void emu16_record(void *context, const emu16_allocation *allocation);

/* Frees the recorder. Gives EMU16_NO_MEMORY if the host ran short and lines are missing. */
emu16_status emu16_end_recorder(emu16_recorder *recorder);

#endif
