/* Creating and destroying a debugger. */
#include "debug/debugger.h"

#include <stdlib.h>

#include "alloc/tracker.h"
#include "base/error.h"
#include "replay/replay.h"

static emu16_status start(emu16_debugger *d)
{
    emu16_status status = d->replay != NULL ? replay_begin_call(d->replay) : EMU16_OK;
    if (status == EMU16_EXITED)
        return machine_fail(d->machine, EMU16_BAD_ARGUMENT, "the trace has no operation to debug");
    if (status == EMU16_OK)
        status = emu16_track_calls(d->machine);
    if (status == EMU16_OK && emu16_dump_note(d->machine) == NULL &&
        tracker_open(d->machine) == NULL)
        status = emu16_last_error(d->machine)->code;
    if (status == EMU16_OK)
        status = breakpoints_observe(d);
    d->drives_call = emu16_call_pending(d->machine);
    machine_set_effects(d->machine, MACHINE_EFFECTS_JOURNAL);
    return status == EMU16_OK ? timeline_start(d) : status;
}

emu16_debugger *emu16_create_debugger(emu16 *m, emu16_replay *run)
{
    emu16_debugger *d = calloc(1, sizeof *d);
    if (d == NULL) {
        error_no_memory(machine_error(m));
        return NULL;
    }
    d->machine = m;
    d->replay = run;
    d->is_fresh = true;
    d->old_effects = machine_effects_of(m);
    if (start(d) == EMU16_OK)
        return d;
    emu16_destroy_debugger(d);
    return NULL;
}

void emu16_destroy_debugger(emu16_debugger *d)
{
    if (d == NULL)
        return;
    machine_set_effects(d->machine, d->old_effects);
    breakpoints_delete_all(d);
    emu16_remove_observer(d->machine, &d->observer);
    free(d->breakpoints.items);
    timeline_clear(d);
    free(d->checkpoints.items);
    display_free(d);
    emu16_free_snapshot(d->last_stop);
    free(d);
}

void emu16_debug_interrupt(emu16_debugger *d)
{
    atomic_store(&d->interrupted, true);
}
