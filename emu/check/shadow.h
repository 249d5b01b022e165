/* One byte of marks for each byte of guest memory. Pages that have no marks take no room. */
#ifndef EMU16_SHADOW_H
#define EMU16_SHADOW_H

#include "cpu/cpu.h"

/* An access to a marked byte gets a closer look. Reads ignore all but the first two. */
enum {
    MARK_CLOSED = 0x01,    /* a heap's own bytes, or a freed block */
    MARK_EDGE = 0x02,      /* next to a 64 KiB boundary in a large block, or an interrupt vector */
    MARK_UNOWNED = 0x04,   /* an MCB, free DOS memory or a local handle */
    MARK_NULL = 0x08,      /* where a null pointer leads */
    MARK_UNWRITTEN = 0x10, /* still as it was loaded, so it points to no block */
    MARK_GUARD = 0x20,     /* just below the stack */
    MARKS_OF_READS = MARK_CLOSED | MARK_EDGE,
    MARKS_ALL = 0xFF
};

typedef struct shadow {
    cpu *cpu;
    emu16_address directory, pool;
    const uint32_t *pages; /* for each guest page, its place in the pool; then the pool's use */
    const uint8_t *marks;  /* the pool, whose first page stays clear */
} shadow;

/* False if the machine has no room. */
bool shadow_start(shadow *s, cpu *c);

/* The marks of `address`, and of the bytes that follow it in its page. */
static inline const uint8_t *shadow_at(const shadow *s, emu16_address address)
{
    return s->marks + s->pages[address / CPU_PAGE_SIZE] + address % CPU_PAGE_SIZE;
}

/* Clears some marks and then sets others. False, with some bytes unmarked, if the pool is full. */
bool shadow_paint(shadow *s, emu16_address address, uint32_t size, uint8_t clear, uint8_t set);

/* The ranges do not overlap. */
bool shadow_copy(shadow *s, emu16_address to, emu16_address from, uint32_t size);

#endif
