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
    const ledger_entry *entry;
} placed_entry;

typedef ARRAY(placed_entry) placed_entries;

/* Where each live allocation is now, in address order. */
static bool place_entries(emu16 *m, emu16_replay *run, const ledger *book, placed_entries *placed)
{
    placed->items = calloc(book->entries.count + 1, sizeof *placed->items);
    if (placed->items == NULL)
        return false;
    for (size_t i = 0; i < book->entries.count; i++) {
        const ledger_entry *entry = &book->entries.items[i];
        const emu16_far pointer =
            entry->handle != 0 ? run->driver->locate(run, entry->handle) : entry->pointer;
        emu16_address address;
        if (emu16_resolve(m, pointer, &address))
            placed->items[placed->count++] = (placed_entry){address, pointer, entry};
    }
    return sorted_sort(SORTED(placed->items, placed->count, address));
}

static const placed_entry *first_entry_from(const placed_entries *placed, emu16_address address)
{
    return placed->items + SORTED_COUNT_BELOW(placed->items, placed->count, address, address);
}

static frame_span span_of(uint32_t offset, uint32_t size, bool used, const ledger_entry *entry)
{
    return (frame_span){.offset = offset,
                        .size = size,
                        .used = used ? size : 0,
                        .free = used ? 0 : size,
                        .used_blocks = used,
                        .members = 1,
                        .site = entry != NULL ? entry->site : LEDGER_NO_SITE,
                        .line = entry != NULL ? entry->line : 0};
}

static bool add_heap_spans(frame *picture, const emu16_usage *usage, const placed_entry *next,
                           const placed_entry *end)
{
    for (const emu16_block *block = usage->blocks; block < usage->blocks + usage->block_count;
         block++) {
        while (next < end &&
               (next->address < block->address || next->entry->source == EMU16_FROM_SYSTEM))
            next++;
        /* The program's pointer may lie a little way into the heap's block. */
        const bool is_known =
            block->used && next < end && next->address - block->address < larger(block->size, 1);
        if (!ARRAY_PUSH(&picture->spans,
                        span_of(block->address - usage->segment.address, block->size, block->used,
                                is_known ? next->entry : NULL)))
            return false;
    }
    return true;
}

static bool add_segment(frame *picture, const emu16_usage *usage, const ledger *book,
                        const placed_entries *placed)
{
    const emu16_segment *segment = &usage->segment;
    const bool has_memory = segment->kind != EMU16_SEGMENT_ALIAS && !segment->discarded;
    const placed_entry *first = first_entry_from(placed, segment->address);
    const placed_entry *end =
        has_memory ? first_entry_from(placed, segment->address + segment->size) : first;
    frame_segment added = {
        .usage = *usage, .site = LEDGER_NO_SITE, .members = 1, .first_span = picture->spans.count};
    if (first < end && first->entry->source == EMU16_FROM_SYSTEM)
        added.site = first->entry->site;
    const uint32_t number =
        emu16_is_ems_or_xms(segment->kind)
            ? number_map_get(&book->entry_index,
                             ledger_key_of_handle(segment->kind, segment->segment))
            : 0;
    if (number != 0)
        added.site = book->entries.items[number - 1].site;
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
            known, (emu16_block){NULL, next->pointer, next->address, next->entry->size, 0, true});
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
        is_whole = add_segment(&fine, &survey.segments[i], book, &placed);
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
