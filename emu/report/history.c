/* Follows a run's operations, and keeps a bounded record of them. */
#include "report/history.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "machine/rehearsal.h"
#include "replay/replay.h"

/* ---- Moments ---- */

/* Brings `when` up to date. The result has the most that has been held, as far as that is known. */
static emu16_holdings measure(emu16_report *r, moment *when)
{
    when->live_bytes = r->ledger.live.bytes;
    when->live_blocks = r->ledger.live.blocks;
    if (r->replay != NULL) {
        const emu16_replay_totals totals = emu16_replay_totals_of(r->replay);
        when->operation = totals.operations;
        when->held_bytes = totals.bytes;
        when->selectors = totals.selectors;
        return (emu16_holdings){.peak_bytes = totals.peak_bytes,
                                .peak_selectors = totals.peak_selectors};
    }
    if (r->are_holdings_stale) {
        const emu16_holdings holdings = emu16_get_holdings(r->machine);
        when->held_bytes = holdings.bytes;
        when->selectors = holdings.selectors;
    }
    if (r->has_owners) {
        owners_update(&r->owners, r->machine);
        when->objects = r->owners.objects;
        memcpy(when->shares, r->owners.counts, sizeof when->shares);
    }
    return (emu16_holdings){.peak_bytes = when->held_bytes, .peak_selectors = when->selectors};
}

/* `when` is kept with a peak only if it is the moment after an operation. */
static void raise_peak(history_peak *peak, uint32_t value, const moment *when)
{
    if (value > peak->value)
        *peak = (history_peak){value, *when};
}

static void raise_peaks(emu16_report *r, const moment *when, emu16_holdings most)
{
    history_peaks *peaks = &r->peaks;
    raise_peak(&peaks->held_bytes, most.peak_bytes, &r->now);
    raise_peak(&peaks->selectors, most.peak_selectors, &r->now);
    peaks->live_blocks = larger(peaks->live_blocks, when->live_blocks);
    peaks->objects = larger(peaks->objects, when->objects);
    for (size_t i = 0; i < r->owners.share_count; i++)
        peaks->shares[i] = (uint16_t)larger(peaks->shares[i], when->shares[i]);
    if (when->live_bytes > peaks->live_bytes) {
        peaks->live_bytes = when->live_bytes;
        r->is_peak_unmarked = true;
    }
}

static void take_scene(emu16_report *r, cpu_snapshot **scene)
{
    cpu_free_snapshot(*scene);
    *scene = cpu_take_snapshot(machine_cpu(r->machine));
    r->is_out_of_memory |= *scene == NULL;
}

static void mark_peak(emu16_report *r, const moment *when)
{
    take_scene(r, &r->peak_scene);
    ledger_mark_peak(&r->ledger);
    r->peak_moment = *when;
    r->is_peak_unmarked = false;
}

/* An `a` frees nothing, so a peak before one can wait. That saves most of a replay's snapshots. */
static bool will_keep_its_blocks(const emu16_replay *run)
{
    const replay_progress *now = run != NULL ? run->progress : NULL;
    return now != NULL && now->phase != REPLAY_FINISHED &&
           run->trace->operations.items[now->totals.operations].letter == 'a';
}

static void take_frame(emu16_report *r, frame *picture, const moment *when)
{
    r->is_out_of_memory |= !frame_take(picture, r->machine, r->replay, &r->ledger, when);
}

static void add_frame(emu16_report *r)
{
    if (r->frame_count == HISTORY_MAX_FRAMES) {
        for (size_t i = 1; i < HISTORY_MAX_FRAMES; i++) {
            if (i % 2 == 1)
                frame_free(&r->frames[i]);
            else
                r->frames[i / 2] = r->frames[i];
            r->frames[i] = (frame){0};
        }
        r->frame_count /= 2;
        r->frame_step *= 2;
    }
    take_frame(r, &r->frames[r->frame_count++], &r->now);
}

static void end_operation(emu16_report *r)
{
    r->now.operation++;
    raise_peaks(r, &r->now, measure(r, &r->now));
    r->are_holdings_stale = r->is_end_pictured = false;
    timeline_add(&r->timeline, &r->now);
    if (r->now.operation - r->frames[0].when.operation == r->frame_count * r->frame_step)
        add_frame(r);
    if (r->is_peak_unmarked && !will_keep_its_blocks(r->replay))
        mark_peak(r, &r->now);
}

static void picture_start(emu16_report *r)
{
    r->are_holdings_stale = true;
    const emu16_holdings most = measure(r, &r->now);
    r->peak_moment = r->peaks.held_bytes.when = r->peaks.selectors.when = r->now;
    r->peaks.held_bytes.value = r->peaks.selectors.value = 0;
    raise_peaks(r, &r->now, most);
    take_frame(r, &r->frames[0], &r->now);
    r->frame_count = r->frame_step = 1;
}

static void picture_end(emu16_report *r)
{
    moment end = r->now;
    r->are_holdings_stale = r->is_end_pictured = true;
    measure(r, &end);
    take_frame(r, &r->last_frame, &end);
    ledger_mark_end(&r->ledger);
}

/* ---- What the machine does ---- */

static void on_traces_block(emu16_report *r, const emu16_block_event *event)
{
    if (event->change == EMU16_BLOCK_RESIZED || event->change == EMU16_BLOCK_FREED)
        ledger_remove(&r->ledger, r->replay->dropped_line);
    if (event->change <= EMU16_BLOCK_RESIZED && r->replay->step.slot != REPLAY_NO_SLOT)
        ledger_add(&r->ledger,
                   (ledger_entry){.key = event->line,
                                  .size = event->requested,
                                  .site = ledger_site_of_size(&r->ledger, event->requested),
                                  .pointer = event->place.pointer});
}

/* Of the system's blocks, only those count that the program has asked for itself. */
static bool is_programs(const emu16_report *r, const emu16_block_event *event, const region *known)
{
    if (event->change != EMU16_BLOCK_REFUSED && known != NULL &&
        ledger_find(&r->ledger, known->serial) != NULL)
        return true;
    if (event->is_for_heap || event->source > EMU16_FROM_LOCAL_HEAP)
        return !event->is_for_heap;
    return (event->change == EMU16_BLOCK_ALLOCATED || event->change == EMU16_BLOCK_REFUSED) &&
           event->cause == EMU16_CAUSE_REQUEST &&
           (event->source == EMU16_FROM_LOCAL_HEAP || event->segment_kind == EMU16_SEGMENT_BLOCK ||
            emu16_is_ems_or_xms(event->segment_kind));
}

static void enter_block(emu16_report *r, const emu16_block_event *event, const region *block)
{
    /* The innermost frame is the allocator's own, unless the block was asked for by an INT. */
    const bool is_interrupt = event->source == EMU16_FROM_SYSTEM &&
                              emu16_target_of(r->machine) == EMU16_TARGET_DOS &&
                              !(block->flags & REGION_XMS);
    const int32_t site =
        ledger_site_of_stack(&r->ledger, r->blocks, block->allocated, !is_interrupt);
    ledger_add(&r->ledger,
               (ledger_entry){.key = block->serial, .size = event->requested, .site = site});
}

static void on_programs_block(emu16_report *r, const emu16_block_event *event)
{
    const block_news *news = &r->blocks->news;
    const region *known = news->old != NULL ? news->old : news->block;
    if (event->change == EMU16_BLOCK_MOVED ||
        (event->change > EMU16_BLOCK_FREED && event->change != EMU16_BLOCK_REFUSED) ||
        !is_programs(r, event, known))
        return;
    if (event->change == EMU16_BLOCK_REFUSED)
        r->failures += event->requested > 0;
    else if (known != NULL)
        ledger_remove(&r->ledger, known->serial);
    if (event->change <= EMU16_BLOCK_RESIZED && news->block != NULL)
        enter_block(r, event, news->block);

    /* The heap or the system is in mid-change, so the operation ends when the call does. */
    if (event->cause == EMU16_CAUSE_REQUEST)
        *(event->source <= EMU16_FROM_LOCAL_HEAP ? &r->is_service_counted : &r->is_call_counted) =
            true;
}

static bool is_recording(const emu16_report *r)
{
    return !r->has_gone_back && !machine_is_forecasting(r->machine);
}

static void on_block(void *context, const emu16_block_event *event)
{
    emu16_report *r = context;
    if (!is_recording(r))
        return;
    if (r->has_owners)
        owners_note_block(&r->owners, event);
    if (r->replay == NULL)
        on_programs_block(r, event);
    else if (event->source == EMU16_FROM_TRACE)
        on_traces_block(r, event);
}

static void on_object(void *context, const emu16_object_event *event)
{
    emu16_report *r = context;
    if (is_recording(r) && owners_note_object(&r->owners, r->machine, event))
        r->is_service_counted = true;
}

static void after_traces_operation(void *context)
{
    if (is_recording(context))
        end_operation(context);
}

static void after_allocators_call(void *context)
{
    emu16_report *r = context;
    if (r->is_call_counted && is_recording(r))
        end_operation(r);
    r->is_call_counted = false;
}

static void on_service(void *context, const emu16_service_call *call)
{
    (void)call;
    emu16_report *r = context;
    const bool is_counted = r->is_service_counted;
    const bool is_exiting = r->is_exiting;
    r->is_service_counted = r->is_exiting = false;
    r->are_holdings_stale = true;
    if (!is_recording(r) || is_exiting)
        return;
    const bool has_new_selectors =
        r->has_owners && emu16_selector_count(r->machine) != r->now.selectors;
    const bool is_starting = !r->has_owners && r->now.operation == 0;
    const bool is_programs_own =
        (has_new_selectors || is_starting) && tracker_inside(r->blocks, IN_ANY_ALLOCATOR) == 0;
    if (is_counted || (has_new_selectors && is_programs_own))
        end_operation(r);
    /* DOS gives a program all memory, so the start is after its start-up code has returned that. */
    else if (is_programs_own && emu16_get_holdings(r->machine).bytes != r->now.held_bytes)
        picture_start(r);
}

/* The system may free all of a program's memory when it exits, which would leave nothing to show.
 */
static void on_exiting(void *context, uint16_t owner)
{
    (void)owner;
    emu16_report *r = context;
    r->is_exiting = true;
    if (is_recording(r))
        picture_end(r);
}

static void on_paused(void *context, emu16_status status)
{
    emu16_report *r = context;
    if (is_recording(r) && status != EMU16_EXITED)
        take_scene(r, &r->paused_scene);
}

/* ---- Starting and ending ---- */

static void begin_history(emu16_report *r)
{
    if (r->has_owners)
        owners_start(&r->owners, r->machine);
    picture_start(r);
}

static void free_scenes(emu16_report *r)
{
    cpu_free_snapshot(r->peak_scene);
    cpu_free_snapshot(r->paused_scene);
    r->peak_scene = r->paused_scene = NULL;
}

static void free_history(emu16_report *r)
{
    free_scenes(r);
    ledger_free(&r->ledger);
    owners_free(&r->owners);
    for (size_t i = 0; i < HISTORY_MAX_FRAMES; i++)
        frame_free(&r->frames[i]);
    frame_free(&r->peak_frame);
    frame_free(&r->last_frame);
}

/* Any restore but the checker's starts another run, such as a trial, which is not recorded. */
static void on_restored(void *context)
{
    emu16_report *r = context;
    if (!machine_is_restarting(r->machine)) {
        r->has_gone_back = true;
        return;
    }
    free_history(r);
    memset(&r->ledger, 0, sizeof *r - offsetof(emu16_report, ledger));
    begin_history(r);
}

static void detach(emu16_report *r)
{
    if (r->machine == NULL)
        return;
    emu16_remove_observer(r->machine, &r->observer);
    if (r->replay != NULL && r->replay->listener == r)
        r->replay->after_operation = NULL;
    if (r->blocks != NULL && r->blocks->listener == r)
        r->blocks->settled = NULL;
    free_scenes(r);
    r->machine = NULL;
}

static emu16_status attach(emu16_report *r, const emu16_report_options *options)
{
    emu16 *m = r->machine;
    r->sources = sources_open(options->input, options->source_root, machine_error(m));
    if (r->sources == NULL ||
        (r->replay == NULL &&
         (emu16_track_calls(m) != EMU16_OK || (r->blocks = tracker_open(m)) == NULL ||
          emu16_name_allocators(m, options->allocators) != EMU16_OK)))
        return emu16_last_error(m)->code;
    if (r->replay != NULL ? r->replay->after_operation != NULL : r->blocks->settled != NULL)
        return machine_fail(m, EMU16_BAD_ARGUMENT, "this machine has a report already");

    r->observer = (emu16_observer){.block = on_block, .restored = on_restored, .context = r};
    if (r->replay != NULL) {
        r->replay->after_operation = after_traces_operation;
        r->replay->listener = r;
    } else {
        r->blocks->settled = after_allocators_call;
        r->blocks->listener = r;
        r->has_owners = emu16_target_of(m) == EMU16_TARGET_WIN16;
        r->observer.service = on_service;
        r->observer.object = on_object;
        r->observer.exiting = on_exiting;
        r->observer.paused = on_paused;
    }
    return machine_observe(m, &r->observer);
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

/* Takes a picture of an earlier scene, unheard by any tool, and leaves the machine as it was. */
static void revisit(emu16_report *r, const cpu_snapshot *scene, void (*picture)(emu16_report *r))
{
    if (!rehearsal_begin(r->machine)) {
        r->is_out_of_memory = true;
        return;
    }
    rehearsal_set_scene(r->machine, scene);
    picture(r);
    rehearsal_end(r->machine);
}

static void picture_peak(emu16_report *r)
{
    ledger_return_to_peak(&r->ledger);
    take_frame(r, &r->peak_frame, &r->peak_moment);
}

void emu16_end_report(emu16_report *report, emu16_status status)
{
    if (report->machine == NULL)
        return;
    if (report->has_gone_back && !report->is_end_pictured)
        revisit(report, report->paused_scene, picture_end);
    else if (!report->has_gone_back && (status != EMU16_EXITED || !report->is_end_pictured))
        picture_end(report);

    /* An operation that did not finish may have raised a peak. */
    moment end = report->last_frame.when;
    raise_peaks(report, &end,
                report->replay != NULL ? measure(report, &end)
                                       : (emu16_holdings){.peak_bytes = end.held_bytes,
                                                          .peak_selectors = end.selectors});
    if (report->is_peak_unmarked)
        mark_peak(report, &end);
    history_summarise(report, status);
    if (report->peak_scene != NULL)
        revisit(report, report->peak_scene, picture_peak);
    report->is_out_of_memory |= report->ledger.is_out_of_memory;
    ledger_free(&report->ledger);
    detach(report);
}

void emu16_free_report(emu16_report *report)
{
    if (report == NULL)
        return;
    detach(report);
    free_history(report);
    sources_close(report->sources);
    json_decref(report->summary);
    free(report);
}
