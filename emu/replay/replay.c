/* The state machine that takes a trace through a driver, one guest call at a time. */
#include "replay/replay.h"

#include <string.h>

static const trace_operation *current_operation(const replay *r)
{
    return &r->trace->operations.items[r->progress->totals.operations];
}

static void add_counts(emu16_counts *sum, const emu16_counts *after, const emu16_counts *before)
{
    sum->instructions += after->instructions - before->instructions;
    sum->bus_bytes += after->bus_bytes - before->bus_bytes;
    sum->cycles_8088 += after->cycles_8088 - before->cycles_8088;
    sum->cycles_286 += after->cycles_286 - before->cycles_286;
}

/* The step is rebuilt each time, since the machine may have been restored since the last. */
static void load_step(replay *r)
{
    const replay_progress *now = r->progress;
    const trace_operation *operation = current_operation(r);
    r->line = operation->line;
    r->is_described = machine_wants_operations(r->machine);
    r->step = (replay_step){.letter = operation->letter,
                            .argument_count = operation->argument_count,
                            .slot = r->slots[now->totals.operations],
                            .block = now->block,
                            .stage = now->stage,
                            .first_service = now->first_service};
    memcpy(r->step.arguments, operation->arguments, sizeof r->step.arguments);
}

emu16_status replay_apply_settings(replay *r)
{
    const char *const *keys = r->driver->settings;
    while (r->status == EMU16_OK && r->progress->next_setting < r->trace->settings.count) {
        const trace_setting *setting = &r->trace->settings.items[r->progress->next_setting];
        if (setting->before > r->progress->totals.operations)
            break;
        replay_edit(r)->next_setting++;
        r->line = setting->line;
        for (unsigned key = 0; keys != NULL && keys[key] != NULL; key++)
            if (strcmp(keys[key], setting->key) == 0)
                replay_note(r, r->driver->set(r, keys[key], setting->value));
    }
    return r->status;
}

static void tell_observers(replay *r, const trace_operation *operation)
{
    char text[TRACE_TEXT_SIZE];
    trace_format(operation, text);
    const emu16_operation finished = {.letter = operation->letter,
                                      .text = text,
                                      .fields = r->fields.size == 0 ? "" : r->fields.bytes,
                                      .line = operation->line,
                                      .cost = r->progress->cost};
    machine_note_operation(r->machine, &finished);
}

static void count_operation(replay_progress *now, const trace_operation *operation)
{
    emu16_replay_totals *totals = &now->totals;
    add_counts(&totals->cost, &now->cost, &(emu16_counts){0});
    totals->operations++;
    totals->allocations += operation->letter == 'a';
    totals->reallocations += operation->letter == 'r';
    totals->frees += operation->letter == 'f';
    if ((operation->letter == 'a' || operation->letter == 'f') && totals->failures == 0 &&
        now->cost.instructions > totals->worst_instructions) {
        totals->worst_instructions = now->cost.instructions;
        totals->worst_line = operation->line;
    }
}

static void measure_arena(replay *r)
{
    const uint32_t bytes = r->driver->footprint(r);
    emu16_replay_totals *totals = &replay_edit(r)->totals;
    totals->bytes = bytes;
    totals->peak_bytes = larger(totals->peak_bytes, bytes);
}

static emu16_status close_operation(replay *r)
{
    if (r->driver->footprint != NULL)
        measure_arena(r);
    if (r->is_described && r->driver->describe != NULL)
        r->driver->describe(r, &r->step);

    const bool is_end = r->progress->totals.operations + 1 == r->trace->operations.count;
    if (is_end && r->progress->totals.error_line == 0)
        for (uint32_t slot = 0; slot < r->slot_count; slot++)
            replay_verify(r, slot);
    if (r->status != EMU16_OK)
        return r->status;

    const trace_operation *operation = current_operation(r);
    replay_progress *now = replay_edit(r);
    count_operation(now, operation);
    now->phase = is_end || now->totals.error_line != 0 ? REPLAY_FINISHED : REPLAY_BETWEEN;
    if (r->is_described)
        tell_observers(r, operation);
    if (r->after_operation != NULL)
        r->after_operation(r->listener);
    return EMU16_OK;
}

/* A failure finishes the replay, as the driver may have been left half-way. */
static emu16_status give_up(replay *r, emu16_status status)
{
    replay_edit(r)->phase = REPLAY_FINISHED;
    return status;
}

static emu16_status advance(replay *r)
{
    if (r->status == EMU16_OK)
        replay_note(r, r->driver->advance(r, &r->step));
    if (r->status == EMU16_OK && r->progress->phase != REPLAY_REQUESTED)
        close_operation(r);
    return r->status == EMU16_OK ? EMU16_OK : give_up(r, r->status);
}

static emu16_status open_operation(replay *r)
{
    r->status = EMU16_OK;
    r->fields.size = 0;

    replay_apply_settings(r);

    replay_progress *now = replay_edit(r);
    now->block = replay_block_of(r, r->slots[now->totals.operations]);
    now->stage = 0;
    now->first_service = emu16_service_count(r->machine, NULL);
    now->cost = (emu16_counts){0};
    load_step(r);
    if (r->step.letter == 'r' || r->step.letter == 'f')
        replay_verify(r, r->step.slot);
    return advance(r);
}

/* Returns the requested call's arguments. */
static const emu16_argument *enter_call(replay *r)
{
    replay_progress *now = replay_edit(r);
    now->phase = REPLAY_IN_CALL;
    now->counts_before = emu16_get_counts(r->machine);
    now->services_before = emu16_service_count(r->machine, NULL);
    return now->arguments;
}

static emu16_status leave_call(replay *r, emu16_result result)
{
    if (result.status != EMU16_OK)
        return emu16_call_pending(r->machine) ? result.status : give_up(r, result.status);
    const emu16_counts counts = emu16_get_counts(r->machine);
    replay_progress *now = replay_edit(r);
    add_counts(&now->cost, &counts, &now->counts_before);
    now->totals.system_calls += emu16_service_count(r->machine, NULL) - now->services_before;
    now->phase = REPLAY_BETWEEN;
    now->stage++;
    r->status = EMU16_OK;
    load_step(r);
    r->step.result = result;
    return advance(r);
}

static emu16_status finish_call(replay *r)
{
    const emu16_status status = emu16_call_pending(r->machine) ? emu16_run(r->machine) : EMU16_OK;
    return leave_call(r, status == EMU16_OK ? emu16_call_result(r->machine)
                                            : (emu16_result){.status = status});
}

emu16_status emu16_replay_run(emu16_replay *r, uint64_t count)
{
    const replay_progress *now = r->progress;
    const uint64_t first = now->totals.operations;
    emu16_status status = EMU16_OK;
    while (status == EMU16_OK && now->phase != REPLAY_FINISHED &&
           now->totals.operations - first < count) {
        if (now->phase == REPLAY_BETWEEN)
            status = open_operation(r);
        else if (now->phase == REPLAY_IN_CALL)
            status = finish_call(r);
        else
            status =
                leave_call(r, emu16_invoke_list(r->machine, &r->names.items[now->function].function,
                                                enter_call(r)));
    }
    return status;
}

emu16_status replay_begin_call(emu16_replay *r)
{
    const replay_progress *now = r->progress;
    while (now->phase == REPLAY_BETWEEN) {
        const emu16_status status = open_operation(r);
        if (status != EMU16_OK)
            return status;
    }
    if (now->phase == REPLAY_FINISHED)
        return machine_fail(r->machine, EMU16_EXITED, "the replay has ended");
    if (now->phase == REPLAY_IN_CALL)
        return EMU16_OK;
    const emu16_status status =
        emu16_begin_call_list(r->machine, r->names.items[now->function].name, enter_call(r));
    return status == EMU16_OK ? EMU16_OK : give_up(r, status);
}

emu16_status replay_end_call(emu16_replay *r)
{
    if (r->progress->phase != REPLAY_IN_CALL || emu16_call_pending(r->machine))
        return machine_fail(r->machine, EMU16_BAD_ARGUMENT, "no call of the replay has returned");
    return leave_call(r, emu16_call_result(r->machine));
}

emu16_replay_position emu16_replay_position_of(const emu16_replay *r)
{
    const replay_progress *now = r->progress;
    emu16_replay_position position = {.done = now->totals.operations,
                                      .total = r->trace->operations.count,
                                      .in_call = now->phase == REPLAY_IN_CALL,
                                      .finished = now->phase == REPLAY_FINISHED};
    if (position.done < position.total) {
        position.line = current_operation(r)->line;
        trace_format(current_operation(r), position.text);
    }
    return position;
}

emu16_replay_totals emu16_replay_totals_of(const emu16_replay *r)
{
    const emu16_holdings *start = &r->progress->at_start;
    const emu16_holdings held = emu16_get_holdings(r->machine);
    emu16_replay_totals totals = r->progress->totals;
    if (r->driver->footprint == NULL) {
        totals.bytes = excess(held.bytes, start->bytes);
        totals.peak_bytes = excess(held.peak_bytes, start->bytes);
    }
    totals.selectors = excess(held.selectors, start->selectors);
    totals.peak_selectors = excess(held.peak_selectors, start->selectors);
    return totals;
}
