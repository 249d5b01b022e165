/* Files that can run, and what is said of those that cannot. */
#include <string.h>

#include "base/bytes.h"
#include "image/identify.h"
#include "support/support.h"

#define NEW_HEADER 0x80U

static uint8_t file[0x2000];

/* An MZ file of `size` bytes, which may point to a newer header. */
static void make_mz(uint16_t size, uint16_t header, const char *signature)
{
    memset(file, 0, sizeof file);
    store16(file, 'M' | 'Z' << 8);
    store16(file + 0x02, size % 512);
    store16(file + 0x04, (uint16_t)((size + 511) / 512));
    store16(file + 0x08, 4);
    store16(file + 0x18, 0x40);
    store32(file + 0x3C, header);
    if (signature != NULL)
        memcpy(file + header, signature, 2);
}

static void assert_kind(const char *name, const void *bytes, size_t size, image_kind wanted)
{
    image_kind kind;
    emu16_error error;
    if (image_identify(name, bytes, size, &kind, &error) != EMU16_OK)
        fail_msg("%s", error.message);
    assert_int_equal(kind, wanted);
}

static void assert_refused(const char *name, const void *bytes, size_t size, const char *words)
{
    const command_result result = run_emu16("run", scratch_file(name, bytes, size));
    assert_int_equal(result.status, 125);
    assert_contains(result.err, name);
    assert_contains(result.err, words);
}

static void content_decides_the_kind(void **state)
{
    (void)state;
    assert_kind("a.exe", "\xB4\x4C\xCD\x21", 4, IMAGE_COM);
    assert_kind("a.com", "XP5AAPZ", 7, IMAGE_COM);
    make_mz(0x100, 0, NULL);
    assert_kind("a.com", file, 0x100, IMAGE_MZ);
    assert_kind("a.exe", file, 0xFE, IMAGE_MZ);
    store32(file + 0x3C, 0x12345678);
    assert_kind("a.exe", file, 0x100, IMAGE_MZ);
    make_mz(NEW_HEADER, NEW_HEADER, "NE");
    file[NEW_HEADER + 0x36] = 2;
    assert_kind("a.dll", file, 0x100, IMAGE_NE);
}

static void a_bound_os2_program_runs_as_dos(void **state)
{
    (void)state;
    make_mz(0x1900, 0x1800, "NE");
    file[0x1800 + 0x36] = 1;
    assert_kind("a.exe", file, sizeof file, IMAGE_MZ);
}

static void put_text(size_t offset, const char *text)
{
    memcpy(file + offset, text, strlen(text) + 1);
}

static void import_from(uint16_t header, const char *module)
{
    store16(file + header + 0x1E, 1);
    store16(file + header + 0x28, 0x40);
    store16(file + header + 0x2A, 0x42);
    file[header + 0x42] = (uint8_t)strlen(module);
    put_text(header + 0x43U, module);
}

static void imports_decide_where_no_system_is_stated(void **state)
{
    (void)state;
    make_mz(0x1900, 0x1800, "NE");
    import_from(0x1800, "KERNEL");
    assert_kind("a.exe", file, sizeof file, IMAGE_DUAL);
    put_text(0x800, "Starting Windows");
    assert_kind("a.exe", file, sizeof file, IMAGE_NE);
    import_from(0x1800, "DOSCALLS");
    assert_kind("a.exe", file, sizeof file, IMAGE_MZ);

    make_mz(NEW_HEADER, NEW_HEADER, "NE");
    import_from(NEW_HEADER, "DOSCALLS");
    put_text(0x40, "\xB4\x4C\xCD\x21");
    assert_kind("a.exe", file, 0x100, IMAGE_MZ);
    put_text(0x44, "Not for DOS mode");
    assert_refused("a.exe", file, 0x100, "an OS/2 NE file");

    file[0x44 + strlen("Not for ")] = 0;
    file[NEW_HEADER + 0x36] = 1;
    import_from(NEW_HEADER, "KERNEL");
    assert_refused("a.exe", file, 0x100, "for a DOS extender");
}

static void an_exe_may_lack_less_than_a_page(void **state)
{
    (void)state;
    make_mz(0x400, 0, NULL);
    store16(file + 0x0C, 0xFFFF);
    put_text(0x40, "\xB8\x07\x4C\xCD\x21");
    assert_int_equal(run_emu16("run", scratch_file("short.exe", file, 0x201)).status, 7);
    assert_refused("short.exe", file, 0x200, "512 of its 1024 bytes");
}

static void other_systems_are_named(void **state)
{
    (void)state;
    make_mz(NEW_HEADER, NEW_HEADER, "PE");
    assert_refused("a.exe", file, 0x100, "a PE file");
    make_mz(NEW_HEADER, NEW_HEADER, "LE");
    assert_refused("a.exe", file, 0x100, "an LE file");
    make_mz(NEW_HEADER, NEW_HEADER, "LX");
    assert_refused("a.exe", file, 0x100, "an LX file");
    make_mz(0x100, 0, NULL);
    put_text(0x60, "No 32-bit DPMI host");
    assert_refused("a.exe", file, 0x400, "needs a 32-bit DOS extender");
    assert_kind("a.exe", file, 0x100, IMAGE_MZ);
    make_mz(NEW_HEADER, NEW_HEADER, "NE");
    file[NEW_HEADER + 0x36] = 1;
    assert_refused("a.exe", file, 0x100, "an OS/2 NE file");
}

static void truncated_and_damaged_files_are_named(void **state)
{
    (void)state;
    assert_refused("a.exe", "", 0, "an empty file");
    make_mz(0x300, 0, NULL);
    assert_refused("a.exe", file, 10, "truncated");
    assert_refused("a.exe", file, 0x200, "512 of its 768 bytes");
    store16(file + 0x06, 0x1000);
    assert_refused("a.exe", file, 0x300, "relocations");
    store16(file + 0x08, 0x40);
    assert_refused("a.exe", file, 0x300, "no room for any code");
    make_mz(NEW_HEADER, NEW_HEADER, "NE");
    assert_refused("a.exe", file, NEW_HEADER, "truncated");
    assert_refused("a.exe", file, NEW_HEADER + 0x20, "truncated NE file");
}

static void files_given_by_mistake_are_named(void **state)
{
    (void)state;
    static const uint8_t zeros[0xFF00];
    assert_refused("a.out", "\177ELF\2\1\1", 7, "an ELF file");
    assert_refused("a.c", "int main(void);\r\n\x1A", 18, "a text file");
    assert_refused("a.com", "<html>\n", 7, "a text file");
    assert_refused("a.obj", "\x80\x05\0\3a.c", 7, "an object file");
    assert_refused("a.com", zeros, sizeof zeros, "too large for a COM file");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(content_decides_the_kind),
        cmocka_unit_test(a_bound_os2_program_runs_as_dos),
        cmocka_unit_test(imports_decide_where_no_system_is_stated),
        cmocka_unit_test(an_exe_may_lack_less_than_a_page),
        cmocka_unit_test(other_systems_are_named),
        cmocka_unit_test(truncated_and_damaged_files_are_named),
        cmocka_unit_test(files_given_by_mistake_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
