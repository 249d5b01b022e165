/* The prompt on a terminal: completion, history, repeating, colour and Ctrl-C. */
#include <poll.h>
#include <pty.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/support.h"

#define PATIENCE_MILLISECONDS 20000

/* Types `keys`, and reads until `expected` has appeared. */
static void type(int terminal, const char *keys, const char *expected)
{
    char screen[8192] = "";
    assert_int_equal(write(terminal, keys, strlen(keys)), strlen(keys));
    for (size_t size = 0; strstr(screen, expected) == NULL; size++) {
        if (size + 1 == sizeof screen ||
            poll(&(struct pollfd){.fd = terminal, .events = POLLIN}, 1, PATIENCE_MILLISECONDS) !=
                1 ||
            read(terminal, screen + size, 1) != 1)
            fail_msg("\"%s\" did not appear in: %s", expected, screen);
    }
}

static void await_prompt(int terminal)
{
    type(terminal, "", "(emu16) ");
    /* libedit shows the prompt before it takes the terminal out of line mode. */
    struct termios mode;
    while (tcgetattr(terminal, &mode) == 0 && (mode.c_lflag & ICANON))
        usleep(1000);
}

static void the_prompt_edits_lines_and_survives_ctrl_c(void **state)
{
    (void)state;
    const char *program = image_path("calls-dos-l.exe");
    int terminal;
    const pid_t child = forkpty(&terminal, NULL, NULL, &(struct winsize){40, 200, 0, 0});
    assert_true(child >= 0);
    if (child == 0) {
        setenv("TERM", "xterm", 1);
        unsetenv("NO_COLOR");
        execl(EMU16_COMMAND, "emu16", "debug", program, (char *)NULL);
        _exit(EXIT_FAILURE);
    }
    type(terminal, "", "\x1B[33m");
    await_prompt(terminal);
    type(terminal, "tbr\tadd_to\t\r", "Temporary breakpoint 1 at ");
    await_prompt(terminal);
    type(terminal, "\x10\r", "Temporary breakpoint 2 at "); /* Ctrl-P */
    await_prompt(terminal);
    type(terminal, "c\r", "Temporary breakpoint 1 at ");
    await_prompt(terminal);
    type(terminal, "\r", "Temporary breakpoint 2 at ");
    await_prompt(terminal);

    type(terminal, "call spin()\r", "\n");
    /* Until the command has begun, a Ctrl-C would only clear the line. */
    while (poll(&(struct pollfd){.fd = terminal, .events = POLLIN}, 1, 50) == 0)
        assert_int_equal(write(terminal, "\x03", 1), 1);
    type(terminal, "", "the call was interrupted");
    await_prompt(terminal);
    type(terminal, "quit\r", "\n");
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    close(terminal);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_prompt_edits_lines_and_survives_ctrl_c),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
