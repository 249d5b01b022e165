/* gdb's motions, forwards and backwards, in terms of the timeline. */
#include <string.h>

#include "debug/debugger.h"
#include "debug/frames.h"

static bool has_arrived(emu16_pause pause)
{
    return pause.reason == EMU16_PAUSE_ARRIVED;
}

static emu16_pause run(emu16_debugger *d, bool backwards)
{
    return backwards ? timeline_retreat(d) : timeline_advance(d, UINT64_MAX);
}

/* To where the current function returns to, or backwards to the instruction that called it. */
static emu16_pause leave_function(emu16_debugger *d, bool backwards)
{
    emu16_far frames[2];
    emu16_instruction call;
    if (emu16_backtrace(d->machine, frames, 2) == 2 &&
        emu16_disassemble(d->machine, frames[1], &call) == EMU16_OK) {
        const breakpoint goal = {.rule.place = emu16_far_add(frames[1], backwards ? 0 : call.size),
                                 .number = GOAL,
                                 .max_depth = machine_call_depth(d->machine) - 1};
        (void)breakpoints_add(d, goal);
    }
    /* The outermost function has no caller, and a longjmp may pass the caller by. */
    d->call_boundary_is_goal = true;
    d->is_fresh = false;
    const emu16_pause pause = run(d, backwards);
    d->call_boundary_is_goal = false;
    emu16_debug_delete(d, GOAL);
    return pause;
}

static emu16_pause step_instruction(emu16_debugger *d, bool backwards)
{
    const uint64_t now = debugger_now(d);
    if (!backwards)
        return timeline_advance(d, now + 1);
    if (now == d->checkpoints.items[0].moment)
        return (emu16_pause){.reason = EMU16_PAUSE_START};
    if (debugger_take_interrupt(d))
        return (emu16_pause){.reason = EMU16_PAUSE_INTERRUPTED};
    return timeline_step_back(d);
}

static emu16_location place_of(const emu16_debugger *d)
{
    return emu16_locate(d->machine, debugger_here(d));
}

/*
 * Steps one instruction, and runs on out of any function that this enters. With `enters_source` it
 * stays in a function that has source lines.
 */
static emu16_pause step_over(emu16_debugger *d, bool backwards, bool enters_source)
{
    const uint32_t depth = machine_call_depth(d->machine);
    const emu16_pause pause = step_instruction(d, backwards);
    if (!has_arrived(pause) || machine_call_depth(d->machine) <= depth ||
        (enters_source && place_of(d).file != NULL))
        return pause;
    return leave_function(d, backwards);
}

typedef struct source_place {
    const char *file;
    uint32_t line;
    uint32_t depth;
    uint64_t operation;
} source_place;

static source_place source_place_of(const emu16_debugger *d)
{
    const emu16_location place = place_of(d);
    return (source_place){place.file, place.line, machine_call_depth(d->machine),
                          debugger_operations_done(d)};
}

static bool is_same_line(source_place a, source_place b)
{
    return a.file != NULL && b.file != NULL && strcmp(a.file, b.file) == 0 && a.line == b.line &&
           a.depth == b.depth && a.operation == b.operation;
}

static emu16_pause step_line(emu16_debugger *d, bool enters_calls)
{
    const source_place start = source_place_of(d);
    for (;;) {
        /* Start-up code has no lines, and its calls are the only way to any that has. */
        const bool is_lost = place_of(d).file == NULL;
        const emu16_pause pause = step_over(d, false, enters_calls || is_lost);
        const source_place now = source_place_of(d);
        /* A function that has just been entered has no variables to show until its body. */
        const emu16_far here = debugger_here(d);
        if (!has_arrived(pause) || (now.file != NULL && !is_same_line(start, now) &&
                                    frames_skip_prologue(d->machine, here) == here))
            return pause;
    }
}

/* To the start of this line, or if there already, of the line that ran before it. */
static emu16_pause step_line_back(emu16_debugger *d, bool enters_calls)
{
    emu16_pause pause;
    do
        pause = step_over(d, true, enters_calls);
    while (has_arrived(pause) && place_of(d).file == NULL);

    const source_place line = source_place_of(d);
    while (has_arrived(pause)) {
        const uint64_t moment = debugger_now(d);
        pause = step_over(d, true, enters_calls);
        if (pause.reason == EMU16_PAUSE_START && moment == debugger_now(d))
            return (emu16_pause){.reason = EMU16_PAUSE_ARRIVED};
        /* A breakpoint in the line before is not reached, since that step is taken back. */
        const bool is_outside = !is_same_line(line, source_place_of(d));
        if (is_outside && (has_arrived(pause) || debugger_now(d) + 1 == moment))
            return emu16_debug_go_to(d, moment);
    }
    return pause;
}

static emu16_pause move(emu16_debugger *d, emu16_motion motion, bool backwards)
{
    switch (motion) {
    case EMU16_STEP_INSTRUCTION:
        return step_instruction(d, backwards);
    case EMU16_NEXT_INSTRUCTION:
        return step_over(d, backwards, false);
    case EMU16_STEP_LINE:
    case EMU16_NEXT_LINE:
        return (backwards ? step_line_back : step_line)(d, motion == EMU16_STEP_LINE);
    case EMU16_FINISH:
        return leave_function(d, backwards);
    default:
        return run(d, backwards);
    }
}

emu16_pause emu16_debug_move(emu16_debugger *d, emu16_motion motion, bool backwards)
{
    d->frame_number = 0;
    const emu16_pause pause = move(d, motion, backwards);
    const breakpoint *b =
        pause.reason == EMU16_PAUSE_BREAKPOINT ? breakpoints_find(d, pause.breakpoint) : NULL;
    if (b != NULL) {
        d->last_rule = b->rule;
        if (b->rule.is_temporary)
            emu16_debug_delete(d, pause.breakpoint);
    }
    return pause;
}

static emu16_status search_for_write(emu16_debugger *d, emu16_far pointer, emu16_past_write *write)
{
    d->only_goal = true;
    const emu16_pause pause = timeline_retreat(d);
    d->only_goal = false;
    if (pause.reason == EMU16_PAUSE_INTERRUPTED)
        return machine_fail(d->machine, EMU16_STOPPED, "the search was interrupted");
    if (!has_arrived(pause))
        return machine_fail(d->machine, EMU16_NOT_FOUND,
                            "nothing has written %s since history began",
                            emu16_label_of(d->machine, pointer).text);
    *write = (emu16_past_write){.instructions = debugger_now(d),
                                .before = (uint8_t)d->hit.before,
                                .after = (uint8_t)d->hit.after};
    memcpy(write->service, d->hit.service, sizeof write->service);
    write->frame_count = emu16_backtrace(d->machine, write->frames, COUNT_OF(write->frames));
    return EMU16_OK;
}

emu16_status emu16_debug_last_write(emu16_debugger *d, emu16_far pointer, emu16_past_write *write)
{
    const breakpoint goal = {.rule = {.trigger = EMU16_ON_CHANGE, .place = pointer, .size = 1},
                             .number = GOAL,
                             .on_any_write = true};
    emu16_snapshot *present = emu16_take_snapshot(d->machine);
    const bool is_at_end = d->is_at_end;
    if (present == NULL || !breakpoints_add(d, goal)) {
        emu16_free_snapshot(present);
        return emu16_last_error(d->machine)->code;
    }
    const emu16_status status = search_for_write(d, pointer, write);
    emu16_debug_delete(d, GOAL);
    (void)emu16_restore(d->machine, present);
    emu16_free_snapshot(present);
    d->is_at_end = is_at_end;
    return status;
}
