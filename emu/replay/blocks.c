/*
 * The ID table. Each block is filled with a pattern, which shows later whether it was overwritten.
 */
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "replay/replay.h"

/* Each block holds a stretch of one random pattern, from one of this many starting points. */
#define PATTERN_SHIFTS 4093U

static replay_record *edit_record(replay *r, uint32_t slot)
{
    const uint32_t size = sizeof(replay_record);
    return cpu_poke(r->cpu, r->records_at + slot * size, size);
}

replay_block replay_block_of(const replay *r, uint32_t slot)
{
    return slot < r->slot_count ? r->records[slot].block : (replay_block){0};
}

static bool make_room(replay *r, uint32_t size)
{
    const size_t length = (size_t)size + PATTERN_SHIFTS;
    if (length <= r->pattern.count)
        return true;
    if (size > CPU_GUEST_MEMORY_SIZE) {
        replay_fail(r, EMU16_DAMAGED, "the heap granted more memory than the machine has");
        return false;
    }
    if (!ARRAY_RESERVE(&r->pattern, length) || !ARRAY_RESERVE(&r->scratch, length)) {
        replay_note(r, error_no_memory(machine_error(r->machine)));
        return false;
    }
    for (uint64_t i = r->pattern.count; i < length; i++) {
        const uint64_t mixed = (i + 1) * UINT64_C(0x9E3779B97F4A7C15);
        r->pattern.items[i] = (uint8_t)((mixed ^ mixed >> 31) * UINT64_C(0xBF58476D1CE4E5B9) >> 56);
    }
    r->pattern.count = length;
    return true;
}

/* Where the block's bytes are, or 0 if there is nothing to fill or verify. */
static emu16_far contents_of(replay *r, emu16_far pointer, uint32_t size)
{
    if (size == 0 || r->status != EMU16_OK || !r->progress->totals.verified || !make_room(r, size))
        return 0;
    const emu16_far at = r->driver->locate == NULL ? pointer : r->driver->locate(r, pointer);
    if (at == 0)
        replay_fail(r, EMU16_DAMAGED, "the heap has lost the block with handle %" PRIu32, pointer);
    return at;
}

static void fail_to_reach(replay *r, emu16_far at, uint32_t size)
{
    replay_fail(r, EMU16_DAMAGED,
                "the %" PRIu32 "-byte block at %04X:%04X is not all in memory that the heap holds",
                size, emu16_segment_of(at), emu16_offset_of(at));
}

static void fill(replay *r, emu16_far pointer, uint32_t size, uint32_t shift)
{
    const emu16_far at = contents_of(r, pointer, size);
    if (at != 0 && emu16_write(r->machine, at, r->pattern.items + shift, size) != EMU16_OK)
        fail_to_reach(r, at, size);
}

/* Compares `size` bytes at `pointer` with what the record's block was given. */
static void compare(replay *r, const replay_record *record, emu16_far pointer, uint32_t size)
{
    const emu16_far at = contents_of(r, pointer, size);
    if (at == 0)
        return;
    uint8_t *found = r->scratch.items;
    const uint8_t *expected = r->pattern.items + record->shift;
    if (emu16_read(r->machine, at, found, size) != EMU16_OK) {
        fail_to_reach(r, at, size);
    } else if (memcmp(found, expected, size) != 0) {
        size_t i = 0;
        while (found[i] == expected[i])
            i++;
        replay_fail(r, EMU16_DAMAGED,
                    "byte %zu of the block at %04X:%04X, from line %" PRIu32
                    ", has changed from %02Xh to %02Xh",
                    i, emu16_segment_of(at), emu16_offset_of(at), record->line, expected[i],
                    found[i]);
    }
}

void replay_verify(replay *r, uint32_t slot)
{
    const replay_record *record = &r->records[slot];
    if (record->block.is_live)
        compare(r, record, record->block.pointer, record->block.size);
}

static void set_outcome(replay *r, emu16_far pointer, uint32_t size)
{
    replay_progress *now = replay_edit(r);
    r->step.has_outcome = true;
    r->step.outcome = pointer;
    if (pointer == 0 && size > 0 && now->totals.failures++ == 0)
        now->totals.live_bytes_at_first_failure = now->totals.live_bytes;
}

static void announce(replay *r, emu16_block_change change, emu16_far old, emu16_far pointer,
                     uint32_t size)
{
    machine_publish_block(
        r->machine,
        &(emu16_block_event){.change = pointer != 0 ? change : EMU16_BLOCK_REFUSED,
                             .source = EMU16_FROM_TRACE,
                             .place = {.pointer = pointer, .size = size},
                             .old_place.pointer = old,
                             .requested = size,
                             .handle = r->driver->locate != NULL ? (uint16_t)pointer : 0,
                             .line = r->line});
}

static void hold(replay *r, emu16_far pointer, uint32_t size)
{
    set_outcome(r, pointer, size);
    if (r->step.slot == REPLAY_NO_SLOT)
        return;
    replay_record *record = edit_record(r, r->step.slot);
    *record = (replay_record){0};
    if (pointer == 0)
        return;

    emu16_replay_totals *totals = &replay_edit(r)->totals;
    const uint32_t shift = (uint32_t)(totals->operations * 1571 % PATTERN_SHIFTS);
    *record = (replay_record){{pointer, size, true}, shift, r->line};
    totals->live_blocks++;
    totals->live_bytes += size;
    if (totals->live_bytes > totals->peak_live_bytes)
        totals->peak_live_bytes = totals->live_bytes;
    fill(r, pointer, size, shift);
}

static void drop(replay *r, uint32_t slot)
{
    replay_block *block = &edit_record(r, slot)->block;
    emu16_replay_totals *totals = &replay_edit(r)->totals;
    block->is_live = false;
    r->dropped_line = r->records[slot].line;
    totals->live_blocks--;
    totals->live_bytes -= block->size;
}

void replay_allocated(replay *r, emu16_far pointer, uint32_t size)
{
    hold(r, pointer, size);
    const bool has_freed = r->step.letter == 'r' && r->step.block.is_live && size == 0;
    if (pointer != 0 || !has_freed)
        announce(r, EMU16_BLOCK_ALLOCATED, 0, pointer, size);
}

void replay_resized(replay *r, emu16_far pointer, uint32_t size)
{
    const replay_block *old = &r->step.block;
    const bool is_held = replay_block_of(r, r->step.slot).is_live;
    if (old->is_live && pointer != 0)
        compare(r, &r->records[r->step.slot], pointer, smaller(old->size, size));
    if (!is_held) {
        replay_allocated(r, pointer, size);
        return;
    }
    if (pointer == 0) {
        set_outcome(r, 0, size);
        replay_verify(r, r->step.slot);
    } else {
        drop(r, r->step.slot);
        hold(r, pointer, size);
    }
    announce(r, EMU16_BLOCK_RESIZED, old->pointer, pointer, size);
}

bool replay_take_new_block(replay *r, emu16_far pointer, uint32_t size)
{
    const replay_step *step = &r->step;
    if (step->stage > 1)
        pointer = r->progress->new_block;
    if (step->letter != 'r' || !replay_block_of(r, step->slot).is_live) {
        replay_allocated(r, pointer, size);
    } else if (step->stage > 1 || pointer == 0) {
        replay_resized(r, pointer, size);
    } else {
        /* Getting the new block must not have harmed the old one. */
        replay_verify(r, step->slot);
        fill(r, pointer, smaller(step->block.size, size), r->records[step->slot].shift);
        replay_edit(r)->new_block = pointer;
        return true;
    }
    return false;
}

void replay_freed(replay *r, uint32_t slot)
{
    const replay_block block = replay_block_of(r, slot);
    if (!block.is_live)
        return;
    drop(r, slot);
    announce(r, EMU16_BLOCK_FREED, 0, block.pointer, block.size);
}
