/* What each call of an allocation function means for the catalog. */
#include "alloc/regions.h"

#include <string.h>

#include "alloc/behaviour/discovery.h"
#include "alloc/swapped.h"

/* An activation's notes. */
enum {
    NOTE_COURSE,
    NOTE_STACK
};

typedef enum call_course {
    COURSE_IGNORED, /* the allocator's own affair */
    COURSE_PLAIN,
    COURSE_MOVING, /* a realloc that has been turned into a malloc */
    COURSE_STARVED /* its heap has been made to look full */
} call_course;

typedef struct heap_call {
    tracker *t;
    emu16_activation *activation;
    uint16_t index;
    const known_function *known;
    const allocator *function;
    allocator_role role;
    region_level level;
    emu16_far block;
    uint32_t size, stack;
    uint16_t redzone;
    /* A copy of the live block that it was given. Its pointer is 0 if there is none. */
    const region *subject;
} heap_call;

static heap_call describe(tracker *t, emu16_activation *activation)
{
    const uint16_t index = (uint16_t)(activation->tag >> TAG_INDEX_SHIFT);
    const known_function *known = &t->functions.items[index];
    const allocator *function = &known->is;
    return (heap_call){.t = t,
                       .activation = activation,
                       .index = index,
                       .known = known,
                       .function = function,
                       .role = function->form->role,
                       .level = function->is_users ? LEVEL_POOL : LEVEL_HEAP,
                       .block = allocator_block(t->m, function, activation->arguments),
                       .size = allocator_size(function, activation->arguments),
                       .stack = activation->note[NOTE_STACK],
                       .subject = &t->state->subjects[function->is_users]};
}

static void set_subject(const heap_call *call, const region *r)
{
    *(region *)MACHINE_EDIT(call->t->m, call->subject) = r != NULL ? *r : (region){0};
}

static void publish(const heap_call *call, emu16_block_change change, emu16_block_cause cause,
                    const region *r, const region *old)
{
    if (r != NULL)
        regions_publish(
            call->t,
            (emu16_block_event){.change = change, .cause = cause, .function = call->function->name},
            (block_news){.block = r, .old = old, .stack = call->stack});
}

static void publish_refusal(const heap_call *call)
{
    regions_publish(call->t,
                    (emu16_block_event){.change = EMU16_BLOCK_REFUSED,
                                        .source = (emu16_block_source)call->level,
                                        .requested = call->size,
                                        .is_for_heap = tracker_inside(call->t, IN_POOL) != 0},
                    (block_news){.stack = call->stack});
}

/* `r` is the live block that the call was wrong to be given, or NULL if it was given none. */
static void publish_bad_free(const heap_call *call, const char *name, const region *r,
                             const char *detail)
{
    const bool is_handle = call->function->family == ALLOCATOR_HANDLE;
    regions_publish(call->t,
                    (emu16_block_event){.change = EMU16_BLOCK_BAD_FREE,
                                        .source = (emu16_block_source)call->level,
                                        .place.pointer = is_handle ? 0 : call->block,
                                        .handle = is_handle ? (uint16_t)call->block : 0,
                                        .function = name},
                    (block_news){.block = r, .detail = detail, .stack = call->stack});
}

static void end_block(const heap_call *call, const region *r, region_state state)
{
    regions_end(call->t, r, state, call->stack, EMU16_CAUSE_REQUEST);
}

static void free_block(const heap_call *call, const region *r)
{
    end_block(call, r, REGION_FREED);
    publish(call, EMU16_BLOCK_FREED, EMU16_CAUSE_REQUEST, r, NULL);
}

static bool hold(tracker *t, const region *r, uint16_t release)
{
    const bool is_held = t->policy != NULL && t->policy->hold(t->policy->context, r, release);
    catalog_edit(&t->catalog, r)->flags |= is_held ? REGION_HELD : 0;
    return is_held;
}

static bool may_hold(const heap_call *call, const region *r)
{
    const call_policy *policy = call->t->policy;
    return policy != NULL &&
           policy->has_room_for(policy->context, r, call->role == ALLOCATOR_RESIZE);
}

/* ---- New blocks ---- */

static bool is_kept_by_library(const heap_call *call)
{
    static const char *const keepers[] = {"setvbuf", "putenv", "setenv", "atexit", "tzset"};
    const emu16_frame *caller = stacks_frame(&call->t->stacks, call->stack, 1);
    if (caller == NULL || caller->function == NULL)
        return false;
    for (size_t i = 0; i < COUNT_OF(keepers); i++) {
        if (strcasecmp(caller->function, keepers[i]) == 0)
            return true;
    }
    return caller->function[0] == '_' && strcasestr(caller->function, "dup") == NULL;
}

static uint16_t flags_for(const heap_call *call, emu16_far pointer)
{
    const tracker *t = call->t;
    const allocator *function = call->function;
    const uint32_t inside = tracker_inside(t, IN_POOL | IN_NEW | IN_NEW_ARRAY);
    uint16_t flags = inside & IN_POOL ? REGION_ARENA : 0;
    if ((inside & (IN_NEW | IN_NEW_ARRAY)) && call->role == ALLOCATOR_ALLOCATE &&
        call->size == t->state->operator_word)
        flags |= inside & IN_NEW_ARRAY ? REGION_FROM_NEW_ARRAY : REGION_FROM_NEW;
    if (function->family == ALLOCATOR_BASED || function->family == ALLOCATOR_NEAR ||
        emu16_segment_of(pointer) == function->data_segment)
        flags |= REGION_NEAR;
    if (program_is_starting(t) || is_kept_by_library(call))
        flags |= REGION_OF_LIBRARY;
    /* An allocator that has no free cannot leak. */
    if (call->role == ALLOCATOR_BREAK || (function->is_users && call->known->release == 0))
        flags |= REGION_PERMANENT;
    return flags;
}

static void note_reuse(tracker *t, location at, uint32_t size)
{
    const region *last = catalog_before(&t->catalog, LEVEL_HEAP, at + excess(size, 1));
    if (last != NULL && last->state == REGION_LIVE && last->start + last->size > at &&
        !(last->flags & REGION_PERMANENT) && program_current(t) != NULL)
        *(bool *)MACHINE_EDIT(t->m, &program_current(t)->frees_unseen) = true;
}

/* `serial` is 0, but for a block that stays the same one. */
static const region *add_block(const heap_call *call, emu16_far pointer, uint16_t handle,
                               uint32_t serial)
{
    tracker *t = call->t;
    const location at = location_of(t, pointer);
    const region *parent = regions_parent(t, call->level, at);
    /* A calloc whose product wraps has handed out a short block. */
    uint32_t size = allocator_takes_long_size(call->function) ? call->size : (uint16_t)call->size;
    if (parent != NULL && at - parent->start <= parent->room)
        size = smaller(size, parent->room - (at - parent->start));
    if (size > CPU_GUEST_MEMORY_SIZE || (size == 0 && call->function->heap->free_granule != 0))
        return NULL;
    if (call->function->heap->is_recognised && call->role != ALLOCATOR_BREAK)
        note_reuse(t, at, size);
    return regions_add(t, (region){.level = (uint8_t)call->level,
                                   .pointer = pointer,
                                   .size = size,
                                   .room = size,
                                   .serial = serial,
                                   .allocated = call->stack,
                                   .function = call->index,
                                   .handle = handle,
                                   .redzone = call->redzone,
                                   .flags = flags_for(call, pointer)});
}

static void allocate_block(const heap_call *call, emu16_far pointer, uint16_t handle)
{
    publish(call, EMU16_BLOCK_ALLOCATED, EMU16_CAUSE_REQUEST, add_block(call, pointer, handle, 0),
            NULL);
}

/* ---- Blocks that are given back ---- */

/* The far heap falls back on the near one, and the library frees its near blocks as far ones. */
static bool may_take(const heap_call *call, const region *r)
{
    const allocator *function = call->function;
    const allocator *maker = tracker_maker(call->t, r);
    const bool may_cross = maker->family == ALLOCATOR_FAR ? function->family == ALLOCATOR_NEAR
                                                          : maker->family == ALLOCATOR_NEAR &&
                                                                function->family == ALLOCATOR_FAR &&
                                                                (r->flags & REGION_OF_LIBRARY);
    /* Trials do not show for certain which functions share a heap. */
    return r->level == LEVEL_POOL ||
           (maker->heap->is_recognised && function->heap->is_recognised) ||
           (maker->heap == function->heap && maker->data_segment == function->data_segment &&
            (maker->family == function->family || (may_cross && (r->flags & REGION_NEAR))));
}

/* A far pointer that has been cut down to a near one still has its offset. */
static const region *find_by_offset(const heap_call *call)
{
    const tracker *t = call->t;
    if (call->function->family != ALLOCATOR_NEAR ||
        emu16_locate(t->m, call->block).symbol.address == call->block ||
        catalog_at(&t->catalog, call->level, location_of(t, call->block)) != NULL)
        return NULL;
    CATALOG_EACH (r, &t->catalog, LEVEL_HEAP, 0, UINT32_MAX) {
        if (r->state == REGION_LIVE && !(r->flags & REGION_NEAR) &&
            emu16_offset_of(r->pointer) == emu16_offset_of(call->block))
            return r;
    }
    return NULL;
}

static void check_operator(const heap_call *call, const region *r)
{
    const uint32_t inside = tracker_inside(call->t, IN_DELETE | IN_DELETE_ARRAY);
    uint16_t expected = 0;
    const char *name = call->function->name;
    if (inside != 0 && emu16_offset_of(call->block) == call->t->state->operator_word) {
        expected = inside & IN_DELETE_ARRAY ? REGION_FROM_NEW_ARRAY : REGION_FROM_NEW;
        name = inside & IN_DELETE_ARRAY ? "delete[]" : "delete";
    }
    if ((r->flags & (REGION_FROM_NEW | REGION_FROM_NEW_ARRAY)) != expected)
        publish_bad_free(call, name, r, "");
}

/* The live block that the call names. NULL if the call is a bad one. */
static const region *take_block(const heap_call *call)
{
    tracker *t = call->t;
    const region *r = regions_named(t, call->level, call->block);
    if (r != NULL && may_take(call, r)) {
        check_operator(call, r);
        return r;
    }
    /* Start-up code may give a heap its memory by freeing it. */
    if (r == NULL && (program_is_starting(t) || tracker_inside(t, IN_HEAP_CODE) != 0) &&
        catalog_at(&t->catalog, call->level, location_of(t, call->block)) == NULL)
        return NULL;
    if (t->policy != NULL)
        allocator_fail(call->function, call->activation);
    r = r != NULL || t->policy == NULL ? r : find_by_offset(call);
    const known_function *maker = r != NULL ? &t->functions.items[r->function] : NULL;
    const bool is_abroad = r != NULL && maker->is.data_segment != call->function->data_segment;
    publish_bad_free(call, call->function->name, r, is_abroad ? " in another module" : "");
    /* The program has finished with the block, so the right heap is given it later. */
    if (r != NULL && call->role == ALLOCATOR_FREE) {
        if (maker->release != 0)
            (void)hold(t, r, maker->release - 1);
        free_block(call, r);
    }
    return NULL;
}

static uint32_t in_granules(const heap_call *call, uint32_t size)
{
    const uint32_t granule = call->function->heap->free_granule;
    return (size + granule - 1) / granule;
}

static const region *add_piece(const heap_call *call, region whole, uint32_t offset, uint32_t size)
{
    whole.pointer = call->t->space->pointer_to(whole.start + offset);
    whole.redzone = offset + size == whole.size ? whole.redzone : 0;
    whole.size = whole.room = size;
    whole.serial = whole.queue = 0;
    const region *r = size != 0 ? regions_add(call->t, whole) : NULL;
    publish(call, EMU16_BLOCK_ALLOCATED, EMU16_CAUSE_OTHER, r, NULL);
    return r;
}

/* A heap whose `free` takes a size must be given the redzone back too. */
static void free_redzone(const heap_call *call, const region *r)
{
    if (call->function->heap->free_granule != 0)
        *allocator_count(call->function, call->activation->arguments) += r->redzone;
}

/* A free with a size may be of an empty range, or of part of a block. False if it is neither. */
static bool frees_piece(const heap_call *call)
{
    const location at = location_of(call->t, call->block);
    const region *r = catalog_live_at(&call->t->catalog, call->level, at);
    if (r == NULL || call->size == 0)
        return call->size == 0;
    const region whole = *r;
    const uint32_t offset = at - whole.start;
    if (in_granules(call, offset + call->size) > in_granules(call, whole.size) ||
        (offset == 0 && in_granules(call, call->size) == in_granules(call, whole.size)))
        return false;
    const uint32_t size = smaller(call->size, whole.size - offset);
    r = add_piece(call, whole, offset, size);
    if (r != NULL) {
        free_redzone(call, r);
        free_block(call, r);
    }
    add_piece(call, whole, 0, offset);
    add_piece(call, whole, offset + size, whole.size - offset - size);
    return true;
}

/* The block dies now, since its heap may free its segment. Observers hear once the heap is done. */
static void enter_free(const heap_call *call)
{
    const bool has_size = call->function->heap->free_granule != 0;
    const region *r = has_size && frees_piece(call) ? NULL : take_block(call);
    if (r == NULL)
        return;
    const bool is_too_long =
        has_size && in_granules(call, call->size) != in_granules(call, r->size);
    if (is_too_long)
        publish_bad_free(call, call->function->name, r, ", with a larger size");
    if ((is_too_long || may_hold(call, r)) && hold(call->t, r, call->index)) {
        free_block(call, r);
        call->activation->skip = true;
        call->activation->result.u16 = 1;
    } else {
        free_redzone(call, r);
        end_block(call, r, REGION_FREED);
        set_subject(call, r);
    }
}

static bool takes_null(const heap_call *call)
{
    known_function *known = &call->t->functions.items[call->index];
    if (!known->has_tried_null)
        known->takes_null = discovery_resizes_null(call->t, call->function);
    known->has_tried_null = true;
    return known->takes_null;
}

/* A block that grows is made to move, so that a stale pointer shows whatever the heap's state. */
static void enter_resize(const heap_call *call, bool may_move)
{
    const region *r = take_block(call);
    set_subject(call, r);
    if (r != NULL && may_move && call->role == ALLOCATOR_RESIZE && call->level == LEVEL_HEAP &&
        call->function->family != ALLOCATOR_BASED && call->size > r->size &&
        !(r->flags & REGION_ARENA) && call->known->release != 0 && may_hold(call, r) &&
        takes_null(call)) {
        allocator_set_block(call->function, call->activation->arguments, 0);
        call->activation->note[NOTE_COURSE] = COURSE_MOVING;
    }
}

static void copy_block(const tracker *t, const region *from, location to)
{
    emu16_address source;
    emu16_address target;
    for (uint32_t done = 0, piece = 1; done < from->size && piece != 0; done += piece) {
        piece = t->space->resolve(t->m, from->start + done, from->size - done, &source);
        piece = t->space->resolve(t->m, to + done, piece, &target);
        if (piece != 0)
            cpu_copy(machine_cpu(t->m), target, source, piece);
    }
}

static void leave_resize(const heap_call *call, emu16_far result)
{
    tracker *t = call->t;
    const region *old = call->subject;
    const region *r = old->pointer != 0 ? regions_named(t, call->level, old->pointer) : NULL;
    if (r == NULL && old->pointer != 0 && result != 0) {
        /* The old block has ended already, with the system block that the heap gave back. */
        region gone = *old;
        gone.queue = 0;
        publish(call, EMU16_BLOCK_RESIZED, EMU16_CAUSE_REQUEST, add_block(call, result, 0, 0),
                &gone);
        return;
    }
    if (r == NULL || result == 0) {
        if (r != NULL)
            free_block(call, r);
        else if (result != 0)
            allocate_block(call, result, 0);
        return;
    }
    if (call->activation->note[NOTE_COURSE] == COURSE_MOVING && result != old->pointer) {
        copy_block(t, r, location_of(t, result));
        (void)hold(t, r, call->known->release - 1);
    }
    end_block(call, r, REGION_RESIZED);
    r = add_block(call, result, 0, result == old->pointer ? old->serial : 0);

    /* What a block has given up in place is past its end rather than stale. */
    const region *rest =
        r != NULL ? catalog_at(&t->catalog, call->level, r->start + r->extent) : NULL;
    if (rest != NULL && rest->state != REGION_LIVE && rest->pointer == result)
        catalog_remove(&t->catalog, rest);
    publish(call, EMU16_BLOCK_RESIZED, EMU16_CAUSE_REQUEST, r, old);
}

static void leave_release(const heap_call *call)
{
    const tracker *t = call->t;
    CATALOG_EACH (r, &t->catalog, call->level, location_of(t, call->block), UINT32_MAX) {
        if (r->state == REGION_LIVE &&
            t->functions.items[r->function].heap_id == call->known->heap_id)
            free_block(call, r);
    }
}

static void leave_measure(const heap_call *call)
{
    tracker *t = call->t;
    const region *r = regions_named(t, call->level, call->block);
    const uint32_t usable = call->activation->result.u16;
    const region *upper = r != NULL ? catalog_after(&t->catalog, r->level, r->start + 1) : NULL;
    if (r == NULL || usable <= r->size ||
        (upper != NULL && upper->state == REGION_LIVE && upper->start < r->start + usable))
        return;
    const region old = *r;
    regions_resize(t, r, usable, usable);
    publish(call, EMU16_BLOCK_MEASURED, EMU16_CAUSE_REQUEST, r, &old);
}

/* ---- Handles ---- */

static const loaded_module *owner_of(const heap_call *call)
{
    uint32_t position;
    return module_holding(call->t->m, call->function->interceptor.function.address, &position);
}

static emu16_far locate(const heap_call *call, uint16_t handle)
{
    const loaded_module *owner = owner_of(call);
    return handle != 0 && owner != NULL ? call->function->heap->locate(call->t->m, owner, handle)
                                        : 0;
}

/*
 * Follows the blocks from `from` on: all of them, or up to one that has stayed. They keep their
 * order, so each lands below all that are yet to be seen.
 */
static void follow_slide(const heap_call *call, location from, bool follows_all)
{
    tracker *t = call->t;
    for (const region *r;
         (r = catalog_after(&t->catalog, LEVEL_HEAP, from)) != NULL && r->start < SWAPPED_START;) {
        const region old = *r;
        from = r->start + 1;
        if (r->state != REGION_LIVE ||
            t->functions.items[r->function].heap_id != call->known->heap_id)
            continue;
        const emu16_far pointer = locate(call, r->handle);
        if (pointer != 0 && location_of(t, pointer) < r->start)
            publish(call, EMU16_BLOCK_MOVED, EMU16_CAUSE_COMPACTION,
                    regions_move(t, r, pointer, r->room, call->stack), &old);
        else if (!follows_all)
            return;
    }
}

/* ---- Handles whose blocks are swapped ---- */

static uint16_t arena_of(const heap_call *call)
{
    const loaded_module *owner = owner_of(call);
    return owner != NULL ? call->function->heap->arena_of(call->t->m, owner) : 0;
}

/* The block of the call's handle, if the catalog has it as swapped out. */
static const region *swapped_block(const heap_call *call)
{
    const tracker *t = call->t;
    return t->pieces != NULL && call->block < SWAPPED_HANDLES
               ? catalog_live_at(&t->catalog, LEVEL_HEAP,
                                 swapped_location(arena_of(call), (uint16_t)call->block))
               : NULL;
}

static const region *resident_block(const heap_call *call)
{
    const emu16_far pointer = locate(call, (uint16_t)call->block);
    return pointer != 0 ? regions_named(call->t, LEVEL_HEAP, pointer) : NULL;
}

static void set_lapsed(const heap_call *call, const region *r, bool is_lapsed)
{
    if (r == NULL || ((r->flags & REGION_LAPSED) != 0) == is_lapsed)
        return;
    catalog_edit(&call->t->catalog, r)->flags ^= REGION_LAPSED;
    publish(call, is_lapsed ? EMU16_BLOCK_LAPSED : EMU16_BLOCK_RENEWED, EMU16_CAUSE_SWAP, r, NULL);
}

/*
 * The place that a block leaves is soon another's, which a stale pointer could use unseen. So every
 * block that is not pinned lapses, until the program asks for it again.
 */
static void enter_eviction(heap_call *call)
{
    tracker *t = call->t;
    const region *r = resident_block(call);
    const region *arena = r != NULL ? regions_parent(t, LEVEL_HEAP, r->start) : NULL;
    if (arena == NULL || t->state->is_full)
        return;
    call->stack = regions_stack(t, false);
    const region old = *r;
    region out = old;
    out.start = swapped_location(arena_of(call), r->handle);
    out.pointer = emu16_make_far(EMU16_SWAPPED_SEGMENT, r->handle);
    out.room = 0;
    out.flags = (old.flags & ~REGION_LAPSED) | REGION_SWAPPED;
    out.freed = swapped_save(t, r);
    end_block(call, r, REGION_EVICTED);
    publish(call, EMU16_BLOCK_MOVED, EMU16_CAUSE_SWAP, regions_add(t, out), &old);

    CATALOG_EACH (other, &t->catalog, LEVEL_HEAP, arena->start, arena->start + arena->extent) {
        if (other->state == REGION_LIVE && !(other->flags & REGION_LAPSED) &&
            !call->function->heap->is_pinned(t->m, owner_of(call), other->handle))
            set_lapsed(call, other, true);
    }
}

/* Others may have slid to make room for a block, even if it then could not be read. */
static void leave_look_up(heap_call *call)
{
    tracker *t = call->t;
    const region *r = swapped_block(call);
    if (r == NULL) {
        set_lapsed(call, resident_block(call), false);
        return;
    }
    call->stack = regions_stack(t, false);
    follow_slide(call, 0, true);
    const region old = *r;
    region in = old;
    in.pointer = locate(call, r->handle);
    in.room = in.size;
    in.flags &= ~REGION_SWAPPED;
    in.freed = 0;
    if (in.pointer == 0)
        return;
    end_block(call, r, REGION_MOVED);
    publish(call, EMU16_BLOCK_MOVED, EMU16_CAUSE_SWAP, regions_add(t, in), &old);
}

/* ---- Taking and freeing handles ---- */

static void enter_handle_free(const heap_call *call)
{
    if (locate(call, (uint16_t)call->block) != 0)
        set_subject(call, resident_block(call));
    else if (swapped_block(call) == NULL)
        publish_bad_free(call, call->function->name, NULL, "");
}

static void leave_handle_free(const heap_call *call)
{
    const region *r = swapped_block(call);
    r = r != NULL ? r : regions_named(call->t, LEVEL_HEAP, call->subject->pointer);
    if (r == NULL || call->activation->result.u16 == 0)
        return;
    free_block(call, r);
    follow_slide(call, r->start, false);
}

/* The size that a handle's block has is the one that was asked for. */
static void leave_handle_measure(const heap_call *call)
{
    const region *r = regions_named(call->t, LEVEL_HEAP, locate(call, (uint16_t)call->block));
    call->activation->result.u32 -= r != NULL ? r->redzone : 0;
    call->activation->result.u16 = (uint16_t)call->activation->result.u32;
}

static void leave_with_handle(heap_call *call)
{
    if (call->role == ALLOCATOR_LOOK_UP)
        leave_look_up(call);
    else if (call->role == ALLOCATOR_FREE)
        leave_handle_free(call);
    else
        leave_handle_measure(call);
}

/* A block that fitted no hole lies where others were, so they have moved. */
static void leave_handle_allocation(const heap_call *call, emu16_far pointer)
{
    const catalog *all = &call->t->catalog;
    const location at = location_of(call->t, pointer);
    const region *r = catalog_before(all, LEVEL_HEAP, at + call->size + call->redzone - 1);
    while (r != NULL && r->state != REGION_LIVE)
        r = catalog_before(all, LEVEL_HEAP, r->start - 1);
    if (r != NULL && r->start + r->extent + r->redzone > at)
        follow_slide(call, 0, true);
    allocate_block(call, pointer, call->activation->result.u16);
    if (call->t->pieces != NULL &&
        catalog_after(all, LEVEL_HEAP, swapped_location(arena_of(call), 0)) != NULL)
        set_lapsed(call, regions_named(call->t, LEVEL_HEAP, pointer), true);
}

/* ---- The interceptor ---- */

/* An allocator may free a block from a callback, such as Turbo Pascal's HeapError. */
static void enter_nested(heap_call *call)
{
    const region *r =
        call->role == ALLOCATOR_FREE && call->block != 0 && call->block != call->subject->pointer
            ? regions_named(call->t, call->level, call->block)
            : NULL;
    if (r != NULL) {
        call->stack = regions_stack(call->t, false);
        free_redzone(call, r);
        free_block(call, r);
    }
}

static bool is_request(const heap_call *call)
{
    return call->role <= ALLOCATOR_EXPAND && call->size != 0;
}

static bool is_refused(const heap_call *call)
{
    const tracker *t = call->t;
    return t->refuses != NULL && !t->state->is_resumed && is_request(call) &&
           call->role != ALLOCATOR_EXPAND && !call->function->heap->cannot_fail &&
           tracker_inside(t, IN_POOL) == 0 && t->refuses(t->refuser);
}

/* A function that reports on free space must see the heap as it would be without a quarantine. */
static bool makes_room(const heap_call *call)
{
    const call_policy *policy = call->t->policy;
    const bool needs_all = call->role == ALLOCATOR_UPKEEP || call->role == ALLOCATOR_RELEASE ||
                           call->role == ALLOCATOR_SYSTEM || call->t->state->has_failed;
    return policy != NULL && (needs_all || call->role <= ALLOCATOR_FREE) &&
           policy->makes_room(policy->context, call->known,
                              call->role == ALLOCATOR_FREE ? 0 : call->size, needs_all,
                              call->activation->arguments);
}

static void enter_with_block(const heap_call *call, bool has_failed)
{
    const tracker *t = call->t;
    /* The user's free may be a mere wrapper, which also takes what malloc has given. */
    if (call->level == LEVEL_POOL &&
        catalog_at(&t->catalog, LEVEL_POOL, location_of(t, call->block)) == NULL &&
        regions_named(t, LEVEL_HEAP, call->block) != NULL)
        return;
    if (call->role == ALLOCATOR_FREE && call->function->family == ALLOCATOR_HANDLE)
        enter_handle_free(call);
    else if (call->role == ALLOCATOR_FREE)
        enter_free(call);
    else if (call->role == ALLOCATOR_RESIZE || call->role == ALLOCATOR_EXPAND)
        enter_resize(call, !has_failed);
}

/*
 * A test or a replay that calls the heap itself gets just what it asks for. On Win16 a huge block
 * has selectors of its own, and so no neighbour. In a heap that swaps, a redzone would change which
 * blocks go out.
 */
static void add_redzone(const heap_call *call)
{
    const call_policy *policy = call->t->policy;
    const allocator *function = call->function;
    if (policy == NULL || call->role > ALLOCATOR_RESIZE || call->size == 0 ||
        call->activation->skip ||
        (function->family == ALLOCATOR_HUGE && call->t->space->selector_bits != 0) ||
        (function->family == ALLOCATOR_HANDLE && arena_of(call) != 0) ||
        (function->heap->cannot_fail && function->heap->free_granule == 0) ||
        tracker_inside(call->t, IN_POOL) != 0 ||
        stacks_frame(&call->t->stacks, call->stack, 1) == NULL)
        return;
    uint32_t *factor = allocator_count(function, call->activation->arguments);
    const uint32_t unit = call->size / *factor;
    const uint16_t redzone = policy->redzone_for(policy->context, call->known, call->size,
                                                 larger(unit, function->heap->free_granule));
    tracker_edit(call->t)->redzone = redzone;
    *factor += redzone / unit;
}

static void enter_outermost(heap_call *call)
{
    tracker *t = call->t;
    tracker_state *state = tracker_edit(t);
    state->was_refused = false;
    if (t->policy != NULL && !state->is_resumed)
        t->policy->note_call(t->policy->context, call->known, call->size);
    state->is_resumed = makes_room(call);
    if (state->is_resumed)
        return;
    const bool has_failed = state->has_failed;
    state->has_failed = false;
    state->redzone = 0;
    set_subject(call, NULL);
    if (call->role == ALLOCATOR_LOOK_UP && t->pieces != NULL)
        call->activation->note[NOTE_COURSE] = COURSE_PLAIN;
    if (call->role > ALLOCATOR_BREAK)
        return;

    call->activation->note[NOTE_COURSE] = COURSE_PLAIN;
    call->activation->note[NOTE_STACK] = call->stack = regions_stack(t, false);
    if (call->block != 0)
        enter_with_block(call, has_failed);
    if (call->level == LEVEL_HEAP && !has_failed)
        add_redzone(call);
}

static void refuse(const heap_call *call)
{
    if (call->function->heap->is_starved_to_fail) {
        discovery_starve(call->t, call->function);
        call->activation->note[NOTE_COURSE] = COURSE_STARVED;
        call->activation->note[NOTE_STACK] = regions_stack(call->t, false);
    } else {
        allocator_fail(call->function, call->activation);
    }
    publish_refusal(call);
}

/* The program's HeapError may have found room after all. */
static void leave_starved(const heap_call *call, emu16_far result)
{
    discovery_feed(call->t);
    if (result != 0)
        allocate_block(call, result, 0);
}

emu16_status calls_enter(void *context, emu16_activation *activation)
{
    tracker *t = context;
    heap_call call = describe(t, activation);
    if (call.role >= ALLOCATOR_NEW) {
        tracker_edit(t)->operator_word = (uint16_t)activation->arguments[0];
    } else if (call.role == ALLOCATOR_EVICT) {
        enter_eviction(&call);
    } else if (t->is_bypassed ||
               tracker_inside(t, call.level == LEVEL_POOL ? IN_HEAP | IN_POOL : IN_HEAP) != 0) {
        enter_nested(&call);
    } else if (is_refused(&call)) {
        refuse(&call);
    } else if (!t->state->is_full) {
        enter_outermost(&call);
    }
    if (t->settled != NULL)
        t->settled(t->listener);
    return EMU16_OK;
}

/* The checker must never be why a request fails, so the run or else the call is made again. */
static void leave_failure(const heap_call *call)
{
    tracker *t = call->t;
    if (t->policy != NULL && !t->state->was_refused && t->policy->note_failure(t->policy->context))
        return;
    const bool tries_again =
        t->policy != NULL && !t->state->was_refused &&
        (call->redzone != 0 || t->policy->is_holding(t->policy->context, call->known) ||
         call->activation->note[NOTE_COURSE] == COURSE_MOVING);
    tracker_edit(t)->is_resumed = tracker_edit(t)->has_failed = tries_again;
    if (tries_again)
        machine_call_again(t->m);
    else
        publish_refusal(call);
}

/* On Win16 `sbrk` gives a global block, which is known already. */
static bool adds_to_break(const heap_call *call, emu16_far result)
{
    return (int16_t)call->size > 0 && emu16_offset_of(result) != UINT16_MAX &&
           call->t->space->selector_bits == 0;
}

emu16_status calls_leave(void *context, emu16_activation *activation)
{
    tracker *t = context;
    if (activation->note[NOTE_COURSE] == COURSE_IGNORED)
        return EMU16_OK;
    heap_call call = describe(t, activation);
    call.redzone = call.level == LEVEL_HEAP ? t->state->redzone : 0;
    call.size -= call.redzone;
    const bool is_handle = call.function->family == ALLOCATOR_HANDLE;
    const emu16_far result = call.role > ALLOCATOR_EXPAND && call.role != ALLOCATOR_BREAK ? 0
                             : is_handle ? locate(&call, activation->result.u16)
                                         : allocator_result(t->m, call.function, activation);
    if (activation->note[NOTE_COURSE] == COURSE_STARVED)
        leave_starved(&call, result);
    else if (is_handle && call.role != ALLOCATOR_ALLOCATE && call.role != ALLOCATOR_RELEASE)
        leave_with_handle(&call);
    else if (call.role == ALLOCATOR_FREE)
        publish(&call, EMU16_BLOCK_FREED, EMU16_CAUSE_REQUEST,
                call.subject->pointer != 0 ? call.subject : NULL, NULL);
    else if (call.role == ALLOCATOR_RELEASE)
        leave_release(&call);
    else if (call.role == ALLOCATOR_MEASURE)
        leave_measure(&call);
    else if (call.role == ALLOCATOR_BREAK && !adds_to_break(&call, result))
        return EMU16_OK;
    else if (result == 0 && is_request(&call))
        leave_failure(&call);
    else if (is_handle && result != 0)
        leave_handle_allocation(&call, result);
    else if (result != 0 || (call.role == ALLOCATOR_RESIZE && !call.function->heap->keeps_for_zero))
        leave_resize(&call, result);
    if (t->settled != NULL)
        t->settled(t->listener);
    return EMU16_OK;
}
