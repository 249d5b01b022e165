/* Far pointers taken apart and put together, and string instructions that need no C library. */
#ifndef HEAP16_OS_FAR_H
#define HEAP16_OS_FAR_H

#include <stdint.h>

#define far_make(segment, offset) ((void __far *)((uint32_t)(segment) << 16 | (uint16_t)(offset)))
#define far_segment(pointer) ((uint16_t)((uint32_t)(const void __far *)(pointer) >> 16))
#define far_offset(pointer) ((uint16_t)(uint32_t)(const void __far *)(pointer))

/* Upwards, and within one segment on each side. */
void far_copy_words(void __far *to, const void __far *from, uint16_t words);
void far_fill_words(void __far *to, uint16_t value, uint16_t words);

/* The full product, without the compiler's 32-bit helper. */
uint32_t far_multiply(uint16_t left, uint16_t right);

/* clang-format off */
#pragma aux far_copy_words = "push ds" "mov ds,dx" "mov si,ax" "rep movsw" "pop ds" \
    parm [es di] [dx ax] [cx] modify exact [si di cx]
#pragma aux far_fill_words = "rep stosw" parm [es di] [ax] [cx] modify exact [di cx]
#pragma aux far_multiply = "mul dx" parm [ax] [dx] value [dx ax] modify exact [ax dx]
/* clang-format on */

#endif
