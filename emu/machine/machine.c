/* A machine's life: making it, loading into it, saving it and freeing it. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "machine/internal.h"

struct emu16_snapshot {
    const emu16 *owner;
    cpu_snapshot *cpu;
};

static cpu_mode mode_for(const emu16_options *options)
{
    if (options->target == EMU16_TARGET_WIN16)
        return CPU_PROTECTED;
    return options->real_mode ? CPU_REAL : CPU_VIRTUAL_8086;
}

/* On DOS, this leaves room to start expanded memory at a page and to end it at one. */
static uint32_t heap_kib_for(const emu16_options *options)
{
    if (options->target == EMU16_TARGET_WIN16)
        return options->memory_kib != 0 ? options->memory_kib : MACHINE_WIN16_KIB;
    const uint32_t kib = options->ems_kib + options->xms_kib;
    return kib != 0 ? kib + 2 * (CPU_BANK_SIZE >> 10) : 0;
}

emu16 *machine_create(const machine_system *system, const struct heap_kind *const *heaps,
                      const emu16_options *options, emu16_error *error)
{
    emu16 *m = calloc(1, sizeof *m);
    if (m == NULL) {
        error_no_memory(error);
        return NULL;
    }
    m->cpu = cpu_create(mode_for(options), (uint64_t)heap_kib_for(options) << 10, error);
    if (m->cpu == NULL) {
        free(m);
        return NULL;
    }
    m->system = system;
    m->heaps = heaps;
    m->target = options->target;
    m->model = options->model;
    emu16_set_budget(m, options->budget);
    m->state = cpu_reserve(m->cpu, sizeof(machine_state));
    m->seen_state = cpu_peek(m->cpu, m->state);
    m->page_flags = cpu_page_flags(m->cpu);
    edit_state(m)->exit_code = -1;
    edit_state(m)->alarm = MACHINE_TICK_INSTRUCTIONS;
    m->low_memory = cpu_peek(m->cpu, 0);
    service_log_start(m);
    intercept_start(m);
    modules_start(m);
    console_start(m, &options->console);

    const emu16_status status = cpu_has_refused_reserve(m->cpu)
                                    ? error_no_memory(&m->error)
                                    : system->boot(m, options, &m->system_state);
    if (status != EMU16_OK) {
        if (error != NULL)
            *error = m->error;
        emu16_destroy(m);
        return NULL;
    }
    edit_state(m)->first_stack = stack_pointer(cpu_registers(m->cpu));
    return m;
}

/* This closes the guest's files, and lets each tool finish. */
static void release_tools_and_system(emu16 *m)
{
    machine_forgo_restart(m);
    while (m->attachments.count > 0) {
        const attachment last = m->attachments.items[--m->attachments.count];
        if (last.release != NULL)
            last.release(last.object);
        free(last.object);
    }
    if (m->system_state != NULL)
        m->system->destroy(m->system_state);
}

emu16 *machine_give_up(emu16 *m, emu16_error *error)
{
    if (error != NULL)
        *error = *emu16_last_error(m);
    emu16_destroy(m);
    return NULL;
}

void machine_abandon(emu16 *m)
{
    if (EMU16_IS_SANITIZED) /* so that a real leak shows */
        emu16_destroy(m);
    else if (m != NULL)
        release_tools_and_system(m);
}

void emu16_destroy(emu16 *m)
{
    if (m == NULL)
        return;
    release_tools_and_system(m);
    cpu_destroy(m->cpu);
    free(m->jump_watches.items);
    modules_free(m);
    free(m->breakpoints.items);
    free(m->interceptors.items);
    free(m->callbacks.items);
    free(m->return_sites.entries);
    free((void *)m->observers.items);
    free(m->attachments.items);
    free(m->first_path);
    free(m);
}

/* Runs a DLL's start-up code, and then lets any program carry on from where it was. */
static emu16_status start_library(emu16 *m, const emu16_registers *before)
{
    const bool was_running = read_state(m)->is_running;
    edit_state(m)->is_running = true;
    const emu16_status status = emu16_run(m);
    if (status == EMU16_OK && was_running) {
        edit_state(m)->is_running = true;
        *cpu_registers(m->cpu) = *before;
    }
    return status;
}

emu16_status machine_load(emu16 *m, const machine_program *program, const char *const *arguments)
{
    const emu16_registers before = *cpu_registers(m->cpu);
    bool is_library = false;
    const emu16_status status = m->system->load(m, program, arguments, &is_library);
    if (status != EMU16_OK)
        return status;
    if (m->first_path == NULL && (m->first_path = strdup(program->path)) == NULL)
        return error_no_memory(&m->error);
    if (is_library)
        return start_library(m, &before);

    machine_state *state = edit_state(m);
    state->is_running = true;
    state->stack_is_spent = false;
    state->exit_code = -1;
    state->first_stack = stack_pointer(cpu_registers(m->cpu));
    state->tracked_count = 0;
    call_forget_all(m);
    return EMU16_OK;
}

const char *machine_first_path(const emu16 *m)
{
    return m->first_path;
}

cpu *machine_cpu(const emu16 *m)
{
    return m->cpu;
}

void *machine_system_state(const emu16 *m)
{
    return m->system_state;
}

const machine_system *machine_system_of(const emu16 *m)
{
    return m->system;
}

const struct heap_kind *const *machine_heaps(const emu16 *m)
{
    return m->heaps;
}

void *machine_attach(emu16 *m, const void *key, size_t size, void (*release)(void *object))
{
    void *object = calloc(1, size);
    if (object != NULL && ARRAY_PUSH(&m->attachments, (attachment){key, object, release}))
        return object;
    free(object);
    error_no_memory(&m->error);
    return NULL;
}

void *machine_attached(const emu16 *m, const void *key)
{
    for (size_t i = m->attachments.count; i-- > 0;) {
        if (m->attachments.items[i].key == key)
            return m->attachments.items[i].object;
    }
    return NULL;
}

const void *machine_reserve(emu16 *m, size_t size)
{
    const emu16_address address = size < UINT32_MAX ? cpu_reserve(m->cpu, (uint32_t)size) : 0;
    if (address == 0)
        error_no_memory(&m->error);
    return address != 0 ? cpu_peek(m->cpu, address) : NULL;
}

void *machine_edit(emu16 *m, const void *place, size_t size)
{
    return cpu_poke_at(m->cpu, place, (uint32_t)size);
}

emu16_target emu16_target_of(const emu16 *m)
{
    return m->target;
}

emu16_status machine_fail(emu16 *m, emu16_status code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error_set_list(&m->error, code, format, arguments);
    va_end(arguments);
    return code;
}

emu16_error *machine_error(emu16 *m)
{
    return &m->error;
}

const emu16_error *emu16_last_error(const emu16 *m)
{
    return &m->error;
}

void machine_set_effects(emu16 *m, machine_effects effects)
{
    m->effects = effects;
}

machine_effects machine_effects_of(const emu16 *m)
{
    return m->effects;
}

emu16_registers emu16_get_registers(emu16 *m)
{
    return *cpu_registers(m->cpu);
}

void emu16_set_registers(emu16 *m, const emu16_registers *registers)
{
    *cpu_registers(m->cpu) = *registers;
}

emu16_counts emu16_get_counts(const emu16 *m)
{
    return cpu_counts(m->cpu);
}

emu16_status emu16_each_segment(emu16 *m, emu16_segment_visitor *visit, void *context)
{
    return m->system->each_segment(m, visit, context);
}

void machine_set_alarm(emu16 *m, uint64_t time)
{
    edit_state(m)->alarm = time;
}

void emu16_press_break(emu16 *m)
{
    if (m->system->press_break != NULL)
        m->system->press_break(m);
}

const char *emu16_missing_memory(const emu16 *m)
{
    return m->system->missing_memory != NULL ? m->system->missing_memory(m) : NULL;
}

emu16_holdings emu16_get_holdings(emu16 *m)
{
    return m->system->holdings(m);
}

void emu16_reset_peaks(emu16 *m)
{
    if (m->system->reset_peaks != NULL)
        m->system->reset_peaks(m);
}

emu16_snapshot *emu16_take_snapshot(emu16 *m)
{
    emu16_snapshot *snapshot = malloc(sizeof *snapshot);
    if (snapshot != NULL)
        *snapshot = (emu16_snapshot){m, cpu_take_snapshot(m->cpu)};
    if (snapshot != NULL && snapshot->cpu != NULL)
        return snapshot;
    free(snapshot);
    error_no_memory(&m->error);
    return NULL;
}

emu16_status emu16_restore(emu16 *m, const emu16_snapshot *snapshot)
{
    if (snapshot == NULL || snapshot->owner != m)
        return machine_fail(m, EMU16_BAD_ARGUMENT, "the snapshot is not one of this machine's");
    const uint64_t generation = modules_generation(m);
    cpu_restore(m->cpu, snapshot->cpu);
    if (m->destinations.are_in_use && !machine_is_restarting(m))
        m->destinations = (destinations){0};
    if (m->system->restored != NULL)
        m->system->restored(m);
    if (modules_generation(m) != generation)
        NOTIFY(m, symbols_changed, observer->context)
    NOTIFY(m, restored, observer->context)
    return EMU16_OK;
}

void emu16_free_snapshot(emu16_snapshot *snapshot)
{
    if (snapshot != NULL)
        cpu_free_snapshot(snapshot->cpu);
    free(snapshot);
}
