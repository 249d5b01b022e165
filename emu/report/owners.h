/* Win16: how many selectors, and how many objects of each kind, each owner has. */
#ifndef EMU16_OWNERS_H
#define EMU16_OWNERS_H

#include "base/number_map.h"
#include "emu16/allocations.h"
#include "emu16/objects.h"

/* When these run out, further shares are counted together, under the owner "(others)". */
#define OWNERS_MAX_SHARES 48U

/* What one module or task has of one kind. */
typedef struct owners_share {
    char owner[16];
    emu16_object_kind kind; /* SELECTOR stands for all selectors, and INTERNAL for any object */
} owners_share;

/* Start from {0}. */
typedef struct owners {
    owners_share shares[OWNERS_MAX_SHARES];
    uint16_t counts[OWNERS_MAX_SHARES];
    size_t share_count;
    uint32_t selectors, objects; /* the sums of the counts */
    number_map selector_shares;  /* from an owner's handle to its share's index plus one */
    uint8_t object_shares[EMU16_OBJECT_IDS]; /* from an object's id, likewise */
    bool is_stale;                           /* the selectors must be counted afresh */
} owners;

/* Counts what exists already. */
void owners_start(owners *all, emu16 *m);

void owners_note_block(owners *all, const emu16_block_event *event);

/* True if a count has changed. */
bool owners_note_object(owners *all, emu16 *m, const emu16_object_event *event);

/* Call it before reading the counts. It walks the segments only if events have not explained them.
 */
void owners_update(owners *all, emu16 *m);

/* "selector", "pen" and so on. */
const char *owners_kind_name(const owners_share *share);

void owners_free(owners *all);

#endif
