/* The blocks of one based heap. Those that fail report why, and return 0. */
#ifndef HEAP16_DEBUG_BASED_BLOCKS_H
#define HEAP16_DEBUG_BASED_BLOCKS_H

#include "debug/dropin/annexes.h"

/* A block is named by the offset of its header. The first is at 0. */
#define BASED_HEADER(heap, at) ((dbg_based __far *)far_make((heap)->segment, at))
#define BASED_DATA(heap, at) far_make((heap)->segment, (at) + DBG_BASED_DATA)
#define BASED_END(heap) ((uint16_t)(heap)->size)
#define BASED_OVERHEAD ((uint16_t)sizeof(dbg_based) + DBG_FENCE_BYTES)
#define BASED_MOST_BYTES 0xFFE0U
#define BASED_MOST_REQUEST (BASED_MOST_BYTES - BASED_OVERHEAD)
#define BASED_NONE 0xFFFFU

/* Whether the header is as the heap left it. Only then may its span be followed. */
int heap16_dbg_based_is_sealed(const dbg_annex __far *heap, uint16_t at);

/* Returns the new heap's segment. */
uint16_t heap16_dbg_based_open(uint16_t request);
void heap16_dbg_based_close(dbg_annex __far *heap);

/* Returns the block, or BASED_NONE. */
uint16_t heap16_dbg_based_take(dbg_annex __far *heap, uint16_t size);

/* Whether `data` is the offset of the data of a block in use, with both its fences whole. */
int heap16_dbg_based_is_intact(const dbg_annex __far *heap, uint16_t data);

/* In place. If there is no room, which is no error, the block stays as it is, or with
 * `takes_most` gets all that it can. */
int heap16_dbg_based_resize(dbg_annex __far *heap, uint16_t at, uint16_t size, int takes_most);

void heap16_dbg_based_release(const dbg_annex __far *heap, uint16_t at);

/* Gives back the free end of the segment. */
void heap16_dbg_based_trim(dbg_annex __far *heap);

#endif
