/* The emu16 command on a pseudo-terminal. */
#ifndef TESTS_TERMINAL_H
#define TESTS_TERMINAL_H

#include <sys/types.h>

typedef struct terminal {
    int file;
    pid_t child;
} terminal;

#define open_terminal(...) open_terminal_with((const char *const[]){"emu16", __VA_ARGS__, NULL})
terminal open_terminal_with(const char *const *arguments);

/* Types `keys`, and reads until `expected` has appeared. */
void terminal_type(terminal screen, const char *keys, const char *expected);

/* Waits for the command to end, and returns its exit status. */
int close_terminal(terminal screen);

#endif
