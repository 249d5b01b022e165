/*
 * The libraries with the real Turbo C and Microsoft C, which emu16 runs. COMPILERS names a folder
 * that holds a copy of each.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "support/rows.h"

typedef struct compiler {
    const char *folder, *libraries, *driver;
    const char *options[4];
} compiler;

static const compiler compilers[] = {
    {"Borland Turbo C v2", "turboc", "TCC.EXE", {"-M", "-Iinclude;h16", "-Llib", "-eP.EXE"}},
    {"Borland Turbo C++ v1", "turboc", "BIN/TCC.EXE", {"-M", "-Iinclude;h16", "-Llib", "-eP.EXE"}},
    {"Microsoft C v5", "msc", "CL.EXE", {"/Fm", "/FeP.EXE", "/W1", "/Ox"}},
    {"Microsoft C v6ax", "msc", "BIN/CL.EXE", {"/Fm", "/FeP.EXE", "/B1C1L", "/B2C2L"}},
};

typedef struct build {
    const compiler *with;
    char model;
    const char *library; /* in build/heap16 */
} build;

/* Builds `source` as P.EXE in the scratch folder, and gives all that the tools have said. */
static const char *compile(const build *row, const char *source)
{
    static const char *installed = "";
    const compiler *with = row->with;
    if (!HAVE_WATCOM)
        skip_because("the libraries need Open Watcom");
    if (getenv("COMPILERS") == NULL)
        skip_because("COMPILERS names no folder of Turbo C and Microsoft C");
    if (strcmp(installed, with->folder) != 0) {
        assert_int_equal(run_tool("sh", "-c", "rm -rf ./* && cp -r \"$0\"/. . && cp -r \"$1\" h16",
                                  formatted("%s/%s", getenv("COMPILERS"), with->folder),
                                  BUILD_DIR "/heap16/include")
                             .status,
                         0);
        installed = with->folder;
    }
    assert_int_equal(
        run_tool("sh", "-c",
                 "rm -f [pP].* && cp \"$0\" H.LIB && printf %s \"$1\" | sed 's/$/\\r/' >P.C",
                 formatted(BUILD_DIR "/heap16/%s.lib", row->library), source)
            .status,
        0);
    const bool is_borlands = strcmp(with->libraries, "turboc") == 0;
    const command_result result = run_emu16(
        "run", "--env", "PATH=C:\\BIN;C:\\BINB", "--env", "LIB=lib", "--env",
        "INCLUDE=inc;include;h16", with->driver,
        is_borlands ? formatted("-m%c", row->model) : formatted("/A%c", toupper(row->model)),
        with->options[0], with->options[1], with->options[2], with->options[3], "P.C", "H.LIB",
        is_borlands ? NULL : "/link", "/NOE");
    return formatted("%s%s", result.out, result.err);
}

static void every_model_works(void **state)
{
    const build *row = *state;
    const char *said = compile(row, file_contents(FIXTURES_DIR "/guest/compilers/period.c", NULL));
    if (strcasestr(said, "warning") != NULL || strcasestr(said, "error") != NULL ||
        strstr(said, "in module") != NULL)
        fail_msg("%s", said);
    const command_result plain = run_emu16("run", "--ems", "64", "p.exe");
    assert_string_equal(plain.out, "carried on\r\n");
    assert_string_equal(plain.err, "");
    assert_int_equal(run_emu16("run", "--check", "--xms", "64", "p.exe").status, 0);
    if (strstr(row->library, "heap16d") == NULL)
        return;
    const command_result faulty = run_emu16("run", "p.exe", "mistakes");
    assert_string_equal(faulty.out, "carried on\r\n");
    assert_non_null(strcasestr(faulty.err, "error 19 in free at p.c:205"));
    assert_non_null(strcasestr(faulty.err, "error 5 in free at p.c:206"));
    assert_non_null(strcasestr(faulty.err, "10 bytes from p.c:200"));
    assert_contains(faulty.err, "not freed: 10 bytes in 1 blocks, 0 of unknown origin");
}

/* The block lies where a closed FILE's buffer did, if the C library takes buffers from heap16. */
static void a_leak_by_a_bare_name_is_logged(void **state)
{
    compile(*state, "#include <stdio.h>\n#include <string.h>\n#include <heap16/redirect.h>\n"
                    "char text[512];\n"
                    "int main() {\n"
                    "    FILE *file = fopen(\"p.c\", \"r\");\n"
                    "    getc(file);\n"
                    "    fclose(file);\n"
                    "    memset(text, 'x', 511);\n"
                    "    return !(strdup)(text);\n"
                    "}\n");
    assert_contains(run_emu16("run", "p.exe").err, "not freed: 512 bytes in 1 blocks");
}

static void the_consoles_buffer_is_no_leak(void **state)
{
    compile(*state, "#include <stdio.h>\n#include <heap16/redirect.h>\n"
                    "char *held = \"\";\n"
                    "int main() {\n"
                    "    held = (malloc)(512);\n"
                    "    freopen(\"CON\", \"w\", stdout);\n"
                    "    return printf(\"%d\", 1) != 1;\n"
                    "}\n");
    assert_contains(run_emu16("run", "p.exe").err, "not freed: 512 bytes in 1 blocks");
}

#define PLAIN_PROGRAM "#include <stdlib.h>\nint main() { free(malloc(1)); return 0; }\n"

static void the_header_keeps_out_a_wrong_library(void **state)
{
    const build *row = *state;
    assert_non_null(strcasestr(compile(row, "#include <heap16.h>\n" PLAIN_PROGRAM),
                               formatted("heap16_%s_large_library", row->with->libraries)));
}

static void another_compilers_library_does_not_link(void **state)
{
    const build *row = *state;
    const char *missing = row->library[0] == 'd'   ? "heap16_library_is_for_Open"
                          : row->library[0] == 'm' ? "__iob"
                                                   : "__streams";
    assert_non_null(strcasestr(compile(row, PLAIN_PROGRAM), missing));
}

static void another_models_library_does_not_run(void **state)
{
    const char *said = compile(*state, PLAIN_PROGRAM);
    if (strcasestr(said, "fixup overflow") == NULL)
        assert_contains(run_emu16("run", "p.exe").err, "this library is for another memory model");
}

static void a_near_data_library_is_not_just_ignored(void **state)
{
    const char *said = compile(*state, PLAIN_PROGRAM);
    if (strcasestr(said, "___heapbase") == NULL && strcasestr(said, "fixup overflow") == NULL)
        assert_contains(run_emu16("run", "p.exe").err, "this library is for another memory model");
}

static void the_right_near_data_library_needs_no_header_to_link(void **state)
{
    const char *said = compile(*state, PLAIN_PROGRAM);
    if (strcasestr(said, "error") != NULL || strstr(said, "in module") != NULL)
        fail_msg("%s", said);
    const command_result result = run_emu16("run", "p.exe");
    assert_string_equal(result.err, "");
    assert_int_equal(result.status, 0);
}

#define add_build(test, with, model, library)                                                      \
    add_row(test, kept_row(build, with, model, library), "%s, %c, %s", (with)->folder, model,      \
            library)

int main(void)
{
    for (const compiler *with = compilers; with < compilers + COUNT_OF(compilers); with++) {
        const char *own = with->libraries;
        for (const char *model = "smclh"; *model != '\0'; model++) {
            const char letter = (char)(*model == 'h' ? 'l' : *model);
            add_build(every_model_works, with, *model, formatted("%s/heap16%c", own, letter));
            add_build(every_model_works, with, *model, formatted("%s/heap16d%c", own, letter));
            add_build(the_consoles_buffer_is_no_leak, with, *model,
                      formatted("%s/heap16d%c", own, letter));
            add_build(a_leak_by_a_bare_name_is_logged, with, *model,
                      formatted("%s/heap16d%c", own, letter));
            if (letter != 'l')
                add_build(the_header_keeps_out_a_wrong_library, with, 'l',
                          formatted("%s/heap16%c", own, letter));
            if (letter != 'l')
                add_build(another_models_library_does_not_run, with, *model,
                          formatted("%s/heap16l", own));
            if (letter == 's' || letter == 'm') {
                add_build(the_right_near_data_library_needs_no_header_to_link, with, *model,
                          formatted("%s/heap16d%c", own, letter));
            } else {
                add_build(a_near_data_library_is_not_just_ignored, with, *model,
                          formatted("%s/heap16s", own));
                add_build(a_near_data_library_is_not_just_ignored, with, *model,
                          formatted("%s/heap16dm", own));
            }
            if (letter != 'c' && *model != 'h')
                add_build(another_models_library_does_not_run, with, *model,
                          formatted("%s/heap16dc", own));
        }
        add_build(another_compilers_library_does_not_link, with, 'l', "dos/heap16l");
        add_build(another_compilers_library_does_not_link, with, 'l',
                  own[0] == 'm' ? "turboc/heap16l" : "msc/heap16l");
    }
    return run_rows();
}
