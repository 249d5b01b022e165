/* Collects all segments and blocks, and shares each segment's bytes out among its uses. */
#include "inspect/survey.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/sorted.h"
#include "base/text.h"
#include "inspect/walker.h"

static const char unknown_heap[] = "unknown";

typedef struct collection {
    emu16 *m;
    ARRAY(emu16_usage) segments;
    block_list blocks;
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
    walk_report_damage(&found->error, block->heap, block->pointer, cause);
}

static bool may_hold(const emu16_block *outer, const emu16_block *inner)
{
    return outer->heap != inner->heap && end_of(inner) <= end_of(outer) &&
           (outer->used || (!inner->used && inner->size == outer->size));
}

/*
 * Where heaps nest, this keeps only the inner heap's blocks. The bytes of the outer block that they
 * do not cover become overhead of the first of them.
 */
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

/* Splits a used block at each known block in it. A piece is used if its known block is. */
static void add_pieces(collection *found, emu16_block whole, const emu16_block *known, size_t count)
{
    emu16_block piece = whole;
    for (size_t i = 0; i < count && whole.used; i++) {
        if (i > 0) {
            piece.size = known[i].address - piece.address;
            collect_block(found, &piece);
            piece = (emu16_block){whole.heap,
                                  known[i].pointer,
                                  known[i].address,
                                  (uint32_t)(end_of(&whole) - known[i].address),
                                  0,
                                  true};
        }
        piece.used = known[i].used;
    }
    collect_block(found, &piece);
}

/*
 * A walker cannot see where one block ends in a heap without headers, that a block is in
 * quarantine, or into a heap that it does not know. The block events show all three.
 */
static void merge_known(collection *found, const block_list *known)
{
    const block_list walked = found->blocks;
    found->blocks = (block_list){0};
    for (size_t i = 0, next = 0; i <= walked.count; i++) {
        const emu16_block *block = i < walked.count ? &walked.items[i] : NULL;
        for (;
             next < known->count && (block == NULL || known->items[next].address < block->address);
             next++) {
            const emu16_block *outside = &known->items[next];
            const size_t count = found->blocks.count;
            if ((count == 0 || outside->address >= end_of(&found->blocks.items[count - 1])) &&
                (block == NULL || end_of(outside) <= block->address))
                collect_block(found,
                              &(emu16_block){unknown_heap, outside->pointer, outside->address,
                                             outside->size, 0, outside->used});
        }
        const size_t first = next;
        while (block != NULL && next < known->count &&
               known->items[next].address < end_of(block) + (block->size == 0))
            next++;
        if (block != NULL)
            add_pieces(found, *block, known->items + first, next - first);
    }
    free(walked.items);
}

static bool owns_memory(const emu16_segment *segment)
{
    return segment->kind != EMU16_SEGMENT_ALIAS && !segment->discarded;
}

static void count_block(const emu16 *m, emu16_usage *usage, const emu16_block *block, uint32_t size)
{
    if (usage->heap != block->heap &&
        (usage->heap == NULL || (block->heap != unknown_heap &&
                                 (usage->heap == unknown_heap ||
                                  walk_depth_of(m, block->heap) > walk_depth_of(m, usage->heap)))))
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
    for (size_t i = SORTED_COUNT_BELOW(found->blocks.items, count, address, segment->address);
         i < count && walk_segment_holds(segment, &found->blocks.items[i]); i++) {
        const emu16_block *block = &found->blocks.items[i];
        usage->blocks = usage->blocks != NULL ? usage->blocks : block;
        if (end_of(block) > end)
            note_damage(found, block, "a block runs past the end of its segment");
        else if (segment->kind == EMU16_SEGMENT_FREE)
            note_damage(found, block, "a block lies in memory that is free");
        count_block(found->m, usage, block,
                    end_of(block) > end ? (uint32_t)(end - block->address) : block->size);
        overhead += block->overhead;
    }

    const uint32_t rest = segment->size - usage->used - usage->free;
    if (usage->heap == NULL && segment->kind == EMU16_SEGMENT_FREE) {
        usage->free = usage->largest_hole = rest;
    } else {
        /* In a block that a heap took from the system, all else is that heap's overhead. */
        const bool is_all_heap = usage->heap != NULL && segment->kind == EMU16_SEGMENT_BLOCK;
        usage->overhead = is_all_heap || overhead > rest ? rest : (uint32_t)overhead;
        usage->other = rest - usage->overhead;
    }
}

emu16_status emu16_take_survey(emu16 *m, emu16_survey *survey)
{
    block_list known = {0};
    *survey = (emu16_survey){0};
    const emu16_status status = survey_list_known(m, &known) ? survey_take(m, &known, survey)
                                                             : error_no_memory(machine_error(m));
    free(known.items);
    return status;
}

emu16_status survey_take(emu16 *m, block_list *known, emu16_survey *survey)
{
    collection found = {.m = m};
    if (emu16_each_segment(m, collect_segment, &found) != EMU16_OK)
        found.error = *emu16_last_error(m);
    if (emu16_each_block(m, NULL, collect_block, &found) != EMU16_OK &&
        found.error.code == EMU16_OK)
        found.error = *emu16_last_error(m);
    /* The walkers' order puts a block before any that starts with it and lies inside it. */
    found.is_out_of_memory |=
        !sorted_sort(SORTED(found.blocks.items, found.blocks.count, address)) ||
        !sorted_sort(SORTED(known->items, known->count, address));
    if (!found.is_out_of_memory)
        keep_innermost(&found);
    if (!found.is_out_of_memory && known->count != 0)
        merge_known(&found, known);
    if (found.is_out_of_memory) {
        error_no_memory(&found.error);
        found.blocks.count = 0;
    }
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

survey_owner survey_owner_of(const emu16_survey *survey, emu16_address address)
{
    survey_owner owner = {0};
    for (size_t i = 0; owner.usage == NULL && i < survey->segment_count; i++) {
        const emu16_segment *segment = &survey->segments[i].segment;
        if (owns_memory(segment) && address - segment->address < segment->size)
            owner.usage = &survey->segments[i];
    }
    if (owner.usage == NULL || owner.usage->block_count == 0)
        return owner;

    /* Walkers do not say which side the overhead is on; a header is the usual kind. */
    const emu16_block *blocks = owner.usage->blocks;
    const size_t next =
        SORTED_COUNT_BELOW(blocks, owner.usage->block_count, address, (uint64_t)address + 1);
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
