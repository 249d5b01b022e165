/* DOS's blocks, as the tools see them. */
#ifndef EMU16_DOS_BLOCKS_H
#define EMU16_DOS_BLOCKS_H

#include "os/dos/system.h"

extern const address_space dos_space;

/* The first sends block events for all that has changed in the chain, now and from now on. */
void dos_blocks_announce(emu16 *m);
system_room dos_blocks_room(emu16 *m);

/* After a service that may have changed the chain. `subject` is the block that it named, or 0. */
void dos_blocks_note_change(emu16 *m, uint16_t subject);

/* A request for `bytes` has failed, for a new block if `segment` is 0; or the guest is about to
 * free `segment`. */
void dos_blocks_note_refusal(emu16 *m, uint16_t segment, uint32_t bytes);
void dos_blocks_check_free(emu16 *m, uint16_t segment);

#endif
