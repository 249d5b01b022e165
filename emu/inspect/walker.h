/*
 * What a heap's walker works with. A walker knows a layout, never an algorithm. It reports each
 * block, in address order within a segment, and none if the machine lacks that heap. Memory is
 * untrusted: read it with machine_view, bound every loop, and check all that the format allows.
 */
#ifndef EMU16_WALKER_H
#define EMU16_WALKER_H

#include "alloc/allocator.h"

#define WALK_MAX_ROOTS 4

typedef struct walk walk;

/* Reports one block. False means that the visitor has had enough: return EMU16_OK. */
bool walk_block(walk *w, emu16_far pointer, uint32_t size, uint32_t overhead, bool used);

/* Returns EMU16_DAMAGED, with "the <name> heap is damaged at <where>: <what>" as the error. */
emu16_status walk_damage(walk *w, emu16_far where, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/*
 * A program and its DLLs may each have a copy of the heap. This calls `run` for each module that
 * has all the variables in `names`, a NULL-ended list, with their addresses. EMU16_STOPPED from it
 * means that the visitor has had enough.
 */
emu16_status walk_each_module(emu16 *m, walk *w, const char *const *names,
                              emu16_status (*run)(emu16 *m, walk *w, const emu16_far *roots));

/* ---- For the survey ---- */

bool walk_segment_holds(const emu16_segment *segment, const emu16_block *block);

/* Of two heaps that report the same bytes, the one with the greater depth is the inner one. */
size_t walk_depth_of(const emu16 *m, const char *heap);

/* Returns EMU16_DAMAGED. */
emu16_status walk_report_damage(emu16_error *error, const char *heap, emu16_far where,
                                const char *cause);

#endif
