/* The checker's life, its options, and passing the machine's events on to its parts. */
#include "check/checker.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "check/start.h"
#include "dos/dos.h"
#include "machine/modules.h"

#define OPCODE_INT 0xCD
#define DEFAULT_WIN16_KIB 32768U

void *checker_poke(checker *c, const void *place, uint32_t size)
{
    return cpu_poke_at(c->cpu, place, size);
}

uint32_t checker_stack(checker *c, bool is_in_service)
{
    emu16_far frames[EMU16_MAX_FRAMES];
    const size_t count = emu16_backtrace(c->m, frames, COUNT_OF(frames));
    const emu16_far previous = emu16_far_add(frames[0], -2);
    const uint8_t *code = is_in_service ? machine_view(c->m, previous, 1) : NULL;
    if (code != NULL && *code == OPCODE_INT)
        frames[0] = previous;
    return stacks_add(&c->stacks, c->m, frames, count);
}

/* ---- Events ---- */

static void follow_modules(void *context)
{
    checker *c = context;
    const emu16_status status = functions_follow(c);
    if (status != EMU16_OK)
        machine_halt(c->m, status);
}

static void on_loaded(void *context)
{
    checker *c = context;
    if (programs_has_wrong_map(c))
        c->distrusted = modules_generation(c->m);
    follow_modules(c);
    if (c->is_dos && c->is_checking)
        dos_blocks_follow(c, NULL);
    programs_on_loaded(c);
}

static void on_service(void *context, const emu16_service_call *call)
{
    checker *c = context;
    follow_modules(c);
    if (c->is_dos && c->is_checking)
        dos_blocks_on_service(c, call);
    else if (c->is_checking)
        kernel_blocks_on_service(c, call);
    programs_spare_stack(c);
}

static void on_moved(void *context, emu16_address from, emu16_address to, uint32_t size)
{
    checker *c = context;
    if (!shadow_copy(&c->shadow, to, from, size))
        checker_edit(c)->is_full = true;
    /* Until the service ends, as another block may take the stack's old place. */
    machine_spare_stack(c->m, 0, 0);
}

static void on_called(void *context)
{
    checker *c = context;
    programs_skip_start(c);
    check_state *state = checker_edit(c);
    state->is_resumed = state->must_release = false;
}

static void on_restored(void *context)
{
    checker *c = context;
    memset(c->next_address, 0, sizeof c->next_address);
    c->is_off_stack = false;
    programs_spare_stack(c);
    follow_modules(c);
}

static void on_exiting(void *context, uint16_t psp)
{
    programs_end(context, psp);
}

static void on_paused(void *context, emu16_status status)
{
    checker *c = context;
    if (status != EMU16_FAULT)
        return;
    /* The fault stays the reason why the run ended. */
    const emu16_error error = *emu16_last_error(c->m);
    const bool stops = c->stops;
    c->stops = false;
    explain_fault(c, &error.fault);
    findings_dump(c, error.message);
    c->stops = stops;
    *machine_error(c->m) = error;
}

/* ---- Life ---- */

static void destroy(void *object)
{
    checker *c = object;
    functions_free(c);
    stacks_free(&c->stacks);
    suppressions_free(&c->suppressions);
    free(c->dump_path);
    free(c->failure);
    free(c);
}

static const void *reserve(checker *c, uint32_t size)
{
    const emu16_address address = cpu_reserve(c->cpu, size);
    return address != 0 ? cpu_peek(c->cpu, address) : NULL;
}

static checker *create(emu16 *m)
{
    checker *c = calloc(1, sizeof *c);
    if (c != NULL) {
        c->m = m;
        c->cpu = machine_cpu(m);
        c->is_dos = emu16_target_of(m) == EMU16_TARGET_DOS;
        c->state = reserve(c, sizeof *c->state);
        c->observer = (emu16_observer){.service = on_service,
                                       .loaded = on_loaded,
                                       .called = on_called,
                                       .restored = on_restored,
                                       .request = scarcity_on_request,
                                       .exiting = on_exiting,
                                       .context = c};
    }
    if (c == NULL || c->state == NULL) {
        free(c);
        error_no_memory(machine_error(m));
        return NULL;
    }
    machine_attach(m, MACHINE_SLOT_CHECKER, c, destroy);
    return c;
}

checker *checker_open(emu16 *m)
{
    checker *c = machine_attached(m, MACHINE_SLOT_CHECKER);
    if (c != NULL)
        return c;
    c = create(m);
    if (c == NULL || emu16_add_observer(m, &c->observer) != EMU16_OK ||
        functions_follow(c) != EMU16_OK)
        return NULL;
    if (emu16_get_counts(m).instructions == 0 && !emu16_call_pending(m))
        programs_begin(c, c->is_dos ? cpu_registers(c->cpu)->ds : 0);
    return c;
}

checker *checker_of(emu16 *m)
{
    checker *c = machine_attached(m, MACHINE_SLOT_CHECKER);
    if (c != NULL && c->is_checking)
        return c;
    machine_fail(m, EMU16_BAD_ARGUMENT, "this needs a machine that was made with .check = true");
    return NULL;
}

static void delay_reuse(checker *c, bool is_delayed)
{
    if (c->is_dos)
        dos_delay_reuse(c->m, is_delayed);
    else
        (void)emu16_delay_reuse(c->m, is_delayed);
}

emu16_status checker_start(emu16 *m, const emu16_options *options)
{
    checker *c = create(m);
    if (c == NULL)
        return EMU16_NO_MEMORY;
    c->findings = reserve(c, EMU16_MAX_FINDINGS * sizeof *c->findings);
    c->hidden_keys = reserve(c, EMU16_MAX_FINDINGS * sizeof *c->hidden_keys);
    c->held = reserve(c, MAX_QUEUES * MAX_HELD * sizeof *c->held);
    if (c->findings == NULL || c->hidden_keys == NULL || c->held == NULL ||
        !shadow_start(&c->shadow, c->cpu) || !catalog_start(&c->catalog, c->cpu))
        return error_no_memory(machine_error(m));
    c->is_checking = true;
    c->memory_limit = (options->memory_kib != 0 ? options->memory_kib : DEFAULT_WIN16_KIB) * 1024;
    c->selector_limit = options->selectors != 0 ? options->selectors : CPU_LDT_ENTRIES;
    c->observer.access = access_on_instruction;
    c->observer.transfer = access_on_transfer;
    c->observer.moved = on_moved;
    c->observer.paused = on_paused;
    machine_watch_calls(m, programs_on_call, c);

    emu16_status status = emu16_track_calls(m);
    if (status == EMU16_OK)
        status = emu16_add_observer(m, &c->observer);
    delay_reuse(c, true);
    if (c->is_dos)
        dos_blocks_start(c);
    else if (status == EMU16_OK)
        status = emu16_watch_kernel(m, kernel_blocks_on_event, c);
    return status;
}

emu16_status emu16_configure_checker(emu16 *m, const emu16_check_options *options)
{
    checker *c = checker_of(m);
    if (c == NULL)
        return EMU16_BAD_ARGUMENT;
    suppressions rules = {0};
    char *dump_path = options->dump != NULL ? strdup(options->dump) : NULL;
    emu16_status status = EMU16_OK;
    if (options->dump != NULL && dump_path == NULL)
        status = error_no_memory(machine_error(m));
    if (status == EMU16_OK && options->suppressions != NULL)
        status = suppressions_read(&rules, options->suppressions, machine_error(m));
    if (status == EMU16_OK)
        status = functions_set_own(c, options->allocators);
    if (status != EMU16_OK) {
        suppressions_free(&rules);
        free(dump_path);
        return status;
    }
    suppressions_free(&c->suppressions);
    free(c->dump_path);
    c->suppressions = rules;
    c->dump_path = dump_path;
    c->has_dumped = false;
    c->dump_error.code = EMU16_OK;
    c->stops = options->stop;
    c->keeps_layout = options->keep_layout;
    delay_reuse(c, !options->keep_layout);
    c->listen = options->listen;
    c->listener = options->context;
    return EMU16_OK;
}

static const char *blind_spot(const checker *c)
{
    if (c->state->is_full)
        return "checking ended early, at the limit of 2,000,000 blocks or 128 MiB of memory";
    if (c->knows_malloc)
        return NULL;
    if (c->distrusted != 0)
        return "the map gives another entry point, so it is from another build or the program is "
               "packed; only the system's own blocks are checked";
    if (c->has_symbols)
        return "the map names no malloc that is known, so only the system's own blocks are checked";
    return "there is no map file, so blocks from malloc and null near pointers cannot be checked, "
           "only the system's own blocks";
}

emu16_check_totals emu16_check_totals_of(emu16 *m)
{
    const checker *c = machine_attached(m, MACHINE_SLOT_CHECKER);
    if (c == NULL || !c->is_checking)
        return (emu16_check_totals){0};
    return (emu16_check_totals){.is_checked = true,
                                .has_given_up = c->state->is_full,
                                .findings = c->state->finding_count,
                                .errors = c->state->errors,
                                .suppressed = c->state->hidden_count,
                                .blind_spot = blind_spot(c),
                                .dump_error =
                                    c->dump_error.code != EMU16_OK ? c->dump_error.message : NULL};
}
