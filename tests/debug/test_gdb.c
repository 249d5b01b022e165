/* Real gdb against --gdb. */
#include <arpa/inet.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/array.h"
#include "support/support.h"

static unsigned free_port(void)
{
    const int probe = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    assert_int_equal(bind(probe, (struct sockaddr *)&address, size), 0);
    assert_int_equal(getsockname(probe, (struct sockaddr *)&address, &size), 0);
    close(probe);
    return ntohs(address.sin_port);
}

/* gdb retries until the server listens. Gives both programs' output, and emu16's status last. */
static const char *run_gdb(const char *options, const char *image, const char *script)
{
    if (run_tool("sh", "-c", "gdb -nx -batch -ex 'set architecture i8086'").status != 0)
        skip_because("no gdb for x86 is installed");
    const unsigned port = free_port();
    const char *commands =
        scratch_text("commands", formatted("target remote 127.0.0.1:%u\n%s", port, script));
    return run_tool("sh", "-c",
                    "exec 2>&1; timeout 60 \"$0\" run --gdb $1 $2 \"$3\" & "
                    "gdb -nx -batch -x \"$4\"; wait $!; echo \"status $?\"",
                    EMU16_COMMAND, formatted("%u", port), options, image, commands)
        .out;
}

static void check_session(const char *options, const char *image)
{
    const char *out =
        run_gdb(options, image_path(image),
                "continue\nbreak twice\nreverse-continue\nreverse-continue\nreverse-continue\nx/2i "
                "$pc\nstepi 2\nmonitor bt\ndelete\n"
                "watch *(short *)&total\ncontinue\ncontinue\nreverse-stepi\n"
                "reverse-continue\ndelete\nx/s &greeting\n"
                "set var *(short *)&total = 100\nmonitor segments\ndetach\n");
    assert_contains(out, "Breakpoint 1, twice () at ");
    assert_contains(out, "<twice>:\tshl    %ax\n");
    assert_contains(out, "<twice+2>:\tlret");
    assert_contains(out, " middle+");
    assert_contains(out, " outer+");
    assert_contains(out, "Old value = 2\nNew value = 6\n");
    assert_contains(out, "Old value = 6\nNew value = 2\n");
    assert_contains(out, "Old value = 2\nNew value = 0\n");
    assert_contains(out, "\"hello\"");
    assert_contains(out, "segment  kind");
    assert_contains(out, "start\n13\n");
    assert_contains(out, "113");
    assert_contains(out, "status 7\n");
}

static void gdb_debugs_each_mode(void **state)
{
    (void)state;
    check_session("", "calls-dos-l.exe");
    check_session("--real-mode", "calls-dos-l.exe");
    check_session("", "calls-win16-l.exe");
}

/* With a maxalloc of 0, DOS loads a program at the top of memory. */
static const char *loaded_high(const char *name)
{
    size_t size;
    const char *bytes = file_contents(image_path(formatted("%s.exe", name)), &size);
    char copy[16384];
    assert_true(size <= sizeof copy);
    memcpy(copy, bytes, size);
    copy[0x0C] = copy[0x0D] = 0;
    scratch_copy("high.map", image_path(formatted("%s.map", name)));
    return scratch_file("high.exe", copy, size);
}

static void gdb_breaks_above_64_kib_and_follows_a_far_pointer(void **state)
{
    (void)state;
    const char *out = run_gdb("", loaded_high("calls-dos-l"),
                              "break guest_print\ncontinue\nprint $pc > 0x10000\nstepi\n"
                              "x/s $edx * 16 + $eax\nmonitor x/s dx:ax\nkill\n");
    assert_contains(out, "$1 = 1\n");
    assert_contains(out, "\"start\\n\"");
    assert_contains(out, "\"start\\x0A\"");
}

static unsigned ledger_line(const char *mark)
{
    return line_with(FIXTURES_DIR "/guest/debug/ledger.c", mark);
}

static void gdb_has_lines_frames_and_types(void **state)
{
    (void)state;
    static const char *const variants[] = {"dos-s", "dos-l", "win16-m", "win16-c"};
    scratch_copy("LEDGER.C", FIXTURES_DIR "/guest/debug/ledger.c");
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        const char *out = run_gdb(
            "", image_path(formatted("ledger-%s.exe", variants[i])),
            formatted("list walk\nbreak LEDGER.C:%u\nbreak Account::pay\ncontinue\nbt\n"
                      "print second\nprint grid\nprint limit\nup\nprint mine\nup\nprint mine\n"
                      "finish\nprint depth\ncontinue\nbt\n%skill\n",
                      ledger_line("/* divides */"),
                      strcmp(variants[i], "dos-l") == 0 ? "print first.next->amount\n" : ""));
        assert_contains(out, "\tstatic int walk(entry *e, long sum, int depth)\n");
        assert_contains(out, "Breakpoint 1, share (amount=77) at ");
        assert_contains(out, "\t    return amount / divisor; /* divides */\n");
        assert_contains(out, ", sum=100000, depth=1) at ");
        assert_contains(out, " in main () at ");
        assert_contains(out, "flags = 2, change = 7, amount = -70000, state = CLOSED}\n");
        assert_contains(out, "$2 = {{1, 2, 3}, {4, 5, 6}}\n$3 = -25000000000\n");
        assert_contains(out, "$4 = 77\n");
        assert_contains(out, "$5 = 10\n");
        assert_contains(out, "$6 = 2\n");
        assert_contains(out, " in open_account (amount=107) at ");
        assert_true((strstr(out, "$7 = -70000\n") != NULL) == (strcmp(variants[i], "dos-l") == 0));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gdb_debugs_each_mode),
        cmocka_unit_test(gdb_has_lines_frames_and_types),
        cmocka_unit_test(gdb_breaks_above_64_kib_and_follows_a_far_pointer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
