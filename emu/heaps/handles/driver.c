/* The driver of the handle heap. An ID holds a handle. */
#include <inttypes.h>
#include <string.h>

#include "heap16/handles.h"
#include "heaps/handles/handles.h"
#include "replay/replay.h"

/* An arena takes all the memory there is, but no more than Win16's standard mode gives at once. */
#define USUAL_LIMIT 0xFF000U
#define GIVEN_LIMIT 0xFE0000U

static const char *const settings[] = {"handles", "arena", "deferred", NULL};

typedef struct handles_state {
    uint32_t handles, arena, deferred; /* the settings; 0 for the default */
    emu16_far heap;                    /* the guest's heap16_hh_state; 0 until the start */

} handles_state;

static handles_state *state_of(replay *r)
{
    return replay_state(r);
}

static emu16_status set(replay *r, const char *key, uint32_t value)
{
    if (state_of(r)->heap != 0)
        return replay_fail(r, EMU16_BAD_FILE, "%s must be set before the first operation", key);
    if (strcmp(key, "arena") == 0)
        state_of(r)->arena = value;
    else if (strcmp(key, "deferred") == 0)
        state_of(r)->deferred = value;
    else if (value == 0 || value > HEAP16_HH_MAX_HANDLES)
        return replay_fail(r, EMU16_BAD_FILE, "handles must be from 1 to %u",
                           HEAP16_HH_MAX_HANDLES);
    else
        state_of(r)->handles = value;
    return EMU16_OK;
}

static emu16_status start(replay *r)
{
    const handles_state state = *state_of(r);
    const uint32_t handles = state.handles != 0 ? state.handles : HEAP16_HH_MAX_HANDLES;
    if (!replay_ask(r, "open_heap", EMU16_U16(handles), EMU16_U32(state.arena),
                    EMU16_U32(r->memory_is_given ? GIVEN_LIMIT : USUAL_LIMIT),
                    EMU16_U16(state.deferred != 0))
             .u16)
        return replay_fail(r, EMU16_NO_MEMORY, "there is no room for the arena and %u handles",
                           handles);
    state_of(r)->heap = replay_variable(r, "heap16_hh_state");
    return EMU16_OK;
}

/* There is no realloc: r is Halloc, a copy, and Hfree of the old block. */
static emu16_status advance(replay *r, const replay_step *step)
{
    const uint32_t size = step->arguments[1];
    if (step->letter == 'f') {
        if (step->stage == 0 && step->block.is_live)
            return replay_call(r, "heap16_hh_Hfree", EMU16_U16(step->block.pointer));
        replay_freed(r, step->slot);
        return EMU16_OK;
    }
    if (step->stage == 0)
        return replay_call(r, "heap16_hh_Halloc", EMU16_U32(size));
    if (replay_take_new_block(r, step->result.u16, size))
        return replay_call(r, "heap16_hh_Hfree", EMU16_U16(step->block.pointer));
    return EMU16_OK;
}

static emu16_far locate(replay *r, emu16_far handle)
{
    return hh_locate(r->machine, state_of(r)->heap, handle);
}

static void describe(replay *r, const replay_step *step)
{
    const emu16_far handle = step->outcome;
    if (!step->has_outcome)
        return;
    const emu16_far pointer = locate(r, handle);
    if (handle == 0)
        replay_field(r, "addr=null HeapError=%" PRIu32, replay_word(r, "heap16_hh_HeapError"));
    else
        replay_field(r, "addr=%04X:%04X handle=%" PRIu32, emu16_segment_of(pointer),
                     emu16_offset_of(pointer), handle);
}

static uint32_t footprint(replay *r)
{
    return hh_extent(r->machine, state_of(r)->heap);
}

const heap_driver handles_drivers[] = {
    {.info = {"handles", "movable blocks behind handles; never fragments", "l", "l"},
     .family = "handles",
     .settings = settings,
     .state_size = sizeof(handles_state),
     .set = set,
     .start = start,
     .advance = advance,
     .describe = describe,
     .locate = locate,
     .footprint = footprint},
    {.info.name = NULL}};
