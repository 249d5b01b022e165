#include "support/support.h"

#include <glob.h>
#include <stdbool.h>
#include <string.h>

static const char script[] = FIXTURES_DIR "/manifest.cmake";

static command_result check_manifest(const char *checkout)
{
    return run_tool(CMAKE_COMMAND, formatted("-DSOURCE_DIR=%s", checkout), "-P", script);
}

static void the_images_were_built_from_these_sources(void **state)
{
    command_result result = check_manifest(SOURCE_DIR);

    (void)state;
    if (result.status != 0)
        fail_msg("%s", result.err);
}

/* A checkout in the scratch folder, with one source and one image, just refreshed. */
static void make_checkout(void)
{
    const char *compiler = scratch_text("wcc", "#!/bin/sh\necho Version 9.9\n");

    assert_int_equal(run_tool("chmod", "+x", compiler).status, 0);
    assert_int_equal(run_tool("mkdir", "-p", "heap/os").status, 0);
    scratch_text("heap/os/get.c", "int a;\n");
    scratch_text("one.exe", "MZ");
    assert_int_equal(run_tool(CMAKE_COMMAND, formatted("-DSOURCE_DIR=%s", scratch_folder()),
                              formatted("-DFROM=%s", scratch_folder()), "-DFILES=one.exe",
                              formatted("-DCOMPILER=%s", compiler), "-P", script)
                         .status,
                     0);
    assert_contains(file_contents(scratch_path("fixtures/images/MANIFEST"), NULL), "Version 9.9");
    assert_int_equal(check_manifest(scratch_folder()).status, 0);
}

static void assert_stale(const char *file)
{
    command_result result = check_manifest(scratch_folder());

    assert_int_not_equal(result.status, 0);
    assert_contains(result.err, file);
}

static void any_changed_added_or_removed_file_makes_them_stale(void **state)
{
    static const char *const files[] = {"heap/os/get.c", "heap/new.h", "fixtures/images/one.exe"};

    (void)state;
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        make_checkout();
        scratch_text(files[i], "changed");
        assert_stale(files[i]);
    }
    make_checkout();
    assert_int_equal(run_tool("rm", files[0]).status, 0);
    assert_stale(files[0]);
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
    if (memmem(image, size, "/fixtures/guest/", strlen("/fixtures/guest/")) != NULL)
        fail_msg("%s holds the path that it was built in; rename __FILE__ with #line", path);
}

static void the_images_hold_only_this_projects_code_and_no_dates_or_paths(void **state)
{
    glob_t found;

    (void)state;
    assert_int_equal(glob(FIXTURES_DIR "/images/*.{exe,com,dll}", GLOB_BRACE, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        assert_own_image(found.gl_pathv[i]);
    globfree(&found);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_images_were_built_from_these_sources),
        cmocka_unit_test(any_changed_added_or_removed_file_makes_them_stale),
        cmocka_unit_test(the_images_hold_only_this_projects_code_and_no_dates_or_paths),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
