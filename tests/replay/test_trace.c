#include "replay/trace.h"
#include "support/replays.h"
#include "support/rows.h"

/* The operations, as "a 1 2;f 1;", or the error. */
static const char *parsed_bytes(const char *text, size_t size)
{
    emu16_error error;
    emu16_trace *trace = emu16_parse_trace("t", text, size, &error);
    if (trace == NULL) {
        assert_int_equal(error.code, EMU16_BAD_FILE);
        return formatted("%s", error.message);
    }
    const char *all = "";
    for (size_t i = 0; i < trace->operations.count; i++) {
        char line[TRACE_TEXT_SIZE];
        trace_format(&trace->operations.items[i], line);
        all = formatted("%s%s;", all, line);
    }
    emu16_free_trace(trace);
    return all;
}

#define parsed(literal) parsed_bytes(literal, sizeof(literal) - 1)

static const char *const forms[] = {
    "a 1 20\nr 1 300\nf 1\n",
    "a 1 20\r\nr 1 300\r\nf 1\r\n",
    "a 1 20\rr 1 300\rf 1",
    "\357\273\277a 1 20\nr 1 300\nf 1",
    "\n  A\t1\t20  \n\n\tR 1   300\nF 1\r\n\x1A",
    "# caf\xE9\na 1 20 # twenty\nr 1 300#more\n\f\nf 1\n# the end",
    "a 1 20 -> addr=0 # x\nr 1 300\t-> addr=null\nf 1 ->\n",
    "\302\240a\302\2401\302\24020\nr 1 300\302\240\nf 1\n",
    "a 01 020\nr 0x1 0X12C\nf +1\n",
    "# set handles to spare\n# set up 3 lists\n# set\na 1 20\nr 1 300\nf 1\n",
};

static void a_trace_reads_the_same_however_it_was_saved(void **state)
{
    const char *form = *state;
    assert_string_equal(parsed_bytes(form, strlen(form)), "a 1 20;r 1 300;f 1;");
}

static void an_empty_trace_and_the_widest_numbers_are_read(void **state)
{
    (void)state;
    assert_string_equal(parsed("# nothing"), "");
    assert_string_equal(parsed("a 4294967295 4294967295\nq 1 -2"),
                        "a 4294967295 4294967295;q 1 -2;");
}

static void a_wrong_line_gets_its_number_and_cause(void **state)
{
    (void)state;
    assert_string_equal(parsed("a 1 2\r\n\r\na 1\r\n"),
                        "t:3: a number is missing in \"a 1\"; the form is \"a ID SIZE\"");
    assert_string_equal(parsed("f 1 2"),
                        "t:1: there are too many numbers in \"f 1 2\"; the form is \"f ID\"");
    assert_string_equal(parsed(""), "t is empty");
    assert_contains(parsed("r 1 -5"), "t:1: a number is negative");
    assert_contains(parsed("a 1 12k"), "t:1: \"12k\" is not a whole number");
    assert_contains(parsed("a 1 1,024"), "t:1: \"1,024\" is not a whole number");
    assert_contains(parsed("a 1 1.5"), "t:1: \"1.5\" is not a whole number");
    assert_contains(parsed("a 1 4294967296"), "t:1: 4294967296 does not fit in 32 bits");
    assert_contains(parsed("a 1 99999999999999999999999"), "does not fit in 32 bits");
    assert_contains(parsed("c 1 2 3 4"), "t:1: there are too many numbers");
    assert_contains(parsed("\nmalloc 1 2"), "t:2: \"malloc\" is not an operation");
    assert_contains(parsed("a,1,2"), "t:1: \"a,1,2\" is not an operation");
    assert_contains(parsed("# set dosfre 3"), "did you mean \"dosfree\"?");
    assert_contains(parsed("# set dosfree 10 KB"), "t:1: the form is \"# set dosfree N\"");
    assert_contains(parsed("# set dosfree -1"), "t:1: the form is");
    assert_contains(parsed("# set colour 3"), "t:1: no heap has a setting \"colour\"");
    assert_contains(parsed("\xFF\xFE"
                           "a\0 \0"),
                    "UTF-16");
    assert_contains(parsed("MZ\0\1"), "NUL bytes");
}

static void a_message_cannot_drive_the_terminal(void **state)
{
    (void)state;
    assert_contains(parsed("\x1B[2J 1"), "\"?[2J\" is not an operation");
}

static void an_oversized_trace_is_refused_unread(void **state)
{
    (void)state;
    assert_contains(parsed_bytes("", (size_t)EMU16_MAX_TRACE_BYTES + 1), "limit of 256 MiB");
}

static void a_heap_refuses_an_operation_that_it_lacks(void **state)
{
    (void)state;
    emu16_error error;
    emu16_trace *trace = emu16_parse_trace("t", "a 1 2\nj 1\n", 10, &error);
    assert_null(emu16_create_replay(&(emu16_options){0}, trace, &error));
    assert_contains(error.message, "t:2: this heap has no operation \"j\"");
    emu16_free_trace(trace);
}

static void a_setting_applies_from_its_line_and_only_to_its_heap(void **state)
{
    (void)state;
    const char *trace = "# set amblksiz 16\na 1 10\n#SET Global 0x1000\na 2 5000\n";
    test_replay t = open_replay(trace, .heap = "bc31-win");
    const char *listing = replay_listing(&t);
    assert_contains(listing, "a 1 10 -> addr=4082 ");
    assert_contains(listing, "a 2 5000 -> addr=null ");
    close_replay(&t);

    t = open_replay(trace, .heap = "fast");
    assert_null(strstr(replay_listing(&t), "null"));
    close_replay(&t);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_empty_trace_and_the_widest_numbers_are_read),
        cmocka_unit_test(a_wrong_line_gets_its_number_and_cause),
        cmocka_unit_test(a_message_cannot_drive_the_terminal),
        cmocka_unit_test(an_oversized_trace_is_refused_unread),
        cmocka_unit_test(a_heap_refuses_an_operation_that_it_lacks),
        cmocka_unit_test(a_setting_applies_from_its_line_and_only_to_its_heap),
    };
    add_string_rows(a_trace_reads_the_same_however_it_was_saved, forms);
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows();
}
