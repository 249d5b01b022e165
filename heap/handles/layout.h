/* The handle heap's bytes, for the guest and for the host's walker. */
#ifndef HEAP16_HANDLES_LAYOUT_H
#define HEAP16_HANDLES_LAYOUT_H

#include <stdint.h>

#pragma pack(push, 1)

/*
 * One system block holds a table of these and then the arena. Handle h has entry h. The blocks form
 * a ring in address order through entry 0, which stands for a block of size 0 at the arena's start.
 */
typedef struct hh_entry {
    uint32_t place;    /* bits 0-23: the offset in the system block; 24-31: the size's top byte */
    uint16_t size_low; /* a size of 0 marks a free handle */
    uint16_t above;    /* the next block's entry, as an offset in the table */
    uint16_t below; /* bits 0-12: the previous block's handle, or the next free one; 13-15: pins */
} hh_entry;

/* The variable heap16_hh_state. */
typedef struct hh_state {
    uint32_t end;      /* of the arena, as an offset in the system block */
    uint16_t segment;  /* of the system block; 0 while there is no heap */
    uint16_t step;     /* from one 64 KiB of it to the next */
    uint16_t issued;   /* handles above this have not been used yet; their entries are garbage */
    uint16_t spare;    /* the handle freed last, or 0 */
    uint16_t rover;    /* the entry after which the next block goes if it fits */
    uint16_t deferred; /* whether Hfree leaves the hole open */
} hh_state;

#pragma pack(pop)

typedef char hh_entry_has_ten_bytes[sizeof(hh_entry) == 10 ? 1 : -1];

#define HH_POSITION_MASK 0x00FFFFFFUL
#define HH_HANDLE_MASK 0x1FFFU
#define HH_ONE_PIN 0x2000U

#define HH_POSITION(entry) ((uint32_t)((entry)->place & HH_POSITION_MASK))
#define HH_SIZE(entry) ((uint32_t)((uint16_t)((entry)->place >> 16) >> 8) << 16 | (entry)->size_low)

/* A block that is swapped out is in no ring, and has position 0, where the table lies. */
#define HH_IS_OUT(entry) (HH_POSITION(entry) == 0)

/* Blocks take an even number of bytes, so they move by words and no word straddles 64 KiB. */
#define HH_EVEN(size) ((uint32_t)(((size) + 1) & ~1UL))

/* DOS: paragraphs follow each other, so a pointer can be normalised. */
#define HH_REAL_MODE_STEP 0x1000U

#endif
