/* The commands that move through the run, and what they say when they stop. */
#include <inttypes.h>
#include <stdlib.h>

#include "debug/command.h"

#define MAX_SHOWN_FRAMES 16

void note_stop(emu16_debugger *d)
{
    d->frame_number = 0;
    emu16_free_snapshot(d->last_stop);
    d->last_stop = emu16_take_snapshot(d->machine);
}

static bool is_on_another_line(const request *r, emu16_far a, emu16_far b)
{
    const emu16_location one = emu16_locate(r->machine, a);
    const emu16_location other = emu16_locate(r->machine, b);
    return one.file != other.file || one.line != other.line;
}

static void show_position(const request *r, bool with_source)
{
    emu16_debugger *d = r->debugger;
    d->next_listing = 0;
    d->next_source_line = 0;
    if (with_source)
        show_source_of(r, debugger_here(d));
    show_instruction(r, debugger_here(d), true, NULL);
}

/* Ends a line, in a replay with the operation that is under way. */
static void end_line(const request *r)
{
    const emu16_replay *run = r->debugger->replay;
    const emu16_replay_position position =
        run != NULL ? emu16_replay_position_of(run) : (emu16_replay_position){.finished = true};
    if (!position.finished)
        show_in(r, COLOUR_NONE, "; operation %" PRIu64 " of %" PRIu64 ": %s", position.done + 1,
                position.total, position.text);
    text_print(r->out, "\n");
}

void show_result(const request *r, emu16_result result)
{
    text_print(r->out, "Returned ax=%04X (%u), dx=%04X\n", result.u16, result.u16,
               result.u32 >> 16);
}

static void show_hit(const request *r, unsigned number)
{
    const emu16_debugger *d = r->debugger;
    const emu16_breakpoint *rule = &d->last_rule;
    show_breakpoint(r, number, rule);
    end_line(r);
    const breakpoint *b = breakpoints_find(d, number);
    if (b != NULL && b->condition != NULL)
        condition_explain(r, b->condition);
    if (rule->trigger == EMU16_ON_SERVICE)
        show_service(r, emu16_service_count(r->machine, NULL) - 1);
    if (rule->trigger < EMU16_ON_CHANGE || rule->trigger > EMU16_ON_ACCESS)
        return;
    const int digits = rule->size < 4 ? 2 * (int)rule->size : 8;
    if (d->hit.before != d->hit.after)
        text_print(r->out, "Old value 0x%0*X, new", digits, d->hit.before);
    text_print(r->out, "%s 0x%0*X", d->hit.before != d->hit.after ? " value" : "Value", digits,
               d->hit.after);
    text_print(r->out, "%s%s\n", d->hit.service[0] != '\0' ? ", by " : "", d->hit.service);
}

/* Returns whether there is still an instruction to show. */
static bool show_end(const request *r, emu16_status status)
{
    if (status == EMU16_OK && r->debugger->replay != NULL)
        text_print(r->out, "The trace has ended\n");
    else if (status == EMU16_OK)
        show_result(r, emu16_call_result(r->machine));
    else if (status == EMU16_EXITED)
        text_print(r->out, "The program exited with code %d\n", emu16_exit_code(r->machine));
    if (status == EMU16_OK || status == EMU16_EXITED)
        return false;
    show_in(r, COLOUR_ALERT, "Stopped: %s", emu16_last_error(r->machine)->message);
    end_line(r);
    return status != EMU16_BAD_RETURN && status != EMU16_DAMAGED;
}

static void show_pause(const request *r, emu16_pause pause, bool with_source)
{
    if (pause.reason == EMU16_PAUSE_END && !show_end(r, pause.status))
        return;
    if (pause.reason == EMU16_PAUSE_BREAKPOINT)
        show_hit(r, pause.breakpoint);
    else if (pause.reason == EMU16_PAUSE_START)
        text_print(r->out, "History starts here\n");
    else if (pause.reason == EMU16_PAUSE_INTERRUPTED)
        text_print(r->out, "Interrupted at instruction %" PRIu64 "\n", debugger_now(r->debugger));
    show_position(r, with_source || pause.reason != EMU16_PAUSE_ARRIVED);
}

/* An instruction that has just run, or been undone, with the registers that it changed. */
static void show_step(const request *r, const emu16_registers *before, bool backwards)
{
    const emu16_registers after = emu16_get_registers(r->machine);
    const emu16_registers *first = backwards ? &after : before;
    text_buffer changes = {0};
    request quiet = *r;
    quiet.out = text_buffer_writer(&changes);
    show_register_changes(&quiet, *before, after);
    show_instruction(r, code_pointer(first), false, changes.bytes);
    free(changes.bytes);
}

/* `*is_new_line` is set if the motion calls for the source to be shown again. */
static emu16_pause move_once(const request *r, bool *is_new_line)
{
    emu16_debugger *d = r->debugger;
    const emu16_motion motion = (emu16_motion)(r->variant & ~BACKWARDS);
    const bool backwards = r->variant & BACKWARDS;
    const bool by_instruction =
        motion == EMU16_STEP_INSTRUCTION || motion == EMU16_NEXT_INSTRUCTION;
    const emu16_registers before = emu16_get_registers(r->machine);
    const uint64_t done = debugger_operations_done(d);
    const emu16_pause pause = emu16_debug_move(d, motion, backwards);
    *is_new_line = !by_instruction ||
                   is_on_another_line(r, emu16_make_far(before.cs, before.ip), debugger_here(d));
    const bool is_done =
        pause.reason == EMU16_PAUSE_ARRIVED ||
        (motion == EMU16_STEP_INSTRUCTION && pause.reason == EMU16_PAUSE_BREAKPOINT);
    if (motion != EMU16_CONTINUE && !backwards && done != debugger_operations_done(d))
        show_result(r, d->last_result);
    if (motion == EMU16_CONTINUE || !is_done)
        return pause;

    if (done != debugger_operations_done(d)) {
        text_print(r->out, "In another call");
        end_line(r);
    } else if (by_instruction) {
        show_step(r, &before, backwards);
    } else if (motion == EMU16_FINISH && !backwards) {
        const emu16_registers after = emu16_get_registers(r->machine);
        show_result(r, (emu16_result){.u16 = after.ax, .u32 = emu16_make_far(after.dx, after.ax)});
    }
    return pause;
}

void command_move(request *r)
{
    /* "finish" leaves the chosen frame, and so those inside it too. */
    const bool is_finish = (r->variant & ~BACKWARDS) == EMU16_FINISH;
    const uint64_t count = parse_count(r, 1) + (is_finish ? r->debugger->frame_number : 0);
    if (!expect_no_more(r))
        return;
    note_stop(r->debugger);
    /* "continue 3" goes on to the third breakpoint. */
    const emu16_pause_reason goes_on =
        (r->variant & ~BACKWARDS) == EMU16_CONTINUE ? EMU16_PAUSE_BREAKPOINT : EMU16_PAUSE_ARRIVED;
    emu16_pause pause = {.reason = EMU16_PAUSE_ARRIVED};
    bool is_new_line = true;
    for (uint64_t i = 0; i < count && (i == 0 || pause.reason == goes_on); i++)
        pause = move_once(r, &is_new_line);
    show_pause(r, pause, is_new_line);
}

void command_go_to(request *r)
{
    const uint64_t moment = parse_count(r, debugger_now(r->debugger));
    if (!expect_no_more(r))
        return;
    note_stop(r->debugger);
    const emu16_pause pause = emu16_debug_go_to(r->debugger, moment);
    text_print(r->out, "At instruction %" PRIu64, debugger_now(r->debugger));
    end_line(r);
    show_pause(r, pause, true);
}

void command_restart(request *r)
{
    emu16_debugger *d = r->debugger;
    if (!expect_no_more(r))
        return;
    (void)emu16_debug_go_to(d, d->checkpoints.items[0].moment);
    d->is_fresh = true;
    r->variant = EMU16_CONTINUE;
    command_move(r);
}

void command_last_write(request *r)
{
    const emu16_far place = parse_place(r);
    emu16_past_write write;
    if (!expect_no_more(r) || !succeeds(r, emu16_debug_last_write(r->debugger, place, &write)))
        return;
    text_print(r->out, "%s went from 0x%02X to 0x%02X at instruction %" PRIu64 "%s%s\n",
               emu16_label_of(r->machine, place).text, write.before, write.after,
               write.instructions, write.service[0] != '\0' ? ", by " : "", write.service);
    show_source_of(r, write.frames[0]);
    show_instruction(r, write.frames[0], false, NULL);
    emu16_write_frames(r->machine, write.frames,
                       write.frame_count < MAX_SHOWN_FRAMES ? write.frame_count : MAX_SHOWN_FRAMES,
                       r->out);
}
