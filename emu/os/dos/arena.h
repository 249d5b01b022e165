/* The chain of memory control blocks. It is in guest memory, so an overrun has its real effect. */
#ifndef EMU16_DOS_ARENA_H
#define EMU16_DOS_ARENA_H

#include "os/dos/system.h"

/* `upper_end` is 0 for no upper memory. */
void arena_set_up(emu16 *m, uint16_t memory_end, uint16_t upper_end);

/* On DOS_NO_MEMORY, `*paragraphs` becomes the most that can be had. */
dos_error arena_allocate(emu16 *m, uint16_t owner, uint16_t *paragraphs, uint16_t *segment);
dos_error arena_resize(emu16 *m, uint16_t owner, uint16_t segment, uint16_t *paragraphs);

/* The largest upper block if the strategy puts a program that needs this much there; or `most`. */
uint16_t arena_room_for_program(emu16 *m, uint32_t needed, uint16_t most);

/* XMS's upper memory blocks. A block that cannot grow stays as it is. */
dos_error arena_allocate_for_xms(dos_services *dos, uint16_t *paragraphs, uint16_t *segment);
dos_error arena_resize_for_xms(dos_services *dos, uint16_t segment, uint16_t *paragraphs);
dos_error arena_free_for_xms(dos_services *dos, uint16_t segment);

/* Owner 0 frees the block. */
void arena_set_owner(emu16 *m, uint16_t segment, uint16_t owner);
void arena_set_name(emu16 *m, uint16_t segment, const char *name);
void arena_free_owned(emu16 *m, uint16_t owner);

/* The name in the MCB of the block at `segment`, safe to print. */
void arena_read_name(emu16 *m, uint16_t segment, char name[9]);

/* Sets `*is_over` if `visit` ends the walk. */
emu16_status arena_each_segment(emu16 *m, emu16_segment_visitor *visit, void *context,
                                bool *is_over);
void arena_note_peak(emu16 *m);
emu16_holdings arena_holdings(emu16 *m);
void arena_reset_peaks(emu16 *m);

extern const dos_function arena_functions[];

/* ---- blocks.c ---- */

extern const address_space dos_space;

/* Starts to send block events, beginning with all that has changed in the chain so far. */
void dos_blocks_announce(emu16 *m);
system_room dos_blocks_room(emu16 *m);

/* After a service that may have changed the chain. `subject` is the block that it named, or 0. */
void dos_blocks_note_change(emu16 *m, uint16_t subject);

/* A request for `bytes` has failed. `segment` is 0 if it was for a new block. */
void dos_blocks_note_refusal(emu16 *m, uint16_t segment, uint32_t bytes);

/* The guest is about to free `segment`. This sends an event if that is no block. */
void dos_blocks_check_free(emu16 *m, uint16_t segment, const char *function);
#define DOS_FREE_FUNCTION "INT 21h 49h"

#endif
