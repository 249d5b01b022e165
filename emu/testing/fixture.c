#include "testing/fixture.h"

#include <stdlib.h>

#include "alloc/tracker.h"
#include "check/parts.h"
#include "inspect/survey.h"

typedef struct fixture {
    emu16_snapshot *start;
    uint64_t budget;
    emu16_survey at_start, at_mark;
    const emu16_survey *mark; /* one of those two, or NULL */
    char *failure;
} fixture;

static const char fixture_key;

static void release(void *object)
{
    fixture *test = object;
    emu16_free_snapshot(test->start);
    emu16_free_survey(&test->at_start);
    emu16_free_survey(&test->at_mark);
    free(test->failure);
}

/* NULL if the host is out of memory. */
static fixture *fixture_of(emu16 *m)
{
    fixture *test = machine_attached(m, &fixture_key);
    return test != NULL ? test : machine_attach(m, &fixture_key, sizeof *test, release);
}

const emu16_survey *fixture_mark(const emu16 *m)
{
    const fixture *test = machine_attached(m, &fixture_key);
    return test != NULL ? test->mark : NULL;
}

const char *fixture_keep_failure(emu16 *m, text_buffer *text)
{
    fixture *test = fixture_of(m);
    if (test == NULL || text->bytes == NULL) {
        free(text->bytes);
        return "an expectation failed, and the host has no memory to say why";
    }
    free(test->failure);
    return test->failure = text->bytes;
}

/* The blocks of a heap that cannot be walked are known only by following its functions. */
static bool can_see_blocks(emu16 *m)
{
    return module_at(m, 0) == NULL || survey_knows_a_heap(m) || tracker_open(m) != NULL;
}

static emu16_status mark_into(emu16 *m, fixture *test, emu16_survey *survey)
{
    leaks_set_mark(m);
    emu16_free_survey(survey);
    const emu16_status status = emu16_take_survey(m, survey);
    test->mark = status == EMU16_OK ? survey : NULL;
    return status;
}

emu16_status emu16_mark_leaks(emu16 *m)
{
    fixture *test = fixture_of(m);
    if (test == NULL)
        return EMU16_NO_MEMORY;
    if (!can_see_blocks(m))
        return emu16_last_error(m)->code;
    (void)checker_empty_quarantine(m);
    return mark_into(m, test, &test->at_mark);
}

static emu16_status start_fixture(emu16 *m, const emu16_options *options)
{
    if (!can_see_blocks(m))
        return emu16_last_error(m)->code;
    if (options->program != NULL &&
        (machine_has_symbol(m, "main", NULL) || machine_has_symbol(m, "WinMain", NULL))) {
        const emu16_status status = emu16_run_to(m, NULL);
        if (status != EMU16_OK)
            return machine_fail(m, status, "the program did not reach main: %s",
                                emu16_last_error(m)->message);
    }
    fixture *test = fixture_of(m);
    if (test == NULL || mark_into(m, test, &test->at_start) != EMU16_OK ||
        (test->start = emu16_take_snapshot(m)) == NULL)
        return emu16_last_error(m)->code;
    test->budget = options->budget;
    return EMU16_OK;
}

emu16 *emu16_create_fixture(const emu16_options *options, emu16_error *error)
{
    emu16 *m = emu16_create(options, error);
    return m == NULL || start_fixture(m, options) == EMU16_OK ? m : machine_give_up(m, error);
}

emu16_status emu16_reset_fixture(emu16 *m)
{
    fixture *test = machine_attached(m, &fixture_key);
    if (test == NULL || test->start == NULL)
        return machine_fail(m, EMU16_BAD_ARGUMENT,
                            "emu16_create_fixture did not make this machine");
    const emu16_status status = emu16_restore(m, test->start);
    test->mark = &test->at_start;
    emu16_set_budget(m, test->budget);
    emu16_set_memory_gate(m, NULL, NULL);
    emu16_clear_service_log(m);
    emu16_reset_peaks(m);
    return status;
}
