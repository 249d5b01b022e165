/* The debug heap's bytes, for the guest and for the host's walker. */
#ifndef HEAP16_DEBUG_LAYOUT_H
#define HEAP16_DEBUG_LAYOUT_H

#include <stdint.h>

/*
 * The heap is a row of basic blocks, numbered in the order that it got them. Block 0 is always a
 * ledger, so in a link 0 means none. docs/heap-debug.md explains the terms under "Layout".
 */
#define DBG_BLOCK_SHIFT 10
#define DBG_BLOCK_BYTES 1024U
#define DBG_BLOCK_WORDS (DBG_BLOCK_BYTES / 2)

/* A divided block has pieces of 16 << class bytes. */
#define DBG_CLASSES 6
#define DBG_PIECE_SHIFT(size_class) (4 + (size_class))
#define DBG_PIECE_BYTES(size_class) (16U << (size_class))
#define DBG_PIECES(size_class) (64U >> (size_class))

#define DBG_FENCE_BELOW 0xC0C0AB1BUL /* twice */
#define DBG_FENCE_ABOVE 0xFACADE69UL
#define DBG_FENCE_BELOW_BYTES 8U
#define DBG_FENCE_BYTES 12U
#define DBG_BLANK 0xC5U

#define DBG_MAGIC_FIRST 0x00DEA007UL
#define DBG_MAGIC_LAST 0x0976DEADUL
#define DBG_HAS_MAGIC(admin)                                                                       \
    ((admin)->first_magic == DBG_MAGIC_FIRST && (admin)->last_magic == DBG_MAGIC_LAST)

#define DBG_LEDGER_ENTRIES 96U
#define DBG_SHEET_SLOTS 144U
#define DBG_MAX_LEDGERS 86U
#define DBG_MAX_REGIONS 136U

/* A block's kind is its letter in the heap map. */
#define DBG_LEDGER 'A'
#define DBG_SHEET 'a'
#define DBG_DIVIDED 'd'
#define DBG_START 'S'
#define DBG_REST 'U'
#define DBG_FREE 'F'

/* Flags of a region, and of each of its blocks. */
#define DBG_NEAR 1U  /* in DGROUP */
#define DBG_DOWN 2U  /* higher numbers have lower addresses */
#define DBG_OWN 4U   /* a whole system block, which can be resized */
#define DBG_FIRST 8U /* of a block: the first of its region */

/* A `line` word has the line, or one of two marks, and whether the block has fences. */
#define DBG_FENCED 0x8000U
#define DBG_LINE_FREE 0x7FFFU
#define DBG_LINE_SPARE 0x7FFEU /* a slot that belongs to no divided block */
#define DBG_LAST_LINE 0x7FFDU

#pragma pack(push, 1)

/* Describes one basic block. */
typedef struct dbg_entry {
    uint8_t kind, flags;
    union {
        struct {
            uint32_t file;
            uint16_t line, size;
        } start; /* in the run's lowest block by address */
        struct {
            uint16_t length;         /* in the first and the last block of a free run */
            uint16_t next, previous; /* in the first: the runs of one bin */
        } free;
        struct {
            uint16_t sheet;
            uint16_t next; /* of those of its class that have a free piece */
            uint8_t first_slot, size_class, used;
            uint8_t cursor; /* the piece handed out last */
        } divided;
        struct {
            uint16_t next, spare;
        } sheet;
    } as;
} dbg_entry;

/* Describes one piece of a divided block. */
typedef struct dbg_slot {
    uint32_t file;
    uint16_t line;
    uint8_t slack; /* the piece's bytes that are neither data nor fence */
} dbg_slot;

/* An administration block: a ledger of entries or a sheet of slots. Its words add up to 0. */
typedef struct dbg_admin {
    uint32_t first_magic;
    uint16_t checksum;
    uint16_t number; /* of a ledger */
    uint32_t unused;
    union {
        struct {
            uint16_t free_mask[DBG_LEDGER_ENTRIES / 16];
            dbg_entry entries[DBG_LEDGER_ENTRIES];
        } ledger;
        dbg_slot slots[DBG_SHEET_SLOTS];
    } as;
    uint32_t last_magic;
} dbg_admin;

/* Basic blocks that are adjacent in memory. */
typedef struct dbg_region {
    uint32_t base; /* a far pointer to the lowest byte */
    uint16_t first, length;
    uint8_t flags;
} dbg_region;

/* The variable heap16_debug_roots. */
typedef struct dbg_roots {
    uint16_t blocks, ledger_count, region_count;
    uint32_t ledgers[DBG_MAX_LEDGERS]; /* far pointers */
    dbg_region regions[DBG_MAX_REGIONS];
} dbg_roots;

/*
 * An annex is a system block outside the row: one from halloc, or a based heap. The words of its
 * record add up to 0.
 */
typedef struct dbg_annex {
    uint16_t segment; /* of the data, which starts at offset 0 */
    uint16_t is_based;
    uint32_t size; /* as asked for; of a based heap, the offset at which its blocks end */
    uint32_t file;
    uint16_t line;
    uint16_t checksum;
} dbg_annex;

/* The variable heap16_debug_annexes: an array of those, in a system block of its own. */
typedef struct dbg_annexes {
    uint16_t segment, count, capacity;
} dbg_annexes;

/* Starts each block of a based heap. The fences and the data follow, or if it is free, blanks. */
typedef struct dbg_based {
    uint16_t span; /* to the next of these; a multiple of 2 */
    uint16_t size; /* as asked for, or 0 if it is free */
    uint16_t seal; /* a checksum: DBG_BASED_SEAL */
} dbg_based;

#pragma pack(pop)

#define DBG_BASED_DATA ((uint16_t)sizeof(dbg_based) + DBG_FENCE_BELOW_BYTES)
#define DBG_BASED_SEAL(header, offset)                                                             \
    ((uint16_t)(0xBA5EU + (offset) + (header)->span * 3U + (header)->size))

typedef char dbg_sizes_hold[sizeof(dbg_entry) == 10 && sizeof(dbg_slot) == 7 &&
                                    sizeof(dbg_admin) == DBG_BLOCK_BYTES
                                ? 1
                                : -1];

/* How many blocks lie between `block` and its region's base. */
#define DBG_INDEX(region, block)                                                                   \
    ((uint16_t)((region)->flags & DBG_DOWN ? (region)->first + (region)->length - 1 - (block)      \
                                           : (block) - (region)->first))

/* On DOS each block outside DGROUP starts a segment, so that no run wraps. */
#define DBG_ADDRESS(region, index, on_dos)                                                         \
    ((uint32_t)((region)->base +                                                                   \
                ((on_dos) && !((region)->flags & DBG_NEAR)                                         \
                     ? (uint32_t)(uint16_t)((index) << (DBG_BLOCK_SHIFT - 4)) << 16                \
                     : (uint16_t)((index) << DBG_BLOCK_SHIFT))))

#define DBG_FENCES(line) ((line)&DBG_FENCED ? DBG_FENCE_BYTES : 0U)
#define DBG_DATA_OFFSET(line) ((line)&DBG_FENCED ? DBG_FENCE_BELOW_BYTES : 0U)

/* Of a run for 1 to 65,536 bytes, the last given as 0. */
#define DBG_RUN_LENGTH(bytes) ((uint16_t)(((uint16_t)((bytes)-1U) >> DBG_BLOCK_SHIFT) + 1U))

#endif
