/*
 * The Borland heap in memory, for the guest and the host alike. A page is one global block: a
 * bc_page, the blocks with no gaps, and a zero word.
 */
#ifndef HEAP16_BORLAND_LAYOUT_H
#define HEAP16_BORLAND_LAYOUT_H

#include <stdint.h>

#include "include/heap16/borland_constants.h"

#pragma pack(push, 2)

/* The variable heap16_bc_pages is a far pointer to the newest page. */
typedef struct bc_page {
    uint32_t next; /* a far pointer to the next older page, or 0 */
    uint32_t previous;
    uint16_t size;
    uint16_t first_hole; /* the offset of the lowest free block, or 0 */
    uint16_t free_bytes; /* in all of them, headers included */
} bc_page;

typedef struct bc_block {
    uint16_t size; /* a multiple of 4 that includes this header; plus BC_FREE in a hole */
    uint16_t link; /* in a hole, the offset of the next one or 0; otherwise the page's offset, 0 */
} bc_block;

#pragma pack(pop)

#define BC_FREE 1U
#define BC_ALIGNMENT 4U
#define BC_PAGE_SIZE 4096U
#define BC_PAGE_OVERHEAD (sizeof(bc_page) + sizeof(uint16_t))

typedef char bc_page_has_14_bytes[sizeof(bc_page) == 14 ? 1 : -1];
typedef char bc_block_has_4_bytes[sizeof(bc_block) == 4 ? 1 : -1];

#endif
