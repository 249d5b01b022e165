/* Continuation frames, tried with a service that stands in for GetFreeSpace and calls itself. */
#include <string.h>

#include "machines.h"
#include "os/win16/callbacks.h"

#define LEAF_RESULT 0x10001U

typedef struct sum_frame {
    unsigned step;
    uint32_t sum;
    uint8_t pattern[900];
} sum_frame;

/* Gives (depth + 1) * LEAF_RESULT by two callbacks in turn, of which the first nests. */
static uint32_t nested_sum(kernel_call *call)
{
    const uint16_t depth = word_argument(call, 0);
    if (depth == 0)
        return LEAF_RESULT;
    sum_frame *frame = CALL_FRAME(call, sum_frame);
    for (size_t i = 0; i < sizeof frame->pattern; i++)
        assert_int_equal(frame->pattern[i], call->is_resumed ? (uint8_t)depth : 0);
    memset(frame->pattern, (uint8_t)depth, sizeof frame->pattern);
    frame->sum += call->answer;
    if (frame->step == 2)
        return frame->sum;
    const uint16_t next_depth = frame->step++ == 0 ? depth - 1 : 0;
    CALL_BACK(call, calls_find(call->k, "KERNEL", "GetFreeSpace", 0), next_depth);
    return 0;
}

/* GetVersion takes no argument, so it leaves the word on the stack. */
static uint32_t unbalanced(kernel_call *call)
{
    CALL_BACK(call, calls_find(call->k, "KERNEL", "GetVersion", 0), 0);
    return 0;
}

/* Unwinds the stack one word further each time, as Throw might, and abandons the callback. */
static uint32_t abandoning(kernel_call *call)
{
    const emu16_registers start = *call->registers;
    for (unsigned i = 2 * MAX_SUSPENDED_CALLS; i > 0; i--) {
        call->registers->sp = (uint16_t)(start.sp - 2 * i);
        call_back(call, 0, NULL, 0);
    }
    *call->registers = start;
    call->is_diverted = false;
    return 1;
}

static emu16 *serving(uint32_t (*serve)(kernel_call *call))
{
    emu16 *m = empty_machine();
    kernel *k = machine_system_state(m);
    for (size_t i = 0; i < k->services.count; i++) {
        if (strcmp(k->services.items[i].name, "GetFreeSpace") == 0)
            k->services.items[i].serve = serve;
    }
    return m;
}

static void frames_survive_nesting_and_snapshots(void **state)
{
    (void)state;
    emu16 *m = serving(nested_sum);
    emu16_assert_ok(m, emu16_begin_call(m, "GetFreeSpace", EMU16_U16(500)));
    (void)emu16_step(m, 300);
    assert_true(state_of(machine_system_state(m))->suspended_count > 100);
    emu16_snapshot *snapshot = emu16_take_snapshot(m);
    for (int pass = 0; pass < 2; pass++) {
        emu16_assert_ok(m, emu16_restore(m, snapshot));
        (void)emu16_run(m);
        assert_int_equal(emu16_call_result(m).u32, 501 * LEAF_RESULT);
        assert_int_equal(state_of(machine_system_state(m))->suspended_count, 0);
    }
    emu16_free_snapshot(snapshot);
}

static void nesting_past_the_limit_is_refused(void **state)
{
    (void)state;
    emu16 *m = serving(nested_sum);
    assert_int_equal(emu16_call(m, "GetFreeSpace", EMU16_U16(MAX_SUSPENDED_CALLS + 1)).status,
                     EMU16_UNSUPPORTED);
    assert_contains(emu16_last_error(m)->message, "more than 1024 deep");
}

static void a_callback_that_unbalances_the_stack_is_reported(void **state)
{
    (void)state;
    emu16 *m = serving(unbalanced);
    assert_int_equal(emu16_call(m, "GetFreeSpace", EMU16_U16(0)).status, EMU16_BAD_RETURN);
    assert_contains(emu16_last_error(m)->message, "with the stack wrong");
}

static void abandoned_callbacks_do_not_fill_the_table(void **state)
{
    (void)state;
    assert_int_equal(call16(serving(abandoning), "GetFreeSpace", EMU16_U16(0)), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_survive_nesting_and_snapshots),
        cmocka_unit_test(nesting_past_the_limit_is_refused),
        cmocka_unit_test(a_callback_that_unbalances_the_stack_is_reported),
        cmocka_unit_test(abandoned_callbacks_do_not_fill_the_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
