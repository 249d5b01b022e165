/* USER with no script: the order of messages, what its functions return, and closing a program. */
#include <string.h>
#include <sys/stat.h>

#include "api_calls.h"
#include "base/bytes.h"
#include "emu16/drive.h"
#include "ne_writer.h"
#include "os/win16/user/api.h"

static command_result run_job(const char *job)
{
    scratch_copy("desk.exe", image_path("desk.exe"));
    return run_emu16("run", "desk.exe", job);
}

static emu16 *desk(const char *job)
{
    return machine(.program = image_path("desk.exe"), .arguments = ARGUMENTS(job), .check = true);
}

static void messages_come_in_windows_order(void **state)
{
    (void)state;
    const char *script = scratch_text("order.txt", "key M");
    assert_string_equal(
        run_emu16("run", "--script", script, image_path("desk.exe"), "order").out,
        "create GETMINMAXINFO NCCREATE NCCALCSIZE CREATE\n"
        "show SHOWWINDOW WINDOWPOSCHANGING ACTIVATEAPP NCACTIVATE ACTIVATE SETFOCUS "
        "WINDOWPOSCHANGED SIZE MOVE\n"
        "size WINDOWPOSCHANGING GETMINMAXINFO NCCALCSIZE WINDOWPOSCHANGED MOVE SIZE\n"
        "maximize GETMINMAXINFO WINDOWPOSCHANGING GETMINMAXINFO NCCALCSIZE WINDOWPOSCHANGED MOVE "
        "SIZE\n"
        "restore WINDOWPOSCHANGING GETMINMAXINFO NCCALCSIZE WINDOWPOSCHANGED MOVE SIZE\n"
        "child child:NCCREATE child:NCCALCSIZE child:CREATE child:SIZE child:MOVE PARENTNOTIFY "
        "child:SHOWWINDOW child:WINDOWPOSCHANGING child:WINDOWPOSCHANGED\n"
        "move child:WINDOWPOSCHANGING child:NCCALCSIZE child:WINDOWPOSCHANGED child:MOVE "
        "child:SIZE\n"
        "popup popup:NCCREATE popup:NCCALCSIZE popup:CREATE popup:SIZE popup:MOVE popup:SHOWWINDOW "
        "popup:WINDOWPOSCHANGING NCACTIVATE ACTIVATE popup:NCACTIVATE popup:ACTIVATE KILLFOCUS "
        "popup:SETFOCUS popup:WINDOWPOSCHANGED\n"
        "activate popup:NCACTIVATE popup:ACTIVATE NCACTIVATE ACTIVATE popup:KILLFOCUS SETFOCUS\n"
        "destroy popup:WINDOWPOSCHANGING popup:WINDOWPOSCHANGED popup:DESTROY popup:NCDESTROY\n"
        "menu SYSCOMMAND INITMENU MENUSELECT INITMENUPOPUP MENUSELECT MENUSELECT COMMAND\n"
        "dialog CANCELMODE KILLFOCUS ENABLE dialog:INITDIALOG NCACTIVATE ACTIVATE "
        "dialog:NCACTIVATE dialog:ACTIVATE dialog:COMMAND ENABLE dialog:SETFOCUS "
        "dialog:WINDOWPOSCHANGING dialog:NCACTIVATE dialog:ACTIVATE NCACTIVATE ACTIVATE "
        "dialog:KILLFOCUS SETFOCUS dialog:DESTROY dialog:NCDESTROY\n"
        "focus KILLFOCUS child:SETFOCUS\n"
        "close SYSCOMMAND CLOSE WINDOWPOSCHANGING WINDOWPOSCHANGED NCACTIVATE ACTIVATE ACTIVATEAPP "
        "child:KILLFOCUS DESTROY child:DESTROY child:NCDESTROY NCDESTROY\n");
}

static void the_functions_pass_the_guests_checks(void **state)
{
    (void)state;
    assert_string_equal(run_job("checks").out, "checked\n");
    const command_result checked = run_emu16("run", "--check", image_path("desk.exe"), "checks");
    assert_string_equal(checked.err, "");
    assert_int_equal(checked.status, 0);
}

static void the_functions_do_what_the_sdk_says(void **state)
{
    (void)state;
    assert_int_equal(mkdir(scratch_path("list"), 0700), 0);
    scratch_text("list/a.txt", "");
    scratch_text("list/b.doc", "");
    const command_result checked = run_emu16("run", "--check", image_path("desk.exe"), "sdk");
    assert_string_equal(checked.out, "checked\n");
    assert_string_equal(checked.err, "");
}

static void gdi_walks_a_metafile_and_the_brushes(void **state)
{
    (void)state;
    assert_string_equal(run_job("walks").out, "531 1051 brushes 0\n");
}

static void an_idle_program_is_closed_and_leaves_nothing(void **state)
{
    (void)state;
    const char *const *jobs = ARGUMENTS("", "poll");
    for (; *jobs != NULL; jobs++) {
        emu16 *m = desk(*jobs);
        assert_int_equal(run_to_exit(m), 0);
        emu16_assert_no_findings(m);
        assert_int_equal(emu16_object_count(m, EMU16_ALL_OBJECTS), 0);
    }
}

static void the_console_reaches_the_standard_streams(void **state)
{
    (void)state;
    const command_result result =
        run_emu16_with_input("a", "run", image_path("desk.exe"), "console");
    assert_string_equal(result.out, "b");
    assert_int_equal(result.status, 0);
}

static void timers_get_a_second_before_the_close(void **state)
{
    (void)state;
    assert_int_equal(run_to_exit(desk("timer")), 1000 / 110);
}

static void a_dialog_is_cancelled_or_else_accepted(void **state)
{
    (void)state;
    assert_int_equal(run_to_exit(desk("dialog")), 2);
    assert_int_equal(run_to_exit(desk("nocancel")), 1);
}

static void a_question_at_the_close_gets_no_and_then_yes(void **state)
{
    (void)state;
    const command_result result = run_job("confirm");
    assert_string_equal(result.err, "Desk: Quit?\nDesk: Quit?\n");
    assert_int_equal(result.status, 0);
}

static void a_question_that_keeps_coming_back_is_refused(void **state)
{
    (void)state;
    assert_int_equal(run_to_exit(desk("retry")), 10);
}

static void a_program_that_will_not_close_is_named(void **state)
{
    (void)state;
    command_result result = run_job("stubborn");
    assert_contains(result.err, "does not close when asked, so it is destroyed: Desk");
    assert_int_equal(result.status, 0);
    result = run_job("endless");
    assert_contains(result.err, "waits for a user at \"Settings\"");
    assert_int_equal(result.status, 125);
}

static void a_splash_screen_is_waited_for(void **state)
{
    (void)state;
    assert_int_equal(run_job("splash").status, 0);
    assert_contains(run_job("longsplash").err, "waits for a user");
    emu16 *m = desk("splash");
    emu16_assert_ok(m, emu16_drive(m, "menu Settings\n press OK"));
    assert_contains(emu16_output(m, 1), "accepted");
}

static void a_run_with_windows_can_be_saved_at_any_instruction(void **state)
{
    (void)state;
    emu16 *m = machine(.program = image_path("desk.exe"), .arguments = ARGUMENTS("nocancel"));
    uint64_t end = 0;
    do {
        emu16_snapshot *here = emu16_take_snapshot(m);
        assert_int_equal(run_to_exit(m), 1);
        end = end != 0 ? end : emu16_get_counts(m).instructions;
        assert_int_equal(emu16_get_counts(m).instructions, end);
        emu16_assert_ok(m, emu16_restore(m, here));
        emu16_free_snapshot(here);
    } while (emu16_step(m, 7) == EMU16_OK);
    assert_int_equal(emu16_get_counts(m).instructions, end);
}

static void a_second_task_can_register_the_same_classes(void **state)
{
    (void)state;
    emu16 *m = desk("timer");
    const int ticks = run_to_exit(m);
    emu16_assert_ok(m, emu16_load(m, image_path("desk.exe"), ARGUMENTS("timer")));
    assert_int_equal(run_to_exit(m), ticks);
}

/* A DLL with a menu, a dialog that has that menu and a button, and an accelerator for Close. */
static uint32_t load_resources(emu16 *m)
{
    enum {
        TABLE_AT = 0x200,
        DATA_AT = 0x300
    };
#define RESOURCE(type, at, size)                                                                   \
    WORD(type), WORD(1), 0, 0, 0, 0, WORD(DATA_AT + (at)), WORD(size), WORD(0), WORD(0x8001), 0,   \
        0, 0, 0
    const piece table = BYTES(WORD(0), RESOURCE(0x8004, 0, 10), RESOURCE(0x8009, 10, 5),
                              RESOURCE(0x8005, 15, 37), WORD(0));
    static const char data[] = "\0\0\0\0\x80\0\5\0M\0"
                               "\x81Q\0\x60\xF0"
                               "\0\0\xC8\x80\1\0\0\0\0\x10\0\x10\0\xFF\1\0\0T\0"
                               "\0\0\0\0\4\0\4\0\7\0\0\0\0\x50\x80"
                               "B\0";
    ne_bytes file = ne_build(&(ne_plan){
        .name = "RES", .flags = 0x8000, .segments = {{.size = 16, .data = BYTES(0xB0, 1, 0xCB)}}});
    memcpy(file.bytes + TABLE_AT, table.bytes, table.size);
    memcpy(file.bytes + DATA_AT, data, sizeof data);
    store16(file.bytes + NE_HEADER_AT + 0x24, TABLE_AT - NE_HEADER_AT);
    scratch_file("RES.DLL", file.bytes, DATA_AT + sizeof data);
    return api(m, "LoadLibrary", guest_text(m, "RES"));
}

static void dialogs_menus_and_accelerators_come_from_resources(void **state)
{
    (void)state;
    emu16 *m = machine(.drive = scratch_folder());
    const uint32_t library = load_resources(m);
    const emu16_far out = guest_buffer(m);
    const uint32_t dialog = api(m, "CreateDialog", library, 1, 0, 0);
    assert_int_equal(api(m, "GetMenuItemID", api(m, "GetMenu", dialog), 0), 5);
    assert_int_equal(api(m, "GetDlgItemText", dialog, 7, out, 10), 1);
    assert_string_equal(text_at(m, out), "B");
    assert_int_equal(api(m, "DialogBox", library, 2, 0, 0), 0xFFFF);

    const uint32_t table = api(m, "LoadAccelerators", library, 1);
    assert_int_equal(api(m, "LoadAccelerators", library, 1), table);
    assert_false(
        api(m, "TranslateAccelerator", dialog, table, guest_words(m, 0, WM_KEYDOWN, 'P', 0, 0)));
    assert_true(
        api(m, "TranslateAccelerator", dialog, table, guest_words(m, 0, WM_KEYDOWN, 'Q', 0, 0)));
    assert_true(api(m, "PeekMessage", out, 0, 0, 0, 1));
    assert_words(m, out, (int16_t)dialog, WM_COMMAND, IDCANCEL);
}

static void a_class_menu_can_be_changed_for_later_windows(void **state)
{
    (void)state;
    enum {
        GCL_MENUNAME = -8
    };
    emu16 *m = machine(.drive = scratch_folder());
    const uint32_t library = load_resources(m);
    const emu16_far name = guest_text(m, "Plain");
    const emu16_far procedure =
        api(m, "GetProcAddress", api(m, "GetModuleHandle", guest_text(m, "USER")),
            guest_text(m, "DefWindowProc"));
    assert_true(
        api(m, "RegisterClass",
            guest_words(m, 0, (int16_t)procedure, (int16_t)(procedure >> 16), 0, 0,
                        (int16_t)library, 0, 0, 0, 0, 0, (int16_t)name, (int16_t)(name >> 16))));
    for (uint32_t i = 0; i < 3; i++) {
        const uint32_t made = api(m, "CreateWindow", name, 0, 0, 0, 0, 100, 50, 0, 0, library, 0);
        assert_int_equal(api(m, "GetMenu", made) != 0, i == 1);
        api(m, "SetClassLong", made, GCL_MENUNAME, i == 0);
    }
}

/* The host stands in for a program that passes bad handles and templates. */
static void bad_arguments_fail_cleanly(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const uint32_t menu = api(m, "CreateMenu", 0);
    assert_true(api(m, "AppendMenu", menu, MF_POPUP, menu, 0));
    assert_int_equal(api(m, "GetMenuState", menu, 5, 0), 0xFFFF);
    assert_int_equal(api(m, "DestroyWindow", menu), 0);
    assert_true(api(m, "DestroyMenu", menu));
    assert_int_equal(api(m, "DestroyWindow", api(m, "GetDesktopWindow", 0)), 0);

    const uint16_t block = global_alloc(m, FIXED, 4096);
    uint8_t bytes[4096];
    for (uint32_t seed = 1, round = 0; round < 300; round++) {
        for (size_t i = 0; i < sizeof bytes; i++) {
            (void)next_random(&seed);
            bytes[i] = i < 4 || (seed >> 28) < 6 ? 0 : (uint8_t)(seed >> 16);
        }
        const emu16_far start = emu16_make_far(block, 0);
        emu16_assert_ok(m, emu16_write(m, start, bytes, sizeof bytes));
        const uint32_t loaded = api(m, "LoadMenuIndirect", start);
        const uint32_t dialog = api(m, "CreateDialogIndirect", 0, start, 0, 0);
        assert_int_equal(api(m, "DestroyMenu", loaded), loaded != 0);
        assert_int_equal(api(m, "DestroyWindow", dialog), dialog != 0);
        assert_int_equal(emu16_object_count(m, EMU16_ALL_OBJECTS), 0);
    }
}

static uint32_t make_window(emu16 *m, uint32_t style, uint32_t parent)
{
    return api(m, "CreateWindow", guest_text(m, "static"), 0, style, 0, 0, 100, 50, parent, 0, 0,
               0);
}

static void the_default_procedures_take_every_message(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const emu16_far zeros = guest_buffer(m);
    for (unsigned message = 0; message < WM_USER; message++) {
        const uint32_t frame = make_window(m, 0, 0);
        api(m, "DefFrameProc", frame, 0, message, 0, zeros);
        api(m, "DefMDIChildProc", frame, message, 0, zeros);
        api(m, "DestroyWindow", frame);
        emu16_assert_ok(m, emu16_write(m, zeros, (const char[64]){0}, 64));
    }
    emu16_assert_objects(m, EMU16_ALL_OBJECTS, 0);
}

static void no_window_within_a_disabled_one_gets_the_focus(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const uint32_t parent = make_window(m, WS_VISIBLE, 0);
    const uint32_t child = make_window(m, WS_CHILD | WS_VISIBLE, parent);
    api(m, "EnableWindow", parent, false);
    api(m, "SetFocus", child);
    assert_int_equal(api(m, "GetFocus", 0), 0);
    api(m, "EnableWindow", parent, true);
    api(m, "SetFocus", child);
    assert_int_equal(api(m, "GetFocus", 0), child);
}

static void menus_that_share_their_popups_are_searched_at_once(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    uint32_t menu = api(m, "CreateMenu", 0);
    for (int depth = 0; depth < 64; depth++) {
        const uint32_t outer = api(m, "CreateMenu", 0);
        api(m, "AppendMenu", outer, MF_POPUP, menu, 0);
        api(m, "AppendMenu", outer, MF_POPUP, menu, 0);
        menu = outer;
    }
    assert_int_equal(api(m, "GetMenuState", menu, 5, 0), 0xFFFF);
}

static void scrolling_tells_what_it_has_laid_bare(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const emu16_far out = guest_buffer(m);
    api(m, "ScrollWindowEx", make_window(m, WS_POPUP | WS_VISIBLE, 0), 0, -10, 0, 0, 0, out, 0);
    assert_words(m, out, 0, 40, 100, 50);
}

static void the_systems_settings_and_colours_can_be_changed(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const emu16_far out = guest_buffer(m);
    assert_true(api(m, "SystemParametersInfo", 15, 600, 0, 0));
    assert_true(api(m, "SystemParametersInfo", 14, 0, out, 0));
    assert_words(m, out, 600);
    assert_false(api(m, "SystemParametersInfo", 48, 0, out, 0));
    api(m, "SetSysColors", 2, guest_words(m, 5, 999), guest_words(m, 0x0201, 3, 0, 0));
    assert_int_equal(api(m, "GetSysColor", 5), 0x030201);
}

static void exit_windows_ends_the_task(void **state)
{
    (void)state;
    emu16 *m = desk("");
    emu16_assert_ok(m, emu16_drive(m, ""));
    emu16_assert_status(m, emu16_call(m, "ExitWindows", EMU16_U32(0), EMU16_U16(0)).status,
                        EMU16_EXITED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_come_in_windows_order),
        cmocka_unit_test(the_functions_pass_the_guests_checks),
        cmocka_unit_test(the_functions_do_what_the_sdk_says),
        cmocka_unit_test(gdi_walks_a_metafile_and_the_brushes),
        cmocka_unit_test(an_idle_program_is_closed_and_leaves_nothing),
        cmocka_unit_test(the_console_reaches_the_standard_streams),
        cmocka_unit_test(timers_get_a_second_before_the_close),
        cmocka_unit_test(a_dialog_is_cancelled_or_else_accepted),
        cmocka_unit_test(a_question_at_the_close_gets_no_and_then_yes),
        cmocka_unit_test(a_question_that_keeps_coming_back_is_refused),
        cmocka_unit_test(a_program_that_will_not_close_is_named),
        cmocka_unit_test(a_splash_screen_is_waited_for),
        cmocka_unit_test(a_run_with_windows_can_be_saved_at_any_instruction),
        cmocka_unit_test(a_second_task_can_register_the_same_classes),
        cmocka_unit_test(dialogs_menus_and_accelerators_come_from_resources),
        cmocka_unit_test(a_class_menu_can_be_changed_for_later_windows),
        cmocka_unit_test(bad_arguments_fail_cleanly),
        cmocka_unit_test(the_default_procedures_take_every_message),
        cmocka_unit_test(no_window_within_a_disabled_one_gets_the_focus),
        cmocka_unit_test(menus_that_share_their_popups_are_searched_at_once),
        cmocka_unit_test(scrolling_tells_what_it_has_laid_bare),
        cmocka_unit_test(the_systems_settings_and_colours_can_be_changed),
        cmocka_unit_test(exit_windows_ends_the_task),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
