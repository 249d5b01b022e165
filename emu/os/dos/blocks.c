/*
 * The guest may edit its MCBs, so the chain is the truth. Events come from comparing it with a list
 * of the blocks that have been announced.
 */
#include "os/dos/arena.h"

#include "os/dos/drivers.h"

typedef struct announced_block {
    uint16_t next; /* the segment of the one above, or 0 */
    uint16_t paragraphs, owner;
} announced_block;

typedef struct announced_blocks {
    uint32_t free_bytes;
    announced_block by_segment[UINT16_MAX + 1]; /* the first is only the list's head */
} announced_blocks;

typedef struct comparison {
    emu16 *m;
    const announced_block *blocks;
    uint16_t subject, previous;
    uint32_t free_bytes;
} comparison;

/* A location is an address, so a block in an EMS page keeps its own wherever that is mapped. */
static location location_of(const emu16 *m, emu16_far pointer)
{
    emu16_address address = machine_low_linear(pointer);
    if (address >= CPU_FRAME_START)
        (void)cpu_low_piece(machine_cpu(m), address, 1, &address);
    return address;
}

static emu16_far pointer_to(location at)
{
    return at < CPU_HIGH_MEMORY_END ? machine_low_pointer(at) : 0;
}

static uint32_t resolve(const emu16 *m, location at, uint32_t size, emu16_address *address)
{
    *address = at;
    return smaller(size, excess(cpu_guest_memory_size(machine_cpu(m)), at));
}

const address_space dos_space = {location_of, pointer_to,  resolve,         1,
                                 0,           "DOS block", "program block", "DOS"};

static emu16_block_place place_of(const comparison *c, uint16_t segment)
{
    return (emu16_block_place){emu16_make_far(segment, 0), segment * 16U,
                               c->blocks[segment].paragraphs * 16U};
}

static void link_after(const comparison *c, uint16_t segment, uint16_t next)
{
    *(uint16_t *)MACHINE_EDIT(c->m, &c->blocks[segment].next) = next;
}

/* Whatever was announced between `after` and the paragraph `end` is gone. */
static void drop_between(const comparison *c, uint16_t after, uint32_t end)
{
    for (uint16_t gone; (gone = c->blocks[after].next) != 0 && gone < end;) {
        link_after(c, after, c->blocks[gone].next);
        const emu16_block_cause cause =
            gone == c->subject ? EMU16_CAUSE_REQUEST : EMU16_CAUSE_TASK_END;
        machine_note_block(c->m, &(emu16_block_event){.change = EMU16_BLOCK_FREED,
                                                      .cause = cause,
                                                      .place = place_of(c, gone),
                                                      .segment_kind = EMU16_SEGMENT_BLOCK,
                                                      .owner = c->blocks[gone].owner,
                                                      .handle = gone,
                                                      .function = DOS_FREE_FUNCTION});
    }
}

static bool compare_segment(void *context, const emu16_segment *found)
{
    comparison *c = context;
    const uint16_t segment = found->segment;
    if (found->kind == EMU16_SEGMENT_FREE) {
        c->free_bytes += found->size;
        return true;
    }
    drop_between(c, c->previous, segment);
    const announced_block *block = &c->blocks[segment];
    const bool is_new = c->blocks[c->previous].next != segment;
    if (is_new) {
        link_after(c, segment, c->blocks[c->previous].next);
        link_after(c, c->previous, segment);
    }
    c->previous = segment;
    drop_between(c, segment, segment + found->size / 16);
    if (!is_new && block->paragraphs == found->size / 16 && block->owner == found->owner)
        return true;

    const bool is_subject = segment == c->subject;
    emu16_block_event event = {.change = is_new ? EMU16_BLOCK_ALLOCATED : EMU16_BLOCK_RESIZED,
                               .cause = is_subject ? EMU16_CAUSE_REQUEST : EMU16_CAUSE_OTHER,
                               .old_place = is_new ? (emu16_block_place){0} : place_of(c, segment),
                               .requested = found->size,
                               .segment_kind =
                                   is_new && is_subject ? EMU16_SEGMENT_BLOCK : found->kind,
                               .owner = found->owner,
                               .handle = segment};
    *(announced_block *)MACHINE_EDIT(c->m, block) =
        (announced_block){block->next, (uint16_t)(found->size / 16), found->owner};
    event.place = place_of(c, segment);
    machine_note_block(c->m, &event);
    return true;
}

void dos_blocks_note_change(emu16 *m, uint16_t subject)
{
    machine_of(m)->chain_has_changed = false;
    if (machine_of(m)->announced == NULL)
        return;
    /* A damaged chain is followed as far as it goes, and is no reason for the run to end. */
    const emu16_error before = *emu16_last_error(m);
    comparison c = {.m = m, .blocks = machine_of(m)->announced->by_segment, .subject = subject};
    if (arena_each_segment(m, compare_segment, &c, &(bool){false}) == EMU16_OK)
        drop_between(&c, c.previous, UINT32_MAX);
    else
        *machine_error(m) = before;
    *(uint32_t *)MACHINE_EDIT(m, &machine_of(m)->announced->free_bytes) = c.free_bytes;
}

void dos_blocks_announce(emu16 *m)
{
    dos_machine *machine = machine_of(m);
    if (machine->announced == NULL)
        machine->announced = machine_reserve(m, sizeof(announced_blocks));
    dos_blocks_note_change(m, 0);
    if (machine->drivers != NULL) {
        pool_announce(m, &machine->drivers->expanded);
        pool_announce(m, &machine->drivers->extended);
    }
}

system_room dos_blocks_room(emu16 *m)
{
    return (system_room){
        machine_of(m)->announced != NULL ? machine_of(m)->announced->free_bytes : 0, UINT32_MAX};
}

void dos_blocks_note_refusal(emu16 *m, uint16_t segment, uint32_t bytes)
{
    machine_note_block(m, &(emu16_block_event){.change = EMU16_BLOCK_REFUSED,
                                               .place.pointer = emu16_make_far(segment, 0),
                                               .requested = bytes,
                                               .segment_kind = EMU16_SEGMENT_BLOCK});
}

void dos_blocks_check_free(emu16 *m, uint16_t segment, const char *function)
{
    if (machine_of(m)->announced == NULL)
        return;
    uint16_t known = machine_of(m)->announced->by_segment[0].next;
    while (known != 0 && known < segment)
        known = machine_of(m)->announced->by_segment[known].next;
    if (known != segment || segment == 0)
        machine_note_block(m, &(emu16_block_event){.change = EMU16_BLOCK_BAD_FREE,
                                                   .place.pointer = emu16_make_far(segment, 0),
                                                   .function = function});
}
