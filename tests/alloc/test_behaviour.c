/* Heaps that have no names are recognised by what their functions do. */
#include <string.h>

#include "alloc/tracker.h"
#include "support/corpus.h"
#include "support/period.h"

/* A checked Win16 machine is slow to make, so only every so many cases run there. */
#define WIN16_STEP 5

static const char *const images[] = {"unnamed-dos-s.exe", "unnamed-dos-l.exe"};
static const char old_heaps[] = "oldheaps-dos-s.exe";

/* A copy that has no map beside it. */
static const char *stripped(const char *path)
{
    return scratch_copy("stripped.exe", path);
}

static const char *address_of(const char *image, const char *name)
{
    emu16 *m = emu16_create(&(emu16_options){.program = image_path(image)}, NULL);
    emu16_symbol symbol;
    emu16_assert_ok(m, emu16_find_symbol(m, name, &symbol));
    emu16_destroy(m);
    return formatted("%04X:%04X", emu16_segment_of(symbol.address),
                     emu16_offset_of(symbol.address));
}

static void a_correct_program_passes_with_its_own_output(void **state)
{
    (void)state;
    const char *const heaps[] = {"c", "full", "pascal"};
    for (size_t i = 0; i < 2; i++) {
        const char *program = stripped(image_path(images[i]));
        for (size_t h = 0; h < 3; h++) {
            const command_result run = run_emu16("run", "--check", program, heaps[h]);
            assert_int_equal(run.status, 0);
            assert_string_equal(run.out, run_emu16("run", program, heaps[h]).out);
        }
    }
}

static void each_planted_bug_is_found(void **state)
{
    (void)state;
    static const struct {
        const char *heap, *bug, *words;
    } bugs[] = {{"c", "o", "0 bytes after the 10-byte block"},
                {"c", "u", "3 bytes into the 22-byte block"},
                {"c", "d", "double-free: free"},
                {"c", "l", "leak: the 334-byte block"},
                {"full", "u", "use-after-free"},
                {"pascal", "o", "0 bytes after the 21-byte block"},
                {"pascal", "u", "3 bytes into the 21-byte block"},
                {"pascal", "d", "double-free: FreeMem"},
                {"pascal", "r", "0 bytes into the 50-byte block"}};
    for (size_t i = 0; i < 2; i++) {
        const char *program = stripped(image_path(images[i]));
        for (size_t b = 0; b < COUNT_OF(bugs); b++) {
            const command_result run =
                run_emu16("run", "--check", program, bugs[b].heap, bugs[b].bug);
            assert_int_equal(run.status, 123);
            assert_contains(run.err, bugs[b].words);
        }
    }
}

static void the_functions_are_named_and_their_wrappers_are_not(void **state)
{
    (void)state;
    const char *const widths[] = {"near", "far"};
    for (size_t i = 0; i < 2; i++) {
        const char *program = stripped(image_path(images[i]));
        const char *said = run_emu16("run", "--check", program, "c").err;
        assert_contains(said, "recognised by behaviour (C convention");
        assert_contains(said,
                        formatted("%s malloc at %s", widths[i], address_of(images[i], "take")));
        assert_contains(said, formatted("%s free at %s", widths[i], address_of(images[i], "give")));
        assert_contains(said, formatted("realloc at %s", address_of(images[i], "retake")));
        assert_contains(said, formatted("_msize at %s", address_of(images[i], "room_in")));
        assert_null(strstr(said, address_of(images[i], "take_or_exit")));
        assert_null(strstr(said, address_of(images[i], "give_and_count")));
    }
}

static void recognition_changes_no_count(void **state)
{
    (void)state;
    const char *const arguments[] = {"c", NULL};
    const emu16_options options = {.program = stripped(image_path(images[1])),
                                   .arguments = arguments};
    emu16_counts counts[2];
    for (size_t i = 0; i < 2; i++) {
        emu16 *m = emu16_create(&options, NULL);
        if (i == 1)
            emu16_assert_ok(m, emu16_fail_request(m, EMU16_LEVEL_MALLOC, 0, NULL));
        emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
        assert_int_equal(emu16_recognised_heap(m) != NULL, i);
        counts[i] = emu16_get_counts(m);
        emu16_destroy(m);
    }
    assert_memory_equal(&counts[0], &counts[1], sizeof counts[0]);
}

static void a_run_is_the_same_after_a_restore(void **state)
{
    (void)state;
    const char *const arguments[] = {"c", "u", NULL};
    emu16 *m = emu16_create(&(emu16_options){.program = stripped(image_path(images[0])),
                                             .arguments = arguments,
                                             .check = true},
                            NULL);
    emu16_snapshot *start = emu16_take_snapshot(m);
    uint64_t instructions[2];
    for (size_t i = 0; i < 2; i++) {
        emu16_assert_ok(m, emu16_restore(m, start));
        emu16_assert_status(m, emu16_step(m, 1000000), EMU16_EXITED);
        assert_int_equal(emu16_check_totals_of(m).errors, 1);
        instructions[i] = emu16_get_counts(m).instructions;
    }
    assert_int_equal(instructions[0], instructions[1]);
    emu16_free_snapshot(start);
    emu16_destroy(m);
}

static void the_survey_shows_blocks_and_holes(void **state)
{
    (void)state;
    const char *const arguments[] = {"c", "l", NULL};
    emu16 *m = emu16_create(
        &(emu16_options){.program = stripped(image_path(images[0])), .arguments = arguments}, NULL);
    emu16_assert_ok(m, emu16_fail_request(m, EMU16_LEVEL_MALLOC, 0, NULL));
    while (strlen(emu16_output(m, 1)) < 2)
        emu16_assert_ok(m, emu16_step(m, 1));
    emu16_survey survey;
    emu16_assert_ok(m, emu16_take_survey(m, &survey));
    /* The two first blocks have become one hole, with the header and the rounding between them. */
    assert_int_equal(survey.block_count, 3);
    assert_false(survey.blocks[0].used);
    assert_int_equal(survey.blocks[0].size, 10 + 2 + 22);
    assert_true(survey.blocks[1].used);
    assert_int_equal(survey.blocks[1].size, 334);
    assert_false(survey.blocks[2].used);
    emu16_free_survey(&survey);
    emu16_destroy(m);
}

static void a_trace_is_recorded(void **state)
{
    (void)state;
    const char *trace = scratch_path("stripped.trace");
    assert_int_equal(
        run_emu16("run", "--trace", trace, stripped(image_path(images[1])), "pascal").status, 0);
    assert_contains(file_contents(trace, NULL),
                    "a 1 21\nf 1\na 1 21\nf 1\na 1 40\na 2 50\nf 1\nf 2\n");
}

static void a_failed_request_takes_the_programs_own_way_out(void **state)
{
    (void)state;
    const char *program = stripped(image_path(images[1]));
    assert_int_equal(run_emu16("run", "--fail-alloc=2", program, "c").status, 9);
    assert_int_equal(run_emu16("run", "--fail-alloc=3", program, "pascal").status, 203);
    assert_contains(run_emu16("run", "--fail-alloc=each", program, "c").err,
                    "tried 4 allocation sites: 0 faults");
}

static void what_is_not_understood_ends_with_125(void **state)
{
    (void)state;
    const char *program = stripped(image_path(images[0]));
    const command_result pool = run_emu16("run", "--check", program, "bump");
    assert_int_equal(pool.status, 125);
    assert_contains(pool.err, "behaves as malloc does");
    const command_result odd = run_emu16("run", "--check", program, "top");
    assert_int_equal(odd.status, 125);
    assert_contains(odd.err, formatted("the function at %s changes the heap",
                                       address_of(images[0], "give_from_top")));
}

static void a_pascal_heap_that_was_never_used_is_no_blind_spot(void **state)
{
    (void)state;
    const char *head = strstr(period_map, "_head");
    scratch_text("idle.map", formatted("%.*sHeapOrg\n 0004:0004       HeapPtr%s",
                                       (int)(head - period_map), period_map, strchr(head, '\n')));
    period_file file = period_program();
    assert_int_equal(
        run_emu16("run", "--check", scratch_file("idle.exe", file.bytes, file.size)).status, 7);
    file.bytes[PERIOD_HEADER_SIZE + PERIOD_DATA + 4] = 8;
    assert_int_equal(
        run_emu16("run", "--check", scratch_file("idle.exe", file.bytes, file.size)).status, 125);
}

static void a_free_in_line_ends_with_125_but_other_underruns_are_found(void **state)
{
    (void)state;
    for (size_t i = 0; i < 2; i++) {
        const char *program = stripped(image_path(images[i]));
        const command_result freed = run_emu16("run", "--check", program, "inline");
        assert_int_equal(freed.status, 125);
        assert_contains(freed.err, formatted("the function at %s changes the heap",
                                             address_of(images[i], "free_in_line")));
        const command_result bug = run_emu16("run", "--check", program, "inline", "b");
        assert_int_equal(bug.status, 123);
        assert_contains(bug.err, "2 bytes before the 1-byte block");
    }
}

static void a_programs_own_pool_is_not_taken_for_a_heap(void **state)
{
    (void)state;
    const char *program = stripped(image_path(images[0]));
    const char *const pools[] = {"near", "kinds"};
    for (size_t i = 0; i < 2; i++) {
        const command_result run = run_emu16("run", "--check", program, pools[i]);
        assert_int_equal(run.status, 125);
        assert_contains(run.err, "behaves as malloc does");
    }
}

static void what_a_correct_program_can_do_is_a_note(void **state)
{
    (void)state;
    const char *program = stripped(image_path(images[0]));
    const command_result emptied = run_emu16("run", "--check", program, "empty");
    assert_int_equal(emptied.status, 0);
    assert_contains(emptied.err, "note: leak: the 334-byte block");
    const command_result read = run_emu16("run", "--check", program, "variant");
    assert_int_equal(read.status, 0);
    assert_contains(read.err, "note: overrun: a 1-byte read");
    const command_result written = run_emu16("run", "--check", program, "variant", "o");
    assert_int_equal(written.status, 123);
    assert_contains(written.err, "emu16: overrun: a 1-byte write");
}

static void the_programs_data_past_the_heap_stays_open(void **state)
{
    (void)state;
    const char *program = stripped(image_path(images[1]));
    assert_int_equal(run_emu16("run", "--keep-layout", program, "gap").status, 0);
    assert_contains(run_emu16("run", "--keep-layout", program, "gap", "o").err,
                    "20 bytes after the 10-byte block");
}

/* So it is with Borland Pascal's debug information, which leaves out the System unit. */
static void a_win16_heap_is_recognised_if_the_symbols_name_no_c_function(void **state)
{
    (void)state;
    scratch_copy("pascal.exe", image_path("bugs-win16-l.exe"));
    scratch_text("pascal.map", run_tool("grep", "-viE", "^[0-9a-f]{4}:.*(main|alloc|free|heap|new)",
                                        image_path("bugs-win16-l.map"))
                                   .out);
    assert_contains(run_emu16("run", "--check", "pascal.exe", "into_next_block").err,
                    "recognised by behaviour");
}

static void a_win16_program_without_malloc_needs_no_option(void **state)
{
    (void)state;
    const command_result run = run_emu16("run", "--check", stripped(image_path("desk.exe")));
    assert_int_equal(run.status, run_emu16("run", "--check", image_path("desk.exe")).status);
    assert_null(strstr(run.err, "malloc"));
}

static void an_allocator_can_be_given_by_its_address(void **state)
{
    (void)state;
    const char *program = stripped(image_path(images[0]));
    const char *entry = formatted("--allocator=%s=_nmalloc,cdecl", address_of(images[0], "carve"));
    assert_int_equal(run_emu16("run", "--check", entry, program, "bump").status, 0);
    assert_contains(run_emu16("run", "--check", entry, program, "bump", "o").err,
                    "0 bytes after the 5-byte block");
    assert_contains(run_emu16("run", "--check", "--allocator=0300:0000=malloc,fast", program).err,
                    "is not NAME=LIKE");
}

static void pascals_shapes_can_be_named(void **state)
{
    (void)state;
    const char *const bugs[] = {"none", "o", "u", "d", "r"};
    for (size_t b = 0; b < 5; b++)
        assert_int_equal(run_emu16("run", "--check", "--allocator=get_mem=GetMem",
                                   "--allocator=free_mem=FreeMem", "--allocator=release=Release",
                                   image_path(images[1]), "pascal", bugs[b])
                             .status,
                         b == 0 ? 0 : 123);
}

static command_result check_old_heap(const char *heap, const char *bug)
{
    return run_emu16("run", "--check", stripped(image_path(old_heaps)), heap, bug);
}

static void a_heaps_lower_layer_is_no_heap_of_its_own(void **state)
{
    (void)state;
    const command_result run = check_old_heap("lower", "none");
    assert_int_equal(run.status, 0);
    assert_contains(run.err, formatted("sbrk at %s", address_of(old_heaps, "take_bare")));
}

static void an_old_realloc_is_never_given_null(void **state)
{
    (void)state;
    const command_result run = check_old_heap("realloc", "none");
    assert_int_equal(run.status, 0);
    assert_contains(run.err, formatted("realloc at %s", address_of(old_heaps, "retake")));
    assert_string_equal(run.out, run_emu16("run", image_path(old_heaps), "realloc").out);
}

static void a_result_in_bx_is_understood(void **state)
{
    (void)state;
    const command_result run = check_old_heap("bx", "none");
    assert_int_equal(run.status, 0);
    assert_contains(run.err, formatted("near malloc at %s", address_of(old_heaps, "take_in_bx")));
    assert_contains(run.err,
                    formatted("near realloc at %s", address_of(old_heaps, "retake_in_bx")));
    assert_contains(check_old_heap("bx", "o").err, "0 bytes after the 30-byte block");
}

static void a_second_free_in_line_is_a_double_free(void **state)
{
    (void)state;
    assert_int_equal(check_old_heap("dispose", "none").status, 0);
    const command_result run = check_old_heap("dispose", "d");
    assert_contains(run.err, "double-free: Dispose is given the 10-byte block");
    assert_contains(run.err, "found 1 error");
}

static void a_procedure_that_frees_in_line_still_runs(void **state)
{
    (void)state;
    const command_result run = check_old_heap("counted", "none");
    assert_int_equal(run.status, 0);
    assert_string_equal(run.out, run_emu16("run", image_path(old_heaps), "counted").out);
}

static void a_heaps_code_is_known_even_if_it_runs_before_any_free(void **state)
{
    (void)state;
    const command_result run = check_old_heap("audit", "none");
    assert_int_equal(run.status, 0);
    assert_null(strstr(run.err, "underrun"));
}

static void a_comparison_by_words_may_read_the_byte_after_a_nul(void **state)
{
    (void)state;
    assert_int_equal(check_old_heap("words", "none").status, 0);
    assert_contains(check_old_heap("words", "o").err, "runs 1 byte past the 3-byte block");
}

static void a_caller_gets_back_the_size_that_it_pushed(void **state)
{
    (void)state;
    assert_string_equal(check_old_heap("kept", "none").out, "33");
}

static void a_function_that_leaves_the_heap_alone_is_no_expand(void **state)
{
    (void)state;
    const command_result run = check_old_heap("xpand", "none");
    assert_int_equal(run.status, 0);
    assert_null(strstr(run.err, "_expand"));
}

static void main_is_found_after_start_up_code_that_uses_a_port(void **state)
{
    (void)state;
    /* in al,21h; call main; call exit; main: xor ax,ax; ret; exit: mov ah,4Ch; int 21h */
    static const uint8_t code[] = {0xE4, 0x21, 0xE8, 3,    0,    0xE8, 3,   0,
                                   0x31, 0xC0, 0xC3, 0xB4, 0x4C, 0xCD, 0x21};
    emu16 *m = emu16_create(
        &(emu16_options){.program = scratch_file("port.com", code, sizeof code), .check = true},
        NULL);
    emu16_assert_ok(m, emu16_step(m, 1));
    assert_int_equal(emu16_offset_of(program_current(tracker_of(m))->found_main.address), 0x108);
    emu16_destroy(m);
}

static void a_pool_inside_a_block_is_no_sbrk(void **state)
{
    (void)state;
    const command_result run = check_old_heap("own", "none");
    assert_int_equal(run.status, 0);
    assert_null(strstr(run.err, "sbrk"));
}

static void a_long_size_is_known_even_if_junk_in_its_high_word_is_granted(void **state)
{
    (void)state;
    assert_contains(check_old_heap("far", "none").err,
                    formatted("farrealloc at %s", address_of(old_heaps, "retake_far")));
}

static void a_near_get_mem_counts_only_outside_the_stacks_segment(void **state)
{
    (void)state;
    assert_contains(check_old_heap("getmem", "o").err, "0 bytes after the 20-byte block");
    assert_int_equal(check_old_heap("pool", "o").status, 125);
}

static void a_free_of_dos_blocks_is_recognised(void **state)
{
    (void)state;
    assert_contains(check_old_heap("segments", "none").err,
                    formatted("free at %s", address_of(old_heaps, "give_segment")));
}

static void a_free_of_a_block_that_may_have_been_missed_is_a_note(void **state)
{
    (void)state;
    const command_result run = run_emu16("run", "--check", stripped(image_path(old_heaps)), "u");
    assert_contains(run.err, "note: foreign-free");
    assert_int_equal(run.status, 0);
}

static void a_foreign_free_in_exit_code_is_a_note(void **state)
{
    (void)state;
    const char *program = stripped(stock_image_path("exitcode-dos-s.exe"));
    const command_result run = run_emu16("run", "--check", program);
    assert_int_equal(run.status, 0);
    assert_contains(run.err, "note: foreign-free");
    assert_int_equal(run_emu16("run", "--check", program, "early").status, 123);
}

static void an_emulators_row_of_vectors_is_a_note(void **state)
{
    (void)state;
    for (uint8_t count = 7; count <= 8; count++) {
        const uint8_t code[] = {
            0x31, 0xC0, 0x8E, 0xC0, 0xFA,              /* xor ax,ax; mov es,ax; cli */
            0xBF, 0x50, 0x03, 0xB9, count, 0x00,       /* mov di,4*0D4h; mov cx,count */
            0xB8, 0x00, 0x01, 0xAB, 0x8C,  0xC8, 0xAB, /* mov ax,100h; stosw; mov ax,cs; stosw */
            0xE2, 0xF7, 0xFB, 0xB8, 0x00,  0x4C, 0xCD, 0x21 /* loop; sti; exit */
        };
        const command_result run = run_emu16("run", "--check", "--allocator=none",
                                             scratch_file("row.com", code, sizeof code));
        assert_int_equal(strstr(run.err, "dangling-vector") == NULL, count == 8);
        assert_int_equal(run.status, count == 8 ? 0 : 123);
    }
}

/* The same cases as with a map, on heap16's own heap and on Open Watcom's. */
static void check_corpus(const char *path, ptrdiff_t step)
{
    const char *program = stripped(path);
    for (const corpus_case *c = heap_cases; c->name != NULL; c++) {
        if ((c - heap_cases) % step != 0)
            continue;
        emu16 *m = open_case(program, c->name, NULL);
        emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
        if (emu16_check_totals_of(m).errors != 0)
            fail_msg("the fixed twin of %s has a finding", c->name);
        emu16_destroy(m);
    }
    assert_contains(run_emu16("run", "--check", program, "lost_list", "bug").err, "emu16: leak: ");
}

static void a_dlls_heap_is_recognised_each_time_that_it_is_loaded(void **state)
{
    (void)state;
    static const struct {
        char bug;
        emu16_finding_kind kind;
    } bugs[] = {{'o', EMU16_FOUND_OVERRUN}, {'u', EMU16_FOUND_USE_AFTER_FREE}};
    const char *dll = stripped(image_path("notes.dll"));
    emu16 *m = emu16_create(&(emu16_options){.program = dll, .check = true}, NULL);
    for (size_t i = 0; i < COUNT_OF(bugs); i++) {
        emu16_assert_returns(emu16_call(m, "TAKE_NOTE", EMU16_U16(0)));
        assert_false(emu16_check_totals_of(m).is_blind);
        assert_int_equal(emu16_check_totals_of(m).findings, i);
        emu16_call(m, "TAKE_NOTE", EMU16_U16(bugs[i].bug));
        emu16_finding finding;
        assert_true(emu16_get_finding(m, i, &finding));
        assert_int_equal(finding.kind, bugs[i].kind);
        emu16_assert_ok(m, emu16_unload(m, "NOTES"));
        emu16_assert_ok(m, emu16_load(m, dll, NULL));
    }
    assert_contains(emu16_recognised_heap(m), "in NOTES");
    emu16_destroy(m);
}

static void heap16_is_recognised(void **state)
{
    (void)state;
    check_corpus(image_path("bugs-dos-s.exe"), 1);
    check_corpus(image_path("bugs-dos-l.exe"), 1);
    check_corpus(image_path("bugs-win16-s.exe"), WIN16_STEP);
    check_corpus(image_path("bugs-win16-l.exe"), WIN16_STEP);
}

static void open_watcoms_heap_is_recognised(void **state)
{
    (void)state;
    check_corpus(stock_image_path("stockbugs-dos-s.exe"), 1);
    check_corpus(stock_image_path("stockbugs-dos-h.exe"), 1);
    check_corpus(stock_image_path("stockbugs-win16-m.exe"), WIN16_STEP);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_correct_program_passes_with_its_own_output),
        cmocka_unit_test(each_planted_bug_is_found),
        cmocka_unit_test(the_functions_are_named_and_their_wrappers_are_not),
        cmocka_unit_test(recognition_changes_no_count),
        cmocka_unit_test(a_run_is_the_same_after_a_restore),
        cmocka_unit_test(the_survey_shows_blocks_and_holes),
        cmocka_unit_test(a_trace_is_recorded),
        cmocka_unit_test(a_failed_request_takes_the_programs_own_way_out),
        cmocka_unit_test(what_is_not_understood_ends_with_125),
        cmocka_unit_test(a_pascal_heap_that_was_never_used_is_no_blind_spot),
        cmocka_unit_test(a_free_in_line_ends_with_125_but_other_underruns_are_found),
        cmocka_unit_test(a_programs_own_pool_is_not_taken_for_a_heap),
        cmocka_unit_test(what_a_correct_program_can_do_is_a_note),
        cmocka_unit_test(the_programs_data_past_the_heap_stays_open),
        cmocka_unit_test(a_win16_heap_is_recognised_if_the_symbols_name_no_c_function),
        cmocka_unit_test(a_win16_program_without_malloc_needs_no_option),
        cmocka_unit_test(an_allocator_can_be_given_by_its_address),
        cmocka_unit_test(pascals_shapes_can_be_named),
        cmocka_unit_test(a_heaps_lower_layer_is_no_heap_of_its_own),
        cmocka_unit_test(an_old_realloc_is_never_given_null),
        cmocka_unit_test(a_result_in_bx_is_understood),
        cmocka_unit_test(a_second_free_in_line_is_a_double_free),
        cmocka_unit_test(a_procedure_that_frees_in_line_still_runs),
        cmocka_unit_test(a_heaps_code_is_known_even_if_it_runs_before_any_free),
        cmocka_unit_test(a_comparison_by_words_may_read_the_byte_after_a_nul),
        cmocka_unit_test(a_caller_gets_back_the_size_that_it_pushed),
        cmocka_unit_test(a_function_that_leaves_the_heap_alone_is_no_expand),
        cmocka_unit_test(main_is_found_after_start_up_code_that_uses_a_port),
        cmocka_unit_test(a_pool_inside_a_block_is_no_sbrk),
        cmocka_unit_test(a_long_size_is_known_even_if_junk_in_its_high_word_is_granted),
        cmocka_unit_test(a_near_get_mem_counts_only_outside_the_stacks_segment),
        cmocka_unit_test(a_free_of_dos_blocks_is_recognised),
        cmocka_unit_test(a_free_of_a_block_that_may_have_been_missed_is_a_note),
        cmocka_unit_test(a_foreign_free_in_exit_code_is_a_note),
        cmocka_unit_test(an_emulators_row_of_vectors_is_a_note),
        cmocka_unit_test(a_dlls_heap_is_recognised_each_time_that_it_is_loaded),
        cmocka_unit_test(heap16_is_recognised),
        cmocka_unit_test(open_watcoms_heap_is_recognised),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
