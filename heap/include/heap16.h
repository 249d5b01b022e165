/*
 * heap16's default heap has the C library's names, so a program may go on using <stdlib.h> and
 * <malloc.h>. This header is for programs without them. docs/heap-fast.md has the costs.
 */
#ifndef HEAP16_H
#define HEAP16_H

#include <stddef.h>

#ifdef __WATCOMC__
#include <malloc.h>
#else
void *malloc(size_t request);
void free(void *pointer);
#endif

#endif
