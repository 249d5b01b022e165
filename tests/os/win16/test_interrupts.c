/* The interrupts that KERNEL serves itself, and their lines in the log. */
#include "api_calls.h"
#include "base/bytes.h"

#define CARRY 0x0001U

#define interrupt(m, vector, ...) run_interrupt(m, vector, (emu16_registers){__VA_ARGS__})

/* Takes the general registers and ES from `r`. The interrupt becomes the first in the log. */
static emu16_status try_interrupt(emu16 *m, uint8_t vector, emu16_registers *r)
{
    const emu16_far code = guest_copy(m, (const uint8_t[]){0xCD, vector, 0x90}, 3);
    r->cs = (uint16_t)api(m, "AllocDStoCSAlias", emu16_segment_of(code));
    /* A machine steps only within a program or a call. */
    emu16_assert_ok(m, emu16_begin_call(m, "GetVersion"));
    const emu16_registers before = emu16_get_registers(m);
    r->ss = before.ss;
    r->sp = before.sp;
    r->flags = before.flags;
    emu16_set_registers(m, r);
    emu16_clear_service_log(m);
    const emu16_status status = emu16_step(m, 1);
    *r = emu16_get_registers(m);
    emu16_set_registers(m, &before);
    (void)emu16_run(m);
    return status;
}

static emu16_registers run_interrupt(emu16 *m, uint8_t vector, emu16_registers r)
{
    emu16_assert_ok(m, try_interrupt(m, vector, &r));
    return r;
}

static void assert_logged(emu16 *m, const char *name, uint32_t first, uint32_t second, bool failed)
{
    const emu16_service_call *call = emu16_service_at(m, 0);
    assert_string_equal(call->name, name);
    assert_int_equal(call->arguments[0], first);
    assert_int_equal(call->arguments[1], second);
    assert_int_equal(call->failed, failed);
}

static void interrupts_are_logged_as_on_dos(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const uint16_t block = interrupt(m, 0x21, .ax = 0x4800, .bx = 16).ax;
    assert_logged(m, "21h/48h", 16, 0, false);
    interrupt(m, 0x21, .ax = 0x4A00, .bx = 0x2000, .es = block);
    assert_logged(m, "21h/4Ah", block, 0x2000, true);
    interrupt(m, 0x21, .ax = 0x4900, .bx = 7, .es = block);
    assert_logged(m, "21h/49h", block, 0, false);
    interrupt(m, 0x31, .ax = 0x0001, .bx = 0);
    assert_logged(m, "31h/00h", 1, 0, true);
    interrupt(m, 0x11, .ax = 0x1234);
    assert_logged(m, "11h", 0x1234, 0, false);
}

static void dpmi_describes_itself_and_the_memory(void **state)
{
    (void)state;
    emu16 *m = machine(.memory_kib = 1024);
    const emu16_registers version = interrupt(m, 0x31, .ax = 0x0400);
    assert_int_equal(version.ax, 0x005A); /* 0.90 */
    assert_int_equal(version.cx & 0xFF, 3);
    assert_int_equal(interrupt(m, 0x31, .ax = 0x0604).cx, 4096);
    assert_false(interrupt(m, 0x31, .ax = 0x0600).flags & CARRY);

    const emu16_far out = guest_buffer(m);
    assert_false(interrupt(m, 0x31, .ax = 0x0500, .es = emu16_segment_of(out)).flags & CARRY);
    const char *fields = text_at(m, out);
    assert_int_equal(load32(fields), 1024 * 1024 - emu16_get_holdings(m).bytes);
    assert_int_equal(load32(fields + 0x18), 256);        /* physical pages */
    assert_int_equal(load32(fields + 0x2C), UINT32_MAX); /* reserved */
    assert_int_equal(load32(fields + 0x30), 0);

    emu16_assert_status(m, try_interrupt(m, 0x31, &(emu16_registers){.ax = 0x0300}),
                        EMU16_UNSUPPORTED);
}

static void dpmi_makes_an_alias_and_changes_its_rights(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const uint16_t block = emu16_segment_of(guest_text(m, "same"));
    const uint16_t alias = interrupt(m, 0x31, .ax = 0x000A, .bx = block).ax;
    const emu16_far text = emu16_make_far(alias, 0);
    assert_string_equal(text_at(m, text), "same");
    assert_false(api(m, "IsBadWritePtr", text, 1));
    assert_false(interrupt(m, 0x31, .ax = 0x0009, .bx = alias, .cx = 0xF1).flags & CARRY);
    assert_true(api(m, "IsBadWritePtr", text, 1));
}

static void dos_raises_the_handle_count(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    assert_false(interrupt(m, 0x21, .ax = 0x6700, .bx = 40).flags & CARRY);
    assert_int_equal(api(m, "SetHandleCount", 0), 40);

    /* The call itself takes the last two selectors, so none is left for the table. */
    m = machine(.selectors = emu16_selector_count(empty_machine()) + 2);
    const emu16_registers refusal = interrupt(m, 0x21, .ax = 0x6700, .bx = 40);
    assert_true(refusal.flags & CARRY);
    assert_int_equal(refusal.ax, 8);
}

static void kernels_own_interrupt_leads_nowhere_outside_a_stub(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const emu16_registers vector = interrupt(m, 0x21, .ax = 0x35FE);
    const emu16_function handler = {emu16_make_far(vector.es, vector.bx), EMU16_PASCAL, true, 0};
    emu16_assert_status(m, emu16_invoke(m, &handler).status, EMU16_DAMAGED);
    assert_contains(emu16_last_error(m)->message, "by no entry point");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(interrupts_are_logged_as_on_dos),
        cmocka_unit_test(dpmi_describes_itself_and_the_memory),
        cmocka_unit_test(dpmi_makes_an_alias_and_changes_its_rights),
        cmocka_unit_test(dos_raises_the_handle_count),
        cmocka_unit_test(kernels_own_interrupt_leads_nowhere_outside_a_stub),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
