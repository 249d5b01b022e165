/* Which blocks the program can still reach: any bytes that look like a pointer to one count. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "alloc/behaviour/discovery.h"
#include "alloc/swapped.h"
#include "base/bytes.h"
#include "base/error.h"
#include "check/parts.h"

#define MAX_NEAR_SEGMENTS 32U
/* What lies farther than this past a heap's symbol may be a static variable of the program's. */
#define HEAP_VARIABLE_BYTES 32U
/* The stack is full of return addresses, so a near pointer there must lead near a start. */
#define STACK_DEPTH 32U
#define LEAF_FRAME 128U
#define MARKS_OF_NO_POINTER (MARK_CLOSED | MARK_UNOWNED | MARK_UNWRITTEN)

typedef struct leak_group {
    finding_record record;
    const region *first;
} leak_group;

/* Which blocks are reported. */
typedef struct scope {
    uint32_t mark;           /* those with a later serial */
    uint16_t psp;            /* in this program's memory, unless it is 0 */
    uint32_t outliving_from; /* selectors with a later serial outlive their task */
    bool lists_reachable;
} scope;

typedef struct search {
    check *c;
    tracker *t;
    bool *is_reached;        /* by region number */
    uint32_t *namesake;      /* by region number: the next that the same word names */
    number_map named;        /* from a name_of to the first region that has it */
    ARRAY(uint32_t) pending; /* reached, but not yet scanned */
    location near_windows[MAX_NEAR_SEGMENTS];
    size_t near_count;
    location dead_start, dead_end; /* the part of the stack that is not in use */
    location stack_top;
    bool is_in_library_block;
    bool failed;
    scope of;
} search;

/* The live block after `r`, in no useful order. The first is the one after NULL. */
static const region *next_live(const tracker *t, const region *r)
{
    const region *end = t->catalog.regions + catalog_number_limit(&t->catalog);
    for (r = r != NULL ? r + 1 : t->catalog.regions + 1; r < end; r++) {
        if (r->extent != 0 && r->state == REGION_LIVE)
            return r;
    }
    return NULL;
}

/* A block keeps alive the one that it lies in. */
static void reach(search *s, const region *r)
{
    for (; r != NULL && !s->is_reached[catalog_number(&s->t->catalog, r)];
         r = regions_parent(s->t, r->level, swapped_home(r))) {
        s->is_reached[catalog_number(&s->t->catalog, r)] = true;
        const bool is_systems = r->level == LEVEL_SYSTEM &&
                                (r->flags & (REGION_PERMANENT | REGION_ROOT)) == REGION_PERMANENT;
        if (!is_systems && !(r->flags & (REGION_ARENA | REGION_SELECTOR)))
            s->failed |= !ARRAY_PUSH(&s->pending, catalog_number(&s->t->catalog, r));
    }
}

/* A key for the segment that a word could be, the same for each form of a selector; or 0. */
static uint64_t name_of_segment(const tracker *t, uint16_t word)
{
    const bool is_segment =
        word != 0 && (word & t->space->selector_bits) == t->space->selector_bits;
    return is_segment ? SEGMENT_SIZE + (uint64_t)location_of(t, emu16_make_far(word, 0)) : 0;
}

/* One word may stand for a block: a handle, a near pointer, or the segment that it starts. */
static uint64_t name_of(const tracker *t, const region *r)
{
    if (r->level != LEVEL_SYSTEM && (r->handle != 0 || (r->flags & REGION_NEAR)))
        return r->handle != 0 ? r->handle : emu16_offset_of(r->pointer);
    return emu16_offset_of(r->pointer) == 0 ? name_of_segment(t, emu16_segment_of(r->pointer)) : 0;
}

static void index_region(search *s, const region *r)
{
    const uint32_t number = catalog_number(&s->t->catalog, r);
    const uint64_t name = name_of(s->t, r);
    if (name != 0) {
        s->namesake[number] = number_map_get(&s->named, name);
        s->failed |= !number_map_put(&s->named, name, number);
    }
    /* Offsets in other segments are small numbers, which are too common to count. */
    const region *outer = catalog_live_at(&s->t->catalog, LEVEL_SYSTEM, r->start);
    if (!(r->flags & REGION_NEAR) || outer == NULL || !(outer->flags & REGION_ROOT))
        return;
    size_t i = 0;
    while (i < s->near_count && s->near_windows[i] != regions_window(s->t, r))
        i++;
    if (i == s->near_count && i < MAX_NEAR_SEGMENTS)
        s->near_windows[s->near_count++] = regions_window(s->t, r);
}

static void follow_name(search *s, uint64_t name)
{
    for (uint32_t number = number_map_get(&s->named, name); number != 0;
         number = s->namesake[number])
        reach(s, &s->t->catalog.regions[number]);
}

/* `depth` is how far into a near block the word may point. */
static void follow_word(search *s, uint16_t word, uint32_t depth)
{
    follow_name(s, word);
    follow_name(s, name_of_segment(s->t, word));
    for (size_t i = 0; depth != 0 && i < s->near_count; i++) {
        const region *r = regions_parent(s->t, LEVEL_COUNT, s->near_windows[i] + word);
        if (r != NULL && (r->flags & REGION_NEAR) && s->near_windows[i] + word - r->start <= depth)
            reach(s, r);
    }
}

/*
 * On DOS most pairs of words lead somewhere. So a pointer into a block counts only if arithmetic
 * could have made it: by moving the segment in steps of 64 KiB, or by normalising.
 */
static void follow_far(search *s, emu16_far pointer, uint32_t depth)
{
    const uint16_t segment = emu16_segment_of(pointer);
    if (name_of_segment(s->t, segment) == 0)
        return;
    const location at = location_of(s->t, pointer);
    const region *r = regions_parent(s->t, LEVEL_COUNT, at);
    if (r == NULL)
        return;
    const bool is_derived =
        (at - emu16_offset_of(pointer) - regions_window(s->t, r)) % SEGMENT_SIZE == 0 ||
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

static emu16_location variable_at(const search *s, location at)
{
    return emu16_locate(s->t->m, s->t->space->pointer_to(at));
}

static bool is_heap_variable(const search *s, const char *name)
{
    for (const heap_kind *const *heap = machine_heaps(s->t->m); *heap != NULL; heap++) {
        const char *prefix = (*heap)->variable_prefix;
        if (prefix != NULL && name[0] == prefix[0] && strncmp(name, prefix, strlen(prefix)) == 0)
            return true;
    }
    return false;
}

/*
 * A heap's own variables keep no block alive. Almost any word falls inside some near block, so such
 * a word counts only if it is a variable by itself, or is aligned and is not text. A library's
 * never counts, because those are mostly sizes and limits.
 */
static void follow_bytes(search *s, location at, const uint8_t *bytes, uint32_t before,
                         uint32_t left)
{
    const emu16_location place = variable_at(s, at);
    const char *name = place.symbol.name != NULL ? place.symbol.name : "";
    if ((place.offset < HEAP_VARIABLE_BYTES && is_heap_variable(s, name)) ||
        discovery_is_heap_variable(s->t, at))
        return;
    const bool is_of_library = name[0] == '_' || s->is_in_library_block;
    const emu16_location second = variable_at(s, at + 2);
    const bool is_two_variables = second.symbol.name != NULL && second.offset == 0;
    const bool is_whole_variable =
        place.symbol.name != NULL && place.offset == 0 && is_two_variables;
    const bool is_in_text = (left >= 4 && is_text(bytes)) || (before >= 2 && is_text(bytes - 2));
    const bool may_point_inside =
        !is_of_library && (is_whole_variable || (at % 2 == 0 && !is_in_text));
    const uint32_t depth =
        at - s->dead_end < s->stack_top - s->dead_end ? STACK_DEPTH : SEGMENT_SIZE;
    follow_word(s, load16(bytes), may_point_inside ? depth : 0);
    if (left >= 4)
        follow_far(s, load32(bytes), is_of_library || is_two_variables ? 0 : depth);
}

static void scan(search *s, location start, location end)
{
    emu16_address address;
    for (uint32_t piece;
         start < end && (piece = s->t->space->resolve(s->t->m, start, end - start, &address)) != 0;
         start += piece) {
        const uint8_t *bytes = cpu_peek(machine_cpu(s->t->m), address);
        for (uint32_t i = 0; i + 2 <= piece; i++) {
            const bool is_null =
                load16(bytes + i) == 0 && (i + 4 > piece || load16(bytes + i + 2) == 0);
            if (!is_null && !(*shadow_at(s->c->shadow, address + i) & MARKS_OF_NO_POINTER) &&
                (start + i < s->dead_start || start + i >= s->dead_end))
                follow_bytes(s, start + i, bytes + i, i, piece - i);
        }
    }
}

/* Window words and properties hold handles and pointers, at any offset. */
static void follow_system_root(void *context, const uint8_t *bytes, uint32_t size)
{
    for (uint32_t i = 0; i + 2 <= size; i++) {
        follow_word(context, load16(bytes + i), 0);
        if (i + 4 <= size)
            follow_far(context, load32(bytes + i), SEGMENT_SIZE);
    }
}

/* For a block whose marks say nothing of its contents: one that is swapped out, or has lapsed. */
static void scan_unmarked(search *s, const region *r)
{
    uint8_t *bytes = calloc(r->size + 1, 1);
    s->failed |= bytes == NULL;
    if (bytes == NULL)
        return;
    if (r->flags & REGION_SWAPPED)
        swapped_read(s->t, r, bytes);
    else
        memcpy(bytes, cpu_peek(machine_cpu(s->t->m), r->start), r->size);
    follow_system_root(s, bytes, r->size);
    free(bytes);
}

/* Scans a block, apart from the blocks inside it, which must be reached on their own. */
static void scan_region(search *s, const region *r)
{
    if (r->flags & (REGION_SWAPPED | REGION_LAPSED)) {
        scan_unmarked(s, r);
        return;
    }
    const location end = r->start + r->size;
    s->is_in_library_block = r->level >= LEVEL_HEAP && (r->flags & REGION_OF_LIBRARY);
    for (location at = r->start; at < end;) {
        const region *inner = NULL;
        for (region_level level = r->level + 1; level < LEVEL_COUNT; level++) {
            const region *next = catalog_after(&s->t->catalog, level, at);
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
    uint8_t *is_seen = calloc(SEGMENT_SIZE, 1);
    s->failed |= is_seen == NULL;
    if (is_seen == NULL)
        return;
    for (size_t i = 0; i < COUNT_OF(registers); i++) {
        is_seen[registers[i]] = true;
        follow_word(s, registers[i], STACK_DEPTH);
    }
    emu16_address address;
    const uint32_t size =
        s->t->space->resolve(s->t->m, s->dead_end, s->stack_top - s->dead_end, &address);
    for (uint32_t i = 0; i + 2 <= size; i += 2)
        is_seen[load16(cpu_peek(machine_cpu(s->t->m), address + i))] = true;
    for (const region *block = NULL; (block = next_live(s->t, block)) != NULL;) {
        if (is_seen[emu16_segment_of(block->pointer)] && is_seen[emu16_offset_of(block->pointer)])
            reach(s, block);
    }
    free(is_seen);
}

/* Without symbols the stack's end is a guess: there may be none, or it may take in variables. */
static location lowest_used(const tracker *t, const program_state *program, stack_bounds stack)
{
    const location deepest = location_of(t, program->deepest_call);
    if (stack.low == stack.top)
        return program->found_main.address != 0 ? smaller(stack.low, deepest) : stack.low;
    return deepest < stack.top ? larger(stack.low, excess(deepest, LEAF_FRAME)) : stack.low;
}

static void find_roots(search *s)
{
    if (machine_system_of(s->t->m)->each_root != NULL)
        machine_system_of(s->t->m)->each_root(s->t->m, follow_system_root, s);
    const program_state *program = program_current(s->t);
    if (program != NULL) {
        stack_bounds stack = stack_bounds_of(s->t->m);
        if (program->progress.study != 0 && program->deepest_call != 0)
            stack.low = lowest_used(s->t, program, stack);
        const emu16_registers *r =
            program->at_exit.ss != 0 ? &program->at_exit : check_registers(s->c);
        const location sp = location_of(s->t, stack_pointer(r));
        s->stack_top = stack.top;
        s->dead_start = stack.low;
        s->dead_end = program->has_left_main               ? stack.top
                      : sp >= stack.low && sp <= stack.top ? sp
                                                           : stack.low;
        if (!program->has_left_main)
            follow_halves(s, r);
        /* Without a name for `exit`, any of the calls that are under way may be that one. */
        for (uint32_t i = 0;
             !program->has_left_main && program->at_exit.ss == 0 && i < program->first_call_count;
             i++)
            follow_halves(s, &program->first_calls[i]);
    }
    for (const region *r = NULL; (r = next_live(s->t, r)) != NULL;) {
        if ((r->flags & REGION_PERMANENT) && (r->level != LEVEL_SYSTEM || (r->flags & REGION_ROOT)))
            reach(s, r);
    }
}

static bool is_candidate(const tracker *t, const region *r, uint32_t mark, uint16_t psp)
{
    if (r->serial <= mark || (r->flags & (REGION_ARENA | REGION_PERMANENT | REGION_REPORTED)))
        return false;
    /* A pool from which nothing is ever freed is no heap to leak from. */
    if (r->level == LEVEL_HEAP && tracker_maker(t, r)->heap->may_be_pool &&
        t->functions.items[r->function].release == 0)
        return false;
    const region *outer = catalog_live_at(&t->catalog, LEVEL_SYSTEM, swapped_home(r));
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

static void report_group(check *c, leak_group *group)
{
    finding_record *record = &group->record;
    const region *r = group->first;
    const program_state *program = program_current(c->blocks);
    /* The blocks may have been freed as others were, in a way that was not recognised. */
    record->is_note = r->level == LEVEL_HEAP && program != NULL && program->frees_unseen;
    const bool is_one = record->count == 1;
    const char *fate = record->kind == EMU16_FOUND_LEAK ? "lost" : "still reachable";
    record->block = r->pointer;
    record->block_size = r->size;
    if (is_one)
        findings_add(c->findings, record, NULL, "the %s is %s", regions_describe(c->blocks, r).text,
                     fate);
    else if (r->flags & REGION_SELECTOR)
        findings_add(c->findings, record, NULL, "%" PRIu64 " selectors are %s", record->count,
                     fate);
    else
        findings_add(c->findings, record, NULL,
                     "%" PRIu32 " bytes in %" PRIu64 " blocks are %s; the first is the %s",
                     record->size, record->count, fate, regions_describe(c->blocks, r).text);
}

static void report(search *s)
{
    check *c = s->c;
    ARRAY(leak_group) groups = {0};
    number_map known = {0};
    for (const region *r = NULL; (r = next_live(s->t, r)) != NULL;) {
        /* Windows never takes a selector back, whatever still points to it. */
        const bool outlives_task = (r->flags & REGION_SELECTOR) && r->serial > s->of.outliving_from;
        const bool is_reached = s->is_reached[catalog_number(&s->t->catalog, r)] && !outlives_task;
        if (!is_candidate(s->t, r, s->of.mark, s->of.psp) ||
            (is_reached &&
             (!s->of.lists_reachable || (r->flags & (REGION_OF_LIBRARY | REGION_LISTED)))))
            continue;
        const leak_group fresh = {
            findings_begin(c->findings, is_reached ? EMU16_FOUND_REACHABLE : EMU16_FOUND_LEAK,
                           false, r->allocated),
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
        catalog_edit(&s->t->catalog, r)->flags |= is_reached ? REGION_LISTED : REGION_REPORTED;
    }
    if (groups.count != 0)
        qsort(groups.items, groups.count, sizeof *groups.items, compare_groups);
    for (size_t i = 0; i < groups.count; i++)
        report_group(c, &groups.items[i]);
    free(groups.items);
    free(known.entries);
}

static emu16_status find(emu16 *m, scope of, emu16_far kept_by_host)
{
    check *c = check_of(m, &leaks_part);
    const uint32_t limit = catalog_number_limit(&c->blocks->catalog);
    search s = {.c = c,
                .t = c->blocks,
                .of = of,
                .is_reached = calloc(limit, sizeof *s.is_reached),
                .namesake = calloc(limit, sizeof *s.namesake)};
    s.failed = s.is_reached == NULL || s.namesake == NULL;
    if (!s.failed) {
        for (const region *r = NULL; (r = next_live(s.t, r)) != NULL;)
            index_region(&s, r);
        find_roots(&s);
        follow_far(&s, kept_by_host, STACK_DEPTH);
        follow_word(&s, emu16_offset_of(kept_by_host), STACK_DEPTH);
        while (s.pending.count != 0)
            scan_region(&s, &s.t->catalog.regions[s.pending.items[--s.pending.count]]);
    }
    if (!s.failed)
        report(&s);
    free(s.is_reached);
    free(s.namesake);
    free(s.named.entries);
    free(s.pending.items);
    return s.failed ? error_no_memory(machine_error(c->m)) : EMU16_OK;
}

emu16_status leaks_find(emu16 *m, uint32_t mark, emu16_far kept_by_host)
{
    return find(m, (scope){mark, 0, UINT32_MAX, true}, kept_by_host);
}

/* The state is the serial of the last block before the mark. */
void leaks_set_mark(emu16 *m)
{
    const check *c = check_of(m, &leaks_part);
    if (c != NULL)
        *(uint32_t *)machine_edit(m, c->state, sizeof(uint32_t)) = c->blocks->state->serial;
}

emu16_status emu16_find_leaks(emu16 *m)
{
    return findings_of(m) != NULL
               ? leaks_find(m, *(const uint32_t *)check_of(m, &leaks_part)->state, 0)
               : EMU16_BAD_ARGUMENT;
}

static void on_exiting(void *context, uint16_t owner)
{
    const check *c = context;
    const program_state *program = program_current(c->blocks);
    if (program_is_current(c->blocks, owner))
        (void)find(c->m, (scope){0, program->psp, program->first_serial, true}, 0);
}

/* A program cannot free what it passes to exec, so reachable blocks are not listed. */
void leaks_find_before_exec(emu16 *m)
{
    const program_state *program = program_current(check_of(m, &leaks_part)->blocks);
    if (program != NULL)
        (void)find(m, (scope){0, program->psp, UINT32_MAX, false}, 0);
}

const check_part leaks_part = {.state_size = sizeof(uint32_t), .events.exiting = on_exiting};
