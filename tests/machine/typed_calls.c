#include "machine/typed_calls.h"

#include "base/array.h"
#include "support/peek.h"
#include "support/support.h"

static const char *const conventions[] = {"usual", "cdecl", "pascal"};

#define assert_same_double(found, expected)                                                        \
    assert_string_equal(formatted("%a", found), formatted("%a", (double)(expected)))

static uint32_t kept(emu16 *m)
{
    uint32_t number = 0;
    emu16_assert_ok(m, emu16_read_variable(m, "kept", &number, sizeof number));
    return number;
}

static bool is_checked(emu16 *m)
{
    return emu16_check_totals_of(m).is_checked;
}

/* It makes more calls than the x87 has registers, so a result that stayed there would show. */
static void floats_and_doubles_go_both_ways(void **state)
{
    emu16 *m = *state;
    for (uint32_t i = 0; i < 4 * COUNT_OF(conventions); i++) {
        const char *convention = conventions[i % COUNT_OF(conventions)];
        const uint32_t which = i % 2;
        emu16_result result =
            emu16_call(m, formatted("%s_double", convention), EMU16_DOUBLE(0.1), EMU16_U16(which),
                       EMU16_DOUBLE(-1e300 / 7), EMU16_U32(0x12345678 + i), EMU16_RETURNS_DOUBLE);
        assert_same_double(emu16_assert_returns(result).f64, which ? -1e300 / 7 : 0.1);
        assert_int_equal(kept(m), 0x12345678 + i);

        result =
            emu16_call(m, formatted("%s_float", convention), EMU16_RETURNS_FLOAT, EMU16_FLOAT(0.1),
                       EMU16_U16(which), EMU16_FLOAT(-3e30), EMU16_U32(0x87654321 + i));
        assert_same_double(emu16_assert_returns(result).f64, which ? -3e30F : 0.1F);
        assert_int_equal(kept(m), 0x87654321 + i);

        const double third = 1.0 / 3;
        result = emu16_call(m, formatted("%s_load", convention), EMU16_IN(&third, sizeof third),
                            EMU16_RETURNS_DOUBLE);
        assert_same_double(emu16_assert_returns(result).f64, third);
    }
}

static void structures_go_both_ways(void **state)
{
    static const unsigned sizes[] = {1, 2, 3, 4, 8, 11};
    static const char *const values[] = {"abcdefghijk", "ABCDEFGHIJK"};
    emu16 *m = *state;
    for (size_t i = 0; i < COUNT_OF(conventions) * COUNT_OF(sizes) * 2; i++) {
        const unsigned size = sizes[i / 2 % COUNT_OF(sizes)];
        const char *name = formatted("%s_%u", conventions[i / 2 / COUNT_OF(sizes)], size);
        char found[12] = "";
        emu16_assert_returns(emu16_call(m, name, EMU16_STRUCT(values[0], size), EMU16_U16(i % 2),
                                        EMU16_STRUCT(values[1], size), EMU16_U32(0x10000 + i),
                                        EMU16_RETURNS_STRUCT(found, size)));
        assert_string_equal(formatted("%s %s", name, found),
                            formatted("%s %.*s", name, (int)size, values[i % 2]));
        assert_int_equal(kept(m), 0x10000 + i);
    }
}

static void variable_arguments_need_no_marker(void **state)
{
    emu16 *m = *state;
    emu16_result result = emu16_call(m, "after_longs", EMU16_U16(2), EMU16_U32(70000), EMU16_U32(5),
                                     EMU16_DOUBLE(2.5), EMU16_RETURNS_DOUBLE);
    assert_same_double(emu16_assert_returns(result).f64, 2.5);
    assert_int_equal(kept(m), 70005);
    result = emu16_call(m, "after_longs", EMU16_U16(0), EMU16_ELLIPSIS, EMU16_FLOAT(0.1),
                        EMU16_RETURNS_DOUBLE);
    assert_same_double(emu16_assert_returns(result).f64, 0.1F);
}

static void strings_and_buffers_go_in_and_out(void **state)
{
    emu16 *m = *state;
    const emu16_registers before = emu16_get_registers(m);
    const emu16_holdings held = emu16_get_holdings(m);
    char word[8] = "1234567";
    emu16_far rest = 0;
    const emu16_result result =
        emu16_call(m, "copy_until", EMU16_OUT(word, sizeof word), EMU16_STRING("hello, world"),
                   EMU16_U16(','), EMU16_OUT_PTR(&rest));
    assert_int_equal(emu16_assert_returns(result).u16, 5);
    assert_memory_equal(word, "hello\0\0", sizeof word);
    emu16_assert_string(m, rest, ", world");

    emu16_assert_returns(emu16_call(m, "copy_until", EMU16_INOUT(word, sizeof word),
                                    EMU16_STRING("ab"), EMU16_U16(0), EMU16_OUT_PTR(NULL)));
    assert_memory_equal(word, "ab\0lo\0\0", sizeof word);
    emu16_assert_returns(emu16_call(m, "shout", EMU16_FAR(EMU16_INOUT(word, sizeof word))));
    assert_string_equal(word, "AB");

    const emu16_registers after = emu16_get_registers(m);
    assert_memory_equal(&before, &after, sizeof before);
    assert_int_equal(emu16_get_holdings(m).selectors, held.selectors);
    assert_int_equal(emu16_get_holdings(m).bytes, held.bytes);
    emu16_assert_no_leaks(m);
    emu16_assert_heap_intact(m);
}

static void a_write_outside_a_buffer_is_caught(void **state)
{
    emu16 *m = *state;
    char bytes[5];
    emu16_assert_returns(emu16_call(m, "set_byte", EMU16_OUT(bytes, 5), EMU16_U16(4)));
    const emu16_result past = emu16_call(m, "set_byte", EMU16_OUT(bytes, 5), EMU16_U16(5));
    if (!is_checked(m)) {
        emu16_assert_status(m, past.status, EMU16_BAD_RETURN);
        assert_contains(emu16_last_error(m)->message,
                        "set_byte wrote past the end of the 5-byte buffer that is its argument 1");
        assert_int_equal(emu16_call(m, "set_byte", EMU16_OUT(bytes, 5), EMU16_U16(-1)).status,
                         EMU16_BAD_RETURN);
        assert_contains(emu16_last_error(m)->message, "wrote before the start");
        return;
    }
    emu16_finding finding = emu16_assert_finding(m, EMU16_FOUND_OVERRUN, "set_byte");
    assert_contains(finding.message,
                    "1 byte past the 5-byte buffer that is argument 1 of set_byte");

    char word[16];
    emu16_call(m, "copy_until", EMU16_OUT(word, 16), EMU16_IN("abc", 3), EMU16_U16(0xFFFD),
               EMU16_PTR(0));
    finding = emu16_assert_finding(m, EMU16_FOUND_OVERRUN, "copy_until");
    assert_false(finding.is_write);
    assert_int_equal(finding.offset, 3);
    emu16_assert_ok(m, emu16_reset_fixture(m));

    emu16_assert_returns(emu16_call(m, "remember", EMU16_FAR(EMU16_STRING("gone"))));
    emu16_assert_returns(emu16_call(m, "recall"));
    emu16_assert_finding(m, EMU16_FOUND_USE_AFTER_FREE, "recall");
}

emu16_value compare_ints(emu16 *m, const emu16_value *arguments, void *context)
{
    ++*(int *)context;
    const int a = (int16_t)word_at(m, arguments[0].pointer);
    const int b = (int16_t)word_at(m, arguments[1].pointer);
    return (emu16_value){.u16 = (uint16_t)((a > b) - (a < b))};
}

/* Orders by the tens, for which it asks the guest, and passes it a buffer meanwhile. */
static emu16_value compare_quotients(emu16 *m, const emu16_value *arguments, void *context)
{
    char word[4];
    emu16_assert_returns(emu16_call(m, "copy_until", EMU16_OUT(word, 4), EMU16_STRING("abc"),
                                    EMU16_U16(0), EMU16_PTR(0)));
    assert_string_equal(word, "abc");
    uint16_t quotients[2];
    for (size_t i = 0; i < 2; i++)
        quotients[i] = emu16_call(m, "divide", EMU16_U16(word_at(m, arguments[i].pointer)),
                                  EMU16_U16(*(int *)context))
                           .u16;
    return (emu16_value){.u16 = quotients[0] > quotients[1]};
}

static void a_callback_reads_and_calls_the_guest(void **state)
{
    emu16 *m = *state;
    int number = 0;
    emu16_callback compare = {.function = compare_ints,
                              .parameters = {EMU16_ARGUMENT_POINTER, EMU16_ARGUMENT_POINTER},
                              .returns = EMU16_ARGUMENT_16,
                              .context = &number};
    int16_t numbers[] = {35, -2, 31, 7};
    emu16_assert_returns(emu16_call(m, "sort", EMU16_INOUT(numbers, sizeof numbers), EMU16_U16(4),
                                    EMU16_CALLBACK(&compare)));
    assert_memory_equal(numbers, ((int16_t[]){-2, 7, 31, 35}), sizeof numbers);
    assert_int_equal(number, 6);

    number = 10;
    compare.function = compare_quotients;
    memcpy(numbers, (int16_t[]){35, 12, 31, 7}, sizeof numbers);
    emu16_assert_returns(emu16_call(m, "sort", EMU16_INOUT(numbers, sizeof numbers), EMU16_U16(4),
                                    EMU16_CALLBACK(&compare)));
    assert_memory_equal(numbers, ((int16_t[]){7, 12, 35, 31}), sizeof numbers);
}

static emu16_value scale(emu16 *m, const emu16_value *arguments, void *context)
{
    (void)m;
    if (context != NULL)
        return (emu16_value){.u32 = arguments[0].u32 * arguments[1].u16};
    return (emu16_value){.f64 = arguments[0].f64 * arguments[1].u16};
}

static void callbacks_take_and_return_each_type(void **state)
{
    emu16 *m = *state;
    const emu16_registers r = emu16_get_registers(m);
    for (size_t i = 0; i < 4 * COUNT_OF(conventions); i++) {
        const char *convention = conventions[i % COUNT_OF(conventions)];
        emu16_callback callback = {.function = scale,
                                   .parameters = {EMU16_ARGUMENT_32, EMU16_ARGUMENT_16},
                                   .returns = EMU16_ARGUMENT_32,
                                   .context = m};
        uint32_t whole = 0;
        emu16_assert_returns(emu16_call(m, formatted("%s_relay_long", convention),
                                        EMU16_CALLBACK(&callback), EMU16_U32(100001),
                                        EMU16_OUT(&whole, sizeof whole)));
        assert_int_equal(whole, 700007);

        /* Such a result is static, and a DLL's DGROUP has no place for a callback's. */
        if (strcmp(convention, "cdecl") == 0 &&
            r.ss != emu16_segment_of(symbol_address(m, "kept")) && emu16_model_of(m) == 's')
            continue;
        callback.context = NULL;
        callback.returns = callback.parameters[0] = EMU16_ARGUMENT_FLOAT;
        float single = 0;
        emu16_assert_returns(emu16_call(m, formatted("%s_relay_float", convention),
                                        EMU16_CALLBACK(&callback), EMU16_FLOAT(1.25),
                                        EMU16_OUT(&single, sizeof single)));
        assert_same_double(single, 8.75);

        callback.returns = callback.parameters[0] = EMU16_ARGUMENT_DOUBLE;
        double real = 0;
        emu16_assert_returns(emu16_call(m, formatted("%s_relay_double", convention),
                                        EMU16_CALLBACK(&callback), EMU16_DOUBLE(0.1),
                                        EMU16_OUT(&real, sizeof real)));
        assert_same_double(real, 0.1 * 7);
    }
    assert_int_equal(emu16_get_registers(m).sp, r.sp);
}

static emu16_value point_into(emu16 *m, const emu16_value *arguments, void *context)
{
    (void)context;
    return (emu16_value){.pointer = symbol_address(m, "kept") + arguments[0].u16};
}

static void the_guest_can_keep_a_callback(void **state)
{
    emu16 *m = *state;
    const emu16_callback hook = {.function = point_into,
                                 .parameters = {EMU16_ARGUMENT_16},
                                 .returns = EMU16_ARGUMENT_POINTER};
    emu16_function like;
    emu16_far address;
    emu16_assert_ok(m, emu16_find_function(m, "set_hook", &like));
    emu16_assert_ok(m, emu16_place_callback(m, &hook, &like, &address));
    emu16_assert_returns(emu16_invoke(m, &like, EMU16_IN(&address, like.is_far ? 4 : 2)));
    for (uint16_t i = 0; i < 3; i++)
        assert_int_equal(emu16_assert_not_null(emu16_call(m, "use_hook", EMU16_U16(i))),
                         symbol_address(m, "kept") + i);

    emu16_assert_ok(m, emu16_begin_call(m, "use_hook", EMU16_U16(3)));
    while (emu16_call_pending(m))
        emu16_assert_ok(m, emu16_step(m, 1));
    assert_int_equal(emu16_call_result(m).pointer, symbol_address(m, "kept") + 3);
}

int run_typed_calls(const char *program)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floats_and_doubles_go_both_ways),
        cmocka_unit_test(structures_go_both_ways),
        cmocka_unit_test(variable_arguments_need_no_marker),
        cmocka_unit_test(strings_and_buffers_go_in_and_out),
        cmocka_unit_test(a_write_outside_a_buffer_is_caught),
        cmocka_unit_test(a_callback_reads_and_calls_the_guest),
        cmocka_unit_test(callbacks_take_and_return_each_type),
        cmocka_unit_test(the_guest_can_keep_a_callback),
    };
    print_message("%s\n", program);
    return emu16_run_tests(tests, .program = program) +
           emu16_run_tests(tests, .program = program, .check = true);
}
