/* Annexes: the system blocks that lie outside the row, each a huge block or a based heap. */
#ifndef HEAP16_DEBUG_ANNEXES_H
#define HEAP16_DEBUG_ANNEXES_H

#include "debug/dropin/family.h"
#include "os/os.h"

extern dbg_annexes __near heap16_debug_annexes;
#define ANNEX(index) ((dbg_annex __far *)far_make(heap16_debug_annexes.segment, 0) + (index))

/* The values of `is_based`. */
#define ANNEX_HUGE 0
#define ANNEX_BASED 1

/* The record of this kind and segment, or NULL. It is good until one is added or removed. */
dbg_annex __far *heap16_dbg_find_annex(uint16_t segment, int is_based);

/* Makes sure that the next heap16_dbg_add_annex has room, or returns 0. */
int heap16_dbg_prepare_annex(void);

/* Records the call under way as its maker. */
void heap16_dbg_add_annex(uint16_t segment, int is_based, uint32_t size);
void heap16_dbg_resize_annex(dbg_annex __far *annex, uint32_t size);
void heap16_dbg_remove_annex(dbg_annex __far *annex);

/* As heap16_dbg_survey_annexes, for one annex. Each is set by the code for its kind. */
typedef void dbg_surveyor(const dbg_annex __far *annex, dbg_visitor *visit);
extern dbg_surveyor *__near heap16_dbg_surveyors[2];

/* Fences round data at any address. Without `has_lower` there is none below. */
void heap16_dbg_set_fences(const dbg_label __far *block, int has_lower);
int heap16_dbg_fences_hold(const dbg_label __far *block, int has_lower);

#endif
