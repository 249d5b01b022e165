/*
 * What C cannot say, or says badly, on an 8086. The heap's code runs with DS set to the segment
 * that it works in, so that every pointer is near. Variables are out of reach until it leaves.
 */
#ifndef HEAP16_FAST_MACHINE_H
#define HEAP16_FAST_MACHINE_H

#include "fast/layout.h"
#include "os/far.h"
#include "os/os.h"

#include <stddef.h>

#if defined(__COMPACT__) || defined(__LARGE__) || defined(__HUGE__)
#define FAST_FAR_DATA 1
#else
#define FAST_FAR_DATA 0
#endif

/* In a DOS program with far data, a function need not preserve DS, and cannot rely on it. */
#if FAST_FAR_DATA && !defined(__WINDOWS__)
#define FAST_DS_FLOATS 1
#else
#define FAST_DS_FLOATS 0
#endif

/* These pair up within one function: the first leaves DS on the stack for the second. */
void enter_segment(uint16_t segment);
void leave_segment(void);

/* As enter_segment, but DS stays as it is. */
void save_segment(void);

void set_segment(uint16_t segment);
uint16_t current_segment(void);

/* These move DS from a segment of the heap to its neighbours in the ring, or to its DGROUP. */
void set_next_segment(void);
void set_previous_segment(void);
void set_home_segment(void);

/* The previous member of a ring, with DS left as it is. */
uint16_t segment_before(uint16_t segment);

/* The same pair for a public function, which may have no DS to preserve. */
#if FAST_DS_FLOATS
#define visit_segment set_segment
#define end_visit() ((void)0)
#else
#define visit_segment enter_segment
#define end_visit leave_segment
#endif

/* As enter_segment, before calling a public function, which may find DGROUP by itself. */
#if FAST_DS_FLOATS
#define enter_for_call(home) save_segment()
#else
#define enter_for_call enter_segment
#endif

/*
 * With nothing to restore, a public function can end in a jump to one that is as far as itself.
 * Otherwise that one is called, and had better be near.
 */
#if FAST_DS_FLOATS && !defined(__COMPACT__)
#define FAST_TAIL __far
#else
#define FAST_TAIL __near
#endif

/* DGROUP, on entry to a public function. */
#if FAST_DS_FLOATS
uint16_t data_segment(void);
#else
#define data_segment current_segment
#endif

/* Copies all the data of a block in DS, and returns `to`. */
void __far *copy_block(void __far *to, uint16_t block);

/* The first word from `from` that is not 0. There must be one within 256 words. */
uint16_t scan_for_nonzero(const uint16_t __near *from);

/* Twice `size` / 128, for a size below 16,384. A shift by 7 would need CX. */
uint16_t twice_128ths(uint16_t size);

/* Each returns its argument, moved out of AX by an instruction of one byte instead of two. */
uint16_t into_bx(uint16_t value);
uint16_t into_si(uint16_t value);

/* Takes a free block out of its bin, and returns it. */
uint16_t unlink_block(uint16_t block);

/* The same in other registers, but returns the block above it. */
uint16_t unlink_and_pass(uint16_t block);

/* The same for a block that is being swallowed: sets the flag in its header, and returns `end`. */
uint16_t unlink_and_flag(uint16_t block, uint16_t end);

/* These serve malloc, and do without SI and DI, which it would have to save. */

/* Takes a free block of 6 + `excess` bytes out of its bin, marks it used, and returns it. */
uint16_t take_whole(uint16_t block, uint16_t excess);

/* The same for _nmalloc, which must preserve DX too. */
uint16_t take_whole_near(uint16_t block, uint16_t excess);

/* Gives the used block that ends at `end` its header, and returns the block. */
uint16_t head_block(uint16_t block, uint16_t end);

/* The C89 form of a static assertion, for the offsets below. */
typedef char segment_is_as_expected
    [offsetof(fast_segment, previous) == 2 && offsetof(fast_segment, home) == 8 ? 1 : -1];

/* clang-format off */
#pragma aux enter_segment = "push ds" "mov ds,dx" parm [dx] modify exact []
#pragma aux save_segment = "push ds" modify exact []
#pragma aux leave_segment = "pop ds" modify exact []
#pragma aux set_segment = "mov ds,dx" parm [dx] modify exact []
#pragma aux set_next_segment = "mov ds,ds:[0]" modify exact []
#pragma aux set_previous_segment = "mov ds,ds:[2]" modify exact []
#pragma aux set_home_segment = "mov ds,ds:[8]" modify exact []
#pragma aux segment_before = "mov es,ax" "mov ax,es:[2]" parm [ax] value [ax] modify exact [ax es]
#pragma aux current_segment = "mov dx,ds" value [dx] modify exact [dx]
#if FAST_DS_FLOATS
#pragma aux data_segment = "mov bx,seg _curbrk" value [bx] modify exact [bx] nomemory
#endif
#pragma aux scan_for_nonzero = "mov dx,cx" "xchg si,di" "mov ax,ds" "mov es,ax" "xor ax,ax" \
    "mov ch,1" "repe scasw" "mov di,[di-2]" "xchg si,di" "mov cx,dx" \
    parm [si] value [si] modify exact [ax dx si es]
#pragma aux copy_block = "mov es,dx" "mov di,ax" "mov cx,[si-2]" "shr cx,1" "dec cx" "rep movsw" \
    parm [dx ax] [si] value [dx ax] modify exact [ax cx dx si di es]
#pragma aux twice_128ths = "shl ax,1" "mov al,ah" "cbw" "shl ax,1" \
    parm [ax] value [ax] modify exact [ax] nomemory
#pragma aux into_bx = "xchg ax,bx" parm [ax] value [bx] modify exact [ax bx] nomemory
#pragma aux into_si = "xchg ax,si" parm [ax] value [si] modify exact [ax si] nomemory
#pragma aux unlink_block = "mov ax,[si]" "mov bx,[si+2]" "mov [bx],ax" "xchg ax,bx" "test bx,bx" \
    "jz last" "mov [bx+2],ax" "last:" parm [si] value [si] modify exact [ax bx si]
#pragma aux unlink_and_pass = "mov ax,[di]" "mov bx,[di+2]" "mov [bx],ax" "xchg ax,bx" \
    "test bx,bx" "jz last" "mov [bx+2],ax" "last: add di,[di-2]" \
    parm [di] value [di] modify exact [ax bx di]
#pragma aux unlink_and_flag = "xchg bx,di" "inc byte ptr [bx-2]" "mov ax,[bx]" "mov bx,[bx+2]" \
    "mov [bx],ax" "xchg ax,bx" "test bx,bx" "jz last" "mov [bx+2],ax" "last:" \
    parm [di] [bx] value [di] modify exact [ax bx di]
#define TAKE_WHOLE "add bx,ax" "dec byte ptr [bx+4]" "mov bx,ax" "mov dx,[bx+2]" \
    "mov bx,[bx]" "test bx,bx" "jz last" "mov [bx+2],dx" "last: xchg dx,bx" "mov [bx],dx"
#pragma aux take_whole = TAKE_WHOLE parm [ax] [bx] value [ax] modify exact [ax bx dx]
#pragma aux take_whole_near = "push dx" TAKE_WHOLE "pop dx" \
    parm [ax] [bx] value [ax] modify exact [ax bx]
#pragma aux head_block = "sub bx,ax" "xchg ax,bx" "mov [bx-2],ax" "xchg ax,bx" \
    parm [ax] [bx] value [ax] modify exact [ax bx]
/* clang-format on */

#endif
