/* The parts of a report that are made while its machine still exists. */
#include <limits.h>

#include "report/history.h"
#include "report/values.h"

/* Adds the members of `more`, which it takes over, to the summary. */
static void extend(emu16_report *report, json_t *more)
{
    report->is_out_of_memory |= json_object_update(report->summary, more) != 0;
    json_decref(more);
}

void history_introduce(emu16_report *report, const emu16_report_options *options)
{
    const char model = emu16_model_of(report->machine);
    report->summary = json_object();
    extend(report,
           json_pack("{ss so so ss ss#}", "kind", options->replay != NULL ? "replay" : "program",
                     "input", value_of_text(options->input, PATH_MAX), "heap",
                     value_of_text(options->heap, NAME_MAX), "target",
                     emu16_target_of(report->machine) == EMU16_TARGET_WIN16 ? "win16" : "dos",
                     "model", &model, 1));
}

static json_t *message_of(emu16 *m, emu16_status status)
{
    if (status == EMU16_OK || status == EMU16_EXITED)
        return json_null();
    if (status != EMU16_OUT_OF_BUDGET)
        return value_of_text(emu16_last_error(m)->message, EMU16_MESSAGE_SIZE);
    /* The last error gives the budget of the last run, which may be a slice of the whole. */
    const emu16_registers r = emu16_get_registers(m);
    return json_sprintf("the instruction budget ran out at %s",
                        emu16_label_of(m, emu16_make_far(r.cs, r.ip)).text);
}

static json_t *outcome_of(emu16 *m, emu16_status status)
{
    return json_pack("{ss so so}", "status", emu16_status_name(status), "exit_code",
                     status == EMU16_EXITED ? json_integer(emu16_exit_code(m)) : json_null(),
                     "message", message_of(m, status));
}

static json_t *totals_of(const emu16_report *report)
{
    moment now = report->now;
    moment peak = report->peak;
    uint64_t failures = report->failures;
    emu16_counts cost = emu16_get_counts(report->machine);
    if (report->replay != NULL) {
        const emu16_replay_totals totals = emu16_replay_totals_of(report->replay);
        cost = totals.cost;
        failures = totals.failures;
        peak.held_bytes = totals.peak_bytes;
        peak.selectors = totals.peak_selectors;
    }
    const struct {
        const char *name;
        uint64_t value;
    } figures[] = {
        {"operations", now.operation},          {"failures", failures},
        {"instructions", cost.instructions},    {"cycles_8088", cost.cycles_8088},
        {"cycles_286", cost.cycles_286},        {"live_bytes", now.live_bytes},
        {"peak_live_bytes", peak.live_bytes},   {"live_blocks", now.live_blocks},
        {"peak_live_blocks", peak.live_blocks}, {"held_bytes", now.held_bytes},
        {"peak_held_bytes", peak.held_bytes},   {"selectors", now.selectors},
        {"peak_selectors", peak.selectors},
    };
    json_t *totals = json_object();
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        if (json_object_set_new(totals, figures[i].name,
                                json_integer((json_int_t)figures[i].value)) != 0) {
            json_decref(totals);
            return NULL;
        }
    }
    return totals;
}

static json_t *site_of(const ledger *book, const ledger_site *site)
{
    json_t *stack = json_array();
    for (size_t i = 0; i < site->depth; i++)
        stack = value_append(stack, value_of_place(site->stack[i], &site->places[i]));
    const ledger_amount at_peak = ledger_at_peak(book, site);
    return json_pack("{so so* sI sI sI sI sI}", "stack", stack, "sizes",
                     site->largest != 0
                         ? json_pack("[II]", (json_int_t)site->smallest, (json_int_t)site->largest)
                         : NULL,
                     "allocations", (json_int_t)site->allocations, "bytes_at_peak",
                     (json_int_t)at_peak.bytes, "blocks_at_peak", (json_int_t)at_peak.blocks,
                     "bytes_at_end", (json_int_t)site->live.bytes, "blocks_at_end",
                     (json_int_t)site->live.blocks);
}

void history_summarise(emu16_report *report, emu16_status status)
{
    json_t *sites = json_array();
    for (size_t i = 0; i < report->ledger.sites.count; i++)
        sites = value_append(sites, site_of(&report->ledger, &report->ledger.sites.items[i]));
    const bool sees_malloc = report->watch == NULL || emu16_watched_functions(report->watch) > 0;
    extend(report, json_pack("{so so sb so so}", "outcome", outcome_of(report->machine, status),
                             "totals", totals_of(report), "sees_malloc", sees_malloc, "sites",
                             sites, "findings", json_null()));
}
