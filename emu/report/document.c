/* Reports as one JSON document of bounded size, alone or inside the page that draws it. */
#include <stdlib.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "report/history.h"

#define SCHEMA_VERSION 1

/* In bytes of JSON. With the page round it, a document stays under 5 MB. */
#define MAX_DOCUMENT 4800000U
#define MAX_PAGE_FINDINGS 100U
#define SMALLEST_FRAME 8000U
#define BYTES_PER_SEGMENT 220U
#define BYTES_PER_SPAN 18U

/* ---- Frames ---- */

static json_t *segment_of(const frame *picture, const frame_segment *segment)
{
    json_t *blocks = json_array();
    json_t *holes = json_array();
    json_t *groups = json_array();
    for (size_t i = 0; i < segment->span_count; i++) {
        const frame_span *s = &picture->spans.items[segment->first_span + i];
        if (s->members > 1)
            groups = value_append(groups, json_pack("[iiiiii]", s->offset, s->size, s->site,
                                                    s->used, s->free, s->used_blocks));
        else if (s->used_blocks == 0)
            holes = value_append(holes, json_pack("[ii]", s->offset, s->size));
        else
            blocks = value_append(blocks, json_pack(s->line != 0 ? "[iiii]" : "[iii]", s->offset,
                                                    s->size, s->site, s->line));
    }
    const emu16_usage *usage = &segment->usage;
    return json_pack("{si si ss so ss? si si si si si si si si si so so so}", "segment",
                     usage->segment.segment, "count", segment->members, "kind",
                     segment->is_mixed ? "mixed" : emu16_segment_kind_name(usage->segment.kind),
                     "owner", json_string(usage->segment.owner_name), "heap", usage->heap,
                     "selectors", usage->segment.selectors, "site", segment->site, "size",
                     usage->segment.size, "used", usage->used, "free", usage->free, "overhead",
                     usage->overhead, "other", usage->other, "used_blocks", usage->used_blocks,
                     "largest_hole", usage->largest_hole, "blocks", blocks, "holes", holes,
                     "groups", groups);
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
    return json_pack("{sI ss? sI sI sI sI ss? so}", "operation", (json_int_t)when->operation,
                     "label", label, "live_bytes", (json_int_t)when->live_bytes, "live_blocks",
                     (json_int_t)when->live_blocks, "held_bytes", (json_int_t)when->held_bytes,
                     "selectors", (json_int_t)when->selectors, "damage",
                     fine->damage.code != EMU16_OK ? fine->damage.message : NULL, "segments", list);
}

/* The peak and the end get up to a quarter of the room each. The other frames share the rest. */
static json_t *frames_of(const emu16_report *report, size_t room)
{
    const frame *peak = &report->peak_frame;
    const frame *last = &report->last_frame;
    const size_t for_key = room / 4;
    const size_t rest = room - (bytes_for(peak) < for_key ? bytes_for(peak) : for_key) -
                        (bytes_for(last) < for_key ? bytes_for(last) : for_key);
    const size_t count = report->frame_pace.count;
    size_t step = 1;
    while (step < count && rest * step / count < SMALLEST_FRAME)
        step *= 2;

    json_t *frames = json_array();
    bool is_peak_due = peak->when.operation > 0;
    for (size_t i = 0; i < count; i += step) {
        const frame *picture = &report->frames[i];
        const bool is_at_peak = is_peak_due && picture->when.operation == peak->when.operation;
        if (is_peak_due && picture->when.operation >= peak->when.operation) {
            frames = value_append(frames, frame_of(peak, for_key, "peak"));
            is_peak_due = false;
        }
        if (!is_at_peak)
            frames = value_append(
                frames, frame_of(picture, rest / (count / step + 1), i == 0 ? "start" : NULL));
    }
    if (is_peak_due)
        frames = value_append(frames, frame_of(peak, for_key, "peak"));
    return value_append(frames, frame_of(last, for_key, "end"));
}

/* ---- The document ---- */

static json_t *append_sample(json_t *timeline, const moment *when)
{
    return value_append(
        timeline, json_pack("[IIII]", (json_int_t)when->operation, (json_int_t)when->live_bytes,
                            (json_int_t)when->held_bytes, (json_int_t)when->selectors));
}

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
    json_t *timeline = json_array();
    for (size_t i = 0; i < report->sample_pace.count; i++)
        timeline = append_sample(timeline, &report->samples[i]);
    timeline = append_sample(timeline, &report->now);

    return value_extend(
        json_copy(report->summary),
        json_pack("{so so so}", "check",
                  shortened_check(json_object_get(report->summary, "check"), share.findings),
                  "timeline", timeline, "frames", frames_of(report, share.frame_bytes)));
}

static char *document_of(emu16_report *const *reports, size_t count, allowance whole)
{
    const allowance share = {whole.frame_bytes / count, whole.findings / count};
    json_t *runs = json_array();
    for (size_t i = 0; i < count; i++)
        runs = value_append(runs, reports[i]->is_out_of_memory ? NULL : run_of(reports[i], share));
    json_t *document = json_pack("{ss si ss so}", "format", "emu16 report", "version",
                                 SCHEMA_VERSION, "emu16", EMU16_VERSION, "runs", runs);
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
    free(document);
    return status;
}
