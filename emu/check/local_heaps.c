/* Closes the bookkeeping that KERNEL keeps round the blocks of a local heap. */
#include "base/bytes.h"
#include "check/parts.h"
#include "os/win16/arenas.h"

/* The next arena's header, with the free space that it may head. */
static uint32_t bytes_to_close_after(const check *c, const region *r)
{
    const emu16_far next = emu16_far_add(r->pointer, (int32_t)r->room);
    const uint8_t *arena = machine_view(c->m, next, ARENA_FIXED_HEADER);
    if (arena == NULL || load16(arena) % 4 != ARENA_FREE ||
        load16(arena + 2) <= emu16_offset_of(next))
        return arena != NULL ? ARENA_FIXED_HEADER : 0;
    /* Free space that is closed at its far end has been closed all along. */
    const uint32_t size = load16(arena + 2) - emu16_offset_of(next);
    emu16_address last;
    const bool is_closed = emu16_resolve(c->m, emu16_far_add(next, (int32_t)size - 1), &last) &&
                           (*shadow_at(c->shadow, last) & MARK_CLOSED);
    return is_closed ? smaller(size, ARENA_SMALLEST) : size;
}

static void on_block(void *context, const emu16_block_event *event)
{
    check *c = context;
    const region *r = c->blocks->news.block;
    const region *old = c->blocks->news.old;
    if (event->source != EMU16_FROM_LOCAL_HEAP || event->change > EMU16_BLOCK_MOVED || r == NULL)
        return;
    const bool is_moveable = r->handle % HANDLE_SIZE != 0;
    const uint32_t header = is_moveable ? ARENA_MOVEABLE_HEADER : ARENA_FIXED_HEADER;
    shadow_paint(c->shadow, r->start - header, header, MARKS_ALL, MARK_CLOSED);
    if (old != NULL && old->start == r->start)
        shadow_paint(c->shadow, r->start + r->room, excess(old->room, r->room), MARKS_ALL,
                     MARK_CLOSED);
    shadow_paint(c->shadow, r->start + r->room, bytes_to_close_after(c, r), MARKS_ALL, MARK_CLOSED);
    if (is_moveable)
        shadow_paint(c->shadow, regions_window(c->blocks, r) + r->handle, HANDLE_SIZE, MARKS_ALL,
                     MARK_UNOWNED);
}

const check_part local_heaps_part = {.target = EMU16_TARGET_WIN16, .events.block = on_block};
