#include "os/dos/arena.h"

#include <stdio.h>
#include <string.h>

#include "base/bytes.h"
#include "base/text.h"
#include "os/dos/dos.h"

#define MORE 'M'
#define LAST 'Z'
#define SYSTEM_OWNER 8U
#define MCB_NAME 8U
#define MCB_NAME_SIZE 8U
#define PARAGRAPHS 0x10000U

enum {
    FIRST_FIT,
    BEST_FIT,
    LAST_FIT,
    FIT_BITS = 0x3F,
    UPPER_ONLY = 0x40,
    UPPER_FIRST = 0x80
};

typedef struct mcb {
    uint16_t at; /* its own segment; the block's is one more */
    uint8_t signature;
    uint16_t owner, size;
} mcb;

static mcb read_mcb(emu16 *m, uint16_t at)
{
    const uint8_t *bytes = cpu_peek(machine_cpu(m), at * 16U);
    return (mcb){at, bytes[0], load16(bytes + 1), load16(bytes + 3)};
}

static void write_mcb(emu16 *m, const mcb *block)
{
    machine_of(m)->chain_has_changed = true;
    uint8_t *bytes = cpu_poke(machine_cpu(m), block->at * 16U, 5);
    bytes[0] = block->signature;
    store16(bytes + 1, block->owner);
    store16(bytes + 3, block->size);
}

static uint32_t end_of(const mcb *block)
{
    return block->at + 1U + block->size;
}

static bool has_signature(const mcb *block)
{
    return block->signature == MORE || block->signature == LAST;
}

/* DOS tests the signature only, and hangs on a chain that wraps round. */
static bool is_sound(const mcb *block)
{
    return has_signature(block) && end_of(block) < PARAGRAPHS;
}

static mcb first_mcb(emu16 *m)
{
    return read_mcb(m, low_read16(m, emu16_make_far(DOS_DATA, DATA_FIRST_MCB)));
}

static mcb next_mcb(emu16 *m, const mcb *block)
{
    return read_mcb(m, (uint16_t)end_of(block));
}

/* Moves on through low and then upper memory, linked or not. `block` is sound. */
static bool step(emu16 *m, mcb *block)
{
    if (block->signature == MORE) {
        *block = next_mcb(m, block);
        return true;
    }
    const uint16_t link = system_look(m)->upper_link;
    if (block->at >= link)
        return false;
    *block = read_mcb(m, link);
    return true;
}

void arena_set_owner(emu16 *m, uint16_t segment, uint16_t owner)
{
    machine_of(m)->chain_has_changed = true;
    low_write16(m, emu16_make_far((uint16_t)(segment - 1), 1), owner);
}

void arena_set_name(emu16 *m, uint16_t segment, const char *name)
{
    const size_t length = strlen(name);
    low_write(m, emu16_make_far((uint16_t)(segment - 1), MCB_NAME), name,
              length < MCB_NAME_SIZE ? (uint32_t)length + 1 : MCB_NAME_SIZE);
}

void arena_set_up(emu16 *m, uint16_t memory_end, uint16_t upper_end)
{
    low_write16(m, emu16_make_far(DOS_DATA, DATA_FIRST_MCB), FIRST_MCB);
    const mcb own = {FIRST_MCB, MORE, SYSTEM_OWNER, SHELL_PARAGRAPHS};
    write_mcb(m, &own);
    arena_set_name(m, SHELL_PSP, "DOS");
    if (upper_end != 0) {
        const uint16_t link = --memory_end;
        system_change(m)->upper_link = link;
        write_mcb(m, &(mcb){link, MORE, SYSTEM_OWNER, (uint16_t)(UPPER_START - link - 1)});
        write_mcb(m, &(mcb){UPPER_START, LAST, 0, (uint16_t)(upper_end - UPPER_START - 1)});
    }
    const uint16_t start = (uint16_t)end_of(&own);
    write_mcb(m, &(mcb){start, LAST, 0, (uint16_t)(memory_end - start - 1)});
}

void arena_free_owned(emu16 *m, uint16_t owner)
{
    for (mcb block = first_mcb(m); is_sound(&block);) {
        if (block.owner == owner)
            arena_set_owner(m, block.at + 1, 0);
        if (!step(m, &block))
            break;
    }
}

/* ---- Looking ---- */

void arena_read_name(emu16 *m, uint16_t segment, char name[MCB_NAME_SIZE + 1])
{
    low_read(m, emu16_make_far((uint16_t)(segment - 1), MCB_NAME), name, MCB_NAME_SIZE);
    name[MCB_NAME_SIZE] = '\0';
    text_make_printable(name);
}

static emu16_segment describe(emu16 *m, const mcb *block)
{
    emu16_segment segment = {.kind = EMU16_SEGMENT_BLOCK,
                             .segment = (uint16_t)(block->at + 1),
                             .address = (block->at + 1U) * 16,
                             .size = block->size * 16U,
                             .owner = block->owner};
    if (block->owner == 0) {
        segment.kind = EMU16_SEGMENT_FREE;
        return segment;
    }
    if (block->owner == segment.segment)
        segment.kind = EMU16_SEGMENT_PROGRAM;
    else if (block->owner == SYSTEM_OWNER ||
             low_read16(m, emu16_make_far(block->owner, PSP_ENVIRONMENT)) == segment.segment)
        segment.kind = EMU16_SEGMENT_SYSTEM;
    const uint16_t named = block->owner == SYSTEM_OWNER    ? SHELL_PSP
                           : block->owner == DOS_XMS_OWNER ? segment.segment
                                                           : block->owner;
    arena_read_name(m, named, segment.owner_name);
    return segment;
}

static emu16_status report_damage(emu16 *m, const mcb *block, const mcb *previous)
{
    char cause[64];
    char place[48] = "";
    if (has_signature(block))
        (void)snprintf(cause, sizeof cause, "its size of %04Xh paragraphs runs past 1 MiB",
                       block->size);
    else
        (void)snprintf(cause, sizeof cause, "it starts with %02Xh, not M or Z", block->signature);
    if (previous->signature != 0)
        (void)snprintf(place, sizeof place, ", just past the block at %04X,", previous->at + 1);
    machine_fail(m, EMU16_DAMAGED, "the memory control block at %04X%s is damaged: %s", block->at,
                 place, cause);
    machine_error(m)->fault.access = emu16_make_far(block->at, 0);
    return EMU16_DAMAGED;
}

emu16_status arena_each_segment(emu16 *m, emu16_segment_visitor *visit, void *context,
                                bool *is_over)
{
    mcb previous = {0};
    mcb block = first_mcb(m);
    do {
        if (!is_sound(&block))
            return report_damage(m, &block, &previous);
        const emu16_segment segment = describe(m, &block);
        *is_over = !visit(context, &segment);
        if (*is_over)
            break;
        previous = block;
    } while (step(m, &block));
    return EMU16_OK;
}

static uint32_t held_bytes(emu16 *m)
{
    uint32_t paragraphs = 0;
    for (mcb block = first_mcb(m); is_sound(&block);) {
        if (block.owner != 0 && block.owner != SYSTEM_OWNER)
            paragraphs += block.size + 1U;
        if (!step(m, &block))
            break;
    }
    return paragraphs * 16 + system_look(m)->pooled_bytes;
}

void arena_note_peak(emu16 *m)
{
    const uint32_t bytes = held_bytes(m);
    if (bytes > system_look(m)->peak_bytes)
        system_change(m)->peak_bytes = bytes;
}

emu16_holdings arena_holdings(emu16 *m)
{
    const uint32_t bytes = held_bytes(m);
    return (emu16_holdings){.bytes = bytes,
                            .peak_bytes = larger(system_look(m)->peak_bytes, bytes)};
}

void arena_reset_peaks(emu16 *m)
{
    system_change(m)->peak_bytes = held_bytes(m);
}

/* ---- Allocating ---- */

/* Merges the free blocks that follow, leaving their old headers. False if the chain is damaged. */
static bool absorb(emu16 *m, mcb *block)
{
    while (block->signature == MORE) {
        const mcb next = next_mcb(m, block);
        if (!is_sound(&next))
            return false;
        if (next.owner != 0)
            break;
        block->signature = next.signature;
        block->size = (uint16_t)(block->size + next.size + 1);
        write_mcb(m, block);
    }
    return true;
}

/* Cuts `block` down to `size`, and returns the free remainder. */
static mcb split(emu16 *m, mcb *block, uint16_t size)
{
    const mcb rest = {(uint16_t)(block->at + size + 1), block->signature, 0,
                      (uint16_t)(block->size - size - 1)};
    write_mcb(m, &rest);
    block->signature = MORE;
    block->size = size;
    write_mcb(m, block);
    return rest;
}

static void claim(emu16 *m, mcb *block, uint16_t owner, uint16_t size)
{
    if (block->size > size)
        split(m, block, size);
    block->owner = owner;
    write_mcb(m, block);
    arena_note_peak(m);
}

/* Walks to the end of the chain whatever it finds, merging as it goes. */
static dos_error choose(emu16 *m, mcb block, unsigned fit, uint16_t size, mcb *chosen,
                        uint16_t *largest)
{
    *chosen = (mcb){0};
    for (;; block = next_mcb(m, &block)) {
        if (!is_sound(&block) || (block.owner == 0 && !absorb(m, &block)))
            return DOS_ARENA_DAMAGED;
        if (block.owner == 0 && block.size > *largest)
            *largest = block.size;
        if (block.owner == 0 && block.size >= size &&
            (chosen->signature == 0 || fit >= LAST_FIT ||
             (fit == BEST_FIT && block.size < chosen->size)))
            *chosen = block;
        if (block.signature == LAST)
            return chosen->signature != 0 ? DOS_OK : DOS_NO_MEMORY;
    }
}

/* The lowest MCB from `at` up whose block avoids the `spared` paragraphs freed most recently. */
static uint32_t past_recent_frees(const system_state *state, uint32_t at, uint16_t size,
                                  uint32_t spared)
{
    for (uint32_t before = UINT32_MAX; before != at;) {
        before = at;
        uint32_t total = 0;
        for (size_t i = 0; i < RECENT_FREES && total <= spared; i++) {
            const paragraph_range *freed = &state->freed[i];
            const uint32_t end = (uint32_t)freed->start + freed->size;
            total += freed->size;
            if ((i == 0 || total <= spared) && at < end && freed->start <= at + size + 1)
                at = end;
        }
    }
    return at;
}

/* Replaces `chosen` with a free block that avoids recently freed memory. False if none fits. */
static bool avoid_recent_frees(emu16 *m, uint16_t size, uint32_t spared, mcb *chosen)
{
    for (mcb block = first_mcb(m); is_sound(&block); block = next_mcb(m, &block)) {
        const uint32_t at = past_recent_frees(system_look(m), block.at, size, spared);
        if (block.owner == 0 && at + 1 + size <= end_of(&block)) {
            *chosen = at == block.at ? block : split(m, &block, (uint16_t)(at - block.at - 1));
            return true;
        }
        if (block.signature == LAST)
            break;
    }
    return false;
}

static dos_error allocate(emu16 *m, uint16_t owner, bool is_delayed, uint16_t *paragraphs,
                          uint16_t *segment)
{
    const system_state *state = system_look(m);
    const unsigned fit = state->upper_link != 0 ? state->strategy & FIT_BITS : state->strategy;
    const unsigned area = state->is_linked ? state->strategy & (UPPER_ONLY | UPPER_FIRST) : 0;
    mcb block;
    uint16_t largest = 0;
    dos_error error = DOS_NO_MEMORY;
    if (area != 0)
        error = choose(m, read_mcb(m, state->upper_link), fit, *paragraphs, &block, &largest);
    if (error == DOS_NO_MEMORY && area != UPPER_ONLY)
        error = choose(m, first_mcb(m), fit, *paragraphs, &block, &largest);
    if (error == DOS_NO_MEMORY)
        *paragraphs = largest;
    if (error != DOS_OK)
        return error;
    const uint16_t at =
        fit >= LAST_FIT ? (uint16_t)(block.at + block.size - *paragraphs) : block.at;
    const uint32_t spared = largest / 8U; /* at most this much is kept from reuse */
    const bool has_moved = is_delayed && area == 0 &&
                           past_recent_frees(state, at, *paragraphs, spared) != at &&
                           avoid_recent_frees(m, *paragraphs, spared, &block);
    if (!has_moved && at != block.at)
        block = split(m, &block, (uint16_t)(at - block.at - 1));
    claim(m, &block, owner, *paragraphs);
    *segment = (uint16_t)(block.at + 1);
    return DOS_OK;
}

dos_error arena_allocate(emu16 *m, uint16_t owner, uint16_t *paragraphs, uint16_t *segment)
{
    return allocate(m, owner, false, paragraphs, segment);
}

uint16_t arena_room_for_program(emu16 *m, uint32_t needed, uint16_t most)
{
    const system_state *state = system_look(m);
    mcb unused;
    uint16_t largest = 0;
    if (state->is_linked && (state->strategy & UPPER_FIRST))
        (void)choose(m, read_mcb(m, state->upper_link), FIRST_FIT, 0, &unused, &largest);
    return largest >= needed ? largest : most;
}

dos_error arena_resize(emu16 *m, uint16_t owner, uint16_t segment, uint16_t *paragraphs)
{
    mcb block = read_mcb(m, (uint16_t)(segment - 1));
    if (!is_sound(&block) || !absorb(m, &block))
        return DOS_ARENA_DAMAGED;
    /* As in MS-DOS, a block that cannot grow enough keeps all that it has taken in. */
    if (block.size < *paragraphs) {
        *paragraphs = block.size;
        return DOS_NO_MEMORY;
    }
    claim(m, &block, owner, *paragraphs);
    return DOS_OK;
}

/* ---- For XMS ---- */

dos_error arena_allocate_for_xms(dos_services *dos, uint16_t *paragraphs, uint16_t *segment)
{
    emu16 *m = dos->m;
    const uint16_t link = system_look(m)->upper_link;
    const uint16_t asked = *paragraphs;
    mcb block;
    uint16_t largest = 0;
    if (link == 0 || choose(m, read_mcb(m, link), FIRST_FIT, asked, &block, &largest) != DOS_OK) {
        *paragraphs = largest;
        return DOS_NO_MEMORY;
    }
    if (!machine_grants(m, dos->name, asked * 16U)) {
        *paragraphs = 0;
        return DOS_NO_MEMORY;
    }
    claim(m, &block, DOS_XMS_OWNER, asked);
    *segment = (uint16_t)(block.at + 1);
    arena_set_name(m, *segment, "XMS");
    dos_blocks_note_change(m, *segment);
    return DOS_OK;
}

static bool is_from_xms(const mcb *block)
{
    return block->at >= UPPER_START && is_sound(block) && block->owner == DOS_XMS_OWNER;
}

dos_error arena_resize_for_xms(dos_services *dos, uint16_t segment, uint16_t *paragraphs)
{
    mcb block = read_mcb(dos->m, (uint16_t)(segment - 1));
    const uint16_t old_size = block.size;
    if (!is_from_xms(&block) || !absorb(dos->m, &block))
        return DOS_BAD_BLOCK;
    const bool is_granted =
        *paragraphs <= old_size ||
        machine_grants(dos->m, dos->name, (uint32_t)(*paragraphs - old_size) * 16);
    const uint16_t most = is_granted ? block.size : old_size;
    const bool fits = *paragraphs <= most;
    claim(dos->m, &block, DOS_XMS_OWNER, fits ? *paragraphs : old_size);
    dos_blocks_note_change(dos->m, segment);
    *paragraphs = most;
    return fits ? DOS_OK : DOS_NO_MEMORY;
}

dos_error arena_free_for_xms(dos_services *dos, uint16_t segment)
{
    const mcb block = read_mcb(dos->m, (uint16_t)(segment - 1));
    dos_blocks_check_free(dos->m, segment, "XMS/11h");
    if (!is_from_xms(&block))
        return DOS_BAD_BLOCK;
    arena_set_owner(dos->m, segment, 0);
    dos_blocks_note_change(dos->m, segment);
    return DOS_OK;
}

/* ---- Services ---- */

/* Asking for FFFFh paragraphs is how a program finds out how many there are. */
static dos_error tell_outcome(dos_services *dos, dos_error error, uint16_t segment, uint16_t asked)
{
    dos_blocks_note_change(dos->m, error == DOS_OK ? dos->r.ax : 0);
    if (error != DOS_OK && asked != UINT16_MAX)
        dos_blocks_note_refusal(dos->m, segment, asked * 16U);
    return error;
}

static dos_error serve_allocate(dos_services *dos)
{
    const uint16_t asked = dos->r.bx;
    dos_error error = DOS_NO_MEMORY;
    if (machine_grants(dos->m, dos->name, asked * 16U))
        error = allocate(dos->m, dos->state->psp, machine_of(dos->m)->delays_reuse, &dos->r.bx,
                         &dos->r.ax);
    else
        dos->r.bx = 0;
    return tell_outcome(dos, error, 0, asked);
}

static dos_error serve_free(dos_services *dos)
{
    const mcb block = read_mcb(dos->m, (uint16_t)(dos->r.es - 1));
    dos_blocks_check_free(dos->m, dos->r.es, DOS_FREE_FUNCTION);
    if (!has_signature(&block))
        return DOS_BAD_BLOCK;
    arena_set_owner(dos->m, dos->r.es, 0);
    dos_blocks_note_change(dos->m, dos->r.es);
    if (machine_of(dos->m)->delays_reuse) {
        paragraph_range *freed = system_change(dos->m)->freed;
        memmove(freed + 1, freed, (RECENT_FREES - 1) * sizeof *freed);
        *freed = (paragraph_range){dos->r.es, block.size};
    }
    dos->r.ax = block.at;
    return DOS_OK;
}

static dos_error serve_resize(dos_services *dos)
{
    const mcb block = read_mcb(dos->m, (uint16_t)(dos->r.es - 1));
    const uint16_t asked = dos->r.bx;
    if (is_sound(&block) && dos->r.bx > block.size &&
        !machine_grants(dos->m, dos->name, (uint32_t)(dos->r.bx - block.size) * 16)) {
        dos->r.bx = block.size;
        return tell_outcome(dos, DOS_NO_MEMORY, dos->r.es, asked);
    }
    dos->r.ax = dos->r.es;
    return tell_outcome(dos, arena_resize(dos->m, dos->state->psp, dos->r.es, &dos->r.bx),
                        dos->r.es, asked);
}

static dos_error link_upper_memory(emu16 *m, bool linked)
{
    const uint16_t link = system_look(m)->upper_link;
    mcb block = first_mcb(m);
    while (is_sound(&block) && end_of(&block) < link && block.signature == MORE)
        block = next_mcb(m, &block);
    if (!is_sound(&block) || end_of(&block) != link)
        return DOS_ARENA_DAMAGED;
    block.signature = linked ? MORE : LAST;
    write_mcb(m, &block);
    system_change(m)->is_linked = linked;
    return DOS_OK;
}

static bool is_upper_strategy(uint16_t strategy)
{
    return (strategy & FIT_BITS) <= LAST_FIT && (strategy & ~FIT_BITS) <= UPPER_FIRST;
}

/* Without upper memory this is the call of DOS 4, which takes any strategy. */
static dos_error serve_strategy(dos_services *dos)
{
    const system_state *state = system_look(dos->m);
    const uint8_t function = low_byte(dos->r.ax);
    const bool has_upper = state->upper_link != 0;
    if (function == 0)
        dos->r.ax = state->strategy;
    else if (function == 1 && (!has_upper || is_upper_strategy(dos->r.bx)))
        system_change(dos->m)->strategy = low_byte(dos->r.bx);
    else if (function == 2 && has_upper)
        set_al(dos, state->is_linked);
    else if (function == 3 && has_upper && dos->r.bx <= 1)
        return link_upper_memory(dos->m, dos->r.bx == 1);
    else
        return DOS_BAD_FUNCTION;
    return DOS_OK;
}

const dos_function arena_functions[] = {{0x48, serve_allocate, .reports = true},
                                        {0x49, serve_free, .reports = true},
                                        {0x4A, serve_resize, .reports = true},
                                        {0x58, serve_strategy, .reports = true},
                                        {0}};
