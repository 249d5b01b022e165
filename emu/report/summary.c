/*
 * The parts of a report that are made while its machine still exists. A JSON value is NULL if the
 * host ran out of memory.
 */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report/history.h"
#include "report/own_frame.h"

#define MAX_NAME 120
#define MAX_SOURCE_LINES 4000U

/* The text of each line that a place names is kept once, in `lines`. */
typedef struct quoter {
    sources *files;
    json_t *lines;
} quoter;

static void quote(const quoter *q, const emu16_frame *place, const json_t *shown_file)
{
    char key[MAX_NAME + 16];
    (void)snprintf(key, sizeof key, "%s:%" PRIu32, json_string_value(shown_file), place->line);
    if (json_object_size(q->lines) >= MAX_SOURCE_LINES || json_object_get(q->lines, key) != NULL)
        return;
    const char *text = sources_find(q->files, place).text;
    if (text != NULL)
        (void)json_object_set_new(q->lines, key, value_of_text(text, MAX_NAME));
}

static json_t *value_of_place(const quoter *q, const emu16_frame *place)
{
    const char *name = place->function;
    const char *path = place->file;
    if (path != NULL && strlen(path) > MAX_NAME)
        path += strlen(path) - MAX_NAME; /* the end of a path says the most */
    json_t *file = path != NULL ? value_of_text(path, MAX_NAME) : NULL;
    if (file != NULL)
        quote(q, place, file);
    return json_pack("{so so* so* so* so* so*}", "address", value_of_pointer(place->address),
                     "function", name != NULL ? value_of_text(name, MAX_NAME) : NULL, "offset",
                     name != NULL ? json_integer(place->offset) : NULL, "is_guess",
                     place->is_guess ? json_true() : NULL, "file", file, "line",
                     file != NULL ? json_integer(place->line) : NULL);
}

static json_t *value_of_stack(const quoter *q, const emu16_stack *stack)
{
    json_t *places = json_array();
    for (size_t i = 0; i < stack->count; i++)
        places = value_append(places, value_of_place(q, &stack->frames[i]));
    return places;
}

void history_introduce(emu16_report *report, const emu16_report_options *options)
{
    const char model = emu16_model_of(report->machine);
    report->summary = json_pack(
        "{ss so so ss ss#}", "kind", options->replay != NULL ? "replay" : "program", "input",
        value_of_text(options->input, PATH_MAX), "heap", value_of_text(options->heap, NAME_MAX),
        "target", target_word(emu16_target_of(report->machine)), "model", &model, 1);
}

static json_t *message_of(emu16 *m, emu16_status status)
{
    if (status == EMU16_OK || status == EMU16_EXITED)
        return json_null();
    if (status != EMU16_OUT_OF_BUDGET && status != EMU16_STOPPED)
        return value_of_text(emu16_last_error(m)->message, EMU16_MESSAGE_SIZE);
    /* The last error is that of the last run, which may be a slice of the whole. */
    const emu16_registers r = emu16_get_registers(m);
    return json_sprintf("%s at %s",
                        status == EMU16_STOPPED ? "the run was stopped"
                                                : "the instruction budget ran out",
                        emu16_label_of(m, code_pointer(&r)).text);
}

static json_t *outcome_of(const emu16_report *report, emu16_status status)
{
    emu16 *m = report->machine;
    const emu16_replay_totals totals =
        report->replay != NULL ? emu16_replay_totals_of(report->replay) : (emu16_replay_totals){0};
    if (status == EMU16_OK && totals.error_line != 0)
        return json_pack("{ss sn so}", "status", emu16_status_name(EMU16_EXITED), "exit_code",
                         "message",
                         json_sprintf("line %" PRIu32 " gave %s", totals.error_line, totals.error));
    return json_pack("{ss so so}", "status", emu16_status_name(status), "exit_code",
                     status == EMU16_EXITED ? json_integer(emu16_exit_code(m)) : json_null(),
                     "message", message_of(m, status));
}

static json_t *totals_of(const emu16_report *report)
{
    const moment *end = &report->last_frame.when;
    const history_peaks *peaks = &report->peaks;
    uint64_t failures = report->failures;
    emu16_counts cost = emu16_get_counts(report->machine);
    if (report->replay != NULL) {
        const emu16_replay_totals totals = emu16_replay_totals_of(report->replay);
        cost = totals.cost;
        failures = totals.failures;
    }
    const struct {
        const char *name;
        uint64_t value;
    } figures[] = {
        {"operations", end->operation},
        {"failures", failures},
        {"instructions", cost.instructions},
        {"cycles_8088", cost.cycles_8088},
        {"cycles_286", cost.cycles_286},
        {"live_bytes", end->live_bytes},
        {"peak_live_bytes", peaks->live_bytes},
        {"peak_live_operation", report->peak_moment.operation},
        {"live_blocks", end->live_blocks},
        {"peak_live_blocks", peaks->live_blocks},
        {"held_bytes", end->held_bytes},
        {"peak_held_bytes", peaks->held_bytes.value},
        {"peak_held_operation", peaks->held_bytes.when.operation},
        {"selectors", end->selectors},
        {"peak_selectors", peaks->selectors.value},
        {"peak_selectors_operation", peaks->selectors.when.operation},
        {"objects", end->objects},
        {"peak_objects", peaks->objects},
    };
    json_t *totals = json_object();
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        totals =
            value_extend(totals, json_pack("{sI}", figures[i].name, (json_int_t)figures[i].value));
    return totals;
}

static json_t *row_of(const moment *when, size_t share_count)
{
    json_t *row = json_pack("[IIiiii]", (json_int_t)when->operation, (json_int_t)when->live_bytes,
                            when->held_bytes, when->selectors, when->live_blocks, when->objects);
    for (size_t i = 0; i < share_count; i++)
        row = value_append(row, json_integer(when->shares[i]));
    return row;
}

/* The moment of each frame and each peak is a row too, so that the chart passes through it. */
static json_t *timeline_of(const emu16_report *report)
{
    const moment *wanted[HISTORY_MAX_FRAMES + 3] = {
        &report->peak_moment, &report->peaks.held_bytes.when, &report->peaks.selectors.when};
    size_t count = 3;
    for (size_t i = 0; i < report->frame_count; i++)
        wanted[count++] = &report->frames[i].when;
    moment_list list = {0};
    json_t *rows = timeline_list(&report->timeline, wanted, count, &list) ? json_array() : NULL;
    const size_t share_count = report->owners.share_count;
    for (size_t i = 0; i < list.count; i++)
        rows = value_append(rows, row_of(&list.items[i], share_count));
    free(list.items);
    return value_append(rows, row_of(&report->last_frame.when, share_count));
}

static json_t *shares_of(const emu16_report *report)
{
    json_t *shares = json_array();
    for (size_t i = 0; i < report->owners.share_count; i++) {
        const owners_share *share = &report->owners.shares[i];
        shares = value_append(shares,
                              json_pack("{so ss si}", "owner",
                                        value_of_text(share->owner, sizeof share->owner), "kind",
                                        owners_kind_name(share), "peak", report->peaks.shares[i]));
    }
    return shares;
}

static json_t *site_of(const quoter *q, const ledger *book, const ledger_site *site)
{
    json_t *stack = json_array();
    for (size_t i = 0; i < site->depth; i++)
        stack = value_append(stack, value_of_place(q, &site->stack[i]));
    const ledger_amount at_peak = ledger_at_peak(book, site);
    return json_pack("{so so* so* sI sI sI sI sI}", "stack", stack, "callee",
                     site->callee != NULL ? value_of_text(site->callee, MAX_NAME) : NULL, "sizes",
                     site->largest != 0
                         ? json_pack("[II]", (json_int_t)site->smallest, (json_int_t)site->largest)
                         : NULL,
                     "allocations", (json_int_t)site->allocations, "bytes_at_peak",
                     (json_int_t)at_peak.bytes, "blocks_at_peak", (json_int_t)at_peak.blocks,
                     "bytes_at_end", (json_int_t)site->at_end.bytes, "blocks_at_end",
                     (json_int_t)site->at_end.blocks);
}

static json_t *finding_of(const quoter *q, const emu16_finding *f)
{
    return json_pack("{ss sb so sI so sI so si sb so si si si so so so}", "kind",
                     emu16_finding_kind_name(f->kind), "is_error", !f->is_note, "message",
                     value_of_text(f->message, sizeof f->message), "count", (json_int_t)f->count,
                     "instruction", value_of_text(f->instruction, sizeof f->instruction), "moment",
                     (json_int_t)f->moment, "pointer", value_of_pointer(f->pointer), "size",
                     f->size, "is_write", f->is_write, "block", value_of_pointer(f->block),
                     "block_size", f->block_size, "offset", f->offset, "own_frame",
                     (int)own_frame_index(&f->where, own_frame_skipped(f)), "stack",
                     value_of_stack(q, &f->where), "allocated", value_of_stack(q, &f->allocated),
                     "freed", value_of_stack(q, &f->freed));
}

static json_t *check_of(const quoter *q, emu16 *m)
{
    const emu16_check_totals totals = emu16_check_totals_of(m);
    if (!totals.is_checked)
        return json_null();
    json_t *findings = json_array();
    emu16_finding finding;
    for (size_t i = 0; emu16_get_finding(m, i, &finding); i++)
        findings = value_append(findings, finding_of(q, &finding));
    return json_pack("{sI sI so si so}", "errors", (json_int_t)totals.errors, "suppressed",
                     (json_int_t)totals.suppressed, "blind_spot",
                     value_of_text(totals.blind_spot, EMU16_MESSAGE_SIZE), "omitted", 0, "findings",
                     findings);
}

void history_summarise(emu16_report *report, emu16_status status)
{
    const quoter q = {report->sources, json_object()};
    json_t *check = check_of(&q, report->machine);
    json_t *sites = json_array();
    for (size_t i = 0; i < report->ledger.sites.count; i++)
        sites = value_append(sites, site_of(&q, &report->ledger, &report->ledger.sites.items[i]));
    const bool sees_malloc = report->blocks == NULL || report->blocks->knows_malloc;
    report->summary =
        value_extend(report->summary,
                     json_pack("{so so sb so so so so so}", "outcome", outcome_of(report, status),
                               "totals", totals_of(report), "sees_malloc", sees_malloc, "sites",
                               sites, "check", check, "source_lines", q.lines, "shares",
                               shares_of(report), "timeline", timeline_of(report)));
}
