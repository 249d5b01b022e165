#include "support/terminal.h"

#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/support.h"

#define PATIENCE_MILLISECONDS 20000

terminal open_terminal_with(const char *const *arguments)
{
    terminal screen;
    screen.child = forkpty(&screen.file, NULL, NULL, &(struct winsize){40, 200, 0, 0});
    assert_true(screen.child >= 0);
    if (screen.child == 0) {
        setenv("TERM", "xterm", 1);
        unsetenv("NO_COLOR");
        signal(SIGINT, SIG_DFL); /* a shell turns it off for what it runs in the background */
        execv(EMU16_COMMAND, (char *const *)arguments);
        _exit(EXIT_FAILURE);
    }
    return screen;
}

void terminal_type(terminal screen, const char *keys, const char *expected)
{
    char text[8192] = "";
    struct pollfd input = {.fd = screen.file, .events = POLLIN};
    assert_int_equal(write(screen.file, keys, strlen(keys)), strlen(keys));
    for (size_t size = 0; strstr(text, expected) == NULL; size++) {
        if (size + 1 == sizeof text || poll(&input, 1, PATIENCE_MILLISECONDS) != 1 ||
            read(screen.file, text + size, 1) != 1)
            fail_msg("\"%s\" did not appear in: %s", expected, text);
    }
}

int close_terminal(terminal screen)
{
    int status;
    assert_int_equal(waitpid(screen.child, &status, 0), screen.child);
    close(screen.file);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}
