/* Reports as one JSON document of bounded size, alone or inside the page that draws it. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "report/history.h"
#include "report/page.h"

#define REPORT_FORMAT "emu16 report"
#define REPORT_VERSION 2
#define MAX_SAVED_DOCUMENT (64U << 20)
#define UTF8_MARK "\xEF\xBB\xBF"

/* In bytes of JSON. With the page round it, a document stays under 5 MB. */
#define MAX_DOCUMENT 4800000U
#define MAX_PAGE_FINDINGS 100U
#define SMALLEST_FRAME 8000U
#define BYTES_PER_SEGMENT 260U
#define BYTES_PER_SPAN 26U

/* ---- Frames ---- */

/* The pointer is left out where it is the segment and the offset, as most are. */
static json_t *block_of(const frame_span *s, uint16_t segment)
{
    const bool is_plain =
        s->offset <= UINT16_MAX && s->pointer == emu16_make_far(segment, (uint16_t)s->offset);
    return json_pack(is_plain ? "[iiiii]" : "[iiiiiI]", s->offset, s->size, s->site, s->line,
                     s->live_bytes, (json_int_t)s->pointer);
}

static json_t *segment_of(const frame *picture, const frame_segment *segment)
{
    json_t *blocks = json_array();
    json_t *holes = json_array();
    json_t *groups = json_array();
    for (size_t i = 0; i < segment->span_count; i++) {
        const frame_span *s = &picture->spans.items[segment->first_span + i];
        if (s->members > 1)
            groups =
                value_append(groups, json_pack("[iiiiiii]", s->offset, s->size, s->site, s->used,
                                               s->free, s->used_blocks, s->live_bytes));
        else if (s->used_blocks == 0)
            holes = value_append(holes, json_pack(s->is_in_quarantine ? "[iiI]" : "[ii]", s->offset,
                                                  s->size, (json_int_t)s->pointer));
        else
            blocks = value_append(blocks, block_of(s, segment->usage.segment.segment));
    }
    const emu16_usage *usage = &segment->usage;
    return json_pack("{si si ss so ss? si si si si si si si si si sI si so so so}", "segment",
                     usage->segment.segment, "count", segment->members, "kind",
                     segment->is_mixed ? "mixed" : emu16_segment_kind_name(usage->segment.kind),
                     "owner", json_string(usage->segment.owner_name), "heap", usage->heap,
                     "selectors", usage->segment.selectors, "site", segment->site, "size",
                     usage->segment.size, "used", usage->used, "free", usage->free, "overhead",
                     usage->overhead, "other", usage->other, "used_blocks", usage->used_blocks,
                     "largest_hole", usage->largest_hole, "live_bytes",
                     (json_int_t)segment->live.bytes, "live_blocks", segment->live.blocks, "blocks",
                     blocks, "holes", holes, "groups", groups);
}

static size_t bytes_for(const frame *picture)
{
    return picture->segments.count * BYTES_PER_SEGMENT + picture->spans.count * BYTES_PER_SPAN;
}

/* Segments may take half of `room`, or whatever the spans leave. */
static json_t *frame_of(const frame *fine, size_t room, const char *label)
{
    const size_t for_spans = fine->spans.count * BYTES_PER_SPAN;
    size_t segments = (room - (for_spans < room / 2 ? for_spans : room / 2)) / BYTES_PER_SEGMENT;
    segments = segments < fine->segments.count ? segments : fine->segments.count;
    frame picture = {0};
    json_t *list = NULL;
    if (frame_coarsen(fine, segments, (room - segments * BYTES_PER_SEGMENT) / BYTES_PER_SPAN,
                      &picture))
        list = json_array();
    for (size_t i = 0; list != NULL && i < picture.segments.count; i++)
        list = value_append(list, segment_of(&picture, &picture.segments.items[i]));
    frame_free(&picture);
    const moment *when = &fine->when;
    return json_pack("{sI ss? sI si si si si so so}", "operation", (json_int_t)when->operation,
                     "label", label, "live_bytes", (json_int_t)when->live_bytes, "live_blocks",
                     when->live_blocks, "held_bytes", when->held_bytes, "selectors",
                     when->selectors, "objects", when->objects, "damage",
                     value_of_text(fine->damage.code != EMU16_OK ? fine->damage.message : NULL,
                                   EMU16_MESSAGE_SIZE),
                     "segments", list);
}

/* The peak gets up to half of the room, and the end a sixth. The other frames share the rest. */
static json_t *frames_of(const emu16_report *report, size_t room)
{
    const frame *peak = &report->peak_frame;
    const frame *last = &report->last_frame;
    const size_t for_peak = room / 2;
    const size_t for_end = room / 6;
    const size_t rest = room - (bytes_for(peak) < for_peak ? bytes_for(peak) : for_peak) -
                        (bytes_for(last) < for_end ? bytes_for(last) : for_end);
    /* The runs of a comparison have the same room, so they all keep the same moments. */
    const size_t count = report->frame_count;
    size_t step = 1;
    while (step < count && room / 3 * step / count < SMALLEST_FRAME)
        step *= 2;

    json_t *frames = json_array();
    bool is_peak_due = peak->when.operation > 0;
    for (size_t i = 0; i < count; i += step) {
        const frame *picture = &report->frames[i];
        const uint64_t operation = picture->when.operation;
        if (is_peak_due && operation >= peak->when.operation) {
            frames = value_append(frames, frame_of(peak, for_peak, "peak"));
            is_peak_due = false;
        }
        if (i == 0 || (operation != peak->when.operation && operation != last->when.operation))
            frames = value_append(
                frames, frame_of(picture, rest / (count / step + 1), i == 0 ? "start" : NULL));
    }
    if (is_peak_due)
        frames = value_append(frames, frame_of(peak, for_peak, "peak"));
    return value_append(frames, frame_of(last, for_end, "end"));
}

/* ---- The document ---- */

/* A copy of the checker's results with the first `limit` findings. */
static json_t *shortened_check(json_t *check, size_t limit)
{
    const json_t *all = json_object_get(check, "findings");
    if (json_array_size(all) <= limit)
        return json_incref(check);
    json_t *first = json_array();
    for (size_t i = 0; i < limit; i++)
        first = value_append(first, json_incref(json_array_get(all, i)));
    return value_extend(json_copy(check), json_pack("{so sI}", "findings", first, "omitted",
                                                    (json_int_t)(json_array_size(all) - limit)));
}

/* What the runs of a document may take between them. */
typedef struct allowance {
    size_t frame_bytes, findings;
} allowance;

static json_t *run_of(const emu16_report *report, allowance share)
{
    return value_extend(
        json_copy(report->summary),
        json_pack("{so so}", "check",
                  shortened_check(json_object_get(report->summary, "check"), share.findings),
                  "frames", frames_of(report, share.frame_bytes)));
}

static char *document_of(emu16_report *const *reports, size_t count, allowance whole)
{
    const allowance share = {whole.frame_bytes / count, whole.findings / count};
    json_t *runs = json_array();
    for (size_t i = 0; i < count; i++)
        runs = value_append(runs, reports[i]->is_out_of_memory ? NULL : run_of(reports[i], share));
    json_t *document = json_pack("{ss si ss so}", "format", REPORT_FORMAT, "version",
                                 REPORT_VERSION, "emu16", EMU16_VERSION, "runs", runs);
    char *text = document != NULL ? json_dumps(document, JSON_COMPACT) : NULL;
    json_decref(document);
    return text;
}

/* The sizes of segments and spans are estimates, so the first try may come out too large. */
static char *fitted_document_of(emu16_report *const *reports, size_t count,
                                emu16_report_format format)
{
    allowance whole = {MAX_DOCUMENT * 7 / 8, MAX_PAGE_FINDINGS};
    char *text;
    for (size_t size; (text = document_of(reports, count, whole)) != NULL &&
                      (size = page_size_of_data(text)) > MAX_DOCUMENT &&
                      whole.frame_bytes > SMALLEST_FRAME;) {
        free(text);
        whole.frame_bytes = (size_t)((double)whole.frame_bytes * 0.9 * MAX_DOCUMENT / (double)size);
    }
    /* A tool that reads the JSON needs every finding more than it needs a small file. */
    for (size_t i = 0; text != NULL && format == EMU16_REPORT_JSON && i < count; i++) {
        const json_t *findings =
            json_object_get(json_object_get(reports[i]->summary, "check"), "findings");
        if (json_array_size(findings) > whole.findings / count) {
            free(text);
            return document_of(reports, count, (allowance){whole.frame_bytes, SIZE_MAX});
        }
    }
    return text;
}

static emu16_status save_document(const char *document, emu16_report_format format,
                                  const char *path, emu16_error *error)
{
    text_buffer file = {0};
    if (format == EMU16_REPORT_HTML)
        page_write(document, text_buffer_writer(&file));
    else
        text_print(text_buffer_writer(&file), "%s\n", document);
    const emu16_status status =
        file.failed || file.size == 0
            ? error_no_memory(error)
            : file_save_output(path, format == EMU16_REPORT_HTML ? FILE_HTML : FILE_JSON,
                               file.bytes, file.size, error);
    free(file.bytes);
    return status;
}

emu16_status emu16_save_reports(emu16_report *const *reports, size_t count,
                                emu16_report_format format, const char *path, emu16_error *error)
{
    for (size_t i = 0; i < count; i++)
        if (reports[i]->machine != NULL)
            return error_set(error, EMU16_BAD_ARGUMENT, "end a report before saving it");
    if (count == 0)
        return error_set(error, EMU16_BAD_ARGUMENT, "there is no run to report on in %s", path);

    char *document = fitted_document_of(reports, count, format);
    if (document == NULL)
        return error_no_memory(error);
    const emu16_status status = save_document(document, format, path, error);
    free(document);
    return status;
}

emu16_status emu16_draw_report(const char *json_path, const char *page_path, emu16_error *error)
{
    char *text;
    size_t size;
    emu16_status status = file_read(json_path, MAX_SAVED_DOCUMENT, &text, &size, error);
    if (status != EMU16_OK)
        return status;
    const size_t mark = strncmp(text, UTF8_MARK, strlen(UTF8_MARK)) == 0 ? strlen(UTF8_MARK) : 0;
    json_error_t why;
    json_t *document = json_loadb(text + mark, size - mark, 0, &why);
    const char *format = "";
    int version = 0;
    json_t *runs = NULL;
    if (document == NULL)
        status = error_at(error, EMU16_BAD_FILE, json_path, (size_t)why.line, "%s", why.text);
    else if (json_unpack(document, "{ss si so}", "format", &format, "version", &version, "runs",
                         &runs) != 0 ||
             strcmp(format, REPORT_FORMAT) != 0 || json_array_size(runs) == 0)
        status = error_set(error, EMU16_BAD_FILE, "%s is not a report from --json", json_path);
    else if (version < 1 || version > REPORT_VERSION)
        status = error_set(error, EMU16_BAD_FILE,
                           "%s is a report of version %d, and this emu16 reads versions 1 to %d",
                           json_path, version, REPORT_VERSION);
    else
        status = save_document(text + mark, EMU16_REPORT_HTML, page_path, error);
    json_decref(document);
    free(text);
    return status;
}
