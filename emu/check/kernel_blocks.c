/* KERNEL's global blocks, local blocks and selectors. */
#include <string.h>

#include "base/bytes.h"
#include "check/checker.h"
#include "win16/arenas.h"

#define GMEM_MOVEABLE 0x0002U
/* InitTask's stack limit lies this far above the stack's end. */
#define STACK_RESERVE 150U

static const region *region_at(const checker *c, region_level level, emu16_far pointer)
{
    const location at = location_of(c, pointer);
    const region *r = catalog_at(&c->catalog, level, at);
    return r != NULL && r->start == at ? r : NULL;
}

static region_level level_of_event(const emu16_kernel_event *event)
{
    return event->is_local ? LEVEL_LOCAL : LEVEL_SYSTEM;
}

static bool is_moveable_handle(uint16_t handle)
{
    return handle % HANDLE_SIZE != 0;
}

/* Closes a local block's header, the next one, and the free space that the next may head. */
static void fence(checker *c, const region *r)
{
    if (r == NULL || r->level != LEVEL_LOCAL)
        return;
    const bool is_moveable = is_moveable_handle(r->handle);
    const uint32_t header = is_moveable ? ARENA_MOVEABLE_HEADER : ARENA_FIXED_HEADER;
    regions_paint(c, r->start - header, header, MARKS_ALL, MARK_CLOSED);

    const emu16_far next = emu16_far_add(r->pointer, (int32_t)r->room);
    const uint8_t *arena = machine_view(c->m, next, ARENA_FIXED_HEADER);
    uint32_t closed = arena != NULL ? ARENA_FIXED_HEADER : 0;
    if (arena != NULL && load16(arena) % 4 == ARENA_FREE &&
        load16(arena + 2) > emu16_offset_of(next))
        closed = load16(arena + 2) - emu16_offset_of(next);
    /* Free space that is closed at its far end has been closed all along. */
    emu16_address last;
    if (closed > ARENA_SMALLEST &&
        regions_address(c, r->start + r->room + closed - 1, 1, &last) != 0 &&
        (*shadow_at(&c->shadow, last) & MARK_CLOSED))
        closed = ARENA_SMALLEST;
    regions_paint(c, r->start + r->room, closed, MARKS_ALL, MARK_CLOSED);
    if (is_moveable)
        regions_paint(c, regions_window(c, r) + r->handle, HANDLE_SIZE, MARKS_ALL, MARK_UNOWNED);
}

static bool is_asked_for(const emu16_kernel_event *event)
{
    return event->is_local || event->segment_kind == EMU16_SEGMENT_BLOCK;
}

static uint32_t size_of(const emu16_kernel_event *event)
{
    return is_asked_for(event) && event->requested < event->place.size ? event->requested
                                                                       : event->place.size;
}

static void add(checker *c, const emu16_kernel_event *event)
{
    region fresh = {.level = (uint8_t)level_of_event(event),
                    .pointer = event->place.pointer,
                    .size = size_of(event),
                    .room = event->place.size,
                    .handle = event->handle,
                    .flags = REGION_PERMANENT};
    if (is_asked_for(event)) {
        fresh.allocated = checker_stack(c, true);
        fresh.flags = regions_system_flags(c) | (event->is_local ? REGION_NEAR : 0);
    } else if (event->segment_kind == EMU16_SEGMENT_ALIAS) {
        /* The first of a run of selectors stands for them all. */
        const uint64_t now = cpu_counts(c->cpu).instructions;
        fresh.allocated = checker_stack(c, true);
        fresh.flags = REGION_SELECTOR | (c->state->selector_moment == now ? REGION_PERMANENT : 0);
        checker_edit(c)->selector_moment = now;
    } else if (event->segment_kind == EMU16_SEGMENT_PROGRAM) {
        fresh.flags |= REGION_ROOT;
    }
    fence(c, regions_add(c, fresh));
}

static void resize(checker *c, const emu16_kernel_event *event)
{
    const region *r = region_at(c, level_of_event(event), event->old_place.pointer);
    if (r != NULL && r->state == REGION_LIVE && r->pointer == event->place.pointer) {
        if (event->is_local && event->place.size < r->room)
            regions_paint(c, r->start + event->place.size, r->room - event->place.size, MARKS_ALL,
                          MARK_CLOSED);
        regions_resize(c, r, size_of(event), event->place.size);
        fence(c, r);
        return;
    }
    if (r != NULL && r->state == REGION_LIVE)
        regions_bury(c, r, REGION_RESIZED, checker_stack(c, true));
    add(c, event);
    /* KERNEL has copied the contents, which may point to other blocks. */
    regions_paint(c, location_of(c, event->place.pointer), event->place.size, MARK_UNWRITTEN, 0);
}

static void report_locked(checker *c, const emu16_kernel_event *event, const region *r)
{
    const uint32_t stack = checker_stack(c, true);
    finding_record record = {.key = findings_key(c, GROUP_LOCK, stack),
                             .kind = EMU16_FOUND_LOCKED_FREE,
                             .where = stack,
                             .pointer = r->pointer};
    if (!findings_repeat(c, record.key, 1))
        findings_add(c, &record, r, "%s is given the %s, which still has %u lock%s",
                     event->is_local ? "LocalFree" : "GlobalFree", regions_name(c, r).text,
                     event->locks, event->locks == 1 ? "" : "s");
}

static void on_freed(checker *c, const emu16_kernel_event *event, const region *r)
{
    const bool is_request = event->cause == EMU16_CAUSE_REQUEST;
    if (is_request && r->state == REGION_LIVE && checker_inside(c, IN_ANY_ALLOCATOR) == 0) {
        explain_arena_free(c, event->is_local ? "LocalFree" : "GlobalFree", r);
        /* Windows 3.1 does not count these locks, but real mode and the debugging KERNEL do. */
        if (event->locks != 0 && (r->flags & REGION_MOVEABLE))
            report_locked(c, event, r);
    }
    const bool is_seen = !(r->flags & REGION_PERMANENT) || (r->flags & REGION_ROOT) || is_request;
    regions_bury(c, r, is_request ? REGION_FREED : REGION_ENDED,
                 is_seen && event->cause != EMU16_CAUSE_TASK_END ? checker_stack(c, true) : 0);
}

void kernel_blocks_on_event(void *context, const emu16_kernel_event *event)
{
    checker *c = context;
    const bool has_moved = event->kind == EMU16_KERNEL_MOVED;
    const region *r = region_at(c, level_of_event(event),
                                has_moved ? event->old_place.pointer : event->place.pointer);
    const bool is_live = r != NULL && r->state == REGION_LIVE;
    if (event->kind == EMU16_KERNEL_ALLOCATED)
        add(c, event);
    else if (event->kind == EMU16_KERNEL_RESIZED)
        resize(c, event);
    else if (event->kind == EMU16_KERNEL_TASK_ENDING)
        programs_end(c, 0);
    else if (has_moved && event->is_local && is_live)
        fence(c,
              regions_move(c, r, event->place.pointer, event->place.size, checker_stack(c, true)));
    else if (event->kind == EMU16_KERNEL_DISCARDED && is_live)
        regions_bury(c, r, REGION_DISCARDED, checker_stack(c, true));
    else if (event->kind == EMU16_KERNEL_LOCKED_FREE && is_live)
        report_locked(c, event, r);
    else if (event->kind == EMU16_KERNEL_FREED && r != NULL)
        on_freed(c, event, r);
}

static const region *live_by_handle(checker *c, bool is_local, uint16_t handle)
{
    emu16_far pointer = emu16_make_far(handle, 0);
    if (is_local) {
        pointer = emu16_make_far(cpu_registers(c->cpu)->ds, handle);
        const uint8_t *entry = is_moveable_handle(handle) ? machine_view(c->m, pointer, 2) : NULL;
        if (entry != NULL)
            pointer = emu16_make_far(emu16_segment_of(pointer), load16(entry));
    }
    const region *r = region_at(c, is_local ? LEVEL_LOCAL : LEVEL_SYSTEM, pointer);
    return r != NULL && r->state == REGION_LIVE ? r : NULL;
}

static void on_refused_free(checker *c, const emu16_service_call *call, bool is_local)
{
    const uint16_t handle = (uint16_t)call->arguments[0];
    if (handle == 0 || live_by_handle(c, is_local, handle) != NULL)
        return;
    const uint32_t stack = checker_stack(c, true);
    const emu16_far near = emu16_make_far(cpu_registers(c->cpu)->ds, handle);
    if (!is_local)
        explain_free(c, call->name, emu16_make_far(handle | 7, 0), LEVEL_SYSTEM, stack);
    else if (is_moveable_handle(handle) && regions_parent(c, LEVEL_COUNT, location_of(c, near)) ==
                                               regions_parent(c, LEVEL_LOCAL, location_of(c, near)))
        explain_handle_free(c, call->name, handle, LEVEL_LOCAL, emu16_segment_of(near), stack);
    else
        explain_free(c, call->name, near, LEVEL_LOCAL, stack);
}

static void on_init_task(checker *c)
{
    const emu16_registers *r = cpu_registers(c->cpu);
    if (programs_current(c) == NULL)
        programs_begin(c, 0);
    const location base = location_of(c, emu16_make_far(r->ss, 0));
    if (r->cx > STACK_RESERVE)
        programs_set_stack(c, base + r->cx - STACK_RESERVE, base + r->sp + sizeof(emu16_far));
    regions_paint(c, location_of(c, emu16_make_far(r->ds, 0)), INSTANCE_NULL_BYTES, 0, MARK_NULL);
}

void kernel_blocks_on_service(checker *c, const emu16_service_call *call)
{
    const bool is_local = strncmp(call->name, "Local", strlen("Local")) == 0;
    const bool is_global = strncmp(call->name, "Global", strlen("Global")) == 0;
    const char *verb = call->name + (is_local ? strlen("Local") : is_global ? strlen("Global") : 0);
    if (strcmp(call->name, "InitTask") == 0 && call->result != 0)
        on_init_task(c);
    if (checker_inside(c, IN_ANY_ALLOCATOR) != 0)
        return;

    const region *r;
    if (call->failed && (strcmp(verb, "Free") == 0 || strcmp(verb, "FreeSelector") == 0)) {
        on_refused_free(c, call, is_local);
    } else if (strcmp(verb, "Size") == 0) {
        /* A program that asks may use all that it is told it has. */
        r = live_by_handle(c, is_local, (uint16_t)call->arguments[0]);
        if (r != NULL && r->size < r->room)
            regions_resize(c, r, r->room, r->room);
    } else if (is_global && strcmp(verb, "Alloc") == 0 && (call->arguments[0] & GMEM_MOVEABLE)) {
        r = live_by_handle(c, false, (uint16_t)call->result);
        if (r != NULL)
            catalog_edit(&c->catalog, r)->flags |= REGION_MOVEABLE;
    }
}
