/* Symbol look-up in loaded programs. */
#include "machine/machine.h"
#include "machine/modules.h"
#include "support/subject.h"

static void names_and_addresses_lead_to_each_other(void **state)
{
    emu16 *m = *state;
    emu16_symbol symbol;
    emu16_assert_ok(m, emu16_find_symbol(m, "add_names", &symbol));
    assert_string_equal(symbol.link_name, "add_names_");
    assert_true(symbol.is_code);
    assert_int_equal(symbol.data_segment, emu16_get_registers(m).ss);

    const emu16_far inside = emu16_far_add(symbol.address, 3);
    const emu16_location place = emu16_locate(m, inside);
    assert_int_equal(place.symbol.address, symbol.address);
    assert_string_equal(place.file, SUBJECT_SOURCE);
    assert_int_equal(place.line, subject_line("void add_names"));
    assert_string_equal(
        emu16_label_of(m, inside).text,
        formatted("%04X:%04X add_names+3", emu16_segment_of(inside), emu16_offset_of(inside)));
    assert_string_equal(emu16_label_of(m, 0x00000010).text, "0000:0010");

    uint16_t score;
    emu16_assert_ok(m, emu16_read_variable(m, "_score", &score, sizeof score));
    assert_int_equal(score, 7);
    assert_int_equal(emu16_model_of(m), 'l');
}

static void a_module_name_narrows_the_search(void **state)
{
    emu16 *m = *state;
    emu16_symbol plain;
    emu16_symbol qualified;
    assert_true(machine_has_symbol(m, "divide", &plain));
    assert_true(machine_has_symbol(m, formatted("%s!divide", plain.module), &qualified));
    assert_int_equal(qualified.address, plain.address);
    assert_false(machine_has_symbol(m, "OTHER!divide", NULL));
    assert_false(machine_has_symbol(m, "!divide", NULL));
}

static void a_wrong_name_gets_a_suggestion(void **state)
{
    emu16 *m = *state;
    emu16_symbol symbol;
    assert_int_equal(emu16_find_symbol(m, "mallco", &symbol), EMU16_NOT_FOUND);
    assert_string_equal(emu16_last_error(m)->message,
                        "no symbol is named mallco; did you mean malloc?");
    assert_false(machine_has_symbol(m, "quite_unlike_any", NULL));
    assert_contains(emu16_last_error(m)->message, "mallco");
    assert_int_equal(emu16_find_symbol(m, "quite_unlike_any", &symbol), EMU16_NOT_FOUND);
    assert_string_equal(emu16_last_error(m)->message, "no symbol is named quite_unlike_any");
}

static bool find_line(void *context, const machine_line *line)
{
    machine_line *wanted = context;
    if (line->line == wanted->line && strcmp(line->file, wanted->file) == 0)
        *wanted = *line;
    return wanted->address == 0;
}

static void a_line_leads_to_its_code(void **state)
{
    emu16 *m = *state;
    machine_line line = {SUBJECT_SOURCE, subject_line("score = quotient"), 0};
    machine_each_line(m, find_line, &line);
    emu16_assert_ok(m, emu16_add_breakpoint(m, line.address));
    emu16_assert_status(m, emu16_run(m), EMU16_STOPPED);
    emu16_remove_breakpoint(m, line.address);
    assert_string_equal(emu16_locate(m, line.address).symbol.name, "divide");
}

static void a_restore_brings_back_the_modules_of_its_time(void **state)
{
    (void)state;
    emu16 *m = make_machine(&(emu16_options){0});
    emu16_snapshot *empty = emu16_take_snapshot(m);
    const uint64_t when_empty = modules_generation(m);
    emu16_assert_ok(m, emu16_load(m, DOS_SUBJECT, NULL));
    emu16_snapshot *loaded = emu16_take_snapshot(m);
    emu16_symbol first;
    emu16_symbol again;
    assert_true(machine_has_symbol(m, "divide", &first));
    assert_int_not_equal(modules_generation(m), when_empty);

    emu16_assert_ok(m, emu16_restore(m, empty));
    assert_int_equal(emu16_find_symbol(m, "divide", &again), EMU16_NOT_FOUND);
    assert_contains(emu16_last_error(m)->message, "no map file");
    assert_int_equal(modules_generation(m), when_empty);
    emu16_assert_ok(m, emu16_restore(m, loaded));
    assert_true(machine_has_symbol(m, "divide", NULL));

    /* A second load of the same file costs no second copy of its map. */
    emu16_assert_ok(m, emu16_restore(m, empty));
    emu16_assert_ok(m, emu16_load(m, DOS_SUBJECT, NULL));
    assert_true(machine_has_symbol(m, "divide", &again));
    assert_ptr_equal(again.name, first.name);
    emu16_free_snapshot(empty);
    emu16_free_snapshot(loaded);
    emu16_destroy(m);
}

static bool has_symbols(const char *program)
{
    emu16 *m = make_machine(&(emu16_options){.program = program});
    const bool found = machine_has_symbol(m, "divide", NULL);
    emu16_destroy(m);
    return found;
}

static const char *refusal_of(const char *program, const char *map)
{
    emu16_error error;
    assert_null(emu16_create(&(emu16_options){.program = program, .map = map}, &error));
    return formatted("%s", error.message);
}

static void the_map_is_the_one_beside_the_program(void **state)
{
    (void)state;
    const char *program = scratch_copy("MY G\xC3\x84ME.V2.EXE", image_path("subject-dos-l.exe"));
    assert_false(has_symbols(program));
    const char *level = scratch_text("MY G\xC3\x84ME.V2.MAP", "####  ##\n#  @   #\n");
    assert_false(has_symbols(program));
    assert_contains(refusal_of(program, level), "is not a map file");
    assert_contains(refusal_of(program, "absent.map"), "cannot open absent.map");
    scratch_copy("MY G\xC3\x84ME.V2.MAP", image_path("subject-dos-l.map"));
    assert_true(has_symbols(program));
    scratch_text("MY G\xC3\x84ME.V2.MAP", " Address Publics by Value\n 0000:001 2\n 0000 _f\n");
    assert_contains(refusal_of(program, NULL), "ME.V2.MAP:3: expected a 16-bit address");
}

static void a_map_of_another_program_is_refused(void **state)
{
    (void)state;
    assert_contains(refusal_of(DOS_SUBJECT, image_path("subject-win16-l.map")),
                    "does not belong to");
    assert_contains(refusal_of(WIN16_SUBJECT, image_path("subject-dos-l.map")),
                    "does not belong to");
}

static void each_dll_is_called_in_its_own_model(void **state)
{
    (void)state;
    emu16 *m = emu16_create(&(emu16_options){.program = image_path("bclib-win16-l.dll")}, NULL);
    emu16_assert_ok(m, emu16_load(m, image_path("bclib-win16-s.dll"), NULL));
    const emu16_result far =
        emu16_assert_returns(emu16_call(m, "bclib-win16-l!client_malloc", EMU16_U16(20)));
    assert_int_equal(far.pointer, far.u32);
    emu16_assert_returns(emu16_call(m, "bclib-win16-l!client_free", EMU16_PTR(far.pointer)));
    emu16_assert_heap_intact(m);
    emu16_destroy(m);
}

/* The program and its DWARF, with no map to give the linker's names. */
static emu16 *program_without_map(void)
{
    scratch_copy("bare.sym", image_path("conventions.sym"));
    emu16 *m = make_machine(
        &(emu16_options){.program = scratch_copy("bare.exe", image_path("conventions.exe")),
                         .check = true,
                         .allocators = (const char *const[]){"none", NULL}});
    emu16_assert_ok(m, emu16_run_to(m, NULL));
    return m;
}

static void the_convention_is_found_from_dwarf_alone(void **state)
{
    (void)state;
    emu16 *m = program_without_map();
    static const char *const families[] = {"watcom", "c", "pas"};
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        int16_t triple[] = {1, 2, 30};
        const emu16_result picked = emu16_call(m, formatted("%s_pick", families[i]),
                                               EMU16_STRUCT(triple, sizeof triple), EMU16_U16(4));
        assert_int_equal(emu16_assert_returns(picked).u16, 26);
        const emu16_result real =
            emu16_call(m, formatted("%s_real", families[i]), EMU16_RETURNS_DOUBLE,
                       EMU16_BUILT_BY(EMU16_WATCOM_FPC));
        assert_true(emu16_assert_returns(real).f64 == 3.25);
        emu16_assert_returns(emu16_call(m, formatted("%s_whole", families[i]),
                                        EMU16_RETURNS_STRUCT(triple, sizeof triple),
                                        EMU16_BUILT_BY(EMU16_WATCOM_FPC)));
        assert_int_equal(triple[2], 9);
    }
    emu16_destroy(m);
}

static emu16_value add_eight(emu16 *m, const emu16_value *arguments, void *context)
{
    (void)m, (void)context;
    return (emu16_value){.u16 = arguments[0].u16 + 8U};
}

static void a_call_to_a_callback_is_no_wild_jump(void **state)
{
    (void)state;
    emu16 *m = program_without_map();
    const emu16_callback callback = {
        .function = add_eight, .parameters = {EMU16_ARGUMENT_16}, .returns = EMU16_ARGUMENT_16};
    assert_int_equal(emu16_assert_returns(emu16_call(m, "apply", EMU16_CALLBACK(&callback))).u16,
                     9);
    emu16_assert_no_findings(m);
    emu16_destroy(m);
}

int main(void)
{
    const struct CMUnitTest on_each_system[] = {
        cmocka_unit_test(names_and_addresses_lead_to_each_other),
        cmocka_unit_test(a_module_name_narrows_the_search),
        cmocka_unit_test(a_wrong_name_gets_a_suggestion),
        cmocka_unit_test(a_line_leads_to_its_code),
    };
    const struct CMUnitTest loading[] = {
        cmocka_unit_test(a_restore_brings_back_the_modules_of_its_time),
        cmocka_unit_test(the_map_is_the_one_beside_the_program),
        cmocka_unit_test(a_map_of_another_program_is_refused),
        cmocka_unit_test(the_convention_is_found_from_dwarf_alone),
        cmocka_unit_test(a_call_to_a_callback_is_no_wild_jump),
        cmocka_unit_test(each_dll_is_called_in_its_own_model),
    };
    return emu16_run_tests(on_each_system, .program = DOS_SUBJECT) +
           emu16_run_tests(on_each_system, .program = WIN16_SUBJECT) +
           cmocka_run_group_tests(loading, NULL, NULL);
}
