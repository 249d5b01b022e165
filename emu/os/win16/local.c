#include "os/win16/local.h"

#include "os/win16/blocks.h"
#include "os/win16/callbacks.h"

/* What a LocalNotify function is told. */
enum notice {
    LN_OUTOFMEM,
    LN_MOVE,
    LN_DISCARD
};

typedef struct notice_frame {
    enum notice notice; /* the last one that was sent */
    uint16_t offered;   /* the last arena that was offered for discarding */
} notice_frame;

/* A heap that ends this near the end of its segment may grow with it. */
#define END_SLACK 64U

bool local_init(kernel *k, uint16_t selector, uint16_t start, uint16_t end)
{
    local_heap heap = {0};
    if (!heap_attach(&heap, k->m, selector))
        return false;
    uint32_t top = smaller(heap.size, UINT16_MAX) - 1;
    bool is_made = start != 0 ? heap_format(&heap, start, end)
                              : heap_format(&heap, top - smaller(end, top), top);
    uint16_t block = block_find(k, selector);
    if (is_made && block != 0) {
        edit_entry(k, block)->has_local_heap = true;
        if (block_counts_locks(entry_of(k, block)))
            block_lock(k, block);
    }
    return is_made;
}

bool local_open(local_job *job, kernel_call *call, uint16_t selector)
{
    *job = (local_job){.call = call};
    return heap_attach(&job->heap, call->k->m, selector) &&
           heap_open(&job->heap, entry_of(call->k, selector)->has_local_heap);
}

uint32_t local_close(local_job *job, uint32_t result)
{
    const local_heap *heap = &job->heap;
    kernel_call *call = job->call;
    if (heap->damage != NULL) {
        call_ok(call,
                machine_fail(heap->m, EMU16_DAMAGED,
                             "the local heap is damaged at %04X:%04X: %s; found by %s, called "
                             "from %s",
                             heap->selector, heap->damage_at, heap->damage, call->service->name,
                             emu16_label_of(heap->m, call->caller).text));
        machine_error(heap->m)->fault.access = emu16_make_far(heap->selector, heap->damage_at);
    }
    return result;
}

static bool is_interrupted(const local_job *job)
{
    return job->heap.damage != NULL || job->call->is_diverted || job->call->status != EMU16_OK;
}

/* ---- Telling the host and the guest ---- */

emu16_block_place local_place(local_heap *heap, uint16_t arena)
{
    uint16_t header = arena_header_size(arena_type_of(heap, arena));
    return (emu16_block_place){emu16_make_far(heap->selector, arena + header),
                               heap->base + arena + header, arena_size(heap, arena) - header};
}

emu16_block_event local_event(local_job *job, uint16_t arena, emu16_block_change change,
                              emu16_block_cause cause)
{
    local_heap *heap = &job->heap;
    emu16_block_event event = block_event(job->call->k, heap->selector, change, cause);
    event.source = EMU16_FROM_LOCAL_HEAP;
    event.is_moveable = false;
    event.function = "LocalFree";
    event.place = local_place(heap, arena);
    event.handle = emu16_offset_of(event.place.pointer);
    event.locks = 0;
    if (arena_type_of(heap, arena) == ARENA_MOVEABLE) {
        event.handle = arena_handle(heap, arena);
        event.locks = heap_word(heap, event.handle + HANDLE_STATE) / HANDLE_ONE_LOCK;
    }
    return event;
}

void local_tell(local_job *job, emu16_block_event *event)
{
    if (job->heap.damage == NULL)
        machine_note_block(job->call->k->m, event);
}

emu16_far local_notify_function(local_heap *heap)
{
    return emu16_make_far(heap_field(heap, HEAP_NOTIFY_SEGMENT),
                          heap_field(heap, HEAP_NOTIFY_OFFSET));
}

/* False if the heap has no LocalNotify function. */
static bool notify(local_job *job, enum notice notice, uint16_t handle, uint16_t detail)
{
    emu16_far function = local_notify_function(&job->heap);
    if (function == 0 || is_interrupted(job))
        return false;
    CALL_FRAME(job->call, notice_frame)->notice = notice;
    CALL_BACK(job->call, function, (uint16_t)notice, handle, detail);
    return true;
}

static bool was_answered(const local_job *job, enum notice notice)
{
    return job->call->is_resumed && CALL_FRAME(job->call, notice_frame)->notice == notice;
}

/* ---- Placing ---- */

uint16_t local_arena_size(arena_type type, uint32_t bytes)
{
    uint32_t size = larger((arena_header_size(type) + bytes + 3) & ~3U, ARENA_SMALLEST);
    return size < SEGMENT_SIZE ? (uint16_t)size : 0;
}

/* The highest free arena that is big enough and lies between two offsets, or 0. */
static uint16_t highest_fit(local_heap *heap, uint16_t size, uint16_t above, uint16_t below)
{
    for (uint16_t arena = heap->last; (arena = arena_previous_free(heap, arena)) > above;) {
        if (arena < below && arena_free_size(heap, arena) >= size)
            return arena;
    }
    return 0;
}

static uint16_t lowest_fit(local_heap *heap, uint16_t size)
{
    for (uint16_t arena = heap->first; (arena = arena_next_free(heap, arena)) != heap->last;) {
        if (arena_free_size(heap, arena) >= size)
            return arena;
    }
    return 0;
}

static uint16_t find_fit(local_heap *heap, uint16_t size, arena_type type)
{
    return type == ARENA_MOVEABLE ? highest_fit(heap, size, heap->first, heap->last)
                                  : lowest_fit(heap, size);
}

uint32_t local_free_bytes(local_heap *heap)
{
    uint32_t bytes = 0;
    for (uint16_t arena = heap->first; (arena = arena_next_free(heap, arena)) != heap->last;)
        bytes += arena_free_size(heap, arena);
    return bytes;
}

void local_bind(local_job *job, uint16_t arena, uint16_t handle)
{
    heap_set_word(&job->heap, arena + ARENA_FIXED_HEADER, handle);
    heap_set_word(&job->heap, handle, arena + ARENA_MOVEABLE_HEADER);
}

static void vacate(local_job *job, uint16_t arena)
{
    local_heap *heap = &job->heap;
    if (job->call->k->is_hostile)
        heap_fill(heap, arena + ARENA_FIXED_HEADER, EMU16_HOSTILE_FILL,
                  arena_size(heap, arena) - ARENA_FIXED_HEADER);
    if (job->call->k->delays_reuse)
        vacated_note(job->call->k, heap, arena);
    arena_release(heap, arena);
}

/* Fills a new arena from an old one, frees that, and returns the new. The handle is not updated. */
static uint16_t transplant(local_job *job, uint16_t arena, uint16_t copy)
{
    local_heap *heap = &job->heap;
    heap_copy(heap, copy + ARENA_FIXED_HEADER, arena + ARENA_FIXED_HEADER,
              arena_size(heap, arena) - ARENA_FIXED_HEADER);
    vacate(job, arena);
    return copy;
}

void local_free_handle(local_job *job, uint16_t handle)
{
    heap_return_handle(&job->heap, handle, job->call->k->delays_reuse ? VACATED_COUNT : 0);
}

void local_free(local_job *job, uint16_t arena)
{
    emu16_block_event event = local_event(job, arena, EMU16_BLOCK_LOCKED_FREE, EMU16_CAUSE_REQUEST);
    if (event.locks != 0)
        local_tell(job, &event);
    event.change = EMU16_BLOCK_FREED;
    local_tell(job, &event);
    if (arena_type_of(&job->heap, arena) == ARENA_MOVEABLE)
        local_free_handle(job, event.handle);
    vacate(job, arena);
}

void local_discard(local_job *job, uint16_t arena, emu16_block_cause cause)
{
    local_heap *heap = &job->heap;
    emu16_block_event event = local_event(job, arena, EMU16_BLOCK_DISCARDED, cause);
    local_tell(job, &event);
    uint32_t state = event.handle + HANDLE_STATE;
    heap_set_word(heap, event.handle, 0);
    heap_set_word(heap, state, heap_word(heap, state) | HANDLE_DISCARDED);
    vacate(job, arena);
}

/* ---- Making room ---- */

static uint16_t handle_state(local_heap *heap, uint16_t arena)
{
    return heap_word(heap, arena_handle(heap, arena) + HANDLE_STATE);
}

/* Whether KERNEL may move or discard the block. */
static bool is_unlocked(local_job *job, uint16_t arena)
{
    local_heap *heap = &job->heap;
    return arena != job->pinned && arena_type_of(heap, arena) == ARENA_MOVEABLE &&
           handle_state(heap, arena) < HANDLE_ONE_LOCK && heap->damage == NULL;
}

typedef enum move_kind {
    MOVE_INTO, /* the given free arena */
    MOVE_UP,
    MOVE_DOWN
} move_kind;

static uint16_t move(local_job *job, uint16_t arena, move_kind kind, uint16_t fit,
                     emu16_block_cause cause)
{
    local_heap *heap = &job->heap;
    emu16_block_event event = local_event(job, arena, EMU16_BLOCK_MOVED, cause);
    uint16_t size = arena_size(heap, arena);
    if (kind == MOVE_INTO) {
        arena = transplant(job, arena, arena_claim(heap, fit, size, ARENA_MOVEABLE));
    } else if (kind == MOVE_UP) {
        arena = arena_slide_up(heap, arena);
    } else {
        arena = arena_absorb_previous(heap, arena);
        arena_trim(heap, arena, size);
    }
    local_bind(job, arena, event.handle);
    event.old_place = event.place;
    event.place = local_place(heap, arena);
    local_tell(job, &event);
    if (cause != EMU16_CAUSE_HOSTILE)
        notify(job, LN_MOVE, event.handle, emu16_offset_of(event.old_place.pointer));
    return arena;
}

static bool may_rearrange(local_job *job)
{
    return !(job->flags & GMEM_NOCOMPACT) && heap_field(&job->heap, HEAP_FREEZE) == 0 &&
           heap_field(&job->heap, HEAP_TABLES) != 0;
}

/* Moves each unlocked moveable block as high as it will go. True if any moved. */
static bool compact(local_job *job)
{
    local_heap *heap = &job->heap;
    bool has_moved = false;
    uint16_t arena = arena_previous(heap, heap->last);
    while (arena != heap->first && !is_interrupted(job)) {
        /* A move merges the free arena below, but leaves its start where it is. */
        uint16_t below = arena_previous(heap, arena);
        if (is_unlocked(job, arena)) {
            uint16_t next = arena_next(heap, arena);
            uint16_t fit = highest_fit(heap, arena_size(heap, arena), next, heap->last);
            if (fit != 0 || arena_free_size(heap, next) != 0) {
                move(job, arena, fit != 0 ? MOVE_INTO : MOVE_UP, fit, EMU16_CAUSE_COMPACTION);
                has_moved = true;
            }
        }
        arena = below;
    }
    return has_moved;
}

/* True if the block may be discarded. False if LocalNotify refused, or is about to be asked. */
static bool consents(local_job *job, uint16_t arena, uint16_t level)
{
    kernel_call *call = job->call;
    notice_frame *frame = CALL_FRAME(call, notice_frame);
    if (was_answered(job, LN_DISCARD) && arena == frame->offered)
        return word_answer(call) != 0;
    if (frame->offered != 0 && arena >= frame->offered)
        return false;
    uint16_t offered = frame->offered;
    frame->offered = arena;
    if (notify(job, LN_DISCARD, arena_handle(&job->heap, arena), level))
        return false;
    frame->offered = offered;
    return true;
}

/* Discards from the top, at least one block, until `bytes` are free. False if it found none. */
static bool discard(local_job *job, uint32_t bytes, emu16_block_cause cause)
{
    local_heap *heap = &job->heap;
    uint32_t free_bytes = local_free_bytes(heap);
    bool has_discarded = false;
    uint16_t arena = arena_previous(heap, heap->last);
    while (arena != heap->first && !is_interrupted(job) &&
           !(has_discarded && free_bytes >= bytes)) {
        uint16_t below = arena_previous(heap, arena);
        uint16_t level =
            is_unlocked(job, arena) ? handle_state(heap, arena) & HANDLE_DISCARDABLE : 0;
        if (level != 0 && consents(job, arena, level)) {
            free_bytes += arena_size(heap, arena);
            local_discard(job, arena, cause);
            has_discarded = true;
        }
        arena = below;
    }
    return has_discarded;
}

static bool rearrange(local_job *job, uint32_t size)
{
    return may_rearrange(job) && (compact(job) || (!(job->flags & GMEM_NODISCARD) &&
                                                   discard(job, size, EMU16_CAUSE_COMPACTION)));
}

/* The heap's block, if the heap is at its end and KERNEL may resize it; otherwise 0. */
static uint16_t resizable_block(const local_job *job)
{
    const local_heap *heap = &job->heap;
    uint16_t selector = block_find(job->call->k, heap->selector);
    const ldt_entry *block = entry_of(job->call->k, selector);
    bool is_resizable = selector != 0 && !block->is_fixed && block->page_locks == 0 &&
                        block->store == heap->base && block->size == heap->size &&
                        heap->last + END_SLACK >= heap->size;
    return is_resizable ? selector : 0;
}

static bool resize_segment(local_job *job, uint16_t selector, uint32_t size)
{
    kernel *k = job->call->k;
    return block_resize(k, selector, size, 0, EMU16_CAUSE_COMPACTION) != 0 &&
           heap_attach(&job->heap, k->m, selector);
}

/* Grows the segment to fit an arena of `size`. False if `least` bytes could never be free. */
static bool grow(local_job *job, uint32_t size, uint16_t least)
{
    kernel *k = job->call->k;
    local_heap *heap = &job->heap;
    uint16_t selector = resizable_block(job);
    /* Standard mode rounds a larger block up to two tiles. */
    uint32_t largest = k->is_standard ? SEGMENT_SIZE - STANDARD_MODE_HEADER : SEGMENT_SIZE;
    uint32_t end = heap->last + ARENA_SMALLEST;
    if (selector == 0 || end + ARENA_SMALLEST > largest ||
        local_free_bytes(heap) + (largest - end) < least)
        return false;

    uint32_t missing =
        size - smaller(size, arena_free_size(heap, arena_previous(heap, heap->last)));
    uint32_t needed = larger(smaller(end + larger(missing, ARENA_SMALLEST), largest), heap->size);
    uint32_t wanted = smaller(needed + heap_field(heap, HEAP_EXTRA), largest);
    if (!(job->flags & (GMEM_NOCOMPACT | GMEM_NODISCARD)))
        blocks_make_room(k, needed - heap->size, selector);
    if (!resize_segment(job, selector, wanted) && !resize_segment(job, selector, needed))
        return false;
    heap_move_end(heap, (uint16_t)(heap->size - ARENA_SMALLEST));
    return true;
}

/* Compacts, discards or grows once, to make an arena of `size`. False if none can be done. */
static bool make_room(local_job *job, uint16_t size, uint16_t least, bool may_grow)
{
    bool is_changed = rearrange(job, least);
    if (!is_changed && may_grow && !is_interrupted(job)) {
        /* A LocalNotify function takes over the growing of the heap. */
        bool has_given_up = was_answered(job, LN_OUTOFMEM) && word_answer(job->call) == 0;
        is_changed = !has_given_up && !notify(job, LN_OUTOFMEM, 0, size) && grow(job, size, least);
    }
    return is_changed && !is_interrupted(job);
}

/* Avoids freed places, up to an eighth of the heap's possible room. It may grow the heap. */
static uint16_t claim_clear(local_job *job, uint16_t size, arena_type type)
{
    const kernel *k = job->call->k;
    local_heap *heap = &job->heap;
    bool may_grow = resizable_block(job) != 0 && local_notify_function(heap) == 0;
    uint32_t avoided = (local_free_bytes(heap) + (may_grow ? SEGMENT_SIZE - heap->size : 0)) / 8;
    uint16_t arena = vacated_claim_clear(k, heap, size, type, avoided);
    if (arena != 0 || !may_grow)
        return arena;
    uint32_t tail = arena_free_size(heap, arena_previous(heap, heap->last));
    uint32_t gaps = 2 * vacated_gap_after(k, SEGMENT_SIZE, avoided);
    return grow(job, tail + size + gaps, size) ? vacated_claim_clear(k, heap, size, type, avoided)
                                               : 0;
}

/* A new arena from what is free now, or 0. */
static uint16_t claim(local_job *job, uint16_t size, arena_type type)
{
    local_heap *heap = &job->heap;
    if (job->call->k->delays_reuse && find_fit(heap, size, type) != 0) {
        uint16_t arena = claim_clear(job, size, type);
        if (arena != 0)
            return arena;
    }
    uint16_t fit = find_fit(heap, size, type);
    return fit == 0 ? 0 : arena_claim(heap, fit, size, type);
}

uint16_t local_allocate(local_job *job, uint16_t size, arena_type type)
{
    do {
        uint16_t arena = claim(job, size, type);
        if (arena != 0)
            return arena;
    } while (make_room(job, size, size, true));
    return 0;
}

static uint16_t try_resize(local_job *job, uint16_t arena, uint16_t size, bool may_move)
{
    local_heap *heap = &job->heap;
    uint32_t own = arena_size(heap, arena);
    uint32_t after = arena_free_size(heap, arena_next(heap, arena));
    if (own + after < size) {
        uint16_t copy = may_move ? claim(job, size, arena_type_of(heap, arena)) : 0;
        if (copy != 0)
            return transplant(job, arena, copy);
        if (!may_move || arena_free_size(heap, arena_previous(heap, arena)) + own + after < size)
            return 0;
        arena = arena_absorb_previous(heap, arena);
    }
    if (after != 0 && own < size)
        arena_absorb_next(heap, arena);
    arena_trim(heap, arena, size);
    return arena;
}

static bool is_topmost(local_heap *heap, uint16_t arena)
{
    uint16_t next = arena_next(heap, arena);
    return next + arena_free_size(heap, next) == heap->last;
}

uint16_t local_resize(local_job *job, uint16_t arena, uint16_t size, bool may_move)
{
    local_heap *heap = &job->heap;
    for (;;) {
        uint16_t resized = try_resize(job, arena, size, may_move);
        if (resized != 0)
            return resized;
        uint16_t growth = size - arena_size(heap, arena);
        bool is_top = is_topmost(heap, arena);
        if (!make_room(job, is_top ? growth : size, growth, is_top || may_move))
            return 0;
    }
}

static uint16_t largest_free(local_heap *heap)
{
    uint32_t largest = 0;
    for (uint16_t arena = heap->first; (arena = arena_next_free(heap, arena)) != heap->last;)
        largest = larger(largest, arena_free_size(heap, arena));
    return (uint16_t)largest;
}

uint16_t local_compact(local_job *job, uint32_t size)
{
    while (largest_free(&job->heap) < size && rearrange(job, size) && !is_interrupted(job))
        continue;
    return largest_free(&job->heap);
}

void local_shrink(local_job *job, uint16_t size)
{
    local_heap *heap = &job->heap;
    uint16_t selector = resizable_block(job);
    if (selector == 0)
        return;
    for (uint16_t arena = heap->first; may_rearrange(job) && !is_interrupted(job) &&
                                       (arena = arena_next(heap, arena)) != heap->last;) {
        if (is_unlocked(job, arena) && arena_free_size(heap, arena_previous(heap, arena)) != 0)
            arena = move(job, arena, MOVE_DOWN, 0, EMU16_CAUSE_COMPACTION);
    }
    uint16_t tail = arena_previous(heap, heap->last);
    uint32_t least = heap->first + larger(size, heap_field(heap, HEAP_LEAST_SIZE));
    uint32_t end =
        block_round(job->call->k, EMU16_SEGMENT_BLOCK, larger(least, tail + 2 * ARENA_SMALLEST));
    if (is_interrupted(job) || arena_free_size(heap, tail) == 0 || end >= heap->size ||
        end - ARENA_SMALLEST >= heap->last)
        return;
    heap_move_end(heap, (uint16_t)(end - ARENA_SMALLEST));
    resize_segment(job, selector, end);
}

/* ---- Hostile mode ---- */

/* Each move goes lower and then wraps to the top, so that no address is soon reused. */
static void displace(local_job *job, uint16_t arena)
{
    local_heap *heap = &job->heap;
    uint16_t size = arena_size(heap, arena);
    uint16_t fit = highest_fit(heap, size, heap->first, arena);
    if (fit == 0)
        fit = highest_fit(heap, size, arena, heap->last);
    if (fit == 0 && grow(job, size, size))
        fit = highest_fit(heap, size, arena, heap->last);
    if (fit != 0)
        move(job, arena, MOVE_INTO, fit, EMU16_CAUSE_HOSTILE);
}

void local_stir(local_job *job)
{
    local_heap *heap = &job->heap;
    if (!job->call->k->is_hostile || job->call->is_resumed)
        return;
    blocks_stir(job->call->k, job->flags, heap->selector);
    /* A LocalNotify function would have to be told of each move, so its heap is spared. */
    if (!may_rearrange(job) || local_notify_function(heap) != 0 || !heap_check(heap))
        return;
    if (!(job->flags & GMEM_NODISCARD))
        discard(job, UINT32_MAX, EMU16_CAUSE_HOSTILE);
    unsigned count = 0;
    for (uint16_t table = 0; (table = heap_next_table(heap, table, &count)) != 0;) {
        for (unsigned i = 0; i < heap_word(heap, table); i++) {
            uint32_t handle = table + 2 + i * HANDLE_SIZE;
            uint16_t data = heap_word(heap, handle);
            uint16_t arena = (uint16_t)(data - ARENA_MOVEABLE_HEADER);
            if (data != 0 && heap_word(heap, handle + HANDLE_STATE) != HANDLE_FREE &&
                is_unlocked(job, arena))
                displace(job, arena);
        }
    }
}

/* ---- Room for the buffers of a call from the host ---- */

uint16_t local_borrow(emu16 *m, uint16_t segment, uint16_t size)
{
    kernel_call call = {.k = machine_system_state(m)};
    local_job job;
    local_heap *heap = &job.heap;
    const uint16_t needed = local_arena_size(ARENA_FIXED, size);
    if (needed == 0 || !local_open(&job, &call, segment) ||
        (resizable_block(&job) == 0 && needed > local_free_bytes(heap) / 2))
        return 0;
    job.flags = GMEM_NOCOMPACT;
    uint16_t fit = highest_fit(heap, needed, heap->first, heap->last);
    if (fit == 0 && grow(&job, needed, needed))
        fit = highest_fit(heap, needed, heap->first, heap->last);
    if (fit == 0)
        return 0;
    const uint16_t rest = arena_size(heap, fit) - needed;
    const uint16_t at = rest > ARENA_SMALLEST ? fit + rest : fit;
    const uint16_t arena = arena_claim_at(heap, fit, at, needed, ARENA_FIXED);
    return heap->damage == NULL ? arena + ARENA_FIXED_HEADER : 0;
}

void local_give_back(emu16 *m, emu16_far pointer)
{
    local_heap heap = {0};
    if (!heap_attach(&heap, m, emu16_segment_of(pointer)) || !heap_open(&heap, false))
        return;
    const uint16_t arena = arena_of_data(&heap, emu16_offset_of(pointer));
    if (arena != 0)
        arena_release(&heap, arena);
}

bool local_extend_segment(emu16 *m, uint16_t segment, uint32_t size)
{
    kernel *k = machine_system_state(m);
    const uint16_t selector = block_find(k, segment);
    return selector != 0 && block_resize(k, selector, size, 0, EMU16_CAUSE_COMPACTION) != 0;
}

uint16_t local_heap_end(emu16 *m, uint16_t segment)
{
    local_heap heap = {0};
    return heap_attach(&heap, m, segment) && heap_open(&heap, false) ? heap.last : 0;
}

void local_shrink_segment(emu16 *m, uint16_t segment, uint32_t size, uint16_t heap_end)
{
    local_heap heap = {0};
    if (heap_attach(&heap, m, segment) && heap_open(&heap, false) && heap.last != heap_end) {
        const uint16_t tail = arena_previous(&heap, heap.last);
        if (arena_free_size(&heap, tail) == 0 ||
            (tail != heap_end && tail + ARENA_SMALLEST > heap_end))
            return;
        heap_move_end(&heap, heap_end);
    }
    (void)local_extend_segment(m, segment, size);
}
