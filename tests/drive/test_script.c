/* Scripts, from the C API and from the command. */
#include <string.h>

#include "emu16/cmocka.h"
#include "support/support.h"

static int make_desk(void **state)
{
    scratch_text("notes.txt", "");
    const emu16_options options = {
        .program = image_path("desk.exe"), .drive = scratch_folder(), .check = true};
    *state = emu16_create(&options, NULL);
    return *state == NULL || emu16_drive(*state, "") != EMU16_OK;
}

static int destroy_desk(void **state)
{
    emu16_destroy(*state);
    return 0;
}

static command_result run_job(const char *job, const char *text)
{
    scratch_text("steps.txt", text);
    return run_emu16("run", "--script", "steps.txt", image_path("desk.exe"), job);
}

static command_result run_script(const char *text)
{
    return run_job(NULL, text);
}

static void a_dialog_can_be_opened_a_hundred_times(void **state)
{
    emu16 *m = *state;
    const unsigned selectors = emu16_selector_count(m);
    const unsigned objects = emu16_object_count(m, EMU16_ALL_OBJECTS);
    for (int i = 0; i < 100; i++) {
        emu16_assert_ok(m, emu16_drive(m, "menu File > Settings"));
        assert_true(emu16_object_count(m, EMU16_ALL_OBJECTS) > objects);
        emu16_assert_ok(m, emu16_drive(m, "press OK"));
    }
    emu16_assert_selectors(m, selectors);
    assert_int_equal(emu16_object_count(m, EMU16_ALL_OBJECTS), objects);
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    emu16_assert_no_findings(m);
}

static void controls_keep_what_the_user_does(void **state)
{
    emu16 *m = *state;
    emu16_assert_ok(m,
                    emu16_drive(m, "menu #1\n press Small\n press large\n key Alt+L\n select red\n"
                                   "focus Name\n type \" Zo\xC3\xAB, 1!x\"\n key Backspace\n"
                                   "expect Zo\xC3\xAB\n key Enter"));
    assert_string_equal(emu16_output(m, 1), " Zo\xEB, 1! loud large color 2\naccepted\n");
}

static void keys_move_through_a_dialog(void **state)
{
    emu16 *m = *state;
    emu16_assert_ok(
        m, emu16_drive(m, "menu Settings\n key Tab\n key Down\n key Tab\n key Space\n press OK\n"
                          "menu Settings\n key Esc\n menu Settings\n key Shift+Tab\n key Enter"));
    assert_string_equal(emu16_output(m, 1),
                        "nobody loud color 1\naccepted\ncancelled\ncancelled\n");
}

static void keys_clicks_and_drawn_text_reach_the_window(void **state)
{
    emu16 *m = *state;
    emu16_assert_ok(m, emu16_drive(m, "key S\n key Ctrl+S\n click 12 34\n expect Ready to"));
    assert_string_equal(emu16_output(m, 1), "control s\n1234");
}

static void waiting_runs_timers(void **state)
{
    emu16 *m = *state;
    emu16_assert_ok(m, emu16_drive(m, "menu Tick\n wait 600\n expect 5 ticks\n wait 110000"));
    emu16_assert_status(m, emu16_drive(m, "close"), EMU16_EXITED);
    assert_int_equal(emu16_exit_code(m), 1006 % 256);
}

static void prompts_are_answered(void **state)
{
    emu16 *m = *state;
    emu16_assert_ok(
        m, emu16_drive(m, "menu Open\n file notes\n right-click 1 1\n menu Open\n cancel\n"
                          "menu Find\n type needle\n press Match Case\n press Find Next\n cancel\n"
                          "menu Ask\n expect Write it?\n press Yes"));
    assert_string_equal(emu16_output(m, 1), "C:\\NOTES.TXT\nno file\nneedle\n");
    assert_string_equal(file_contents(scratch_path("written.txt"), NULL), "");
}

static void a_snapshot_holds_an_open_dialog(void **state)
{
    emu16 *m = *state;
    emu16_assert_ok(m, emu16_drive(m, "menu Settings\n type kept"));
    emu16_snapshot *open = emu16_take_snapshot(m);
    emu16_assert_status(m, emu16_drive(m, "type lost\n cancel\n menu Exit"), EMU16_EXITED);
    emu16_assert_ok(m, emu16_restore(m, open));
    emu16_free_snapshot(open);
    emu16_assert_ok(m, emu16_drive(m, "press OK"));
    assert_contains(emu16_output(m, 1), "kept color 0\n");
}

static void the_program_can_go_on_after_a_wrong_line(void **state)
{
    emu16 *m = *state;
    emu16_assert_status(m, emu16_drive(m, "menu Settings\n press Nothing\n cancel"),
                        EMU16_NOT_FOUND);
    emu16_assert_ok(m, emu16_drive(m, "press OK"));
    assert_contains(emu16_output(m, 1), "accepted");
}

static void a_pasted_no_break_space_is_a_space(void **state)
{
    emu16 *m = *state;
    emu16_assert_ok(m, emu16_drive(m, "menu\u00A0Settings\u00A0\n\u00A0press\u00A0OK"));
    assert_contains(emu16_output(m, 1), "accepted");
}

static void a_wrong_line_gets_its_number_and_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"# note\n\nmenue File", ":3: there is no action \"menue\"; the nearest is \"menu\""},
        {"wait soon", ":1: wait takes a number"},
        {"wait 99999999999999999999", ":1: wait takes a number"},
        {"key Ctrl+", ":1: key takes one key"},
        {"click 1", ":1: click takes two numbers"},
        {"press", ":1: press needs a text"},
        {"type \xE2\x82\xAC", ":1: type has a character that Windows 3.1 lacks"},
        {"wait 1\nmenu Edit > Cut", ":2: there is no menu item \"Edit\"; the menu has: File, Bugs"},
        {"menu File", ":1: name an item of \"File\"; the menu has: Settings, Open,"},
        {"menu Grayed", ":1: the menu item \"Grayed\" is disabled"},
        {"menu Settings\nmenu Exit", ":2: the window in front, \"Settings\", has no menu"},
        {"menu Settings\nselect blue", ":2: no list in \"Settings\" has an item \"blue\""},
        {"menu Ask\nmenu Exit", ":2: \"Question\" is waiting for an answer: press Yes or No"},
        {"menu Find\npress Find Next", ":2: the button \"Find Next\" is disabled"},
        {"menu Open\nfile absent", ":2: the dialog takes no \"absent.txt\""},
        {"expect \x1B[2J", ":1: no window shows \"?[2J\""},
        {"menu Exit\nwait 1", ":2: the program ended before this line"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const command_result result = run_script(cases[i][0]);
        assert_contains(result.err, formatted("emu16: steps.txt%s", cases[i][1]));
        assert_int_equal(result.status, 125);
    }
}

static void a_file_may_be_as_people_save_it(void **state)
{
    (void)state;
    const char *const texts[] = {
        "\xEF\xBB\xBFMENU settings...\r\n\ttype \xC3\xA9 \r\npress &OK\r\n\x1A",
        "menu Settings\rtype \xE9\rpress OK"};
    for (size_t i = 0; i < 2; i++)
        assert_string_equal(run_script(texts[i]).out, "\xE9 color 0\naccepted\n");
}

static void a_failed_allocation_may_cut_a_script_short(void **state)
{
    (void)state;
    const command_result result =
        run_emu16("run", "--fail-alloc", "each", "--script",
                  scratch_text("steps.txt", "menu Find\ncancel"), image_path("desk.exe"));
    assert_contains(result.err, "allocation sites");
    assert_null(strstr(result.err, "steps.txt"));
}

static void a_dos_program_has_no_script(void **state)
{
    (void)state;
    emu16 *m = emu16_create(&(emu16_options){.target = EMU16_TARGET_DOS}, NULL);
    emu16_assert_status(m, emu16_drive(m, "wait 1"), EMU16_BAD_ARGUMENT);
    emu16_destroy(m);
}

static void menus_and_message_boxes_answer_to_keys(void **state)
{
    (void)state;
    command_result result = run_script("key Alt+F\nkey S\nkey Esc\nkey Alt+F\nkey Esc\nkey Alt+Q\n"
                                       "key Alt+F\nmenu Open\ncancel\nkey Alt+F\nkey A\nkey N\n"
                                       "key Alt+Space\nkey C\nexpect Desk\n");
    assert_string_equal(result.out, "cancelled\nno file\n");
    assert_contains(result.err, "steps.txt:15: ");
    result = run_script("key Alt+F\nkey G\n");
    assert_contains(result.err, "steps.txt:2: no enabled menu item has the key \"G\"");
}

static void a_program_that_always_has_a_message_soon_gets_its_turn(void **state)
{
    (void)state;
    emu16 *m = emu16_create(&(emu16_options){.program = image_path("desk.exe"),
                                             .arguments = (const char *const[]){"careless", NULL}},
                            NULL);
    emu16_assert_ok(m, emu16_drive(m, "menu Brush"));
    emu16_assert_objects(m, EMU16_OBJECTS_OF(EMU16_OBJECT_BRUSH), 1);
    assert_true(emu16_get_counts(m).instructions < 2000000);
    emu16_destroy(m);
}

static void a_custom_button_answers_to_the_name_of_its_id(void **state)
{
    (void)state;
    assert_string_equal(run_job("picture", "press Yes").out, "picture\n");
    assert_contains(run_job("picture", "press No").err, "has no button \"No\"; it has: #6\n");
}

static void the_system_menu_is_there_without_being_asked_for(void **state)
{
    emu16 *m = *state;
    emu16_assert_status(m, emu16_drive(m, "menu Maximize\n menu Close"), EMU16_EXITED);
    emu16_assert_no_findings(m);
}

static void assert_prints(const char *job, const char *script, const char *out)
{
    const command_result result = run_job(job, script);
    assert_null(strstr(result.err, "emu16:"));
    assert_string_equal(result.out, out);
    assert_int_equal(result.status, 0);
}

static void posted_messages_do_not_keep_the_user_out(void **state)
{
    (void)state;
    assert_prints("busy", "", " closed");
    assert_prints("busy", "expect faint\ntype aBc\nmenu Dialog\npress Cancel", "aBc2 closed");
    assert_prints("busy", "menu Box\nwait 400\npress No", "...7 closed");
}

static void timers_fire_behind_a_prompt(void **state)
{
    (void)state;
    assert_prints("habits", "menu Box\nwait 600\nexpect Outer\npress No", ".....7 closed");
    assert_prints("habits", "menu Box\nwait 250", "..6 closed");
    assert_prints("nag", "menu Box\nwait 600\nexpect Inner\npress Retry\nexpect Outer\npress No",
                  ".47 closed");
}

static void a_name_needs_neither_its_case_nor_its_shortcut(void **state)
{
    (void)state;
    assert_prints("habits", "menu \u00F6FFNEN\nmenu Right", "12 closed");
}

static void text_is_expected_as_it_is_shown(void **state)
{
    (void)state;
    assert_prints("habits",
                  "expect Cut & paste\nexpect A&B\nexpect R&D\nexpect faint\nexpect pale\n"
                  "menu Box\nexpect Yes\nexpect No",
                  "6 closed");
    assert_contains(run_job("habits", "expect paler").err, "no window shows");
    assert_contains(run_job("habits", "menu Box\nexpect Cancel").err, "no window shows");
}

static void a_key_gives_the_character_that_names_it(void **state)
{
    (void)state;
    assert_prints("habits", "key A\nkey a\nkey Shift+a\nkey !", "AaA! closed");
}

static void an_edit_control_has_the_older_clipboard_keys(void **state)
{
    (void)state;
    assert_prints(NULL, "menu Settings\nkey Ctrl+Insert\nkey End\nkey Shift+Insert\npress OK",
                  "nobodynobody color 0\naccepted\n");
    assert_prints(NULL, "menu Settings\nkey Shift+Delete\ntype a\nkey Shift+Insert\npress OK",
                  "anobody color 0\naccepted\n");
    assert_prints(NULL,
                  "menu Settings\ntype a\nkey Alt+Backspace\nexpect nobody\nkey Ctrl+Z\npress OK",
                  "a color 0\naccepted\n");
}

static void a_question_at_the_scripts_close_gets_no_and_then_yes(void **state)
{
    (void)state;
    const char *const scripts[] = {"close", "menu Close", "key Alt+F4", "close\nexpect Quit?"};
    for (size_t i = 0; i < COUNT_OF(scripts); i++)
        assert_string_equal(run_job("confirm", scripts[i]).err, "Desk: Quit?\nDesk: Quit?\n");
}

#define desk_test(function) cmocka_unit_test_setup_teardown(function, make_desk, destroy_desk)

int main(void)
{
    const struct CMUnitTest tests[] = {
        desk_test(a_dialog_can_be_opened_a_hundred_times),
        desk_test(controls_keep_what_the_user_does),
        desk_test(keys_move_through_a_dialog),
        desk_test(keys_clicks_and_drawn_text_reach_the_window),
        desk_test(waiting_runs_timers),
        desk_test(prompts_are_answered),
        desk_test(a_snapshot_holds_an_open_dialog),
        desk_test(the_program_can_go_on_after_a_wrong_line),
        desk_test(the_system_menu_is_there_without_being_asked_for),
        desk_test(a_pasted_no_break_space_is_a_space),
        cmocka_unit_test(a_wrong_line_gets_its_number_and_cause),
        cmocka_unit_test(a_file_may_be_as_people_save_it),
        cmocka_unit_test(a_failed_allocation_may_cut_a_script_short),
        cmocka_unit_test(a_dos_program_has_no_script),
        cmocka_unit_test(menus_and_message_boxes_answer_to_keys),
        cmocka_unit_test(a_program_that_always_has_a_message_soon_gets_its_turn),
        cmocka_unit_test(a_custom_button_answers_to_the_name_of_its_id),
        cmocka_unit_test(posted_messages_do_not_keep_the_user_out),
        cmocka_unit_test(timers_fire_behind_a_prompt),
        cmocka_unit_test(a_name_needs_neither_its_case_nor_its_shortcut),
        cmocka_unit_test(text_is_expected_as_it_is_shown),
        cmocka_unit_test(a_key_gives_the_character_that_names_it),
        cmocka_unit_test(an_edit_control_has_the_older_clipboard_keys),
        cmocka_unit_test(a_question_at_the_scripts_close_gets_no_and_then_yes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
