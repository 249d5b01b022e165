/*
 * The work behind emu16/cmocka.h, for use with any test framework.
 *
 * Each emu16_expect_ function returns NULL if the expectation holds. Otherwise it returns several
 * lines that give the cause and the part of the segment map that matters. The text is the
 * machine's, and lasts until its next failed expectation.
 */
#ifndef EMU16_TESTING_H
#define EMU16_TESTING_H

#include "emu16/call.h"
#include "emu16/check.h"
#include "emu16/machine.h"
#include "emu16/objects.h"

/*
 * Like emu16_create, but runs a program on to its main or WinMain, so that its functions can be
 * called, and saves that state for emu16_reset_fixture. Free it with emu16_destroy.
 */
emu16 *emu16_create_fixture(const emu16_options *options, emu16_error *error);

/* Restores the saved state, budget and mark, and clears the service log, memory gate and peaks. */
emu16_status emu16_reset_fixture(emu16 *m);

/*
 * From now on, only what is allocated later can be a leak to emu16_expect_no_leaks and
 * emu16_find_leaks. This moment is called the mark. It costs one emu16_take_survey, and fails as
 * that does.
 */
emu16_status emu16_mark_leaks(emu16 *m);
const char *emu16_expect_mark(emu16 *m);

const char *emu16_expect_status(emu16 *m, emu16_status status, emu16_status expected);
const char *emu16_expect_pointer(emu16_result result, bool is_null);
const char *emu16_expect_fault(emu16_result result, emu16_fault_kind kind);
const char *emu16_expect_string(emu16 *m, emu16_far pointer, const char *expected);
const char *emu16_expect_selectors(emu16 *m, unsigned expected);
const char *emu16_expect_objects(emu16 *m, emu16_object_kinds kinds, unsigned expected);
const char *emu16_expect_segments(emu16 *m, unsigned expected);
const char *emu16_expect_services(emu16 *m, const char *name, uint64_t expected);
const char *emu16_expect_heap_intact(emu16 *m);
const char *emu16_expect_no_leaks(emu16 *m);

/*
 * For a checked machine. A finding that emu16_expect_finding has matched is not matched again, and
 * does not fail emu16_expect_no_findings.
 */
const char *emu16_expect_finding(emu16 *m, emu16_finding_kind kind, const char *function,
                                 emu16_finding *finding);
const char *emu16_expect_no_findings(emu16 *m);

#endif
