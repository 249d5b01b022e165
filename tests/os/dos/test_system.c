/* DOS as the host sees it: options, segments, the log, the gate and what stops a run. */
#include <time.h>

#include "base/bytes.h"
#include "machine/machine.h"
#include "os/dos/dos.h"
#include "rig.h"

#define SEGMENT_LIMIT 16U

typedef struct segment_list {
    emu16_segment items[SEGMENT_LIMIT];
    size_t count;
} segment_list;

static bool collect(void *context, const emu16_segment *segment)
{
    segment_list *list = context;
    list->items[list->count++] = *segment;
    return list->count < SEGMENT_LIMIT;
}

static segment_list segments_of(emu16 *m)
{
    segment_list list = {0};
    emu16_assert_ok(m, emu16_each_segment(m, collect, &list));
    return list;
}

static const char *refusal(emu16_options options, emu16_status wanted)
{
    emu16_error error;
    options.program = image_path("conform-dos-s.exe");
    assert_null(emu16_create(&options, &error));
    assert_int_equal(error.code, wanted);
    return formatted("%s", error.message);
}

static void segments_and_holdings_follow_the_chain(void **state)
{
    emu16 *m = *state;
    emu16_reset_peaks(m);
    const uint32_t before = emu16_get_holdings(m).bytes;
    const uint16_t block = guest_dos(m, 0x4800, 0x100, 0, NULL).ax;

    const segment_list list = segments_of(m);
    const emu16_segment_kind kinds[] = {EMU16_SEGMENT_SYSTEM, EMU16_SEGMENT_SYSTEM,
                                        EMU16_SEGMENT_PROGRAM, EMU16_SEGMENT_BLOCK,
                                        EMU16_SEGMENT_FREE};
    assert_int_equal(list.count, 5);
    for (size_t i = 0; i < 5; i++)
        assert_int_equal(list.items[i].kind, kinds[i]);
    assert_int_equal(list.items[3].segment, block);
    assert_int_equal(list.items[3].size, 0x1000);
    assert_int_equal(list.items[3].owner, list.items[2].segment);
    assert_string_equal(list.items[3].owner_name, "CONFORM-");
    assert_int_equal(list.items[4].address + list.items[4].size, 640 * 1024);

    emu16_assert_ok(m, try_interrupt(m, 0x21, &(dos_result){.ax = 0x4900, .es = block}, NULL));
    assert_int_equal(emu16_get_holdings(m).bytes, before);
    assert_int_equal(emu16_get_holdings(m).peak_bytes, before + 0x1010);
}

static void a_broken_chain_is_located(void **state)
{
    emu16 *m = *state;
    const uint16_t block = guest_dos(m, 0x4800, 1, 0, NULL).ax;
    emu16_assert_ok(m, emu16_write(m, emu16_make_far(block, 16), "x", 1));
    assert_int_equal(emu16_each_segment(m, collect, &(segment_list){0}), EMU16_DAMAGED);
    assert_contains(emu16_last_error(m)->message,
                    formatted("at %04X, just past the block at %04X", block + 1, block));
}

static void calls_are_logged(void **state)
{
    emu16 *m = *state;
    emu16_clear_service_log(m);
    const uint16_t block = guest_dos(m, 0x4800, 0x20, 0, NULL).ax;
    dos_result grow = {.ax = 0x4A00, .bx = 0xFFFF, .es = block};
    emu16_assert_ok(m, try_interrupt(m, 0x21, &grow, NULL));
    emu16_assert_ok(m, try_interrupt(m, 0x12, &(dos_result){0}, NULL));

    const emu16_service_call *call = emu16_service_at(m, 0);
    assert_string_equal(call->name, "21h/48h");
    assert_int_equal(call->arguments[0], 0x20);
    assert_int_equal(call->result, block);
    assert_false(call->failed);
    assert_contains(emu16_label_of(m, call->caller).text, "call_interrupt+");
    call = emu16_service_at(m, 1);
    assert_int_equal(call->arguments[0], block);
    assert_int_equal(call->arguments[1], 0xFFFF);
    assert_true(call->failed);
    emu16_assert_services(m, "12h", 1);
}

static bool refuse(void *context, const char *service, uint32_t bytes)
{
    *(const char **)context = formatted("%s %u", service, bytes);
    return false;
}

static void the_gate_refuses_more_memory_only(void **state)
{
    emu16 *m = *state;
    const uint16_t block = guest_dos(m, 0x4800, 0x20, 0, NULL).ax;
    const char *asked = "";
    emu16_set_memory_gate(m, refuse, (void *)&asked);
    dos_result r = guest_dos(m, 0x4800, 2, 0, NULL);
    assert_int_equal(error_of(r), 8);
    assert_int_equal(r.bx, 0);
    assert_string_equal(asked, "21h/48h 32");

    r = (dos_result){.ax = 0x4A00, .bx = 0x21, .es = block};
    emu16_assert_ok(m, try_interrupt(m, 0x21, &r, NULL));
    assert_int_equal(error_of(r), 8);
    assert_int_equal(r.bx, 0x20);
    assert_string_equal(asked, "21h/4Ah 16");
    r = (dos_result){.ax = 0x4A00, .bx = 0x10, .es = block};
    emu16_assert_ok(m, try_interrupt(m, 0x21, &r, NULL));
    assert_int_equal(error_of(r), 0);
    emu16_set_memory_gate(m, NULL, NULL);
}

static uint16_t allocate_and_free(emu16 *m, uint16_t size)
{
    const dos_result block = guest_dos(m, 0x4800, size, 0, NULL);
    assert_int_equal(error_of(block), 0);
    emu16_assert_ok(m, try_interrupt(m, 0x21, &(dos_result){.ax = 0x4900, .es = block.ax}, NULL));
    return block.ax;
}

static void reuse_can_be_delayed_without_losing_memory(void **state)
{
    emu16 *m = *state;
    const uint16_t largest = guest_dos(m, 0x4800, 0xFFFF, 0, NULL).bx;
    const uint16_t first = allocate_and_free(m, 0x10);
    dos_system.delay_reuse(m, true);
    for (uint16_t i = 0; i <= 16; i++)
        assert_int_equal(allocate_and_free(m, 0x10), first + i * 0x11);
    assert_true(allocate_and_free(m, 8) < first + 0x11);
    assert_int_equal(allocate_and_free(m, largest), first);
    emu16_assert_heap_intact(m);
    dos_system.delay_reuse(m, false);
}

static void an_unsupported_service_stops_with_its_name(void **state)
{
    emu16 *m = *state;
    emu16_assert_status(m, try_interrupt(m, 0x21, &(dos_result){.ax = 0x3200}, NULL),
                        EMU16_UNSUPPORTED);
    assert_contains(emu16_last_error(m)->message, "INT 21h/32h");
    assert_contains(emu16_last_error(m)->message, "call_interrupt+");
    emu16_assert_status(m, try_interrupt(m, 0x10, &(dos_result){.ax = 0x0013}, NULL),
                        EMU16_UNSUPPORTED);
    emu16_assert_status(m, try_interrupt(m, 0x13, &(dos_result){.ax = 0x0201}, NULL),
                        EMU16_UNSUPPORTED);
    emu16_assert_fault(emu16_call(m, "divide_by_zero"), EMU16_FAULT_DIVIDE);
}

static void an_x87_exception_with_no_handler_is_passed_over(void **state)
{
    emu16 *m = *state;
    const uint64_t start = emu16_get_counts(m).instructions;
    emu16_assert_returns(emu16_call(m, "divide_on_x87"));
    const uint64_t count = emu16_get_counts(m).instructions - start;

    uint64_t steps = 0;
    emu16_assert_ok(m, emu16_begin_call(m, "divide_on_x87"));
    for (; emu16_call_pending(m); steps++)
        emu16_assert_ok(m, emu16_step(m, 1));
    assert_int_equal(steps, count);
    assert_int_equal(count, 8);
}

static void an_x87_exception_goes_to_a_handler_of_irq_13(void **state)
{
    emu16 *m = *state;
    emu16_symbol handler;
    emu16_assert_ok(m, emu16_find_symbol(m, "count_and_return", &handler));
    emu16_assert_ok(m, emu16_write(m, 0x75 * 4, &handler.address, sizeof handler.address));
    emu16_assert_returns(emu16_call(m, "divide_on_x87"));
    assert_int_equal(emu16_assert_returns(emu16_call(m, "handler_count")).u16, 1);
}

static void time_follows_the_instruction_count(void **state)
{
    emu16 *m = *state;
    assert_int_equal(guest_dos(m, 0x2A00, 0, 0, NULL).cx, 1995);
    assert_int_equal(guest_dos(m, 0x2C00, 0, 0, NULL).dx, 0);
    emu16_assert_returns(emu16_call(m, "wait_ticks", EMU16_U16(2)));
    assert_int_equal(emu16_get_counts(m).instructions / 1000, 2000);
    assert_int_equal(guest_dos(m, 0x2C00, 0, 0, NULL).dx, 10);
}

static dos_result call_bios_clock(emu16 *m, dos_result r)
{
    emu16_assert_ok(m, try_interrupt(m, 0x1A, &r, NULL));
    return r;
}

static void the_bios_gives_the_clock_in_bcd(void **state)
{
    emu16 *m = *state;
    /* 18.2065 ticks make a second, so these end just after 13:45:30. */
    const uint32_t ticks = 901777;
    call_bios_clock(m, (dos_result){.ax = 0x0100, .cx = ticks >> 16, .dx = (uint16_t)ticks});
    const dos_result time = call_bios_clock(m, (dos_result){.ax = 0x0200});
    assert_int_equal(time.cx, 0x1345);
    assert_int_equal(time.dx, 0x3000);
    const dos_result date = call_bios_clock(m, (dos_result){.ax = 0x0400});
    assert_int_equal(date.cx, 0x1995);
    assert_int_equal(date.dx, 0x0101);
}

static void int_27h_keeps_whole_paragraphs(void **state)
{
    emu16 *m = *state;
    emu16_assert_status(m, try_interrupt(m, 0x27, &(dos_result){.dx = 0x201}, NULL), EMU16_EXITED);
    assert_int_equal(segments_of(m).items[2].size, 0x210);
}

static void a_wait_takes_real_time_on_the_real_clock(void **state)
{
    (void)state;
    emu16 *m = start_conform(NULL, (emu16_options){.real_clock = true});
    struct timespec start;
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    /* 30000h microseconds are 197 ms. */
    emu16_assert_ok(m, try_interrupt(m, 0x15, &(dos_result){.ax = 0x8600, .cx = 3}, NULL));
    clock_gettime(CLOCK_MONOTONIC, &end);
    assert_true((end.tv_sec - start.tv_sec) * 1000 + (end.tv_nsec - start.tv_nsec) / 1000000 >=
                190);
    emu16_destroy(m);
}

static void the_real_clock_is_an_option(void **state)
{
    (void)state;
    emu16 *m = start_conform(NULL, (emu16_options){.real_clock = true});
    struct tm today;
    localtime_r(&(time_t){time(NULL)}, &today);
    const int years_since = guest_dos(m, 0x2A00, 0, 0, NULL).cx - (today.tm_year + 1900);
    assert_true(years_since == 0 || years_since == 1);
    emu16_destroy(m);
}

static void one_program_follows_another(void **state)
{
    emu16 *m = *state;
    const char *program = image_path("conform-dos-s.exe");
    const char *const arguments[] = {"child", "x", NULL};
    const uint16_t first_psp = segments_of(m).items[2].segment;
    assert_int_equal(emu16_load(m, program, arguments), EMU16_BAD_ARGUMENT);
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    for (int i = 0; i < 2; i++) {
        emu16_assert_ok(m, emu16_load(m, program, arguments));
        assert_int_equal(emu16_get_registers(m).ds, first_psp);
        emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
        assert_int_equal(emu16_exit_code(m), 42);
        assert_int_equal(segments_of(m).count, 5);
    }
}

static void a_child_brings_its_symbols(void **state)
{
    (void)state;
    const char *drive = new_drive();
    host_write(drive, "conform.map", file_contents(image_path("conform-dos-s.map"), NULL));
    emu16 *m = start_conform("children", (emu16_options){.drive = drive});
    emu16_symbol parent;
    emu16_symbol now;
    assert_true(machine_has_symbol(m, "main", &parent));
    do
        emu16_assert_ok(m, emu16_step(m, 1));
    while (emu16_get_registers(m).cs == emu16_segment_of(parent.address));
    assert_true(machine_has_symbol(m, "main", &now));
    assert_int_equal(emu16_segment_of(now.address), emu16_get_registers(m).cs);

    host_write(drive, "conform.map", "a level, not a linker's map");
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    assert_int_equal(emu16_exit_code(m), 0);
    assert_true(machine_has_symbol(m, "main", &now));
    assert_int_equal(now.address, parent.address);
    emu16_destroy(m);
}

static void the_psp_holds_the_arguments_and_the_environment(void **state)
{
    (void)state;
    const emu16_options options = {.program = scratch_file("t.com", "\xC3", 1),
                                   .arguments =
                                       (const char *const[]){"a.b", "q:", "x y\\", "\"z z\"", NULL},
                                   .environment = (const char *const[]){"A=1", NULL},
                                   .memory_kib = 128};
    emu16 *m = emu16_create(&options, NULL);
    const emu16_registers r = emu16_get_registers(m);
    uint8_t psp[0x100];
    char environment[16];
    emu16_assert_ok(m, emu16_read(m, emu16_make_far(r.ds, 0), psp, sizeof psp));
    emu16_assert_ok(
        m, emu16_read(m, emu16_make_far(load16(psp + 0x2C), 0), environment, sizeof environment));
    assert_memory_equal(psp + 0x02, "\x00\x20", 2);
    assert_memory_equal(psp + 0x5C, "\0A       B  ", 12);
    assert_memory_equal(psp + 0x80, "\x15 a.b q: \"x y\\\\\" \"z z\"\r", 23);
    assert_memory_equal(environment, "A=1\0\0\1\0C:\\T.COM", 16);
    assert_int_equal(r.ax, 0xFF00);
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    emu16_destroy(m);
}

static void bad_options_are_explained(void **state)
{
    (void)state;
    assert_contains(refusal((emu16_options){.memory_kib = 1024}, EMU16_BAD_ARGUMENT), "not 1024");
    assert_contains(refusal((emu16_options){.memory_kib = 16}, EMU16_NO_MEMORY), "7 KiB free");
    assert_contains(refusal((emu16_options){.drive = scratch_path("none")}, EMU16_NOT_FOUND),
                    "as drive C");
    const char *const words[] = {formatted("%126s", "x"), NULL};
    assert_contains(refusal((emu16_options){.arguments = words}, EMU16_BAD_ARGUMENT),
                    "room for 126");
    assert_contains(refusal((emu16_options){.environment = words}, EMU16_BAD_ARGUMENT),
                    "not NAME=value");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(segments_and_holdings_follow_the_chain),
        cmocka_unit_test(a_broken_chain_is_located),
        cmocka_unit_test(calls_are_logged),
        cmocka_unit_test(the_gate_refuses_more_memory_only),
        cmocka_unit_test(reuse_can_be_delayed_without_losing_memory),
        cmocka_unit_test(an_unsupported_service_stops_with_its_name),
        cmocka_unit_test(an_x87_exception_with_no_handler_is_passed_over),
        cmocka_unit_test(an_x87_exception_goes_to_a_handler_of_irq_13),
        cmocka_unit_test(time_follows_the_instruction_count),
        cmocka_unit_test(the_bios_gives_the_clock_in_bcd),
        cmocka_unit_test(int_27h_keeps_whole_paragraphs),
        cmocka_unit_test(a_wait_takes_real_time_on_the_real_clock),
        cmocka_unit_test(the_real_clock_is_an_option),

        cmocka_unit_test(one_program_follows_another),
        cmocka_unit_test(a_child_brings_its_symbols),
        cmocka_unit_test(the_psp_holds_the_arguments_and_the_environment),
        cmocka_unit_test(bad_options_are_explained),
    };
    return emu16_run_tests(tests, .program = image_path("conform-dos-s.exe"));
}
