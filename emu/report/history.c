/* Follows a run's allocations, and keeps a bounded record of them. */
#include "report/history.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "emu16/win16.h"
#include "machine/machine.h"

/* The picture of the peak is taken again once the live bytes have grown by this fraction. */
#define PEAK_TOLERANCE 50
#define FEW_BLOCKS 100

#define LONGEST_CALL_INSTRUCTION 5U
#define GMEM_MODIFY 0x80U /* and LMEM_MODIFY: only the flags change */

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
    r->is_out_of_memory |= !frame_take(picture, r->machine, &r->ledger, &r->now);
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
 * A picture at every new peak would take quadratic time. So one is taken when the peak has grown
 * markedly; or just after it, if enough operations have passed to pay for the picture.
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

/* The guest is at `caller`, or still in the KERNEL function that will return there. */
static int32_t find_site(emu16_report *r, emu16_far caller)
{
    emu16_far frames[LEDGER_STACK_DEPTH + 1];
    const size_t count = emu16_backtrace(r->machine, frames, COUNT_OF(frames));
    const bool is_in_callee =
        frames[0] != caller && count > 1 && caller - frames[1] <= LONGEST_CALL_INSTRUCTION;
    emu16_far *stack = frames + is_in_callee;
    const size_t depth = count - is_in_callee;
    stack[0] = emu16_far_add(caller, -1); /* within the call, so on its line */
    return ledger_site_of_stack(&r->ledger, r->machine, stack,
                                depth < LEDGER_STACK_DEPTH ? depth : LEDGER_STACK_DEPTH);
}

static void note(emu16_report *r, const emu16_allocation *change, ledger_entry entry)
{
    if (r->has_gone_back)
        return;
    const bool is_refused = change->kind != EMU16_FREE && change->pointer == 0;
    r->failures += is_refused && change->size > 0;
    if (!is_refused && change->kind != EMU16_ALLOCATE)
        ledger_remove(&r->ledger, change->old_pointer);
    if (change->pointer != 0) {
        entry.pointer = change->pointer;
        entry.size = change->size;
        entry.line = change->line;
        entry.site = r->replay != NULL ? ledger_site_of_size(&r->ledger, change->size)
                                       : find_site(r, change->caller);
        r->is_out_of_memory |= !ledger_add(&r->ledger, &entry);
    }
    end_operation(r);
}

static void on_allocation(void *context, const emu16_allocation *change)
{
    note(context, change, (ledger_entry){0});
}

/* ---- What a program asks of the system itself ---- */

typedef enum memory_family {
    FAMILY_DOS,
    FAMILY_GLOBAL,
    FAMILY_LOCAL
} memory_family;

typedef struct memory_service {
    const char *name;
    memory_family family;
    emu16_allocation_kind kind;
    unsigned size_argument;
} memory_service;

static const memory_service *find_memory_service(const char *name)
{
    static const memory_service services[] = {
        {"21h/48h", FAMILY_DOS, EMU16_ALLOCATE, 0},
        {"21h/4Ah", FAMILY_DOS, EMU16_RESIZE, 1},
        {"21h/49h", FAMILY_DOS, EMU16_FREE, 0},
        {"GlobalAlloc", FAMILY_GLOBAL, EMU16_ALLOCATE, 1},
        {"GlobalReAlloc", FAMILY_GLOBAL, EMU16_RESIZE, 1},
        {"GlobalFree", FAMILY_GLOBAL, EMU16_FREE, 0},
        {"LocalAlloc", FAMILY_LOCAL, EMU16_ALLOCATE, 1},
        {"LocalReAlloc", FAMILY_LOCAL, EMU16_RESIZE, 1},
        {"LocalFree", FAMILY_LOCAL, EMU16_FREE, 0},
    };
    for (size_t i = 0; i < COUNT_OF(services); i++)
        if (strcmp(services[i].name, name) == 0)
            return &services[i];
    return NULL;
}

static emu16_far pointer_for(emu16 *m, memory_family family, uint32_t handle)
{
    if (family == FAMILY_LOCAL)
        return emu16_make_far(emu16_get_registers(m).ds, (uint16_t)handle);
    /* A moveable block's handle is its selector without the lowest bit. */
    return emu16_make_far((uint16_t)(family == FAMILY_GLOBAL ? handle | 1 : handle), 0);
}

static void on_service(void *context, const emu16_service_call *call)
{
    emu16_report *r = context;
    r->are_holdings_stale = true;
    const memory_service *service = r->watch != NULL ? find_memory_service(call->name) : NULL;
    if (service == NULL || emu16_in_allocator(r->watch))
        return;
    const bool is_dos = service->family == FAMILY_DOS;
    const bool is_resize = service->kind == EMU16_RESIZE;
    emu16_allocation change = {.kind = service->kind,
                               .old_pointer =
                                   pointer_for(r->machine, service->family, call->arguments[0]),
                               .size = call->arguments[service->size_argument] * (is_dos ? 16 : 1),
                               .caller = call->caller};
    /* Such as a program shrinking its own block, or asking DOS how much is free. */
    if (service->kind != EMU16_ALLOCATE
            ? number_map_get(&r->ledger.entry_index, change.old_pointer) == 0
            : is_dos && call->arguments[0] == UINT16_MAX)
        return;
    if ((is_resize && !is_dos && (call->arguments[2] & GMEM_MODIFY) != 0) ||
        (service->kind == EMU16_FREE && call->failed))
        return;
    if (service->kind != EMU16_FREE && !call->failed)
        change.pointer = is_dos && is_resize
                             ? change.old_pointer
                             : pointer_for(r->machine, service->family, call->result);
    const bool is_local = service->family == FAMILY_LOCAL;
    note(r, &change,
         (ledger_entry){.is_system_block = !is_local,
                        .is_handle = is_local && call->result % 4 == 2});
}

/* ---- Starting and ending ---- */

static void take_last_frame(emu16_report *r)
{
    r->are_holdings_stale = true;
    update_now(r, 0);
    take_frame(r, &r->last_frame);
}

/* KERNEL frees all of a task's memory when it exits, which would leave nothing to show. */
static void on_kernel_event(void *context, const emu16_kernel_event *event)
{
    emu16_report *r = context;
    if (event->kind == EMU16_KERNEL_TASK_ENDING && !r->has_gone_back)
        take_last_frame(r);
}

/* What follows is another history, such as a trial of --fail-alloc each. */
static void on_restored(void *context)
{
    ((emu16_report *)context)->has_gone_back = true;
}

static void detach(emu16_report *r)
{
    if (r->machine == NULL)
        return;
    emu16_remove_observer(r->machine, &r->observer);
    emu16_end_watch(r->watch);
    if (emu16_target_of(r->machine) == EMU16_TARGET_WIN16)
        emu16_watch_kernel(r->machine, NULL, r);
    if (r->replay != NULL)
        emu16_replay_watch(r->replay, NULL, NULL);
    r->machine = NULL;
}

static emu16_status attach(emu16_report *r, const emu16_report_options *options)
{
    r->observer = (emu16_observer){.service = on_service, .restored = on_restored, .context = r};
    emu16_status status = emu16_add_observer(r->machine, &r->observer);
    if (status == EMU16_OK && emu16_target_of(r->machine) == EMU16_TARGET_WIN16)
        status = emu16_watch_kernel(r->machine, on_kernel_event, r);
    if (status == EMU16_OK && r->replay != NULL) {
        emu16_replay_watch(r->replay, on_allocation, r);
    } else if (status == EMU16_OK && (status = emu16_track_calls(r->machine)) == EMU16_OK) {
        r->watch = emu16_watch_allocations(r->machine, options->allocators, on_allocation, r);
        status = r->watch != NULL ? EMU16_OK : emu16_last_error(r->machine)->code;
    }
    return status;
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
    r->sample_pace.step = r->frame_pace.step = 1;
    r->are_holdings_stale = true;
    if (attach(r, options) != EMU16_OK) {
        emu16_free_report(r);
        return NULL;
    }
    history_introduce(r, options);
    update_now(r, 0);
    add_frame(r);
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
    ledger_free(&report->ledger);
    for (size_t i = 0; i < HISTORY_MAX_FRAMES; i++)
        frame_free(&report->frames[i]);
    frame_free(&report->peak_frame);
    frame_free(&report->last_frame);
    json_decref(report->summary);
    free(report);
}
