/* XMS, EMS and a swap file as one row of pages, which grows by a chunk at a time. */
#ifndef HEAP16_HANDLES_STORES_H
#define HEAP16_HANDLES_STORES_H

#include <stdint.h>

#define CHUNK_PAGES 128U

/* A page has 2 to the power of this many bytes: from 128 to 16,384. */
extern uint16_t __near heap16_hh_page_shift;

/* Chooses the size of a page for a heap of `total` bytes, and takes nothing yet. */
void heap16_hh_open_stores(uint32_t total, unsigned stores);

/* Makes the row at least that long. Returns 0 if every store refuses. */
int heap16_hh_reserve(uint16_t pages);

/* Moves an even number of bytes, within one chunk. Pages count from 0. Returns 0 if it fails. */
int heap16_hh_transfer(uint16_t page, void __far *memory, uint16_t bytes, int is_write);

/* Gives everything back. The end of the program does that too. */
void heap16_hh_release_stores(void);

/* One kind of store. It holds nothing until it first grows. Calls that fail return 0. */
typedef struct hh_store {
    int (*grow)(uint32_t bytes); /* to a multiple of 16 KiB, keeping what it holds */
    int (*transfer)(uint32_t offset, void __far *memory, uint16_t bytes, int is_write);
    void (*release)(void);
} hh_store;

extern const hh_store __near heap16_hh_xms, __near heap16_hh_ems, __near heap16_hh_file;

#endif
