/* The unfragmenting handle heap. */
#include "heaps/handles/handles.h"

#include "handles/layout.h"
#include "inspect/walker.h"
#include "replay/driver.h"

static bool read_state(emu16 *m, emu16_far address, hh_state *state)
{
    return walk_read(m, address, state, sizeof *state) && state->segment != 0;
}

static emu16_far entry_address(const hh_state *state, uint32_t handle)
{
    return emu16_make_far(state->segment, (uint16_t)(handle * sizeof(hh_entry)));
}

static bool read_entry(emu16 *m, const hh_state *state, uint32_t handle, hh_entry *entry)
{
    return handle <= state->issued &&
           walk_read(m, entry_address(state, handle), entry, sizeof *entry);
}

static emu16_far pointer_to(const hh_state *state, uint32_t position)
{
    if (state->step == HH_REAL_MODE_STEP)
        return emu16_make_far((uint16_t)(state->segment + position / 16), position % 16);
    return emu16_make_far((uint16_t)(state->segment + (position >> 16) * state->step),
                          (uint16_t)position);
}

emu16_far hh_locate(emu16 *m, emu16_far state, uint32_t handle)
{
    hh_state heap;
    hh_entry entry;
    if (!read_state(m, state, &heap) || !read_entry(m, &heap, handle, &entry) ||
        HH_SIZE(&entry) == 0 || HH_IS_OUT(&entry))
        return 0;
    return pointer_to(&heap, HH_POSITION(&entry));
}

uint32_t hh_extent(emu16 *m, emu16_far state)
{
    hh_state heap;
    hh_entry head;
    hh_entry last;
    if (!read_state(m, state, &heap) || !read_entry(m, &heap, 0, &head) ||
        !read_entry(m, &heap, head.below, &last))
        return 0;
    return HH_POSITION(&last) + HH_EVEN(HH_SIZE(&last)) - HH_POSITION(&head) +
           heap.issued * (uint32_t)sizeof(hh_entry);
}

static bool report_gap(walk *w, const hh_state *state, uint32_t start, uint32_t end)
{
    return start == end || walk_block(w, pointer_to(state, start), end - start, 0, false);
}

static emu16_status walk_swapped(emu16 *m, walk *w, const hh_state *state)
{
    hh_entry entry;
    for (uint32_t handle = 1; read_entry(m, state, handle, &entry); handle++) {
        if (HH_SIZE(&entry) == 0 || !HH_IS_OUT(&entry))
            continue;
        if (!state->deferred || HH_SIZE(&entry) > state->end || entry.below >= HH_ONE_PIN)
            return walk_damage(w, entry_address(state, handle),
                               "the block of handle %u cannot have been swapped out", handle);
        if (!walk_swapped_block(w, (uint16_t)handle, HH_SIZE(&entry)))
            return EMU16_STOPPED;
    }
    return EMU16_OK;
}

/* Positions must ascend, so the loop ends. */
static emu16_status walk_arena(emu16 *m, walk *w, const emu16_far *roots)
{
    hh_state state;
    hh_entry entry;
    if (!read_state(m, roots[0], &state))
        return EMU16_OK;
    if (!read_entry(m, &state, 0, &entry) || HH_POSITION(&entry) > state.end)
        return walk_damage(w, entry_address(&state, 0), "the handle table has no valid head");

    uint32_t end = HH_POSITION(&entry);
    for (uint32_t handle = 0;;) {
        const uint32_t below = handle;
        handle = entry.above / sizeof entry;
        if (entry.above % sizeof entry != 0 || !read_entry(m, &state, handle, &entry) ||
            (entry.below & HH_HANDLE_MASK) != below)
            return walk_damage(w, entry_address(&state, below), "handle %u has a bad link", below);
        if (handle == 0)
            return report_gap(w, &state, end, state.end) ? walk_swapped(m, w, &state)
                                                         : EMU16_STOPPED;

        const uint32_t start = HH_POSITION(&entry);
        const uint32_t size = HH_SIZE(&entry);
        if (size == 0 || start < end || (start > end && !state.deferred) ||
            start + HH_EVEN(size) > state.end)
            return walk_damage(w, entry_address(&state, handle),
                               "the block of handle %u is out of place", handle);
        if (!report_gap(w, &state, end, start) ||
            !walk_block(w, pointer_to(&state, start), size, sizeof entry + size % 2, true))
            return EMU16_STOPPED;
        end = start + HH_EVEN(size);
    }
}

extern const heap_driver handles_drivers[];

static emu16_far locate(emu16 *m, const loaded_module *owner, uint16_t handle)
{
    return hh_locate(m, module_find(owner, "heap16_hh_state"), handle);
}

static uint16_t arena_of(emu16 *m, const loaded_module *owner)
{
    hh_state state;
    uint16_t pager = 0;
    const emu16_far variable = module_find(owner, "heap16_hh_pager");
    const bool swaps = variable != 0 && walk_read(m, variable, &pager, sizeof pager) && pager != 0;
    return swaps && read_state(m, module_find(owner, "heap16_hh_state"), &state) ? state.segment
                                                                                 : 0;
}

static bool is_pinned(emu16 *m, const loaded_module *owner, uint16_t handle)
{
    hh_state state;
    hh_entry entry;
    return read_state(m, module_find(owner, "heap16_hh_state"), &state) &&
           read_entry(m, &state, handle, &entry) && entry.below >= HH_ONE_PIN;
}

static const allocator_form functions[] = {
    {"heap16_hh_Halloc", ALLOCATOR_ALLOCATE, ALLOCATOR_HANDLE, "S"},
    {"heap16_hh_Hfree", ALLOCATOR_FREE, ALLOCATOR_HANDLE, "p"},
    {"heap16_hh_Hclear", ALLOCATOR_RELEASE, ALLOCATOR_HANDLE, ""},
    {"heap16_hh_Hsize", ALLOCATOR_MEASURE, ALLOCATOR_HANDLE, "p"},
    {"heap16_hh_Hpointer heap16_hh_Hpin", ALLOCATOR_LOOK_UP, ALLOCATOR_HANDLE, "p"},
    {"heap16_hh_evict", ALLOCATOR_EVICT, ALLOCATOR_HANDLE, "p"},
    {"heap16_hh_Hunpin", ALLOCATOR_VERIFY, ALLOCATOR_FAR, ""},
    {"heap16_hh_InitHeap heap16_hh_InitHeapDeferred heap16_hh_InitHeapSwapping "
     "heap16_hh_UnInitHeap",
     ALLOCATOR_UPKEEP, ALLOCATOR_FAR, ""},
    {0}};

const heap_kind handles_heap_kind = {.functions = functions,
                                     .walkers = {{"handles", walk_arena, {"heap16_hh_state"}}},
                                     .locate = locate,
                                     .arena_of = arena_of,
                                     .is_pinned = is_pinned,
                                     .drivers = handles_drivers};
