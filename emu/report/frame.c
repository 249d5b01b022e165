#include "report/frame.h"

#include <stdlib.h>

#include "base/sorted.h"
#include "inspect/survey.h"
#include "replay/replay.h"

/* More than any file has room for; it bounds the memory that a recording takes. */
#define MAX_SEGMENTS 8192
#define MAX_SPANS 60000

typedef struct placed_entry {
    emu16_address address;
    emu16_far pointer;
    emu16_block_source source;
    const ledger_entry *entry; /* NULL for a freed block in quarantine */
    uint32_t size;
} placed_entry;

typedef ARRAY(placed_entry) placed_entries;

static bool place_replays_blocks(emu16_replay *run, const ledger *book, placed_entries *placed)
{
    bool is_whole = true;
    for (size_t i = 0; is_whole && i < book->entries.count; i++) {
        const ledger_entry *entry = &book->entries.items[i];
        placed_entry found = {0, entry->pointer, EMU16_FROM_TRACE, entry, entry->size};
        if (run->driver->locate != NULL)
            found.pointer = run->driver->locate(run, entry->pointer);
        if (found.pointer != 0 && emu16_resolve(run->machine, found.pointer, &found.address))
            is_whole = ARRAY_PUSH(placed, found);
    }
    return is_whole;
}

/* The catalog follows blocks as they move. `book` is NULL if only the quarantine is wanted. */
static bool place_catalogs_blocks(const tracker *t, const ledger *book, placed_entries *placed)
{
    bool is_whole = true;
    for (region_level level = LEVEL_SYSTEM; level < LEVEL_COUNT; level++) {
        CATALOG_EACH (r, &t->catalog, level, 0, UINT32_MAX) {
            const bool is_live = r->state == REGION_LIVE;
            const ledger_entry *entry =
                is_live && book != NULL ? ledger_find(book, r->serial) : NULL;
            if (entry == NULL && (is_live || !(r->flags & REGION_HELD)))
                continue;
            placed_entry found = {r->start, r->pointer, (emu16_block_source)level, entry,
                                  entry != NULL ? entry->size : r->size};
            if (!(r->flags & (REGION_EMS | REGION_XMS)))
                (void)t->space->resolve(t->m, r->start, 1, &found.address);
            is_whole = is_whole && ARRAY_PUSH(placed, found);
        }
    }
    return is_whole;
}

/* Where each live block, and each in quarantine, is now. They are in address order. */
static bool place_entries(emu16 *m, emu16_replay *run, const ledger *book, placed_entries *placed)
{
    const tracker *t = tracker_of(m);
    return ARRAY_RESERVE(placed, book->entries.count + 1) &&
           (run == NULL || place_replays_blocks(run, book, placed)) &&
           (t == NULL || place_catalogs_blocks(t, run == NULL ? book : NULL, placed)) &&
           sorted_sort(SORTED(placed->items, placed->count, address));
}

static const placed_entry *first_entry_from(const placed_entries *placed, emu16_address address)
{
    return placed->items + SORTED_COUNT_BELOW(placed->items, placed->count, address, address);
}

static frame_span span_of(const emu16_block *block, uint32_t offset, const placed_entry *known)
{
    const ledger_entry *entry = known != NULL ? known->entry : NULL;
    return (frame_span){.offset = offset,
                        .size = block->size,
                        .used = block->used ? block->size : 0,
                        .free = block->used ? 0 : block->size,
                        .used_blocks = block->used,
                        .members = 1,
                        .live_bytes = entry != NULL ? entry->size : 0,
                        .site = entry != NULL ? entry->site : LEDGER_NO_SITE,
                        .line = entry != NULL && known->source == EMU16_FROM_TRACE ? entry->key : 0,
                        .pointer = known != NULL ? known->pointer : block->pointer,
                        .is_in_quarantine = known != NULL && entry == NULL};
}

/*
 * The program's pointer may lie a little way into the block. Where blocks nest, this is the inner
 * one; blocks of no bytes may share an address with it.
 */
static const placed_entry *entry_in(const emu16_block *block, const placed_entry *next,
                                    const placed_entry *end)
{
    const placed_entry *best = NULL;
    for (; next < end && next->address - block->address < larger(block->size, 1); next++) {
        if (next->source == EMU16_FROM_SYSTEM || next->size > block->size ||
            (next->entry != NULL) != block->used)
            continue;
        if (block->size == 0)
            return next;
        if (best == NULL || next->source > best->source ||
            (next->source == best->source && next->size > best->size))
            best = next;
    }
    return best;
}

static bool add_heap_spans(frame *picture, const emu16_usage *usage, const placed_entry *next,
                           const placed_entry *end)
{
    for (size_t i = 0; i < usage->block_count; i++) {
        const emu16_block *block = &usage->blocks[i];
        while (next < end && next->address < block->address)
            next++;
        const placed_entry *known = entry_in(block, next, end);
        if (!ARRAY_PUSH(&picture->spans,
                        span_of(block, block->address - usage->segment.address, known)))
            return false;
    }
    return true;
}

static bool add_segment(frame *picture, const emu16_usage *usage, const placed_entries *placed)
{
    const emu16_segment *segment = &usage->segment;
    const bool has_memory = segment->kind != EMU16_SEGMENT_ALIAS && !segment->discarded;
    /* A DOS block of no paragraphs still has an address of its own. */
    const uint32_t extent = larger(segment->size, segment->kind == EMU16_SEGMENT_BLOCK);
    const placed_entry *first = first_entry_from(placed, segment->address);
    const placed_entry *end =
        has_memory ? first_entry_from(placed, segment->address + extent) : first;
    frame_segment added = {
        .usage = *usage, .site = LEDGER_NO_SITE, .members = 1, .first_span = picture->spans.count};
    for (const placed_entry *next = first; next < end; next++) {
        if (next->entry == NULL)
            continue;
        added.live.bytes += next->size;
        added.live.blocks++;
        if (next->source == EMU16_FROM_SYSTEM)
            added.site = next->entry->site;
    }
    if (!add_heap_spans(picture, usage, first, end))
        return false;
    added.span_count = picture->spans.count - added.first_span;
    added.usage.blocks = NULL;
    return ARRAY_PUSH(&picture->segments, added);
}

/* Without a tracker, a replay's blocks are known only from its ledger. */
static bool list_known(emu16 *m, const placed_entries *placed, block_list *known)
{
    bool is_whole = survey_list_known(m, known);
    for (size_t i = 0; tracker_of(m) == NULL && is_whole && i < placed->count; i++) {
        const placed_entry *next = &placed->items[i];
        is_whole = ARRAY_PUSH(
            known, (emu16_block){NULL, next->pointer, next->address, next->size, 0, true});
    }
    return is_whole;
}

bool frame_take(frame *picture, emu16 *m, emu16_replay *run, const ledger *book, const moment *when)
{
    frame fine = {.when = *when};
    const emu16_error last_error = *emu16_last_error(m);
    placed_entries placed = {0};
    block_list known = {0};
    emu16_survey survey = {0};
    const emu16_status status =
        place_entries(m, run, book, &placed) && list_known(m, &placed, &known)
            ? survey_take(m, &known, &survey)
            : EMU16_NO_MEMORY;
    free(known.items);
    if (status != EMU16_OK)
        fine.damage = *emu16_last_error(m);
    *machine_error(m) = last_error;

    bool is_whole = status != EMU16_NO_MEMORY;
    for (size_t i = 0; is_whole && i < survey.segment_count; i++)
        is_whole = add_segment(&fine, &survey.segments[i], &placed);
    frame kept = {0};
    is_whole = is_whole && frame_coarsen(&fine, MAX_SEGMENTS, MAX_SPANS, &kept);
    frame_free(picture);
    *picture = kept;
    free(placed.items);
    emu16_free_survey(&survey);
    frame_free(&fine);
    return is_whole;
}

/* ---- Coarsening joins neighbours whose total size is below a threshold, the grain. ---- */

static void join_segment(frame_segment *to, const frame_segment *next)
{
    emu16_usage *a = &to->usage;
    const emu16_usage *b = &next->usage;
    to->members += next->members;
    to->live.bytes += next->live.bytes;
    to->live.blocks += next->live.blocks;
    to->is_mixed |= next->is_mixed || a->segment.kind != b->segment.kind;
    to->site = to->site == next->site ? to->site : LEDGER_NO_SITE;
    to->span_count = 0;
    a->heap = a->heap != NULL ? a->heap : b->heap;
    a->segment.size += b->segment.size;
    a->segment.selectors += b->segment.selectors;
    a->used += b->used;
    a->free += b->free;
    a->overhead += b->overhead;
    a->other += b->other;
    a->used_blocks += b->used_blocks;
    a->largest_hole = a->largest_hole > b->largest_hole ? a->largest_hole : b->largest_hole;
}

static void join_segments(const frame *fine, uint64_t grain, frame *coarse)
{
    coarse->segments.count = 0;
    frame_segment *last = NULL;
    for (size_t i = 0; i < fine->segments.count; i++) {
        const frame_segment *next = &fine->segments.items[i];
        if (last != NULL && (uint64_t)last->usage.segment.size + next->usage.segment.size < grain)
            join_segment(last, next);
        else
            *(last = &coarse->segments.items[coarse->segments.count++]) = *next;
    }
}

/* Returns how many spans are left, and stores them unless `joined` is NULL. */
static size_t join_spans(const frame_span *spans, size_t count, uint64_t grain, frame_span *joined)
{
    size_t left = 0;
    for (size_t i = 0; i < count; left++) {
        frame_span group = spans[i++];
        for (uint32_t largest = group.used;
             i < count && (uint64_t)spans[i].offset + spans[i].size - group.offset < grain; i++) {
            group.size = spans[i].offset + spans[i].size - group.offset;
            group.used += spans[i].used;
            group.free += spans[i].free;
            group.used_blocks += spans[i].used_blocks;
            group.live_bytes += spans[i].live_bytes;
            group.members += spans[i].members;
            group.site = spans[i].used > largest ? spans[i].site : group.site;
            largest = spans[i].used > largest ? spans[i].used : largest;
        }
        if (joined != NULL)
            joined[left] = group;
    }
    return left;
}

static size_t count_spans(const frame *fine, const frame *coarse, uint64_t grain)
{
    size_t count = 0;
    for (size_t i = 0; i < coarse->segments.count; i++) {
        const frame_segment *segment = &coarse->segments.items[i];
        if (segment->span_count > 0)
            count += join_spans(&fine->spans.items[segment->first_span], segment->span_count, grain,
                                NULL);
    }
    return count;
}

/* The count falls no faster than the grain grows, so the grain can grow by the whole ratio. */
static uint64_t next_grain(uint64_t grain, size_t count, size_t wanted)
{
    const uint64_t in_proportion = grain * count / (wanted + 1);
    return grain < 16 ? 16 : in_proportion > grain + grain / 4 ? in_proportion : grain + grain / 4;
}

bool frame_coarsen(const frame *fine, size_t segments, size_t spans, frame *coarse)
{
    coarse->when = fine->when;
    coarse->damage = fine->damage;
    coarse->segments.items = calloc(fine->segments.count + 1, sizeof(frame_segment));
    if (coarse->segments.items == NULL)
        return false;
    uint64_t grain = 0;
    do {
        join_segments(fine, grain, coarse);
        grain = next_grain(grain, coarse->segments.count, segments);
    } while (coarse->segments.count > segments && grain < INT32_MAX);

    size_t count;
    for (grain = 0; (count = count_spans(fine, coarse, grain)) > spans && grain < INT32_MAX;)
        grain = next_grain(grain, count, spans);
    coarse->spans.items = calloc(count + 1, sizeof(frame_span));
    if (coarse->spans.items == NULL)
        return false;
    for (size_t i = 0; i < coarse->segments.count; i++) {
        frame_segment *segment = &coarse->segments.items[i];
        if (segment->span_count > 0)
            segment->span_count =
                join_spans(&fine->spans.items[segment->first_span], segment->span_count, grain,
                           &coarse->spans.items[coarse->spans.count]);
        segment->first_span = coarse->spans.count;
        coarse->spans.count += segment->span_count;
    }
    return true;
}

void frame_free(frame *picture)
{
    free(picture->segments.items);
    free(picture->spans.items);
    *picture = (frame){0};
}
