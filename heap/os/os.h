/*
 * Segments from the system: DOS blocks or Win16 global blocks. No heap calls the system directly.
 * A segment is named by its paragraph or selector, and its data starts at offset 0.
 */
#ifndef HEAP16_OS_H
#define HEAP16_OS_H

#include <stdint.h>

/* GlobalAlloc flags, besides the GMEM_MOVEABLE that is always given. DOS ignores them. */
#define HEAP16_OS_ZEROED 0x0040U
#define HEAP16_OS_SHARED 0x2000U

/* One system request. Returns 0 if it is refused. The segment stays locked until it is returned. */
uint16_t heap16_os_get(uint32_t bytes, uint16_t flags);

/* Never changes the paragraph or selector. Returns 0, with the segment as it was, if refused. */
int heap16_os_resize(uint16_t segment, uint32_t bytes);

void heap16_os_return(uint16_t segment);

/* The segment's size, as the system has rounded it. */
uint32_t heap16_os_size(uint16_t segment);

/* The most that heap16_os_get could give now. */
uint32_t heap16_os_largest(void);

/* What to add to a segment to reach the next 64 KiB of it. */
uint16_t heap16_os_huge_step(void);

#endif
