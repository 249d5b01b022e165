/* The driver of the handle heap. An ID holds a handle. */
#include <inttypes.h>

#include "heaps/handles/handles.h"
#include "replay/driver.h"

#define MOST_HANDLES 6000U

/* An arena takes all the memory there is, but no more than Win16's standard mode gives at once. */
#define USUAL_LIMIT 0xFF000U
#define GIVEN_LIMIT 0xFE0000U

enum {
    OPEN_HEAP,
    HALLOC,
    HFREE
};
enum {
    HANDLES,
    ARENA,
    DEFERRED,
    SETTING_COUNT
};

static const char *const functions[] = {"open_heap", "heap16_hh_Halloc", "heap16_hh_Hfree", NULL};
static const char *const settings[] = {"handles", "arena", "deferred", NULL};

typedef struct handles_state {
    uint32_t settings[SETTING_COUNT]; /* 0: the default */
    emu16_far heap, error;            /* the guest's variables */
    uint16_t handle;                  /* what this operation's Halloc gave */
} handles_state;

static handles_state *state_of(replay *r)
{
    return replay_state(r);
}

static emu16_status set(replay *r, unsigned key, uint32_t value)
{
    if (state_of(r)->heap != 0)
        return replay_fail(r, EMU16_BAD_FILE, "%s must be set before the first operation",
                           settings[key]);
    if (key == HANDLES && (value == 0 || value > MOST_HANDLES))
        return replay_fail(r, EMU16_BAD_FILE, "handles must be from 1 to %u", MOST_HANDLES);
    state_of(r)->settings[key] = value;
    return EMU16_OK;
}

static emu16_status start(replay *r)
{
    handles_state state = *state_of(r);
    const uint32_t handles = state.settings[HANDLES] != 0 ? state.settings[HANDLES] : MOST_HANDLES;
    if (!replay_ask(r, OPEN_HEAP, EMU16_U16(handles), EMU16_U32(state.settings[ARENA]),
                    EMU16_U32(replay_memory_is_given(r) ? GIVEN_LIMIT : USUAL_LIMIT),
                    EMU16_U16(state.settings[DEFERRED] != 0))
             .u16)
        return replay_fail(r, EMU16_NO_MEMORY, "there is no room for the arena and %u handles",
                           handles);
    state.heap = replay_variable(r, "heap16_hh_state");
    state.error = replay_variable(r, "heap16_hh_HeapError");
    *state_of(r) = state;
    return EMU16_OK;
}

/* There is no realloc: r is Halloc, a copy, and Hfree of the old block. */
static emu16_status advance(replay *r, const replay_step *step)
{
    const uint32_t size = step->arguments[1];
    if (step->letter == 'f') {
        if (step->stage == 0 && step->block.is_live)
            return replay_call(r, HFREE, EMU16_U16(step->block.pointer));
        replay_freed(r, step->slot);
        return EMU16_OK;
    }
    if (step->stage == 0)
        return replay_call(r, HALLOC, EMU16_U32(size));
    if (step->stage == 1)
        state_of(r)->handle = step->result.u16;

    const uint16_t handle = state_of(r)->handle;
    if (step->letter == 'a') {
        replay_allocated(r, handle, size);
    } else if (step->stage == 1 && handle != 0 && step->block.is_live) {
        replay_copy(r, handle, size);
        return replay_call(r, HFREE, EMU16_U16(step->block.pointer));
    } else {
        replay_resized(r, handle, size);
    }
    return EMU16_OK;
}

static emu16_far locate(replay *r, emu16_far handle)
{
    return hh_locate(replay_machine(r), state_of(r)->heap, handle);
}

static emu16_status describe(replay *r, const replay_step *step)
{
    emu16_far handle;
    (void)step;
    if (!replay_outcome(r, &handle))
        return EMU16_OK;
    const emu16_far pointer = locate(r, handle);
    if (handle == 0)
        replay_field(r, "addr=null HeapError=%" PRIu32, replay_peek(r, state_of(r)->error, 2));
    else
        replay_field(r, "addr=%04X:%04X handle=%" PRIu32, emu16_segment_of(pointer),
                     emu16_offset_of(pointer), handle);
    return EMU16_OK;
}

static uint32_t footprint(replay *r)
{
    return hh_extent(replay_machine(r), state_of(r)->heap);
}

static const heap_driver handles_driver = {
    .info = {"handles", "movable blocks behind handles; never fragments", "l", "l"},
    .family = "handles",
    .functions = functions,
    .settings = settings,
    .state_size = sizeof(handles_state),
    .set = set,
    .start = start,
    .advance = advance,
    .describe = describe,
    .locate = locate,
    .footprint = footprint,
};

const heap_driver *const handles_drivers[] = {&handles_driver, NULL};
