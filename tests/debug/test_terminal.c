/* The prompt on a terminal: completion, history, repeating, colour and Ctrl-C. */
#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include "support/support.h"
#include "support/terminal.h"

static void await_prompt(terminal screen)
{
    terminal_type(screen, "", "(emu16) ");
    /* libedit shows the prompt before it takes the terminal out of line mode. */
    struct termios mode;
    while (tcgetattr(screen.file, &mode) == 0 && (mode.c_lflag & ICANON))
        usleep(1000);
}

static void the_prompt_edits_lines_and_survives_ctrl_c(void **state)
{
    (void)state;
    const terminal screen = open_terminal("debug", image_path("calls-dos-l.exe"));
    terminal_type(screen, "", "\x1B[33m");
    await_prompt(screen);
    terminal_type(screen, "tbr\tadd_to\t\r", "Temporary breakpoint 1 at ");
    await_prompt(screen);
    terminal_type(screen, "\x10\r", "Temporary breakpoint 2 at "); /* Ctrl-P */
    await_prompt(screen);
    terminal_type(screen, "c\r", "Temporary breakpoint 1 at ");
    await_prompt(screen);
    terminal_type(screen, "\r", "Temporary breakpoint 2 at ");
    await_prompt(screen);

    terminal_type(screen, "call spin()\r", "\n");
    /* Until the command has begun, a Ctrl-C would only clear the line. */
    while (poll(&(struct pollfd){.fd = screen.file, .events = POLLIN}, 1, 50) == 0)
        assert_int_equal(write(screen.file, "\x03", 1), 1);
    terminal_type(screen, "", "the call was interrupted");
    await_prompt(screen);
    terminal_type(screen, "quit\r", "\n");
    assert_int_equal(close_terminal(screen), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_prompt_edits_lines_and_survives_ctrl_c),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
