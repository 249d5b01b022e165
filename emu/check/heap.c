/* What each call to a malloc family means for the catalog. */
#include <string.h>
#include <strings.h>

#include "check/checker.h"

/* Outside an arena the heap's extent is unknown, so only these bytes round a block are closed. */
#define HEADER_BYTES 2U
#define TRAILER_BYTES 32U
/* A wrapper round malloc adds less than this to a request. */
#define WRAPPER_BYTES 64U
#define PASCAL_GRAIN 8U

/* An activation's notes. */
enum {
    NOTE_COURSE,
    NOTE_STACK
};

typedef enum call_course {
    COURSE_IGNORED, /* the allocator's own affair */
    COURSE_PLAIN,
    COURSE_MOVING /* a realloc that has been turned into a malloc */
} call_course;

typedef struct heap_call {
    checker *c;
    emu16_activation *activation;
    uint16_t index;
    const allocator *function;
    allocator_role role;
    region_level level;
    emu16_far block;
    uint32_t size;
} heap_call;

static heap_call describe(checker *c, emu16_activation *activation)
{
    const uint16_t index = (uint16_t)(activation->tag >> TAG_INDEX_SHIFT);
    const allocator *function = &c->functions.items[index].is;
    const uint64_t size = allocator_size(function, activation->arguments);
    return (heap_call){.c = c,
                       .activation = activation,
                       .index = index,
                       .function = function,
                       .role = function->form->role,
                       .level = level_of(function),
                       .block = allocator_block(c->m, function, activation->arguments),
                       .size = size < UINT32_MAX ? (uint32_t)size : UINT32_MAX - 1};
}

static uint32_t stack_of(const heap_call *call)
{
    return call->activation->note[NOTE_STACK];
}

static const region *live_block(const checker *c, region_level level, emu16_far pointer)
{
    const location at = location_of(c, pointer);
    const region *r = regions_live_at(c, level, at);
    return r != NULL && r->start == at ? r : NULL;
}

/* ---- New blocks ---- */

/* How far from `pointer` the variable that holds it goes on, up to `most`. */
static uint32_t rest_of_variable(checker *c, emu16_far pointer, uint32_t most)
{
    const char *name = emu16_locate(c->m, pointer).symbol.name;
    uint32_t inside = 0;
    while (name != NULL && inside + 1 < most) {
        const uint32_t middle = inside + (most - inside) / 2;
        if (emu16_locate(c->m, emu16_far_add(pointer, (int32_t)middle)).symbol.name == name)
            inside = middle;
        else
            most = middle;
    }
    return most;
}

static void close_around(checker *c, const region *r, const region *parent)
{
    const location end = r->start + r->size;
    const region *upper = catalog_after(&c->catalog, r->level, r->start + 1);
    const region *lower = catalog_before(&c->catalog, r->level, r->start - 1);
    location stop = r->start + rest_of_variable(c, r->pointer, r->size + TRAILER_BYTES);
    if (upper != NULL && upper->start < stop)
        stop = upper->start;
    if (parent->start + parent->room < stop)
        stop = parent->start + parent->room;
    if (stop > end)
        regions_paint(c, end, stop - end, MARKS_ALL, MARK_CLOSED);

    const bool is_static = emu16_locate(c->m, r->pointer).symbol.name != NULL;
    location from = r->start - (r->level == LEVEL_HEAP && !is_static ? HEADER_BYTES : 0);
    if (lower != NULL && r->start - (lower->start + lower->extent) <= TRAILER_BYTES)
        from = lower->start + lower->size;
    if (from >= parent->start && from < r->start)
        regions_paint(c, from, r->start - from, MARKS_ALL, MARK_CLOSED);
}

static bool is_librarys_own(const checker *c, uint32_t stack)
{
    static const char *const keepers[] = {"setvbuf", "putenv", "setenv", "atexit", "tzset"};
    const emu16_frame *caller = stacks_frame(&c->stacks, stack, 1);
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
    const checker *c = call->c;
    const allocator *function = call->function;
    const uint32_t inside = checker_inside(c, IN_POOL | IN_NEW | IN_NEW_ARRAY);
    uint16_t flags = inside & IN_POOL ? REGION_ARENA : 0;
    if ((inside & (IN_NEW | IN_NEW_ARRAY)) && call->role == ALLOCATOR_ALLOCATE &&
        call->size == c->state->operator_word)
        flags |= inside & IN_NEW_ARRAY ? REGION_FROM_NEW_ARRAY : REGION_FROM_NEW;
    if (function->family == ALLOCATOR_BASED || function->family == ALLOCATOR_NEAR ||
        emu16_segment_of(pointer) == function->data_segment)
        flags |= REGION_NEAR;
    if (programs_is_starting(c) || is_librarys_own(c, stack_of(call)))
        flags |= REGION_LIBRARYS;
    /* An allocator that has no free cannot leak. */
    if (call->role == ALLOCATOR_BREAK ||
        (function->heap == ALLOCATOR_OWN && c->functions.items[call->index].release == 0))
        flags |= REGION_PERMANENT;
    return flags;
}

/* The bytes that a heap with fixed bounds has in all, as far as this block shows; or 0. */
static uint32_t capacity_for(const heap_call *call, const region *r, const region *parent)
{
    const uint32_t to_segment_end = SEGMENT_BYTES - emu16_offset_of(r->pointer);
    if (call->function->heap == ALLOCATOR_OWN && (parent->flags & REGION_ROOT))
        return emu16_locate(call->c->m, r->pointer).offset +
               rest_of_variable(call->c, r->pointer, to_segment_end);
    if (call->function->heap == ALLOCATOR_OWN || call->function->heap == ALLOCATOR_PASCAL)
        return parent->room;
    return call->function->family == ALLOCATOR_NEAR || call->function->family == ALLOCATOR_BASED
               ? to_segment_end
               : 0;
}

static const region *add_block(const heap_call *call, emu16_far pointer, uint16_t handle)
{
    checker *c = call->c;
    const location at = location_of(c, pointer);
    const region *parent = regions_parent(c, call->level, at);
    /* A calloc whose product wraps has handed out a short block. */
    uint32_t size =
        strpbrk(call->function->form->parameters, "SN") != NULL ? call->size : (uint16_t)call->size;
    if (parent != NULL && at - parent->start <= parent->room &&
        size > parent->room - (at - parent->start))
        size = parent->room - (at - parent->start);
    if (size > CPU_GUEST_MEMORY_SIZE || (size == 0 && call->function->heap == ALLOCATOR_PASCAL))
        return NULL;

    const region *r = regions_add(c, (region){.level = (uint8_t)call->level,
                                              .pointer = pointer,
                                              .size = size,
                                              .room = size,
                                              .allocated = stack_of(call),
                                              .function = call->index,
                                              .handle = handle,
                                              .flags = flags_for(call, pointer)});
    if (r == NULL || parent == NULL || call->role == ALLOCATOR_BREAK)
        return r;
    if (!(parent->flags & REGION_ARENA))
        close_around(c, r, parent);
    const bool is_wrapped = parent->level == LEVEL_HEAP && parent->size < size + WRAPPER_BYTES;
    if (!is_wrapped && handle == 0)
        hold_count(c, r, capacity_for(call, r, parent));
    return r;
}

/* ---- Blocks that are given back ---- */

static bool is_same_heap(const allocator *a, const allocator *b)
{
    return a->heap == b->heap && a->family == b->family && a->data_segment == b->data_segment;
}

/* The far heap falls back on the near one, and the library frees its own near blocks as far ones.
 */
static bool may_take(const allocator *function, const allocator *maker, const region *r)
{
    allocator crossed = *maker;
    crossed.family = maker->family == ALLOCATOR_FAR ? ALLOCATOR_NEAR : ALLOCATOR_FAR;
    const bool may_cross = maker->family == ALLOCATOR_FAR ||
                           (maker->family == ALLOCATOR_NEAR && (r->flags & REGION_LIBRARYS));
    return is_same_heap(maker, function) || r->level == LEVEL_POOL ||
           (may_cross && (r->flags & REGION_NEAR) && is_same_heap(&crossed, function));
}

/* A far pointer that is cut down to a near one still has its offset. */
static const region *find_by_offset(const checker *c, emu16_far pointer)
{
    for (const region *r = catalog_after(&c->catalog, LEVEL_HEAP, 0); r != NULL;
         r = catalog_after(&c->catalog, LEVEL_HEAP, r->start + 1)) {
        if (r->state == REGION_LIVE && !(r->flags & REGION_NEAR) &&
            emu16_offset_of(r->pointer) == emu16_offset_of(pointer))
            return r;
    }
    return NULL;
}

static void check_operator(const heap_call *call, const region *r)
{
    checker *c = call->c;
    const uint32_t inside = checker_inside(c, IN_DELETE | IN_DELETE_ARRAY);
    uint16_t expected = 0;
    const char *name = call->function->name;
    if (inside != 0 && emu16_offset_of(call->block) == c->state->operator_word) {
        expected = inside & IN_DELETE_ARRAY ? REGION_FROM_NEW_ARRAY : REGION_FROM_NEW;
        name = inside & IN_DELETE_ARRAY ? "delete[]" : "delete";
    }
    if ((r->flags & (REGION_FROM_NEW | REGION_FROM_NEW_ARRAY)) != expected)
        explain_mismatch(c, name, call->block, r, "", stack_of(call));
}

/* The live block that the call names. Otherwise NULL, with the call reported and skipped. */
static const region *take_block(const heap_call *call)
{
    checker *c = call->c;
    const region *r = live_block(c, call->level, call->block);
    const known_function *maker = r != NULL ? &c->functions.items[r->function] : NULL;
    if (r != NULL && may_take(call->function, &maker->is, r)) {
        check_operator(call, r);
        return r;
    }
    call->activation->skip = true;
    allocator_fail(call->function, call->activation);
    if (r == NULL && call->function->family == ALLOCATOR_NEAR &&
        emu16_locate(c->m, call->block).symbol.address != call->block &&
        catalog_at(&c->catalog, call->level, location_of(c, call->block)) == NULL)
        r = find_by_offset(c, call->block);
    if (r == NULL) {
        explain_free(c, call->function->name, call->block, call->level, stack_of(call));
        return NULL;
    }
    maker = &c->functions.items[r->function];
    explain_mismatch(c, call->function->name, call->block, r,
                     maker->is.data_segment != call->function->data_segment ? " in another module"
                                                                            : "",
                     stack_of(call));
    /* The program is done with it, so it goes back in time to where it came from. */
    if (call->role == ALLOCATOR_FREE) {
        if (maker->release != 0)
            (void)hold_block(c, r, maker->release - 1);
        regions_bury(c, r, REGION_FREED, stack_of(call));
    }
    return NULL;
}

static uint32_t in_grains(uint32_t size)
{
    return (size + PASCAL_GRAIN - 1) / PASCAL_GRAIN;
}

static const region *add_piece(checker *c, region whole, uint32_t offset, uint32_t size)
{
    const location at = whole.start + offset;
    whole.pointer = emu16_make_far((uint16_t)(at / 16), at % 16);
    whole.size = whole.room = size;
    whole.queue = 0;
    return size != 0 ? regions_add(c, whole) : NULL;
}

/* Turbo Pascal frees any range: an empty one, or part of a block. False if it is neither. */
static bool frees_piece(const heap_call *call, uint32_t size)
{
    checker *c = call->c;
    const region *r = regions_live_at(c, LEVEL_HEAP, location_of(c, call->block));
    if (r == NULL || size == 0)
        return size == 0;
    const region whole = *r;
    const uint32_t offset = location_of(c, call->block) - r->start;
    if (in_grains(offset + size) > in_grains(whole.size) ||
        (offset == 0 && in_grains(size) == in_grains(whole.size)))
        return false;
    size = offset + size < whole.size ? size : whole.size - offset;
    r = add_piece(c, whole, offset, size);
    if (r != NULL)
        regions_bury(c, r, REGION_FREED, stack_of(call));
    add_piece(c, whole, 0, offset);
    add_piece(c, whole, offset + size, whole.size - offset - size);
    return true;
}

static void enter_free(const heap_call *call)
{
    checker *c = call->c;
    const uint32_t stated = call->activation->arguments[1];
    const bool is_pascal = call->function->heap == ALLOCATOR_PASCAL;
    const region *r = is_pascal && frees_piece(call, stated) ? NULL : take_block(call);
    if (r == NULL)
        return;
    const bool is_too_long = is_pascal && in_grains(stated) != in_grains(r->size);
    if (is_too_long)
        explain_mismatch(c, call->function->name, call->block, r, ", with a larger size",
                         stack_of(call));
    const bool is_held = (is_too_long || hold_has_room_for(c, r)) && hold_block(c, r, call->index);
    regions_bury(c, r, REGION_FREED, stack_of(call));
    call->activation->skip = is_held;
    call->activation->result.u16 = 1; /* success, to the one free that has a result */
}

/* A block that grows is made to move, so that a stale pointer shows whatever the heap's state. */
static void enter_resize(const heap_call *call, bool may_move)
{
    checker *c = call->c;
    const region *r = take_block(call);
    if (r == NULL)
        return;
    checker_edit(c)->resizing[call->level == LEVEL_POOL] = call->block;
    if (may_move && call->role == ALLOCATOR_RESIZE && call->level == LEVEL_HEAP &&
        call->function->family != ALLOCATOR_BASED && call->size > r->size &&
        !(r->flags & REGION_ARENA) && c->functions.items[call->index].release != 0 &&
        hold_has_room_for(c, r)) {
        allocator_set_block(call->function, call->activation->arguments, 0);
        call->activation->note[NOTE_COURSE] = COURSE_MOVING;
    }
}

static void copy_block(checker *c, const region *from, const region *to)
{
    emu16_address source;
    emu16_address target;
    for (uint32_t done = 0, piece; done < from->size; done += piece) {
        piece = regions_address(c, from->start + done, from->size - done, &source);
        piece = regions_address(c, to->start + done, piece, &target);
        if (piece == 0)
            break;
        memmove(cpu_poke(c->cpu, target, piece), cpu_peek(c->cpu, source), piece);
    }
}

static void leave_resize(const heap_call *call, emu16_far result)
{
    checker *c = call->c;
    const emu16_far old_pointer = c->state->resizing[call->level == LEVEL_POOL];
    const region *old = live_block(c, call->level, old_pointer);
    if (call->activation->note[NOTE_COURSE] == COURSE_MOVING) {
        const region *fresh = add_block(call, result, 0);
        old = live_block(c, call->level, old_pointer);
        if (old == NULL || fresh == NULL || old == fresh)
            return;
        copy_block(c, old, fresh);
        (void)hold_block(c, old, c->functions.items[call->index].release - 1);
        regions_bury(c, old, REGION_RESIZED, stack_of(call));
        return;
    }
    if (old == NULL) {
        if (result != 0)
            add_block(call, result, 0);
        return;
    }
    const uint32_t serial = old->serial;
    regions_bury(c, old, result != 0 ? REGION_RESIZED : REGION_FREED, stack_of(call));
    const region *fresh = result != 0 ? add_block(call, result, 0) : NULL;
    if (fresh == NULL || result != old_pointer)
        return;
    /* It is the same block, so what it has given up is past its end rather than stale. */
    catalog_edit(&c->catalog, fresh)->serial = serial;
    const region *rest = catalog_at(&c->catalog, call->level, fresh->start + fresh->extent);
    if (rest != NULL && rest->state != REGION_LIVE && rest->pointer == result)
        catalog_remove(&c->catalog, rest);
}

static void release_from(const heap_call *call)
{
    checker *c = call->c;
    const location from = location_of(c, call->block);
    for (const region *r = catalog_after(&c->catalog, LEVEL_HEAP, from); r != NULL;
         r = catalog_after(&c->catalog, LEVEL_HEAP, r->start + 1)) {
        if (r->state == REGION_LIVE &&
            is_same_heap(&c->functions.items[r->function].is, call->function))
            regions_bury(c, r, REGION_FREED, stack_of(call));
    }
}

/* ---- Handles ---- */

static void enter_handle_free(const heap_call *call)
{
    checker *c = call->c;
    const uint16_t handle = (uint16_t)call->block;
    const emu16_far pointer = handles_locate(c, call->function, handle);
    checker_edit(c)->resizing[0] = pointer;
    if (pointer == 0 && handle != 0)
        explain_handle_free(c, call->function->name, handle, LEVEL_HEAP, 0, stack_of(call));
}

static void leave_handle(const heap_call *call)
{
    checker *c = call->c;
    const uint16_t result = call->activation->result.u16;
    if (result == 0)
        return;
    if (call->role == ALLOCATOR_FREE) {
        const region *r = live_block(c, LEVEL_HEAP, c->state->resizing[0]);
        if (r == NULL)
            return;
        regions_bury(c, r, REGION_FREED, stack_of(call));
        handles_follow(c, call->function, r->start, false, stack_of(call));
        return;
    }
    const emu16_far pointer = handles_locate(c, call->function, result);
    if (pointer == 0)
        return;
    /* A block that fitted no hole lies where others were, so they have moved. */
    const location at = location_of(c, pointer);
    const region *r = catalog_before(&c->catalog, LEVEL_HEAP, at + call->size - 1);
    while (r != NULL && r->start > at && r->state != REGION_LIVE)
        r = catalog_before(&c->catalog, LEVEL_HEAP, r->start - 1);
    if (r != NULL && r->state == REGION_LIVE && r->start + r->extent > at)
        handles_follow(c, call->function, 0, true, stack_of(call));
    add_block(call, pointer, result);
}

/* ---- The interceptor ---- */

/* An allocator may free a block from a callback, such as Turbo Pascal's HeapError. */
static void enter_nested(const heap_call *call)
{
    checker *c = call->c;
    if (!c->is_checking || call->role != ALLOCATOR_FREE || call->block == 0 ||
        call->block == c->state->resizing[call->level == LEVEL_POOL])
        return;
    const region *r = live_block(c, call->level, call->block);
    if (r != NULL)
        regions_bury(c, r, REGION_FREED, checker_stack(c, false));
}

static bool is_request(const heap_call *call)
{
    return call->role <= ALLOCATOR_EXPAND && call->size != 0;
}

/* Turbo Pascal's GetMem has no result that means failure. */
static bool fails_on_purpose(const heap_call *call)
{
    return is_request(call) && call->role != ALLOCATOR_EXPAND &&
           call->function->heap != ALLOCATOR_PASCAL && checker_inside(call->c, IN_POOL) == 0 &&
           scarcity_fails(call->c, EMU16_LEVEL_MALLOC);
}

static bool releases_first(const heap_call *call)
{
    const bool wants_truth = call->role == ALLOCATOR_UPKEEP || call->role == ALLOCATOR_RELEASE ||
                             call->role == ALLOCATOR_SYSTEM || call->c->state->must_release;
    return (wants_truth || call->role <= ALLOCATOR_FREE) &&
           hold_release_one(call->c, call->function, wants_truth ? HOLD_NOTHING : call->size,
                            call->activation);
}

static void enter_checked(heap_call *call)
{
    checker *c = call->c;
    check_state *state = checker_edit(c);
    state->is_resumed = releases_first(call);
    if (state->is_resumed)
        return;
    const bool has_failed = state->must_release;
    state->must_release = false;
    state->resizing[call->level == LEVEL_POOL] = 0;
    if (call->role > ALLOCATOR_MEASURE && call->role != ALLOCATOR_RELEASE &&
        call->role != ALLOCATOR_BREAK)
        return;
    call->activation->note[NOTE_COURSE] = COURSE_PLAIN;
    call->activation->note[NOTE_STACK] = checker_stack(c, false);

    /* The user's free may be a mere wrapper, which also takes what malloc has given. */
    if (call->block == 0 ||
        (call->level == LEVEL_POOL &&
         catalog_at(&c->catalog, LEVEL_POOL, location_of(c, call->block)) == NULL &&
         live_block(c, LEVEL_HEAP, call->block) != NULL))
        return;
    if (call->role == ALLOCATOR_FREE && call->function->family == ALLOCATOR_HANDLE)
        enter_handle_free(call);
    else if (call->role == ALLOCATOR_FREE)
        enter_free(call);
    else if (call->role == ALLOCATOR_RESIZE || call->role == ALLOCATOR_EXPAND)
        enter_resize(call, !has_failed);
}

emu16_status heap_enter(void *context, emu16_activation *activation)
{
    checker *c = context;
    heap_call call = describe(c, activation);
    if (call.role >= ALLOCATOR_NEW) {
        checker_edit(c)->operator_word = (uint16_t)activation->arguments[0];
    } else if (c->is_releasing ||
               checker_inside(c, call.level == LEVEL_POOL ? IN_ANY_ALLOCATOR : IN_HEAP) != 0) {
        enter_nested(&call);
    } else if (!c->state->is_resumed && fails_on_purpose(&call)) {
        activation->skip = true;
        allocator_fail(call.function, activation);
    } else if (c->is_checking && !c->state->is_full) {
        checker_edit(c)->was_refused = false;
        enter_checked(&call);
    }
    return EMU16_OK;
}

/* A program that asks may use all that it is told it has. */
static void leave_measure(const heap_call *call)
{
    const region *r = live_block(call->c, call->level, call->block);
    const uint32_t usable = call->activation->result.u16;
    const region *upper =
        r != NULL ? catalog_after(&call->c->catalog, r->level, r->start + 1) : NULL;
    if (r == NULL || usable <= r->size ||
        (upper != NULL && upper->state == REGION_LIVE && upper->start < r->start + usable))
        return;
    const bool was_counted = r->queue != 0;
    hold_uncount(call->c, r);
    regions_resize(call->c, r, usable, usable);
    if (was_counted)
        hold_count(call->c, r, 0);
}

emu16_status heap_leave(void *context, emu16_activation *activation)
{
    checker *c = context;
    if (activation->note[NOTE_COURSE] == COURSE_IGNORED)
        return EMU16_OK;
    const heap_call call = describe(c, activation);
    const emu16_far result = allocator_result(c->m, call.function, activation);
    if (call.role == ALLOCATOR_RELEASE) {
        release_from(&call);
    } else if (call.function->family == ALLOCATOR_HANDLE) {
        leave_handle(&call);
    } else if (call.role == ALLOCATOR_MEASURE) {
        leave_measure(&call);
    } else if (call.role == ALLOCATOR_BREAK) {
        if ((int16_t)call.size > 0 && emu16_offset_of(result) != UINT16_MAX && c->is_dos)
            add_block(&call, result, 0);
    } else if (result == 0 && is_request(&call)) {
        activation->again =
            !c->state->was_refused &&
            (hold_is_holding(c, call.function) || activation->note[NOTE_COURSE] == COURSE_MOVING);
        checker_edit(c)->is_resumed = checker_edit(c)->must_release = activation->again;
    } else if (allocator_frees_for_zero(call.function) ||
               (result != 0 && (call.role == ALLOCATOR_RESIZE || call.role == ALLOCATOR_EXPAND))) {
        leave_resize(&call, result);
    } else if (result != 0) {
        add_block(&call, result, 0);
    }
    return EMU16_OK;
}
