/*
 * What C cannot say, or says badly, on an 8086. The heap's code runs with DS set to the segment
 * that it works in, so that every pointer is near. Variables are out of reach until it leaves.
 */
#ifndef HEAP16_FAST_MACHINE_H
#define HEAP16_FAST_MACHINE_H

#include "os/os.h"

#if defined(__COMPACT__) || defined(__LARGE__) || defined(__HUGE__)
#define FAST_FAR_DATA 1
#else
#define FAST_FAR_DATA 0
#endif

/* These pair up within one function: the first leaves DS on the stack for the second. */
void enter_segment(uint16_t segment);
void leave_segment(void);

uint16_t current_segment(void);

/* The first of `count` words from `from` that is not 0, or the last of them. */
uint16_t __near *scan_for_nonzero(const uint16_t __near *from, uint16_t count);

void copy_words(void __far *to, const void __far *from, uint16_t count);
void fill_bytes(void __far *to, uint16_t count, uint8_t value);
void clear_words(void __far *to, uint16_t count);

/* Needs no helper from the C library. */
uint32_t multiply(uint16_t a, uint16_t b);

/* clang-format off */
#pragma aux enter_segment = "push ds" "mov ds,dx" parm [dx] modify exact []
#pragma aux leave_segment = "pop ds" modify exact []
#pragma aux current_segment = "mov bx,ds" value [bx] modify exact [bx]
#pragma aux scan_for_nonzero = "mov ax,ds" "mov es,ax" "xor ax,ax" "repe scasw" "dec di" "dec di" \
    parm [di] [cx] value [di] modify exact [ax cx di es]
#pragma aux copy_words = "push ds" "mov ds,dx" "rep movsw" "pop ds" \
    parm [es di] [dx si] [cx] modify exact [cx si di]
#pragma aux fill_bytes = "rep stosb" parm [es di] [cx] [al] modify exact [cx di]
#pragma aux clear_words = "xor ax,ax" "rep stosw" parm [es di] [cx] modify exact [ax cx di]
#pragma aux multiply = "mul dx" parm [ax] [dx] value [dx ax] modify exact [ax dx] nomemory
/* clang-format on */

#define FAR_POINTER(segment, offset)                                                               \
    ((void __far *)((uint32_t)(segment) << 16 | (uint16_t)(offset)))
#define SEGMENT_OF(pointer) ((uint16_t)((uint32_t)(pointer) >> 16))
#define OFFSET_OF(pointer) ((uint16_t)(uint32_t)(pointer))

#endif
