/* The driver of tp55 and tp60. docs/heap-pascal.md lists its operations and fields. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "heap16/pascal.h"
#include "heaps/pascal/pascal.h"
#include "replay/replay.h"

#define RECORDED_HEAP_BYTES 131072U
#define ALL_MEMORY 0x100000U

/* The N of an `e` line, which set_heap_error in heap/pascal/replay/main.c takes. */
#define FREE_ONE_AND_RETRY 2
#define LAST_HEAP_ERROR_MODE 4

static const replay_syntax extras[] = {{'d', "dn", true},  {'u', "n", false}, {'o', "n", false},
                                       {'e', "nI", false}, {'n', "n", false}, {'m', "i", true},
                                       {'l', "i", true},   {'w', "", false},  {0, NULL, false}};

static const char *const settings[] = {"heapsize", NULL};

typedef struct pascal_state {
    emu16_far variables; /* the heap's own, in the guest; 0 until the start */
    uint32_t heap_bytes; /* 0: the default */
    uint32_t victim;     /* the slot that HeapError is to free, plus one */

} pascal_state;

static pascal_state *state_of(replay *r)
{
    return replay_state(r);
}

static uint32_t variable(replay *r, int32_t offset)
{
    return replay_peek(r, emu16_far_add(state_of(r)->variables, offset), 4);
}

/* The recordings give addresses as bytes from HeapOrg. */
static int64_t from_origin(replay *r, emu16_far pointer)
{
    return (int64_t)TP_BYTES(TP_NORMALISE(pointer)) - TP_BYTES(variable(r, TP_HEAP_ORG));
}

static emu16_far at_address(replay *r, uint32_t address)
{
    const uint32_t linear = TP_BYTES(variable(r, TP_HEAP_ORG)) + address;
    return linear < ALL_MEMORY ? TP_PLACE(linear / 16, linear % 16) : 0;
}

static emu16_status prepare(emu16 *m, const heap_driver *driver)
{
    return emu16_call(m, "open_heap", EMU16_U16(driver->policy), EMU16_U32(0),
                      EMU16_U32(RECORDED_HEAP_BYTES))
        .status;
}

static emu16_status set(replay *r, const char *key, uint32_t value)
{
    (void)key;
    if (state_of(r)->variables != 0 || value == 0)
        return replay_fail(r, EMU16_BAD_FILE,
                           "heapsize must be above 0, and set before the first operation");
    state_of(r)->heap_bytes = value;
    return EMU16_OK;
}

static emu16_status start(replay *r)
{
    const uint32_t asked = state_of(r)->heap_bytes;
    const uint32_t usual = r->memory_is_given ? ALL_MEMORY : RECORDED_HEAP_BYTES;
    if (!replay_ask(r, "open_heap", EMU16_U16(r->driver->policy), EMU16_U32(asked),
                    EMU16_U32(asked != 0 ? asked : usual))
             .u16)
        return replay_fail(r, EMU16_NO_MEMORY, "DOS has no room for a heap of %" PRIu32 " bytes",
                           asked);
    state_of(r)->variables =
        replay_variable(r, r->driver->policy == 55 ? "heap16_tp55" : "heap16_tp60");
    return EMU16_OK;
}

static uint32_t asked_size(replay *r, uint32_t index)
{
    return replay_peek(r, emu16_far_add(replay_variable(r, "asked_sizes"), (int32_t)index * 2), 2);
}

/* Tells the guest's HeapError function what to return, and which block to free first. */
static emu16_status set_heap_error(replay *r, uint32_t mode)
{
    const replay_block block = replay_block_of(r, state_of(r)->victim - 1);
    return replay_ask(r, "set_heap_error", EMU16_U16(mode),
                      EMU16_U32(block.is_live ? block.pointer : 0), EMU16_U16(block.size))
        .status;
}

/* After `e 2 ID`, HeapError frees that block when it is first asked for a nonzero size. */
static void account_for_victim(replay *r)
{
    if (state_of(r)->victim != 0 && replay_word(r, "asked_count") != 0 && asked_size(r, 0) != 0) {
        replay_freed(r, state_of(r)->victim - 1);
        state_of(r)->victim = 0;
    }
}

/* a, r and o. There is no realloc: r is GetMem, and FreeMem of the old block if that worked. */
static emu16_status allocate(replay *r, const replay_step *step)
{
    const uint32_t size = step->arguments[step->letter == 'o' ? 0 : 1];
    if (step->stage == 0 && state_of(r)->victim != 0)
        set_heap_error(r, FREE_ONE_AND_RETRY);
    if (step->stage == 0 && size <= UINT16_MAX)
        return replay_call(r, "heap16_tp_GetMem", EMU16_U16(size));
    if (step->stage == 1)
        account_for_victim(r);
    if (replay_take_new_block(r, step->result.u32, size))
        return replay_call(r, "heap16_tp_FreeMem", EMU16_U32(step->block.pointer),
                           EMU16_U16(step->block.size));
    return EMU16_OK;
}

static emu16_status begin_other(replay *r, const replay_step *step)
{
    const replay_block *block = &step->block;
    if (strchr("dun", step->letter) != NULL && step->arguments[step->letter == 'd'] > UINT16_MAX)
        return replay_fail(r, EMU16_BAD_FILE, "a size in Turbo Pascal is at most 65535");
    switch (step->letter) {
    case 'f':
        return !block->is_live ? EMU16_OK
                               : replay_call(r, "heap16_tp_FreeMem", EMU16_U32(block->pointer),
                                             EMU16_U16(block->size));
    case 'd':
        return replay_call(r, "heap16_tp_FreeMem", EMU16_U32(at_address(r, step->arguments[0])),
                           EMU16_U16(step->arguments[1]));
    case 'u':
        return replay_call(r, "heap16_tp_FreeMem", EMU16_U32(0), EMU16_U16(step->arguments[0]));
    case 'm':
        return replay_call(r, "heap16_tp_Mark");
    case 'l':
        return replay_call(r, "heap16_tp_Release", EMU16_U32(block->pointer));
    case 'e':
        if (step->arguments[0] > LAST_HEAP_ERROR_MODE)
            return replay_fail(r, EMU16_BAD_FILE, "e takes a number from 0 to 4");
        state_of(r)->victim = step->arguments[0] == FREE_ONE_AND_RETRY && step->argument_count == 2
                                  ? step->slot + 1
                                  : 0;
        return set_heap_error(r, step->arguments[0]);
    case 'n':
        if (r->driver->policy != 55)
            return replay_fail(r, EMU16_BAD_FILE, "Turbo Pascal 6.0 has no FreeMin");
        replay_poke(r, emu16_far_add(state_of(r)->variables, TP55_FREE_MIN), 2, step->arguments[0]);
        return EMU16_OK;
    default:
        return EMU16_OK;
    }
}

static emu16_status advance(replay *r, const replay_step *step)
{
    if (step->stage == 0) {
        replay_poke(r, replay_variable(r, "asked_count"), 2, 0);
    } else if (replay_word(r, "run_error") != 0) {
        replay_halt(r, replay_word(r, "run_error") == HEAP16_TP_HEAP_OVERFLOW
                           ? "run-time error 203, heap overflow"
                           : "run-time error 204, an invalid pointer or no room to list the hole");
        return EMU16_OK;
    }
    if (step->letter == 'a' || step->letter == 'r' || step->letter == 'o')
        return allocate(r, step);
    if (step->stage == 0)
        return begin_other(r, step);
    if (step->letter == 'f' || step->letter == 'm')
        replay_freed(r, step->slot);
    if (step->letter == 'm')
        replay_allocated(r, step->result.u32, 0);
    return EMU16_OK;
}

static void describe_list(replay *r)
{
    const tp_free_list list =
        tp_read_free_list(r->machine, r->driver->policy, state_of(r)->variables);
    replay_field(r, "list=%s", list.holes.count == 0 && list.damage == 0 ? "none" : "");
    for (size_t i = 0; i < list.holes.count; i++)
        replay_append(r, "%s%" PRId64 ":%" PRIu32, i == 0 ? "" : ",",
                      from_origin(r, list.holes.items[i].start),
                      TP_BYTES(list.holes.items[i].size));
    if (list.damage != 0)
        replay_append(r, "%sdamaged", list.holes.count == 0 ? "" : ",");
    if (list.is_out_of_memory)
        replay_note(r, error_no_memory(machine_error(r->machine)));
    free(list.holes.items);
}

static void describe_variables(replay *r)
{
    const emu16_far free_ptr = variable(r, TP55_FREE_PTR);
    replay_field(r, "HeapPtr=%" PRId64, from_origin(r, variable(r, TP_HEAP_PTR)));
    if (r->driver->policy == 55)
        replay_field(r, "FreePtr=%" PRId64, from_origin(r, TP55_FRONT(free_ptr)));
    else
        replay_field(r, "FreeList=%" PRId64, from_origin(r, variable(r, TP60_FREE_LIST)));
    replay_field(r, "MemAvail=%" PRIu32, replay_ask(r, "heap16_tp_MemAvail").u32);
    replay_field(r, "MaxAvail=%" PRIu32, replay_ask(r, "heap16_tp_MaxAvail").u32);
}

static void describe(replay *r, const replay_step *step)
{
    const uint32_t error = replay_word(r, "run_error");
    if (error != 0) {
        replay_field(r, "error=%" PRIu32, error);
        return;
    }
    if (step->has_outcome && step->outcome == 0)
        replay_field(r, "addr=null");
    else if (step->has_outcome)
        replay_field(r, "addr=%" PRId64, from_origin(r, step->outcome));
    if (step->letter == 'w')
        describe_list(r);
    describe_variables(r);
    const uint32_t calls = replay_word(r, "asked_count");
    for (uint32_t i = 0; i < calls; i++)
        replay_append(r, "%s%" PRIu32, i == 0 ? " HeapError=" : ",", asked_size(r, i));
}

static uint32_t footprint(replay *r)
{
    const uint32_t records = r->driver->policy == 55 ? TP55_RECORDS(variable(r, TP55_FREE_PTR)) : 0;
    return (uint32_t)from_origin(r, variable(r, TP_HEAP_PTR)) +
           records * (uint32_t)sizeof(tp55_record);
}

#define PASCAL_DRIVER(name, summary, version)                                                      \
    {                                                                                              \
        .info = {name, summary, "ls", ""}, .family = "pascal", .policy = (version),                \
        .extras = extras, .settings = settings, .state_size = sizeof(pascal_state),                \
        .prepare = prepare, .set = set, .start = start, .advance = advance, .describe = describe,  \
        .footprint = footprint                                                                     \
    }

const heap_driver pascal_drivers[] = {PASCAL_DRIVER("tp55", "Turbo Pascal 5.5", 55),
                                      PASCAL_DRIVER("tp60", "Turbo Pascal 6.0 and 7.0", 60),
                                      {.info.name = NULL}};
