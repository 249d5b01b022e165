/* Types the commands of docs/walkthrough.md, and looks for each line that the page shows. */
#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "support/support.h"

#define PROMPT "(emu16) "

/* Addresses and counts vary with the compiler, so each number but a line's becomes one '#'. */
static const char *without_numbers(const char *text)
{
    char *result = strdup(text);
    char *out = result;
    while (*text != '\0') {
        const size_t word = strspn(text, "0123456789ABCDEFx");
        const bool is_line = out - result >= 3 && strncmp(out - 3, ".c:", 3) == 0;
        const bool is_number = !is_line && (word > 1 || isdigit((unsigned char)*text));
        const size_t length = is_number || is_line ? word : 1;
        out = is_number ? mempcpy(out, "#", 1) : mempcpy(out, text, length);
        text += length;
    }
    *out = '\0';
    const char *kept = formatted("%s", result);
    free(result);
    return kept;
}

static void the_walkthrough_goes_as_the_page_says(void **state)
{
    (void)state;
    const char *shown[64];
    size_t count = 0;
    const char *script = "";
    bool in_session = false;
    char *page = strdup(file_contents(SOURCE_DIR "/docs/walkthrough.md", NULL));
    char *rest = page;
    for (const char *line; (line = strtok_r(rest, "\n", &rest)) != NULL;) {
        assert_true(count < COUNT_OF(shown));
        if (strncmp(line, "```", 3) == 0)
            in_session = strcmp(line, "```text") == 0;
        else if (in_session)
            shown[count++] = without_numbers(line);
        if (in_session && strncmp(line, PROMPT, strlen(PROMPT)) == 0)
            script = formatted("%s%s\n", script, line + strlen(PROMPT));
    }
    free(page);
    assert_true(count > 10);

    const command_result result = run_command(
        script, (const char *const[]){"sh", "-c", "cd \"$0\" && EMU16_DEBUG=1 \"$1\" 2>&1",
                                      SOURCE_DIR, BUILD_DIR "/tests/test_names", NULL});
    assert_int_equal(result.status, 1);
    const char *out = without_numbers(result.out);
    for (size_t i = 0; i < count; i++) {
        assert_contains(out, shown[i]);
        out = strstr(out, shown[i]);
    }
}

static void without_the_variable_the_test_just_fails(void **state)
{
    (void)state;
    const command_result result = run_tool("env", "EMU16_DEBUG=", BUILD_DIR "/tests/test_names");
    assert_int_equal(result.status, 1);
    assert_null(strstr(result.out, "=> "));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_walkthrough_goes_as_the_page_says),
        cmocka_unit_test(without_the_variable_the_test_just_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
