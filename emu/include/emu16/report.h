/* Profiles, coverage, and heap reports in JSON and HTML. docs/reports.md describes each. */
#ifndef EMU16_REPORT_H
#define EMU16_REPORT_H

#include "emu16/replay.h"

/* Counts how often each instruction runs and what it costs. A restore keeps the counts. */
typedef struct emu16_profile emu16_profile;

/* NULL on failure, with the reason in the last error. */
emu16_profile *emu16_start_profile(emu16 *m);

/* Before the machine is destroyed. NULL is ignored. */
void emu16_free_profile(emu16_profile *profile);

/* 8088 cycles by function, then with callees and by caller, then by instruction in the costliest
 * functions. */
emu16_status emu16_write_profile(emu16_profile *profile, emu16_writer out);

/*
 * All of the profile in callgrind's format. After a failure the old file is whole. EMU16_HOST_ERROR
 * if that is neither empty nor such a profile from emu16.
 */
emu16_status emu16_save_callgrind(emu16_profile *profile, const char *path);

/*
 * Line, function and branch coverage in lcov's format. EMU16_NOT_FOUND if no line numbers are
 * known. After a failure the old file is whole. EMU16_HOST_ERROR if that is neither empty nor
 * coverage.
 */
emu16_status emu16_save_coverage(emu16_profile *profile, const char *path);

/* The history of one run's memory: totals, a timeline, pictures of the segments and call sites. */
typedef struct emu16_report emu16_report;

typedef struct emu16_report_options {
    const char *input;             /* the name of the program or the trace */
    const char *heap;              /* may be NULL */
    emu16_replay *replay;          /* whose machine it is; NULL for a program */
    const char *const *allocators; /* a program's own, as for emu16_name_allocators */
} emu16_report_options;

/*
 * Records from now until emu16_end_report, or until a snapshot is restored. A program runs with
 * emu16_track_calls. Memory grows with the live blocks, not with the length of the run. NULL on
 * failure, with the reason in the last error.
 */
emu16_report *emu16_start_report(emu16 *m, const emu16_report_options *options);

/* `status` is how the run ended. From here on the report needs no machine. */
void emu16_end_report(emu16_report *report, emu16_status status);

/* Before the machine is destroyed, unless the report has ended. NULL is ignored. */
void emu16_free_report(emu16_report *report);

typedef enum emu16_report_format {
    EMU16_REPORT_JSON,
    EMU16_REPORT_HTML /* one page that holds the same JSON and loads nothing */
} emu16_report_format;

/*
 * Writes one ended report, or several side by side. After a failure the old file is whole.
 * EMU16_HOST_ERROR if that is neither empty nor a report in the same format.
 */
emu16_status emu16_save_reports(emu16_report *const *reports, size_t count,
                                emu16_report_format format, const char *path, emu16_error *error);

#endif
