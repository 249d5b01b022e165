/* Resources, atoms, profile strings and characters. */
#include <string.h>

#include "api_calls.h"
#include "base/bytes.h"
#include "ne_writer.h"

#define TABLE_AT 0x200
#define DATA_AT 0x300
#define ENTRY(at, size, id) WORD(DATA_AT + (at)), WORD(size), WORD(0), WORD(id), 0, 0, 0, 0
#define ONE_OF_TYPE(type) WORD(type), WORD(1), 0, 0, 0, 0

/* A DLL with a string table, a bitmap, an icon, and data under a name. */
static ne_bytes library_with_resources(void)
{
    ne_bytes file = ne_build(&(ne_plan){
        .name = "RES", .flags = 0x8000, .segments = {{.size = 16, .data = BYTES(0xB0, 1, 0xCB)}}});
    const piece table =
        BYTES(WORD(0), ONE_OF_TYPE(0x8006), ENTRY(0, 8, 0x8002), ONE_OF_TYPE(0x8002),
              ENTRY(8, 12, 0x8007), ONE_OF_TYPE(0x800E), ENTRY(0, 6, 0x8001), ONE_OF_TYPE(84),
              ENTRY(20, 4, 89), WORD(0), 4, 'T', 'E', 'X', 'T', 4, 'P', 'O', 'E', 'M');
    const piece data = BYTES(0, 5, 'h', 'e', 'l', 'l', 'o', 200, 12, 0, 0, 0, WORD(33), WORD(5),
                             WORD(1), WORD(1), 'o', 'd', 'e', 0);
    memcpy(file.bytes + TABLE_AT, table.bytes, table.size);
    memcpy(file.bytes + DATA_AT, data.bytes, data.size);
    store16(file.bytes + NE_HEADER_AT + 0x24, TABLE_AT - NE_HEADER_AT);
    file.size = DATA_AT + data.size;
    return file;
}

static uint32_t load(emu16 *m, const ne_bytes *file)
{
    scratch_file("RES.DLL", file->bytes, file->size);
    return api(m, "LoadLibrary", guest_text(m, "RES"));
}

static emu16 *machine_with_drive(void)
{
    return machine(.drive = scratch_folder());
}

static void a_resource_is_found_loaded_and_freed(void **state)
{
    (void)state;
    emu16 *m = machine_with_drive();
    const ne_bytes file = library_with_resources();
    const uint32_t library = load(m, &file);
    const emu16_far out = guest_buffer(m);
    const uint32_t found =
        api(m, "FindResource", library, guest_text(m, "poem"), guest_text(m, "Text"));
    assert_int_equal(api(m, "FindResource", library, guest_text(m, "poe"), guest_text(m, "Text")),
                     0);
    assert_int_not_equal(api(m, "FindResource", library, guest_text(m, "#7"), 2), 0);
    assert_int_equal(api(m, "SizeofResource", library, found), 4);
    assert_int_equal(api(m, "_lread", api(m, "AccessResource", library, found), out, 4), 4);
    assert_string_equal(text_at(m, out), "ode");

    const unsigned before = emu16_selector_count(m);
    const uint32_t block = api(m, "LoadResource", library, found);
    assert_int_equal(api(m, "LoadResource", library, found), block);
    assert_int_equal(api(m, "FreeResource", block), 0);
    assert_string_equal(text_at(m, api(m, "LockResource", block)), "ode");
    assert_int_equal(api(m, "FreeResource", block), 0);
    emu16_assert_selectors(m, before);
    assert_int_equal(api(m, "LoadResource", library, found + 1), 0);
}

static void a_resource_that_stays_loaded_is_no_leak(void **state)
{
    (void)state;
    emu16 *m = machine(.drive = scratch_folder(), .check = true);
    const ne_bytes file = library_with_resources();
    const uint32_t library = load(m, &file);
    emu16_assert_ok(m, emu16_mark_leaks(m));
    assert_int_not_equal(api(m, "LoadResource", library, api(m, "FindResource", library, 7, 2)), 0);
    emu16_assert_ok(m, emu16_find_leaks(m));
    assert_int_equal(emu16_check_totals_of(m).findings, 0);
}

static void strings_bitmaps_and_icons_load(void **state)
{
    (void)state;
    emu16 *m = machine_with_drive();
    const ne_bytes file = library_with_resources();
    const uint32_t library = load(m, &file);
    const emu16_far out = guest_buffer(m);
    assert_int_equal(api(m, "LoadString", library, 17, out, 5), 4);
    assert_string_equal(text_at(m, out), "hell");
    assert_int_equal(api(m, "LoadString", library, 18, out, 500), 0); /* it overruns its table */
    assert_int_equal(api(m, "LoadString", library, 1, out, 500), 0);
    api(m, "GetObject", api(m, "LoadBitmap", library, 7), 14, out);
    assert_words(m, out, 0, 33, 5, 6, 0x0101);
    const uint32_t icon = api(m, "LoadIcon", library, 1);
    assert_true(icon != 0 && icon == api(m, "LoadIcon", library, 1));
    assert_int_equal(api(m, "LoadIcon", library, 2), 0);
    assert_int_not_equal(api(m, "LoadCursor", 0, 32512), api(m, "LoadIcon", 0, 32512));
    emu16_assert_objects(m, EMU16_ALL_OBJECTS, 2); /* the bitmap and the load */
}

static void a_damaged_table_does_no_harm(void **state)
{
    (void)state;
    emu16 *m = machine_with_drive();
    const emu16_far out = guest_buffer(m);
    const emu16_far name = guest_text(m, "POEM");
    const emu16_far type = guest_text(m, "TEXT");
    for (size_t at = TABLE_AT; at < TABLE_AT + 96; at++) {
        ne_bytes file = library_with_resources();
        file.bytes[at] ^= 0xFF;
        const uint32_t library = load(m, &file);
        assert_true(library > 32);
        assert_uint_in_range(api(m, "LoadString", library, 17, out, 500), 0, 255);
        assert_uint_in_range(
            api(m, "SizeofResource", library, api(m, "FindResource", library, name, type)), 0,
            file.size);
        api(m, "FreeLibrary", library);
    }
}

static void a_version_resource_is_queried_by_path(void **state)
{
    (void)state;
    emu16 *m = machine_with_drive();
    ne_bytes file = library_with_resources();
    const piece table = BYTES(WORD(0), ONE_OF_TYPE(0x8010), ENTRY(0, 36, 0x8001), WORD(0));
    const piece version =
        BYTES(WORD(36), WORD(0), 'V', 0, 0, 0, WORD(8), WORD(0), 'A', 0, 0, 0, WORD(20), WORD(0),
              'B', 0, 0, 0, WORD(12), WORD(4), 'C', 0, 0, 0, '1', '.', '2', 0);
    memcpy(file.bytes + TABLE_AT, table.bytes, table.size);
    memcpy(file.bytes + DATA_AT, version.bytes, version.size);
    scratch_file("RES.DLL", file.bytes, DATA_AT + version.size);
    const emu16_far name = guest_text(m, "RES.DLL");
    const emu16_far block = guest_buffer(m);
    const emu16_far out = guest_buffer(m);
    assert_int_equal(api(m, "GetFileVersionInfoSize", guest_text(m, "NONE.DLL"), out), 0);
    assert_int_equal(api(m, "GetFileVersionInfoSize", name, out), 36);
    assert_true(api(m, "GetFileVersionInfo", name, 0, 36, block));
    assert_false(api(m, "VerQueryValue", block, guest_text(m, "\\A\\C"), out, out + 4));
    assert_true(api(m, "VerQueryValue", block, guest_text(m, "\\b\\c"), out, out + 4));
    assert_string_equal(text_at(m, load32(text_at(m, out))), "1.2");
    assert_words(m, out + 4, 4);
}

static void atoms_count_their_uses(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const emu16_far name = guest_text(m, "Topic");
    const emu16_far out = guest_buffer(m);
    const uint32_t atom = api(m, "GlobalAddAtom", name);
    assert_true(atom >= 0xC000);
    assert_int_equal(api(m, "GlobalAddAtom", guest_text(m, "TOPIC")), atom);
    assert_int_equal(api(m, "FindAtom", name), 0);
    assert_int_not_equal(api(m, "AddAtom", name), 0);
    emu16_assert_objects(m, EMU16_OBJECTS_OF(EMU16_OBJECT_ATOM), 2);
    assert_int_equal(api(m, "GlobalDeleteAtom", atom), 0);
    assert_int_equal(api(m, "GlobalGetAtomName", atom, out, 50), 5);
    assert_string_equal(text_at(m, out), "Topic");
    assert_int_equal(api(m, "GlobalDeleteAtom", atom), 0);
    assert_int_equal(api(m, "GlobalDeleteAtom", atom), atom);
    assert_int_equal(api(m, "GlobalFindAtom", name), 0);
    assert_int_equal(api(m, "GlobalAddAtom", guest_text(m, "#12")), 12);
    emu16_assert_objects(m, EMU16_ALL_OBJECTS, 0);
}

static emu16_far optional_text(emu16 *m, const char *text)
{
    return text == NULL ? 0 : guest_text(m, text);
}

static const char *setting(emu16 *m, const char *section, const char *key, int capacity)
{
    const emu16_far out = guest_buffer(m);
    api(m, "GetPrivateProfileString", guest_text(m, section), optional_text(m, key),
        guest_text(m, "none"), out, capacity, guest_text(m, ".\\A.INI"));
    return text_at(m, out);
}

static const char *after_writing(emu16 *m, const char *section, const char *key, const char *value)
{
    assert_true(api(m, "WritePrivateProfileString", guest_text(m, section), optional_text(m, key),
                    optional_text(m, value), guest_text(m, ".\\A.INI")));
    return file_contents(scratch_path("a.ini"), NULL);
}

static void profiles_are_read_as_people_save_them(void **state)
{
    (void)state;
    emu16 *m = machine_with_drive();
    scratch_text("a.ini", "\xEF\xBB\xBF[ One ]\n;a=0\n A = \" x \" \r\nb=-12px\r[two]\r\na=2\x1A");
    assert_string_equal(setting(m, "one", "a", 50), " x ");
    assert_string_equal(setting(m, "TWO", "a", 50), "2");
    assert_string_equal(setting(m, "two", "b", 3), "no");
    assert_memory_equal(setting(m, "one", NULL, 50), "A\0b\0", 5);
    assert_memory_equal(setting(m, "one", NULL, 3), "A\0", 3);
    assert_int_equal(api(m, "GetPrivateProfileInt", guest_text(m, "one"), guest_text(m, "b"), 7,
                         guest_text(m, ".\\A.INI")),
                     (uint16_t)-12);
}

static void a_write_changes_only_its_own_line(void **state)
{
    (void)state;
    emu16 *m = machine_with_drive();
    scratch_text("a.ini", "; note\n[one]\na=1\n\n[two]\nb=2\x1A");
    assert_string_equal(after_writing(m, "one", "c", "3"),
                        "; note\n[one]\na=1\nc=3\r\n\n[two]\nb=2\x1A");
    assert_string_equal(after_writing(m, "one", NULL, NULL), "; note\n\n[two]\nb=2\x1A");
    assert_string_equal(after_writing(m, "new", "d", "4"),
                        "; note\n\n[two]\nb=2\r\n\r\n[new]\r\nd=4\r\n\x1A");
    assert_string_equal(after_writing(m, "two", "B", NULL),
                        "; note\n\n[two]\n\r\n[new]\r\nd=4\r\n\x1A");

    const emu16_far name = guest_text(m, "x");
    assert_int_equal(api(m, "GetProfileInt", name, name, 7), 7);
    assert_true(api(m, "WriteProfileString", name, name, guest_text(m, "9")));
    assert_int_equal(api(m, "GetProfileInt", name, name, 7), 9);
    assert_false(
        api(m, "WritePrivateProfileString", name, name, name, guest_text(m, "..\\OUT.INI")));
}

static void temporary_files_get_new_names(void **state)
{
    (void)state;
    emu16 *m = machine_with_drive();
    const emu16_far out = guest_buffer(m);
    for (unsigned number = 1; number <= 2; number++)
        assert_int_equal(api(m, "GetTempFileName", 0, guest_text(m, "ABCD"), 0, out), number);
    assert_string_equal(text_at(m, out), "C:\\~ABC0002.TMP");
}

static void letters_have_case_order_and_two_character_sets(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const emu16_far text = guest_text(m, "caf\xE9 \xF7");
    assert_string_equal(text_at(m, api(m, "AnsiUpper", text)), "CAF\xC9 \xF7");
    assert_int_equal(api(m, "AnsiLower", 'Q'), 'q');
    api(m, "AnsiToOem", text, text);
    assert_string_equal(text_at(m, text), "CAF\x90 \xF6");
    api(m, "OemToAnsi", text, text);
    assert_string_equal(text_at(m, text), "CAF\xC9 \xF7");
    assert_int_equal(api(m, "lstrcmp", guest_text(m, "Zoo"), guest_text(m, "\xE9t\xE9")), 1);
    assert_int_equal(api(m, "lstrcmp", guest_text(m, "Ab"), guest_text(m, "ab")), UINT16_MAX);
    assert_int_equal(api(m, "lstrcmpi", guest_text(m, "Ab"), guest_text(m, "aB")), 0);
    assert_int_equal(api(m, "AnsiNext", text + 6), text + 6);
    assert_int_equal(api(m, "AnsiPrev", text, text + 1), text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_resource_is_found_loaded_and_freed),
        cmocka_unit_test(a_resource_that_stays_loaded_is_no_leak),
        cmocka_unit_test(strings_bitmaps_and_icons_load),
        cmocka_unit_test(a_damaged_table_does_no_harm),
        cmocka_unit_test(a_version_resource_is_queried_by_path),
        cmocka_unit_test(atoms_count_their_uses),
        cmocka_unit_test(profiles_are_read_as_people_save_them),
        cmocka_unit_test(a_write_changes_only_its_own_line),
        cmocka_unit_test(temporary_files_get_new_names),
        cmocka_unit_test(letters_have_case_order_and_two_character_sets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
