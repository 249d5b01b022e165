/*
 * What EMS and XMS share: blocks that are known by handle, each in one piece of the memory above
 * the HMA. Every change is sent as a block event.
 */
#ifndef EMU16_DOS_POOL_H
#define EMU16_DOS_POOL_H

#include "os/dos/system.h"

#define POOL_HANDLES 255U /* handle 0 is never handed out: it is EMS's own, or the HMA */

typedef struct pool_block {
    emu16_address address; /* an empty block has one of its own, past the pool's end */
    uint32_t size;
    uint16_t owner;
    uint8_t locks;
    bool is_used;
    char owner_name[9];
} pool_block;

typedef struct handle_pool {
    emu16_segment_kind kind;
    emu16_address start;
    uint32_t size, used; /* the size is 0 if the machine has none */
    pool_block blocks[POOL_HANDLES];
} handle_pool;

/* Returns the first page that is left. */
emu16_address pool_set_up(emu16 *m, const handle_pool *pool, emu16_segment_kind kind,
                          emu16_address start, uint32_t size);

/* NULL if the handle is not in use. */
const pool_block *pool_block_of(const handle_pool *pool, uint16_t handle);

unsigned pool_free_handles(const handle_pool *pool);
uint32_t pool_largest_hole(const handle_pool *pool);

/* Gives the lowest free handle, or 0 if the request is refused or there is no room. */
uint16_t pool_allocate(dos_services *dos, const handle_pool *pool, uint64_t size);

/* Enters a block whose place is settled. */
void pool_claim(dos_services *dos, const handle_pool *pool, uint16_t handle, emu16_address address,
                uint32_t size);

/* False if the request is refused or there is no room. In EMS, any block may move. */
bool pool_reallocate(dos_services *dos, const handle_pool *pool, uint16_t handle, uint64_t size);

void pool_free(emu16 *m, const handle_pool *pool, uint16_t handle);

/* Tells the observers of a handle that is not in use, or of a range that is not in its block. */
void pool_note_bad_handle(dos_services *dos, const handle_pool *pool, uint16_t handle,
                          bool is_free);
void pool_note_overrun(dos_services *dos, const handle_pool *pool, uint16_t handle, uint32_t offset,
                       uint32_t size);

/* Sends an event for each block, for a tracker that has started late. */
void pool_announce(emu16 *m, const handle_pool *pool);

/* False if `visit` has ended the walk. */
bool pool_each_segment(const handle_pool *pool, emu16_segment_visitor *visit, void *context);

/* ---- moves.c ---- */

/* One side of a move: where a block's bytes are, or the linear address of conventional ones. */
typedef struct move_side {
    uint32_t at;
    bool is_conventional;
} move_side;

/* The ranges have been checked. They may overlap, except in an exchange. */
void move_bytes(emu16 *m, move_side to, move_side from, uint32_t size);
void move_exchange(emu16 *m, move_side first, move_side second, uint32_t size, emu16_address spare);

/* Whether any byte is on both sides. */
bool move_overlaps(emu16 *m, move_side first, move_side second, uint32_t size);

#endif
