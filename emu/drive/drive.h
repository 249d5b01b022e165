/* What the files that drive a Windows program share. */
#ifndef EMU16_DRIVE_INTERNAL_H
#define EMU16_DRIVE_INTERNAL_H

#include "base/text.h"
#include "emu16/drive.h"
#include "os/win16/user/script.h"

/* Reaches USER from the host, through `call`. NULL, with the last error set, on a DOS machine. */
user *drive_enter(emu16 *m, kernel_call *call);

/* Parses `text` in place, and makes it the script. */
emu16_status drive_set_script(emu16 *m, const char *name, char *text, size_t size);

/* Runs the script until the program is idle after it. `allowance` 0 is the machine's budget. */
emu16_status drive_until_idle(emu16 *m, uint64_t allowance);

/* The same for these lines. With `only_looks`, a menu item is opened but not chosen. */
emu16_status drive_lines(emu16 *m, const char *lines, bool only_looks, uint64_t allowance);

/* ---- choices.c ---- */

/* What a user sees at one moment, as far as it takes to tell what has opened since. */
typedef struct scene {
    uint16_t windows[64];
    size_t count;
} scene;

scene scene_of(emu16 *m);

/*
 * Appends a line for each thing that a user could choose now. With a scene, that is only in a
 * dialog or a prompt that has opened since.
 */
void choices_list(emu16 *m, const scene *since, text_buffer *lines);

/* Appends a line for each item of the menu bar, if a user can reach that now. */
void choices_list_items(emu16 *m, text_buffer *lines);

/*
 * Appends the line that closes something which has opened since. False if nothing has. `is_closing`
 * says that the last line was a `close`, so that a message box wants it confirmed.
 */
bool choices_close(emu16 *m, const scene *since, bool is_closing, text_buffer *line);

/* True if a modal dialog or a prompt is waiting. */
bool choices_are_modal(emu16 *m);

/* True if a visible window is in front, and no prompt. */
bool choices_allow_click(emu16 *m);

#endif
