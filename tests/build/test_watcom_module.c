/* Uses Emu16Watcom.cmake as another project would, from a folder whose name has a space. */
#include "support/support.h"

#include <string.h>

#define PROJECT "my project"

static const char header[] = PROJECT "/inc/answer.h";

static command_result configure(const char *body)
{
    if (!HAVE_WATCOM)
        skip_because("building 16-bit code needs Open Watcom");
    assert_int_equal(run_tool("rm", "-rf", PROJECT).status, 0);
    assert_int_equal(run_tool("mkdir", "-p", PROJECT "/inc").status, 0);
    scratch_text(header, "#define ANSWER 42\n");
    scratch_text(PROJECT "/main.c", "#include \"answer.h\"\n"
                                    "int twice(int n);\n"
                                    "int main(void)\n{\n    return twice(ANSWER);\n}\n");
    scratch_text(PROJECT "/twice.cpp", "extern \"C\" int twice(int n) { return 2 * n; }\n");
    scratch_text(PROJECT "/CMakeLists.txt",
                 formatted("cmake_minimum_required(VERSION 3.21)\nproject(user NONE)\n"
                           "include(\"%s/emu/cmake/Emu16Watcom.cmake\")\n%s\n",
                           SOURCE_DIR, body));
    return run_tool(CMAKE_COMMAND, "-S", PROJECT, "-B", PROJECT "/out", "-G", CMAKE_GENERATOR);
}

static command_result build(void)
{
    return run_tool(CMAKE_COMMAND, "--build", PROJECT "/out");
}

static void assert_builds_and_exits_with(const char *program, int status)
{
    command_result result = build();

    if (result.status != 0)
        fail_msg("%s%s", result.out, result.err);
    assert_int_equal(run_emu16("run", formatted(PROJECT "/out/%s", program)).status, status);
}

static void assert_build_fails(const char *reason)
{
    command_result result = build();

    assert_int_not_equal(result.status, 0);
    assert_contains(formatted("%s%s", result.out, result.err), reason);
}

static void a_program_follows_its_headers_and_refuses_warnings(void **state)
{
    (void)state;
    configure("emu16_add_library(maths MODEL l SOURCES twice.cpp)\n"
              "emu16_add_program(app MODEL l SOURCES main.c INCLUDES inc LIBRARIES maths)");
    assert_builds_and_exits_with("app.exe", 84);
    assert_contains(file_contents(scratch_path(PROJECT "/out/app.map"), NULL),
                    formatted("Line numbers for %s", scratch_path(PROJECT "/main.c")));
    assert_null(strstr(build().out, "Compiling"));

    scratch_text(header, "#define ANSWER 5\n");
    assert_builds_and_exits_with("app.exe", 10);

    scratch_text(header, "#define ANSWER 5\nstatic int unused;\n");
    assert_build_fails("unused");
}

static void a_com_program_runs(void **state)
{
    (void)state;
    configure("emu16_add_program(app COM SOURCES main.c twice.cpp INCLUDES inc)");
    assert_builds_and_exits_with("app.com", 84);
}

static void a_program_imports_from_a_dll_target(void **state)
{
    (void)state;
    configure("emu16_add_program(calc SYSTEM win16 MODEL l DLL SOURCES dll.c)\n"
              "emu16_add_program(app SYSTEM win16 SOURCES win.c LIBRARIES calc)");
    scratch_text(PROJECT "/dll.c",
                 "#include <windows.h>\nint FAR PASCAL __export Seven(void) { return 7; }\n"
                 "int FAR PASCAL LibMain(HINSTANCE a, WORD b, WORD c, LPSTR d)\n"
                 "{ (void)a; (void)b; (void)c; (void)d; return 1; }\n");
    scratch_text(PROJECT "/win.c", "#include <windows.h>\nint FAR PASCAL Seven(void);\n"
                                   "int PASCAL WinMain(HINSTANCE a, HINSTANCE b, LPSTR c, int d)\n"
                                   "{ (void)a; (void)b; (void)c; (void)d; return Seven(); }\n");
    assert_int_equal(build().status, 0);
    assert_contains(file_contents(scratch_path(PROJECT "/out/app.map"), NULL), "SEVEN");
}

static void a_linker_warning_fails_the_build_every_time(void **state)
{
    (void)state;
    configure("emu16_add_program(app SOURCES main.c twice.cpp twice.cpp INCLUDES inc)");
    assert_build_fails("redefinition");
    assert_build_fails("redefinition");
}

static void a_heap16_library_for_the_other_code_size_does_not_link(void **state)
{
    (void)state;
    static const char format[] =
        "emu16_add_program(app MODEL %c SOURCES main.c twice.cpp INCLUDES inc"
        " LIBRARIES \"" BUILD_DIR "/heap16/dos/heap16%c.lib\")";
    configure(formatted(format, 'l', 's'));
    assert_build_fails("heap16_library_is_for_the_small_or_compact_model");
    configure(formatted(format, 's', 'l'));
    assert_build_fails("heap16_library_is_for_the_medium_large_or_huge_model");
    configure(formatted(format, 'l', 'l'));
    assert_builds_and_exits_with("app.exe", 84);
}

static void a_model_that_does_not_exist_is_refused(void **state)
{
    command_result result = configure("emu16_add_program(app SYSTEM win16 MODEL h SOURCES main.c)");

    (void)state;
    assert_int_not_equal(result.status, 0);
    assert_contains(result.err, "MODEL is s, m, c, l");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_program_follows_its_headers_and_refuses_warnings),
        cmocka_unit_test(a_com_program_runs),
        cmocka_unit_test(a_program_imports_from_a_dll_target),
        cmocka_unit_test(a_linker_warning_fails_the_build_every_time),
        cmocka_unit_test(a_heap16_library_for_the_other_code_size_does_not_link),
        cmocka_unit_test(a_model_that_does_not_exist_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
