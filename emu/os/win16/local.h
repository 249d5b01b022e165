/* Where local blocks go, and how a local heap makes room. */
#ifndef EMU16_LOCAL_H
#define EMU16_LOCAL_H

#include "os/win16/arenas.h"
#include "os/win16/calls.h"

/* The other flags are the global heap's. */
#define LMEM_DISCARDABLE 0x0F00U

/*
 * One call's work on one heap. A step that must consult the heap's LocalNotify function diverts the
 * call and fails; the call then starts again, and finds the earlier steps done.
 */
typedef struct local_job {
    kernel_call *call;
    local_heap heap;
    uint16_t flags;
    uint16_t pinned; /* the arena that the call is about, which making room leaves alone */
} local_job;

/* LocalInit. */
bool local_init(kernel *k, uint16_t selector, uint16_t start, uint16_t end);

/* False if the segment has no usable heap. Either way, end with local_close. */
bool local_open(local_job *job, kernel_call *call, uint16_t selector);

/* Returns `result`, or ends the run if the heap has turned out to be damaged. */
uint32_t local_close(local_job *job, uint32_t result);

/* The arena size for a block, or 0 if no segment could hold it. */
uint16_t local_arena_size(arena_type type, uint32_t bytes);

/* Returns a new arena, making room as the job's flags allow; or 0. */
uint16_t local_allocate(local_job *job, uint16_t size, arena_type type);

/* Gives the arena `size` bytes and returns its offset; or 0, with the arena as it was. */
uint16_t local_resize(local_job *job, uint16_t arena, uint16_t size, bool may_move);

/* Ties a moveable arena to its handle. */
void local_bind(local_job *job, uint16_t arena, uint16_t handle);

void local_discard(local_job *job, uint16_t arena, emu16_block_cause cause);
void local_free(local_job *job, uint16_t arena);
void local_free_handle(local_job *job, uint16_t handle);

/* Compacts, and discards if need be, for a free arena of `size`. Returns the largest. */
uint16_t local_compact(local_job *job, uint32_t size);

/* Compacts downwards and gives back the segment's free end, keeping at least `size` bytes. */
void local_shrink(local_job *job, uint16_t size);

/* Members of machine_system. Borrowed bytes come from the top, where no fixed block goes soon. */
uint16_t local_borrow(emu16 *m, uint16_t segment, uint16_t size);
void local_give_back(emu16 *m, emu16_far pointer);
bool local_extend_segment(emu16 *m, uint16_t segment, uint32_t size);
uint16_t local_heap_end(emu16 *m, uint16_t segment);
void local_shrink_segment(emu16 *m, uint16_t segment, uint32_t size, uint16_t heap_end);

uint32_t local_free_bytes(local_heap *heap);
emu16_far local_notify_function(local_heap *heap);

/* In hostile mode, discards and moves all the other blocks, as far as the job's flags allow. */
void local_stir(local_job *job);

emu16_block_place local_place(local_heap *heap, uint16_t arena);
emu16_block_event local_event(local_job *job, uint16_t arena, emu16_block_change change,
                              emu16_block_cause cause);
void local_tell(local_job *job, emu16_block_event *event);

/* ---- vacated.c ---- */

/* Remembers the place of an arena that is about to be freed. */
void vacated_note(kernel *k, local_heap *heap, uint16_t arena);

/* The bytes to leave free after a block of `size`; 0 unless the checker keeps blocks apart. */
uint32_t vacated_gap_after(const kernel *k, uint32_t size, uint32_t most_avoided);

/*
 * Claims the lowest `size` bytes that are clear of the latest places, counting back until those
 * add up to `most_avoided` bytes. Returns the new arena, or 0.
 */
uint16_t vacated_claim_clear(const kernel *k, local_heap *heap, uint16_t size, arena_type type,
                             uint32_t most_avoided);

#endif
