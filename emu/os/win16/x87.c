/* WIN87EM, through which run-time libraries control the coprocessor. */
#include <stdio.h>

#include "os/win16/calls.h"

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
        char condition[32];
        (void)snprintf(condition, sizeof condition, "with BX=%u", r->bx);
        call_unsupported(call, condition);
    }
    return 0;
}

const service x87_services[] = {{1, "__FPMATH", ":-", x87_math, .traits = 0}, {0}};
