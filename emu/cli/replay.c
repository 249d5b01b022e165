#include <inttypes.h>
#include <string.h>

#include "check/parts.h"
#include "cli/cli.h"

static void print_fields(void *context, const emu16_operation *operation)
{
    (void)context;
    printf("%s -> %s\n", operation->text, operation->fields);
}

static void print_address(void *context, const emu16_operation *operation)
{
    (void)context;
    const char *field = operation->fields;
    while (*field != '\0' && strncmp(field, "addr=", strlen("addr=")) != 0) {
        field += strcspn(field, " ");
        field += *field == ' ';
    }
    printf("%s -> %.*s\n", operation->text, (int)strcspn(field, " "), field);
}

double cli_per_operation(uint64_t amount, const emu16_replay_totals *totals)
{
    return totals->operations == 0 ? 0 : (double)amount / (double)totals->operations;
}

static void print_totals(const emu16_replay_totals *totals, emu16_target target)
{
    printf("Operations       %" PRIu64 " (%" PRIu64 " allocations, %" PRIu64
           " reallocations, %" PRIu64 " frees)\n",
           totals->operations, totals->allocations, totals->reallocations, totals->frees);
    printf("Failed requests  %" PRIu64, totals->failures);
    if (totals->failures > 0)
        printf(", the first with %" PRIu64 " bytes live", totals->live_bytes_at_first_failure);
    printf("\nLive bytes       %" PRIu64 " now in %" PRIu32 " blocks, %" PRIu64 " at peak\n",
           totals->live_bytes, totals->live_blocks, totals->peak_live_bytes);
    printf("System memory    %" PRIu32 " now, %" PRIu32 " at peak (bytes taken after start-up)\n",
           totals->bytes, totals->peak_bytes);
    if (target == EMU16_TARGET_WIN16)
        printf("Selectors        %" PRIu32 " now, %" PRIu32 " at peak (taken after start-up)\n",
               totals->selectors, totals->peak_selectors);
    else
        puts("Selectors        none on DOS");
    printf("System calls     %" PRIu64 "\n", totals->system_calls);
    printf(
        "Per operation    %.1f instructions, %.1f bus bytes, %.1f 8088 cycles, %.1f 286 cycles\n",
        cli_per_operation(totals->cost.instructions, totals),
        cli_per_operation(totals->cost.bus_bytes, totals),
        cli_per_operation(totals->cost.cycles_8088, totals),
        cli_per_operation(totals->cost.cycles_286, totals));
    if (totals->worst_instructions > 0)
        printf("Longest a or f   %" PRIu64 " instructions, at line %" PRIu32 "\n",
               totals->worst_instructions, totals->worst_line);
    printf("Contents         %s\n",
           totals->verified ? "verified" : "not verified, as the trace touches raw memory");
}

static emu16_status print_result(const cli_session *session)
{
    emu16 *m = session->machine;
    const emu16_options *options = &session->settings->machine;
    const char *heap = options->heap == NULL ? emu16_heap_at(0)->name : options->heap;
    printf("The %s heap on %s, model %c\n\n", options->program != NULL ? "program's own" : heap,
           target_name(emu16_target_of(m)), emu16_model_of(m));

    const emu16_status released = checker_empty_quarantine(m);
    if (released != EMU16_OK)
        return released;
    emu16_survey survey;
    const emu16_status status = emu16_take_survey(m, &survey);
    emu16_write_segment_map(&survey, cli_writer(stdout));
    emu16_free_survey(&survey);
    putchar('\n');
    const emu16_replay_totals totals = emu16_replay_totals_of(session->replay);
    print_totals(&totals, emu16_target_of(m));
    return status;
}

int cli_replay(const cli_settings *settings)
{
    if (settings->gdb_port != 0)
        return cli_serve_gdb(settings, true);
    cli_session session;
    const int refusal = cli_open_replay(&session, settings);
    if (refusal != 0)
        return refusal;
    const bool is_listing = settings->fields || settings->addresses;
    const emu16_observer lister = {.operation = settings->fields ? print_fields : print_address};
    emu16_status status = is_listing ? emu16_add_observer(session.machine, &lister) : EMU16_OK;
    if (status == EMU16_OK)
        status = cli_drive(&session);
    if (status == EMU16_OK && !is_listing)
        status = print_result(&session);
    const emu16_replay_totals totals = emu16_replay_totals_of(session.replay);
    if (totals.error_line != 0)
        cli_say("%s:%" PRIu32 ": the program ended with %s", settings->operands[0],
                totals.error_line, totals.error);

    /* A listing that ends in a run-time error is complete, so it counts as a success. */
    const int exit_status = cli_close(&session, status);
    return exit_status == 0 && totals.error_line != 0 && !is_listing ? CLI_EXIT_FAULT : exit_status;
}
