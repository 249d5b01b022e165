#include "os/dos/pool.h"

#include <stdlib.h>
#include <string.h>

#include "os/dos/arena.h"

typedef struct placed_block {
    emu16_address start, end;
    uint16_t handle;
} placed_block;

/* The blocks that take room, in order, and after them an empty one at the pool's end. */
typedef struct layout {
    placed_block blocks[POOL_HANDLES + 1];
    size_t count;
} layout;

static emu16_address end_of(const handle_pool *pool)
{
    return pool->start + pool->size;
}

emu16_address pool_set_up(emu16 *m, const handle_pool *pool, emu16_segment_kind kind,
                          emu16_address start, uint32_t size)
{
    *(handle_pool *)MACHINE_EDIT(m, pool) =
        (handle_pool){.kind = kind, .start = start, .size = size};
    return (end_of(pool) + POOL_HANDLES + CPU_PAGE_SIZE) / CPU_PAGE_SIZE * CPU_PAGE_SIZE;
}

const pool_block *pool_block_of(const handle_pool *pool, uint16_t handle)
{
    return handle < POOL_HANDLES && pool->blocks[handle].is_used ? &pool->blocks[handle] : NULL;
}

unsigned pool_free_handles(const handle_pool *pool)
{
    unsigned count = 0;
    for (uint16_t handle = 1; handle < POOL_HANDLES; handle++)
        count += !pool->blocks[handle].is_used;
    return count;
}

/* ---- Events ---- */

static emu16_block_event event_for(const handle_pool *pool, uint16_t handle,
                                   emu16_block_change change)
{
    const pool_block *block = &pool->blocks[handle];
    return (emu16_block_event){.change = change,
                               .place = {0, block->address, block->size},
                               .requested = block->size,
                               .segment_kind = pool->kind,
                               .owner = block->owner,
                               .handle = handle};
}

void pool_announce(emu16 *m, const handle_pool *pool)
{
    for (uint16_t handle = 0; handle < POOL_HANDLES; handle++) {
        emu16_block_event event = event_for(pool, handle, EMU16_BLOCK_ALLOCATED);
        event.cause = EMU16_CAUSE_OTHER;
        if (pool->blocks[handle].is_used)
            machine_note_block(m, &event);
    }
}

static void note_refusal(emu16 *m, const handle_pool *pool, uint64_t size)
{
    machine_note_block(
        m, &(emu16_block_event){.change = EMU16_BLOCK_REFUSED,
                                .requested = size < UINT32_MAX ? (uint32_t)size : UINT32_MAX,
                                .segment_kind = pool->kind});
}

void pool_note_bad_handle(dos_services *dos, const handle_pool *pool, uint16_t handle, bool is_free)
{
    machine_note_handle(dos->m, &(emu16_handle_event){.use = EMU16_HANDLE_INVALID,
                                                      .handle = handle,
                                                      .function = dos->name,
                                                      .change = is_free ? EMU16_BLOCK_BAD_FREE : 0,
                                                      .segment_kind = pool->kind});
}

void pool_note_overrun(dos_services *dos, const handle_pool *pool, uint16_t handle, uint32_t offset,
                       uint32_t size)
{
    machine_note_handle(dos->m, &(emu16_handle_event){.use = EMU16_HANDLE_OVERRUN,
                                                      .handle = handle,
                                                      .function = dos->name,
                                                      .offset = offset,
                                                      .size = size,
                                                      .segment_kind = pool->kind});
}

bool pool_each_segment(const handle_pool *pool, emu16_segment_visitor *visit, void *context)
{
    for (uint16_t handle = 0; pool->size != 0 && handle < POOL_HANDLES; handle++) {
        const pool_block *block = &pool->blocks[handle];
        if (!block->is_used || (handle == 0 && block->size == 0))
            continue;
        emu16_segment segment = {.kind = pool->kind,
                                 .segment = handle,
                                 .address = block->address,
                                 .size = block->size,
                                 .owner = block->owner,
                                 .locks = block->locks};
        memcpy(segment.owner_name, block->owner_name, sizeof block->owner_name);
        if (!visit(context, &segment))
            return false;
    }
    return true;
}

/* ---- Finding room ---- */

static int compare_starts(const void *left, const void *right)
{
    const emu16_address a = ((const placed_block *)left)->start;
    const emu16_address b = ((const placed_block *)right)->start;
    return (a > b) - (a < b);
}

/* Leaves out the block `ignored`. */
static void lay_out(const handle_pool *pool, uint16_t ignored, layout *order)
{
    order->count = 0;
    for (uint16_t handle = 0; handle < POOL_HANDLES; handle++) {
        const pool_block *block = &pool->blocks[handle];
        if (block->is_used && handle != ignored && block->address - pool->start < pool->size)
            order->blocks[order->count++] =
                (placed_block){block->address, block->address + block->size, handle};
    }
    qsort(order->blocks, order->count, sizeof *order->blocks, compare_starts);
    order->blocks[order->count] = (placed_block){end_of(pool), end_of(pool), 0};
}

static emu16_address hole_before(const handle_pool *pool, const layout *order, size_t index)
{
    return index == 0 ? pool->start : order->blocks[index - 1].end;
}

uint32_t pool_largest_hole(const handle_pool *pool)
{
    layout order;
    lay_out(pool, POOL_HANDLES, &order);
    uint32_t largest = 0;
    for (size_t i = 0; i <= order.count; i++)
        largest = larger(largest, order.blocks[i].start - hole_before(pool, &order, i));
    return largest;
}

static void move_block(emu16 *m, const handle_pool *pool, uint16_t handle, emu16_address to)
{
    const pool_block *block = &pool->blocks[handle];
    emu16_block_event event = event_for(pool, handle, EMU16_BLOCK_MOVED);
    if (to == block->address)
        return;
    cpu_copy(machine_cpu(m), to, block->address, block->size);
    machine_note_move(m, block->address, to, block->size);
    event.cause = EMU16_CAUSE_COMPACTION;
    event.old_place = event.place;
    event.place.address = *(emu16_address *)MACHINE_EDIT(m, &block->address) = to;
    machine_note_block(m, &event);
}

/* Gathers all free memory just above the block, and returns where that then starts. */
static emu16_address compact(emu16 *m, const handle_pool *pool, uint16_t handle,
                             const layout *order)
{
    const pool_block *subject = &pool->blocks[handle];
    emu16_address bottom = pool->start;
    size_t below = 0;
    for (; below < order->count &&
           (subject->size == 0 || order->blocks[below].start < subject->address);
         below++) {
        move_block(m, pool, order->blocks[below].handle, bottom);
        bottom += order->blocks[below].end - order->blocks[below].start;
    }
    emu16_address top = end_of(pool);
    for (size_t i = order->count; i-- > below;) {
        top -= order->blocks[i].end - order->blocks[i].start;
        move_block(m, pool, order->blocks[i].handle, top);
    }
    return bottom;
}

/* Where the block, which need not be in use yet, can have `size` bytes; or 0. */
static emu16_address find_room(dos_services *dos, const handle_pool *pool, uint16_t handle,
                               uint64_t size)
{
    const pool_block *block = &pool->blocks[handle];
    if (size <= block->size)
        return size == 0 ? end_of(pool) + handle : block->address;
    if (size - block->size > pool->size - pool->used ||
        !machine_grants(dos->m, dos->name, (uint32_t)size - block->size))
        return 0;
    layout order;
    lay_out(pool, handle, &order);
    emu16_address first_fit = 0;
    for (size_t i = 0; i <= order.count; i++) {
        const emu16_address hole = hole_before(pool, &order, i);
        if (block->address >= hole && block->address + size <= order.blocks[i].start)
            return block->address;
        if (first_fit == 0 && hole + size <= order.blocks[i].start)
            first_fit = hole;
    }
    /* Pages need not be neighbours, so EMS never fails for want of one large hole. */
    return first_fit == 0 && pool->kind == EMU16_SEGMENT_EMS ? compact(dos->m, pool, handle, &order)
                                                             : first_fit;
}

/* ---- Changing blocks ---- */

static void set_size(emu16 *m, const handle_pool *pool, const pool_block *block, uint32_t size)
{
    system_change(m)->pooled_bytes += size - block->size;
    if (block->address >= pool->start)
        *(uint32_t *)MACHINE_EDIT(m, &pool->used) += size - block->size;
    *(uint32_t *)MACHINE_EDIT(m, &block->size) = size;
    arena_note_peak(m);
}

void pool_claim(dos_services *dos, const handle_pool *pool, uint16_t handle, emu16_address address,
                uint32_t size)
{
    pool_block *block = MACHINE_EDIT(dos->m, &pool->blocks[handle]);
    *block = (pool_block){.address = address, .owner = dos->state->psp, .is_used = true};
    arena_read_name(dos->m, block->owner, block->owner_name);
    set_size(dos->m, pool, block, size);
    emu16_block_event event = event_for(pool, handle, EMU16_BLOCK_ALLOCATED);
    machine_note_block(dos->m, &event);
}

uint16_t pool_allocate(dos_services *dos, const handle_pool *pool, uint64_t size)
{
    uint16_t handle = 1;
    while (pool_block_of(pool, handle) != NULL)
        handle++;
    const emu16_address address = handle < POOL_HANDLES ? find_room(dos, pool, handle, size) : 0;
    if (address == 0) {
        note_refusal(dos->m, pool, size);
        return 0;
    }
    pool_claim(dos, pool, handle, address, (uint32_t)size);
    return handle;
}

bool pool_reallocate(dos_services *dos, const handle_pool *pool, uint16_t handle, uint64_t size)
{
    const pool_block *block = &pool->blocks[handle];
    const emu16_address address = find_room(dos, pool, handle, size);
    if (address == 0) {
        note_refusal(dos->m, pool, size);
        return false;
    }
    /* The address for an empty block has no room behind it, so that move comes last. */
    if (size != 0)
        move_block(dos->m, pool, handle, address);
    const emu16_block_place old_place = {0, block->address, block->size};
    set_size(dos->m, pool, block, (uint32_t)size);
    emu16_block_event event = event_for(pool, handle, EMU16_BLOCK_RESIZED);
    event.old_place = old_place;
    machine_note_block(dos->m, &event);
    move_block(dos->m, pool, handle, address);
    return true;
}

void pool_free(emu16 *m, const handle_pool *pool, uint16_t handle)
{
    emu16_block_event event = event_for(pool, handle, EMU16_BLOCK_FREED);
    set_size(m, pool, &pool->blocks[handle], 0);
    *(pool_block *)MACHINE_EDIT(m, &pool->blocks[handle]) = (pool_block){0};
    machine_note_block(m, &event);
}
