/* Messages, which go to standard error, and what run-times need of USER, KEYBOARD and WIN87EM. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "os/win16/pointers.h"
#include "os/win16/tasks.h"
#include "os/win16/user/system.h"

#define FATAL_EXIT_CODE 255U
#define CODE_PAGE_US 437U

/* Control characters other than tabs and line breaks are replaced. */
static void show(kernel_call *call, const char *text)
{
    text_buffer line = {0};
    text_append_latin1(&line, text != NULL ? text : "");
    size_t size = 0;
    for (size_t i = 0; i < line.size; i++) {
        const char byte = line.bytes[i];
        const bool is_safe = byte == '\n' || byte == '\t' || ((uint8_t)byte >= ' ' && byte != 0x7F);
        if (byte != '\r' || line.bytes[i + 1] != '\n')
            line.bytes[size++] = (char)(byte == '\r' ? '\n' : is_safe ? byte : '?');
    }
    if (size != 0 && call->status == EMU16_OK)
        call_ok(call, dos_write_error(call->k->dos, line.bytes, size));
    free(line.bytes);
}

void show_message(kernel_call *call, const char *title, const char *text)
{
    if (text == NULL)
        return;
    show(call, title);
    show(call, *title == '\0' ? "" : ": ");
    show(call, text);
    show(call, *text != '\0' && text[strlen(text) - 1] == '\n' ? "" : "\n");
}

static uint32_t output_debug_string(kernel_call *call)
{
    show(call, call_string(call, call->arguments[0]));
    return 0;
}

static uint32_t abandon_task(kernel_call *call)
{
    if (call->status == EMU16_OK)
        call_ok(call, task_exit(call->k, FATAL_EXIT_CODE));
    return 0;
}

static uint32_t fatal_exit(kernel_call *call)
{
    char text[32];
    (void)snprintf(text, sizeof text, "FatalExit: code %04Xh\n", word_argument(call, 0));
    show(call, text);
    return abandon_task(call);
}

static uint32_t fatal_app_exit(kernel_call *call)
{
    show_message(call, "FatalAppExit",
                 call->arguments[1] != 0 ? call_string(call, call->arguments[1]) : "");
    return abandon_task(call);
}

const service message_services[] = {
    {1, "FatalExit", "w:-", fatal_exit, .traits = 0},
    {115, "OutputDebugString", "p:-", output_debug_string, .traits = 0},
    {137, "FatalAppExit", "wp:-", fatal_app_exit, .traits = 0},
    {0}};

static uint32_t init_app(kernel_call *call)
{
    return module_of_handle(call->k, word_argument(call, 0)) != NULL;
}

static uint32_t get_tick_count(kernel_call *call)
{
    uint64_t milliseconds = 0;
    call_ok(call, dos_uptime(call->k->dos, &milliseconds));
    return (uint32_t)milliseconds;
}

static uint32_t format_from_stack(kernel_call *call)
{
    emu16_far values = emu16_far_add(stack_top(call->registers), 3 * sizeof(emu16_far));
    return format_string(call, call->arguments[0], call->arguments[1], values);
}

static uint32_t format_from_array(kernel_call *call)
{
    return format_string(call, call->arguments[0], call->arguments[1], call->arguments[2]);
}

const service user_services[] = {{5, "InitApp", "w:w", init_app, .traits = ZERO_FAILS},
                                 {13, "GetTickCount", ":d", get_tick_count, .traits = 0},
                                 {15, "GetCurrentTime", ":d", get_tick_count, .traits = 0},
                                 {420, "_wsprintf", "pp:w", format_from_stack, .traits = IS_CDECL},
                                 {421, "wvsprintf", "ppp:w", format_from_array, .traits = 0},
                                 {0}};

const service keyboard_services[] = {
    {132, "GetKBCodePage", ":w", serve_constant, .value = CODE_PAGE_US}, {0}};

enum x87_function {
    X87_START,
    X87_RESET,
    X87_END,
    X87_SET_HANDLER,
    X87_SET_CONTROL,
    X87_GET_CONTROL,
    X87_ROUND,
    X87_POP_LONG,
    X87_GET_STATUS,
    X87_CLEAR_STATUS,
    X87_IS_PRESENT = 11
};

/* The function's number is in BX. */
static uint32_t x87_math(kernel_call *call)
{
    static const gate gates[] = {[X87_RESET] = GATE_X87_RESET,
                                 [X87_SET_CONTROL] = GATE_X87_SET_CONTROL,
                                 [X87_GET_CONTROL] = GATE_X87_GET_CONTROL,
                                 [X87_ROUND] = GATE_X87_ROUND,
                                 [X87_POP_LONG] = GATE_X87_POP_LONG,
                                 [X87_GET_STATUS] = GATE_X87_GET_STATUS,
                                 [X87_CLEAR_STATUS] = GATE_X87_CLEAR_STATUS};
    emu16_registers *r = call->registers;
    kernel_state *state = edit_state(call->k);
    call->arguments[0] = r->bx;
    if (r->bx == X87_RESET || r->bx == X87_CLEAR_STATUS)
        state->x87_handled = 0;
    if (r->bx == X87_GET_STATUS)
        r->ax = state->x87_handled;
    if (r->bx == X87_SET_HANDLER)
        state->x87_handler = emu16_make_far(r->dx, r->ax);
    if (r->bx < COUNT_OF(gates) && gates[r->bx] != 0) {
        registers_jump(r, calls_gate(gates[r->bx]));
    } else if (r->bx <= X87_SET_HANDLER || r->bx == X87_IS_PRESENT) {
        if (r->bx == X87_START && state->x87_users++ == 0)
            registers_jump(r, calls_gate(GATE_X87_RESET));
        if (r->bx == X87_END && state->x87_users != 0 && --state->x87_users == 0)
            state->x87_handler = state->x87_handled = 0;
        r->ax = r->bx == X87_IS_PRESENT;
    } else {
        char name[40];
        (void)snprintf(name, sizeof name, "WIN87EM.__FPMATH with BX=%u", r->bx);
        call_ok(call, machine_unsupported(call->k->m, name, call->caller));
    }
    return 0;
}

const service x87_services[] = {{1, "__FPMATH", ":-", x87_math, .traits = 0}, {0}};

const service_group user_groups[] = {{"KERNEL", message_services},
                                     {"USER", user_services},
                                     {"USER", user_class_services},
                                     {"USER", user_window_services},
                                     {"USER", user_tree_services},
                                     {"USER", user_word_services},
                                     {"USER", user_sending_services},
                                     {"USER", user_hook_services},
                                     {"USER", user_position_services},
                                     {"USER", user_focus_services},
                                     {"USER", user_queue_services},
                                     {"USER", user_timer_services},
                                     {"USER", user_key_services},
                                     {"USER", user_paint_services},
                                     {"USER", user_drawing_services},
                                     {"USER", user_rectangle_services},
                                     {"USER", user_desktop_services},
                                     {"USER", user_menu_services},
                                     {"USER", user_accelerator_services},
                                     {"USER", user_clipboard_services},
                                     {"USER", user_dialog_services},
                                     {"USER", user_item_services},
                                     {"USER", user_dialog_key_services},
                                     {"USER", user_scroll_services},
                                     {"USER", user_mdi_services},
                                     {"USER", user_prompt_services},
                                     {"USER", user_directory_services},
                                     {"COMMDLG", common_dialog_services},
                                     {"COMMDLG", find_dialog_services},
                                     {"KEYBOARD", key_map_services},
                                     {"KEYBOARD", keyboard_services},
                                     {"WIN87EM", x87_services},
                                     {0}};
