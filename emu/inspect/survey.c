/* Collects all segments and blocks, and shares each segment's bytes out among its uses. */
#include <stdlib.h>

#include "base/array.h"
#include "base/error.h"
#include "base/sorted.h"
#include "base/text.h"
#include "inspect/walk.h"
#include "machine/machine.h"

typedef struct collection {
    ARRAY(emu16_usage) segments;
    ARRAY(emu16_block) blocks;
    bool is_out_of_memory;
    emu16_error error; /* the first */
} collection;

static bool collect_segment(void *context, const emu16_segment *segment)
{
    collection *found = context;
    emu16_usage usage = {.segment = *segment};
    usage.segment.owner_name[sizeof segment->owner_name - 1] = '\0';
    text_make_printable(usage.segment.owner_name);
    found->is_out_of_memory |= !ARRAY_PUSH(&found->segments, usage);
    return !found->is_out_of_memory;
}

static bool collect_block(void *context, const emu16_block *block)
{
    collection *found = context;
    found->is_out_of_memory |= !ARRAY_PUSH(&found->blocks, *block);
    return !found->is_out_of_memory;
}

static uint64_t end_of(const emu16_block *block)
{
    return (uint64_t)block->address + block->size;
}

static void note_damage(collection *found, const emu16_block *block, const char *cause)
{
    if (found->error.code == EMU16_OK)
        walk_report_damage(&found->error, block->heap, block->pointer, cause);
}

static bool may_hold(const emu16_block *outer, const emu16_block *inner)
{
    return outer->heap != inner->heap && end_of(inner) <= end_of(outer) &&
           (outer->used || (!inner->used && inner->size == outer->size));
}

/* Drops each block that holds others. The first of them takes on what they leave, as overhead. */
static void keep_innermost(collection *found)
{
    emu16_block *blocks = found->blocks.items;
    size_t kept = 0;
    for (size_t i = 0; i < found->blocks.count; i++) {
        const emu16_block block = blocks[i];
        const emu16_block *last = kept > 0 ? &blocks[kept - 1] : NULL;
        if (last == NULL || block.address >= end_of(last)) {
            blocks[kept++] = block;
        } else if (may_hold(last, &block)) {
            const emu16_block outer = *last;
            uint64_t inside = 0;
            uint64_t reach = 0;
            for (size_t j = i; j < found->blocks.count && blocks[j].address < end_of(&outer); j++) {
                if (blocks[j].address >= reach) {
                    inside += (uint64_t)blocks[j].size + blocks[j].overhead;
                    reach = end_of(&blocks[j]);
                }
            }
            const uint64_t whole = (uint64_t)outer.size + outer.overhead;
            blocks[kept - 1] = block;
            blocks[kept - 1].overhead += whole > inside ? (uint32_t)(whole - inside) : 0;
        } else if (block.size != 0) {
            note_damage(found, &block, "a block overlaps the one before it");
        }
    }
    found->blocks.count = kept;
}

/* The index of the first block at or after `address`. */
static size_t first_block_from(const emu16_block *blocks, size_t count, uint64_t address)
{
    return sorted_count_below(SORTED(blocks, count, address), address);
}

static bool owns_memory(const emu16_segment *segment)
{
    return segment->kind != EMU16_SEGMENT_ALIAS && !segment->discarded;
}

static void count_block(emu16_usage *usage, const emu16_block *block, uint32_t size)
{
    if (usage->heap != block->heap &&
        (usage->heap == NULL || walk_depth_of(block->heap) > walk_depth_of(usage->heap)))
        usage->heap = block->heap;
    usage->block_count++;
    usage->used_blocks += block->used;
    *(block->used ? &usage->used : &usage->free) += size;
    if (!block->used && size > usage->largest_hole)
        usage->largest_hole = size;
}

static void share_out(collection *found, emu16_usage *usage)
{
    const emu16_segment *segment = &usage->segment;
    const uint64_t end = (uint64_t)segment->address + segment->size;
    const size_t count = owns_memory(segment) ? found->blocks.count : 0;
    uint64_t overhead = 0;
    for (size_t i = first_block_from(found->blocks.items, count, segment->address);
         i < count && walk_segment_holds(segment, &found->blocks.items[i]); i++) {
        const emu16_block *block = &found->blocks.items[i];
        usage->blocks = usage->blocks != NULL ? usage->blocks : block;
        if (end_of(block) > end)
            note_damage(found, block, "a block runs past the end of its segment");
        else if (segment->kind == EMU16_SEGMENT_FREE)
            note_damage(found, block, "a block lies in memory that is free");
        count_block(usage, block,
                    end_of(block) > end ? (uint32_t)(end - block->address) : block->size);
        overhead += block->overhead;
    }

    const uint32_t rest = segment->size - usage->used - usage->free;
    if (usage->heap == NULL && segment->kind == EMU16_SEGMENT_FREE) {
        usage->free = usage->largest_hole = rest;
    } else {
        /* What a heap leaves over of a block that it took from the system is lost to it. */
        const bool is_all_heap = usage->heap != NULL && segment->kind == EMU16_SEGMENT_BLOCK;
        usage->overhead = is_all_heap || overhead > rest ? rest : (uint32_t)overhead;
        usage->other = rest - usage->overhead;
    }
}

emu16_status emu16_take_survey(emu16 *m, emu16_survey *survey)
{
    collection found = {0};
    if (emu16_each_segment(m, collect_segment, &found) != EMU16_OK)
        found.error = *emu16_last_error(m);
    if (emu16_each_block(m, NULL, collect_block, &found) != EMU16_OK &&
        found.error.code == EMU16_OK)
        found.error = *emu16_last_error(m);
    /* The walkers' order puts a block before any that starts with it and lies inside it. */
    if (found.is_out_of_memory ||
        !sorted_sort(SORTED(found.blocks.items, found.blocks.count, address))) {
        error_no_memory(&found.error);
        found.blocks.count = 0;
    }
    keep_innermost(&found);
    for (size_t i = 0; i < found.segments.count; i++)
        share_out(&found, &found.segments.items[i]);

    *survey = (emu16_survey){found.segments.items, found.segments.count, found.blocks.items,
                             found.blocks.count};
    if (found.error.code != EMU16_OK)
        *machine_error(m) = found.error;
    return found.error.code;
}

void emu16_free_survey(emu16_survey *survey)
{
    free(survey->segments);
    free(survey->blocks);
    *survey = (emu16_survey){0};
}

emu16_owner emu16_owner_of(const emu16_survey *survey, emu16_address address)
{
    emu16_owner owner = {0};
    for (size_t i = 0; owner.usage == NULL && i < survey->segment_count; i++) {
        const emu16_segment *segment = &survey->segments[i].segment;
        if (owns_memory(segment) && address - segment->address < segment->size)
            owner.usage = &survey->segments[i];
    }
    if (owner.usage == NULL || owner.usage->block_count == 0)
        return owner;

    /* Walkers do not say which side the overhead is on; a header is the usual kind. */
    const emu16_block *blocks = owner.usage->blocks;
    const size_t next = first_block_from(blocks, owner.usage->block_count, (uint64_t)address + 1);
    const emu16_block *below = next > 0 ? &blocks[next - 1] : NULL;
    const emu16_block *above = next < owner.usage->block_count ? &blocks[next] : NULL;
    const bool is_inside = below != NULL && address < end_of(below);
    if (!is_inside && above != NULL && above->address - address <= above->overhead)
        owner.block = above;
    else if (below != NULL && address < end_of(below) + below->overhead)
        owner.block = below;
    if (owner.block != NULL)
        owner.offset = (int32_t)(address - owner.block->address);
    return owner;
}
