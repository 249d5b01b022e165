/* Blocks that may pass 64 KiB, without the compiler's helpers for huge pointers. */
#ifndef HEAP16_OS_HUGE_H
#define HEAP16_OS_HUGE_H

#include <stdint.h>

/* 0 if the product does not fit in 32 bits. */
uint32_t heap16_huge_product(uint32_t count, uint32_t size);

/* A pointer to the byte that lies `offset` after `start`. */
uint8_t __far *heap16_huge_add(const void __far *start, uint32_t offset);

/* Their offsets must be even. */
void heap16_huge_clear(void __far *to, uint32_t bytes);
void heap16_huge_copy(void __far *to, const void __far *from, uint32_t bytes);

#endif
