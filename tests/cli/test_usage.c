/* Help, mistakes on the command line, and what is generated from the option table. */
#include <stdlib.h>
#include <string.h>

#include "emu16/replay.h"
#include "support/rows.h"

static const char *const commands[] = {"run", "replay", "compare", "report", "debug", "generate"};

#define assert_refused(cause, ...) assert_refusal(run_emu16(__VA_ARGS__), cause)

static void assert_refusal(command_result result, const char *cause)
{
    assert_command_refused(result, cause);
    assert_string_equal(result.out, "");
}

static void each_command_has_help_with_an_example(void **state)
{
    const char *command = *state;
    assert_contains(run_emu16("--help").out, formatted("\n  %s ", command));
    const command_result result = run_emu16(command, "--help");
    assert_int_equal(result.status, 0);
    assert_contains(result.out, "\nExample:\n");
    assert_contains(strstr(result.out, "\nExample:\n"), formatted("emu16 %s ", command));
    assert_string_equal(run_emu16("help", command).out, result.out);
}

static void the_version_and_the_usage_are_shown(void **state)
{
    (void)state;
    assert_string_equal(run_emu16("--version").out, "emu16 " EMU16_VERSION "\n");
    assert_refusal(run_tool(EMU16_COMMAND), "Usage: emu16 COMMAND");
}

static void a_misspelling_gets_a_suggestion(void **state)
{
    (void)state;
    const char *trace = scratch_text("t", "a 1 2\n");
    assert_refused("did you mean \"replay\"?", "repaly", trace);
    assert_refused("did you mean \"run\"?", "rnu", "x.exe");
    assert_refused("did you mean \"--version\"?", "version");
    assert_refused("did you mean --addresses?", "replay", trace, "--adresses");
    assert_refused("did you mean --heap?", "replay", trace, "--heep");
    assert_refused("did you mean --heap?", "replay", "-heap", "fast", trace);
    assert_refused("did you mean --max-instructions?", "run", "--instructions=5", "x.exe");
    assert_refused("did you mean \"win16\"?", "replay", "--target", "win", trace);
    assert_refused("did you mean \"l\"?", "replay", "--model", "large", trace);
    assert_refused("did you mean \"fast\"?", "replay", "--heap", "fats", trace);
    assert_refused("as in \"emu16 run t\"", "t");
}

static void other_mistakes_name_their_cause(void **state)
{
    (void)state;
    const char *trace = scratch_text("t", "a 1 2\n");
    assert_refused("replay needs TRACE", "replay");
    assert_refused("\"u\" is a second", "replay", trace, "u");
    assert_refused("--heap takes NAME", "replay", trace, "--heap");
    assert_refused("--heap takes NAME", "replay", "--heap", "--addresses", trace);
    assert_refused("--addresses takes no value", "replay", "--addresses=1", trace);
    assert_refused("--heap does not apply to run", "run", "--heap", "fast", "x.exe");
    assert_refused("--env takes NAME=VALUE", "run", "--env", "PATH", "x.exe");
    assert_refused("no model h on win16", "replay", "--target=win16", "--model=h", trace);
    assert_refused("--map needs --program", "replay", "--map=x.map", trace);
    assert_refused("not both", "replay", "--heap=fast", "--program=x.exe", trace);
    assert_refused("has no option --?[2J", "run", "--\x1B[2J");
    assert_refused("t is an input", "run", "--trace", "t", trace);
    const char *const numbers[] = {"0", "-1", "", "1.5", "12k", "1e20", "18446744073709551616"};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        assert_refused("takes a whole number", "run", "--max-instructions", numbers[i], "x.exe");
}

/* What bash offers for the last of the words, each followed by a space. */
static const char *completions(const char *words)
{
    const command_result result = run_tool(
        "bash", "-c",
        formatted(
            "source <(\"$0\" generate bash); COMP_WORDS=(emu16 %s); "
            "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _emu16; printf '%%s ' \"${COMPREPLY[@]}\"",
            words),
        EMU16_COMMAND);
    assert_string_equal(result.err, "");
    return result.out;
}

static void bash_completes_commands_options_and_values(void **state)
{
    (void)state;
    assert_string_equal(completions("r"), "run replay report ");
    assert_string_equal(completions("replay --add"), "--addresses ");
    assert_string_equal(completions("run --add"), " ");
    assert_string_equal(completions("replay --target ''"), "dos win16 ");
    assert_string_equal(completions("replay --heap = f"), "fast ");
    assert_string_equal(completions("generate z"), "zsh ");
}

static const char *without_backslashes(const char *text)
{
    return run_command(text, (const char *const[]){"tr", "-d", "\\\\", NULL}).out;
}

static void every_option_and_heap_is_in_the_manuals_and_completions(void **state)
{
    (void)state;
    const char *const texts[] = {
        without_backslashes(run_emu16("generate", "man").out), run_emu16("generate", "bash").out,
        run_emu16("generate", "zsh").out, run_emu16("generate", "fish").out,
        file_contents(SOURCE_DIR "/docs/command-line.md", NULL)};
    const char *const leads[] = {"--", "--", "--", "-l ", "`--"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const char *help = run_emu16(commands[i], "--help").out;
        while ((help = strstr(help, "\n  --")) != NULL) {
            help += strlen("\n  --");
            for (size_t j = 0; j < COUNT_OF(texts); j++)
                assert_contains(texts[j],
                                formatted("%s%.*s", leads[j], (int)strcspn(help, " \n"), help));
        }
    }
    for (size_t i = 0; emu16_heap_at(i) != NULL; i++)
        for (size_t j = 0; j < COUNT_OF(texts); j++)
            assert_contains(texts[j], emu16_heap_at(i)->name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_version_and_the_usage_are_shown),
        cmocka_unit_test(a_misspelling_gets_a_suggestion),
        cmocka_unit_test(other_mistakes_name_their_cause),
        cmocka_unit_test(bash_completes_commands_options_and_values),
        cmocka_unit_test(every_option_and_heap_is_in_the_manuals_and_completions),
    };
    add_string_rows(each_command_has_help_with_an_example, commands);
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows();
}
