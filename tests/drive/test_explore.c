/* --explore, on a program whose menu is full of mistakes. */
#include <jansson.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "support/support.h"

static command_result explored;

static int explore(void **state)
{
    (void)state;
    explored = run_emu16("run", "--explore", "--sarif", "explored.sarif", "--source-root",
                         SOURCE_DIR, image_path("desk.exe"));
    return 0;
}

/* The script that is printed after `heading`. */
static const char *script_after(const char *heading)
{
    assert_contains(explored.err, heading);
    const char *start =
        strchr(strstr(strstr(explored.err, heading), "this script repeats it"), '\n');
    return scratch_file("repeat.txt", start, (size_t)(strstr(start, "\n\n") - start));
}

static void each_kind_of_mistake_is_named(void **state)
{
    (void)state;
    assert_int_equal(explored.status, 123);
    assert_contains(explored.err,
                    "\"menu Bugs > Brush\" holds more each time\n  1 more: brush, from obey at");
    assert_contains(
        explored.err,
        "\"menu Bugs > Block\" holds more each time\n  1 more: global block, by 64 bytes");
    assert_contains(explored.err,
                    "\"menu File > Settings; press More\" holds more each time\n  1 more: pen");
    assert_contains(explored.err,
                    "\"menu Bugs > Unlock; menu Bugs > Locked\" holds more each time");
    assert_contains(explored.err, "\"menu Bugs > Fault\" faults\nnull-pointer");
    assert_contains(explored.err, "\"right-click 20 20; menu Settings; press More\" holds");
    assert_contains(explored.err, "\"menu Bugs > Hang\" hangs");
    assert_contains(explored.err, "\"menu Bugs > Modem\" could not be tried: USER.CloseComm");
}

static void nothing_else_is_blamed(void **state)
{
    (void)state;
    assert_null(strstr(explored.err, "Cache"));
    assert_contains(explored.err, ": 1 faulted, 1 hung, 5 grew, 3 disabled, 1 unsupported\n");
}

static void files_and_streams_stay_untouched(void **state)
{
    (void)state;
    assert_string_equal(explored.out, "");
    assert_int_not_equal(access(scratch_path("written.txt"), F_OK), 0);
}

static void the_printed_script_repeats_the_mistake(void **state)
{
    (void)state;
    command_result result =
        run_emu16("run", "--script", script_after("Fault\" faults"), image_path("desk.exe"));
    assert_contains(result.err, "null selector");
    result = run_emu16("run", "--check", "--script", script_after("Block\" holds"),
                       image_path("desk.exe"));
    assert_contains(result.err, "leak: ");
    assert_int_equal(result.status, 123);
}

static void a_program_that_is_one_dialog_is_explored(void **state)
{
    (void)state;
    const command_result result = run_emu16("run", "--explore", image_path("desk.exe"), "dialog");
    assert_contains(result.err, "\"press More\" holds more each time");
    assert_contains(result.err, "explored 7 commands: 0 faulted, 0 hung, 1 grew");
}

static void a_custom_control_is_pressed_if_it_is_a_tab_stop(void **state)
{
    (void)state;
    const command_result result = run_emu16("run", "--explore", image_path("desk.exe"), "picture");
    assert_contains(result.err, "\"press #6\" holds more each time");
    assert_contains(result.err, "explored 2 commands:");
}

/* The backtrace of the first thing that a command holds more of. */
static const char *first_growth(const char *report, const char *command, const char *what)
{
    const char *heading = formatted("\"%s\" holds more each time\n  1 more: %s", command, what);
    assert_contains(report, heading);
    const char *start = strstr(report, heading) + strlen(heading);
    const char *next = strstr(start, "1 more");
    return next != NULL ? formatted("%.*s", (int)(next - start), start) : start;
}

static void growth_is_put_down_to_its_own_command_and_caller(void **state)
{
    (void)state;
    const char *report = run_emu16("run", "--explore", image_path("desk.exe"), "wrappers").err;
    assert_contains(first_growth(report, "menu File > Settings", "global block"),
                    "lose_at_ten_sites");
    assert_contains(first_growth(report, "menu Bugs > Cache", "pen"), "lose_pen");
    assert_null(strstr(report, "Settings; press OK\" holds"));
}

static void the_sarif_log_has_each_bad_command_at_its_line(void **state)
{
    (void)state;
    json_t *log = json_load_file(scratch_path("explored.sarif"), 0, NULL);
    json_t *results;
    assert_int_equal(json_unpack(log, "{s:[{s:o}]}", "runs", "results", &results), 0);
    char rules[200] = "";
    for (size_t i = 0; i < json_array_size(results); i++) {
        const char *rule;
        const char *message;
        const char *line;
        assert_int_equal(json_unpack(json_array_get(results, i),
                                     "{s:s, s:{s:s}, s:[{s:{s:{s:{s:s}}}}]}", "ruleId", &rule,
                                     "message", "text", &message, "locations", "physicalLocation",
                                     "region", "snippet", "text", &line),
                         0);
        if (strstr(message, "Bugs > Brush") != NULL)
            assert_string_equal(line, "CreateSolidBrush(0);");
        (void)snprintf(rules + strlen(rules), sizeof rules - strlen(rules), "%s ", rule);
    }
    /* Two commands leak the pen, at one site. */
    assert_string_equal(rules, "growth growth null-pointer hang growth growth ");
    json_decref(log);
}

static void a_right_click_is_tried_though_it_opens_no_menu(void **state)
{
    (void)state;
    const command_result result = run_emu16("run", "--explore", image_path("desk.exe"), "habits");
    assert_contains(result.err, "\"right-click 20 20\" holds more each time\n  1 more: region");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_mistake_is_named),
        cmocka_unit_test(nothing_else_is_blamed),
        cmocka_unit_test(files_and_streams_stay_untouched),
        cmocka_unit_test(the_printed_script_repeats_the_mistake),
        cmocka_unit_test(a_program_that_is_one_dialog_is_explored),
        cmocka_unit_test(a_custom_control_is_pressed_if_it_is_a_tab_stop),
        cmocka_unit_test(growth_is_put_down_to_its_own_command_and_caller),
        cmocka_unit_test(the_sarif_log_has_each_bad_command_at_its_line),
        cmocka_unit_test(a_right_click_is_tried_though_it_opens_no_menu),
    };
    return cmocka_run_group_tests(tests, explore, NULL);
}
