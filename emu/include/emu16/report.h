/* Profiles, coverage, and heap reports in JSON and HTML. docs/reports.md describes each. */
#ifndef EMU16_REPORT_H
#define EMU16_REPORT_H

#include "emu16/replay.h"

/* Counts how often each instruction runs and what it costs. Restoring a snapshot keeps the counts.
 */
typedef struct emu16_profile emu16_profile;

/* Takes one of the machine's observers. NULL on failure, with the reason in the last error. */
emu16_profile *emu16_start_profile(emu16 *m);

/* Before the machine is destroyed. NULL is ignored. */
void emu16_free_profile(emu16_profile *profile);

/* 8088 cycles by function, then by instruction in the dearest functions. Fails only for memory. */
emu16_status emu16_write_profile(emu16_profile *profile, emu16_writer out);

/*
 * Line and function coverage in lcov's format. EMU16_NOT_FOUND if no map has line numbers. After a
 * failure the old file is whole.
 */
emu16_status emu16_save_coverage(emu16_profile *profile, const char *path);

#endif
