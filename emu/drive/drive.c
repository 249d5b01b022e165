/* Running a program under a script. */
#include "drive/drive.h"

#include <stdlib.h>

#include "base/file.h"

#define LARGEST_SCRIPT (4U << 20)

user *drive_enter(emu16 *m, kernel_call *call)
{
    if (emu16_target_of(m) != EMU16_TARGET_WIN16 || emu16_dump_note(m) != NULL) {
        machine_fail(m, EMU16_BAD_ARGUMENT, "only a Windows program can be driven");
        return NULL;
    }
    *call = (kernel_call){.k = machine_system_state(m)};
    return user_enter(call);
}

emu16_status emu16_load_script(emu16 *m, const char *path)
{
    char *text;
    size_t size;
    emu16_status status = file_read(path, LARGEST_SCRIPT, &text, &size, machine_error(m));
    if (status != EMU16_OK)
        return status;
    status = drive_set_script(m, path, text, size);
    free(text);
    return status;
}

emu16_status emu16_check_script_done(emu16 *m)
{
    kernel_call call;
    user *u = drive_enter(m, &call);
    if (u == NULL)
        return EMU16_BAD_ARGUMENT;
    const struct script_state *script = &u->s->script;
    if (script->next == BLOB_COUNT(script->actions, script_action))
        return EMU16_OK;
    return error_at(machine_error(m), EMU16_NOT_FOUND, blob_text(u, script->name),
                    BLOB_ITEM(u, script->actions, script_action, script->next)->line,
                    "the program %s before this line",
                    emu16_exit_code(m) >= 0 ? "ended" : "stopped");
}

emu16_status drive_until_idle(emu16 *m, uint64_t allowance)
{
    kernel_call call;
    user *u = drive_enter(m, &call);
    if (u == NULL)
        return EMU16_BAD_ARGUMENT;
    u->s->script.pauses = true;
    u->s->script.has_paused = false;
    const emu16_status status = allowance != 0 ? emu16_step(m, allowance) : emu16_run(m);
    user_enter(&call)->s->script.pauses = false;
    if (u->s->script.has_paused)
        return EMU16_OK;
    if (status == EMU16_EXITED && emu16_check_script_done(m) != EMU16_OK)
        return EMU16_NOT_FOUND;
    return status == EMU16_OK && allowance != 0 ? EMU16_OUT_OF_BUDGET : status;
}

emu16_status drive_lines(emu16 *m, const char *lines, bool only_looks, uint64_t allowance)
{
    char *copy = strdup(lines);
    const emu16_status status = copy != NULL ? drive_set_script(m, "script", copy, strlen(copy))
                                             : error_no_memory(machine_error(m));
    free(copy);
    if (status != EMU16_OK)
        return status;
    kernel_call call;
    drive_enter(m, &call)->s->script.only_looks = only_looks;
    return drive_until_idle(m, allowance);
}

emu16_status emu16_drive(emu16 *m, const char *lines)
{
    return drive_lines(m, lines, false, 0);
}
