/*
 * What heap16's headers need to know of the compiler: Open Watcom, Turbo C, Microsoft C, or a
 * host's that reads them only for their constants and structures. docs/heap-compilers.md has the
 * rest.
 *
 * HEAP16_API marks a function of the library, HEAP16_DATA a variable, and HEAP16_CALLBACK a
 * function of the program's that the library calls.
 */
#ifndef HEAP16_COMPILER_H
#define HEAP16_COMPILER_H

#if defined(__WATCOMC__)
#include <stdint.h> /* heap16 needs none of it, but programs expect it from these headers */
#define HEAP16_FAR __far
#define HEAP16_NEAR __near
#define HEAP16_HUGE __huge
#define HEAP16_PASCAL __pascal
#define HEAP16_DATA __near
#ifdef HEAP16_FOREIGN /* code for the other compilers' libraries */
#define HEAP16_API __far __cdecl __loadds
#define HEAP16_CALLBACK __far __cdecl
#else
#define HEAP16_API
#define HEAP16_CALLBACK
#endif

#elif defined(__TURBOC__) || defined(M_I86)
#define HEAP16_FAR far
#define HEAP16_NEAR near
#define HEAP16_HUGE huge
#define HEAP16_PASCAL pascal
#define HEAP16_API far cdecl
#define HEAP16_CALLBACK far cdecl
#ifdef __TURBOC__
#define HEAP16_DATA cdecl /* not near: in the huge model DS is each module's own */
#else
#define HEAP16_DATA near cdecl
#endif

#else
#define HEAP16_FAR
#define HEAP16_NEAR
#define HEAP16_HUGE
#define HEAP16_PASCAL
#define HEAP16_DATA
#define HEAP16_API
#define HEAP16_CALLBACK
#endif

/* The same types as uint8_t, uint16_t and uint32_t, where there is a <stdint.h>. */
typedef unsigned char heap16_u8;
typedef unsigned short heap16_u16;
#ifdef __LP64__
typedef unsigned int heap16_u32;
#else
typedef unsigned long heap16_u32;
#endif

#if defined(__TINY__) || defined(__SMALL__) || defined(__MEDIUM__)
#define HEAP16_NEAR_DATA 1
#elif defined(M_I86SM) || defined(M_I86MM)
#define HEAP16_NEAR_DATA 1
#else
#define HEAP16_NEAR_DATA 0
#endif

/* Only one library defines each of these names, so no other can be linked by mistake. */
#if defined(__TURBOC__)
#if defined(__TINY__) || defined(__SMALL__)
#define HEAP16_LIBRARY heap16_turboc_small_library
#elif defined(__MEDIUM__)
#define HEAP16_LIBRARY heap16_turboc_medium_library
#elif defined(__COMPACT__)
#define HEAP16_LIBRARY heap16_turboc_compact_library
#else
#define HEAP16_LIBRARY heap16_turboc_large_library
#endif
#elif defined(M_I86) && !defined(__WATCOMC__)
#if defined(M_I86SM)
#define HEAP16_LIBRARY heap16_msc_small_library
#elif defined(M_I86MM)
#define HEAP16_LIBRARY heap16_msc_medium_library
#elif defined(M_I86CM)
#define HEAP16_LIBRARY heap16_msc_compact_library
#else
#define HEAP16_LIBRARY heap16_msc_large_library
#endif
#endif

#ifdef HEAP16_LIBRARY
#ifdef __cplusplus
extern "C" {
#endif
extern char HEAP16_DATA HEAP16_LIBRARY;
#ifdef __cplusplus
}
#endif
/* It refers to itself so that no compiler warns that it is unused. */
static const void *heap16_library_wanted[2] = {&HEAP16_LIBRARY, heap16_library_wanted};
#endif

#endif
