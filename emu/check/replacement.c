/*
 * A program that exec replaces never exits, so its leaks are sought beforehand. It may read the
 * other over itself with no call that tells DOS so. What is known of its names and its heap is then
 * false, and checking must end.
 */
#include "check/parts.h"

static bool covers(const check *c, emu16_far pointer, uint32_t size, emu16_far code)
{
    return code != 0 && location_of(c->blocks, code) - location_of(c->blocks, pointer) < size;
}

static void on_transfer(void *context, emu16_far pointer, uint32_t size, bool is_write)
{
    check *c = context;
    const program_state *program = is_write ? program_current(c->blocks) : NULL;
    if (program == NULL || !machine_is_in_run(c->m))
        return;
    bool is_replaced = covers(c, pointer, size, program->main);
    for (size_t i = 0; program->main == 0 && i < c->blocks->functions.count; i++) {
        const known_function *known = &c->blocks->functions.items[i];
        is_replaced |=
            known->is_loaded && covers(c, pointer, size, known->is.interceptor.function.address);
    }
    if (!is_replaced || c->blocks->state->is_full)
        return;
    leaks_find_before_exec(c->m);
    tracker_edit(c->blocks)->is_full = tracker_edit(c->blocks)->was_replaced = true;
}

static emu16_status enter_exec(void *context, emu16_activation *call)
{
    (void)call;
    leaks_find_before_exec(((check *)context)->m);
    return EMU16_OK;
}

/* Every form of exec comes to one of these, which goes on to give the heap back to DOS. */
static void on_symbols_changed(void *context)
{
    static const char *const names[] = {"execve", "_execve"};
    check *c = context;
    emu16_remove_interceptors(c->m, c);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const emu16_status status = program_intercept(
            c->blocks, names[i], (emu16_interceptor){.enter = enter_exec, .context = c});
        if (status != EMU16_OK)
            machine_halt(c->m, status);
    }
}

const check_part replacement_part = {
    .target = EMU16_TARGET_DOS,
    .events = {.transfer = on_transfer, .symbols_changed = on_symbols_changed}};
