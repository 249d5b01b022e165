/* The malloc family's calls by ISO C's rules, with a choice of zone and the caller's place. */
#ifndef HEAP16_DEBUG_FAMILY_H
#define HEAP16_DEBUG_FAMILY_H

#include "debug/internal.h"

/* Every way into the family calls this first. */
void heap16_dbg_c_start(void);

void __far *heap16_dbg_c_malloc(unsigned zone, size_t size, const char __far *file, unsigned line);
void __far *heap16_dbg_c_calloc(unsigned zone, size_t count, size_t size, const char __far *file,
                                unsigned line);
void __far *heap16_dbg_c_realloc(unsigned zone, void __far *block, size_t size,
                                 const char __far *file, unsigned line);
void heap16_dbg_c_free(void __far *block, const char __far *file, unsigned line);

/* NULL until there is a based heap. Fills the free blocks of each with the current blank. */
extern void (*__near heap16_dbg_blank_based_heaps)(void);

/* Win16's heap16_dbg_library_keeps. */
int heap16_dbg_is_class_name(const dbg_label __far *block);

#endif
