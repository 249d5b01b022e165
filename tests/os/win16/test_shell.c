/* The smaller modules: SHELL, DDEML, LZEXPAND, MMSYSTEM and KEYBOARD; and starting programs. */
#include <string.h>
#include <sys/stat.h>

#include "api_calls.h"
#include "base/bytes.h"

#define OBJECTS(kind) EMU16_OBJECTS_OF(EMU16_OBJECT_##kind)

enum {
    ROOT = 1,
    BAD_KEY = 2,
    NO_CONVERSATION = 0x400A
};

static uint32_t long_at(emu16 *m, emu16_far pointer)
{
    return load32(text_at(m, pointer));
}

static void the_registry_keeps_a_tree_of_values(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const emu16_far out = guest_buffer(m);
    const emu16_far path = guest_text(m, "Doc\\shell\\open");
    emu16_snapshot *empty = emu16_take_snapshot(m);
    assert_int_equal(api(m, "RegSetValue", ROOT, path, 1, guest_text(m, "doc.exe %1"), 0), 0);
    const emu16_far size = guest_words(m, 4, 0);
    assert_int_equal(api(m, "RegQueryValue", ROOT, guest_text(m, "DOC\\Shell\\Open"), out, size),
                     0);
    assert_string_equal(text_at(m, out), "doc");
    assert_words(m, size, 4, 0);

    assert_int_equal(api(m, "RegOpenKey", ROOT, guest_text(m, "doc"), out), 0);
    const uint32_t key = long_at(m, out);
    assert_int_equal(api(m, "RegEnumKey", key, 0, out, 100), 0);
    assert_string_equal(text_at(m, out), "shell");
    assert_int_equal(api(m, "RegEnumKey", key, 1, out, 100), BAD_KEY);
    assert_int_equal(api(m, "RegDeleteKey", key, guest_text(m, "shell")), 0);
    assert_int_equal(api(m, "RegOpenKey", ROOT, path, out), BAD_KEY);
    assert_int_equal(api(m, "RegCloseKey", key), 0);

    emu16_assert_ok(m, emu16_restore(m, empty));
    emu16_free_snapshot(empty);
    assert_int_equal(api(m, "RegEnumKey", ROOT, 0, out, 100), BAD_KEY);
}

static void dropped_files_are_listed_and_freed(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const emu16_far out = guest_buffer(m);
    static const char block[] = "\x08\0\x05\0\x06\0\0\0A.TXT\0BB.TXT\0";
    const uint16_t drop = emu16_segment_of(guest_copy(m, block, sizeof block));
    assert_int_equal(api(m, "DragQueryFile", drop, -1, 0, 0), 2);
    assert_int_equal(api(m, "DragQueryFile", drop, 1, out, 20), 6);
    assert_string_equal(text_at(m, out), "BB.TXT");
    assert_true(api(m, "DragQueryPoint", drop, out));
    assert_words(m, out, 5, 6);
    api(m, "DragFinish", drop);
    assert_int_equal(segment_of(m, drop).segment, 0);
}

static void an_icon_from_a_file_is_an_object(void **state)
{
    (void)state;
    scratch_file("a.ico", "\0\0\1\0\1\0", 6);
    scratch_text("a.txt", "text");
    emu16 *m = machine(.drive = scratch_folder());
    assert_int_equal(api(m, "ExtractIcon", 0, guest_text(m, "a.txt"), 0), 1);
    assert_int_equal(api(m, "ExtractIcon", 0, guest_text(m, "a.ico"), 1), 0);
    const uint32_t icon = api(m, "ExtractIcon", 0, guest_text(m, "a.ico"), 0);
    emu16_assert_objects(m, OBJECTS(ICON), 1);
    assert_true(api(m, "DestroyIcon", icon));
}

static void a_missing_program_fails_and_one_that_exists_stops_the_run(void **state)
{
    (void)state;
    scratch_text("tool.exe", "MZ");
    scratch_text("a.txt", "text");
    emu16 *m = machine(.drive = scratch_folder());
    assert_int_equal(api(m, "WinExec", guest_text(m, "notepad a.txt"), 1), 2);
    assert_int_equal(api(m, "ShellExecute", 0, 0, guest_text(m, "a.txt"), 0, 0, 1), 31);
    const emu16_far out = guest_buffer(m);
    assert_true(api(m, "FindExecutable", guest_text(m, "tool"), guest_text(m, "C:\\"), out) > 32);
    assert_string_equal(text_at(m, out), "C:\\TOOL.EXE");
    const emu16_far command = guest_text(m, "tool a.txt");
    emu16_assert_status(m, emu16_call(m, "WinExec", EMU16_U32(command), EMU16_U16(1)).status,
                        EMU16_UNSUPPORTED);
    assert_contains(emu16_last_error(m)->message, "KERNEL.WinExec of C:\\TOOL.EXE");
}

static void a_program_that_is_not_in_the_given_folder_is_searched_for(void **state)
{
    (void)state;
    assert_int_equal(mkdir(scratch_path("data"), ACCESSPERMS), 0);
    scratch_text("viewer.exe", "MZ");
    emu16 *m = machine(.drive = scratch_folder());
    const emu16_far name = guest_text(m, "viewer");
    const emu16_far folder = guest_text(m, "C:\\DATA");
    const emu16_far out = guest_buffer(m);
    assert_true(api(m, "FindExecutable", name, folder, out) > 32);
    assert_string_equal(text_at(m, out), "C:\\VIEWER.EXE");
    scratch_text("data/viewer.com", "x");
    assert_true(api(m, "FindExecutable", name, folder, out) > 32);
    assert_string_equal(text_at(m, out), "C:\\DATA\\VIEWER.COM");
}

static uint32_t start_dde(emu16 *m)
{
    const emu16_far id = guest_buffer(m);
    assert_int_equal(api(m, "DdeInitialize", id, 0, 0, 0), 0);
    return long_at(m, id);
}

static void each_use_of_a_dde_string_counts(void **state)
{
    (void)state;
    emu16 *m = machine(.check = true);
    const uint32_t id = start_dde(m);
    const uint32_t name = api(m, "DdeCreateStringHandle", id, guest_text(m, "Topic"), 0);
    assert_int_equal(api(m, "DdeCreateStringHandle", id, guest_text(m, "TOPIC"), 0), name);
    assert_true(api(m, "DdeKeepStringHandle", id, name));
    emu16_assert_objects(m, OBJECTS(DDE_STRING), 3);
    assert_int_equal(api(m, "DdeConnect", id, name, name, 0), 0);
    assert_int_equal(api(m, "DdeGetLastError", id), NO_CONVERSATION);
    assert_int_equal(api(m, "DdeGetLastError", id), 0);
    for (int i = 0; i < 3; i++) {
        assert_int_equal(api(m, "DdeQueryString", id, name, 0, 0, 0), 5);
        assert_true(api(m, "DdeFreeStringHandle", id, name));
    }
    emu16_assert_no_findings(m);
    assert_false(api(m, "DdeFreeStringHandle", id, name));
    assert_contains(emu16_expect_no_findings(m), "which has been destroyed");
}

static void dde_data_grows_and_goes_with_its_instance(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const uint32_t id = start_dde(m);
    const emu16_far text = guest_text(m, "abc");
    const emu16_far out = guest_buffer(m);
    const unsigned selectors = emu16_selector_count(m);
    const uint32_t data = api(m, "DdeCreateDataHandle", id, text, 3, 0, 0, 1, 0);
    assert_int_equal(api(m, "DdeAddData", data, text, 4, 65534), data);
    assert_int_equal(api(m, "DdeAddData", data, text, 4, 0xFFFFFFFE), 0);
    assert_int_equal(api(m, "DdeGetData", data, out, 100, 65535), 3);
    assert_string_equal(text_at(m, out), "bc");
    assert_string_equal(text_at(m, api(m, "DdeAccessData", data, out)), "abc");
    assert_int_equal(long_at(m, out), 65538);
    api(m, "DdeCreateStringHandle", id, text, 0);
    api(m, "DdeCreateStringHandle", id, text, 0);
    assert_true(api(m, "DdeUninitialize", id));
    emu16_assert_objects(m, EMU16_ALL_OBJECTS, 0);
    emu16_assert_selectors(m, selectors);
}

/* Three literals, a match that overlaps itself, and a match with the spaces that fill the window.
 */
static const char compressed[] = "SZDD\x88\xF0\x27\x33"
                                 "AT\x0D\0\0\0"
                                 "\x07"
                                 "abc\xF0\xF4\0\0";

static void a_compressed_file_is_read_and_copied_in_full(void **state)
{
    (void)state;
    scratch_file("packed.tx_", compressed, sizeof compressed - 1);
    scratch_file("short.tx_", compressed, sizeof compressed - 4);
    emu16 *m = machine(.drive = scratch_folder());
    const emu16_far out = guest_buffer(m);
    const uint32_t file = api(m, "LZOpenFile", guest_text(m, "packed.txt"), guest_buffer(m), 0);
    assert_int_equal(api(m, "LZSeek", file, -5, 2), 8);
    assert_int_equal(api(m, "LZRead", file, out, 100), 5);
    assert_string_equal(text_at(m, out), "ca   ");
    assert_int_equal(api(m, "LZSeek", file, 14, 0), (uint32_t)-7);
    assert_int_equal(api(m, "LZSeek", file, 0, 0), 0);
    const uint32_t copy = api(m, "_lcreat", guest_text(m, "copy.txt"), 0);
    assert_int_equal(api(m, "LZCopy", file, copy), 13);
    api(m, "LZClose", file);
    api(m, "LZClose", copy);
    assert_string_equal(file_contents(scratch_path("copy.txt"), NULL), "abcabcabca   ");
    assert_true(api(m, "GetExpandedName", guest_text(m, "PACKED.TX_"), out));
    assert_string_equal(text_at(m, out), "PACKED.TXT");

    const uint32_t plain = api(m, "LZOpenFile", guest_text(m, "copy.txt"), guest_buffer(m), 0);
    assert_int_equal(api(m, "LZRead", plain, out, 100), 13);
    const uint32_t cut = api(m, "LZOpenFile", guest_text(m, "short.txt"), guest_buffer(m), 0);
    assert_int_equal((int16_t)api(m, "LZRead", cut, out, 100), -3);
}

static void a_module_that_needs_no_file_can_be_loaded_by_name(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const uint32_t library = api(m, "LoadLibrary", guest_text(m, "ddeml.dll"));
    assert_int_not_equal(api(m, "GetProcAddress", library, guest_text(m, "DdeConnect")), 0);
}

static void multimedia_finds_no_device_and_says_so(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const emu16_far out = guest_buffer(m);
    const uint32_t error = api(m, "mciSendString", guest_text(m, "open cdaudio"), out, 100, 0);
    assert_true(api(m, "mciGetErrorString", error, out, 100));
    assert_string_equal(text_at(m, out), "No such device is installed.");
}

static void keys_have_scan_codes_and_names(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const emu16_far out = guest_buffer(m);
    assert_int_equal(api(m, "MapVirtualKey", 'A', 0), 0x1E);
    assert_int_equal(api(m, "MapVirtualKey", 0x58, 1), 0x7B);
    assert_int_equal(api(m, "MapVirtualKey", 0xBF, 2), '/');
    assert_int_equal(api(m, "OemKeyScan", '?'), 0x20035);
    assert_int_equal(api(m, "GetKeyNameText", 0x440000, out, 20), 3);
    assert_string_equal(text_at(m, out), "F10");
    assert_int_equal(api(m, "ToAscii", 'Q', 0, guest_buffer(m), out, 0), 1);
    assert_string_equal(text_at(m, out), "q");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_registry_keeps_a_tree_of_values),
        cmocka_unit_test(dropped_files_are_listed_and_freed),
        cmocka_unit_test(an_icon_from_a_file_is_an_object),
        cmocka_unit_test(a_missing_program_fails_and_one_that_exists_stops_the_run),
        cmocka_unit_test(a_program_that_is_not_in_the_given_folder_is_searched_for),
        cmocka_unit_test(each_use_of_a_dde_string_counts),
        cmocka_unit_test(dde_data_grows_and_goes_with_its_instance),
        cmocka_unit_test(a_compressed_file_is_read_and_copied_in_full),
        cmocka_unit_test(a_module_that_needs_no_file_can_be_loaded_by_name),
        cmocka_unit_test(multimedia_finds_no_device_and_says_so),
        cmocka_unit_test(keys_have_scan_codes_and_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
