/* The libraries for Turbo C and Microsoft C, and the headers, without those compilers. */
#include <glob.h>
#include <string.h>

#include "support/rows.h"

static const char *const images[] = {"turboc-heap16d-dos-l.exe", "turboc-heap16-dos-s.exe",
                                     "msc-heap16-dos-c.exe", "msc-heap16d-dos-m.exe",
                                     "msc-heap16d-dos-l.exe"};

static void a_program_with_their_conventions_runs(void **state)
{
    const char *image = *state;
    const command_result plain = run_emu16("run", "--xms", "100", image_path(image));
    assert_int_equal(plain.status, 0);
    if (strstr(image, "heap16d") != NULL) {
        assert_contains(plain.err, ", 10 bytes from program.c:7");
        assert_contains(plain.err, "not freed: 15 bytes in 2 blocks, 1 of unknown origin");
    } else {
        assert_string_equal(plain.err, "");
    }

    /* Its one mistake is that leak: the handle of XMS has been given back. */
    const char *checked = run_emu16("run", "--check", "--xms", "100", image_path(image)).err;
    assert_null(strstr(checked, "XMS"));
    assert_null(strstr(checked, "by the instruction"));
    assert_true(strstr(checked, "emu16: leak: the 10-byte block") != NULL ||
                strstr(checked, "no error: 10 bytes in 1 block") != NULL);
}

static void a_header_is_c89_with_dos_line_ends(void **state)
{
    const char *path = *state;
    const char *text = file_contents(path, NULL);
    for (const char *end = strchr(text, '\n'); end != NULL; end = strchr(end + 1, '\n'))
        assert_int_equal(end[-1], '\r');
    const char *source = scratch_text(
        "user.c",
        formatted("#include \"%s\"\n#ifdef UINT32_MAX\n#error stdint.h\n#endif\nint used;\n",
                  path));
    const command_result result = run_tool("cc", "-std=c89", "-pedantic-errors", "-fsyntax-only",
                                           "-I" BUILD_DIR "/heap16/include", source);
    assert_string_equal(result.err, "");
    assert_int_equal(result.status, 0);
}

int main(void)
{
    add_string_rows(a_program_with_their_conventions_runs, images);
    glob_t headers;
    if (glob(BUILD_DIR "/heap16/include/{,heap16/}*.h", GLOB_BRACE, NULL, &headers) != 0)
        return 1;
    for (size_t i = 0; i < headers.gl_pathc; i++)
        add_row(a_header_is_c89_with_dos_line_ends, headers.gl_pathv[i], "%s",
                strrchr(headers.gl_pathv[i], '/') + 1);
    const int status = run_rows();
    globfree(&headers);
    return status;
}
