/* KERNEL's Local functions. They work on the heap in the caller's DS. */
#include "os/win16/blocks.h"
#include "os/win16/loader.h"
#include "os/win16/local.h"

typedef struct local_block {
    uint16_t handle; /* 0 if the guest's was not valid */
    uint16_t arena;  /* 0 while discarded */
    bool is_moveable;
} local_block;

static local_block find_block(local_job *job, uint16_t handle)
{
    local_heap *heap = &job->heap;
    local_block block = {.handle = handle, .is_moveable = is_moveable_offset(handle)};
    if ((handle & 3) == 0) {
        block.arena = arena_of_data(heap, handle);
    } else if (block.is_moveable && handle > heap->first && handle < heap->last &&
               heap_word(heap, handle + HANDLE_STATE) != HANDLE_FREE) {
        uint16_t data = heap_word(heap, handle);
        if (data == 0 && heap_has_handle(heap, handle))
            return block;
        block.arena = is_moveable_offset(data) ? arena_of_data(heap, data) : 0;
        if (block.arena != 0 && arena_handle(heap, block.arena) != handle)
            block.arena = 0;
    }
    if (block.arena != 0)
        return block;
    /* An overwritten header makes a valid handle look bad, so the heap is checked for damage. */
    if (handle != 0)
        heap_check(heap);
    return (local_block){0};
}

static uint16_t state_of_block(local_job *job, local_block block)
{
    return block.is_moveable ? heap_word(&job->heap, block.handle + HANDLE_STATE) : 0;
}

static void set_state(local_job *job, local_block block, unsigned state)
{
    if (block.is_moveable)
        heap_set_word(&job->heap, block.handle + HANDLE_STATE, (uint16_t)state);
}

/* Prepares and announces an arena that is new, or that was `old` until now. */
static void deliver(local_job *job, uint16_t arena, uint16_t bytes, emu16_block_place old)
{
    emu16_block_event event = local_event(
        job, arena, old.size ? EMU16_BLOCK_RESIZED : EMU16_BLOCK_ALLOCATED, EMU16_CAUSE_REQUEST);
    event.old_place = old;
    event.requested = bytes;
    bool is_zeroed = job->flags & GMEM_ZEROINIT;
    if ((is_zeroed || job->call->k->is_hostile) && event.place.size > old.size)
        heap_fill(&job->heap, emu16_offset_of(event.place.pointer) + old.size,
                  is_zeroed ? 0 : EMU16_HOSTILE_FILL, event.place.size - old.size);
    local_tell(job, &event);
}

static bool ensure_free_handle(local_job *job)
{
    local_heap *heap = &job->heap;
    if (heap_field(heap, HEAP_FREE_HANDLE) != 0)
        return true;
    uint16_t count = heap_field(heap, HEAP_HANDLE_DELTA);
    uint16_t size = local_arena_size(ARENA_FIXED, 2 + count * HANDLE_SIZE + 2);
    uint16_t arena = count == 0 || size == 0 ? 0 : local_allocate(job, size, ARENA_FIXED);
    if (arena == 0)
        return false;
    uint16_t table = arena + ARENA_FIXED_HEADER;
    heap_set_word(heap, table, count);
    heap_set_word(heap, table + 2 + count * HANDLE_SIZE, heap_field(heap, HEAP_TABLES));
    heap_set_field(heap, HEAP_TABLES, table);
    while (count-- > 0)
        heap_return_handle(heap, (uint16_t)(table + 2 + count * HANDLE_SIZE), 0);
    return true;
}

static uint16_t discard_level(uint16_t flags)
{
    return (flags & LMEM_DISCARDABLE) >> 8;
}

static uint32_t allocate(local_job *job)
{
    job->flags = word_argument(job->call, 0);
    uint16_t bytes = word_argument(job->call, 1);
    arena_type type = job->flags & GMEM_MOVEABLE ? ARENA_MOVEABLE : ARENA_FIXED;
    uint16_t size = local_arena_size(type, bytes);
    if (size == 0 || (bytes == 0 && type == ARENA_FIXED) || !call_is_granted(job->call, bytes))
        return 0;
    local_stir(job);
    if (type == ARENA_MOVEABLE && !ensure_free_handle(job))
        return 0;
    uint16_t arena = bytes == 0 ? 0 : local_allocate(job, size, type);
    if (bytes != 0 && arena == 0)
        return 0;

    uint16_t handle = arena + ARENA_FIXED_HEADER;
    if (type == ARENA_MOVEABLE) {
        handle = heap_take_handle(&job->heap);
        heap_set_word(&job->heap, handle, 0);
        heap_set_word(&job->heap, handle + HANDLE_STATE,
                      discard_level(job->flags) | (arena == 0 ? HANDLE_DISCARDED : 0));
        if (arena == 0)
            return handle;
        local_bind(job, arena, handle);
    }
    deliver(job, arena, bytes, (emu16_block_place){0});
    return handle;
}

/* LocalReAlloc to size 0. */
static uint16_t empty(local_job *job, local_block block)
{
    if (!(job->flags & GMEM_MOVEABLE) || state_of_block(job, block) >= HANDLE_ONE_LOCK)
        return 0;
    if (!block.is_moveable) {
        local_free(job, block.arena);
        return 0;
    }
    if (block.arena != 0)
        local_discard(job, block.arena, EMU16_CAUSE_REQUEST);
    return block.handle;
}

static uint16_t resize(local_job *job, local_block block, uint16_t bytes)
{
    local_heap *heap = &job->heap;
    uint16_t size = local_arena_size(block.is_moveable ? ARENA_MOVEABLE : ARENA_FIXED, bytes);
    uint16_t old_size = block.arena == 0 ? 0 : arena_size(heap, block.arena);
    if (size == 0 || (size > old_size && !call_is_granted(job->call, bytes)))
        return 0;
    job->pinned = block.arena;
    local_stir(job);

    uint16_t state = state_of_block(job, block);
    bool may_move = (job->flags & GMEM_MOVEABLE) || (block.is_moveable && state < HANDLE_ONE_LOCK);
    emu16_block_place old = block.arena ? local_place(heap, block.arena) : (emu16_block_place){0};
    uint16_t arena = block.arena == 0 ? local_allocate(job, size, ARENA_MOVEABLE)
                                      : local_resize(job, block.arena, size, may_move);
    if (arena == 0)
        return 0;
    if (block.arena != 0) /* the segment may have moved meanwhile */
        old.address = heap->base + emu16_offset_of(old.pointer);
    if (block.is_moveable)
        local_bind(job, arena, block.handle);
    set_state(job, block, state & ~HANDLE_DISCARDED);
    deliver(job, arena, bytes, old);
    return block.is_moveable ? block.handle : arena + ARENA_FIXED_HEADER;
}

static uint32_t reallocate(local_job *job, local_block block)
{
    uint16_t bytes = word_argument(job->call, 1);
    job->flags = word_argument(job->call, 2);
    if (!(job->flags & GMEM_MODIFY))
        return bytes == 0 ? empty(job, block) : resize(job, block, bytes);
    set_state(job, block,
              (state_of_block(job, block) & ~HANDLE_DISCARDABLE) | discard_level(job->flags));
    return block.handle;
}

static uint32_t release(local_job *job, local_block block)
{
    if (block.arena != 0)
        local_free(job, block.arena);
    else
        local_free_handle(job, block.handle);
    return 0;
}

static void tell_use(const kernel_call *call, emu16_handle_use use, emu16_far pointer)
{
    machine_note_handle(call->k->m, &(emu16_handle_event){.use = use,
                                                          .source = EMU16_FROM_LOCAL_HEAP,
                                                          .handle = word_argument(call, 0),
                                                          .is_counted = true,
                                                          .pointer = pointer,
                                                          .function = call->service->name});
}

static uint32_t lock(local_job *job, local_block block)
{
    if (block.arena == 0)
        return 0;
    uint16_t state = state_of_block(job, block);
    if (state / HANDLE_ONE_LOCK < UINT8_MAX - 1)
        set_state(job, block, state + HANDLE_ONE_LOCK);
    const emu16_far pointer = local_place(&job->heap, block.arena).pointer;
    if (block.is_moveable && state < HANDLE_ONE_LOCK)
        tell_use(job->call, EMU16_HANDLE_LOCKED, pointer);
    return emu16_offset_of(pointer);
}

static uint32_t unlock(local_job *job, local_block block)
{
    uint16_t state = state_of_block(job, block);
    if (block.is_moveable && block.arena != 0 && state < 2 * HANDLE_ONE_LOCK)
        tell_use(job->call,
                 state < HANDLE_ONE_LOCK ? EMU16_HANDLE_NOT_LOCKED : EMU16_HANDLE_UNLOCKED,
                 local_place(&job->heap, block.arena).pointer);
    if (state >= HANDLE_ONE_LOCK)
        set_state(job, block, state - HANDLE_ONE_LOCK);
    return state_of_block(job, block) / HANDLE_ONE_LOCK;
}

static uint32_t size_of(local_job *job, local_block block)
{
    if (block.arena == 0)
        return 0;
    emu16_block_event event =
        local_event(job, block.arena, EMU16_BLOCK_MEASURED, EMU16_CAUSE_REQUEST);
    local_tell(job, &event);
    return event.place.size;
}

static uint32_t flags_of(local_job *job, local_block block)
{
    return __builtin_bswap16(state_of_block(job, block));
}

static uint32_t handle_of(local_job *job)
{
    uint16_t data = word_argument(job->call, 0);
    uint16_t arena = arena_of_data(&job->heap, data);
    if (arena == 0)
        return 0;
    return is_moveable_offset(data) ? arena_handle(&job->heap, arena) : data;
}

static uint32_t compact(local_job *job)
{
    uint16_t bytes = word_argument(job->call, 0);
    /* 0 asks only how much could be had. */
    job->flags = bytes == 0 ? GMEM_NODISCARD : 0;
    local_stir(job);
    uint16_t largest = local_compact(job, bytes == 0 ? SEGMENT_SIZE : bytes + ARENA_FIXED_HEADER);
    return largest == 0 ? 0 : largest - ARENA_FIXED_HEADER;
}

static uint32_t heap_size(local_job *job)
{
    return job->heap.last - job->heap.first;
}

static uint32_t count_free(local_job *job)
{
    return local_free_bytes(&job->heap);
}

static uint32_t shrink(local_job *job)
{
    local_shrink(job, word_argument(job->call, 1));
    return heap_size(job);
}

static uint32_t heap_spaces(local_job *job)
{
    return heap_size(job) << 16 | count_free(job);
}

static uint32_t exchange_notify(local_job *job)
{
    local_heap *heap = &job->heap;
    emu16_far old = local_notify_function(heap);
    heap_set_field(heap, HEAP_NOTIFY_OFFSET, emu16_offset_of(job->call->arguments[0]));
    heap_set_field(heap, HEAP_NOTIFY_SEGMENT, emu16_segment_of(job->call->arguments[0]));
    return old;
}

static uint32_t exchange_handle_delta(local_job *job)
{
    if (word_argument(job->call, 0) != 0)
        heap_set_field(&job->heap, HEAP_HANDLE_DELTA, word_argument(job->call, 0));
    return heap_field(&job->heap, HEAP_HANDLE_DELTA);
}

/* ---- The entry points ---- */

/* Selector 0 means DS. */
static uint32_t on_segment(kernel_call *call, uint16_t selector, uint32_t (*work)(local_job *))
{
    local_job job;
    bool is_open = local_open(&job, call, selector == 0 ? call->registers->ds : selector);
    return local_close(&job, is_open ? work(&job) : 0);
}

static uint32_t on_heap(kernel_call *call)
{
    return on_segment(call, 0, call->service->on_heap);
}

/* The first argument is a handle. If it is not valid, LocalFree returns it and the others 0. */
static uint32_t on_block(kernel_call *call)
{
    const uint32_t refusal = call->service->traits & FREES ? word_argument(call, 0) : 0;
    local_job job;
    local_block block = {0};
    if (local_open(&job, call, call->registers->ds))
        block = find_block(&job, word_argument(call, 0));
    if (block.handle == 0 && word_argument(call, 0) != 0 && refusal == 0 && job.heap.damage == NULL)
        tell_use(call, EMU16_HANDLE_INVALID,
                 emu16_make_far(call->registers->ds, word_argument(call, 0)));
    return local_close(&job, block.handle != 0 ? call->service->on_local(&job, block) : refusal);
}

static uint32_t serve_init(kernel_call *call)
{
    uint16_t selector = word_argument(call, 0) ? word_argument(call, 0) : call->registers->ds;
    return local_init(call->k, selector, word_argument(call, 1), word_argument(call, 2));
}

static uint32_t serve_shrink(kernel_call *call)
{
    return on_segment(call, word_argument(call, 0), shrink);
}

static uint32_t serve_heap_spaces(kernel_call *call)
{
    const win16_module *module = module_of_handle(call->k, word_argument(call, 0));
    return module && module->data_segment ? on_segment(call, module->data_segment, heap_spaces) : 0;
}

const service local_services[] = {
    {4, "LocalInit", "www:w", serve_init, .traits = CLOBBERS | ALSO_IN_CX | ZERO_FAILS},
    {5, "LocalAlloc", "ww:w", on_heap, CLOBBERS | ALSO_IN_CX | ZERO_FAILS | ALLOCATES | IS_LOCAL,
     .on_heap = allocate},
    {6, "LocalReAlloc", "www:w", on_block,
     CLOBBERS | ALSO_IN_CX | ZERO_FAILS | ALLOCATES | IS_LOCAL, .on_local = reallocate},
    {7, "LocalFree", "w:w", on_block, CLOBBERS | NONZERO_FAILS | FREES | IS_LOCAL,
     .on_local = release},
    {8, "LocalLock", "w:w", on_block, CLOBBERS | ALSO_IN_CX | ZERO_FAILS, .on_local = lock},
    {9, "LocalUnlock", "w:w", on_block, CLOBBERS, .on_local = unlock},
    {10, "LocalSize", "w:w", on_block, CLOBBERS | ZERO_FAILS, .on_local = size_of},
    {11, "LocalHandle", "w:w", on_heap, CLOBBERS | ZERO_FAILS, .on_heap = handle_of},
    {12, "LocalFlags", "w:w", on_block, CLOBBERS, .on_local = flags_of},
    {13, "LocalCompact", "w:w", on_heap, CLOBBERS, .on_heap = compact},
    {14, "LocalNotify", "p:p", on_heap, .on_heap = exchange_notify},
    {121, "LocalShrink", "ww:w", serve_shrink, .traits = CLOBBERS},
    {138, "GetHeapSpaces", "w:d", serve_heap_spaces, .traits = ZERO_FAILS},
    {161, "LocalCountFree", ":w", on_heap, .on_heap = count_free},
    {162, "LocalHeapSize", ":w", on_heap, .on_heap = heap_size},
    {310, "LocalHandleDelta", "w:w", on_heap, .on_heap = exchange_handle_delta},
    {0}};
