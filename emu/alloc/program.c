/* Where a program is on its way from its start-up code, through main, to its exit. */
#include "alloc/tracker.h"

#include <string.h>

#define LARGEST_FRAME 4096U
#define CALLS_IN_EXIT 4U

const program_state *program_current(const tracker *t)
{
    const uint32_t count = t->state->program_count;
    return count != 0 ? &t->state->programs[count - 1] : NULL;
}

static program_state *edit_current(tracker *t)
{
    return MACHINE_EDIT(t->m, program_current(t));
}

bool program_is_starting(const tracker *t)
{
    return program_current(t) != NULL && program_current(t)->awaits_main;
}

void program_skip_start(tracker *t)
{
    if (program_is_starting(t))
        edit_current(t)->awaits_main = false;
}

void program_return_to(tracker *t, uint16_t psp)
{
    for (uint32_t i = 0; psp != 0 && i + 1 < t->state->program_count; i++) {
        if (t->state->programs[i].psp == psp)
            tracker_edit(t)->program_count = i + 1;
    }
}

bool program_begin(tracker *t, const loaded_module *loaded)
{
    if (loaded->is_library)
        return true;
    program_return_to(t, loaded->psp);
    /* Programs nest only where they have a PSP to tell them apart. An exec keeps the PSP. */
    const uint32_t count =
        loaded->psp != 0 ? t->state->program_count + !program_is_current(t, loaded->psp) : 1;
    if (count > MAX_PROGRAMS)
        return false;
    tracker_edit(t)->program_count = count;
    emu16_far main = module_find(loaded, "WinMain");
    main = loaded->doubt != NULL ? 0 : main != 0 ? main : module_find(loaded, "main");
    *edit_current(t) = (program_state){.psp = loaded->psp,
                                       .main = main,
                                       .first_serial = t->state->serial,
                                       .awaits_main = main != 0};
    return true;
}

void program_start(tracker *t, const emu16_function *main, emu16_far exit)
{
    program_state *program = edit_current(t);
    program->has_started = true;
    program->found_main = program->found_exit = *main;
    program->found_exit.address = exit;
    program->awaits_main |= main->address != 0;
}

/* A stack that lies far below the last call is another one. */
void program_note_call(tracker *t, emu16_far stack)
{
    const emu16_far *deepest = &program_current(t)->deepest_call;
    const bool has_moved = program_current(t)->found_main.address == 0 &&
                           program_current(t)->main == 0 &&
                           emu16_segment_of(stack) != emu16_segment_of(*deepest);
    if (has_moved || (stack < *deepest && *deepest - stack < LARGEST_FRAME))
        *(emu16_far *)MACHINE_EDIT(t->m, deepest) = stack;
}

void program_narrow_to_quiet(const tracker *t, emu16_far stack, stack_span *quiet)
{
    const emu16_far deepest = program_current(t)->deepest_call;
    if (stack >= deepest)
        quiet->lowest = larger(quiet->lowest, deepest);
    else
        quiet->highest = smaller(quiet->highest, deepest - LARGEST_FRAME);
}

/* A compiler may jump to `exit`, which then shows only in the few calls that it makes. */
void program_note_first_call(tracker *t, bool may_be_in_exit)
{
    program_state *program = edit_current(t);
    emu16_registers *calls = program->first_calls;
    const emu16_registers now = emu16_get_registers(t->m);
    uint32_t count = smaller(program->first_call_count, MAX_FIRST_CALLS - 1);
    while (count > 0 &&
           (calls[count - 1].ss != now.ss || calls[count - 1].sp < now.sp + !may_be_in_exit))
        count--;
    if (count >= CALLS_IN_EXIT && calls[count - CALLS_IN_EXIT].sp == now.sp) {
        count--;
        memmove(&calls[count + 1 - CALLS_IN_EXIT], &calls[count + 2 - CALLS_IN_EXIT],
                (CALLS_IN_EXIT - 1) * sizeof now);
    }
    calls[count] = now;
    program->first_call_count = count + 1;
}

bool program_is_current(const tracker *t, uint16_t owner)
{
    const program_state *program = program_current(t);
    return program != NULL && (program->psp == 0 || program->psp == owner);
}

void program_end(tracker *t, uint16_t owner)
{
    if (program_is_current(t, owner))
        tracker_edit(t)->program_count--;
}

static emu16_status enter_main(void *context, emu16_activation *call)
{
    (void)call;
    tracker *t = context;
    const emu16_registers r = emu16_get_registers(t->m);
    if (program_is_starting(t))
        edit_current(t)->deepest_call = emu16_make_far(r.ss, r.sp);
    machine_forget_dull_sites(t->m);
    program_skip_start(t);
    return EMU16_OK;
}

static emu16_status leave_main(void *context, emu16_activation *call)
{
    tracker *t = context;
    const program_state *program = program_current(t);
    if (program != NULL &&
        (program->main != 0 ? emu16_locate(t->m, call->caller).symbol.address != program->main
                            : call->depth == 0))
        edit_current(t)->has_left_main = true;
    return EMU16_OK;
}

static emu16_status enter_exit(void *context, emu16_activation *call)
{
    (void)call;
    tracker *t = context;
    if (program_current(t) != NULL)
        edit_current(t)->at_exit = emu16_get_registers(t->m);
    return EMU16_OK;
}

static emu16_status intercept_found(const tracker *t, bool is_main, emu16_interceptor way)
{
    emu16_status status = EMU16_OK;
    for (uint32_t i = 0; i < t->state->program_count; i++) {
        const program_state *program = &t->state->programs[i];
        way.function = is_main ? program->found_main : program->found_exit;
        if (status == EMU16_OK && way.function.address != 0)
            status = emu16_intercept(t->m, &way);
    }
    return status;
}

emu16_status program_intercept(const tracker *t, const char *name, emu16_interceptor way)
{
    emu16 *m = t->m;
    const emu16_status status = name == NULL || strcmp(name, "exit") == 0
                                    ? intercept_found(t, name == NULL, way)
                                    : EMU16_OK;
    if (status != EMU16_OK)
        return status;
    emu16_symbol symbol;
    uint32_t position;
    if (name == NULL)
        name = machine_has_symbol(m, "WinMain", NULL) ? "WinMain" : "main";
    const loaded_module *owner = machine_has_symbol(m, name, &symbol) && symbol.is_code
                                     ? module_holding(m, symbol.address, &position)
                                     : NULL;
    if (owner == NULL || owner->doubt != NULL ||
        emu16_find_function(m, name, &way.function) != EMU16_OK)
        return EMU16_OK;
    return emu16_intercept(m, &way);
}

emu16_status program_intercept_ends(tracker *t)
{
    const emu16_status status = program_intercept(
        t, NULL, (emu16_interceptor){.enter = enter_main, .leave = leave_main, .context = t});
    return status != EMU16_OK
               ? status
               : program_intercept(t, "exit",
                                   (emu16_interceptor){.enter = enter_exit, .context = t});
}
