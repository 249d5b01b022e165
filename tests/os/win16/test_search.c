/* Where OpenFile and LoadLibrary look. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "machines.h"
#include "ne_writer.h"

enum {
    OF_WRITE = 0x0001,
    OF_PARSE = 0x0100,
    OF_DELETE = 0x0200,
    OF_SEARCH = 0x0400,
    OF_CREATE = 0x1000,
    OF_EXIST = 0x4000,
    OFSTRUCT_AT = 0x100,
    OFSTRUCT_SIZE = 136
};

/* In the order of the search. */
static const struct {
    const char *host, *guest;
} places[] = {
    {".", "C:\\"},        {"windows", "C:\\WINDOWS\\"}, {"windows/system", "C:\\WINDOWS\\SYSTEM\\"},
    {"app", "C:\\APP\\"}, {"one", "C:\\ONE\\"},         {"two", "C:\\TWO\\"}};

static emu16 *m;
static uint16_t block;

static const char *in_place(size_t place, const char *name)
{
    return formatted("%s/%s", places[place].host, name);
}

static int set_up(void **state)
{
    (void)state;
    for (size_t i = 1; i < COUNT_OF(places); i++)
        assert_int_equal(mkdir(scratch_path(places[i].host), ACCESSPERMS), 0);
    const ne_bytes program =
        ne_build(&(ne_plan){.name = "APP",
                            .flags = 2,
                            .segments = {{.size = 16, .data = BYTES(0xCB)},
                                         {.flags = 1, .size = 16, .data = BYTES(0)}}});
    m = machine(.program = scratch_file("app/app.exe", program.bytes, program.size),
                .drive = scratch_folder(),
                .environment = ARGUMENTS("PATH=\\none;;C:\\one\\;\\two"));
    block = global_alloc(m, ZEROED, 0x200);
    return 0;
}

static emu16_argument text(const char *name)
{
    emu16_assert_ok(m, emu16_write(m, emu16_make_far(block, 0), name, strlen(name) + 1));
    return EMU16_PTR(emu16_make_far(block, 0));
}

/* The full name, or the DOS error. */
static const char *open_file(const char *name, uint16_t style)
{
    const emu16_far about = emu16_make_far(block, OFSTRUCT_AT);
    const uint16_t handle = call16(m, "OpenFile", text(name), EMU16_PTR(about), EMU16_U16(style));
    char bytes[OFSTRUCT_SIZE];
    emu16_assert_ok(m, emu16_read(m, about, bytes, sizeof bytes));
    return handle == 0xFFFF ? formatted("error %d", bytes[2]) : formatted("%s", bytes + 8);
}

static void open_file_searches_in_order(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(places); i++)
        scratch_file(in_place(i, "a.ini"), "x", 1);
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        assert_string_equal(open_file("a.ini", OF_EXIST), formatted("%sA.INI", places[i].guest));
        assert_int_equal(unlink(scratch_path(in_place(i, "a.ini"))), 0);
    }
    assert_string_equal(open_file("a.ini", OF_EXIST), "error 2");
}

static void the_style_says_when_to_search(void **state)
{
    (void)state;
    const char *other = scratch_file("two/b.ini", "x", 1);
    assert_string_equal(open_file("one\\b.ini", OF_EXIST), "error 2");
    assert_string_equal(open_file("one\\b.ini", OF_EXIST | OF_SEARCH), "C:\\TWO\\B.INI");
    assert_string_equal(open_file("b.ini", OF_PARSE), "C:\\B.INI");
    assert_string_equal(open_file("b.ini", OF_CREATE), "C:\\B.INI");
    assert_string_equal(file_contents(other, NULL), "x");
}

static void a_long_name_spares_the_file_with_its_cut_name(void **state)
{
    (void)state;
    const char *other = scratch_file("report20.txt", "x", 1);
    assert_string_equal(open_file("report2024.txt", OF_CREATE), "C:\\REPORT2024.TXT");
    assert_string_equal(file_contents(other, NULL), "x");
    assert_int_equal(access(scratch_path("report2024.txt"), F_OK), 0);
}

static void load_library_searches_in_order(void **state)
{
    (void)state;
    const ne_bytes file =
        ne_build(&(ne_plan){.name = "LIB",
                            .flags = 0x8000,
                            .segments = {{.size = 16, .data = BYTES(0xB8, WORD(1), 0xCB)}}});
    for (size_t i = 0; i < COUNT_OF(places); i++)
        scratch_file(in_place(i, "lib.dll"), file.bytes, file.size);
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        const emu16_argument library = EMU16_U16(call16(m, "LoadLibrary", text("lib")));
        char path[80];
        call16(m, "GetModuleFileName", library, text(""), EMU16_U16(sizeof path));
        emu16_assert_ok(m, emu16_read(m, emu16_make_far(block, 0), path, sizeof path));
        assert_string_equal(path, formatted("%sLIB.DLL", places[i].guest));
        call16(m, "FreeLibrary", library);
        assert_int_equal(unlink(scratch_path(in_place(i, "lib.dll"))), 0);
    }
    assert_int_equal(call16(m, "LoadLibrary", text("lib")), 2);
}

static void a_folder_outside_the_drives_can_only_be_read(void **state)
{
    (void)state;
    const char *beside = scratch_file("app/app.dat", "x", 1);
    scratch_file("app/.hidden", "x", 1);
    m = machine(.program = scratch_path("app/app.exe"), .drive = scratch_path("one"),
                .drives = ARGUMENTS(formatted("E=%s", scratch_path("two"))), .dos_version = 622);
    block = global_alloc(m, ZEROED, 0x200);
    assert_string_equal(open_file("app.dat", OF_WRITE), "error 2");
    assert_string_equal(open_file("app.dat", OF_DELETE), "error 2");
    assert_string_equal(open_file(".hidden", OF_EXIST), "error 2");
    assert_string_equal(open_file("app.dat", OF_EXIST), "C:\\APP.DAT");
    assert_string_equal(file_contents(beside, NULL), "x");

    assert_string_equal(open_file("e:new", OF_CREATE), "E:\\NEW");
    assert_int_equal(access(scratch_path("two/new"), F_OK), 0);
    assert_int_equal(call16(m, "GetDriveType", EMU16_U16(4)), 3);
    assert_int_equal(call16(m, "GetDriveType", EMU16_U16(3)), 0);
    assert_int_equal(emu16_call(m, "GetVersion").u32 >> 16, 0x0616);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(open_file_searches_in_order),
        cmocka_unit_test(the_style_says_when_to_search),
        cmocka_unit_test(a_long_name_spares_the_file_with_its_cut_name),
        cmocka_unit_test(load_library_searches_in_order),
        cmocka_unit_test(a_folder_outside_the_drives_can_only_be_read),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
