/* Each of heap16's heaps, with each of its requests failing in turn. */
#include "support/corpus.h"

static void expect_survival(void *context, const emu16_trial *trial)
{
    if (trial->outcome != EMU16_TRIAL_SURVIVED)
        fail_msg("request %zu: %s", (size_t)trial->request, trial->message);
    ++*(size_t *)context;
}

static void the_heap_survives_each_failure_and_hostility(void **state)
{
    const heap_row *row = *state;
    const char *program = image_path(row->image);
    const char *heap = row->letter;
    for (emu16_request_level level = EMU16_LEVEL_MALLOC; level <= EMU16_LEVEL_SYSTEM; level++) {
        emu16 *m = open_case(program, heap, NULL);
        if (emu16_target_of(m) == EMU16_TARGET_WIN16)
            emu16_assert_ok(m, emu16_set_hostile(m, true));
        size_t trials = 0;
        emu16_assert_status(m, emu16_sweep_failures(m, level, expect_survival, &trials),
                            EMU16_EXITED);
        assert_int_equal(emu16_exit_code(m), 0);
        assert_int_equal(emu16_check_totals_of(m).findings, 0);
        /* Turbo Pascal's GetMem cannot return a failure, and a near heap may have its room. */
        assert_true(trials != 0 || strchr(level == EMU16_LEVEL_MALLOC ? "56" : "n", *heap) != NULL);
        emu16_destroy(m);
    }
}

int main(void)
{
    add_heap_rows(the_heap_survives_each_failure_and_hostility);
    return run_rows();
}
