/*
 * The near and far heaps of Open Watcom's own C library. Each is a list of arenas. An arena has a
 * header, then blocks that each start with their length, then an end mark.
 */
#include "base/bytes.h"
#include "inspect/walker.h"

enum {
    ARENA_LENGTH = 0, /* 0 means 64 KiB */
    ARENA_PREVIOUS = 2,
    ARENA_NEXT = 4,
    ARENA_HEADER_SIZE = 22,
    TAG_SIZE = 2,
    TAG_USED = 1,
    TAG_END = 0xFFFF
};

/* False if the walk is over; `*status` says whether for damage. */
static bool walk_arena(emu16 *m, walk *w, emu16_far arena, uint32_t length, emu16_status *status)
{
    for (uint32_t offset = ARENA_HEADER_SIZE;;) {
        const emu16_far block = emu16_far_add(arena, (int32_t)offset);
        const uint8_t *tag = machine_view(m, block, TAG_SIZE);
        if (tag != NULL && load16(tag) == TAG_END)
            return true;
        const uint32_t size = tag != NULL ? load16(tag) & ~TAG_USED : 0;
        if (size < TAG_SIZE || offset + size > length ||
            emu16_offset_of(block) + size > UINT16_MAX) {
            *status = walk_damage(w, block, "a block's length, %u, does not fit its arena", size);
            return false;
        }
        if (!walk_block(w, emu16_far_add(block, TAG_SIZE), size - TAG_SIZE, TAG_SIZE,
                        load16(tag) & TAG_USED))
            return false;
        offset += size;
    }
}

/* Far arenas are linked by segment, and near ones by offset. Back links rule out a loop. */
static bool walk_arenas(emu16 *m, walk *w, const char *root, bool is_far, emu16_status *status)
{
    emu16_symbol head;
    const uint8_t *link =
        emu16_has_symbol(m, root, &head) ? machine_view(m, head.address, 2) : NULL;
    for (uint16_t previous = 0, at = link != NULL ? load16(link) : 0; at != 0;) {
        const emu16_far arena =
            is_far ? emu16_make_far(at, 0) : emu16_make_far(head.data_segment, at);
        const uint8_t *header = machine_view(m, arena, ARENA_HEADER_SIZE);
        if (header == NULL || load16(header + ARENA_PREVIOUS) != previous) {
            *status = walk_damage(w, arena, "the list of arenas is broken");
            return false;
        }
        const uint32_t length = (uint16_t)(load16(header + ARENA_LENGTH) - 1) + 1U;
        if (!walk_arena(m, w, arena, length, status))
            return false;
        previous = at;
        at = load16(header + ARENA_NEXT);
    }
    return true;
}

emu16_status walk_watcom(emu16 *m, walk *w)
{
    emu16_status status = EMU16_OK;
    if (walk_arenas(m, w, "__nheapbeg", false, &status))
        walk_arenas(m, w, "__fheapbeg", true, &status);
    return status;
}
