/* What the rest of Windows needs of USER. */
#ifndef EMU16_USER_SYSTEM_H
#define EMU16_USER_SYSTEM_H

#include "os/win16/calls.h"

extern const service user_class_services[], user_window_services[], user_tree_services[],
    user_word_services[], user_sending_services[], user_hook_services[], user_position_services[],
    user_focus_services[], user_queue_services[], user_timer_services[], user_key_services[],
    user_paint_services[], user_drawing_services[], user_rectangle_services[],
    user_desktop_services[], user_menu_services[], user_accelerator_services[],
    user_clipboard_services[], user_dialog_services[], user_item_services[],
    user_dialog_key_services[], user_scroll_services[], user_mdi_services[], user_prompt_services[],
    user_directory_services[], common_dialog_services[], find_dialog_services[], key_map_services[];

/* Call it once the stubs exist. `k->user` is the caller's to free. */
emu16_status user_start(kernel *k);

/* The first comes before the checker looks for leaks, and the second after. */
void user_leave_task(kernel_call *call);
void user_end_task(kernel_call *call);

/* Unregisters the classes of a module that is being unloaded. */
void user_forget_module(kernel *k, uint16_t module);

/* Remembers text that is drawn in a window, so that a script can expect it. */
void user_note_text(kernel_call *call, uint16_t handle, const char *text, size_t length);

/* ---- user_calls.c ---- */

/* Writes "title: text" as a line of standard error. */
void show_message(kernel_call *call, const char *title, const char *text);

#endif
