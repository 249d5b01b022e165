/* Profiles, coverage, heap reports and SARIF logs. docs/reports.md describes each. */
#ifndef EMU16_REPORT_H
#define EMU16_REPORT_H

#include "emu16/check.h"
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
    const char *source_root;       /* as for emu16_start_sarif */
} emu16_report_options;

/*
 * Records from now until emu16_end_report, or until a snapshot is restored. A program runs with
 * emu16_track_calls. Memory grows with the live blocks, not with the length of the run, and each
 * new peak costs a snapshot. A machine can have one report at a time. NULL on failure, with the
 * reason in the last error.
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

/*
 * Writes the page for a saved JSON report of this or any earlier version. EMU16_BAD_FILE if it is
 * no such report; otherwise it fails as emu16_save_reports does.
 */
emu16_status emu16_draw_report(const char *json_path, const char *page_path, emu16_error *error);

/* Findings in SARIF 2.1.0, from any number of machines. It needs none of them to last. */
typedef struct emu16_sarif emu16_sarif;

/*
 * Paths are relative to the folder `source_root`. If that is NULL, it is the top of the Git work
 * tree that holds the current folder or else `program`; without one, it is the current folder. A
 * finding with no source line there is placed on the file `program`. Returns NULL and fills `error`
 * if the folder does not exist or the host is out of memory.
 */
emu16_sarif *emu16_start_sarif(const char *program, const char *source_root, emu16_error *error);

/*
 * Adds the machine's findings. `status` is how its run ended: a fault is a result too, and a run
 * that was cut short or that the checker could not see marks the log as incomplete. The same
 * finding twice is one result. If the host runs out of memory, emu16_save_sarif says so.
 */
void emu16_add_run_to_sarif(emu16_sarif *log, emu16 *m, emu16_status status);

/* The same for what emu16_sweep_failures and emu16_explore report. They ignore a clean outcome. */
struct emu16_explored;
void emu16_add_trial_to_sarif(emu16_sarif *log, const emu16_trial *trial);
void emu16_add_explored_to_sarif(emu16_sarif *log, const struct emu16_explored *result);

/*
 * After a failure the old file is whole. EMU16_HOST_ERROR if that is neither empty nor a log from
 * emu16.
 */
emu16_status emu16_save_sarif(emu16_sarif *log, const char *path, emu16_error *error);

/* NULL is ignored. */
void emu16_free_sarif(emu16_sarif *log);

#endif
