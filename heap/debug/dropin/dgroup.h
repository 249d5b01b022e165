/* Where the near zone's memory comes from, and the other ways in which the two systems differ. */
#ifndef HEAP16_DEBUG_DGROUP_H
#define HEAP16_DEBUG_DGROUP_H

#include "debug/internal.h"
#include "os/os.h"

#define DGROUP far_segment(&heap16_debug)

extern const dbg_supplier __near heap16_dbg_dgroup;

#if defined(__WINDOWS__) || defined(HEAP16_FOREIGN)

#define heap16_dbg_pin_break() ((void)0)
#define heap16_dbg_unpin_break() ((void)0)
#define reserve_dgroup() ((void)0)
#define release_dgroup() ((void)0)
#define dgroup_is_reserved() 0

#else

/* Moves the break to the end of DGROUP, where sbrk leaves it until it is unpinned. */
void heap16_dbg_pin_break(void);
void heap16_dbg_unpin_break(void);

#define reserve_dgroup heap16_os_data_reserve
#define release_dgroup heap16_os_data_release
#define dgroup_is_reserved heap16_os_data_is_reserved

#endif

#endif
