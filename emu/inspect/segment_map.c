/* A survey as text. */
#include "inspect/survey.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "emu16/machine.h"
#include "emu16/symbols.h"

#define PICTURE_CELLS 24
#define SHORTEST_FOLD 4

/* What a run of a segment's bytes is used for. */
typedef enum stretch_kind {
    STRETCH_USED,
    STRETCH_FREE,
    STRETCH_OVERHEAD,
    STRETCH_OTHER,
    STRETCH_KINDS
} stretch_kind;

/* A segment cut into equal cells, with the bytes of each kind in each. */
typedef struct cell_painter {
    uint32_t cells[PICTURE_CELLS][STRETCH_KINDS];
    uint64_t size, cell, done;
} cell_painter;

/* Gives the bytes from the end of the last stretch up to offset `end` this kind. */
static void paint(cell_painter *painter, stretch_kind kind, uint64_t end)
{
    end = end < painter->size ? end : painter->size;
    while (painter->done < end) {
        const uint64_t cell_end = (painter->cell + 1) * painter->size / PICTURE_CELLS;
        const uint64_t stop = end < cell_end ? end : cell_end;
        painter->cells[painter->cell][kind] += (uint32_t)(stop - painter->done);
        painter->done = stop;
        painter->cell += stop == cell_end;
    }
}

static cell_painter paint_segment(const emu16_usage *usage)
{
    cell_painter painter = {.size = usage->segment.size};
    const stretch_kind gap = usage->other > 0      ? STRETCH_OTHER
                             : usage->heap != NULL ? STRETCH_OVERHEAD
                                                   : STRETCH_FREE;
    for (size_t i = 0; i < usage->block_count; i++) {
        const emu16_block *block = &usage->blocks[i];
        const uint32_t start = block->address - usage->segment.address;
        paint(&painter, gap, excess(start, block->overhead));
        paint(&painter, STRETCH_OVERHEAD, start);
        paint(&painter, block->used ? STRETCH_USED : STRETCH_FREE, (uint64_t)start + block->size);
    }
    paint(&painter, gap, painter.size);
    return painter;
}

static char picture_of_cell(const uint32_t bytes[STRETCH_KINDS])
{
    if (bytes[STRETCH_OTHER] > bytes[STRETCH_USED] + bytes[STRETCH_FREE] + bytes[STRETCH_OVERHEAD])
        return '=';
    if (bytes[STRETCH_USED] > 0)
        return bytes[STRETCH_FREE] * 8ULL > bytes[STRETCH_USED] ? '+' : '#';
    return bytes[STRETCH_FREE] > 0 ? '.' : bytes[STRETCH_OVERHEAD] > 0 ? ':' : '\0';
}

const char *segment_map_noun(const emu16_segment *segment)
{
    return segment->kind == EMU16_SEGMENT_EMS   ? "EMS handle"
           : segment->kind == EMU16_SEGMENT_XMS ? "XMS handle"
                                                : "segment";
}

typedef struct column_widths {
    int owner, heap;
} column_widths;

static int wider(int width, const char *text)
{
    return text != NULL && (int)strlen(text) > width ? (int)strlen(text) : width;
}

static column_widths measure_columns(const emu16_survey *survey)
{
    column_widths widths = {wider(0, "owner"), wider(0, "heap")};
    for (size_t i = 0; i < survey->segment_count; i++) {
        widths.owner = wider(widths.owner, survey->segments[i].segment.owner_name);
        widths.heap = wider(widths.heap, survey->segments[i].heap);
    }
    return widths;
}

static void write_row(const emu16_usage *usage, column_widths widths, emu16_writer out)
{
    const emu16_segment *segment = &usage->segment;
    const char *owner = segment->owner_name;
    text_print(out, "%04X     %-8s %-*s  %-*s %8u", segment->segment,
               emu16_segment_kind_name(segment->kind), widths.owner, owner[0] != '\0' ? owner : "-",
               widths.heap, usage->heap != NULL ? usage->heap : "-", segment->size);
    if (usage->heap != NULL) {
        const cell_painter painter = paint_segment(usage);
        char picture[PICTURE_CELLS + 1] = "";
        for (size_t i = 0, length = 0; i < PICTURE_CELLS; i++) {
            picture[length] = picture_of_cell(painter.cells[i]);
            length += picture[length] != '\0';
        }
        text_print(out, " %8u %8u %6u %8u  %s", usage->used, usage->free, usage->used_blocks,
                   usage->largest_hole, picture);
    }
    if (segment->selectors > 1)
        text_print(out, "  (%u selectors)", segment->selectors);
    text_print(out, "%s\n", segment->discarded ? "  (discarded)" : "");
}

static bool are_alike(const emu16_usage *a, const emu16_usage *b)
{
    return a->segment.kind == b->segment.kind && a->segment.owner == b->segment.owner &&
           a->segment.size == b->segment.size && a->segment.discarded == b->segment.discarded &&
           a->heap == b->heap && a->used == b->used && a->free == b->free &&
           a->used_blocks == b->used_blocks && a->largest_hole == b->largest_hole;
}

void segment_map_write(const emu16_survey *survey, segment_filter *is_wanted, const void *context,
                       size_t limit, emu16_writer out)
{
    const column_widths widths = measure_columns(survey);
    size_t rows = 0;
    size_t left_out = 0;
    bool has_picture = false;
    for (size_t i = 0; i < survey->segment_count; i++) {
        const emu16_usage *usage = &survey->segments[i];
        if (is_wanted != NULL && !is_wanted(context, usage))
            continue;
        if (rows == limit) {
            left_out++;
            continue;
        }
        if (rows++ == 0)
            text_print(
                out,
                "segment  kind     %-*s  %-*s     size     used     free blocks     hole  map\n",
                widths.owner, "owner", widths.heap, "heap");
        write_row(usage, widths, out);
        has_picture |= usage->heap != NULL;
        size_t alike = 0;
        while (i + alike + 1 < survey->segment_count && are_alike(usage, usage + alike + 1) &&
               (is_wanted == NULL || is_wanted(context, usage + alike + 1)))
            alike++;
        if (alike >= SHORTEST_FOLD) {
            text_print(out, "         and %zu more like it, up to %04X\n", alike,
                       usage[alike].segment.segment);
            i += alike;
        }
    }
    if (left_out > 0)
        text_print(out, "         and %zu others\n", left_out);
    if (has_picture)
        text_print(out, "map: # used  + partly used  . free  : overhead  = outside the heap\n");
}

void emu16_write_segment_map(const emu16_survey *survey, emu16_writer out)
{
    segment_map_write(survey, NULL, NULL, SIZE_MAX, out);
}

void segment_map_write_blocks(const emu16_block *blocks, size_t count, emu16_writer out)
{
    text_print(out, "block        size overhead  state  heap\n");
    for (const emu16_block *block = blocks; count-- > 0; block++)
        text_print(out, "%04X:%04X %7u %8u  %-5s  %s\n", emu16_segment_of(block->pointer),
                   emu16_offset_of(block->pointer), block->size, block->overhead,
                   block->used ? "used" : "free", block->heap);
}

void emu16_write_blocks(const emu16_usage *usage, emu16_writer out)
{
    if (usage->block_count > 0)
        segment_map_write_blocks(usage->blocks, usage->block_count, out);
    else
        text_print(out, "%s %04X holds no blocks of a known heap\n",
                   segment_map_noun(&usage->segment), usage->segment.segment);
}

static void write_place_in_block(const survey_owner *owner, emu16_writer out)
{
    const emu16_block *block = owner->block;
    const int64_t past = (int64_t)owner->offset - block->size;
    const long long bytes = owner->offset < 0 ? -owner->offset : past >= 0 ? past : owner->offset;
    if (owner->offset == 0 && past < 0)
        text_print(out, "the start of");
    else
        text_print(out, "%lld byte%s %s", bytes, text_plural(bytes),
                   owner->offset < 0 ? "before"
                   : past >= 0       ? "after"
                                     : "into");
    text_print(out, " a %s block of %u bytes at %04X:%04X (%s heap), ",
               block->used ? "used" : "free", block->size, emu16_segment_of(block->pointer),
               emu16_offset_of(block->pointer), block->heap);
}

void emu16_write_owner(emu16 *m, const emu16_survey *survey, emu16_far pointer, emu16_writer out)
{
    emu16_address address;
    if (!emu16_resolve(m, pointer, &address)) {
        text_print(out, "%04X:%04X is not a valid pointer\n", emu16_segment_of(pointer),
                   emu16_offset_of(pointer));
        return;
    }
    const survey_owner owner = survey_owner_of(survey, address);
    if (owner.block != NULL) {
        text_print(out, "%04X:%04X is ", emu16_segment_of(pointer), emu16_offset_of(pointer));
        write_place_in_block(&owner, out);
    } else {
        text_print(out, "%s is ", emu16_label_of(m, pointer).text);
    }
    if (owner.usage == NULL) {
        text_print(out, "outside every segment\n");
        return;
    }
    const emu16_segment *segment = &owner.usage->segment;
    const char *name = segment->owner_name;
    const bool has_handle = emu16_is_ems_or_xms(segment->kind);
    text_print(out, "at offset %u of %s%s%s %04X (%u bytes%s%s)\n", address - segment->address,
               has_handle ? "" : emu16_segment_kind_name(segment->kind), has_handle ? "" : " ",
               segment_map_noun(segment), segment->segment, segment->size,
               name[0] != '\0' ? ", owned by " : "", name);
}

static int rank_of(const emu16_segment *segment)
{
    return (emu16_is_ems_or_xms(segment->kind) ? (int)segment->kind << 16 : 0) + segment->segment;
}

static int compare_with_segment(const void *key, const void *usage)
{
    return rank_of(key) - rank_of(&((const emu16_usage *)usage)->segment);
}

const emu16_usage *segment_map_find(const emu16_survey *survey, const emu16_segment *like)
{
    return survey->segment_count == 0 ? NULL
                                      : bsearch(like, survey->segments, survey->segment_count,
                                                sizeof *survey->segments, compare_with_segment);
}
