/* The drivers of the Borland heap. docs/heap-borland.md lists their operations and fields. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "borland/layout.h"
#include "machine/convention.h"
#include "replay/replay.h"

static const char *const settings[] = {"global", NULL};

static const replay_syntax extras[] = {
    {'c', "inn", false}, {'g', "n", false}, {'q', "id", false}, {'y', "", false}, {0, NULL, false}};

typedef struct global_block {
    uint32_t number; /* from 1, in order of allocation; 0 if the heap holds no such block */
    uint32_t size;   /* as asked for */
} global_block;

/* The heap's global blocks are followed in the log of its KERNEL calls. */
typedef struct borland_state {
    uint32_t allocations, live, bytes;
    uint32_t limit;        /* on `bytes`, if `# set global` has been met */
    uint32_t old_selector; /* of the block that is being resized */
    uint32_t data_digest;
    uint16_t dgroup;
    global_block blocks[CPU_LDT_ENTRIES];
} borland_state;

static borland_state *state_of(replay *r)
{
    return replay_state(r);
}

/* A handle and its selector differ in the low bits only. */
static global_block *block_of(borland_state *state, uint32_t handle)
{
    return &state->blocks[(uint16_t)handle >> 3];
}

/* The limit is on global blocks, so the local heap is never refused. */
static bool within_limit(void *context, const char *service, uint32_t bytes)
{
    borland_state *state = state_of(context);
    const uint64_t total = (uint64_t)state->bytes + bytes;
    if (strcmp(service, "GlobalReAlloc") == 0)
        return total - block_of(state, state->old_selector)->size <= state->limit;
    return strcmp(service, "GlobalAlloc") != 0 || total <= state->limit;
}

static emu16_status prepare(emu16 *m, const heap_driver *driver)
{
    return emu16_call(m, "heap16_bc_select", EMU16_U16(driver->policy)).status;
}

static emu16_status set(replay *r, const char *key, uint32_t value)
{
    (void)key;
    state_of(r)->limit = value;
    emu16_set_memory_gate(r->machine, within_limit, r);
    return EMU16_OK;
}

/* Changes if any word of DGROUP's static data does, other than the heap's own variables. */
static uint32_t digest_other_data(replay *r)
{
    const emu16_far pages = replay_variable(r, "heap16_bc_pages");
    const emu16_far count = replay_variable(r, "heap16_bc_page_count");
    const emu16_far flag = replay_variable(r, "heap16_bc_win_alloc_flag");
    const uint32_t end = replay_word(r, "_STACKLOW");
    const uint32_t instance_data_size = 16; /* KERNEL's, at the start of DGROUP */
    uint32_t digest = 0;
    for (uint32_t offset = instance_data_size; offset + 2 <= end; offset += 2) {
        const emu16_far at = emu16_make_far(emu16_segment_of(pages), (uint16_t)offset);
        if (at != pages && at != pages + 2 && at != count && at != flag)
            digest = digest * 31 + replay_peek(r, at, 2);
    }
    return digest;
}

static emu16_status start(replay *r)
{
    borland_state *state = state_of(r);
    state->dgroup = emu16_segment_of(replay_variable(r, "heap16_bc_pages"));
    state->data_digest = digest_other_data(r);
    return EMU16_OK;
}

/* Replaces the record for a handle. A block of all zeros removes it. */
static void record_block(borland_state *state, uint32_t handle, global_block block)
{
    global_block *old = block_of(state, handle);
    state->live += (block.number != 0) - (old->number != 0);
    state->bytes += block.size - old->size;
    *old = block;
}

/* Returns false for a call that the recordings do not list. */
static bool record_call(borland_state *state, const emu16_service_call *call, char *text,
                        size_t size)
{
    const uint32_t *arguments = call->arguments;
    if (strcmp(call->name, "GlobalAlloc") == 0) {
        snprintf(text, size, "A:%" PRIu32 ":%" PRIu32, arguments[0], arguments[1]);
        /* For 0 bytes KERNEL gives a handle with no memory, which the heap frees at once. */
        if ((uint16_t)call->result != 0 && arguments[1] != 0)
            record_block(state, call->result, (global_block){++state->allocations, arguments[1]});
        return true;
    }
    const uint32_t number = block_of(state, arguments[0])->number;
    if (number != 0 && strcmp(call->name, "GlobalFree") == 0) {
        snprintf(text, size, "F:%" PRIu32, number);
        record_block(state, arguments[0], (global_block){0});
        return true;
    }
    if (number == 0 || strcmp(call->name, "GlobalReAlloc") != 0)
        return false;
    snprintf(text, size, "R:%" PRIu32 ":%" PRIu32 ":%" PRIu32, number, arguments[2], arguments[1]);
    if ((uint16_t)call->result != 0) {
        record_block(state, arguments[0], (global_block){0});
        record_block(state, call->result, (global_block){number, arguments[1]});
    }
    return true;
}

/* Updates the state and adds the fields. Unlike a `describe`, it must run even if unobserved. */
static void account(replay *r, const replay_step *step)
{
    emu16 *m = r->machine;
    borland_state *state = state_of(r);
    char calls[128] = "";
    for (uint64_t i = step->first_service; emu16_service_at(m, i) != NULL; i++) {
        char text[48];
        const size_t length = strlen(calls);
        if (record_call(state, emu16_service_at(m, i), text, sizeof text))
            snprintf(calls + length, sizeof calls - length, "%s%s", length == 0 ? "" : ",", text);
    }

    const emu16_far block = step->outcome;
    if (step->has_outcome && block == 0)
        replay_field(r, "addr=null");
    else if (block != 0 && emu16_segment_of(block) == state->dgroup)
        replay_field(r, "addr=%u heap=local", emu16_offset_of(block));
    else if (block != 0)
        replay_field(r, "addr=%u gblock=%" PRIu32, emu16_offset_of(block),
                     block_of(state, emu16_segment_of(block))->number);
    replay_field(r, "live=%" PRIu32 " bytes=%" PRIu32 " count=%" PRIu32, state->live, state->bytes,
                 replay_word(r, "heap16_bc_page_count"));
    if (*calls != '\0')
        replay_field(r, "calls=%s", calls);
}

/* In the small and medium models the plain names are the near forms, whose sizes have 16 bits. */
static bool is_local(replay *r, const replay_step *step)
{
    const borland_state *state = state_of(r);
    if (step->letter == 'c' || convention_has_far_data(emu16_model_of(r->machine)))
        return false;
    if (step->letter != 'a' && step->block.is_live)
        return emu16_segment_of(step->block.pointer) == state->dgroup;
    return step->arguments[1] <= UINT16_MAX;
}

static emu16_status request_block(replay *r, const replay_step *step, bool is_near)
{
    const emu16_far block = step->block.is_live ? step->block.pointer : 0;
    const emu16_argument old = is_near ? EMU16_U16(block) : EMU16_U32(block);
    const emu16_argument size =
        is_near ? EMU16_U16(step->arguments[1]) : EMU16_U32(step->arguments[1]);
    state_of(r)->old_selector = emu16_segment_of(block);
    if (step->letter == 'a')
        return replay_call(r, is_near ? "heap16_bc_nearmalloc" : "heap16_bc_farmalloc", size);
    if (step->letter == 'r')
        return replay_call(r, is_near ? "heap16_bc_nearrealloc" : "heap16_bc_farrealloc", old,
                           size);
    if (step->letter == 'f')
        return replay_call(r, is_near ? "heap16_bc_nearfree" : "heap16_bc_farfree", old);
    return replay_call(r, "heap16_bc_farcalloc", size, EMU16_U32(step->arguments[2]));
}

static void take_block(replay *r, const replay_step *step, bool is_near)
{
    const borland_state *state = state_of(r);
    const uint32_t size = step->arguments[1] * (step->letter == 'c' ? step->arguments[2] : 1);
    emu16_far block = step->result.u32;
    if (is_near)
        block = step->result.u16 == 0 ? 0 : emu16_make_far(state->dgroup, step->result.u16);

    if (step->letter == 'f' || (step->letter == 'r' && size == 0))
        replay_freed(r, step->slot);
    if (step->letter == 'r' && size != 0)
        replay_resized(r, block, size);
    else if (step->letter != 'f')
        replay_allocated(r, block, size);
}

static emu16_status advance(replay *r, const replay_step *step)
{
    if (step->letter == 'g') {
        replay_poke(r, replay_variable(r, "heap16_bc_win_alloc_flag"), 2, step->arguments[0]);
    } else if (step->letter == 'q') {
        if (step->block.pointer == 0)
            return replay_fail_without_block(r, step);
        const emu16_far word = emu16_far_add(step->block.pointer, (int32_t)step->arguments[1]);
        replay_field(r, "word=%" PRIu32, replay_peek(r, word, 2));
    } else if (step->letter == 'y') {
        const uint32_t at_start = state_of(r)->data_digest;
        replay_field(r, "stray=%d", digest_other_data(r) != at_start);
    } else {
        const bool is_near = is_local(r, step);
        if (step->stage == 0 && (!is_near || step->arguments[1] <= UINT16_MAX))
            return request_block(r, step, is_near);
        take_block(r, step, is_near);
    }
    account(r, step);
    return EMU16_OK;
}

#define DRIVER(name, summary, version)                                                             \
    {                                                                                              \
        .info = {name, summary, "", "lcms"}, .family = "borland", .policy = (version),             \
        .extras = extras, .settings = settings, .state_size = sizeof(borland_state),               \
        .prepare = prepare, .set = set, .start = start, .advance = advance                         \
    }

const heap_driver borland_drivers[] = {
    DRIVER("bc30-win", "Borland C++ 3.0 for Windows", HEAP16_BC_30),
    DRIVER("bc31-win", "Borland C++ 3.1 for Windows", HEAP16_BC_31),
    DRIVER("bc-ti863", "Borland's heap as technical note TI863 describes it", HEAP16_BC_TI863),
    {.info.name = NULL}};
