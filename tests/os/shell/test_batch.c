/* Batch files and what they write. Each runs live, and on trial with no effect on the host. */
#include <sys/stat.h>

#include "emu16/cmocka.h"
#include "machine/machine.h"
#include "support/rows.h"

typedef struct example {
    const char *label, *text;
    const char *output; /* without CRs */
    int code;
    const char *complaint;
} example;

static const example examples[] = {
    {"arguments", "echo %0 %1-%2-%3.\nshift\necho %0 \"<%~1\" %*",
     "C:\\T.BAT one-\"a>b c\"-.\none \"<a>b c\" one \"a>b c\"\n", .code = 0},
    {"variables", "set a=x y\nset B=%A%%%%none%\necho %b%\nset a=\npath d:\\\nset",
     "x y%\nCOMSPEC=C:\\COMMAND.COM\nB=x y%\nPATH=d:\\\n", .code = 0},
    {"echo", "echo.\necho:on\necho\necho on\nrem a > b\n@echo 2\ncd sub\n:label\n@dir /b \\b*",
     "\non\nECHO is off\n\nC:\\>rem a > b\n2\n\nC:\\>cd sub\n", 1, "File not found"},
    {"if",
     "if a==a echo 1\nif a == A echo no\nif /i a==A echo 2\nif not \"%3\"==\"\" echo no\nif exist "
     "*.txt echo 3\nif exist sub echo no\nif exist sub\\nul echo 4\nif exist x\\nul echo no\nif 10 "
     "gtr 9 ( echo 5)\nif defined path if not exist x echo 6\nif a==b echo no>a.txt\ntype a.txt",
     "1\n2\n3\n4\n5\n6\nA\n", .code = 0},
    {"a malformed if", "if %3==x echo no", "", 1, "C:\\T.BAT:2: Syntax error: IF"},
    {"error levels", "three\nif errorlevel 4 echo no\ndel none\nif errorlevel 3 echo %errorlevel%",
     "3\n", 3, "File not found: none"},
    {"for", "for %%f in (x,\"y z\" *.txt sub\\*.*) do echo %%f %%~nf",
     "x x\n\"y z\" y z\nA.TXT A\nsub\\longer-name.html longer-name\n", .code = 0},
    {"for does not meet its own files", "for %%f in (*.txt) do copy %%f x%%f >nul\ndir /b *.txt",
     "A.TXT\nXA.TXT\n", .code = 0},
    {"goto",
     ":again\nset n=%n%x\nfor %%a in (1 2) do if %n%==xxx goto Finished1\ngoto again\n :FINISHED2 "
     "x\necho %n%",
     "xxx\n", .code = 0},
    {"a missing label", "goto none\necho no", "", 1, "Label not found: none"},
    {"call",
     "call other 1 >out\ncall :own 2\ntype out\nother 3\necho no\n:own\necho own %1\nexit /b 4",
     "own 2\nother 1\nother 3\n", .code = 4},
    {"chains have no limit",
     "set n=%n%x\nif not %n%==%1 goto on\necho done\nexit\n:on\nif %1==one set "
     "m=xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx\nt %m%%m%%m%%m%%m%%m%",
     "done\n", .code = 0},
    {"setlocal", "set a=1\ncall :own\necho %a%\ngoto :eof\n:own\nsetlocal\nset a=2\necho %a%",
     "2\n1\n", .code = 0},
    {"redirection",
     "echo a>f\necho 2>>f\n>>f echo c\nnone >>f 2>&1\ntype f\nrem >f\ntype f\ncat <a.txt",
     "a\n2\nc\nC:\\T.BAT:5: Bad command or file name: none\nA\n", .code = 0},
    {"a failed redirection", "echo no >..\\f", "", 1, "Path not found: ..\\f"},
    {"pipes", "type a.txt | cat | cat >f\ntype f\necho x| three\ndir /b f*", "A\nF\n", .code = 3},
    {"filters",
     "echo b x>f\necho A/y>>f\necho c X>>f\nsort <f | find /n /i \"x\" | more\nsort /r f | find /v "
     "\" \"\nfind /c \"a/\" f\n"
     "if errorlevel 1 echo none\ncopy three.com find.com >nul\nfind \"b\" f",
     "[2]b x\n[3]c X\nA/y\n\n---------- f: 0\nnone\n", .code = 3},
    {"a nested shell",
     "set a=1\ncommand /c set a=2\n%comspec% /e:512 /c other %%a%%\ncommand/c three\necho %a% "
     "%errorlevel%\necho exit 6| command >nul",
     "other 1\n1 3\n", .code = 6},
    {"the path", "md bin\nmove three.com bin\nthree 2>nul\npath x:\\;c:\\bin\nthree/x", "",
     .code = 3},
    {"drives",
     "cd sub\nd:\necho %cd%\ncd c:\ncopy c:*.* >nul\ndir /b\nmove *.html c:\\x.htm\ntype "
     "c:\\x.htm\ndir /b 2>nul\ne:",
     "D:\\\nC:\\SUB\nlonger-name.html\nH", 1, "Invalid drive specification"},
    {"copy",
     "copy a.txt+sub\\*.html+a.txt b >nul\necho c>>b\ncopy b con\ncopy *.txt *.bak >nul\ncopy /b "
     "a.bak+a.bak >nul\ntype a.bak\ncopy a.txt .",
     "A\nHA\nc\n        1 file(s) copied\nA\nA\n        0 file(s) copied\n", 1, "onto itself"},
    {"a missing source writes nothing", "copy none+a.txt a.txt >nul\ntype a.txt", "A\n", 0,
     "File not found: none"},
    {"ren", "ren sub\\*.html *.x\nren sub new\ndir /b new\nren a.txt other.bat", "longer-name.x\n",
     1, "Duplicate file name"},
    {"del",
     "del sub\\*.htm\ndel sub >nul\ndel sub\\** >nul\ndir /b sub\necho y|del sub\\*.* >nul\nrd "
     "sub\nif not exist "
     "sub\\nul echo gone",
     "longer-name.html\ngone\n", 0, "Not confirmed"},
    {"nothing left to do is no failure", "md sub", "", 0, "Access denied: sub"},
    {"md fails for an illegal name", "md sub\\a*b", "", 1, "sub\\a*b"},
    {"md fails for a missing drive", "cd sub\nmd x:\\new", "", 1, "Path not found: x:\\new"},
    {"md fails with no name", "cd sub\nmd", "", 1, "Path not found"},
    {"bars in quotation marks are text", "echo \"a||b\"| more", "\"a||b\"\n", .code = 0},
    {"endlocal",
     "set a=1\nsetlocal\nset a=2\nsetlocal\nset a=3\nendlocal\necho %a%\nendlocal\necho %a%",
     "2\n1\n", .code = 0},
    {"prompt", "prompt $n$g$_$$\necho on\nrem", "\nC>\n$rem\n", .code = 0},
    {"the clock", "date\ntime /t", "Current date is 01-01-1995\nCurrent time is 00:00:00\n",
     .code = 0},
    {"pause and loadhigh", "pause\nlh three", "Press any key to continue . . .\n", .code = 3},
    {"a joined copy leaves out its target",
     "echo B>b.txt\ncopy *.txt all.txt >nul\ncopy *.txt all.txt >nul\ntype all.txt", "A\nB\n",
     .code = 0},
    {"too long a tail", "set a=0123456789012345678901234567890123456789\nthree %a% %a% %a% %a%", "",
     1, "126 characters"},
};

/* What would run wrongly if it were passed over. */
static const example refusals[] = {
    {"a block", "if a==b (\ndel a.txt\n)", .complaint = "C:\\T.BAT:2: blocks in parentheses"},
    {"else", "if a==b (echo 1) else (echo 2)", .complaint = "ELSE"},
    {"else with no blank", "if a==b (echo 1)else (echo 2)", .complaint = "ELSE"},
    {"else after a tab", "if a==b (echo 1)\telse (echo 2)", .complaint = "ELSE"},
    {"or", "three || del a.txt", .complaint = "|| is not supported"},
    {"delayed expansion", "setlocal EnableExtensions EnableDelayedExpansion",
     .complaint = "delayed expansion"},
    {"a substring of the folder", "del %cd:~0,3%a.txt", .complaint = "%cd:~0,3% is not supported"},
    {"setting the date", "date 1-2-96", .complaint = "cannot set it"},
    {"for /f", "for /f %%a in (a.txt) do echo", .complaint = "FOR /f is not supported"},
    {"set /a", "set /a x=1", .complaint = "SET /a is not supported"},
    {"a substring", "echo %path:~1%", .complaint = "%path:~1% is not supported"},
    {"endless calls", "call t", .complaint = "deeper than the limit"},
    {"an endless line", ":a\nset a=%a%%a%x\ngoto a", .complaint = "longer than the limit"},
};

static const char *without_returns(const char *text)
{
    char *plain = (char *)formatted("%s", text);
    char *end = plain;
    for (; *text != '\0'; text++)
        if (*text != '\r')
            *end++ = *text;
    *end = '\0';
    return plain;
}

static const char *folder;

static const char *put(const char *name, const void *bytes, size_t size)
{
    return scratch_file(formatted("%s/c/%s", folder, name), bytes, size);
}

#define PUT(name, text) put(name, text, sizeof(text) - 1)

static emu16 *open_batch(const char *bytes, size_t size, emu16_error *error)
{
    static unsigned count;
    folder = formatted("%u", ++count);
    const char *const folders[] = {"", "/c", "/c/sub", "/d"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        assert_int_equal(mkdir(scratch_path(formatted("%s%s", folder, folders[i])), ACCESSPERMS),
                         0);
    PUT("a.txt", "A\r\n");
    PUT("sub/longer-name.html", "H");
    PUT("other.bat", "@echo other %1");
    PUT("three.com", "\xB8\x03\x4C\xCD\x21"); /* exits with 3 */
    /* Reads up to 256 bytes from handle 0, and writes them to handle 1. */
    PUT("cat.com", "\xB4\x3F\x31\xDB\xB9\x00\x01\xBA\x00\x02\xCD\x21\x91\xB4\x40\x43\xCD\x21\xC3");
    const emu16_options options = {
        .program = put("t.bat", bytes, size),
        .arguments = (const char *const[]){"one", "a>b c", NULL},
        .drives = (const char *const[]){scratch_path(formatted("%s/c", folder)),
                                        scratch_path(formatted("%s/d", folder)), NULL},
        .console.redirected = {true, false, false}};
    return emu16_create(&options, error);
}

static emu16 *open_example(const example *e)
{
    const char *text = formatted("@echo off\n%s\n", e->text);
    emu16 *m = open_batch(text, strlen(text), NULL);
    assert_non_null(m);
    return m;
}

static void assert_outcome(emu16 *m, const example *e)
{
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    assert_string_equal(without_returns(emu16_output(m, 1)), e->output);
    assert_int_equal(emu16_exit_code(m), e->code);
    if (e->complaint != NULL)
        assert_contains(emu16_output(m, 2), e->complaint);
    else
        assert_string_equal(emu16_output(m, 2), "");
}

static const char *describe_folder(void)
{
    return run_tool("find", folder, "-printf", "%p %s %T@\\n").out;
}

static void runs_on_trial_and_live(void **state)
{
    emu16 *m = open_example(*state);
    const char *before = describe_folder();
    emu16_snapshot *start = emu16_take_snapshot(m);
    machine_set_effects(m, MACHINE_EFFECTS_TRIAL);
    assert_outcome(m, *state);
    assert_string_equal(describe_folder(), before);
    machine_set_effects(m, MACHINE_EFFECTS_LIVE);
    emu16_assert_ok(m, emu16_restore(m, start));
    assert_outcome(m, *state);
    emu16_free_snapshot(start);
    emu16_destroy(m);
}

static void repeats_from_any_point_with_no_second_effect(void **state)
{
    emu16 *m = open_example(*state);
    machine_set_effects(m, MACHINE_EFFECTS_JOURNAL);
    emu16_snapshot *points[32];
    size_t count = 0;
    do
        points[count++] = emu16_take_snapshot(m);
    while (count < COUNT_OF(points) && emu16_step(m, 7) == EMU16_OK);
    assert_outcome(m, *state);
    const char *after = describe_folder();
    while (count-- > 0) {
        emu16_assert_ok(m, emu16_restore(m, points[count]));
        assert_outcome(m, *state);
        emu16_free_snapshot(points[count]);
    }
    assert_string_equal(describe_folder(), after);
    emu16_destroy(m);
}

static void is_refused(void **state)
{
    const example *e = *state;
    emu16 *m = open_example(e);
    emu16_assert_status(m, emu16_run(m), EMU16_BAD_FILE);
    assert_contains(emu16_last_error(m)->message, e->complaint);
    assert_string_equal(file_contents(scratch_path(formatted("%s/c/a.txt", folder)), NULL),
                        "A\r\n");
    emu16_destroy(m);
}

static const example forms[] = {
    {"CR LF", .text = "@echo off\r\ngoto a\r\n:a\r\necho x\r\n"},
    {"CR", .text = "@echo off\rgoto a\r:a\recho x"},
    {"a byte-order mark", .text = "\xEF\xBB\xBF@echo off\n\n\tgoto a \n:a \n  echo x\n"},
    {"Ctrl-Z", .text = "@echo off\r\necho x\x1A\r\necho what the editor left"},
};

static void reads_a_file_as_it_was_saved(void **state)
{
    const example *e = *state;
    emu16 *m = open_batch(e->text, strlen(e->text), NULL);
    assert_outcome(m, &(example){.output = "x\n"});
    emu16_destroy(m);
}

static void explains_what_it_cannot_run(void **state)
{
    (void)state;
    emu16_error error;
    assert_null(open_batch("\xFF\xFE@\0", 4, &error));
    assert_contains(error.message, "UTF-16");
    emu16 *m = open_example(&(example){.text = ":a\ngoto a"});
    emu16_set_budget(m, 1000);
    emu16_assert_status(m, emu16_run(m), EMU16_OUT_OF_BUDGET);
    emu16_destroy(m);
}

int main(void)
{
    add_table_rows(runs_on_trial_and_live, examples, label);
    add_table_rows(repeats_from_any_point_with_no_second_effect, examples, label);
    add_table_rows(is_refused, refusals, label);
    add_table_rows(reads_a_file_as_it_was_saved, forms, label);
    add_row(explains_what_it_cannot_run, NULL, "UTF-16 and an endless loop");
    return run_rows();
}
