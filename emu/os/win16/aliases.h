/* Selectors that own no memory: blank ones, and aliases of other selectors. */
#ifndef EMU16_WIN16_ALIASES_H
#define EMU16_WIN16_ALIASES_H

#include "os/win16/kernel.h"

#define DESCRIPTOR_SIZE 8U
#define LARGEST_LIMIT 0xFFFFFFU

/* Makes `count` blank selectors, and returns the first or 0. The gate is told `asker`. */
uint16_t aliases_make_blank(kernel *k, const char *asker, unsigned count);

/* The same for copies of a descriptor, each starting 64 KiB after the last within its limit. */
uint16_t aliases_make(kernel *k, const char *asker, cpu_descriptor descriptor, unsigned count);

/* One selector serves every request for a real-mode segment, and is never freed. 0 if none is left.
 */
uint16_t selector_for_segment(kernel *k, uint16_t segment);

bool is_alias(const kernel *k, uint16_t selector);
void aliases_free(kernel *k, uint16_t first, unsigned count);

/* False unless the selector is in use and has a descriptor. */
bool descriptor_read(kernel *k, uint16_t selector, cpu_descriptor *descriptor);

/* Returns the selector, or 0 if it is not the guest's to change. */
uint16_t descriptor_write(kernel *k, uint16_t selector, const cpu_descriptor *descriptor);

/* A descriptor's access byte, and the type that one asks for. */
uint8_t descriptor_rights(const cpu_descriptor *descriptor);
cpu_segment_type type_for_rights(uint8_t rights);

/*
 * A block has left `old`, or is about to. While reuse is delayed, each alias into that memory then
 * faults when it is used, and the observers hear of it.
 */
void aliases_strand(kernel *k, emu16_block_place old, emu16_block_change change);

/* Windows never moves a block to shrink it, but emu16 may. Its aliases go along. */
void aliases_follow(kernel *k, emu16_block_place old, emu16_address store);

#endif
