/*
 * The parts of a report that are made while its machine still exists. A JSON value is NULL if the
 * host ran out of memory.
 */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "report/history.h"

#define MAX_NAME 120

/* Printable and at most `limit` bytes, whatever `text` holds. JSON's null for NULL. */
static json_t *value_of_text(const char *text, size_t limit)
{
    if (text == NULL)
        return json_null();
    char *copy = strndup(text, limit);
    if (copy == NULL)
        return NULL;
    text_make_printable(copy);
    json_t *value = json_string(copy);
    free(copy);
    return value;
}

static json_t *value_of_pointer(emu16_far pointer)
{
    return json_sprintf("%04X:%04X", emu16_segment_of(pointer), emu16_offset_of(pointer));
}

static json_t *value_of_place(const emu16_frame *place)
{
    const char *name = place->function;
    const char *file = place->file;
    if (file != NULL && strlen(file) > MAX_NAME)
        file += strlen(file) - MAX_NAME; /* the end of a path says the most */
    return json_pack("{so so* so* so* so*}", "address", value_of_pointer(place->address),
                     "function", name != NULL ? value_of_text(name, MAX_NAME) : NULL, "offset",
                     name != NULL ? json_integer(place->offset) : NULL, "file",
                     file != NULL ? value_of_text(file, MAX_NAME) : NULL, "line",
                     file != NULL ? json_integer(place->line) : NULL);
}

static json_t *value_of_stack(const emu16_frame *frames, size_t count)
{
    json_t *stack = json_array();
    for (size_t i = 0; i < count; i++)
        stack = value_append(stack, value_of_place(&frames[i]));
    return stack;
}

json_t *value_append(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

json_t *value_extend(json_t *object, json_t *more)
{
    const bool is_extended = json_object_update(object, more) == 0;
    json_decref(more);
    if (is_extended)
        return object;
    json_decref(object);
    return NULL;
}

void history_introduce(emu16_report *report, const emu16_report_options *options)
{
    const char model = emu16_model_of(report->machine);
    report->summary = json_pack(
        "{ss so so ss ss#}", "kind", options->replay != NULL ? "replay" : "program", "input",
        value_of_text(options->input, PATH_MAX), "heap", value_of_text(options->heap, NAME_MAX),
        "target", emu16_target_of(report->machine) == EMU16_TARGET_WIN16 ? "win16" : "dos", "model",
        &model, 1);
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
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        totals =
            value_extend(totals, json_pack("{sI}", figures[i].name, (json_int_t)figures[i].value));
    return totals;
}

static json_t *site_of(const ledger *book, const ledger_site *site)
{
    json_t *stack = value_of_stack(site->stack, site->depth);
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

static json_t *finding_of(const emu16_finding *f)
{
    return json_pack(
        "{ss sb so sI so sI so si sb so si si so so so}", "kind", emu16_finding_kind_name(f->kind),
        "is_error", !f->is_note, "message", value_of_text(f->message, sizeof f->message), "count",
        (json_int_t)f->count, "instruction", value_of_text(f->instruction, sizeof f->instruction),
        "moment", (json_int_t)f->moment, "pointer", value_of_pointer(f->pointer), "size", f->size,
        "is_write", f->is_write, "block", value_of_pointer(f->block), "block_size", f->block_size,
        "offset", f->offset, "stack", value_of_stack(f->where.frames, f->where.count), "allocated",
        value_of_stack(f->allocated.frames, f->allocated.count), "freed",
        value_of_stack(f->freed.frames, f->freed.count));
}

static json_t *check_of(emu16 *m)
{
    const emu16_check_totals totals = emu16_check_totals_of(m);
    if (!totals.is_checked)
        return json_null();
    json_t *findings = json_array();
    emu16_finding finding;
    for (size_t i = 0; emu16_get_finding(m, i, &finding); i++)
        findings = value_append(findings, finding_of(&finding));
    return json_pack("{sI sI so si so}", "errors", (json_int_t)totals.errors, "suppressed",
                     (json_int_t)totals.suppressed, "blind_spot",
                     value_of_text(totals.blind_spot, EMU16_MESSAGE_SIZE), "omitted", 0, "findings",
                     findings);
}

void history_summarise(emu16_report *report, emu16_status status)
{
    json_t *sites = json_array();
    for (size_t i = 0; i < report->ledger.sites.count; i++)
        sites = value_append(sites, site_of(&report->ledger, &report->ledger.sites.items[i]));
    const bool sees_malloc = report->blocks == NULL || report->blocks->knows_malloc;
    report->summary =
        value_extend(report->summary,
                     json_pack("{so so sb so so}", "outcome", outcome_of(report->machine, status),
                               "totals", totals_of(report), "sees_malloc", sees_malloc, "sites",
                               sites, "check", check_of(report->machine)));
}
