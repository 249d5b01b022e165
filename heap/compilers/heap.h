/*
 * What the entry points for Turbo C and Microsoft C need of a heap, beyond the malloc family that
 * foreign.h renames. core/with_fast.c and core/with_debug.c each supply it. Any of these calls may
 * leave DS changed.
 */
#ifndef HEAP16_COMPILERS_HEAP_H
#define HEAP16_COMPILERS_HEAP_H

#include "heap16.h"
#include "heap16/debug.h"
#include "os/far.h"
#include "os/os.h"

/* As realloc, for near or far blocks. Near ones are given and returned as far pointers. */
void *heap16_c_resize(int is_near, void *block, size_t size, const char *file, unsigned line);
void *heap16_c_zeroed(int is_near, size_t count, size_t size, const char *file, unsigned line);

/* Borland's farmalloc: a block of any size, whose pointer is normalised. */
void *heap16_long_take(uint32_t size, const char *file, unsigned line);

/* These two also take NULL, and any far block. */
uint32_t heap16_long_size(void *block);
void heap16_long_release(void *block, const char *file, unsigned line);

/* Whether only those two can be given the block. */
int heap16_is_long(const void *block);

/* How far before a block's data the entry that _heapwalk gives for it starts. */
extern const uint16_t __near heap16_walk_header;

/* At exit: the C library may keep this pointer's block, if it has one. */
void HEAP16_API heap16_c_excuse(const void *pointer);

/* The same for each block of `size` bytes whose address is stored in this range of DGROUP. */
void HEAP16_API heap16_c_excuse_held(const char __near *from, const char __near *to, size_t size);

/* And then, all is over. */
void heap16_c_finish(void);

/* ---- core/dgroup.c ---- */

/* Whether the offset lies in a piece of DGROUP that the heap has taken. */
int heap16_owns_near(uint16_t offset);

/* ---- entry/runtime.c: the C library's near heap. Without one, nothing is ever given. ---- */

uint16_t heap16_foreign_take(uint16_t bytes);
void heap16_foreign_return(uint16_t block);

#endif
