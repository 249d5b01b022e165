/* Variables and expressions, by the types that debug information gives them. */
#include <string.h>

#include "debug/value.h"
#include "emu16/check.h"
#include "emu16/emu16.h"
#include "support/period.h"
#include "support/support.h"

static const char *const ledgers[] = {"ledger-dos-s.exe", "ledger-dos-l.exe", "ledger-win16-m.exe",
                                      "ledger-win16-c.exe"};
static emu16 *machine;
static emu16_debugger *debugger;

static int close_session(void **state)
{
    (void)state;
    emu16_destroy_debugger(debugger);
    emu16_destroy(machine);
    debugger = NULL;
    machine = NULL;
    return 0;
}

static void debug(emu16 *m)
{
    close_session(NULL);
    machine = m;
    assert_non_null(m);
    debugger = emu16_create_debugger(m, NULL);
    assert_non_null(debugger);
}

static const char *say(const char *line)
{
    text_buffer text = {0};
    (void)emu16_debug_command(debugger, line, text_buffer_writer(&text));
    return take_text(&text);
}

static void run_to(const char *image, const char *place)
{
    debug(emu16_create(&(emu16_options){.program = image_path(image)}, NULL));
    say(formatted("tbreak %s", place));
    assert_contains(say("continue"), "Temporary breakpoint ");
}

#define assert_prints(expression, text) assert_string_equal(say("print " expression), text "\n")

static void globals_print_by_their_types(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(ledgers); i++) {
        run_to(ledgers[i], "main");
        assert_contains(say("p first"), " <second>, name = \"first\", flags = 5, change = -3, "
                                        "amount = 100000, state = OPEN}\n");
        assert_prints("first.next->next->next->name", "\"second\"");
        assert_prints("(*first.next).state", "CLOSED");
        assert_prints("first.name[1]", "105 'i'");
        assert_prints("grid", "{{1, 2, 3}, {4, 5, 6}}");
        assert_prints("*(grid[1] + 2) * -2", "-12");
        assert_prints("grid[0][1]@3", "{2, 3, 4}");
        assert_prints("zeros", "{0 <repeats 300 times>}");
        assert_prints("rate", "1.1");
        assert_prints("limit / 2", "-12500000000");
        assert_contains(say("p callback"), "*)(int)) NULL\n");
        assert_prints("first.next == &second && second.state == CLOSED", "1 (0x1)");
        assert_prints("callback && *(int *)callback", "0 (0x0)");
        assert_prints("&grid[1][1] - &grid[0][0]", "4 (0x4)");
        assert_prints("((entry *)&second)->amount", "-70000");
        assert_prints("*(unsigned char *)&second.amount", "144");
        assert_prints("sizeof grid + sizeof(long)", "16 (0x10)");
        assert_string_equal(say("p/x second.amount"), "0xFFFEEE90\n");
        assert_contains(say("p motto"), " \"a\\033[2J\\n\"\n");
        assert_contains(say("whatis grid[1]"), "type = int [3]\n");
        assert_contains(say("x/2hd grid[1]"), " grid+6: 4 5\n");
        assert_contains(say("x/1hd grid+2"), " grid+2: 2\n");
    }
}

static void check_frames_in_share(void)
{
    const char *out = say("bt");
    assert_contains(out, " (amount=77) at ");
    assert_contains(out, " <first>, sum=30000, depth=0) at ");
    assert_contains(out, " <second>, sum=100000, depth=1) at ");
    assert_contains(say("up"), "    #1 ");
    assert_string_equal(say("info locals"), "mine = 77\n");
    say("up 2");
    assert_prints("mine", "20");
    assert_prints("e->next->name", "\"second\"");
    assert_contains(say("down"), "    #2 ");
    assert_contains(say("info args"), "\nsum = 100000\ndepth = 1\n");
    say("frame 4");
    assert_prints("label", "\"ok\"");
    assert_contains(say("frame 9"), "error: the frames are numbered 0 to 5");
}

static void each_frame_has_its_own_variables_in_a_dump_too(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(ledgers); i++) {
        run_to(ledgers[i], "share");
        assert_int_equal(emu16_write_dump(machine, scratch_path("ledger.dump"), ""), EMU16_OK);
        check_frames_in_share();
        say("frame 2");
        assert_contains(say("finish"), "Returned ax=0057 (87)");
        assert_prints("depth", "2");
        debug(emu16_open_dump(scratch_path("ledger.dump"), NULL));
        check_frames_in_share();
    }
}

/* At every instruction of a call, an argument has its value or says that it has none. */
static void an_argument_is_never_wrong(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(ledgers); i++) {
        run_to(ledgers[i], "*share");
        assert_prints("amount", "<not set up yet>");
        assert_contains(say("p amount + 1"), "error: the value is not set up yet");
        const char *last = "";
        for (; strstr(say("frame"), " share") != NULL; say("stepi")) {
            last = say("p amount");
            assert_contains("<not set up yet>\n77\n<gone>\n", last);
            assert_contains(say("bt 2"), " <first>, sum=30000, depth=0) at ");
        }
        assert_string_equal(last, "<gone>\n");
        run_to(ledgers[i], "walk");
        say("step 3");
        assert_prints("depth", "1");
    }
}

static void each_format_gives_the_same_variables(void **state)
{
    (void)state;
    static const char *const formats[] = {"dwarf", "watcom", "codeview"};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        run_to(formatted("shapes-%s.exe", formats[i]), "poke");
        assert_contains(say("bt 1"), " <head>, index=4) at ");
        say("next 4");
        assert_prints("node->name[index] + calls", "6");
    }
}

static void cxx_names_are_as_in_the_source(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(ledgers); i++) {
        run_to(ledgers[i], "Account::pay(int &)");
        assert_prints("*this", "{<Named> = {id = 9}, balance = 3}");
        assert_prints("balance + id + amount", "119");
        assert_prints("count", "22");
        assert_contains(say("bt 1"), ", amount=107) at ");
        say("up 2");
        assert_prints("count", "21");
        assert_contains(say("break pay"), "\nBreakpoint 3 at ");
        assert_contains(say("break Account::pay(long)"), "error: no function Account::pay is ");
    }
}

static void values_are_set_by_their_types(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(ledgers); i++) {
        run_to(ledgers[i], "share");
        say("set first.change = -9");
        say("set var first.next->amount = 5");
        say("set second.next = &second");
        say("set rate = limit / 1e10");
        assert_prints("first.flags * 100 + first.change", "491");
        assert_prints("second.next->amount", "5");
        assert_prints("rate", "-2.5");
        assert_contains(say("call walk(&first, 1, divisor)"), "Returned 87\n");
        assert_contains(say("call set_rate(3, rate * 3)"), "Returned -7.5\n");
        assert_prints("rate", "3");
        say("set amount = grid[1][2]");
        assert_contains(say("finish"), "Returned ax=0006 (6)");
    }
}

static void conditions_hold_in_both_directions(void **state)
{
    (void)state;
    run_to(ledgers[0], "main");
    assert_contains(say("break walk if nothing"), "error: no symbol is named nothing");
    say("break walk if e->amount < 0 && depth");
    say("watch count if count == 14");
    assert_contains(say("c"), "Old value 0x000C, new value 0x000E\n");
    say("c");
    assert_prints("depth", "1");
    assert_contains(say("c"), "exited");
    say("rc");
    assert_prints("depth", "1");
    say("rc");
    assert_prints("i", "2");
    assert_contains(say("condition 2 1 / depth == 5"), " if 1 / depth == 5\n");
    say("delete 3");
    assert_contains(say("c"), "Its condition cannot be tested here: division by zero\n");
    assert_contains(say("watch e->amount"), " 4 bytes at ");
}

static void bad_pointers_and_expressions_are_refused(void **state)
{
    (void)state;
    run_to("ledger-win16-c.exe", "main");
    assert_contains(say("p *wild"), "error: ");
    assert_contains(say("p wild->next->name"), "error: cannot read ");
    assert_contains(say("p *callback"), "error: the pointer is null");
    assert_contains(say("p first.nothing"), "error: entry has no member nothing");
    assert_contains(say("p first + 1"), "error: entry is not a number");
    assert_contains(say("p grid[1"), "error: \"]\" is missing");
    assert_true(strlen(say("p first@100000000")) < 100000);
    char deep[5000] = "p ";
    memset(deep + 2, '(', sizeof deep - 3);
    assert_contains(say(deep), "error: the expression is nested too deeply");
}

/* Shows these bytes as that type. */
static const char *shown(const symbol_type *type, const char *bytes, size_t size)
{
    emu16_symbol room;
    text_buffer text = {0};
    request r = {.debugger = debugger, .machine = machine, .out = text_buffer_writer(&text)};
    assert_int_equal(emu16_find_symbol(machine, "zeros", &room), EMU16_OK);
    assert_int_equal(emu16_write(machine, room.address, bytes, size), EMU16_OK);
    show_value(&r, value_at(type, room.address), DETAIL_WHOLE, 0);
    return take_text(&text);
}

static void constants_are_read_as_in_c(void **state)
{
    (void)state;
    run_to(ledgers[0], "main");
    assert_prints("010 + 0x10 + 0", "24 (0x18)");
    assert_contains(say("print 08"), "is not a number");
    assert_string_equal(say("print/d 0xFFFF"), "-1\n");
}

static void a_pascal_program_has_pascals_operators(void **state)
{
    (void)state;
    period_file file = period_program();
    period_add_borland(&file);
    static const char source[] = "T.C\0node";
    memcpy(memmem(file.bytes, file.size, source, sizeof source), "T.PAS\0no", sizeof source);
    debug(make_machine(&(emu16_options){.program = scratch_file("t.exe", file.bytes, file.size)}));
    say("tbreak poke");
    say("continue");
    assert_prints("not false", "true");
    assert_prints("NOT Index", "-8");
    assert_prints("INDEX and 3 = 3", "true");
    assert_prints("index or 8 Shl 1 xor 010", "29");
    assert_prints("index MOD 4 + index div 2", "6");
    assert_prints("(head.next <> nil) AND (1 div 0 = 0)", "false");
    assert_prints("(index = 7) or (1 div 0 = 0)", "true");
    assert_prints("not ((index > 0) xor true)", "true");
    assert_contains(say("call Poke(3)"), "Returned 3\n");
}

static void pascals_types_and_the_x87s_are_shown(void **state)
{
    (void)state;
    run_to(ledgers[0], "main");
    const symbol_type character = {.kind = TYPE_CHARACTER, 1, &type_unknown};
    assert_string_equal(shown(&(symbol_type){.kind = TYPE_STRING, 4}, "\2a\0c", 4), "\"a\\000\"");
    assert_string_equal(shown(&(symbol_type){.kind = TYPE_STRING, 4}, "\377abc", 4), "\"abc\"");
    assert_string_equal(shown(&(symbol_type){.kind = TYPE_SET, 2, &character}, "\2\4", 2),
                        "[1 '\\001', 10 '\\n']");
    assert_string_equal(shown(&(symbol_type){.kind = TYPE_FLOAT, 6}, "\x81\0\0\0\0\xA0", 6),
                        "-1.25");
    assert_string_equal(
        shown(&(symbol_type){.kind = TYPE_FLOAT, 10}, "\0\0\0\0\0\0\0\xA0\x01\x40", 10), "5");
}

static void a_type_of_endless_breadth_is_cut_short(void **state)
{
    (void)state;
    run_to(ledgers[0], "main");
    symbol_type levels[60];
    type_member members[COUNT_OF(levels)][2];
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        members[i][0] = members[i][1] =
            (type_member){"m", .type = i > 0 ? &levels[i - 1] : &type_plain_int};
        levels[i] = (symbol_type){.kind = TYPE_UNION, 2, .members = members[i], .member_count = 2};
    }
    const char *text = shown(&levels[COUNT_OF(levels) - 1], "\1", 2);
    assert_true(strlen(text) < 100000);
    assert_contains(text, "...}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(globals_print_by_their_types),
        cmocka_unit_test(each_frame_has_its_own_variables_in_a_dump_too),
        cmocka_unit_test(an_argument_is_never_wrong),
        cmocka_unit_test(each_format_gives_the_same_variables),
        cmocka_unit_test(cxx_names_are_as_in_the_source),
        cmocka_unit_test(values_are_set_by_their_types),
        cmocka_unit_test(conditions_hold_in_both_directions),
        cmocka_unit_test(bad_pointers_and_expressions_are_refused),
        cmocka_unit_test(constants_are_read_as_in_c),
        cmocka_unit_test(a_pascal_program_has_pascals_operators),
        cmocka_unit_test(pascals_types_and_the_x87s_are_shown),
        cmocka_unit_test(a_type_of_endless_breadth_is_cut_short),
    };
    return cmocka_run_group_tests(tests, NULL, close_session);
}
