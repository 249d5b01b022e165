/* Moving through a run in either direction, with a bounded set of checkpoints. */
#include <stdlib.h>
#include <string.h>

#include "debug/debugger.h"
#include "emu16/check.h"
#include "replay/replay.h"

#define CHECKPOINT_INTERVAL UINT64_C(1000000)
/* A seek leaves a checkpoint this far before its goal, so that further steps back are instant. */
#define FOOTHOLD_DISTANCE UINT64_C(2000)
#define MAX_CHECKPOINTS 512U
#define MAX_HISTORY_BYTES ((size_t)256 << 20)

/* The index of the last checkpoint at or before `moment`, or 0. */
static size_t checkpoint_before(const emu16_debugger *d, uint64_t moment)
{
    size_t index = d->checkpoints.count - 1;
    while (index > 0 && d->checkpoints.items[index].moment > moment)
        index--;
    return index;
}

static bool is_over_budget(const emu16_debugger *d)
{
    return d->checkpoints.count > MAX_CHECKPOINTS ||
           (d->checkpoints.count > 3 &&
            cpu_snapshot_memory(machine_cpu(d->machine)) > MAX_HISTORY_BYTES);
}

/*
 * Drops the checkpoint whose loss leaves the smallest gap relative to its distance from the
 * present. Checkpoints therefore stay dense near the present, where the next step back will go.
 */
static void thin_out(emu16_debugger *d)
{
    checkpoint *all = d->checkpoints.items;
    const uint64_t now = debugger_now(d);
    size_t victim = 1;
    double least = 1e300;
    for (size_t i = 1; i + 1 < d->checkpoints.count; i++) {
        const uint64_t distance = now > all[i].moment ? now - all[i].moment : all[i].moment - now;
        const double loss =
            (double)(all[i + 1].moment - all[i - 1].moment) / (double)(distance + 1);
        if (loss < least) {
            least = loss;
            victim = i;
        }
    }
    emu16_free_snapshot(all[victim].snapshot);
    memmove(&all[victim], &all[victim + 1], (--d->checkpoints.count - victim) * sizeof *all);
}

static bool add_checkpoint(emu16_debugger *d)
{
    const uint64_t now = debugger_now(d);
    const size_t index = d->checkpoints.count == 0 ? 0 : checkpoint_before(d, now) + 1;
    if (index > 0 && d->checkpoints.items[index - 1].moment == now)
        return true;
    emu16_snapshot *snapshot = ARRAY_RESERVE(&d->checkpoints, d->checkpoints.count + 1)
                                   ? emu16_take_snapshot(d->machine)
                                   : NULL;
    if (snapshot == NULL)
        return false;
    checkpoint *place = &d->checkpoints.items[index];
    memmove(place + 1, place, (d->checkpoints.count++ - index) * sizeof *place);
    *place = (checkpoint){now, snapshot};
    while (is_over_budget(d))
        thin_out(d);
    return true;
}

emu16_status timeline_start(emu16_debugger *d)
{
    return add_checkpoint(d) ? EMU16_OK
                             : machine_fail(d->machine, EMU16_NO_MEMORY, "no memory for history");
}

void timeline_clear(emu16_debugger *d)
{
    while (d->checkpoints.count > 0)
        emu16_free_snapshot(d->checkpoints.items[--d->checkpoints.count].snapshot);
}

void emu16_debug_note_change(emu16_debugger *d)
{
    emu16_snapshot *snapshot = emu16_take_snapshot(d->machine);
    if (snapshot == NULL)
        return;
    /* A change may cure a fault, but a program that has exited cannot go on. */
    const bool is_at_end = d->has_end && d->is_at_end && d->end.code != EMU16_FAULT;
    d->has_end = d->is_at_end = is_at_end;
    d->end_moment = debugger_now(d);
    timeline_clear(d);
    d->checkpoints.items[d->checkpoints.count++] = (checkpoint){debugger_now(d), snapshot};
    breakpoints_reread(d);
}

static emu16_pause pause_at_end(emu16_debugger *d)
{
    *machine_error(d->machine) = d->end;
    return (emu16_pause){.reason = EMU16_PAUSE_END, .status = d->end.code};
}

static void note_end(emu16_debugger *d, emu16_status status)
{
    d->has_end = d->is_at_end = true;
    d->end_moment = debugger_now(d);
    d->end = status == EMU16_OK ? (emu16_error){0} : *emu16_last_error(d->machine);
}

/* No instruction runs between two calls of a replay, so the next is set up at once. */
static void take_next_call(emu16_debugger *d)
{
    if (d->replay == NULL) {
        note_end(d, EMU16_OK);
        return;
    }
    const uint64_t done = emu16_replay_position_of(d->replay).done;
    d->last_result = emu16_call_result(d->machine);
    emu16_status status = replay_end_call(d->replay);
    if (status == EMU16_OK)
        status = replay_begin_call(d->replay);
    if (status == EMU16_OK)
        breakpoints_arrive(d, true, emu16_replay_position_of(d->replay).done != done);
    else
        note_end(d, status == EMU16_EXITED ? EMU16_OK : status);
}

/* Runs to `limit`, the next checkpoint, a possible breakpoint, a finding or the end. */
static emu16_status run_slice(emu16_debugger *d, uint64_t limit)
{
    const uint64_t start = debugger_now(d);
    const uint64_t due =
        d->checkpoints.items[checkpoint_before(d, start)].moment + CHECKPOINT_INTERVAL;
    const uint64_t goal = due > start && due < limit ? due : limit;
    const uint64_t count = goal - start < CHECKPOINT_INTERVAL ? goal - start : CHECKPOINT_INTERVAL;
    const emu16_status status = emu16_step(d->machine, count);
    const bool goes_on = status == EMU16_OK || status == EMU16_STOPPED || status == EMU16_FINDING;
    if (!goes_on)
        note_end(d, status);
    else if (d->drives_call && !emu16_call_pending(d->machine))
        take_next_call(d);
    else if (debugger_now(d) != start)
        breakpoints_arrive(d, false, false);
    if (!d->is_at_end && debugger_now(d) >= due) {
        (void)add_checkpoint(d);
    }
    if (d->poll != NULL && debugger_now(d) / CHECKPOINT_INTERVAL != start / CHECKPOINT_INTERVAL)
        d->poll(d->poll_context);
    return status;
}

/* Repeats a part of the run. That cannot fail, and is too short to need interrupting. */
static void rerun(emu16_debugger *d, uint64_t limit)
{
    while (debugger_now(d) < limit && !d->is_at_end)
        (void)run_slice(d, limit);
}

static void restore(emu16_debugger *d, size_t index)
{
    const checkpoint *c = &d->checkpoints.items[index];
    (void)emu16_restore(d->machine, c->snapshot);
    d->is_at_end = d->has_end && d->end_moment == c->moment && d->end.code != EMU16_FAULT;
}

static void revisit(emu16_debugger *d, uint64_t moment)
{
    d->sensing = SENSE_NOTHING;
    restore(d, checkpoint_before(d, moment));
    if (moment - debugger_now(d) > 4 * FOOTHOLD_DISTANCE && moment > debugger_now(d)) {
        rerun(d, moment - FOOTHOLD_DISTANCE);
        (void)add_checkpoint(d);
    }
    rerun(d, moment);
}

void timeline_refresh(emu16_debugger *d)
{
    if (d->is_at_end && d->end.code == EMU16_FAULT)
        revisit(d, debugger_now(d));
}

static emu16_pause pause_at_hit(emu16_debugger *d, uint64_t moment)
{
    if (debugger_now(d) != moment)
        revisit(d, moment);
    return (emu16_pause){.reason =
                             d->hit.number == GOAL ? EMU16_PAUSE_ARRIVED : EMU16_PAUSE_BREAKPOINT,
                         .breakpoint = d->hit.number};
}

/*
 * The machine stops only after the block that held the guilty instruction, so this goes back to it.
 * False if the user has just been shown this finding, and is moving on from there.
 */
static bool go_to_finding(emu16_debugger *d, size_t index, uint64_t start)
{
    emu16_finding finding;
    while (emu16_get_finding(d->machine, index++, &finding)) {
        if (finding.is_note || (finding.moment == start && finding.moment == d->finding_moment))
            continue;
        d->finding_moment = finding.moment;
        if (finding.moment < debugger_now(d))
            revisit(d, finding.moment);
        machine_fail(d->machine, EMU16_FINDING, "%s: %s", emu16_finding_kind_name(finding.kind),
                     finding.message);
        return true;
    }
    return false;
}

static emu16_pause run_forwards(emu16_debugger *d, uint64_t limit)
{
    while (!d->hit.happened) {
        if (d->is_at_end)
            return pause_at_end(d);
        if (debugger_now(d) >= limit)
            return (emu16_pause){.reason = EMU16_PAUSE_ARRIVED};
        if (debugger_take_interrupt(d))
            return (emu16_pause){.reason = EMU16_PAUSE_INTERRUPTED};
        const size_t findings = emu16_check_totals_of(d->machine).findings;
        const uint64_t start = debugger_now(d);
        if (run_slice(d, limit) == EMU16_FINDING && d->sensing == SENSE_FIRST && !d->hit.happened &&
            go_to_finding(d, findings, start))
            return (emu16_pause){.reason = EMU16_PAUSE_END, .status = EMU16_FINDING};
    }
    /* A watchpoint is sensed inside a block, but the machine stops only after the block. */
    return pause_at_hit(d, d->hit.moment);
}

/* A watchpoint or a service is sensed in mid-block, so its condition waits for the stop. */
static bool is_false_alarm(emu16_debugger *d)
{
    const breakpoint *b = d->hit.happened ? breakpoints_find(d, d->hit.number) : NULL;
    if (b == NULL || b->condition == NULL || b->rule.trigger == EMU16_ON_CODE ||
        b->rule.trigger == EMU16_ON_OPERATION)
        return false;
    if (debugger_now(d) != d->hit.moment)
        revisit(d, d->hit.moment);
    return !condition_holds(d, b);
}

emu16_pause timeline_advance(emu16_debugger *d, uint64_t limit)
{
    d->sensing = SENSE_FIRST;
    d->hit.happened = false;
    if (d->is_fresh && limit == UINT64_MAX)
        breakpoints_arrive(d, false, d->replay != NULL);
    d->is_fresh = false;
    emu16_pause pause = run_forwards(d, limit);
    while (is_false_alarm(d)) {
        d->sensing = SENSE_FIRST;
        d->hit.happened = false;
        breakpoints_arrive(d, false, false);
        pause = run_forwards(d, limit);
    }
    d->sensing = SENSE_NOTHING;
    return pause;
}

emu16_pause emu16_debug_go_to(emu16_debugger *d, uint64_t moment)
{
    const uint64_t start = d->checkpoints.items[0].moment;
    d->hit.happened = false;
    d->is_fresh &= moment == debugger_now(d);
    if (moment < debugger_now(d)) {
        revisit(d, moment < start ? start : moment);
        return (emu16_pause){.reason = moment < start ? EMU16_PAUSE_START : EMU16_PAUSE_ARRIVED};
    }
    const size_t index = checkpoint_before(d, moment);
    if (d->checkpoints.items[index].moment > debugger_now(d))
        restore(d, index);
    return run_forwards(d, moment);
}

emu16_pause timeline_step_back(emu16_debugger *d)
{
    const uint64_t now = debugger_now(d);
    const emu16_pause pause = emu16_debug_go_to(d, now - 1);
    if (d->breakpoints.count == 0)
        return pause;
    /* Only running the instruction again shows what it touches. */
    d->sensing = SENSE_LAST;
    d->sense_before = now;
    breakpoints_arrive(d, false, false);
    rerun(d, now);
    d->hit.happened &= !is_false_alarm(d);
    revisit(d, now - 1);
    return d->hit.happened ? pause_at_hit(d, now - 1) : pause;
}

emu16_pause timeline_retreat(emu16_debugger *d)
{
    const uint64_t start = d->checkpoints.items[0].moment;
    d->sense_before = debugger_now(d);
    d->hit.happened = false;
    uint64_t end = debugger_now(d);
    while (end > start && !d->hit.happened && !debugger_take_interrupt(d)) {
        const size_t index = checkpoint_before(d, end - 1);
        const uint64_t from = d->checkpoints.items[index].moment;
        restore(d, index);
        d->sensing = SENSE_LAST;
        if (from == start)
            breakpoints_arrive(d, d->drives_call, d->replay != NULL);
        rerun(d, end);
        d->sensing = SENSE_NOTHING;
        end = from;
        if (is_false_alarm(d)) {
            d->hit.happened = false;
            end = d->sense_before = d->hit.moment_backwards;
        }
    }
    if (d->hit.happened)
        return pause_at_hit(d, d->hit.moment_backwards);
    revisit(d, end);
    return (emu16_pause){.reason = end == start ? EMU16_PAUSE_START : EMU16_PAUSE_INTERRUPTED};
}
