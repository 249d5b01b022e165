/* What a report holds. history.c records it, summary.c sums it up, and document.c writes it. */
#ifndef EMU16_HISTORY_H
#define EMU16_HISTORY_H

#include <jansson.h>

#include "emu16/report.h"
#include "report/frame.h"
#include "report/ledger.h"

#define HISTORY_MAX_SAMPLES 1024
#define HISTORY_MAX_FRAMES 48

/* Moments at even steps. When the list is full, the step doubles and every other moment goes. */
typedef struct history_pace {
    uint64_t step, due; /* in operations */
    size_t count;
} history_pace;

struct emu16_report {
    emu16 *machine; /* NULL once the report has ended */
    emu16_replay *replay;
    const tracker *blocks; /* NULL for a replay */
    emu16_observer observer;
    bool has_gone_back, is_out_of_memory;

    ledger ledger;
    moment now, peak; /* each field of `peak` has its own greatest value */
    bool are_holdings_stale;
    bool is_in_service; /* the operation ends when the service does */
    uint64_t failures;

    moment samples[HISTORY_MAX_SAMPLES]; /* the greatest values during each step */
    history_pace sample_pace;
    frame frames[HISTORY_MAX_FRAMES];
    history_pace frame_pace;
    frame peak_frame, last_frame;
    bool is_at_peak;
    uint64_t next_paid_frame; /* the operation from which follow_peak can afford another */

    json_t *summary; /* all that is not in the fields above */
};

/* These fill `summary`: first with what ran, then with the outcome, totals, sites and findings. */
void history_introduce(emu16_report *report, const emu16_report_options *options);
void history_summarise(emu16_report *report, emu16_status status);

/* Appends `item` to `array` and returns it; or, if either is NULL, frees both and returns NULL. */
json_t *value_append(json_t *array, json_t *item);

/* The same for adding the members of `more` to `object`. */
json_t *value_extend(json_t *object, json_t *more);

/* The HTML page round a report's JSON, and how many of the page's bytes that JSON takes. */
void page_write(const char *json, emu16_writer out);
size_t page_size_of_data(const char *json);

#endif
