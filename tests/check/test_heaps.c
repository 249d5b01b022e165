/* Each of heap16's heaps, and other compilers' mallocs, under the checker. */
#include <stdio.h>

#include "inspect/survey.h"
#include "support/corpus.h"

static void bugs_are_found_in_the_heap(void **state)
{
    const heap_row *row = *state;
    const char *program = image_path(row->image);
    const char *heap = row->letter;
    emu16 *m = open_case(program, heap, "bug");
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    assert_int_equal(emu16_assert_finding(m, EMU16_FOUND_OVERRUN, "misuse").offset, 9);
    emu16_assert_finding(m, EMU16_FOUND_USE_AFTER_FREE, "misuse");
    emu16_assert_finding(m, EMU16_FOUND_DOUBLE_FREE, "misuse");
    /* A small number is a handle by chance, so that block may seem to be reachable. */
    emu16_finding leak;
    assert_true(emu16_get_finding(m, 3, &leak));
    assert_int_equal(leak.size, 300);
    if (*heap != 'h')
        emu16_assert_finding(m, EMU16_FOUND_LEAK, "misuse");
    emu16_destroy(m);
}

static void an_element_past_a_block_is_in_its_redzone(void **state)
{
    const heap_row *row = *state;
    emu16 *m = open_case(image_path(row->image), row->letter, "next");
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    assert_int_equal(emu16_assert_finding(m, EMU16_FOUND_OVERRUN, "next_element").offset, 88);
    emu16_assert_no_findings(m);
    emu16_destroy(m);
}

/* The survey is what `whatis`, the segment map and the reports read. */
static void assert_survey_agrees(emu16 *m, const emu16_finding *finding, bool is_live)
{
    emu16_survey survey;
    emu16_address address;
    emu16_assert_ok(m, emu16_take_survey(m, &survey));
    assert_true(emu16_resolve(m, finding->block, &address));
    const emu16_block *block = survey_owner_of(&survey, address).block;
    assert_non_null(block);
    assert_int_equal(block->used, is_live);
    if (is_live)
        assert_int_equal(block->address, address);
    emu16_free_survey(&survey);
}

static void the_survey_and_a_dump_agree_with_the_checker_about_a_block(void **state)
{
    const heap_row *row = *state;
    static const emu16_finding_kind kinds[] = {EMU16_FOUND_OVERRUN, EMU16_FOUND_USE_AFTER_FREE};
    emu16 *m = open_case(image_path(row->image), row->letter, "bug");
    emu16_assert_ok(m, emu16_configure_checker(m, &(emu16_check_options){.stop = true}));
    for (size_t i = 0; i < 2; i++) {
        emu16_assert_status(m, emu16_run(m), EMU16_FINDING);
        const emu16_finding finding = emu16_assert_finding(m, kinds[i], "misuse");
        assert_survey_agrees(m, &finding, i == 0);

        const char *path = scratch_path("agree.dump");
        emu16_assert_ok(m, emu16_write_dump(m, path, ""));
        emu16 *saved = emu16_open_dump(path, NULL);
        assert_non_null(saved);
        assert_survey_agrees(saved, &finding, i == 0);
        emu16_destroy(saved);
    }
    emu16_destroy(m);
}

static const char *make_trace(void)
{
    static char text[8192];
    size_t length = (size_t)snprintf(text, sizeof text, "a 1 9\nr 1 0\nf 1\n");
    for (unsigned i = 0; i < 80; i++)
        length += (size_t)snprintf(text + length, sizeof text - length, "a %u %u\nr %u %u\nf %u\n",
                                   i + 20, 1 + i * 97 % 3000, i + 15, 1 + i * 61 % 4000, i + 5);
    return text;
}

static void replay_quietly(emu16_options options, const emu16_trace *trace)
{
    emu16_error error;
    options.check = true;
    emu16_replay *replay = emu16_create_replay(&options, trace, &error);
    if (replay == NULL)
        fail_msg("%s: %s", options.heap, error.message);
    emu16 *m = emu16_replay_machine(replay);
    emu16_assert_ok(m, emu16_replay_run(replay, UINT64_MAX));
    emu16_assert_no_findings(m);
    assert_null(emu16_check_totals_of(m).blind_spot);
    emu16_assert_heap_intact(m);
    emu16_destroy_replay(replay);
}

static void replays_are_quiet_with_memory_and_selectors_capped(void **state)
{
    (void)state;
    const char *text = make_trace();
    emu16_trace *trace = emu16_parse_trace("churn", text, strlen(text), NULL);
    assert_non_null(trace);
    const emu16_heap_info *heap;
    for (size_t i = 0; (heap = emu16_heap_at(i)) != NULL; i++) {
        if (*heap->dos_models != '\0')
            replay_quietly((emu16_options){.heap = heap->name, .memory_kib = 256}, trace);
        if (*heap->win16_models != '\0')
            replay_quietly(
                (emu16_options){.heap = heap->name, .target = EMU16_TARGET_WIN16, .selectors = 32},
                trace);
    }
    emu16_free_trace(trace);
}

/* The program's map as LINK or TLINK would write it: with no hint of the memory model. */
static const char *foreign_map(const char *program, const char *row_format)
{
    emu16 *m = open_case(program, NULL, NULL);
    const uint16_t base = (uint16_t)(emu16_get_registers(m).ds + 0x10);
    emu16_symbol data;
    emu16_assert_ok(m, emu16_find_symbol(m, "arena", &data));
    const unsigned dgroup = (data.data_segment - base) * 16U;
    const char *text = formatted("\n Start  Stop   Length Name               Class\n\n"
                                 " 00000H %05XH %05XH _TEXT              CODE\n"
                                 " %05XH %05XH 01000H _DATA              DATA\n",
                                 dgroup - 1, dgroup, dgroup, dgroup + 0xFFF);
    const char *rows = "";
    static const char *const names[] = {"malloc", "free", "main", "arena", "used"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        emu16_symbol symbol;
        emu16_assert_ok(m, emu16_find_symbol(m, names[i], &symbol));
        rows = formatted("%s %04X:%04X%s_%s\n", rows, emu16_segment_of(symbol.address) - base,
                         emu16_offset_of(symbol.address), row_format, names[i]);
    }
    const emu16_registers start = emu16_get_registers(m);
    emu16_destroy(m);
    return scratch_text("foreign.map", formatted("%s\n  Address         Publics by Name\n\n%s"
                                                 "\n  Address         Publics by Value\n\n%s"
                                                 "\nProgram entry point at %04X:%04X\n",
                                                 text, rows, rows, start.cs - base, start.ip));
}

static void other_linkers_maps_serve_in_near_and_far_models(void **state)
{
    (void)state;
    for (int i = 0; i < 4; i++) {
        const char *program = image_path(i % 2 ? "cdecl-dos-l.exe" : "cdecl-dos-s.exe");
        const char *map = foreign_map(program, i / 2 ? " idle  " : "       ");
        emu16_error error;
        emu16 *m =
            emu16_create(&(emu16_options){.program = program, .map = map, .check = true}, &error);
        if (m == NULL)
            fail_msg("%s", error.message);
        emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
        assert_int_equal(emu16_assert_finding(m, EMU16_FOUND_OVERRUN, "main").block_size, 9);
        emu16_assert_no_findings(m);
        emu16_destroy(m);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(replays_are_quiet_with_memory_and_selectors_capped),
        cmocka_unit_test(other_linkers_maps_serve_in_near_and_far_models),
    };
    add_heap_rows(the_survey_and_a_dump_agree_with_the_checker_about_a_block);
    add_heap_rows(bugs_are_found_in_the_heap);
    add_heap_rows(an_element_past_a_block_is_in_its_redzone);
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows();
}
