/*
 * Assertions and a fixture for cmocka tests of 16-bit code. This header includes cmocka's and all
 * of emu16's. A failure prints its cause and the part of the segment map that matters. Each
 * argument is evaluated once. docs/testing.md has examples.
 */
#ifndef EMU16_CMOCKA_H
#define EMU16_CMOCKA_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "emu16/emu16.h"
#include "emu16/testing.h"

/*
 * `return emu16_run_tests(tests, .heap = "fast");` makes one machine from these emu16_options, and
 * gives it to each test in `*state`, freshly restored. A test with a setup function of its own
 * finds the machine in `*state` there, and calls emu16_test_setup first. With EMU16_DEBUG=1 in the
 * environment, a test that fails opens the debugger at the start of its last guest call.
 */
#define emu16_run_tests(tests, ...)                                                                \
    emu16_run_tests_(#tests, tests, sizeof(tests) / sizeof *(tests), &(emu16_options){__VA_ARGS__})

/* A call returned. Gives its emu16_result. */
#define emu16_assert_returns(result) emu16_assert_returns_(result, EMU16_HERE_)

/* A call returned a pointer other than NULL, which this gives; or it returned NULL. */
#define emu16_assert_not_null(result) emu16_assert_pointer_(result, false, EMU16_HERE_)
#define emu16_assert_null(result) ((void)emu16_assert_pointer_(result, true, EMU16_HERE_))

/* A call faulted in this way. Gives the emu16_fault. */
#define emu16_assert_fault(result, kind) emu16_assert_fault_(result, kind, EMU16_HERE_)

/* The guest has this string at the pointer. */
#define emu16_assert_string(m, pointer, expected)                                                  \
    emu16_settle_(emu16_expect_string(m, pointer, expected), EMU16_HERE_)

/* For whatever gives an emu16_status: emu16_assert_status(m, emu16_run(m), EMU16_EXITED). */
#define emu16_assert_status(m, status, expected)                                                   \
    emu16_settle_(emu16_expect_status(m, status, expected), EMU16_HERE_)
#define emu16_assert_ok(m, status) emu16_assert_status(m, status, EMU16_OK)

/* What emu16_selector_count, emu16_segment_count and emu16_service_count give. */
#define emu16_assert_selectors(m, count)                                                           \
    emu16_settle_(emu16_expect_selectors(m, count), EMU16_HERE_)
#define emu16_assert_segments(m, count) emu16_settle_(emu16_expect_segments(m, count), EMU16_HERE_)
#define emu16_assert_services(m, name, count)                                                      \
    emu16_settle_(emu16_expect_services(m, name, count), EMU16_HERE_)

/* What emu16_object_count gives. On a checked machine, a failure says where they were made. */
#define emu16_assert_objects(m, kinds, count)                                                      \
    emu16_settle_(emu16_expect_objects(m, kinds, count), EMU16_HERE_)

/* The system's chain of segments and every heap in them can be walked, and nothing overlaps. */
#define emu16_assert_heap_intact(m) emu16_settle_(emu16_expect_heap_intact(m), EMU16_HERE_)

/*
 * No block, segment or selector is in use that was not at the mark. The fixture sets the mark
 * before each test. Empty segments that a heap keeps in reserve are no leak.
 */
#define emu16_set_mark(m) emu16_settle_(emu16_expect_mark(m), EMU16_HERE_)
#define emu16_assert_no_leaks(m) emu16_settle_(emu16_expect_no_leaks(m), EMU16_HERE_)

/*
 * The checker has found an error of this kind, with `function` (or NULL) in its backtrace. Gives
 * the emu16_finding. Under `.check = true`, a test without a teardown fails for any error left
 * over.
 */
#define emu16_assert_finding(m, kind, function)                                                    \
    emu16_assert_finding_(m, kind, function, EMU16_HERE_)
#define emu16_assert_no_findings(m) emu16_settle_(emu16_expect_no_findings(m), EMU16_HERE_)

/* ---- What the macros stand for ---- */

#define EMU16_HERE_ __FILE__, __LINE__

/* Line by line, because cmocka cuts long messages. */
static inline void emu16_print_(const char *text)
{
    for (size_t length; text != NULL && *text != '\0'; text += length + (text[length] != '\0')) {
        length = strcspn(text, "\n");
        print_error("%.*s\n", (int)length, text);
    }
}

static inline void emu16_settle_(const char *failure, const char *file, int line)
{
    emu16_print_(failure);
    if (failure != NULL)
        _fail(file, line);
}

static inline emu16_result emu16_assert_returns_(emu16_result result, const char *file, int line)
{
    emu16_settle_(emu16_expect_status(result.machine, result.status, EMU16_OK), file, line);
    return result;
}

static inline emu16_far emu16_assert_pointer_(emu16_result result, bool is_null, const char *file,
                                              int line)
{
    emu16_settle_(emu16_expect_pointer(result, is_null), file, line);
    return result.pointer;
}

static inline emu16_fault emu16_assert_fault_(emu16_result result, emu16_fault_kind kind,
                                              const char *file, int line)
{
    emu16_settle_(emu16_expect_fault(result, kind), file, line);
    return emu16_last_error(result.machine)->fault;
}

static inline emu16_finding emu16_assert_finding_(emu16 *m, emu16_finding_kind kind,
                                                  const char *function, const char *file, int line)
{
    emu16_finding finding;
    emu16_settle_(emu16_expect_finding(m, kind, function, &finding), file, line);
    return finding;
}

static inline int emu16_test_setup(void **state)
{
    emu16_assert_ok((emu16 *)*state, emu16_reset_fixture((emu16 *)*state));
    return 0;
}

/*
 * Each test runs inside these, because cmocka tells a teardown nothing, and leaves a test that
 * fails there out of its summary.
 */
typedef struct emu16_watched_test_ {
    emu16 *machine;
    const struct CMUnitTest *test;
    void *state;
    bool forbids_findings, opens_debugger;
    bool has_returned, has_passed;
} emu16_watched_test_;

static inline int emu16_watched_setup_(void **state)
{
    emu16_watched_test_ *watched = (emu16_watched_test_ *)*state;
    const CMFixtureFunction setup = watched->test->setup_func;
    const int result = (setup != NULL ? setup : emu16_test_setup)(&watched->state);
    if (watched->opens_debugger)
        emu16_assert_ok(watched->machine, emu16_keep_last_call(watched->machine));
    return result;
}

static inline void emu16_watched_body_(void **state)
{
    emu16_watched_test_ *watched = (emu16_watched_test_ *)*state;
    watched->test->test_func(&watched->state);
    watched->has_returned = true;
    if (watched->forbids_findings)
        emu16_assert_no_findings(watched->machine);
    watched->has_passed = true;
}

static inline int emu16_watched_teardown_(void **state)
{
    emu16_watched_test_ *watched = (emu16_watched_test_ *)*state;
    if (watched->forbids_findings && !watched->has_returned) /* they may explain the failure */
        emu16_print_(emu16_expect_no_findings(watched->machine));
    if (watched->opens_debugger && !watched->has_passed) {
        printf("%s did not pass; this is the start of its last call\n", watched->test->name);
        emu16_debug_last_call(watched->machine, stdin, stdout);
    }
    const CMFixtureFunction teardown = watched->test->teardown_func;
    return teardown != NULL ? teardown(&watched->state) : 0;
}

static inline int emu16_run_tests_(const char *name, const struct CMUnitTest *tests, size_t count,
                                   const emu16_options *options)
{
    emu16_error error;
    emu16 *m = emu16_create_fixture(options, &error);
    struct CMUnitTest *given = (struct CMUnitTest *)calloc(count, sizeof *given);
    emu16_watched_test_ *watched = (emu16_watched_test_ *)calloc(count, sizeof *watched);
    const char *debug = getenv("EMU16_DEBUG");
    int failures = (int)count;
    if (m != NULL && given != NULL && watched != NULL) {
        for (size_t i = 0; i < count; i++) {
            watched[i].state = watched[i].machine = m;
            watched[i].test = &tests[i];
            watched[i].forbids_findings = options->check && tests[i].teardown_func == NULL;
            watched[i].opens_debugger = debug != NULL && debug[0] != '\0' && debug[0] != '0';
            given[i] = tests[i];
            given[i].initial_state = &watched[i];
            given[i].setup_func = emu16_watched_setup_;
            given[i].test_func = emu16_watched_body_;
            given[i].teardown_func = emu16_watched_teardown_;
        }
        failures = _cmocka_run_group_tests(name, given, count, NULL, NULL);
    } else {
        print_error("emu16: %s\n", m == NULL ? error.message : "the host is out of memory");
    }
    free(watched);
    free(given);
    emu16_destroy(m);
    return failures;
}

#endif
