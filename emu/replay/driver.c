/* What drivers have in common: calls, fields, peeks and pokes, and the C malloc family. */
#include <inttypes.h>
#include <stdio.h>

#include "base/bytes.h"
#include "base/error.h"
#include "replay/replay.h"

void *replay_state(replay *r)
{
    return cpu_poke(r->cpu, r->driver_state_at, r->driver->state_size);
}

void replay_halt(replay *r, const char *cause)
{
    emu16_replay_totals *totals = &replay_edit(r)->totals;
    totals->error_line = r->line;
    snprintf(totals->error, sizeof totals->error, "%s", cause);
}

emu16_status replay_note(replay *r, emu16_status status)
{
    if (r->status == EMU16_OK)
        r->status = status;
    return r->status;
}

/* Names are string constants, so the cache compares their addresses. NULL after a failure. */
static const replay_name *find_name(replay *r, const char *name, bool is_function)
{
    if (r->status != EMU16_OK)
        return NULL;
    for (size_t i = 0; i < r->names.count; i++)
        if (r->names.items[i].name == name)
            return &r->names.items[i];
    replay_name found = {.name = name};
    emu16_symbol variable;
    if (is_function)
        replay_note(r, emu16_find_function(r->machine, name, &found.function));
    else if (replay_note(r, emu16_find_symbol(r->machine, name, &variable)) == EMU16_OK)
        found.function.address = variable.address;
    if (r->status == EMU16_OK && !ARRAY_PUSH(&r->names, found))
        replay_note(r, error_no_memory(machine_error(r->machine)));
    return r->status == EMU16_OK ? &r->names.items[r->names.count - 1] : NULL;
}

emu16_status replay_call_list(replay *r, const char *function, const emu16_argument *arguments)
{
    const replay_name *found = find_name(r, function, true);
    if (found == NULL)
        return r->status;
    replay_progress *now = replay_edit(r);
    size_t count = 0;
    for (; count < REPLAY_MAX_CALL_ARGUMENTS && arguments[count].kind != EMU16_ARGUMENT_END;
         count++)
        now->arguments[count] = arguments[count];
    now->arguments[count] = EMU16_END;
    now->function = (size_t)(found - r->names.items);
    now->phase = REPLAY_REQUESTED;
    return EMU16_OK;
}

emu16_result replay_ask_list(replay *r, const char *function, const emu16_argument *arguments)
{
    const replay_name *found = find_name(r, function, true);
    if (found == NULL)
        return (emu16_result){.machine = r->machine, .status = r->status};
    emu16_result result = emu16_invoke_list(r->machine, &found->function, arguments);

    /* The driver cannot be suspended here, so the call runs on through breakpoints. */
    while (result.status == EMU16_STOPPED)
        if ((result.status = emu16_run(r->machine)) == EMU16_OK)
            result = emu16_call_result(r->machine);
    replay_note(r, result.status);
    return result;
}

emu16_status replay_take_result(replay *r, emu16_far pointer, uint32_t size)
{
    const replay_step *step = &r->step;
    if (step->letter == 'f') {
        replay_freed(r, step->slot);
        return EMU16_OK;
    }
    if (pointer != 0 && emu16_offset_of(pointer) + size > 0x10000)
        return replay_fail(r, EMU16_DAMAGED, "the block at %04X:%04X wraps around its segment",
                           emu16_segment_of(pointer), emu16_offset_of(pointer));
    if (step->letter == 'r' && (size > 0 || pointer != 0)) {
        replay_resized(r, pointer, size);
        return EMU16_OK;
    }
    if (step->letter == 'r')
        replay_freed(r, step->slot);
    replay_allocated(r, pointer, size);
    return EMU16_OK;
}

emu16_status replay_standard(replay *r, const replay_step *step)
{
    const uint32_t size = step->arguments[1];
    if (step->stage > 0 || size > UINT16_MAX)
        return replay_take_result(r, step->result.pointer, size);
    const emu16_far old = step->block.is_live ? step->block.pointer : 0;
    if (step->letter == 'a')
        return replay_call(r, "malloc", EMU16_U16(size));
    if (step->letter == 'r')
        return replay_call(r, "realloc", EMU16_PTR(old), EMU16_U16(size));
    return replay_call(r, "free", EMU16_PTR(old));
}

void replay_add_text(replay *r, bool is_field, const char *format, ...)
{
    if (!r->is_described)
        return;
    char text[256] = " ";
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(text + 1, sizeof text - 1, format, arguments);
    va_end(arguments);
    const size_t space = is_field && r->fields.size > 0;
    if (length < 0 || (size_t)length >= sizeof text - 1)
        replay_fail(r, EMU16_BAD_ARGUMENT, "a field is too long");
    else
        text_append(&r->fields, text + 1 - space, (size_t)length + space);
    if (r->fields.failed && r->status == EMU16_OK)
        replay_note(r, error_no_memory(machine_error(r->machine)));
}

void replay_describe_address(replay *r, const replay_step *step)
{
    const emu16_far pointer = step->outcome;
    if (step->has_outcome && pointer == 0)
        replay_field(r, "addr=null");
    else if (pointer != 0)
        replay_field(r, "addr=%04X:%04X", emu16_segment_of(pointer), emu16_offset_of(pointer));
}

static void fail_to_reach(replay *r, emu16_far pointer)
{
    replay_fail(r, EMU16_BAD_ARGUMENT, "there is no memory at %04X:%04X", emu16_segment_of(pointer),
                emu16_offset_of(pointer));
}

uint32_t replay_peek(replay *r, emu16_far from, unsigned size)
{
    uint8_t bytes[4] = {0};
    if (r->status == EMU16_OK && emu16_read(r->machine, from, bytes, size) != EMU16_OK)
        fail_to_reach(r, from);
    return load32(bytes);
}

void replay_poke(replay *r, emu16_far to, unsigned size, uint32_t value)
{
    uint8_t bytes[4];
    store32(bytes, value);
    if (r->status == EMU16_OK && emu16_write(r->machine, to, bytes, size) != EMU16_OK)
        fail_to_reach(r, to);
}

emu16_far replay_variable(replay *r, const char *name)
{
    const replay_name *found = find_name(r, name, false);
    return found != NULL ? found->function.address : 0;
}

uint32_t replay_word(replay *r, const char *name)
{
    return replay_peek(r, replay_variable(r, name), 2);
}
