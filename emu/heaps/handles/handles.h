/* Reading the handle heap's table, for its walker and the replay's driver. */
#ifndef EMU16_HEAPS_HANDLES_H
#define EMU16_HEAPS_HANDLES_H

#include "emu16/base.h"

/* Where the block is, as Hpointer gives it, or 0. `state` is the address of heap16_hh_state. */
emu16_far hh_locate(emu16 *m, emu16_far state, uint32_t handle);

/* The bytes of the table's entries used so far, and of the arena up to its last block's end. */
uint32_t hh_extent(emu16 *m, emu16_far state);

#endif
