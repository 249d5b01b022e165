/* What a report holds. history.c records it, summary.c sums it up, and document.c writes it. */
#ifndef EMU16_HISTORY_H
#define EMU16_HISTORY_H

#include "emu16/report.h"
#include "report/frame.h"
#include "report/sources.h"
#include "report/values.h"

#define HISTORY_MAX_FRAMES 48

/* In a replay, `value` may have been reached and given up again within the operation. */
typedef struct history_peak {
    uint32_t value;
    moment when;
} history_peak;

/* Each has its own greatest value, which need not come at the same moment as another's. */
typedef struct history_peaks {
    uint64_t live_bytes;
    uint32_t live_blocks, objects;
    history_peak held_bytes, selectors;
    uint16_t shares[OWNERS_MAX_SHARES];
} history_peaks;

struct emu16_report {
    emu16 *machine; /* NULL once the report has ended */
    emu16_replay *replay;
    tracker *blocks; /* NULL for a replay */
    bool has_owners; /* it is a Win16 program */
    sources *sources;
    emu16_observer observer;
    json_t *summary; /* all but the frames */

    /* From here on, all is cleared when the checker starts the run over. */
    ledger ledger;
    owners owners;
    timeline timeline;
    moment now;
    history_peaks peaks;
    uint64_t failures;
    bool has_gone_back, is_out_of_memory;
    bool are_holdings_stale;
    bool is_call_counted;    /* the allocator's call that is under way is an operation */
    bool is_service_counted; /* the same for a service */
    bool is_exiting;         /* the service that is under way ends a program */

    /* Frames at even steps. When the list is full, the step doubles and every other frame goes. */
    frame frames[HISTORY_MAX_FRAMES];
    size_t frame_count;
    uint64_t frame_step;

    /* Nobody knows which peak is the last, so each gets a snapshot, and only the last a frame. */
    cpu_snapshot *peak_scene;
    moment peak_moment;
    bool is_peak_unmarked;
    frame peak_frame;

    cpu_snapshot *paused_scene; /* the end, should the machine now be restored */
    bool is_end_pictured;
    frame last_frame;
};

/* These fill `summary`: first with what ran, then with all the rest. */
void history_introduce(emu16_report *report, const emu16_report_options *options);
void history_summarise(emu16_report *report, emu16_status status);

#endif
