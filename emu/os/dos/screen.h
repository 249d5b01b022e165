/*
 * The text screen at B800h, for programs that draw through the BIOS or in memory, as the Crt unit
 * and conio do. What appears on it is passed to the console as plain lines.
 */
#ifndef EMU16_DOS_SCREEN_H
#define EMU16_DOS_SCREEN_H

#include "os/services/call.h"

#define SCREEN_COLUMNS 80
#define SCREEN_ROWS 25

typedef struct screen_state {
    bool is_drawn_on; /* through the BIOS, since the last flush */
    int row, column;  /* where the console's text has got to; the row may have scrolled away */
    uint8_t shown[SCREEN_ROWS][SCREEN_COLUMNS];
    uint8_t status; /* of the adapter */
} screen_state;

void screen_set_up(emu16 *m);

/* Sends the console what has been drawn since the last time, and follows the cursor. */
void screen_flush(dos_services *dos);

/* The status alternates between retrace and display, so that a wait for either ends. */
uint8_t screen_read_status(emu16 *m);

dos_error serve_video(dos_services *dos);
dos_error serve_teletype(dos_services *dos);

#endif
