/* Looking at each access, and telling the harmless ones among those that touch a mark. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check/checker.h"
#include "check/idioms.h"

#define EVERY_BYTE UINT64_C(0x0101010101010101)
#define LONGEST_STRIDE 256U
#define VECTORS_END 0x400U

/* An access by an instruction, or a piece of one by a service. */
typedef struct touch {
    emu16_address address;
    uint32_t size;
    bool is_write;
    const emu16_access *access; /* NULL for a service */
    emu16_far pointer;          /* a service's; an instruction's is found when it is needed */
} touch;

static emu16_far pointer_of(checker *c, touch *t)
{
    if (t->access != NULL && t->pointer == 0 && !cpu_find_operand(c->cpu, t->access, &t->pointer) &&
        c->is_dos)
        t->pointer = emu16_make_far((uint16_t)(t->address / 16), t->address % 16);
    return t->pointer;
}

static instruction current_instruction(checker *c)
{
    const emu16_registers *r = cpu_registers(c->cpu);
    return cpu_decode(c->cpu, emu16_make_far(r->cs, r->ip));
}

/* False if this is a repeat, which is then counted. */
static bool begin_record(checker *c, touch *t, finding_group group, finding_record *record)
{
    const uint32_t stack = checker_stack(c, t->access == NULL);
    const uint64_t key = findings_key(c, group, stack);
    if (findings_repeat(c, key, 1))
        return false;
    *record = (finding_record){.key = key,
                               .where = stack,
                               .pointer = pointer_of(c, t),
                               .size = t->size,
                               .is_write = t->is_write};
    if (t->access != NULL) {
        record->moment = cpu_instructions_before_access(c->cpu);
        emu16_instruction listing = {0};
        cpu_disassemble(c->cpu, current_instruction(c).address, &listing);
        memcpy(record->instruction, listing.text, sizeof record->instruction);
    }
    return true;
}

/* ---- Offsets that wrap ---- */

static void report_wrap(checker *c, touch *t, const char *how)
{
    finding_record record;
    if (checker_inside(c, IN_ANY_ALLOCATOR) != 0 || !begin_record(c, t, GROUP_WRAP, &record))
        return;
    record.kind = EMU16_FOUND_SEGMENT_WRAP;
    const location at = location_of(c, record.pointer);
    const region *r = regions_parent(c, LEVEL_COUNT, at);
    if (r != NULL)
        record.offset = (int32_t)(at - r->start);
    findings_add(c, &record, r, "a %u-byte %s %04X:%04X %s%s%s", t->size,
                 t->is_write ? "write to" : "read from", emu16_segment_of(record.pointer),
                 emu16_offset_of(record.pointer), how, r != NULL ? ", in the " : "",
                 r != NULL ? regions_name(c, r).text : "");
}

static const char has_wrapped[] = "has wrapped round from the end of its segment";

/* A word at offset FFFFh has its second byte at offset 0 on an 8086, and faults on a 286. */
static void check_split(checker *c, touch *t)
{
    const emu16_registers *r = cpu_registers(c->cpu);
    const uint32_t paragraph = (t->address + t->size - 1) / 16;
    const uint16_t segment = (uint16_t)(paragraph - SEGMENT_BYTES / 16);
    if ((segment == r->ds || segment == r->es || segment == r->ss) &&
        emu16_offset_of(pointer_of(c, t)) + t->size > SEGMENT_BYTES)
        report_wrap(c, t, "straddles the end of its segment");
}

/* The access is 64 KiB below where the last one left off. */
static void check_repeat(checker *c, touch *t)
{
    if (cpu_is_repeating(c->cpu))
        report_wrap(c, t, has_wrapped);
}

/*
 * A loop has wrapped if it goes on at the bottom of a segment in the stride and at the pace with
 * which it reached the top. One that starts again takes longer.
 */
static void follow_edge(checker *c, touch *t)
{
    edge_run *run = &checker_edit(c)->edges[t->is_write];
    const edge_run last = *run;
    const uint64_t now = cpu_counts(c->cpu).instructions;
    const uint32_t step = t->address - last.address;
    const uint64_t wait = now - last.moment;
    *run = (edge_run){.address = t->address, .moment = now};
    if (step <= LONGEST_STRIDE && wait <= UINT16_MAX) {
        run->stride = step > last.stride ? step : last.stride;
        run->pace = wait > last.pace ? (uint32_t)wait : last.pace;
    } else if (step + SEGMENT_BYTES <= last.stride && wait <= last.pace &&
               emu16_offset_of(pointer_of(c, t)) < step + SEGMENT_BYTES) {
        report_wrap(c, t, has_wrapped);
    }
    if (c->is_dos && t->address % 16 + t->size > 16)
        check_split(c, t);
}

/* ---- Excuses ---- */

/* The bytes past a block in a static pool are closed on a guess, and may be the next variable. */
static bool names_a_variable(checker *c, touch *t, location at)
{
    const region *parent = regions_parent(c, LEVEL_HEAP, at);
    const region *r = catalog_before(&c->catalog, LEVEL_POOL, at);
    r = r != NULL ? r : catalog_before(&c->catalog, LEVEL_HEAP, at);
    if (t->access == NULL || parent == NULL || !(parent->flags & REGION_ROOT) || r == NULL ||
        at < r->start + r->extent || emu16_locate(c->m, r->pointer).symbol.name == NULL)
        return false;
    const instruction now = current_instruction(c);
    const operand *memory = instruction_memory(&now);
    return memory->kind == OPERAND_MEMORY &&
           (uint16_t)(emu16_offset_of(pointer_of(c, t)) - memory->value) <=
               at - (r->start + r->extent);
}

static bool is_harmless_read(checker *c, touch *t, emu16_address bad_byte)
{
    const instruction now = current_instruction(c);
    const bool ends_string = *(const uint8_t *)cpu_peek(c->cpu, t->address) == 0;
    if (t->access != NULL && bad_byte != t->address && bad_byte == t->address + t->size - 1 &&
        (idiom_pushes_structure(c->m, &now, t->size) ||
         (t->size == 2 && idiom_uses_low_byte_only(c->m, &now, ends_string))))
        return true;
    /* Anyone may walk the chain. */
    const uint16_t mcb = c->is_dos ? dos_blocks_mcb_at(c, bad_byte) : 0;
    if (mcb == 0)
        return false;
    const region *r = catalog_before(&c->catalog, LEVEL_SYSTEM, bad_byte);
    return r == NULL || !(r->flags & REGION_ARENA) || r->state != REGION_LIVE ||
           emu16_segment_of(pointer_of(c, t)) == mcb;
}

/*
 * Putting back what one of the processor's vectors held at the start. The offset alone, which may
 * well be 0, proves nothing unless the segment goes back too.
 */
static bool restores_a_vector(checker *c, const touch *t)
{
    const uint8_t *first = c->state->first_vectors;
    const uint8_t *now = cpu_peek(c->cpu, 0);
    const uint32_t vector = t->address & ~3U;
    if (t->access == NULL || t->size < 2 || t->address + t->size > sizeof c->state->first_vectors ||
        memcmp(&t->access->value, first + t->address, t->size) != 0 ||
        memcmp(now + vector, first + vector, 4) == 0)
        return false;
    if (t->address + t->size == vector + 4 || memcmp(now + vector + 2, first + vector + 2, 2) == 0)
        return true;
    const instruction store = current_instruction(c);
    return idiom_stores_both_halves(c->m, &store);
}

/* A program may set a vector by hand: with interrupts off, or after it has saved the old one. */
static bool sets_a_vector(checker *c, touch *t)
{
    return c->is_dos && t->address < VECTORS_END &&
           (emu16_segment_of(pointer_of(c, t)) != 0 ||
            !(cpu_registers(c->cpu)->flags & CPU_FLAG_INTERRUPT) || restores_a_vector(c, t));
}

/* ---- Bad accesses ---- */

/* A run of bad bytes is one finding, though several instructions may make it. */
static bool continues_latest(checker *c, const touch *t)
{
    check_state *state = checker_edit(c);
    const bool continues = t->address == state->latest_end && t->is_write == state->latest_is_write;
    state->latest_end = t->address + t->size;
    state->latest_is_write = t->is_write;
    return continues && findings_repeat(c, state->latest_key, 1);
}

static void report(checker *c, touch *t, emu16_address bad_byte, uint8_t marks)
{
    if (continues_latest(c, t))
        return;
    const finding_group group = t->is_write ? GROUP_WRITE : GROUP_READ;
    checker_edit(c)->latest_key = findings_key(c, group, checker_stack(c, t->access == NULL));
    finding_record record;
    if (begin_record(c, t, group, &record))
        explain_access(c, &record, bad_byte - t->address, marks);
}

static void judge(checker *c, touch *t, uint8_t forbidden)
{
    emu16_address bad_byte = t->address;
    while (!(*shadow_at(&c->shadow, bad_byte) & forbidden))
        bad_byte++;
    const uint8_t marks = *shadow_at(&c->shadow, bad_byte);
    if (t->is_write ? (marks & MARK_NULL) && sets_a_vector(c, t) : is_harmless_read(c, t, bad_byte))
        return;
    const location at = location_of(c, pointer_of(c, t)) + (bad_byte - t->address);
    if ((marks & MARK_CLOSED) && names_a_variable(c, t, at))
        shadow_paint(&c->shadow, t->address, t->size, MARK_CLOSED, 0);
    else
        report(c, t, bad_byte, marks);
}

static void look_closer(checker *c, touch *t)
{
    uint8_t marks = 0;
    for (uint32_t i = 0; i < t->size; i++)
        marks |= *shadow_at(&c->shadow, t->address + i);
    marks &= t->is_write ? MARKS_ALL : MARKS_OF_READS;
    if (marks & MARK_UNWRITTEN)
        shadow_paint(&c->shadow, t->address, t->size, MARK_UNWRITTEN, 0);

    const uint8_t forbidden = marks & (MARK_CLOSED | MARK_UNOWNED | MARK_NULL);
    if (forbidden != 0 && checker_inside(c, IN_ANY_ALLOCATOR) == 0 && !c->state->is_full)
        judge(c, t, forbidden);
    else if ((marks & MARK_GUARD) && t->access != NULL)
        programs_on_guard(c);

    if (!(marks & MARK_EDGE) || forbidden != 0)
        return;
    if (!c->is_dos || t->address >= VECTORS_END) {
        if (t->access != NULL)
            follow_edge(c, t);
    } else if (t->address / 4 >= FIRST_HOOKED_VECTOR) {
        shadow_paint(&c->shadow, t->address & ~3U, 4, MARKS_ALL, 0);
    }
}

static __attribute__((noinline)) void on_notable(checker *c, const emu16_access *access,
                                                 bool has_jumped_back)
{
    touch t = {access->address, access->size, access->is_write, access, 0};
    if (has_jumped_back)
        check_repeat(c, &t);
    if (c->is_dos && t.is_write && t.address % 16 + t.size > 16 &&
        !(*shadow_at(&c->shadow, t.address) & MARK_EDGE))
        check_split(c, &t);
    if (t.address + t.size <= CPU_GUEST_MEMORY_SIZE)
        look_closer(c, &t);
}

void access_on_instruction(void *context, const emu16_access *access)
{
    checker *c = context;
    const emu16_address address = access->address;
    const bool has_jumped_back = address + SEGMENT_BYTES == c->next_address[access->is_write];
    c->next_address[access->is_write] = address + access->size;

    uint64_t marks;
    memcpy(&marks, shadow_at(&c->shadow, address), sizeof marks);
    marks <<= (64 - 8 * access->size) % 64;
    marks &= access->is_write ? UINT64_MAX : MARKS_OF_READS * EVERY_BYTE;
    /* A read matters if it leaves its page; a write also if it leaves its paragraph. */
    const uint32_t unit = access->is_write ? 16 : CPU_PAGE_SIZE;
    if (marks != 0 || has_jumped_back || (address & (unit - 1)) + access->size > unit)
        on_notable(c, access, has_jumped_back);
}

void access_on_transfer(void *context, emu16_far pointer, uint32_t size, bool is_write)
{
    checker *c = context;
    touch t = {.size = size, .is_write = is_write, .pointer = pointer};
    if (cpu_translate(c->cpu, pointer, size, false, &t.address) != EMU16_FAULT_NONE)
        return;
    /* A test may write where it likes. */
    if (!machine_is_in_run(c->m)) {
        shadow_paint(&c->shadow, t.address, size, MARK_UNWRITTEN, 0);
        return;
    }
    if (emu16_offset_of(pointer) == 0 && t.address + SEGMENT_BYTES == c->transfer_end &&
        c->transfer_moment == cpu_counts(c->cpu).instructions)
        report_wrap(c, &t, has_wrapped);
    c->transfer_end = t.address + size;
    c->transfer_moment = cpu_counts(c->cpu).instructions;
    look_closer(c, &t);
}
