/* Which LDT entries are in use. Descriptors are the caller's business. */
#ifndef EMU16_SELECTORS_H
#define EMU16_SELECTORS_H

#include "base/bits.h"
#include "os/win16/kernel.h"

/* KERNEL's calls take this selector to mean the caller's DS, so no block may have it. */
#define CURRENT_DS 0xFFFFU

void selectors_start(kernel *k);

/*
 * Returns the first of `count` consecutive selectors, or 0. The one returned last is tried first,
 * unless reuse is delayed. One selector takes constant time.
 */
uint16_t selectors_take(kernel *k, unsigned count);

/* The same, but it tries `wanted` first. */
uint16_t selectors_take_at(kernel *k, uint16_t wanted, unsigned count);

/* Takes back selectors that were just returned. */
void selectors_retake(kernel *k, uint16_t first, unsigned count);
void selectors_return(kernel *k, uint16_t first, unsigned count);

/* The next selector in use after `selector`, which starts as 0; 0 after the last. */
uint16_t selectors_next(const kernel *k, uint16_t selector);

void list_insert_after(kernel *k, unsigned place, unsigned entry_number);
void list_unlink(kernel *k, unsigned entry_number);

#endif
