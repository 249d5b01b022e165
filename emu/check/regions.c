/* The life of a block: its place in the catalog, and the marks in and around it. */
#include <stdio.h>

#include "check/checker.h"

/* How near a 64 KiB boundary accesses are followed, which is the longest stride that is noticed. */
#define EDGE_BYTES 256U

location location_of(const checker *c, emu16_far pointer)
{
    const uint32_t segment = emu16_segment_of(pointer);
    if (c->is_dos)
        return (segment * 16 + emu16_offset_of(pointer)) % CPU_LOW_MEMORY_SIZE;
    return segment / 8 * SEGMENT_BYTES + emu16_offset_of(pointer);
}

static uint32_t smaller(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

uint32_t regions_address(const checker *c, location at, uint32_t size, emu16_address *address)
{
    if (c->is_dos) {
        *address = at;
        return at < CPU_LOW_MEMORY_SIZE ? smaller(size, CPU_LOW_MEMORY_SIZE - at) : 0;
    }
    const uint32_t offset = at % SEGMENT_BYTES;
    const cpu_descriptor d = cpu_get_descriptor(c->cpu, (uint16_t)(at / SEGMENT_BYTES * 8 + 7));
    *address = d.base + offset;
    if (d.type == CPU_SEGMENT_UNUSED || d.is_absent || offset > d.limit ||
        (uint64_t)d.base + offset >= cpu_guest_memory_size(c->cpu))
        return 0;
    return smaller(smaller(size, cpu_guest_memory_size(c->cpu) - *address),
                   smaller(d.limit, SEGMENT_BYTES - 1) + 1 - offset);
}

void regions_paint(checker *c, location start, uint32_t size, uint8_t clear, uint8_t set)
{
    if (set != 0)
        programs_note_marks(c, start, size);
    emu16_address address;
    for (uint32_t piece; (piece = regions_address(c, start, size, &address)) != 0;
         start += piece, size -= piece) {
        if (!shadow_paint(&c->shadow, address, piece, clear, set))
            checker_edit(c)->is_full = true;
    }
}

const region *regions_live_at(const checker *c, region_level level, location at)
{
    const region *r = catalog_at(&c->catalog, level, at);
    return r != NULL && r->state == REGION_LIVE ? r : NULL;
}

const region *regions_parent(const checker *c, region_level level, location at)
{
    const region *r = NULL;
    while (r == NULL && level-- > 0) {
        if (level != LEVEL_LOCAL || !c->is_dos)
            r = regions_live_at(c, level, at);
    }
    return r;
}

static void uncount(checker *c, const region *r)
{
    if (r->level == LEVEL_SYSTEM && (r->flags & REGION_ARENA))
        checker_edit(c)->arena_bytes -= r->room;
    hold_uncount(c, r);
}

/* A dead block keeps what is left of it, so that a later use of that part is still explained. */
static void forget_level(checker *c, region_level level, location start, location end)
{
    const region *r;
    while ((r = catalog_before(&c->catalog, level, end - 1)) != NULL &&
           r->start + r->extent > start) {
        const location its_end = r->start + r->extent;
        if (r->state == REGION_LIVE) {
            uncount(c, r);
        } else if (its_end > end) {
            region *kept = catalog_edit(&c->catalog, r);
            kept->start = end;
            kept->extent = its_end - end;
            continue;
        } else if (r->start < start) {
            catalog_edit(&c->catalog, r)->extent = start - r->start;
            break;
        }
        catalog_remove(&c->catalog, r);
    }
}

void regions_forget(checker *c, region_level level, location start, uint32_t extent)
{
    for (; level < LEVEL_COUNT && extent != 0; level++) {
        if ((level != LEVEL_LOCAL || !c->is_dos) && (level != LEVEL_POOL || c->own != NULL))
            forget_level(c, level, start, start + extent);
    }
}

static uint32_t extent_for(const checker *c, const region *r)
{
    const uint32_t bytes = r->room != 0 ? r->room : 1;
    if (c->is_dos || r->level != LEVEL_SYSTEM)
        return bytes;
    return (bytes + SEGMENT_BYTES - 1) / SEGMENT_BYTES * SEGMENT_BYTES;
}

location regions_window(const checker *c, const region *r)
{
    return location_of(c, emu16_make_far(emu16_segment_of(r->pointer), 0));
}

static void mark_edges(checker *c, const region *r)
{
    const location end = r->start + r->size;
    for (location window = regions_window(c, r); window + SEGMENT_BYTES <= end;
         window += SEGMENT_BYTES) {
        regions_paint(c, window, EDGE_BYTES, 0, MARK_EDGE);
        regions_paint(c, window + SEGMENT_BYTES - EDGE_BYTES, EDGE_BYTES, 0, MARK_EDGE);
    }
}

/* The marks of the bytes from `from` on, which are new to the block. */
static void open_from(checker *c, const region *r, uint32_t from, bool is_allocators)
{
    if (r->flags & REGION_SELECTOR)
        return;
    const uint32_t open_end = is_allocators ? from : r->size;
    if (open_end > from)
        regions_paint(c, r->start + from, open_end - from, MARKS_ALL,
                      r->level == LEVEL_SYSTEM ? MARK_UNWRITTEN : 0);
    if (r->room > open_end)
        regions_paint(c, r->start + open_end, r->room - open_end, MARKS_ALL, MARK_CLOSED);
    if (!is_allocators && r->size >= SEGMENT_BYTES && !(r->flags & REGION_PERMANENT))
        mark_edges(c, r);
}

const region *regions_add(checker *c, region fresh)
{
    check_state *state = checker_edit(c);
    fresh.start = location_of(c, fresh.pointer);
    fresh.extent = extent_for(c, &fresh);
    fresh.serial = ++state->serial;
    regions_forget(c, fresh.level, fresh.start, fresh.extent);
    const region *r = catalog_insert(&c->catalog, &fresh);
    if (r == NULL) {
        state->is_full = true;
        return NULL;
    }
    if (r->level == LEVEL_SYSTEM && (r->flags & REGION_ARENA))
        state->arena_bytes += r->room;
    open_from(c, r, 0, r->flags & REGION_ARENA);
    return r;
}

static void bury_inside(checker *c, region_level level, location start, location end,
                        region_state state, uint32_t stack)
{
    while (++level < LEVEL_COUNT) {
        for (const region *r = catalog_after(&c->catalog, level, start);
             r != NULL && r->start < end; r = catalog_after(&c->catalog, level, r->start + 1)) {
            if (r->state != REGION_LIVE)
                continue;
            uncount(c, r);
            region *dead = catalog_edit(&c->catalog, r);
            dead->state = (uint8_t)state;
            dead->freed = stack;
        }
    }
}

void regions_resize(checker *c, const region *r, uint32_t size, uint32_t room)
{
    const region old = *r;
    region *changed = catalog_edit(&c->catalog, r);
    const bool is_arena = r->flags & REGION_ARENA;
    if (r->level == LEVEL_SYSTEM && is_arena)
        checker_edit(c)->arena_bytes += room - old.room;
    changed->size = size;
    changed->room = room;
    const uint32_t extent = extent_for(c, r);
    if (extent > old.extent)
        regions_forget(c, r->level, r->start + old.extent, extent - old.extent);
    changed->extent = extent;
    if (room < old.room)
        bury_inside(c, r->level, r->start + room, r->start + old.room, REGION_FREED, 0);

    /* What an allocator adds to a program's own block is the allocator's. */
    const bool is_allocators =
        is_arena || (r->level == LEVEL_SYSTEM && checker_inside(c, IN_ANY_ALLOCATOR) != 0);
    open_from(c, r, is_arena ? smaller(room, old.room) : smaller(size, old.size), is_allocators);
}

void regions_bury(checker *c, const region *r, region_state state, uint32_t stack)
{
    uncount(c, r);
    region *dead = catalog_edit(&c->catalog, r);
    dead->state = (uint8_t)state;
    dead->freed = stack;
    if (r->level < LEVEL_HEAP || c->own != NULL)
        bury_inside(c, r->level, r->start, r->start + r->extent, state, stack);
    /* The CPU itself guards a global block that is gone. */
    if (c->is_dos || r->level != LEVEL_SYSTEM)
        regions_paint(c, r->start, r->room, MARKS_ALL, MARK_CLOSED);
}

emu16_label regions_name(const checker *c, const region *r)
{
    const char *kind = "block";
    if (r->flags & REGION_ROOT)
        kind = c->is_dos ? "program block" : "data segment";
    else if (r->level == LEVEL_SYSTEM)
        kind = c->is_dos ? "DOS block" : "global block";
    else if (r->level == LEVEL_LOCAL)
        kind = "local block";
    emu16_label name;
    if (r->flags & REGION_SELECTOR)
        snprintf(name.text, sizeof name.text, "selector %04X", emu16_segment_of(r->pointer));
    else
        snprintf(name.text, sizeof name.text, "%u-byte %s at %04X:%04X", r->size, kind,
                 emu16_segment_of(r->pointer), emu16_offset_of(r->pointer));
    return name;
}

const region *regions_move(checker *c, const region *r, emu16_far to, uint32_t room, uint32_t stack)
{
    region moved = *r;
    moved.pointer = to;
    moved.room = room;
    regions_bury(c, r, REGION_MOVED, stack);
    r = regions_add(c, moved);
    if (r != NULL)
        catalog_edit(&c->catalog, r)->serial = moved.serial;
    return r;
}

/* Without a map, the C library's segments cannot be told from the program's own. */
uint16_t regions_system_flags(const checker *c)
{
    if (checker_inside(c, IN_ANY_ALLOCATOR) != 0)
        return REGION_ARENA;
    return programs_is_starting(c) || !c->has_symbols ? REGION_LIBRARYS : 0;
}
