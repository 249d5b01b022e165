/* Findings as a SARIF 2.1.0 log, in the form that code scanning shows on a pull request. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "emu16/drive.h"
#include "emu16/report.h"
#include "emu16/symbols.h"
#include "machine/machine.h"
#include "report/own_frame.h"
#include "report/sarif_rules.h"
#include "report/sources.h"

#define SCHEMA_URI                                                                                 \
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
#define MAX_TEXT 1000U
#define FINGERPRINT_CALLERS 3U

struct emu16_sarif {
    sources *sources;
    json_t *results, *notifications;
    json_t *seen; /* from a fingerprint to an object, from a place to its result */
    bool is_incomplete;
};

/* One result, whatever found it. */
typedef struct problem {
    const char *rule;
    const char *cause; /* a sentence on how to bring it about, or NULL */
    const char *message;
    const emu16_stack *where;
    size_t skipped; /* the frames of `where` that are not to blame */
    uint64_t count;
    const emu16_finding *finding; /* or NULL */
} problem;

/* ---- Text ---- */

/* In a message, braces would be placeholders and "[text](target)" a link. */
static void write_message_text(const char *text, emu16_writer out)
{
    const bool has_link = strstr(text, "](") != NULL;
    for (; *text != '\0'; text++) {
        if (*text == '{' || *text == '}')
            out.write(out.context, text, 1);
        else if (has_link && strchr("[]\\", *text) != NULL)
            out.write(out.context, "\\", 1);
        out.write(out.context, text, 1);
    }
}

/* Frees the buffer. */
static json_t *value_of_buffer(text_buffer *buffer)
{
    json_t *value =
        buffer->failed ? NULL : value_of_text(buffer->bytes != NULL ? buffer->bytes : "", SIZE_MAX);
    free(buffer->bytes);
    return value;
}

static json_t *message_of(const char *text)
{
    text_buffer message = {0};
    write_message_text(text, text_buffer_writer(&message));
    return json_pack("{so}", "text", value_of_buffer(&message));
}

static json_t *uri_of(const char *path)
{
    text_buffer uri = {0};
    for (const unsigned char *c = (const unsigned char *)path; *c != '\0'; c++) {
        const bool is_plain = (*c < 0x80 && isalnum(*c)) || strchr("/-._~", *c) != NULL;
        text_print(text_buffer_writer(&uri), is_plain ? "%c" : "%%%02X", *c);
    }
    return value_of_buffer(&uri);
}

/* ---- Locations ---- */

static json_t *physical_location(const char *path, uint32_t line, const char *text)
{
    return json_pack("{s{so ss} s{sI so*}}", "artifactLocation", "uri", uri_of(path), "uriBaseId",
                     "%SRCROOT%", "region", "startLine", (json_int_t)line, "snippet",
                     text != NULL ? json_pack("{so}", "text", value_of_text(text, MAX_TEXT))
                                  : NULL);
}

/* Code scanning drops a location that has no file, so `needs_file` falls back on the program. */
static json_t *location_of(emu16_sarif *log, const emu16_frame *frame, bool needs_file)
{
    const source_line source = sources_find(log->sources, frame);
    json_t *physical = source.path != NULL
                           ? physical_location(source.path, frame->line, source.text)
                       : needs_file ? physical_location(sources_program(log->sources), 1, NULL)
                                    : NULL;
    json_t *name = frame->function != NULL ? value_of_text(frame->function, MAX_TEXT)
                                           : value_of_pointer(frame->address);
    return json_pack("{so* s[{so ss}]}", "physicalLocation", physical, "logicalLocations", "name",
                     name, "kind", "function");
}

/* The innermost frame in the repository, or else in the user's own code. */
static size_t guilty_index(emu16_sarif *log, const emu16_stack *stack, size_t skipped)
{
    for (size_t i = skipped; i < stack->count; i++) {
        if (sources_find(log->sources, &stack->frames[i]).path != NULL)
            return i;
    }
    return own_frame_index(stack, skipped);
}

static const emu16_frame *guilty_frame(emu16_sarif *log, const emu16_stack *stack, size_t skipped)
{
    static const emu16_frame nowhere;
    return stack->count != 0 ? &stack->frames[guilty_index(log, stack, skipped)] : &nowhere;
}

static json_t *stack_of(emu16_sarif *log, const char *title, const emu16_stack *stack)
{
    json_t *frames = json_array();
    for (size_t i = 0; i < stack->count; i++)
        frames = value_append(
            frames, json_pack("{so}", "location", location_of(log, &stack->frames[i], false)));
    return json_pack("{so so}", "message", message_of(title), "frames", frames);
}

/* ---- Results ---- */

static uint64_t mix(uint64_t hash, const char *text)
{
    for (const char *c = text != NULL ? text : ""; *c != '\0'; c++) {
        if (*c != ' ')
            hash = hash_mix(hash, (uint8_t)*c);
    }
    return hash_mix(hash, 0xFF);
}

/* A function that the map leaves out is named by its address, which any change would move. */
static const char *lasting_name(const emu16_frame *frame)
{
    const char *name = frame->function;
    return name != NULL && strncmp(name, "sub_", strlen("sub_")) != 0 ? name : NULL;
}

/* It has no address, size or line number in it, so it outlasts edits elsewhere and a new link. */
static uint64_t fingerprint_of(emu16_sarif *log, const problem *p)
{
    const emu16_frame *guilty = guilty_frame(log, p->where, p->skipped);
    const source_line source = sources_find(log->sources, guilty);
    uint64_t hash = mix(HASH_START, p->rule);
    hash = mix(mix(hash, source.path != NULL ? source.path : sources_program(log->sources)),
               source.text);
    hash = mix(hash, p->finding != NULL && p->finding->is_write ? "write" : NULL);
    const size_t first = guilty_index(log, p->where, p->skipped);
    for (size_t i = first; i < p->where->count && i <= first + FINGERPRINT_CALLERS; i++)
        hash = mix(hash, lasting_name(&p->where->frames[i]));
    return hash;
}

/* What tells apart two results with one fingerprint: their lines, or without lines their code. */
static uint64_t place_of(const problem *p)
{
    uint64_t place = HASH_START;
    for (size_t i = 0; i < p->where->count; i++) {
        const emu16_frame *frame = &p->where->frames[i];
        const uint32_t code = frame->function != NULL ? frame->offset : frame->address;
        place = hash_mix(place, frame->file != NULL ? frame->line : code);
    }
    return place;
}

/* Adds a stack of the finding's to the result, and a sentence that points to it to the message. */
static json_t *relate(emu16_sarif *log, json_t *result, const char *title, const emu16_stack *stack,
                      emu16_writer message)
{
    if (stack->count == 0)
        return result;
    json_t *related = json_object_get(result, "relatedLocations");
    const size_t id = json_array_size(related) + 1;
    const emu16_frame *frame = guilty_frame(log, stack, own_frame_skipped_in(stack));
    text_print(message, " [%s](%zu).", title, id);
    json_t *place =
        value_extend(location_of(log, frame, true),
                     json_pack("{sI so}", "id", (json_int_t)id, "message", message_of(title)));
    const bool is_related = json_array_append_new(related, place) == 0;
    if (json_array_append_new(json_object_get(result, "stacks"), stack_of(log, title, stack)) ==
            0 &&
        is_related)
        return result;
    json_decref(result);
    return NULL;
}

static const char *title_of_freed(emu16_finding_kind kind)
{
    return kind == EMU16_FOUND_USE_AFTER_MOVE      ? "Moved here"
           : kind == EMU16_FOUND_USE_AFTER_DISCARD ? "Discarded here"
           : kind == EMU16_FOUND_USE_AFTER_UNMAP   ? "Mapped out here"
                                                   : "Freed here";
}

static json_t *result_of(emu16_sarif *log, const problem *p, json_t *fingerprint)
{
    const emu16_frame *guilty = guilty_frame(log, p->where, p->skipped);
    json_t *result =
        json_pack("{ss ss s[o] s[] s[o] s{so} sI}", "ruleId", p->rule, "level",
                  p->finding != NULL && p->finding->is_note ? "note" : "error", "locations",
                  location_of(log, guilty, true), "relatedLocations", "stacks",
                  stack_of(log, "Found here", p->where), "partialFingerprints", "emu16/v1",
                  fingerprint, "occurrenceCount", (json_int_t)p->count);

    text_buffer text = {0};
    const emu16_writer message = text_buffer_writer(&text);
    write_message_text(p->message, message);
    if (guilty->function != NULL && sources_find(log->sources, guilty).path == NULL) {
        text_print(message, ", in ");
        write_message_text(guilty->function, message);
    }
    text_print(message, ".%s", p->cause != NULL ? " " : "");
    write_message_text(p->cause != NULL ? p->cause : "", message);
    if (p->finding != NULL) {
        result = relate(log, result, "Allocated here", &p->finding->allocated, message);
        result = relate(log, result, title_of_freed(p->finding->kind), &p->finding->freed, message);
    }
    return value_extend(result, json_pack("{s{so}}", "message", "text", value_of_buffer(&text)));
}

static void add_problem(emu16_sarif *log, const problem *p)
{
    char hash[20];
    char place[20];
    (void)snprintf(hash, sizeof hash, "%016" PRIx64, fingerprint_of(log, p));
    (void)snprintf(place, sizeof place, "%" PRIx64, place_of(p));
    if (json_object_get(log->seen, hash) == NULL)
        (void)json_object_set_new(log->seen, hash, json_object());
    json_t *alike = json_object_get(log->seen, hash);
    json_t *count = json_object_get(json_object_get(alike, place), "occurrenceCount");
    if (count != NULL) {
        (void)json_integer_set(count, json_integer_value(count) + (json_int_t)p->count);
        return;
    }
    json_t *result = result_of(log, p, json_sprintf("%s:%zu", hash, json_object_size(alike) + 1));
    if (json_object_set(alike, place, result) != 0) {
        json_decref(result);
        result = NULL;
    }
    log->results = value_append(log->results, result);
}

static void add_finding(emu16_sarif *log, const emu16_finding *finding, const char *cause)
{
    add_problem(log, &(problem){emu16_finding_kind_name(finding->kind), cause, finding->message,
                                &finding->where, own_frame_skipped(finding),
                                finding->count != 0 ? finding->count : 1, finding});
}

static void notify(emu16_sarif *log, bool is_incomplete, const char *text)
{
    log->is_incomplete |= is_incomplete;
    log->notifications = value_append(
        log->notifications, json_pack("{ss so}", "level", is_incomplete ? "error" : "warning",
                                      "message", message_of(text)));
}

static void add_fault(emu16_sarif *log, emu16 *m, const char *message)
{
    emu16_far addresses[EMU16_MAX_FRAMES];
    emu16_stack where = {.count = emu16_backtrace(m, addresses, COUNT_OF(addresses))};
    for (size_t i = 0; i < where.count; i++)
        where.frames[i] = machine_frame_at(m, addresses[i]);
    add_problem(log, &(problem){RULE_FAULT, .message = message, .where = &where, .count = 1});
}

void emu16_add_run_to_sarif(emu16_sarif *log, emu16 *m, emu16_status status)
{
    const emu16_error ending = *emu16_last_error(m);
    emu16_finding finding;
    for (size_t i = 0; emu16_get_finding(m, i, &finding); i++)
        add_finding(log, &finding, NULL);

    if (status == EMU16_FAULT || status == EMU16_BAD_RETURN || status == EMU16_DAMAGED)
        add_fault(log, m, ending.message);
    else if (status == EMU16_OUT_OF_BUDGET || status == EMU16_STOPPED)
        notify(log, true, "the run was stopped before its end");
    else if (status != EMU16_OK && status != EMU16_EXITED && status != EMU16_FINDING)
        notify(log, true, ending.message);
    const emu16_check_totals totals = emu16_check_totals_of(m);
    if (!totals.is_checked)
        notify(log, true, "the machine was not checked");
    if (totals.blind_spot != NULL)
        notify(log, totals.is_blind, totals.blind_spot);
    if (totals.findings == EMU16_MAX_FINDINGS)
        notify(log, false, "the checker has kept only its first findings");
}

void emu16_add_trial_to_sarif(emu16_sarif *log, const emu16_trial *trial)
{
    char cause[96];
    (void)snprintf(cause, sizeof cause,
                   "It happens when a request for memory fails: --fail-alloc %" PRIu64 ".",
                   trial->request);
    if (trial->outcome != EMU16_TRIAL_SURVIVED && trial->finding != NULL)
        add_finding(log, trial->finding, cause);
    else if (trial->outcome != EMU16_TRIAL_SURVIVED)
        add_problem(log, &(problem){trial->outcome == EMU16_TRIAL_HANG ? RULE_HANG : RULE_FAULT,
                                    cause, trial->message, &trial->site,
                                    own_frame_skipped_in(&trial->site), .count = 1});
}

void emu16_add_explored_to_sarif(emu16_sarif *log, const emu16_explored *result)
{
    char cause[MAX_TEXT];
    (void)snprintf(cause, sizeof cause, "It happens on \"%s\".", result->command);
    if (result->outcome < EMU16_COMMAND_FAULTS)
        return;
    if (result->finding != NULL)
        add_finding(log, result->finding, cause);
    else if (result->growth_count == 0)
        add_problem(log, &(problem){result->outcome == EMU16_COMMAND_HANGS ? RULE_HANG : RULE_FAULT,
                                    cause, result->message, &result->where, .count = 1});
    for (size_t i = 0; i < result->growth_count; i++) {
        const emu16_growth *growth = &result->growths[i];
        char message[EMU16_MESSAGE_SIZE];
        (void)snprintf(message, sizeof message,
                       "each repeat leaves more behind: %s (%" PRIu32 " more, %" PRIu32 " bytes)",
                       growth->what, growth->count, growth->bytes);
        add_problem(log, &(problem){RULE_GROWTH, cause, message, &growth->site,
                                    own_frame_skipped_in(&growth->site), .count = 1});
    }
}

/* ---- The log ---- */

emu16_sarif *emu16_start_sarif(const char *program, const char *source_root, emu16_error *error)
{
    emu16_sarif *log = malloc(sizeof *log);
    if (log == NULL) {
        error_no_memory(error);
        return NULL;
    }
    *log = (emu16_sarif){sources_open(program != NULL ? program : "program", source_root, error),
                         json_array(), json_array(), json_object(), false};
    if (log->sources != NULL)
        return log;
    emu16_free_sarif(log);
    return NULL;
}

emu16_status emu16_save_sarif(emu16_sarif *log, const char *path, emu16_error *error)
{
    json_t *document = json_pack(
        "{ss ss s[{s{s{ss ss so}} s[{sb sO}] sO}]}", "version", "2.1.0", "$schema", SCHEMA_URI,
        "runs", "tool", "driver", "name", "emu16", "semanticVersion", EMU16_VERSION, "rules",
        sarif_rules(), "invocations", "executionSuccessful", !log->is_incomplete,
        "toolExecutionNotifications", log->notifications, "results", log->results);
    char *text = document != NULL ? json_dumps(document, JSON_INDENT(2)) : NULL;
    json_decref(document);
    if (text == NULL)
        return error_no_memory(error);
    const size_t size = strlen(text);
    text[size] = '\n';
    const emu16_status status = file_save_output(path, FILE_SARIF, text, size + 1, error);
    free(text);
    return status;
}

void emu16_free_sarif(emu16_sarif *log)
{
    if (log == NULL)
        return;
    sources_close(log->sources);
    json_decref(log->results);
    json_decref(log->notifications);
    json_decref(log->seen);
    free(log);
}
