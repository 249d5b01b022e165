/* The global heap: blocks with their memory and descriptors. A block is named by its selector. */
#ifndef EMU16_BLOCKS_H
#define EMU16_BLOCKS_H

#include "base/pc.h"
#include "os/win16/kernel.h"

/* A block's size is rounded up to a multiple of this, with its header in standard mode. */
#define BLOCK_GRANULE 32U
#define STANDARD_MODE_HEADER 16U

/* GlobalDosAlloc's share of the first megabyte, in units of 32 bytes. */
#define LOW_MEMORY_START 0x10000U
#define LOW_MEMORY_UNIT 32U
#define LOW_MEMORY_UNITS ((0xA0000U - LOW_MEMORY_START) / LOW_MEMORY_UNIT)

typedef struct block_request {
    uint32_t size; /* 0 makes a discarded block */
    uint16_t flags;
    uint16_t owner;
    emu16_segment_kind kind;
    cpu_segment_type type; /* default: data */
    bool is_fixed, is_low;
    emu16_block_cause cause; /* default: the program has asked for it */
    uint16_t selector;       /* one that the caller has taken, or 0 */
} block_request;

uint32_t block_largest_size(const kernel *k);
uint32_t block_round(const kernel *k, emu16_segment_kind kind, uint32_t size);
uint32_t blocks_free_bytes(const kernel *k);

/* What is left of the first megabyte, which fixed blocks use up before they go above it. */
uint32_t blocks_free_low_bytes(const kernel *k);

/* 0 if memory or selectors run out. Discards nothing. */
uint16_t block_create(kernel *k, const block_request *request);

/* The same, after blocks_make_room for it. */
uint16_t block_create_making_room(kernel *k, const block_request *request);

/* A zeroed, moveable block that Windows keeps for the task. It is never a leak of the program's. */
uint16_t block_create_for_system(kernel *k, uint32_t size);

/* The selector of the block that a handle or selector names, or 0. */
uint16_t block_find(const kernel *k, uint16_t handle);

/* The same for a plain block: one that is no segment of a module, a task or Windows itself. */
uint16_t block_find_plain(const kernel *k, uint16_t handle);

/* Frees the plain block that has this handle, if there is one. */
void block_free_if_plain(kernel *k, uint16_t handle);

/* Selector 0 gives 0. */
uint16_t block_handle(const kernel *k, uint16_t selector);

/* The block's bytes, for writing. */
uint8_t *block_bytes(kernel *k, uint16_t selector);

/*
 * Returns the block's selector, which changes only if it needs more and the next are in use; or 0,
 * with the block untouched. Only EMU16_SEGMENT_BLOCK may pass 64 KiB. `size` is not 0.
 */
uint16_t block_resize(kernel *k, uint16_t selector, uint32_t size, uint16_t flags,
                      emu16_block_cause cause);

void block_discard(kernel *k, uint16_t selector, emu16_block_cause cause);
void block_free(kernel *k, uint16_t selector, emu16_block_cause cause);
void blocks_free_owned(kernel *k, uint16_t owner, emu16_block_cause cause);

/* A move keeps the selector, so GlobalLock counts only for discardable blocks and DGROUPs. */
static inline bool block_counts_locks(const ldt_entry *block)
{
    return (block->flags & GMEM_DISCARDABLE) || block->kind == EMU16_SEGMENT_PROGRAM;
}

/* Call after a change to the block's flags or locks. It becomes the most recently used. */
void block_touch(kernel *k, uint16_t selector);
void block_make_oldest(kernel *k, uint16_t selector);
void block_lock(kernel *k, uint16_t selector);
void block_unlock(kernel *k, uint16_t selector);

/* The least recently used block that may be discarded, other than `keep`; or 0. */
uint16_t blocks_oldest(const kernel *k, uint16_t keep);
uint32_t blocks_discardable_bytes(const kernel *k);

/* True if the task's GlobalNotify function must be asked before the block is discarded. */
bool block_needs_consent(const kernel *k, uint16_t selector);

/* Discards blocks that need no consent, until `bytes` are free or none is left. */
void blocks_make_room(kernel *k, uint32_t bytes, uint16_t keep);

/* The program has learnt where the block behind this selector is, so the next stir moves it. */
void block_expose(kernel *k, uint16_t selector);

/* A stir: in hostile mode, discards and moves the blocks but `keep`, as far as `flags` allow. */
void blocks_stir(kernel *k, uint16_t flags, uint16_t keep);

/* An event about the block or bare selector as it stands. */
emu16_block_event block_event(const kernel *k, uint16_t selector, emu16_block_change change,
                              emu16_block_cause cause);
void block_tell(const kernel *k, uint16_t selector, emu16_block_change change,
                emu16_block_cause cause);

#endif
