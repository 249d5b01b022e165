/* Text to and from the user, with no memory allocated and no use of the C library. */
#ifndef HEAP16_OS_CONSOLE_H
#define HEAP16_OS_CONSOLE_H

/* To standard error, or on Win16 to OutputDebugString. */
void heap16_os_report(const char __far *text);

/*
 * Adds to a file, which `create` empties first, and closes it again, so that the text outlives a
 * crash. Returns 0 if not all was written.
 */
int heap16_os_append(const char __far *path, const char __far *text, int create);

/* The value in the environment that the program started with, or NULL. */
const char __far *heap16_os_environment(const char __far *name);

#endif
