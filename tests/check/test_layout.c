/* A correct program cannot tell that the checker pads its blocks and holds them back. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "support/corpus.h"

typedef struct outcome {
    text_buffer output, trace;
} outcome;

static void keep_output(void *context, int stream, const char *bytes, size_t size)
{
    (void)stream;
    const emu16_writer out = text_buffer_writer(context);
    out.write(out.context, bytes, size);
}

/* The output goes to the host, where a second write would show. */
static outcome fill(const char *image, const char *variant, bool is_checked)
{
    outcome result = {0};
    emu16 *m = emu16_create(
        &(emu16_options){.program = image_path(image),
                         .arguments = (const char *[]){"fill_to_last_byte", variant, NULL},
                         .console = {.write = keep_output, .context = &result.output},
                         .check = is_checked},
        NULL);
    assert_non_null(m);
    emu16_recorder *recorder = emu16_start_recorder(m, text_buffer_writer(&result.trace));
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    assert_int_equal(emu16_end_recorder(recorder), EMU16_OK);
    assert_int_equal(emu16_check_totals_of(m).findings, 0);
    emu16_destroy(m);
    return result;
}

static void forget(outcome result)
{
    free(result.output.bytes);
    free(result.trace.bytes);
}

static void a_heap_holds_as_much_as_it_does_unchecked(void **state)
{
    const outcome plain = fill(*state, NULL, false);
    const outcome checked = fill(*state, NULL, true);
    assert_string_equal(checked.output.bytes, plain.output.bytes);
    assert_string_equal(checked.trace.bytes, plain.trace.bytes);
    forget(plain);
    forget(checked);
}

static void a_run_that_has_shown_an_address_goes_on_and_says_nothing_twice(void **state)
{
    const outcome plain = fill(*state, "bug", false);
    const outcome checked = fill(*state, "bug", true);
    assert_memory_not_equal(checked.output.bytes, plain.output.bytes, 4);
    assert_int_equal(strlen(checked.output.bytes), strlen(plain.output.bytes));
    forget(plain);
    forget(checked);
}

static void a_call_from_a_test_fills_the_heap_as_it_does_unchecked(void **state)
{
    emu16 *machines[2];
    for (int i = 0; i < 2; i++) {
        machines[i] =
            emu16_create_fixture(&(emu16_options){.program = image_path(*state), .check = i}, NULL);
        assert_non_null(machines[i]);
        emu16_assert_returns(emu16_call(machines[i], "fill_to_last_byte", EMU16_U16(0)));
    }
    assert_string_equal(emu16_output(machines[1], 1), emu16_output(machines[0], 1));
    emu16_destroy(machines[0]);
    emu16_destroy(machines[1]);
}

int main(void)
{
    static const char *const images[] = {"bugs-dos-s.exe", "bugs-dos-l.exe", "bugs-win16-s.exe",
                                         "bugs-win16-l.exe"};
    for (size_t i = 0; i < COUNT_OF(images); i++) {
        add_row(a_heap_holds_as_much_as_it_does_unchecked, images[i], "%s", images[i]);
        add_row(a_run_that_has_shown_an_address_goes_on_and_says_nothing_twice, images[i], "%s",
                images[i]);
        add_row(a_call_from_a_test_fills_the_heap_as_it_does_unchecked, images[i], "%s", images[i]);
    }
    return run_rows();
}
