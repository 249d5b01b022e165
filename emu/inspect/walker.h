/*
 * What a heap's walker works with. A walker knows a layout, never an algorithm. It reports each
 * block, in address order within a segment, and none if the machine lacks that heap. Memory is
 * untrusted: read it with machine_view, bound every loop, and check all that the format allows.
 *
 * A program and its DLLs may each have a copy of a heap, so a walker runs for each module that has
 * all of its root variables, and is given their addresses. A walker without roots runs once.
 */
#ifndef EMU16_WALKER_H
#define EMU16_WALKER_H

#include "alloc/allocator.h"

typedef struct walk walk;

/* Reports one block. False means that the walk is over: return EMU16_STOPPED. */
bool walk_block(walk *w, emu16_far pointer, uint32_t size, uint32_t overhead, bool used);

/* The same for a block in use that has been swapped out. */
bool walk_swapped_block(walk *w, uint16_t handle, uint32_t size);

/* Returns EMU16_DAMAGED, with "the <name> heap is damaged at <where>: <what>" as the error. */
emu16_status walk_damage(walk *w, emu16_far where, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Copies guest memory. False, with no error set, if any of it is out of reach. */
bool walk_read(emu16 *m, emu16_far from, void *to, uint32_t size);

/* ---- For the survey ---- */

bool walk_segment_holds(const emu16_segment *segment, const emu16_block *block);

/* Of two heaps that report the same bytes, the one with the greater depth is the inner one. */
size_t walk_depth_of(const emu16 *m, const char *heap);

/* Fills `error` unless it holds an earlier one. Returns EMU16_DAMAGED. */
emu16_status walk_report_damage(emu16_error *error, const char *heap, emu16_far where,
                                const char *cause);

#endif
