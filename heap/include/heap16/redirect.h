/*
 * Sends this source file's calls of malloc and its kin to the heap16 library that is linked, in any
 * model and under any of the compilers. The debug heap records their file and line.
 *
 * With near data under Turbo C or Microsoft C, include it in every file that allocates or frees:
 * the C library's own free cannot take these blocks. This free does take the C library's.
 */
#ifndef HEAP16_REDIRECT_H
#define HEAP16_REDIRECT_H

#include "heap16/debug.h"

/* Declared first, so that including these later does not meet the macros, if they have guards. */
#include <stdlib.h>
#ifdef __TURBOC__
#include <alloc.h>
#elif defined(__WATCOMC__) || defined(M_I86)
#include <malloc.h>
#endif

#if defined(__cplusplus) && !defined(__TURBOC__)
namespace std
{
using ::heap16_debug_calloc_at;
using ::heap16_debug_free_at;
using ::heap16_debug_malloc_at;
using ::heap16_debug_realloc_at;
} /* namespace std */
#endif

#if defined(HEAP16_LIBRARY) && HEAP16_NEAR_DATA
#include <string.h>
#ifdef __cplusplus
extern "C" {
#endif
/* A name that is not called, as in `destroy(list, free)`, must lead to the same heap. */
void *cdecl heap16_malloc(size_t size);
void *cdecl heap16_calloc(size_t count, size_t size);
void *cdecl heap16_realloc(void *block, size_t size);
void cdecl heap16_free(void *block);
char *cdecl heap16_strdup(const char *text);
char *HEAP16_API heap16_debug_strdup_at(const char *text, const char far *file, unsigned line);
#ifdef __cplusplus
}
#endif
#define malloc heap16_malloc
#define calloc heap16_calloc
#define realloc heap16_realloc
#define free heap16_free
#define strdup heap16_strdup
#define heap16_malloc(size) heap16_debug_malloc_at(size, __FILE__, __LINE__)
#define heap16_calloc(count, size) heap16_debug_calloc_at(count, size, __FILE__, __LINE__)
#define heap16_realloc(block, size) heap16_debug_realloc_at(block, size, __FILE__, __LINE__)
#define heap16_free(block) heap16_debug_free_at(block, __FILE__, __LINE__)
#define heap16_strdup(text) heap16_debug_strdup_at(text, __FILE__, __LINE__)
#else
#define malloc(size) heap16_debug_malloc_at(size, __FILE__, __LINE__)
#define calloc(count, size) heap16_debug_calloc_at(count, size, __FILE__, __LINE__)
#define realloc(block, size) heap16_debug_realloc_at(block, size, __FILE__, __LINE__)
#define free(block) heap16_debug_free_at(block, __FILE__, __LINE__)
#endif

#ifdef __TURBOC__
#ifdef __cplusplus
extern "C" {
#endif
void far *HEAP16_API heap16_debug_farmalloc_at(unsigned long size, const char far *file,
                                               unsigned line);
void HEAP16_API heap16_debug_farfree_at(void far *block, const char far *file, unsigned line);
#ifdef __cplusplus
}
#endif
#define farmalloc(size) heap16_debug_farmalloc_at(size, __FILE__, __LINE__)
#define farfree(block) heap16_debug_farfree_at(block, __FILE__, __LINE__)
#else
#define halloc(count, size) heap16_debug_halloc_at(count, size, __FILE__, __LINE__)
#define hfree(block) heap16_debug_hfree_at(block, __FILE__, __LINE__)
#endif

#endif
