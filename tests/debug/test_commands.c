/* emu16 debug, driven by scripts. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "debug/command.h"
#include "emu16/emu16.h"
#include "support/support.h"

#define SOURCES "directory " SOURCE_DIR "\n"
#define TRACE "a 1 100\na 2 40\nr 1 300\nf 2\n"

static command_result debug_program(const char *script)
{
    return run_emu16_with_input(script, "debug", image_path("calls-dos-l.exe"));
}

static const char *debug_trace(const char *target, const char *script)
{
    const command_result result = run_emu16_with_input(
        script, "debug", "--heap", "fast", "--target", target, scratch_text("small.trace", TRACE));
    assert_string_equal(result.err, "");
    assert_int_equal(result.status, 0);
    return result.out;
}

static size_t occurrences(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)) != NULL; text++)
        count++;
    return count;
}

static void stepping_the_allocator_shows_instructions_and_registers(void **state)
{
    (void)state;
    const char *out = debug_trace("dos", "break malloc\ncontinue\nstepi\nstepi 9\nquit\n");
    assert_contains(out, " malloc; operation 1 of 4: a 1 100\n");
    assert_contains(out, " malloc+");
    assert_contains(out, " ax=");
    assert_null(strchr(out, '\x1B'));
}

static void every_heap_can_be_stopped_in_and_stepped(void **state)
{
    (void)state;
    const emu16_heap_info *heap;
    for (size_t i = 0; (heap = emu16_heap_at(i)) != NULL; i++) {
        const command_result result =
            run_emu16_with_input("break malloc\nc\nc\nstepi\nblocks\nrc\nrc\n", "debug", "--heap",
                                 heap->name, scratch_text("small.trace", TRACE));
        assert_int_equal(result.status, 0);
        assert_contains(strstr(result.out, "(emu16) c"), "; operation 2 of 4: a 2 40\n");
        assert_contains(strstr(result.out, "(emu16) rc"), "; operation 1 of 4: a 1 100\n");
        assert_null(strstr(result.out, "No heap blocks"));
    }
}

static void heap_commands_follow_a_trace(void **state)
{
    (void)state;
    const char *out = debug_trace("win16", "break service GlobalAlloc\nc\nbreak op 2\nc\nfinish\n"
                                           "changes\nsegments\nblocks\ncall malloc(500)\nchanges\n"
                                           "c\nc\n");
    assert_contains(out,
                    "Breakpoint 1 after GlobalAlloc; operation 1 of 4: a 1 100\nGlobalAlloc(0x");
    assert_contains(out, "Breakpoint 2 before operation 2; operation 2 of 4: a 2 40\n");
    assert_contains(out, "In another call; operation 3 of 4: r 1 300\n");
    assert_contains(out, "selectors in use");
    assert_int_equal(occurrences(out, "has changed"), 0);
    assert_contains(out, "The trace has ended\n");
}

static void finish_shows_the_result_even_if_a_breakpoint_follows(void **state)
{
    (void)state;
    assert_contains(debug_trace("dos", "break malloc\nc\nfinish\n"), "finish\nReturned ax=");
}

static void a_trace_runs_backwards_across_operations(void **state)
{
    (void)state;
    const char *out = debug_trace("dos", "c\nbreak realloc\nrc\nrsi\nreverse-finish\n");
    assert_contains(out, " realloc; operation 3 of 4: r 1 300\n");
    assert_contains(out, "(emu16) rsi\nIn another call; operation 2 of 4: a 2 40\n");
    assert_contains(strstr(out, "reverse-finish"), " malloc ");
}

static void source_is_shown_beside_code(void **state)
{
    (void)state;
    const char *out =
        debug_program(SOURCES "b CALLS.C:93\nc\nlist\ndisas\nbt 2\nwhatis total\ninfo b\n").out;
    assert_contains(out, "calls.c:93  uint16_t amount = twice(i);\n");
    assert_contains(out, "=> 93            uint16_t amount = twice(i);\n");
    assert_contains(out, " <add_to_total>\n");
    assert_contains(out, "    #1 ");
    assert_contains(out, "    and 3 more\n");
    assert_contains(out, " program segment ");
}

static void memory_is_shown_and_changed(void **state)
{
    (void)state;
    const char *out =
        debug_program("tb main\nc\nx/s greeting\nset/b greeting+1 = 'u'\nx/5 greeting\n"
                      "set var total = -2\nx/1hd total\np total\nset $si = 0x1234\n"
                      "p si\ni r\ncall mix_pascal(1, 2L, 0, 0L, 0)\nx/2i twice\n")
            .out;
    assert_contains(out, " greeting: \"hello\"\n");
    assert_contains(out, " greeting: 68 75 6C 6C 6F  hullo\n");
    assert_contains(out, " total: -2\n");
    assert_contains(out, "65534 (0xFFFE)");
    assert_contains(out, "4660 (0x1234)\n");
    assert_contains(out, " si=1234 ");
    assert_contains(out, "Returned ax=0005 (5), dx=0000\n");
    assert_contains(out, "shl ax, 1\n");
}

static void going_back_repeats_no_output(void **state)
{
    (void)state;
    const char *out = debug_program("c\nrc\nc\nrun\n").out;
    assert_int_equal(occurrences(out, "start\n13\n"), 1);
    assert_int_equal(occurrences(out, "The program exited with code 7\n"), 3);
}

static void a_fault_can_be_examined_and_cured(void **state)
{
    (void)state;
    const command_result result =
        run_emu16_with_input("c\nbt\ncall invalid()\nc\nset bx = 2\nc\n", "debug",
                             image_path("calls-dos-l.exe"), "two", "arguments");
    assert_int_equal(occurrences(result.out, "Stopped: divide error at "), 2);
    assert_contains(result.out, "; the call is undone\n");
    assert_contains(result.out, "The program exited with code 7\n");
}

static void mistakes_are_explained_and_fail_a_script(void **state)
{
    (void)state;
    const command_result result =
        debug_program("\xEF\xBB\xBFstpi\r\nb twise\r\nb total\nb op 1\nx/q 0\ndelete 9\nsi many\n"
                      "watch total 9999\nb nowhere.c:1\ninfo\nre\n# a comment\nhelp\n\x1B[2J\n");
    assert_int_equal(result.status, 125);
    assert_int_equal(occurrences(result.out, "\nerror: "), 12);
    assert_contains(result.out, "did you mean \"stepi\"?");
    assert_contains(result.out, "total is a variable; try \"watch total\"");
    assert_contains(result.out, "reverse-continue [N]");
    assert_null(strchr(result.out, '\x1B'));
}

static void collect(void *context, const char *word)
{
    text_print(text_buffer_writer(context), "%s ", word);
}

static void commands_and_symbols_complete(void **state)
{
    (void)state;
    emu16 *m = emu16_create(&(emu16_options){.program = image_path("calls-dos-s.exe")}, NULL);
    emu16_debugger *d = emu16_create_debugger(m, NULL);
    text_buffer words = {0};
    command_complete(d, "reverse-s", collect, &words);
    command_complete(d, "break add_", collect, &words);
    command_complete(d, "info se", collect, &words);
    assert_string_equal(words.bytes, "reverse-stepi reverse-step add_to_total services segments ");
    free(words.bytes);
    emu16_destroy_debugger(d);
    emu16_destroy(m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stepping_the_allocator_shows_instructions_and_registers),
        cmocka_unit_test(every_heap_can_be_stopped_in_and_stepped),
        cmocka_unit_test(heap_commands_follow_a_trace),
        cmocka_unit_test(finish_shows_the_result_even_if_a_breakpoint_follows),
        cmocka_unit_test(a_trace_runs_backwards_across_operations),
        cmocka_unit_test(source_is_shown_beside_code),
        cmocka_unit_test(memory_is_shown_and_changed),
        cmocka_unit_test(going_back_repeats_no_output),
        cmocka_unit_test(a_fault_can_be_examined_and_cured),
        cmocka_unit_test(mistakes_are_explained_and_fail_a_script),
        cmocka_unit_test(commands_and_symbols_complete),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
