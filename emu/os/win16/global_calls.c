/* KERNEL's Global functions. */
#include "os/win16/blocks.h"
#include "os/win16/callbacks.h"
#include "os/win16/loader.h"
#include "os/win16/selectors.h"

static uint16_t block_argument(const kernel_call *call)
{
    uint16_t handle = word_argument(call, 0);
    return block_find(call->k, handle == CURRENT_DS ? call->registers->ds : handle);
}

static void tell_use(const kernel_call *call, emu16_handle_use use, uint16_t selector)
{
    machine_note_handle(call->k->m, &(emu16_handle_event){.use = use,
                                                          .handle = word_argument(call, 0),
                                                          .is_counted = block_counts_locks(
                                                              entry_of(call->k, selector)),
                                                          .pointer = emu16_make_far(selector, 0),
                                                          .function = call->service->name});
}

/* Serves a function whose first argument is a block's handle. An invalid handle gives 0. */
static uint32_t on_block(kernel_call *call)
{
    uint16_t selector = block_argument(call);
    if (selector != 0)
        return call->service->on_global(call, selector);
    /* In Windows the handle of a module such as USER is a block's, so it is no mistake here. */
    if (word_argument(call, 0) != 0 && word_argument(call, 0) != CURRENT_DS &&
        system_module_name(word_argument(call, 0)) == NULL)
        tell_use(call, EMU16_HANDLE_INVALID, word_argument(call, 0) | RING_3);
    return 0;
}

static bool is_called_by_library(const kernel_call *call)
{
    const win16_module *caller = module_of_segment(call->k, emu16_segment_of(call->caller));
    return caller != NULL && caller->is_library;
}

static uint16_t owner_for(const kernel_call *call, uint16_t flags)
{
    const win16_module *caller = module_of_segment(call->k, emu16_segment_of(call->caller));
    return (flags & GMEM_DDESHARE) && caller != NULL ? caller->handle
                                                     : state_of(call->k)->current.handle;
}

typedef struct discard_frame {
    uint16_t offered; /* the handle that the GlobalNotify function was asked about */
    uint16_t refusals;
} discard_frame;

/* Acts on what the task's GlobalNotify function has said. */
static void heed_answer(kernel_call *call, discard_frame *frame)
{
    uint16_t selector = block_find(call->k, frame->offered);
    if (word_answer(call) != 0 && selector != 0 && entry_of(call->k, selector)->is_listed) {
        block_discard(call->k, selector, EMU16_CAUSE_COMPACTION);
        return;
    }
    frame->refusals++;
    if (selector != 0)
        block_touch(call->k, selector);
}

/* Discards until `bytes` are free or no block is left. False if it has begun a callback. */
static bool make_room(kernel_call *call, uint32_t bytes, uint16_t flags, uint16_t keep)
{
    kernel *k = call->k;
    discard_frame *frame = CALL_FRAME(call, discard_frame);
    if (call->is_resumed)
        heed_answer(call, frame);
    else
        blocks_stir(k, flags, keep);
    if (flags & (GMEM_NOCOMPACT | GMEM_NODISCARD))
        return true;
    unsigned spared = frame->refusals + (keep != 0 && entry_of(k, keep)->is_listed);
    while (blocks_free_bytes(k) < bytes && state_of(k)->discardable_count > spared) {
        uint16_t victim = blocks_oldest(k, keep);
        if (block_needs_consent(k, victim)) {
            frame->offered = block_handle(k, victim);
            CALL_BACK(call, state_of(k)->current.global_notify, frame->offered);
            return false;
        }
        block_discard(k, victim, EMU16_CAUSE_COMPACTION);
    }
    return true;
}

static uint16_t allocate(kernel_call *call, const block_request *request)
{
    kernel *k = call->k;
    if (request->size > block_largest_size(k) || !call_is_granted(call, request->size) ||
        !make_room(call, block_round(k, request->kind, request->size), request->flags, 0))
        return 0;
    return block_create(k, request);
}

static uint32_t global_alloc(kernel_call *call)
{
    uint16_t flags = word_argument(call, 0);
    bool is_moveable = flags & GMEM_MOVEABLE;
    /* Windows 3.1 keeps only a DLL's blocks fixed. */
    block_request request = {.size = call->arguments[1],
                             .flags = is_moveable ? flags : flags & (uint16_t)~GMEM_DISCARDABLE,
                             .owner = owner_for(call, flags),
                             .kind = EMU16_SEGMENT_BLOCK,
                             .is_fixed = !is_moveable && is_called_by_library(call)};
    return block_handle(call->k, allocate(call, &request));
}

static uint16_t modify(kernel_call *call, uint16_t selector, uint16_t flags)
{
    ldt_entry *block = edit_entry(call->k, selector);
    if (block->kind != EMU16_SEGMENT_BLOCK || block->is_low)
        return selector;
    if (flags & GMEM_MOVEABLE) {
        block->flags |= GMEM_MOVEABLE;
        block->is_fixed = false;
    }
    if (block->flags & GMEM_MOVEABLE)
        block->flags = (block->flags & (uint16_t)~GMEM_DISCARDABLE) | (flags & GMEM_DISCARDABLE);
    if (flags & GMEM_DDESHARE) {
        block->flags |= GMEM_DDESHARE;
        block->owner = owner_for(call, flags);
    }
    block_touch(call->k, selector);
    return selector;
}

static uint16_t discard(kernel *k, uint16_t selector, uint16_t flags)
{
    const ldt_entry *block = entry_of(k, selector);
    if (!(flags & GMEM_MOVEABLE))
        return 0;
    if (block->is_listed)
        block_discard(k, selector, EMU16_CAUSE_REQUEST);
    return block->size == 0 ? selector : 0;
}

static uint16_t resize(kernel_call *call, uint16_t selector, uint32_t size, uint16_t flags)
{
    kernel *k = call->k;
    const ldt_entry *block = entry_of(k, selector);
    if (size > block_largest_size(k) || block->kind == EMU16_SEGMENT_SYSTEM)
        return 0;
    uint32_t rounded = block_round(k, (emu16_segment_kind)block->kind, size);
    uint32_t growth = excess(rounded, block->size);
    /* Windows could grow such a block only if the memory after it happened to be free. */
    bool is_held = block->is_fixed || block->locks != 0 || block->page_locks != 0;
    if (growth != 0 && block->size != 0 && is_held && !(flags & GMEM_MOVEABLE))
        return 0;
    if ((growth != 0 && !call_is_granted(call, size)) || !make_room(call, growth, flags, selector))
        return 0;
    return block_resize(k, selector, size, flags, EMU16_CAUSE_REQUEST);
}

static uint32_t global_realloc(kernel_call *call, uint16_t selector)
{
    uint32_t size = call->arguments[1];
    uint16_t flags = word_argument(call, 2);
    if (flags & GMEM_MODIFY)
        selector = modify(call, selector, flags);
    else if (size == 0)
        selector = discard(call->k, selector, flags);
    else
        selector = resize(call, selector, size, flags);
    return block_handle(call->k, selector);
}

static uint32_t global_free(kernel_call *call)
{
    uint16_t selector = block_argument(call);
    if (selector == 0 || entry_of(call->k, selector)->kind != EMU16_SEGMENT_BLOCK)
        return word_argument(call, 0);
    if (entry_of(call->k, selector)->locks != 0) {
        block_tell(call->k, selector, EMU16_BLOCK_LOCKED_FREE, EMU16_CAUSE_REQUEST);
        return word_argument(call, 0);
    }
    block_free(call->k, selector, EMU16_CAUSE_REQUEST);
    return 0;
}

/* Whether the program must pair its locks and unlocks. */
static bool needs_locking(const ldt_entry *block)
{
    return block->kind == EMU16_SEGMENT_BLOCK && (block->flags & GMEM_MOVEABLE) && block->size != 0;
}

static uint32_t global_lock(kernel_call *call, uint16_t selector)
{
    if (entry_of(call->k, selector)->size == 0)
        return 0;
    ldt_entry *block = edit_entry(call->k, selector);
    if (block->open_locks != UINT16_MAX)
        block->open_locks++;
    if (block->open_locks == 1 && needs_locking(block))
        tell_use(call, EMU16_HANDLE_LOCKED, selector);
    if (block_counts_locks(block))
        block_lock(call->k, selector);
    return emu16_make_far(selector, 0);
}

static uint32_t global_unlock(kernel_call *call, uint16_t selector)
{
    ldt_entry *block = edit_entry(call->k, selector);
    if (needs_locking(block) && (block->open_locks == 1 || block->open_locks + block->locks == 0))
        tell_use(call, block->open_locks == 1 ? EMU16_HANDLE_UNLOCKED : EMU16_HANDLE_NOT_LOCKED,
                 selector);
    if (block->open_locks != 0)
        block->open_locks--;
    if (!block_counts_locks(block))
        return 0;
    block_unlock(call->k, selector);
    return block->locks;
}

static uint32_t global_size(kernel_call *call, uint16_t selector)
{
    block_tell(call->k, selector, EMU16_BLOCK_MEASURED, EMU16_CAUSE_REQUEST);
    return entry_of(call->k, selector)->size;
}

/* Programs use this to ask whether a selector has a handle, so one that has none is no mistake. */
static uint32_t global_handle(kernel_call *call)
{
    const uint16_t selector = block_argument(call);
    return emu16_make_far(selector, block_handle(call->k, selector));
}

static uint32_t global_flags(kernel_call *call, uint16_t selector)
{
    const ldt_entry *block = entry_of(call->k, selector);
    return block->locks | (block->flags & GMEM_DISCARDABLE) | (block->size ? 0 : GMEM_DISCARDED);
}

static uint32_t global_fix(kernel_call *call, uint16_t selector)
{
    if (entry_of(call->k, selector)->size == 0)
        return 0;
    block_lock(call->k, selector);
    return selector;
}

static uint32_t global_unfix(kernel_call *call, uint16_t selector)
{
    block_unlock(call->k, selector);
    return entry_of(call->k, selector)->locks;
}

static uint32_t global_wire(kernel_call *call, uint16_t selector)
{
    return global_fix(call, selector) << 16;
}

static uint32_t global_unwire(kernel_call *call, uint16_t selector)
{
    return global_unfix(call, selector) == 0;
}

static uint32_t lock_segment(kernel_call *call, uint16_t selector)
{
    return global_lock(call, selector) >> 16;
}

static uint32_t unlock_segment(kernel_call *call)
{
    return call->registers->cx = (uint16_t)on_block(call);
}

static uint32_t change_page_locks(kernel_call *call, uint16_t selector, int change)
{
    if (entry_of(call->k, selector)->size == 0)
        return 0;
    ldt_entry *block = edit_entry(call->k, selector);
    if (block->page_locks + change >= 0 && block->page_locks + change <= UINT8_MAX)
        block->page_locks = (uint8_t)(block->page_locks + change);
    block_touch(call->k, selector);
    return block->page_locks;
}

static uint32_t global_page_lock(kernel_call *call, uint16_t selector)
{
    return change_page_locks(call, selector, 1);
}

static uint32_t global_page_unlock(kernel_call *call, uint16_t selector)
{
    return change_page_locks(call, selector, -1);
}

static uint32_t get_free_space(kernel_call *call)
{
    return blocks_free_bytes(call->k) + blocks_discardable_bytes(call->k);
}

static uint32_t global_compact(kernel_call *call)
{
    kernel *k = call->k;
    uint32_t wanted = call->arguments[0];
    if (!make_room(call, wanted, wanted == 0 ? GMEM_NODISCARD : 0, 0))
        return 0;
    uint32_t room =
        smaller(wanted == 0 ? get_free_space(call) : blocks_free_bytes(k), block_largest_size(k));
    /* The result is rounded down, so that a request for that many bytes succeeds. */
    uint32_t rounded = block_round(k, EMU16_SEGMENT_BLOCK, room);
    return rounded == room ? room : excess(rounded, BLOCK_GRANULE);
}

static uint32_t global_free_all(kernel_call *call)
{
    kernel *k = call->k;
    uint16_t owner = word_argument(call, 0) ? word_argument(call, 0) : state_of(k)->current.handle;
    for (uint16_t selector = 0; (selector = selectors_next(k, selector)) != 0;) {
        const ldt_entry *block = entry_of(k, selector);
        if (block->use == ENTRY_BLOCK && block->kind == EMU16_SEGMENT_BLOCK &&
            block->owner == owner)
            block_free(k, selector, EMU16_CAUSE_REQUEST);
    }
    return 0;
}

static uint32_t global_notify(kernel_call *call)
{
    edit_state(call->k)->current.global_notify = call->arguments[0];
    return 0;
}

static uint32_t global_lru_oldest(kernel_call *call, uint16_t selector)
{
    block_make_oldest(call->k, selector);
    return word_argument(call, 0);
}

static uint32_t global_lru_newest(kernel_call *call, uint16_t selector)
{
    block_touch(call->k, selector);
    return word_argument(call, 0);
}

static uint32_t global_dos_alloc(kernel_call *call)
{
    block_request request = {.size = larger(call->arguments[0], 1),
                             .owner = owner_for(call, 0),
                             .kind = EMU16_SEGMENT_BLOCK,
                             .is_fixed = true,
                             .is_low = true};
    uint16_t selector = allocate(call, &request);
    /* The real-mode segment comes in the high word. */
    return selector == 0 ? 0 : entry_of(call->k, selector)->store / PARAGRAPH << 16 | selector;
}

#define HEAP_CALL (CLEARS_ES | CLOBBERS)

const service global_services[] = {
    {15, "GlobalAlloc", "wd:w", global_alloc,
     .traits = HEAP_CALL | ALSO_IN_CX | ZERO_FAILS | ALLOCATES},
    {16, "GlobalReAlloc", "wdw:w", on_block, HEAP_CALL | ALSO_IN_CX | ZERO_FAILS | ALLOCATES,
     .on_global = global_realloc},
    {17, "GlobalFree", "w:w", global_free, .traits = HEAP_CALL | NONZERO_FAILS | FREES},
    {18, "GlobalLock", "w:p", on_block, HEAP_CALL | ALSO_IN_CX | ZERO_FAILS,
     .on_global = global_lock},
    {19, "GlobalUnlock", "w:w", on_block, HEAP_CALL, .on_global = global_unlock},
    {20, "GlobalSize", "w:d", on_block, HEAP_CALL | ZERO_FAILS, .on_global = global_size},
    {21, "GlobalHandle", "w:d", global_handle, .traits = CLOBBERS | ZERO_FAILS},
    {22, "GlobalFlags", "w:w", on_block, HEAP_CALL, .on_global = global_flags},
    {23, "LockSegment", "w:w", on_block, ZERO_FAILS, .on_global = lock_segment},
    {24, "UnlockSegment", "w:w", unlock_segment, .on_global = global_unlock},
    {25, "GlobalCompact", "d:d", global_compact, .traits = HEAP_CALL},
    {26, "GlobalFreeAll", "w:-", global_free_all, .traits = 0},
    {62, "LockResource", "w:p", on_block, ZERO_FAILS, .on_global = global_lock},
    {111, "GlobalWire", "w:p", on_block, ZERO_FAILS, .on_global = global_wire},
    {112, "GlobalUnWire", "w:w", on_block, .on_global = global_unwire},
    {154, "GlobalNotify", "p:-", global_notify, .traits = 0},
    {159, "GlobalHandleNoRIP", "w:d", global_handle, .traits = CLOBBERS | ZERO_FAILS},
    {163, "GlobalLRUOldest", "w:w", on_block, ZERO_FAILS, .on_global = global_lru_oldest},
    {164, "GlobalLRUNewest", "w:w", on_block, ZERO_FAILS, .on_global = global_lru_newest},
    {169, "GetFreeSpace", "w:d", get_free_space, .traits = 0},
    {184, "GlobalDosAlloc", "d:d", global_dos_alloc, .traits = ZERO_FAILS},
    {185, "GlobalDosFree", "w:w", global_free, .traits = NONZERO_FAILS},
    {191, "GlobalPageLock", "w:w", on_block, ZERO_FAILS, .on_global = global_page_lock},
    {192, "GlobalPageUnlock", "w:w", on_block, .on_global = global_page_unlock},
    {197, "GlobalFix", "w:w", on_block, .on_global = global_fix},
    {198, "GlobalUnfix", "w:w", on_block, .on_global = global_unfix},
    {0}};
