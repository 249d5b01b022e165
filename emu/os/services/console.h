/* The keyboard and the screen, and the character services 01h to 0Ch. */
#ifndef EMU16_DOS_CONSOLE_H
#define EMU16_DOS_CONSOLE_H

#include "os/services/call.h"

#define SCREEN 0U /* as a stream: standard output, or standard error if that is redirected */
#define CTRL_C '\x03'

void console_write(dos_services *dos, unsigned stream, const void *bytes, uint32_t size);

/* Reads from CON: part of one line ended by CR LF, or if `raw` exactly `size` keys. */
uint32_t console_read(dos_services *dos, bool raw, char *to, uint32_t size);

/* Any line ending is one CR. The end of the input is CTRL_Z. */
char console_take_key(dos_services *dos);
bool console_peek_key(dos_services *dos, char *key);

/* After a poll that has found no key: whether none will ever come. */
bool console_has_ended(const dos_services *dos);

#endif
