/*
 * Memory from the system: DOS blocks or Win16 global blocks, and room in DGROUP. No heap calls the
 * system directly. A segment is named by its paragraph or selector, and its data starts at offset
 * 0.
 */
#ifndef HEAP16_OS_H
#define HEAP16_OS_H

#include <stdint.h>

/* GlobalAlloc flags, besides the GMEM_MOVEABLE that is always given. DOS ignores them. */
#define HEAP16_OS_ZEROED 0x0040U
#define HEAP16_OS_SHARED 0x2000U

/* Past this size a Win16 block in standard mode may get another selector when it is resized. */
#define HEAP16_OS_WIN16_RESIZE_LIMIT 65519UL

#ifndef __WINDOWS__
/* The start-up code's record of the break. */
extern uint16_t __near _curbrk;
#endif

/*
 * Points DS at DGROUP, where it need not be in a DOS program with far data. Call it before using a
 * variable in code that is compiled with -zdp.
 */
#if !defined(__WINDOWS__) && (defined(__COMPACT__) || defined(__LARGE__) || defined(__HUGE__))
void heap16_os_enter(void);
/* clang-format off */
#pragma aux heap16_os_enter = "mov dx,seg _curbrk" "mov ds,dx" modify exact [dx]
/* clang-format on */
#else
#define heap16_os_enter() ((void)0)
#endif

/* One system request. Returns 0 if it is refused. The segment stays locked until it is returned. */
uint16_t heap16_os_get(uint32_t bytes, uint16_t flags);

/*
 * Never changes the paragraph or selector. Returns 0, with the segment as it was, if refused. Win16
 * refuses sizes past HEAP16_OS_WIN16_RESIZE_LIMIT, and the segment must not be larger than that.
 */
int heap16_os_resize(uint16_t segment, uint32_t bytes);

void heap16_os_return(uint16_t segment);

/* The segment's size, as the system has rounded it. */
uint32_t heap16_os_size(uint16_t segment);

/* The most that heap16_os_get could give now. Like that call, it may reserve DGROUP's room. */
uint32_t heap16_os_largest(void);

/* What to add to a segment to reach the next 64 KiB of it. */
uint16_t heap16_os_huge_step(void);

#ifdef __WINDOWS__

/* The flags that make a segment last as long as the calling module: SHARED in a DLL, else none. */
uint16_t heap16_os_module_flags(void);

/* GlobalReAlloc to any size. Returns the selector, which may be a new one, or 0 if refused. */
uint16_t heap16_os_move(uint16_t segment, uint32_t bytes, uint16_t flags);

/* The program's say in how the malloc family calls KERNEL. <stdlib.h> declares them too. */
extern unsigned long __near __win_alloc_flags, __near __win_realloc_flags;

/* As heap16_os_get, with __win_alloc_flags and the module's flags in place of GMEM_MOVEABLE. */
uint16_t heap16_os_get_for_malloc(uint32_t bytes);

/* As heap16_os_resize, with `flags` in place of GMEM_MOVEABLE. */
int heap16_os_resize_with(uint16_t segment, uint32_t bytes, uint16_t flags);

/* For a segment of the malloc family. A program that asks for zeroed segments gets all of each so.
 */
#define heap16_os_growth_flags()                                                                   \
    ((uint16_t)__win_realloc_flags | ((uint16_t)__win_alloc_flags & HEAP16_OS_ZEROED))

/* A fixed block of DGROUP's local heap: its offset, or 0. `flags` is 0 or HEAP16_OS_ZEROED. */
uint16_t heap16_os_local_get(uint16_t bytes, uint16_t flags);

/* Never moves the block. Returns 0, with the block as it was, if refused. */
int heap16_os_local_resize(uint16_t block, uint16_t bytes);

/* Returns the block's offset, which may be a new one, or 0 if refused. */
uint16_t heap16_os_local_move(uint16_t block, uint16_t bytes);

void heap16_os_local_return(uint16_t block);

#else

#define heap16_os_module_flags() 0U
#define heap16_os_get_for_malloc(bytes) heap16_os_get(bytes, 0)
#define heap16_os_resize_with(segment, bytes, flags) heap16_os_resize(segment, bytes)
#define heap16_os_growth_flags() 0U

/*
 * As heap16_os_get, but after a refusal it asks for an upper memory block. DOS's strategy and its
 * link to upper memory are left as they were. DOS frees the block when the program ends.
 */
uint16_t heap16_os_get_anywhere(uint32_t bytes);

/*
 * Maps four pages of its own into the EMS page frame, and returns the frame's segment; or 0 if
 * there is no EMS or too little. The pages are freed when the program ends. Call it once.
 */
uint16_t heap16_os_get_ems_frame(void);

/* A quicker heap16_os_resize, for a multiple of 16 bytes. */
int heap16_os_resize_exactly(uint16_t segment, uint16_t bytes);
/* clang-format off */
#pragma aux heap16_os_resize_exactly parm [dx] [bx] modify [ax bx es]
/* clang-format on */

/* As heap16_os_resize, but a refusal is not undone: the block then has the largest size it can. */
int heap16_os_resize_keeping(uint16_t segment, uint32_t bytes);

/* The offset at which the program's part of DGROUP ends: the break, which sbrk moves too. */
uint16_t heap16_os_data_end(void);

/*
 * Moves the break, up to 65,536 (which heap16_os_data_end then gives as 65,535), by resizing the
 * program's own block if need be. Returns 0, with nothing changed, if refused.
 */
int heap16_os_data_resize(uint32_t end);

/*
 * Makes the program's block cover all that it can of a 64 KiB DGROUP, before another block walls it
 * off. The break stays. Lowering the break gives the rest back.
 */
void heap16_os_data_reserve(void);

/* Whether the program's block reaches past the break, as it does after heap16_os_data_reserve. */
int heap16_os_data_is_reserved(void);

/* Makes the program's block end at the break. */
void heap16_os_data_release(void);

/*
 * Open Watcom's __brk, except that reserved room stays reserved. Returns the old break, or
 * HEAP16_OS_NO_BREAK with errno set.
 */
uint16_t heap16_os_set_break(uint16_t end);
#define HEAP16_OS_NO_BREAK 0xFFFFU

/* The same for sbrk. */
uint16_t heap16_os_move_break(int increment);

/* The furthest that heap16_os_data_resize could move the break now. */
uint32_t heap16_os_data_limit(void);

#endif

#endif
