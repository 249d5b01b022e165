/* Which blocks the program can still reach: any bytes that look like a pointer to one count. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/error.h"
#include "check/checker.h"

#define MAX_NEAR_SEGMENTS 32U
/* More may be a static variable of the program's, which the map leaves out. */
#define HEAP_VARIABLE_BYTES 32U
/* The stack is full of return addresses, so a near pointer there must lead near a start. */
#define STACK_DEPTH 32U
#define MARKS_OF_NO_POINTER (MARK_CLOSED | MARK_UNOWNED | MARK_UNWRITTEN)

typedef struct leak_group {
    finding_record record;
    const region *first;
} leak_group;

typedef struct search {
    checker *c;
    bool *is_reached;        /* by region number */
    uint32_t *namesake;      /* by region number: the next that the same word names */
    number_map named;        /* from a word to the first region that it names */
    ARRAY(uint32_t) pending; /* reached, but not yet scanned */
    location near_windows[MAX_NEAR_SEGMENTS];
    size_t near_count;
    location dead_start, dead_end; /* the part of the stack that is not in use */
    location stack_top;
    bool is_in_librarys_block;
    bool failed;
} search;

/* In no useful order. Start from NULL. */
static const region *next_live(const checker *c, const region *r)
{
    const region *end = c->catalog.regions + catalog_number_limit(&c->catalog);
    for (r = r != NULL ? r + 1 : c->catalog.regions + 1; r < end; r++) {
        if (r->extent != 0 && r->state == REGION_LIVE)
            return r;
    }
    return NULL;
}

/* A block keeps alive the one that it lies in. */
static void reach(search *s, const region *r)
{
    for (; r != NULL && !s->is_reached[catalog_number(&s->c->catalog, r)];
         r = regions_parent(s->c, r->level, r->start)) {
        s->is_reached[catalog_number(&s->c->catalog, r)] = true;
        const bool is_systems = r->level == LEVEL_SYSTEM &&
                                (r->flags & (REGION_PERMANENT | REGION_ROOT)) == REGION_PERMANENT;
        if (!is_systems && !(r->flags & (REGION_ARENA | REGION_SELECTOR)))
            s->failed |= !ARRAY_PUSH(&s->pending, catalog_number(&s->c->catalog, r));
    }
}

/* A handle, a segment or a near pointer is one word. A selector counts whatever its low bits. */
static uint64_t name_of(const checker *c, const region *r)
{
    if (r->level == LEVEL_SYSTEM)
        return c->is_dos ? r->handle : SEGMENT_BYTES + (emu16_segment_of(r->pointer) | 1U);
    if (r->handle != 0 || (r->flags & REGION_NEAR))
        return r->handle != 0 ? r->handle : emu16_offset_of(r->pointer);
    /* A far block at the start of a segment may be kept as that segment. */
    if (emu16_offset_of(r->pointer) != 0)
        return 0;
    return c->is_dos ? emu16_segment_of(r->pointer)
                     : SEGMENT_BYTES + (emu16_segment_of(r->pointer) | 1U);
}

static void index_region(search *s, const region *r)
{
    const uint32_t number = catalog_number(&s->c->catalog, r);
    const uint64_t name = name_of(s->c, r);
    if (name != 0) {
        s->namesake[number] = number_map_get(&s->named, name);
        s->failed |= !number_map_put(&s->named, name, number);
    }
    /* Offsets in other segments are small numbers, which are too common to count. */
    const region *outer = regions_live_at(s->c, LEVEL_SYSTEM, r->start);
    if (!(r->flags & REGION_NEAR) || outer == NULL || !(outer->flags & REGION_ROOT))
        return;
    size_t i = 0;
    while (i < s->near_count && s->near_windows[i] != regions_window(s->c, r))
        i++;
    if (i == s->near_count && i < MAX_NEAR_SEGMENTS)
        s->near_windows[s->near_count++] = regions_window(s->c, r);
}

static void follow_name(search *s, uint64_t name)
{
    for (uint32_t number = number_map_get(&s->named, name); number != 0;
         number = s->namesake[number])
        reach(s, &s->c->catalog.regions[number]);
}

/* `depth` is how far into a near block the word may point. */
static void follow_word(search *s, uint16_t word, uint32_t depth)
{
    follow_name(s, word);
    if (!s->c->is_dos)
        follow_name(s, SEGMENT_BYTES + (word | 1U));
    for (size_t i = 0; depth != 0 && i < s->near_count; i++) {
        const region *r = regions_parent(s->c, LEVEL_COUNT, s->near_windows[i] + word);
        if (r != NULL && (r->flags & REGION_NEAR) && s->near_windows[i] + word - r->start <= depth)
            reach(s, r);
    }
}

/*
 * On DOS most pairs of words lead somewhere. Arithmetic moves the segment by 64 KiB, or
 * normalises.
 */
static void follow_far(search *s, emu16_far pointer, uint32_t depth)
{
    const uint16_t segment = emu16_segment_of(pointer);
    if (segment == 0 || (!s->c->is_dos && (segment & 6) != 6))
        return;
    const location at = location_of(s->c, pointer);
    const region *r = regions_parent(s->c, LEVEL_COUNT, at);
    if (r == NULL)
        return;
    const bool is_derived =
        !s->c->is_dos ||
        (uint16_t)(segment - emu16_segment_of(r->pointer)) % (SEGMENT_BYTES / 16) == 0 ||
        (emu16_offset_of(pointer) < 16 && !(r->flags & REGION_NEAR));
    if (at == r->start ||
        (depth != 0 && is_derived && (at - r->start <= depth || !(r->flags & REGION_NEAR))))
        reach(s, r);
}

static bool is_text(const uint8_t *bytes)
{
    unsigned printable = 0;
    for (size_t i = 0; i < 4; i++) {
        if (!isprint(bytes[i]) && !isspace(bytes[i]) && bytes[i] != '\0')
            return false;
        printable += bytes[i] != '\0';
    }
    return printable >= 3;
}

static emu16_location variable_at(const checker *c, location at)
{
    return emu16_locate(
        c->m, c->is_dos ? emu16_make_far((uint16_t)(at / 16), at % 16)
                        : emu16_make_far((uint16_t)(at / SEGMENT_BYTES * 8 + 7), (uint16_t)at));
}

/*
 * A heap's own variables keep no block alive, and a library's sizes and limits often fall inside
 * one. So does almost any word, which therefore must also be aligned and not be text.
 */
static void follow_bytes(search *s, location at, const uint8_t *bytes, uint32_t before,
                         uint32_t left)
{
    const emu16_location place = variable_at(s->c, at);
    const char *name = place.symbol.name != NULL ? place.symbol.name : "";
    if (strncmp(name, "heap16_", strlen("heap16_")) == 0 && place.offset < HEAP_VARIABLE_BYTES)
        return;
    const bool is_librarys = name[0] == '_' || s->is_in_librarys_block;
    const bool is_in_text = (left >= 4 && is_text(bytes)) || (before >= 2 && is_text(bytes - 2));
    const uint32_t depth =
        at - s->dead_end < s->stack_top - s->dead_end ? STACK_DEPTH : SEGMENT_BYTES;
    follow_word(s, load16(bytes), !is_librarys && at % 2 == 0 && !is_in_text ? depth : 0);
    const emu16_location second = variable_at(s->c, at + 2);
    const bool is_two_variables = second.symbol.name != NULL && second.offset == 0;
    if (left >= 4)
        follow_far(s, load32(bytes), is_librarys || is_two_variables ? 0 : depth);
}

static void scan(search *s, location start, location end)
{
    emu16_address address;
    for (uint32_t piece;
         start < end && (piece = regions_address(s->c, start, end - start, &address)) != 0;
         start += piece) {
        const uint8_t *bytes = cpu_peek(s->c->cpu, address);
        for (uint32_t i = 0; i + 2 <= piece; i++) {
            const bool is_null =
                load16(bytes + i) == 0 && (i + 4 > piece || load16(bytes + i + 2) == 0);
            if (!is_null && !(*shadow_at(&s->c->shadow, address + i) & MARKS_OF_NO_POINTER) &&
                (start + i < s->dead_start || start + i >= s->dead_end))
                follow_bytes(s, start + i, bytes + i, i, piece - i);
        }
    }
}

/* All but the blocks inside it, which are reached on their own. */
static void scan_region(search *s, const region *r)
{
    const location end = r->start + r->size;
    s->is_in_librarys_block = r->level >= LEVEL_HEAP && (r->flags & REGION_LIBRARYS);
    for (location at = r->start; at < end;) {
        const region *inner = NULL;
        for (region_level level = r->level + 1; level < LEVEL_COUNT; level++) {
            const region *next = catalog_after(&s->c->catalog, level, at);
            if (next != NULL && next->start < end && (inner == NULL || next->start < inner->start))
                inner = next;
        }
        scan(s, at, inner != NULL ? inner->start : end);
        at = inner != NULL ? inner->start + inner->extent : end;
    }
}

/* A far pointer that lives in two registers is saved as two words, anywhere on the stack. */
static void follow_halves(search *s, const emu16_registers *r)
{
    const uint16_t registers[] = {r->ax, r->bx, r->cx, r->dx, r->si, r->di, r->bp, r->ds, r->es};
    uint8_t *is_seen = calloc(SEGMENT_BYTES, 1);
    s->failed |= is_seen == NULL;
    if (is_seen == NULL)
        return;
    for (size_t i = 0; i < COUNT_OF(registers); i++) {
        is_seen[registers[i]] = true;
        follow_word(s, registers[i], STACK_DEPTH);
    }
    emu16_address address;
    const uint32_t size = regions_address(s->c, s->dead_end, s->stack_top - s->dead_end, &address);
    for (uint32_t i = 0; i + 2 <= size; i += 2)
        is_seen[load16(cpu_peek(s->c->cpu, address + i))] = true;
    for (const region *block = NULL; (block = next_live(s->c, block)) != NULL;) {
        if (is_seen[emu16_segment_of(block->pointer)] && is_seen[emu16_offset_of(block->pointer)])
            reach(s, block);
    }
    free(is_seen);
}

static void find_roots(search *s)
{
    checker *c = s->c;
    const program_state *program = programs_current(c);
    if (program != NULL) {
        const emu16_registers *r =
            program->at_exit.ss != 0 ? &program->at_exit : cpu_registers(c->cpu);
        const location sp = location_of(c, emu16_make_far(r->ss, r->sp));
        const bool is_in_stack = sp >= program->stack_low && sp <= program->stack_top;
        s->stack_top = program->stack_top;
        s->dead_start = program->stack_low;
        s->dead_end = program->has_left_main ? program->stack_top
                      : is_in_stack          ? sp
                                             : program->stack_low;
        if (!program->has_left_main)
            follow_halves(s, r);
    }
    for (const region *r = NULL; (r = next_live(c, r)) != NULL;) {
        if ((r->flags & REGION_PERMANENT) && (r->level != LEVEL_SYSTEM || (r->flags & REGION_ROOT)))
            reach(s, r);
    }
}

static bool is_candidate(const checker *c, const region *r, uint32_t mark, uint16_t psp)
{
    if (r->serial <= mark || (r->flags & (REGION_ARENA | REGION_PERMANENT | REGION_REPORTED)))
        return false;
    const region *outer = regions_live_at(c, LEVEL_SYSTEM, r->start);
    return psp == 0 || (outer != NULL && outer->owner == psp);
}

static int compare_groups(const void *left, const void *right)
{
    const finding_record *a = &((const leak_group *)left)->record;
    const finding_record *b = &((const leak_group *)right)->record;
    if (a->kind != b->kind)
        return a->kind == EMU16_FOUND_LEAK ? -1 : 1;
    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;
    return (a->where > b->where) - (a->where < b->where);
}

static void report_group(checker *c, leak_group *group)
{
    finding_record *record = &group->record;
    const region *r = group->first;
    if (findings_repeat(c, record->key, record->count))
        return;
    const bool is_one = record->count == 1;
    const char *fate = record->kind == EMU16_FOUND_LEAK ? "lost" : "still reachable";
    record->block = r->pointer;
    record->block_size = r->size;
    if (is_one)
        findings_add(c, record, NULL, "the %s is %s", regions_name(c, r).text, fate);
    else if (r->flags & REGION_SELECTOR)
        findings_add(c, record, NULL, "%" PRIu64 " selectors are %s", record->count, fate);
    else
        findings_add(c, record, NULL,
                     "%" PRIu32 " bytes in %" PRIu64 " blocks are %s; the first is the %s",
                     record->size, record->count, fate, regions_name(c, r).text);
}

static void report(search *s, uint32_t mark, uint16_t psp)
{
    checker *c = s->c;
    ARRAY(leak_group) groups = {0};
    number_map known = {0};
    for (const region *r = NULL; (r = next_live(c, r)) != NULL;) {
        const bool is_reached = s->is_reached[catalog_number(&c->catalog, r)];
        if (!is_candidate(c, r, mark, psp) ||
            (is_reached && (r->flags & (REGION_LIBRARYS | REGION_LISTED))))
            continue;
        const leak_group fresh = {
            {.key = findings_key(c, is_reached ? GROUP_REACHABLE : GROUP_LOST, r->allocated),
             .kind = is_reached ? EMU16_FOUND_REACHABLE : EMU16_FOUND_LEAK,
             .where = r->allocated},
            r};
        uint32_t number = number_map_get(&known, fresh.record.key);
        if (number == 0) {
            number = (uint32_t)groups.count + 1;
            s->failed |=
                !ARRAY_PUSH(&groups, fresh) || !number_map_put(&known, fresh.record.key, number);
        }
        if (s->failed || groups.items == NULL)
            break;
        leak_group *group = &groups.items[number - 1];
        group->first = r->serial < group->first->serial ? r : group->first;
        group->record.count++;
        group->record.size += r->size;
        catalog_edit(&c->catalog, r)->flags |= is_reached ? REGION_LISTED : REGION_REPORTED;
    }
    if (groups.count != 0)
        qsort(groups.items, groups.count, sizeof *groups.items, compare_groups);
    for (size_t i = 0; i < groups.count; i++)
        report_group(c, &groups.items[i]);
    free(groups.items);
    free(known.entries);
}

emu16_status leaks_find(checker *c, uint32_t mark, uint16_t psp, emu16_far kept)
{
    const uint32_t limit = catalog_number_limit(&c->catalog);
    search s = {.c = c,
                .is_reached = calloc(limit, sizeof *s.is_reached),
                .namesake = calloc(limit, sizeof *s.namesake)};
    s.failed = s.is_reached == NULL || s.namesake == NULL;
    if (!s.failed) {
        for (const region *r = NULL; (r = next_live(c, r)) != NULL;) {
            index_region(&s, r);
        }
        find_roots(&s);
        follow_far(&s, kept, STACK_DEPTH);
        follow_word(&s, emu16_offset_of(kept), STACK_DEPTH);
        while (s.pending.count != 0)
            scan_region(&s, &c->catalog.regions[s.pending.items[--s.pending.count]]);
    }
    if (!s.failed)
        report(&s, mark, psp);
    free(s.is_reached);
    free(s.namesake);
    free(s.named.entries);
    free(s.pending.items);
    return s.failed ? error_no_memory(machine_error(c->m)) : EMU16_OK;
}

void emu16_mark_leaks(emu16 *m)
{
    checker *c = checker_of(m);
    if (c != NULL)
        checker_edit(c)->leak_mark = c->state->serial;
}

emu16_status emu16_find_leaks(emu16 *m)
{
    checker *c = checker_of(m);
    return c != NULL ? leaks_find(c, c->state->leak_mark, 0, 0) : EMU16_BAD_ARGUMENT;
}
