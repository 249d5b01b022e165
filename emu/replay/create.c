/* Making a replay: its ID table, and the check that the heap can run the trace. */
#include <ctype.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/number_map.h"
#include "replay/replay.h"

/* Numbers the IDs densely, in order of first use. False if the host is out of memory. */
static bool assign_slot(replay *r, number_map *ids, size_t index, const replay_syntax *syntax)
{
    const trace_operation *operation = &r->trace->operations.items[index];
    r->slots[index] = REPLAY_NO_SLOT;
    for (unsigned i = 0; i < operation->argument_count; i++) {
        if (tolower((unsigned char)syntax->arguments[i]) != 'i')
            continue;
        const uint32_t known = number_map_get(ids, operation->arguments[i]);
        r->slots[index] = known != 0 ? known - 1 : r->slot_count++;
        return known != 0 || number_map_put(ids, operation->arguments[i], r->slot_count);
    }
    return true;
}

static emu16_status read_operations(replay *r, emu16_error *error)
{
    const emu16_trace *trace = r->trace;
    r->slots = calloc(trace->operations.count + 1, sizeof *r->slots);
    if (r->slots == NULL)
        return error_no_memory(error);

    number_map ids = {0};
    emu16_status status = EMU16_OK;
    for (size_t i = 0; i < trace->operations.count && status == EMU16_OK; i++) {
        const trace_operation *operation = &trace->operations.items[i];
        const replay_syntax *syntax = trace_syntax_of(operation->letter, r->driver->extras);
        if (syntax == NULL) {
            status = error_at(error, EMU16_BAD_FILE, trace->name, operation->line,
                              "this heap has no operation \"%c\"; every heap has "
                              "a ID SIZE, r ID SIZE and f ID",
                              operation->letter);
            break;
        }
        r->is_raw |= syntax->is_raw;
        status = trace_check(trace, operation, syntax, error);
        if (status == EMU16_OK && !assign_slot(r, &ids, i, syntax))
            status = error_no_memory(error);
    }
    free(ids.entries);
    return status;
}

static emu16_status reserve_state(replay *r)
{
    r->cpu = machine_cpu(r->machine);
    r->progress_at = cpu_reserve(r->cpu, sizeof(replay_progress));
    r->driver_state_at = cpu_reserve(r->cpu, r->driver->state_size + 1);
    r->records_at = cpu_reserve(r->cpu, (r->slot_count + 1) * (uint32_t)sizeof(replay_record));
    if (r->progress_at == 0 || r->driver_state_at == 0 || r->records_at == 0)
        return error_no_memory(machine_error(r->machine));
    r->progress = cpu_peek(r->cpu, r->progress_at);
    r->records = cpu_peek(r->cpu, r->records_at);
    return EMU16_OK;
}

/* A DLL has been started by loading it, and has no main. */
static emu16_status start_program(emu16 *m, const char *path)
{
    if (!machine_has_symbol(m, "malloc", NULL))
        return machine_fail(m, EMU16_NOT_FOUND, "%s has no symbol named malloc", path);
    if (!machine_has_symbol(m, "main", NULL) && !machine_has_symbol(m, "WinMain", NULL))
        return EMU16_OK;
    return emu16_run_to(m, NULL);
}

static emu16_status start_heap(replay *r)
{
    replay_edit(r)->totals.verified = !r->is_raw;
    if (replay_apply_settings(r) != EMU16_OK)
        return r->status;
    emu16_reset_peaks(r->machine);
    replay_edit(r)->at_start = emu16_get_holdings(r->machine);
    if (r->trace->operations.count == 0)
        replay_edit(r)->phase = REPLAY_FINISHED;
    return r->driver->start == NULL ? EMU16_OK : replay_note(r, r->driver->start(r));
}

replay *replay_create(const heap_driver *driver, const emu16_trace *trace, emu16_error *error)
{
    replay *r = malloc(sizeof *r);
    if (r == NULL) {
        error_no_memory(error);
        return NULL;
    }
    *r = (replay){.driver = driver, .trace = trace};
    if (read_operations(r, error) == EMU16_OK)
        return r;
    emu16_destroy_replay(r);
    return NULL;
}

emu16_status replay_start(replay *r, emu16 *m, const emu16_options *options)
{
    r->machine = m;
    r->memory_is_given = options->memory_kib != 0;
    emu16_status status = reserve_state(r);
    if (status == EMU16_OK && options->program != NULL)
        status = start_program(m, options->program);
    return status == EMU16_OK ? start_heap(r) : status;
}

void emu16_destroy_replay(emu16_replay *r)
{
    if (r == NULL)
        return;
    emu16_destroy(r->machine);
    free(r->names.items);
    free(r->slots);
    free(r->fields.bytes);
    free(r->pattern.items);
    free(r->scratch.items);
    free(r);
}

emu16 *emu16_replay_machine(const emu16_replay *r)
{
    return r->machine;
}
