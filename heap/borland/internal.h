#ifndef HEAP16_BORLAND_INTERNAL_H
#define HEAP16_BORLAND_INTERNAL_H

#include <stddef.h>

#include "borland/layout.h"
#include "heap16/borland.h"
#include "os/far.h"
#include "os/os.h"

/* A block at offset 0 is a global block of its own. */
#define bc_is_direct(block) (far_offset(block) == 0)
#define bc_header_of(block) ((bc_block __far *)(block)-1)

/* farmalloc with the given flags in place of _WinAllocFlag, and no test for 0 bytes. */
void __far *heap16_bc_allocate(uint32_t size, uint16_t flags);

/* Calls the new-handler. Returns 0 if there is none. */
int heap16_bc_call_new_handler(void);

#endif
