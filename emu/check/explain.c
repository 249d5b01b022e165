/* From a bad access, a fault or a bad free to the block that it concerns, and a sentence. */
#include <stdio.h>
#include <string.h>

#include "check/checker.h"

/* Farther from every block than this, an access is put down to none. */
#define REACH 4096U
/* Slack and a header: an older, dead block that covers these is not the one that was meant. */
#define OVERHEAD_REACH 32U

static location first_byte(const checker *c, const region *r)
{
    return location_of(c, r->pointer);
}

static emu16_label describe_access(const finding_record *record)
{
    emu16_label text;
    const unsigned segment = emu16_segment_of(record->pointer);
    const unsigned offset = emu16_offset_of(record->pointer);
    if (record->size == 0)
        snprintf(text.text, sizeof text.text, "a load of the selector %04X", segment);
    else
        snprintf(text.text, sizeof text.text, "a %u-byte %s %04X:%04X", record->size,
                 record->is_write ? "write to" : "read from", segment, offset);
    return text;
}

static const char *plural(uint32_t count)
{
    return count == 1 ? "" : "s";
}

static void report_about(checker *c, finding_record *record, const region *r, location bad,
                         const char *suffix)
{
    static const struct {
        emu16_finding_kind kind;
        const char *fate;
    } fates[] = {
        [REGION_LIVE] = {EMU16_FOUND_OVERRUN, ""},
        [REGION_FREED] = {EMU16_FOUND_USE_AFTER_FREE, ", which has been freed"},
        [REGION_RESIZED] = {EMU16_FOUND_USE_AFTER_REALLOC, ", which has been reallocated"},
        [REGION_MOVED] = {EMU16_FOUND_USE_AFTER_MOVE, ", which has moved"},
        [REGION_DISCARDED] = {EMU16_FOUND_USE_AFTER_DISCARD, ", which has been discarded"},
        [REGION_ENDED] = {EMU16_FOUND_USE_AFTER_TASK, ", which went with its task or module"},
    };
    record->offset = (int32_t)(bad - first_byte(c, r));
    record->kind =
        r->state == REGION_LIVE && record->offset < 0 ? EMU16_FOUND_UNDERRUN : fates[r->state].kind;

    const uint32_t good = bad - location_of(c, record->pointer);
    const uint32_t past = (uint32_t)record->offset - r->size;
    const uint32_t before = (uint32_t)-record->offset;
    char place[64];
    if (record->size == 0)
        snprintf(place, sizeof place, "leads to");
    else if (record->offset < 0)
        snprintf(place, sizeof place, "is %u byte%s before", before, plural(before));
    else if ((uint32_t)record->offset < r->size)
        snprintf(place, sizeof place, "is %d byte%s into", record->offset, plural(record->offset));
    else if (good > 0 && good < record->size && past == 0)
        snprintf(place, sizeof place, "runs %u byte%s past", record->size - good,
                 plural(record->size - good));
    else
        snprintf(place, sizeof place, "is %u byte%s after", past, plural(past));
    findings_add(c, record, r, "%s %s the %s%s%s", describe_access(record).text, place,
                 regions_name(c, r).text, fates[r->state].fate, suffix);
}

static operand current_operand(checker *c)
{
    const emu16_registers *r = cpu_registers(c->cpu);
    const instruction now = cpu_decode(c->cpu, emu16_make_far(r->cs, r->ip));
    return *instruction_memory(&now);
}

static bool is_in_a_register(checker *c, const region *r)
{
    const emu16_registers *now = cpu_registers(c->cpu);
    const uint16_t offset = emu16_offset_of(r->pointer);
    return now->bx == offset || now->si == offset || now->di == offset || now->ax == offset ||
           now->cx == offset || now->dx == offset;
}

/* A header lies after one block and before the next. The instruction hints at which was meant. */
static const region *likelier(checker *c, const finding_record *record, const region *lower,
                              const region *upper, location bad)
{
    if (lower == NULL || upper == NULL)
        return lower != NULL ? lower : upper;
    if (location_of(c, record->pointer) < bad)
        return lower;
    const uint32_t past = bad - (first_byte(c, lower) + lower->size);
    const uint32_t before = first_byte(c, upper) - bad;
    if (past < OVERHEAD_REACH && before < OVERHEAD_REACH) {
        if (record->instruction[0] != '\0' && current_operand(c).value < 0 &&
            current_operand(c).base != REGISTER_NONE)
            return upper;
        if ((lower->state == REGION_LIVE) != (upper->state == REGION_LIVE))
            return lower->state == REGION_LIVE ? lower : upper;
        if (is_in_a_register(c, lower) != is_in_a_register(c, upper))
            return is_in_a_register(c, lower) ? lower : upper;
    }
    return past < before ? lower : upper;
}

static const region *if_near(const checker *c, const region *r, location at)
{
    if (r == NULL || (r->flags & REGION_ARENA))
        return NULL;
    const location edge = r->start > at ? r->start : r->start + r->extent - 1;
    const bool is_same_segment = c->is_dos ? catalog_at(&c->catalog, LEVEL_SYSTEM, at) == NULL ||
                                                 catalog_at(&c->catalog, LEVEL_SYSTEM, at) ==
                                                     catalog_at(&c->catalog, LEVEL_SYSTEM, r->start)
                                           : edge / SEGMENT_BYTES == at / SEGMENT_BYTES;
    const uint32_t distance = edge > at ? edge - at : at - edge;
    return is_same_segment && (distance <= REACH || r->state == REGION_LIVE) ? r : NULL;
}

static const region *blame_within(checker *c, const finding_record *record, region_level level,
                                  location bad)
{
    const region *r = catalog_at(&c->catalog, level, bad);
    if (r == NULL) {
        const region *upper = if_near(c, catalog_after(&c->catalog, level, bad), bad);
        if (upper != NULL && upper->start != first_byte(c, upper))
            upper = NULL;
        return likelier(c, record, if_near(c, catalog_before(&c->catalog, level, bad), bad), upper,
                        bad);
    }
    if (r->flags & REGION_ARENA)
        return NULL;
    const region *lower = r->start != 0 ? catalog_before(&c->catalog, level, r->start - 1) : NULL;
    const bool is_remnant = r->start != first_byte(c, r) || location_of(c, record->pointer) < bad;
    if (r->state != REGION_LIVE && is_remnant && lower != NULL && lower->state == REGION_LIVE &&
        bad - (lower->start + lower->extent) < OVERHEAD_REACH)
        return lower;
    return r;
}

/* Of the blocks that are not the system's, or NULL. One that holds the byte beats a neighbour. */
static const region *blame(checker *c, const finding_record *record, location bad)
{
    const region *neighbour = NULL;
    for (region_level level = LEVEL_POOL; level > LEVEL_SYSTEM; level--) {
        const region *r = blame_within(c, record, level, bad);
        if (r == NULL)
            continue;
        const uint32_t beyond = bad - r->start + OVERHEAD_REACH;
        if (beyond < r->extent + 2 * OVERHEAD_REACH)
            return r;
        neighbour = neighbour != NULL ? neighbour : r;
    }
    return neighbour;
}

static void report_wild(checker *c, finding_record *record, const char *place)
{
    record->kind = EMU16_FOUND_WILD_ACCESS;
    findings_add(c, record, NULL, "%s is in %s", describe_access(record).text, place);
}

/* The block whose pointer has led to an MCB or to free memory, or NULL. */
static const region *blame_unowned(checker *c, const finding_record *record, location bad,
                                   uint16_t mcb)
{
    const location window = emu16_segment_of(record->pointer) * 16U;
    const region *outer = catalog_at(&c->catalog, LEVEL_SYSTEM, mcb == 0 ? bad : window);
    if (outer == NULL && mcb == 0)
        outer = regions_live_at(c, LEVEL_SYSTEM, window);
    /* A huge pointer just past a block may have the next MCB's own segment. */
    if (mcb != 0 && bad == window) {
        outer = regions_live_at(c, LEVEL_SYSTEM, bad - 1);
        outer = outer != NULL && (outer->flags & REGION_PERMANENT) ? NULL : outer;
    }
    if (outer == NULL || (mcb != 0 && outer->state != REGION_LIVE))
        return NULL;
    const region *inner = catalog_before(&c->catalog, LEVEL_HEAP, bad);
    return (outer->flags & REGION_ARENA) && inner != NULL && inner->start >= outer->start ? inner
                                                                                          : outer;
}

static void explain_unowned(checker *c, finding_record *record, location bad)
{
    const uint16_t mcb = dos_blocks_mcb_at(c, bad);
    const region *r = blame_unowned(c, record, bad, mcb);
    if (r != NULL) {
        char suffix[48] = "";
        if (mcb != 0)
            snprintf(suffix, sizeof suffix, ", in the memory control block at %04X", mcb);
        report_about(c, record, r, bad, suffix);
    } else if (mcb != 0) {
        r = regions_live_at(c, LEVEL_SYSTEM, (mcb + 1U) * 16);
        record->kind = EMU16_FOUND_MCB_WRITE;
        record->offset = (int32_t)(bad - (mcb + 1U) * 16);
        findings_add(c, record, r, "%s is in the memory control block of %s%s",
                     describe_access(record).text, r != NULL ? "the " : "a free block",
                     r != NULL ? regions_name(c, r).text : "");
    } else {
        report_wild(c, record, "memory that DOS has not given to any program");
    }
}

/* An access through an alias has the location of the block that owns the memory. */
static location through_owner(checker *c, emu16_far pointer)
{
    const location at = location_of(c, pointer);
    const region *r = regions_live_at(c, LEVEL_SYSTEM, at);
    emu16_address address;
    if (c->is_dos || (r != NULL && !(r->flags & REGION_SELECTOR)) ||
        !emu16_resolve(c->m, pointer, &address))
        return at;
    for (r = catalog_after(&c->catalog, LEVEL_SYSTEM, 0); r != NULL;
         r = catalog_after(&c->catalog, LEVEL_SYSTEM, r->start + 1)) {
        emu16_address base;
        if (r->state == REGION_LIVE && !(r->flags & REGION_SELECTOR) &&
            emu16_resolve(c->m, r->pointer, &base) && address - base < r->room)
            return r->start + (address - base);
    }
    return at;
}

static void report_null(checker *c, finding_record *record)
{
    record->kind = EMU16_FOUND_NULL_POINTER;
    findings_add(c, record, NULL, "%s goes through a null %s pointer", describe_access(record).text,
                 emu16_segment_of(record->pointer) <= 3 ? "far" : "near");
}

static bool is_at_stack_pointer(checker *c, emu16_far pointer)
{
    const emu16_registers *r = cpu_registers(c->cpu);
    return emu16_segment_of(pointer) == r->ss && (uint16_t)(r->sp - emu16_offset_of(pointer)) <= 4;
}

void explain_access(checker *c, finding_record *record, uint32_t good_bytes, uint8_t marks)
{
    const location bad = through_owner(c, record->pointer) + good_bytes;
    const region *outer = regions_live_at(c, LEVEL_SYSTEM, bad);
    const region *r;
    if (is_at_stack_pointer(c, record->pointer) && record->instruction[0] != '\0' &&
        current_operand(c).kind != OPERAND_MEMORY)
        programs_report_overflow(c, record->where, "has run into memory that is not its own");
    else if (marks & MARK_NULL)
        report_null(c, record);
    else if (c->is_dos && outer == NULL)
        explain_unowned(c, record, bad);
    else if ((r = blame(c, record, bad)) != NULL)
        report_about(c, record, r, bad, "");
    else if (outer != NULL && bad - outer->start >= outer->size && !(outer->flags & REGION_ARENA))
        report_about(c, record, outer, bad, "");
    else
        report_wild(c, record, "a heap's own memory, near none of its blocks");
}

/* A selector that is gone. A heap's block that had the segment to itself says more. */
static const region *blame_dead_selector(checker *c, const finding_record *record, location at)
{
    const region *outer = catalog_at(&c->catalog, LEVEL_SYSTEM, at);
    if (outer == NULL || outer->state == REGION_LIVE)
        return NULL;
    const region *inner = catalog_at(&c->catalog, LEVEL_HEAP, at);
    if (inner == NULL && record->size == 0) {
        inner = catalog_after(&c->catalog, LEVEL_HEAP, outer->start);
        if (inner != catalog_before(&c->catalog, LEVEL_HEAP, outer->start + outer->extent - 1))
            inner = NULL;
    }
    return inner != NULL ? inner : outer;
}

void explain_fault(checker *c, const emu16_fault *fault)
{
    const uint32_t stack = checker_stack(c, false);
    finding_record record = {.key =
                                 findings_key(c, fault->is_write ? GROUP_WRITE : GROUP_READ, stack),
                             .where = stack,
                             .pointer = fault->access,
                             .size = fault->size,
                             .is_write = fault->is_write};
    if (c->is_dos || findings_repeat(c, record.key, 1))
        return;
    emu16_instruction culprit;
    if (cpu_disassemble(c->cpu, fault->instruction, &culprit))
        memcpy(record.instruction, culprit.text, sizeof record.instruction);

    location bad = location_of(c, fault->access);
    const region *r = NULL;
    if (fault->kind == EMU16_FAULT_NULL_SELECTOR) {
        report_null(c, &record);
    } else if (fault->kind == EMU16_FAULT_BAD_SELECTOR) {
        r = blame_dead_selector(c, &record, bad);
    } else if (fault->kind == EMU16_FAULT_STACK && is_at_stack_pointer(c, fault->access)) {
        programs_report_overflow(c, stack, "has run out of its segment");
    } else if (fault->kind == EMU16_FAULT_LIMIT) {
        const region *outer = regions_live_at(c, LEVEL_SYSTEM, bad);
        if (outer == NULL || fault->size == 0 ||
            (outer->flags & (REGION_PERMANENT | REGION_SELECTOR)))
            return;
        r = outer->flags & REGION_ARENA ? catalog_before(&c->catalog, LEVEL_HEAP, bad) : outer;
        if (r != NULL && r->start < outer->start)
            return;
        if (r != NULL && bad < r->start + r->size)
            bad = r->start + r->size;
    }
    if (r != NULL)
        report_about(c, &record, r, bad, "");
}

/* ---- Frees ---- */

static bool begin_free(checker *c, finding_record *record, emu16_far pointer, uint32_t stack)
{
    *record = (finding_record){
        .key = findings_key(c, GROUP_FREE, stack), .where = stack, .pointer = pointer};
    return !findings_repeat(c, record->key, 1);
}

static const char *maker_of(const checker *c, const region *r)
{
    if (r->flags & (REGION_FROM_NEW | REGION_FROM_NEW_ARRAY))
        return r->flags & REGION_FROM_NEW_ARRAY ? "new[]" : "new";
    if (r->level >= LEVEL_HEAP)
        return c->functions.items[r->function].is.name;
    return r->level == LEVEL_LOCAL ? "LocalAlloc" : c->is_dos ? "DOS" : "GlobalAlloc";
}

void explain_mismatch(checker *c, const char *function, emu16_far pointer, const region *r,
                      const char *detail, uint32_t stack)
{
    finding_record record;
    if (!begin_free(c, &record, pointer, stack))
        return;
    record.kind = EMU16_FOUND_MISMATCHED_FREE;
    findings_add(c, &record, r, "%s is given the %s, which came from %s%s", function,
                 regions_name(c, r).text, maker_of(c, r), detail);
}

static const region *block_starting_at(const checker *c, location at)
{
    for (region_level level = LEVEL_COUNT; level-- > 0;) {
        const region *r = regions_live_at(c, level, at);
        if (r != NULL && r->start == at && !(r->flags & (REGION_ARENA | REGION_ROOT)))
            return r;
    }
    return NULL;
}

void explain_free(checker *c, const char *function, emu16_far pointer, region_level level,
                  uint32_t stack)
{
    const location at = location_of(c, pointer);
    const region *r = catalog_at(&c->catalog, level, at);
    const region *other = block_starting_at(c, at);
    if (other != NULL && (r == NULL || r->state != REGION_LIVE)) {
        explain_mismatch(c, function, pointer, other, "", stack);
        return;
    }
    finding_record record;
    if (!begin_free(c, &record, pointer, stack))
        return;
    const unsigned segment = emu16_segment_of(pointer);
    const unsigned offset = emu16_offset_of(pointer);
    /* A loop often leaves its pointer just past the end. */
    if (r == NULL && at != 0 && level >= LEVEL_HEAP)
        r = regions_live_at(c, level, at - 1);
    record.offset = r != NULL ? (int32_t)(at - first_byte(c, r)) : 0;
    if (r == NULL || (r->flags & REGION_ROOT)) {
        record.kind = EMU16_FOUND_FOREIGN_FREE;
        const emu16_location place = emu16_locate(c->m, pointer);
        const char *variable = place.offset == 0 ? place.symbol.name : NULL;
        findings_add(c, &record, NULL, "%s is given %04X:%04X%s%.80s, which is no block of its own",
                     function, segment, offset, variable != NULL ? " " : "",
                     variable != NULL ? variable : "");
    } else if (r->state != REGION_LIVE && record.offset == 0) {
        record.kind = EMU16_FOUND_DOUBLE_FREE;
        findings_add(c, &record, r, "%s is given the %s, which has already been %s", function,
                     regions_name(c, r).text, r->state == REGION_RESIZED ? "reallocated" : "freed");
    } else {
        record.kind = EMU16_FOUND_INTERIOR_FREE;
        findings_add(c, &record, r, "%s is given %04X:%04X, which is %d byte%s into the %s",
                     function, segment, offset, record.offset, plural(record.offset),
                     regions_name(c, r).text);
    }
}

void explain_handle_free(checker *c, const char *function, uint16_t handle, region_level level,
                         uint16_t segment, uint32_t stack)
{
    const location from = location_of(c, emu16_make_far(segment, 0));
    const region *latest = NULL;
    for (const region *r = catalog_after(&c->catalog, level, from);
         r != NULL && (segment == 0 || r->start - from < SEGMENT_BYTES);
         r = catalog_after(&c->catalog, level, r->start + 1)) {
        if (r->handle == handle && r->state == REGION_FREED &&
            (latest == NULL || r->serial > latest->serial))
            latest = r;
    }
    finding_record record;
    if (!begin_free(c, &record, handle, stack))
        return;
    record.kind = latest != NULL ? EMU16_FOUND_DOUBLE_FREE : EMU16_FOUND_FOREIGN_FREE;
    findings_add(c, &record, latest, "%s is given the handle %04Xh, which %s", function, handle,
                 latest != NULL ? "has already been freed" : "is not in use");
}

void explain_arena_free(checker *c, const char *function, const region *arena)
{
    const region *r = catalog_after(&c->catalog, LEVEL_HEAP, arena->start);
    if ((arena->flags & REGION_ARENA) && r != NULL && r->state == REGION_LIVE &&
        r->start - arena->start < arena->room)
        explain_mismatch(c, function, arena->pointer, r, "", checker_stack(c, true));
}
