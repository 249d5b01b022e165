/* The driver of the debug heap. docs/heap-debug.md lists its operations and fields. */
#include <inttypes.h>
#include <string.h>

#include "debug/layout.h"
#include "replay/replay.h"

#define SCRATCH_BYTES 256U

static const replay_syntax extras[] = {{'d', "id", true}, {'p', "idn", true}, {'q', "id", true},
                                       {'v', "i", false}, {'k', "", false},   {'m', "", false},
                                       {0, NULL, false}};

static const char *const settings[] = {"debug", "interval", "down", NULL};

static emu16_status set(replay *r, const char *key, uint32_t value)
{
    if (strcmp(key, "debug") == 0)
        return replay_ask(r, "heap16_debug_set_flags", EMU16_U32(value)).status;
    if (strcmp(key, "down") == 0)
        return replay_ask(r, "grow_within", EMU16_U32(0), EMU16_U16(value != 0)).status;
    if (value > UINT16_MAX)
        return replay_fail(r, EMU16_BAD_FILE, "interval must be at most 65535");
    return replay_ask(r, "heap16_debug_set_interval", EMU16_U16(value), EMU16_U32(0)).status;
}

static emu16_status start(replay *r)
{

    return replay_ask(r, "keep_log").status;
}

/* The address last given to the ID, plus the step's distance, as a huge pointer would have it. */
static emu16_far displaced(const replay *r, const replay_step *step)
{
    const emu16_far pointer = step->block.pointer;
    const uint32_t offset = emu16_offset_of(pointer) + step->arguments[1];
    const bool on_dos = emu16_target_of(r->machine) == EMU16_TARGET_DOS;
    return emu16_make_far(
        (uint16_t)(emu16_segment_of(pointer) + (offset >> 16) * (on_dos ? 0x1000 : 8)),
        (uint16_t)offset);
}

static emu16_status begin(replay *r, const replay_step *step)
{
    const emu16_far live = step->block.is_live ? step->block.pointer : 0;
    if ((step->letter == 'p' || step->letter == 'q') && step->block.pointer == 0)
        return replay_fail_without_block(r, step);
    replay_poke(r, replay_variable(r, "heap16_debug"), 2, 0); /* clears its member `error` */
    switch (step->letter) {
    case 'a':
        return replay_call(r, "debug_malloc", EMU16_U32(step->arguments[1]));
    case 'r':
        return replay_call(r, "debug_realloc", EMU16_U32(live), EMU16_U32(step->arguments[1]));
    case 'f':
        return replay_call(r, "debug_free", EMU16_U32(live));
    case 'd':
        return replay_call(r, "debug_free", EMU16_U32(displaced(r, step)));
    case 'v':
    case 'k':
        return replay_call(r, "heap16_debug_verify", EMU16_U32(step->letter == 'v' ? live : 0));
    case 'p':
        replay_poke(r, displaced(r, step), 1, step->arguments[2]);
        return EMU16_OK;
    default:
        return EMU16_OK;
    }
}

static emu16_status advance(replay *r, const replay_step *step)
{
    if (step->stage == 0)
        return begin(r, step);
    if (step->letter == 'a')
        replay_allocated(r, step->result.u32, step->arguments[1]);
    else if (step->letter == 'r')
        replay_resized(r, step->result.u32, step->arguments[1]);
    else if (step->letter == 'f')
        replay_freed(r, step->slot);
    return EMU16_OK;
}

static void describe_map(replay *r)
{
    const emu16_far letters = replay_variable(r, "scratch");
    const uint32_t blocks =
        replay_ask(r, "heap16_debug_map", EMU16_U32(letters), EMU16_U16(SCRATCH_BYTES)).u16;
    replay_field(r, "map=");
    for (uint32_t i = 0; i < blocks && i < SCRATCH_BYTES - 1; i++) {
        const uint32_t letter = replay_peek(r, letters + i, 1);
        replay_append(r, "%c", letter >= 'A' && letter <= 'z' ? (int)letter : '?');
    }
    if (blocks >= SCRATCH_BYTES)
        replay_append(r, "...");
}

static void describe(replay *r, const replay_step *step)
{
    replay_describe_address(r, step);
    if (step->letter == 'v' || step->letter == 'k')
        replay_field(r, "ok=%u", step->result.u16);
    else if (step->letter == 'q')
        replay_field(r, "word=0x%08" PRIX32, replay_peek(r, displaced(r, step), 4));
    else if (step->letter == 'm')
        describe_map(r);

    const emu16_far blocks =
        emu16_far_add(replay_variable(r, "heap16_debug_roots"), offsetof(dbg_roots, blocks));
    replay_field(r, "top=%" PRIu32, replay_peek(r, blocks, 2) * DBG_BLOCK_BYTES);
    const uint32_t error = replay_word(r, "heap16_debug");
    if (error != 0)
        replay_field(r, "errno=%" PRIu32, error);
}

const heap_driver debug_drivers[] = {
    {.info = {"debug", "fence posts, checks and a leak log, after gw_malloc", "l", "l"},
     .family = "debug",
     .extras = extras,
     .settings = settings,
     .set = set,
     .start = start,
     .advance = advance,
     .describe = describe},
    {.info.name = NULL}};
