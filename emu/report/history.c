/* Follows a run's allocations, and keeps a bounded record of them. */
#include "report/history.h"

#include <stdlib.h>

#include "base/error.h"

/* The picture of the peak is taken again once the live bytes have grown by this fraction. */
#define PEAK_TOLERANCE 50
#define FEW_BLOCKS 100

static uint64_t greater(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static void keep_greatest(moment *kept, const moment *other)
{
    kept->operation = greater(kept->operation, other->operation);
    kept->live_bytes = greater(kept->live_bytes, other->live_bytes);
    kept->live_blocks = greater(kept->live_blocks, other->live_blocks);
    kept->held_bytes = greater(kept->held_bytes, other->held_bytes);
    kept->selectors = greater(kept->selectors, other->selectors);
}

/* A trace keeps its own numbering, though some of its operations change no block. */
static void update_now(emu16_report *r, unsigned new_operations)
{
    if (r->replay != NULL) {
        const emu16_replay_totals totals = emu16_replay_totals_of(r->replay);
        r->now.operation = greater(r->now.operation, totals.operations + new_operations);
        r->now.held_bytes = totals.bytes;
        r->now.selectors = totals.selectors;
    } else {
        r->now.operation += new_operations;
    }
    if (r->replay == NULL && r->are_holdings_stale) {
        const emu16_holdings holdings = emu16_get_holdings(r->machine);
        r->now.held_bytes = holdings.bytes;
        r->now.selectors = holdings.selectors;
        r->are_holdings_stale = false;
    }
    r->now.live_bytes = r->ledger.live.bytes;
    r->now.live_blocks = r->ledger.live.blocks;
    keep_greatest(&r->peak, &r->now);
}

static void take_frame(emu16_report *r, frame *picture)
{
    r->is_out_of_memory |= !frame_take(picture, r->machine, r->replay, &r->ledger, &r->now);
}

/* The first multiple of the step after `operation`. */
static uint64_t next_step(const history_pace *pace, uint64_t operation)
{
    return (operation / pace->step + 1) * pace->step;
}

static void add_sample(emu16_report *r)
{
    history_pace *pace = &r->sample_pace;
    if (r->now.operation < pace->due) {
        keep_greatest(&r->samples[pace->count - 1], &r->now);
        return;
    }
    if (pace->count == HISTORY_MAX_SAMPLES) {
        for (size_t i = 0; i < HISTORY_MAX_SAMPLES / 2; i++) {
            r->samples[i] = r->samples[2 * i];
            keep_greatest(&r->samples[i], &r->samples[2 * i + 1]);
        }
        *pace = (history_pace){.step = 2 * pace->step, .count = HISTORY_MAX_SAMPLES / 2};
    }
    r->samples[pace->count++] = r->now;
    pace->due = next_step(pace, r->now.operation);
}

static void add_frame(emu16_report *r)
{
    history_pace *pace = &r->frame_pace;
    if (r->now.operation < pace->due)
        return;
    if (pace->count == HISTORY_MAX_FRAMES) {
        for (size_t i = 1; i < HISTORY_MAX_FRAMES; i++) {
            if (i % 2 == 1)
                frame_free(&r->frames[i]);
            else
                r->frames[i / 2] = r->frames[i];
            r->frames[i] = (frame){0};
        }
        *pace = (history_pace){.step = 2 * pace->step, .count = HISTORY_MAX_FRAMES / 2};
    }
    take_frame(r, &r->frames[pace->count++]);
    pace->due = next_step(pace, r->now.operation);
}

/*
 * A frame at every new peak would take quadratic time. One is taken when the peak has grown by more
 * than the tolerance, or just after a peak if as many operations have passed since the last such
 * frame as there were live blocks then.
 */
static void follow_peak(emu16_report *r)
{
    const bool was_at_peak = r->is_at_peak;
    const uint64_t pictured = r->peak_frame.when.live_bytes;
    r->is_at_peak = r->now.live_bytes == r->peak.live_bytes;
    if (r->now.live_bytes <= pictured)
        return;
    if (r->is_at_peak && (r->now.live_blocks < FEW_BLOCKS ||
                          r->now.live_bytes - pictured > pictured / PEAK_TOLERANCE)) {
        take_frame(r, &r->peak_frame);
    } else if (was_at_peak && !r->is_at_peak && r->now.operation >= r->next_paid_frame) {
        take_frame(r, &r->peak_frame);
        r->next_paid_frame = r->now.operation + r->now.live_blocks;
    }
}

static void end_operation(emu16_report *r)
{
    /* DOS gives a program all memory, most of which its start-up code returns. */
    if (r->now.operation == 0)
        r->peak.held_bytes = 0;
    update_now(r, 1);
    add_sample(r);
    add_frame(r);
    follow_peak(r);
}

/* The innermost frame is the allocator's own, unless DOS was asked by an INT. */
static int32_t site_of(emu16_report *r, const emu16_block_event *event)
{
    if (r->replay != NULL)
        return ledger_site_of_size(&r->ledger, event->requested);
    const region *block = r->blocks->news.block;
    const bool is_interrupt = event->source == EMU16_FROM_SYSTEM &&
                              emu16_target_of(r->machine) == EMU16_TARGET_DOS &&
                              !(block != NULL && (block->flags & REGION_XMS));
    return ledger_site_of_stack(&r->ledger, &r->blocks->stacks,
                                block != NULL ? block->allocated : 0, !is_interrupt);
}

/* Of the system's blocks, only those count that the program has asked for itself. */
static bool is_programs(const emu16_report *r, const emu16_block_event *event)
{
    if (event->is_for_heap || (event->source == EMU16_FROM_TRACE) != (r->replay != NULL))
        return false;
    if (event->source > EMU16_FROM_LOCAL_HEAP)
        return true;
    if (event->change == EMU16_BLOCK_ALLOCATED || event->place.pointer == 0)
        return event->cause == EMU16_CAUSE_REQUEST &&
               (event->source != EMU16_FROM_SYSTEM || event->segment_kind == EMU16_SEGMENT_BLOCK);
    const emu16_far known =
        event->old_place.pointer != 0 ? event->old_place.pointer : event->place.pointer;
    const uint32_t number = number_map_get(&r->ledger.entry_index, known);
    return number != 0 && r->ledger.entries.items[number - 1].source == event->source;
}

/* Blocks that are freed because their task ended stay in the ledger, to show what was held. */
static void on_block(void *context, const emu16_block_event *event)
{
    emu16_report *r = context;
    emu16_block_event keyed;
    if (emu16_is_ems_or_xms(event->segment_kind)) {
        if (event->change == EMU16_BLOCK_MOVED)
            return;
        keyed = *event;
        keyed.place.pointer = keyed.old_place.pointer =
            event->change != EMU16_BLOCK_REFUSED
                ? ledger_key_of_handle(event->segment_kind, event->handle)
                : 0;
        keyed.segment_kind = EMU16_SEGMENT_BLOCK;
        event = &keyed;
    }
    if (r->has_gone_back || event->cause == EMU16_CAUSE_TASK_END || !is_programs(r, event))
        return;
    if (event->change <= EMU16_BLOCK_RESIZED) {
        ledger_remove(&r->ledger, event->old_place.pointer);
        r->is_out_of_memory |=
            !ledger_add(&r->ledger, &(ledger_entry){event->place.pointer, event->requested,
                                                    site_of(r, event), event->line, event->source,
                                                    r->replay != NULL ? event->handle : 0});
    } else if (event->change == EMU16_BLOCK_MOVED) {
        ledger_move(&r->ledger, event->old_place.pointer, event->place.pointer);
    } else if (event->change <= EMU16_BLOCK_FREED) {
        ledger_remove(&r->ledger, event->place.pointer);
    } else if (event->change == EMU16_BLOCK_REFUSED) {
        r->failures += event->requested > 0;
    } else {
        return;
    }
    /* DOS and KERNEL are in mid-change, so no picture can be taken yet. */
    if (event->cause == EMU16_CAUSE_REQUEST && event->source <= EMU16_FROM_LOCAL_HEAP)
        r->is_in_service = true;
    else if (event->cause == EMU16_CAUSE_REQUEST)
        end_operation(r);
}

static void on_service(void *context, const emu16_service_call *call)
{
    (void)call;
    emu16_report *r = context;
    r->are_holdings_stale = true;
    if (r->is_in_service)
        end_operation(r);
    r->is_in_service = false;
}

/* ---- Starting and ending ---- */

static void take_last_frame(emu16_report *r)
{
    r->are_holdings_stale = true;
    update_now(r, 0);
    take_frame(r, &r->last_frame);
}

/* KERNEL frees all of a task's memory when it exits, which would leave nothing to show. */
static void on_exiting(void *context, uint16_t owner)
{
    (void)owner;
    emu16_report *r = context;
    if (emu16_target_of(r->machine) == EMU16_TARGET_WIN16 && !r->has_gone_back)
        take_last_frame(r);
}

static void begin_history(emu16_report *r)
{
    r->sample_pace.step = r->frame_pace.step = 1;
    r->are_holdings_stale = true;
    update_now(r, 0);
    add_frame(r);
}

static void free_history(emu16_report *r)
{
    ledger_free(&r->ledger);
    for (size_t i = 0; i < HISTORY_MAX_FRAMES; i++)
        frame_free(&r->frames[i]);
    frame_free(&r->peak_frame);
    frame_free(&r->last_frame);
}

/* Any other restore starts another run, such as a trial of --fail-alloc each, which is not
 * recorded. */
static void on_restored(void *context)
{
    emu16_report *r = context;
    if (!machine_is_restarting(r->machine)) {
        r->has_gone_back = true;
        return;
    }
    free_history(r);
    *r = (emu16_report){.machine = r->machine,
                        .replay = r->replay,
                        .blocks = r->blocks,
                        .observer = r->observer,
                        .summary = r->summary};
    begin_history(r);
}

static void detach(emu16_report *r)
{
    if (r->machine != NULL)
        emu16_remove_observer(r->machine, &r->observer);
    r->machine = NULL;
}

static emu16_status attach(emu16_report *r, const emu16_report_options *options)
{
    r->observer = (emu16_observer){.service = on_service,
                                   .block = on_block,
                                   .restored = on_restored,
                                   .exiting = on_exiting,
                                   .context = r};
    if (r->replay == NULL && (emu16_track_calls(r->machine) != EMU16_OK ||
                              (r->blocks = tracker_open(r->machine)) == NULL ||
                              emu16_name_allocators(r->machine, options->allocators) != EMU16_OK))
        return emu16_last_error(r->machine)->code;
    return machine_observe(r->machine, &r->observer);
}

emu16_report *emu16_start_report(emu16 *m, const emu16_report_options *options)
{
    emu16_report *r = calloc(1, sizeof *r);
    if (r == NULL) {
        error_no_memory(machine_error(m));
        return NULL;
    }
    r->machine = m;
    r->replay = options->replay;
    if (attach(r, options) != EMU16_OK) {
        emu16_free_report(r);
        return NULL;
    }
    history_introduce(r, options);
    begin_history(r);
    return r;
}

void emu16_end_report(emu16_report *report, emu16_status status)
{
    if (report->machine == NULL)
        return;
    if (status != EMU16_EXITED || report->last_frame.segments.count == 0)
        take_last_frame(report);
    history_summarise(report, status);
    ledger_free(&report->ledger);
    detach(report);
}

void emu16_free_report(emu16_report *report)
{
    if (report == NULL)
        return;
    detach(report);
    free_history(report);
    json_decref(report->summary);
    free(report);
}
