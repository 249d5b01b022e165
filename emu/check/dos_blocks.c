/* DOS's blocks. The chain in the guest's memory is the truth, and the catalog follows it. */
#include <string.h>

#include "check/checker.h"

#define VECTOR_BYTES 4U
#define VECTORS_SIZE (256 * VECTOR_BYTES)

/* A damaged chain is walked as far as it goes, and is no reason for the run to end. */
static bool walk_chain(checker *c, emu16_segment_visitor *visit, void *context)
{
    const emu16_error before = *emu16_last_error(c->m);
    const bool is_whole = emu16_each_segment(c->m, visit, context) == EMU16_OK;
    *machine_error(c->m) = before;
    return is_whole;
}

typedef struct follower {
    checker *c;
    const emu16_service_call *call;
    location done;
} follower;

static bool is_call(const emu16_service_call *call, const char *name)
{
    return strcmp(call->name, name) == 0;
}

static void drop_until(follower *f, location end)
{
    checker *c = f->c;
    for (const region *r;
         (r = catalog_after(&c->catalog, LEVEL_SYSTEM, f->done)) != NULL && r->start < end;) {
        f->done = r->start + 1;
        if (r->state != REGION_LIVE)
            continue;
        if (is_call(f->call, "21h/49h")) {
            regions_bury(c, r, REGION_FREED, checker_stack(c, true));
        } else {
            regions_paint(c, r->start, r->room, MARKS_ALL, MARK_UNOWNED);
            regions_forget(c, LEVEL_SYSTEM, r->start, r->extent);
        }
    }
}

static const region *add(const follower *f, const emu16_segment *segment)
{
    checker *c = f->c;
    region fresh = {.pointer = emu16_make_far(segment->segment, 0),
                    .size = segment->size,
                    .room = segment->size,
                    .handle = segment->segment,
                    .flags = REGION_PERMANENT};
    if (segment->kind == EMU16_SEGMENT_PROGRAM) {
        fresh.flags |= REGION_ROOT;
    } else if (is_call(f->call, "21h/48h") && f->call->result == segment->segment) {
        fresh.allocated = checker_stack(c, true);
        fresh.flags = regions_system_flags(c);
    }
    return regions_add(c, fresh);
}

static bool follow_segment(void *context, const emu16_segment *segment)
{
    follower *f = context;
    checker *c = f->c;
    if (segment->kind == EMU16_SEGMENT_FREE)
        return true;
    drop_until(f, segment->address);
    f->done = segment->address + 1;
    const region *r = regions_live_at(c, LEVEL_SYSTEM, segment->address);
    const bool is_just_loaded =
        is_call(f->call, "load") && segment->segment == cpu_registers(c->cpu)->ds;
    if (r == NULL || r->start != segment->address || is_just_loaded) {
        if (r != NULL)
            regions_paint(c, r->start, r->room, MARKS_ALL, MARK_UNOWNED);
        r = add(f, segment);
    } else if (r->room != segment->size) {
        if (segment->size < r->room)
            regions_paint(c, r->start + segment->size, r->room - segment->size, MARKS_ALL,
                          MARK_UNOWNED);
        regions_resize(c, r, segment->size, segment->size);
    } else if (r->owner == segment->owner) {
        return true;
    }
    if (r == NULL)
        return true;
    catalog_edit(&c->catalog, r)->owner = segment->owner;
    /* A heap's last block may end where its segment does. */
    if (r->flags & REGION_ARENA)
        regions_paint(c, r->start + r->room, MCB_BYTES, 0, MARK_CLOSED);
    return true;
}

typedef struct chain_summary {
    uint16_t subject; /* the segment that a call concerns */
    emu16_segment found;
    uint64_t sum;
    uint32_t free_bytes;
} chain_summary;

static uint64_t hash_of(emu16_address address, uint32_t size, uint16_t owner)
{
    const uint64_t mixed =
        ((uint64_t)owner << 48 | (uint64_t)size << 24 | address) * UINT64_C(0x9E3779B97F4A7C15);
    return mixed ^ mixed >> 31;
}

static bool summarise(void *context, const emu16_segment *segment)
{
    chain_summary *summary = context;
    if (segment->kind == EMU16_SEGMENT_FREE) {
        summary->free_bytes += segment->size;
        return true;
    }
    summary->sum += hash_of(segment->address, segment->size, segment->owner);
    if (segment->segment == summary->subject)
        summary->found = *segment;
    return true;
}

/* Only the call's own block is looked at, unless the sum shows that others have changed too. */
void dos_blocks_follow(checker *c, const emu16_service_call *call)
{
    follower f = {.c = c, .call = call != NULL ? call : &(emu16_service_call){.name = "load"}};
    chain_summary now = {
        .subject = (uint16_t)(is_call(f.call, "21h/48h") ? f.call->result : f.call->arguments[0])};
    const bool is_whole = walk_chain(c, summarise, &now);
    const location subject = now.subject * 16U;
    const region *r = regions_live_at(c, LEVEL_SYSTEM, subject);
    uint64_t expected = c->state->chain_sum;
    if (r != NULL && r->start == subject)
        expected -= hash_of(r->start, r->room, r->owner);
    if (now.found.kind != EMU16_SEGMENT_FREE)
        expected += hash_of(now.found.address, now.found.size, now.found.owner);

    if (call == NULL || expected != now.sum) {
        walk_chain(c, follow_segment, &f);
        drop_until(&f, is_whole ? CPU_LOW_MEMORY_SIZE : 0);
    } else {
        f.done = subject;
        follow_segment(&f, &now.found);
        drop_until(&f, subject + 1);
    }
    checker_edit(c)->chain_sum = now.sum;
    checker_edit(c)->free_dos_bytes = now.free_bytes;
}

static bool mark_unowned(void *context, const emu16_segment *segment)
{
    regions_paint(context, segment->address - MCB_BYTES, MCB_BYTES + segment->size, MARKS_ALL,
                  MARK_UNOWNED);
    return true;
}

void dos_blocks_start(checker *c)
{
    regions_paint(c, 0, VECTORS_SIZE, MARKS_ALL, MARK_NULL | MARK_EDGE);
    walk_chain(c, mark_unowned, c);
    dos_blocks_follow(c, NULL);
}

static void check_free(checker *c, emu16_far pointer)
{
    static const char function[] = "INT 21h 49h";
    const location at = location_of(c, pointer);
    const region *r = regions_live_at(c, LEVEL_SYSTEM, at);
    if (r == NULL || r->start != at)
        explain_free(c, function, pointer, LEVEL_SYSTEM, checker_stack(c, true));
    else
        explain_arena_free(c, function, r);
}

void dos_blocks_on_service(checker *c, const emu16_service_call *call)
{
    static const char chain_changers[] =
        "21h/48h 21h/49h 21h/4Ah 21h/4Bh 21h/4Ch 21h/00h 21h/31h 21h/67h 20h 27h";
    if (is_call(call, "21h/35h"))
        regions_paint(c, (call->arguments[0] & 0xFF) * VECTOR_BYTES, VECTOR_BYTES,
                      (call->arguments[0] & 0xFF) >= FIRST_HOOKED_VECTOR ? MARKS_ALL : 0, 0);
    if (is_call(call, "21h/49h") && checker_inside(c, IN_ANY_ALLOCATOR) == 0)
        check_free(c, emu16_make_far((uint16_t)call->arguments[0], 0));
    if (strstr(chain_changers, call->name) != NULL)
        dos_blocks_follow(c, call);
}

typedef struct mcb_search {
    emu16_address address;
    uint16_t found;
} mcb_search;

static bool look_for_mcb(void *context, const emu16_segment *segment)
{
    mcb_search *search = context;
    /* The next MCB counts too, as damage to it may be what ends the walk. */
    const emu16_address end = segment->address + segment->size;
    if (search->address - (segment->address - MCB_BYTES) < MCB_BYTES ||
        search->address - end < MCB_BYTES)
        search->found = (uint16_t)(search->address / MCB_BYTES);
    return search->found == 0 && end <= search->address;
}

uint16_t dos_blocks_mcb_at(checker *c, emu16_address address)
{
    mcb_search search = {.address = address};
    walk_chain(c, look_for_mcb, &search);
    return search.found;
}
