/* Messages, which go to standard error, and what run-times need of USER, KEYBOARD and WIN87EM. */
#include <stdio.h>
#include <string.h>

#include "os/win16/blocks.h"
#include "os/win16/pointers.h"
#include "os/win16/tasks.h"

#define FATAL_EXIT_CODE 255U
#define CODE_PAGE_US 437U

/* Converts Windows' text, taken as Latin-1, to UTF-8, and replaces control characters. */
static void show(kernel_call *call, const char *text)
{
    char line[256];
    while (text != NULL && *text != '\0' && call->status == EMU16_OK) {
        size_t size = 0;
        for (; *text != '\0' && size + 2 <= sizeof line; text++) {
            uint8_t byte = (uint8_t)*text;
            if (byte >= 0xA0) {
                line[size++] = (char)(0xC0 | byte >> 6);
                line[size++] = (char)(0x80 | (byte & 0x3F));
            } else if (byte == '\r') {
                if (text[1] != '\n')
                    line[size++] = '\n';
            } else {
                bool is_safe = byte == '\n' || byte == '\t' || (byte >= ' ' && byte < 0x7F);
                line[size++] = (char)(is_safe ? byte : '?');
            }
        }
        call_ok(call, dos_write_error(call->k->dos, line, size));
    }
}

/* The parts are all read first, so that a bad pointer leaves no half line. */
static void show_message(kernel_call *call, const char *title, emu16_far pointer)
{
    const char *text = pointer == 0 ? "" : call_string(call, pointer);
    if (title == NULL || text == NULL)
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
    show_message(call, "FatalAppExit", call->arguments[1]);
    return abandon_task(call);
}

const service message_services[] = {
    {1, "FatalExit", "w:-", fatal_exit, .traits = 0},
    {115, "OutputDebugString", "p:-", output_debug_string, .traits = 0},
    {137, "FatalAppExit", "wp:-", fatal_app_exit, .traits = 0},
    {0}};

/* It returns the default button, as if the user had pressed Enter at once. */
static uint32_t message_box(kernel_call *call)
{
    enum button {
        OK = 1,
        CANCEL,
        ABORT,
        RETRY,
        IGNORE,
        YES,
        NO
    };
    static const uint8_t buttons[16][4] = {
        {OK}, {OK, CANCEL}, {ABORT, RETRY, IGNORE}, {YES, NO, CANCEL}, {YES, NO}, {RETRY, CANCEL}};
    show_message(call, call->arguments[2] == 0 ? "Error" : call_string(call, call->arguments[2]),
                 call->arguments[1]);
    blocks_stir(call->k, 0, 0);
    const uint8_t *row = buttons[call->arguments[3] & 0xF];
    uint8_t chosen = row[call->arguments[3] >> 8 & 3];
    return chosen != 0 ? chosen : row[0];
}

/* No message ever comes, so the task needs no queue. */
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

const service user_services[] = {{1, "MessageBox", "wppw:w", message_box, .traits = ZERO_FAILS},
                                 {5, "InitApp", "w:w", init_app, .traits = ZERO_FAILS},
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
                                     {"KEYBOARD", keyboard_services},
                                     {"WIN87EM", x87_services},
                                     {0}};
