#include "support/rows.h"

#include <glob.h>
#include <stdbool.h>
#include <string.h>

static const char script[] = FIXTURES_DIR "/manifest.cmake";

static command_result check_manifest(const char *checkout, bool with_lines)
{
    return run_tool(CMAKE_COMMAND, formatted("-DSOURCE_DIR=%s", checkout),
                    formatted("-DCHECK_LINES=%d", with_lines), "-P", script);
}

static void the_images_were_built_from_these_sources(void **state)
{
    /* Only where the maps can be made again must their line numbers be right. */
    command_result result = check_manifest(SOURCE_DIR, HAVE_WATCOM);

    (void)state;
    if (result.status != 0)
        fail_msg("%s", result.err);
}

/* A checkout in the scratch folder, with one source and one image, just refreshed. */
static void make_checkout(const char *source, const char *text)
{
    const char *compiler = scratch_text("wcc", "#!/bin/sh\necho Version 9.9\n");

    assert_int_equal(run_tool("chmod", "+x", compiler).status, 0);
    assert_int_equal(run_tool("mkdir", "-p", "heap/os").status, 0);
    scratch_text(source, text);
    scratch_text("one.exe", "MZ");
    assert_int_equal(run_tool(CMAKE_COMMAND, formatted("-DSOURCE_DIR=%s", scratch_folder()),
                              formatted("-DFROM=%s", scratch_folder()),
                              "-DFILES=fixtures/images/one.exe;heap/a/replay/images/one.exe",
                              formatted("-DCOMPILER=%s", compiler), "-P", script)
                         .status,
                     0);
    assert_contains(file_contents(scratch_path("fixtures/images/MANIFEST"), NULL), "Version 9.9");
    assert_int_equal(check_manifest(scratch_folder(), true).status, 0);
}

static void assert_stale(const char *file)
{
    command_result result = check_manifest(scratch_folder(), false);

    assert_int_not_equal(result.status, 0);
    assert_contains(result.err, file);
}

static const char *const files[] = {"heap/os/get.c", "heap/new.h", "heap/new.cpp",
                                    "fixtures/images/one.exe", "heap/a/replay/images/one.exe"};

static void any_changed_or_added_file_makes_them_stale(void **state)
{
    const char *file = *state;
    make_checkout("heap/os/get.c", "int a;\n");
    scratch_text(file, "changed");
    assert_stale(file);
}

static void so_does_a_removed_file(void **state)
{
    (void)state;
    make_checkout("heap/os/get.c", "int a;\n");
    assert_int_equal(run_tool("rm", "heap/os/get.c").status, 0);
    assert_stale("heap/os/get.c");
}

typedef struct edit {
    const char *file, *before, *after;
} edit;

static const edit harmless_edits[] = {
    {"heap/a.c", "int a[2]; /* it's \"old\" */\n", "/* new;\n * [ **/\nint a [2];// \\\nx\n"},
    {"heap/a.c", "int f(int a){return a+1;}", "int f(int a)\r\n{\r\n\treturn a + 1;\r\n}\r\n"},
    {"heap/a.h", "#define A(b) b + 1\nint c;\n", "#  define A(b) \\\n b /*\n*/ + 1\n\nint c;"},
    {"heap/a.asm", "mov ax,1 ; one\nret\n", "; it's new\n\n  mov   ax, 1\n  ret ; done\n"},
    {"heap/a.lnk", "import A B.1\n", "# KERNEL's\nimport  A\n  B.1 # one\n"},
    {"heap/build.cmake", "set(a \"b\")\n", "#[[\n(x] \"\n]]\nset(a # it's \"\n    \"b\" )\n"},
};

static void comments_and_white_space_do_not(void **state)
{
    const edit *row = *state;
    make_checkout(row->file, row->before);
    scratch_text(row->file, row->after);
    assert_int_equal(check_manifest(scratch_folder(), false).status, 0);
}

static const edit real_edits[] = {
    {"heap/a.c", "f(\"a b\");", "f(\"a  b\");"},
    {"heap/a.c", "f(\"\\\"/* a */\");", "f(\"\\\"/* b */\");"},
    {"heap/a.c", "f('\"', \"// a\");", "f('\"', \"// b\");"},
    {"heap/a.c", "/* a */ b; /* c */", "/* a */ d; /* c */"},
    {"heap/a.c", "a = b++ + c;", "a = b + ++c;"},
    {"heap/a.c", "long a;", "longa;"},
    {"heap/a.h", "#define A(b) c\n", "#define A (b) c\n"},
    {"heap/a.h", "#define A\nint b;\n", "#define A int b;\n"},
    {"heap/a.asm", "db ';a'\n", "db ';b'\n"},
    {"heap/a.asm", "rep\nmovsb\n", "rep movsb\n"},
    {"heap/build.cmake", "set(a \"#b\")\n", "set(a \"#c\")\n"},
    {"heap/build.cmake", "set(a [[ #b]])\n", "set(a [[ #c]])\n"},
    {"heap/build.cmake", "set(a b\"c\")\n", "set(a b \"c\")\n"},
};

static void code_that_looks_like_them_does(void **state)
{
    const edit *row = *state;
    make_checkout(row->file, row->before);
    scratch_text(row->file, row->after);
    assert_stale(row->file);
}

static void moved_lines_are_named_and_fail_only_if_asked(void **state)
{
    (void)state;
    make_checkout("heap/a.c", "/* old */\nint a;\n");
    scratch_text("heap/a.c", "/* new */\nint  a; /* new */\n\n");
    assert_int_equal(check_manifest(scratch_folder(), true).status, 0);

    scratch_text("heap/a.c", "/* two\n   lines */\nint a;\n");
    const command_result notice = check_manifest(scratch_folder(), false);
    assert_int_equal(notice.status, 0);
    assert_contains(notice.err, "heap/a.c");
    assert_int_not_equal(check_manifest(scratch_folder(), true).status, 0);
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Each module is listed as "Module: OBJECT OR LIBRARY(SOURCE)". */
static void assert_own_modules(const char *path, const char *map)
{
    assert_contains(map, "\nModule: ");
    for (const char *line = map; (line = strstr(line + 1, "\nModule: ")) != NULL;) {
        const char *source = strchr(line, '(');

        assert_non_null(source);
        if (!starts_with(source, "(heap/") && !starts_with(source, "(fixtures/guest/"))
            fail_msg("%s holds foreign code:%.*s", path, (int)strcspn(line + 1, "\n") + 1, line);
    }
}

static void assert_own_image(const char *path)
{
    size_t size = 0;
    const char *image = file_contents(path, &size);
    const char *map = file_contents(formatted("%.*smap", (int)strlen(path) - 3, path), NULL);
    const char *stub_text = "Run this under Windows or emu16.";

    assert_own_modules(path, map);
    if (strstr(map, "creating a Windows") != NULL)
        assert_non_null(memmem(image, size, stub_text, strlen(stub_text)));
    assert_null(strstr(map, "Created on"));
    assert_null(strstr(map, " /"));
    if (memmem(image, size, "/fixtures/guest/", strlen("/fixtures/guest/")) != NULL ||
        memmem(image, size, "/heap/", strlen("/heap/")) != NULL)
        fail_msg("%s holds the path that it was built in; rename __FILE__ with #line", path);
}

static void the_images_hold_only_this_projects_code_and_no_dates_or_paths(void **state)
{
    glob_t found;

    (void)state;
    assert_int_equal(glob(SOURCE_DIR "/{fixtures,heap/*/replay}/images/*.{exe,com,dll}", GLOB_BRACE,
                          NULL, &found),
                     0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        assert_own_image(found.gl_pathv[i]);
    globfree(&found);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_images_were_built_from_these_sources),
        cmocka_unit_test(so_does_a_removed_file),
        cmocka_unit_test(moved_lines_are_named_and_fail_only_if_asked),
        cmocka_unit_test(the_images_hold_only_this_projects_code_and_no_dates_or_paths),
    };

    add_string_rows(any_changed_or_added_file_makes_them_stale, files);
    add_table_rows(comments_and_white_space_do_not, harmless_edits, before);
    add_table_rows(code_that_looks_like_them_does, real_edits, before);
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows();
}
