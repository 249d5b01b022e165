/* The difference between two surveys. */
#include "inspect/survey.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cpu/cpu.h"

const emu16_usage *changes_same_segment(const emu16_survey *survey, const emu16_usage *usage)
{
    const emu16_usage *found = segment_map_find(survey, &usage->segment);
    return found != NULL && found->segment.kind == usage->segment.kind &&
                   found->segment.kind != EMU16_SEGMENT_FREE
               ? found
               : NULL;
}

static uint32_t offset_in(const emu16_usage *usage, const emu16_block *block)
{
    return block->address - usage->segment.address;
}

/*
 * The used block of `other` at the place of `block`, or NULL. Offsets are compared because a Win16
 * segment may move. `*cursor` starts at 0, and the blocks must be asked for in order.
 */
static const emu16_block *same_block(const emu16_usage *other, size_t *cursor,
                                     const emu16_usage *usage, const emu16_block *block)
{
    const uint32_t offset = offset_in(usage, block);
    const size_t count = other != NULL ? other->block_count : 0;
    while (*cursor < count && offset_in(other, &other->blocks[*cursor]) < offset)
        ++*cursor;
    const emu16_block *found = *cursor < count ? &other->blocks[*cursor] : NULL;
    return found != NULL && found->used && offset_in(other, found) == offset ? found : NULL;
}

/* Writes what `survey` has and `other` lacks; with `sign` '+', also what differs in size. */
static size_t write_difference(const emu16_survey *survey, const emu16_survey *other, char sign,
                               emu16_writer out)
{
    size_t changes = 0;
    for (size_t i = 0; i < survey->segment_count; i++) {
        const emu16_usage *usage = &survey->segments[i];
        const emu16_segment *segment = &usage->segment;
        const emu16_usage *twin = changes_same_segment(other, usage);
        if (twin == NULL && segment->kind != EMU16_SEGMENT_FREE) {
            text_print(out, "%c %s %04X, %u bytes\n", sign, segment_map_noun(segment),
                       segment->segment, segment->size);
            changes++;
        } else if (twin != NULL && sign == '+' && twin->segment.size != segment->size) {
            text_print(out, "~ %s %04X, %u bytes, was %u\n", segment_map_noun(segment),
                       segment->segment, segment->size, twin->segment.size);
            changes++;
        }
        for (size_t j = 0, cursor = 0; j < usage->block_count; j++) {
            const emu16_block *block = &usage->blocks[j];
            const emu16_block *old = same_block(twin, &cursor, usage, block);
            if (!block->used || (old != NULL && (sign != '+' || old->size == block->size)))
                continue;
            text_print(out, "%c block %04X:%04X, %u bytes", old != NULL ? '~' : sign,
                       emu16_segment_of(block->pointer), emu16_offset_of(block->pointer),
                       block->size);
            if (old != NULL)
                text_print(out, ", was %u", old->size);
            text_print(out, " (%s heap)\n", block->heap);
            changes++;
        }
    }
    return changes;
}

size_t emu16_write_changes(const emu16_survey *before, const emu16_survey *after, emu16_writer out)
{
    const size_t gone = write_difference(before, after, '-', out);
    return gone + write_difference(after, before, '+', out);
}

static bool is_raw_block(const emu16_usage *usage)
{
    return usage != NULL && usage->heap == NULL &&
           (usage->segment.kind == EMU16_SEGMENT_BLOCK ||
            usage->segment.kind == EMU16_SEGMENT_ALIAS || emu16_is_ems_or_xms(usage->segment.kind));
}

static bool list_missing(const emu16_survey *survey, const emu16_survey *other, block_list *list)
{
    for (size_t i = 0; i < survey->segment_count; i++) {
        const emu16_usage *usage = &survey->segments[i];
        const emu16_segment *segment = &usage->segment;
        const emu16_usage *twin = changes_same_segment(other, usage);
        const emu16_block whole = {
            .heap = emu16_is_ems_or_xms(segment->kind) ? segment_map_noun(segment) : "system",
            .pointer = emu16_make_far(segment->segment, 0),
            .size = segment->size,
            .used = true};
        if (is_raw_block(usage) && !is_raw_block(twin) && !ARRAY_PUSH(list, whole))
            return false;
        for (unsigned n = twin != NULL ? twin->segment.loads : 0; n < segment->loads; n++) {
            if (!ARRAY_PUSH(list,
                            (emu16_block){"DLL", whole.pointer, .size = whole.size, .used = true}))
                return false;
        }
        for (size_t j = 0, cursor = 0; j < usage->block_count; j++) {
            const emu16_block *block = &usage->blocks[j];
            const emu16_block *old = same_block(twin, &cursor, usage, block);
            if (block->used && (old == NULL || old->size != block->size) &&
                !ARRAY_PUSH(list, *block))
                return false;
        }
    }
    /* Swapped blocks have no place, so only their sizes can be compared. */
    for (size_t i = survey->block_count;
         i > 0 && survey->blocks[i - 1].address >= CPU_GUEST_MEMORY_SIZE; i--) {
        if (!ARRAY_PUSH(list, survey->blocks[i - 1]))
            return false;
    }
    return true;
}

/* The largest first. */
static int compare_shapes(const emu16_block *a, const emu16_block *b)
{
    return a->size != b->size ? (a->size > b->size ? -1 : 1) : strcmp(a->heap, b->heap);
}

static int compare_leaks(const void *left, const void *right)
{
    const emu16_block *a = left;
    const emu16_block *b = right;
    const int order = compare_shapes(a, b);
    return order != 0 ? order : (a->pointer > b->pointer) - (a->pointer < b->pointer);
}

bool changes_find_leaks(const emu16_survey *before, const emu16_survey *after, block_list *leaks)
{
    block_list gone = {0};
    const bool is_listed = list_missing(after, before, leaks) && list_missing(before, after, &gone);
    if (is_listed && leaks->count > 0) {
        qsort(leaks->items, leaks->count, sizeof *leaks->items, compare_leaks);
        if (gone.count > 0)
            qsort(gone.items, gone.count, sizeof *gone.items, compare_leaks);
        /* Each block that went accounts for one of the same size that came. */
        size_t kept = 0;
        for (size_t i = 0, j = 0; i < leaks->count; i++) {
            while (j < gone.count && compare_shapes(&gone.items[j], &leaks->items[i]) < 0)
                j++;
            if (j < gone.count && compare_shapes(&gone.items[j], &leaks->items[i]) == 0)
                j++;
            else
                leaks->items[kept++] = leaks->items[i];
        }
        leaks->count = kept;
    }
    free(gone.items);
    return is_listed;
}
