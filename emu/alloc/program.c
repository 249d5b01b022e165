/* Where a program is on its way from its start-up code, through main, to its exit. */
#include "alloc/tracker.h"

const program_state *program_current(const tracker *t)
{
    const uint32_t count = smaller(t->state->program_count, MAX_PROGRAMS);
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

void program_begin(tracker *t, const loaded_module *loaded)
{
    if (loaded->is_library)
        return;
    /* Programs nest only where they have a PSP to tell them apart. */
    tracker_edit(t)->program_count = loaded->psp != 0 ? t->state->program_count + 1 : 1;
    emu16_far main = module_find(loaded, "WinMain");
    main = loaded->doubt != NULL ? 0 : main != 0 ? main : module_find(loaded, "main");
    *edit_current(t) = (program_state){.psp = loaded->psp,
                                       .main = main,
                                       .first_serial = t->state->serial,
                                       .awaits_main = main != 0};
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
    program_skip_start(context);
    return EMU16_OK;
}

static emu16_status leave_main(void *context, emu16_activation *call)
{
    tracker *t = context;
    if (program_current(t) != NULL &&
        emu16_locate(t->m, call->caller).symbol.address != program_current(t)->main)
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

emu16_status program_intercept(emu16 *m, const char *name, emu16_interceptor way)
{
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
        t->m, NULL, (emu16_interceptor){.enter = enter_main, .leave = leave_main, .context = t});
    return status != EMU16_OK
               ? status
               : program_intercept(t->m, "exit",
                                   (emu16_interceptor){.enter = enter_exit, .context = t});
}
