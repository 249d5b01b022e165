#include "inspect/survey.h"
#include "support/corpus.h"
#include "support/rows.h"

#define VERSION_1 FIXTURES_DIR "/dumps/version1.dump"

static emu16 *open_dump(const char *path)
{
    emu16_error error;
    emu16 *m = emu16_open_dump(path, &error);
    if (m == NULL)
        fail_msg("%s", error.message);
    return m;
}

/* That file is never to be made again: it stands for those that users have kept. */
static void a_version_1_dump_opens(void **state)
{
    (void)state;
    emu16 *m = open_dump(VERSION_1);
    assert_contains(emu16_dump_note(m), "0 bytes after the 9-byte block");
    assert_int_equal(emu16_target_of(m), EMU16_TARGET_DOS);
    assert_int_equal(emu16_model_of(m), 's');
    emu16_far frames[8];
    assert_int_equal(emu16_backtrace(m, frames, 8), 3);
    const emu16_location place = emu16_locate(m, frames[0]);
    assert_string_equal(place.symbol.name, "main");
    assert_contains(place.file, "cdecl.c");
    emu16_instruction guilty;
    emu16_assert_ok(m, emu16_disassemble(m, frames[0], &guilty));
    assert_contains(guilty.text, "+ 9], 1");
    uint16_t used = 0;
    emu16_assert_ok(m, emu16_read_variable(m, "used", &used, sizeof used));
    assert_int_equal(used, 11);
    emu16_assert_heap_intact(m);

    emu16_assert_status(m, emu16_run(m), EMU16_BAD_ARGUMENT);
    assert_contains(emu16_last_error(m)->message, "not run");
    assert_int_equal(emu16_call(m, "main").status, EMU16_BAD_ARGUMENT);
    emu16_destroy(m);
}

typedef struct moment {
    emu16 *machine;
    emu16_registers registers;
    emu16_survey survey;
} moment;

static void note_moment(void *context, const emu16_finding *finding)
{
    (void)finding;
    moment *first = context;
    first->registers = emu16_get_registers(first->machine);
    emu16_assert_ok(first->machine, emu16_take_survey(first->machine, &first->survey));
}

static const char *const images[] = {"bugs-dos-l.exe", "bugs-win16-s.exe"};

static void a_dump_holds_the_first_finding_and_the_run_goes_on(void **state)
{
    const char *image = *state;
    emu16 *m = open_case(image_path(image), "use_after_free", "bug");
    moment first = {.machine = m};
    const emu16_check_options options = {.dump = scratch_path("first.dump")};
    const emu16_observer observer = {.finding = note_moment, .context = &first};
    emu16_assert_ok(m, emu16_add_observer(m, &observer));
    emu16_assert_ok(m, emu16_configure_checker(m, &options));
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    const emu16_finding finding = emu16_assert_finding(m, EMU16_FOUND_USE_AFTER_FREE, NULL);

    emu16 *dump = open_dump(options.dump);
    const emu16_registers registers = emu16_get_registers(dump);
    assert_memory_equal(&registers, &first.registers, sizeof registers);
    emu16_far frames[EMU16_MAX_FRAMES];
    assert_int_equal(emu16_backtrace(dump, frames, EMU16_MAX_FRAMES), finding.where.count);
    assert_int_equal(frames[0], finding.where.frames[0].address);
    assert_int_equal(emu16_locate(dump, frames[0]).line, finding.where.frames[0].line);
    emu16_survey survey;
    emu16_assert_ok(dump, emu16_take_survey(dump, &survey));
    assert_int_equal(survey.segment_count, first.survey.segment_count);
    assert_int_equal(survey.block_count, first.survey.block_count);
    assert_non_null(survey_owner_of(&survey, survey.blocks[0].address).block);
    assert_int_equal(emu16_set_hostile(dump, true), EMU16_BAD_ARGUMENT);
    emu16_free_survey(&survey);
    emu16_free_survey(&first.survey);
    emu16_destroy(dump);
    emu16_destroy(m);
}

static const char *refusal_of(const char *bytes, size_t size)
{
    emu16_error error;
    assert_null(emu16_open_dump(scratch_file("bad.dump", bytes, size), &error));
    assert_int_equal(error.code, EMU16_BAD_FILE);
    return formatted("%s", error.message);
}

static void bad_dumps_are_refused_with_the_cause(void **state)
{
    (void)state;
    size_t size;
    const char *whole = file_contents(VERSION_1, &size);
    for (size_t kept = 8; kept < size; kept += kept < 64 ? 7 : 997)
        assert_contains(refusal_of(whole, kept), "cut short");
    assert_contains(refusal_of("MZ", 2), "not a dump");

    char *changed = malloc(size);
    assert_non_null(changed);
    memcpy(changed, whole, size);
    changed[8] = 3;
    assert_contains(refusal_of(changed, size), "version 3, and this emu16 reads up to version 2");
    changed[8] = 1;
    char *tag = memmem(changed, size, "SEGS", 4);
    tag[8] = 99;
    assert_contains(refusal_of(changed, size), "its SEGS section is wrong");
    /* A section that a later release adds is passed over. */
    tag[0] = 'X';
    emu16_destroy(open_dump(scratch_file("later.dump", changed, size)));
    free(changed);
}

static void the_debugger_opens_a_dump(void **state)
{
    (void)state;
    run_emu16("run", "--dump", "core", image_path("bugs-win16-s.exe"), "overrun_by_kernel", "bug");
    const command_result run =
        run_emu16_with_input("bt\nsegments\nblocks\ndisassemble\ncontinue\n", "debug", "core");
    assert_contains(run.out, "after the 5-byte local block");
    assert_contains(strstr(run.out, "(emu16) bt"), "lstrcpy");
    assert_contains(run.out, "selectors in use");
    assert_contains(run.out, "used   local");
    assert_contains(run.out, "a dump can be inspected, but not run");
}

static void a_dump_keeps_the_damage_to_the_chain_of_segments(void **state)
{
    (void)state;
    emu16 *m = emu16_create(&(emu16_options){.heap = "fast"}, NULL);
    const emu16_far block = emu16_assert_not_null(emu16_call(m, "malloc", EMU16_U16(100)));
    emu16_assert_ok(m, emu16_write(m, emu16_make_far(emu16_segment_of(block) - 1, 0), "?", 1));
    const char *failure = emu16_expect_heap_intact(m);
    assert_non_null(failure);
    emu16_assert_ok(m, emu16_write_dump(m, scratch_path("damaged.dump"), NULL));

    emu16 *dump = open_dump(scratch_path("damaged.dump"));
    assert_string_equal(emu16_expect_heap_intact(dump), failure);
    assert_int_equal(emu16_load(dump, image_path(images[0]), NULL), EMU16_BAD_ARGUMENT);
    emu16_destroy(dump);
    emu16_destroy(m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dump_keeps_the_damage_to_the_chain_of_segments),
        cmocka_unit_test(a_version_1_dump_opens),
        cmocka_unit_test(bad_dumps_are_refused_with_the_cause),
        cmocka_unit_test(the_debugger_opens_a_dump),
    };
    add_string_rows(a_dump_holds_the_first_finding_and_the_run_goes_on, images);
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows();
}
