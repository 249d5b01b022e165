/* KERNEL's functions that measure and copy strings. */
#include <string.h>

#include "os/win16/pointers.h"

static uint32_t string_length(kernel_call *call)
{
    const char *text = call->arguments[0] == 0 ? NULL : call_string(call, call->arguments[0]);
    return text == NULL ? 0 : (uint32_t)strlen(text);
}

/* Copies at most `most` characters of the second argument to `to`, and a NUL. */
static uint32_t copy_string(kernel_call *call, emu16_far to, uint32_t most)
{
    uint32_t length;
    const char *text = call_string_part(call, call->arguments[1], most, &length);
    if (text != NULL)
        call_give_bytes(call, to, INT32_MAX, text, length);
    return call->arguments[0];
}

static uint32_t string_copy(kernel_call *call)
{
    return copy_string(call, call->arguments[0], UINT32_MAX);
}

static uint32_t string_append(kernel_call *call)
{
    emu16_far end = emu16_far_add(call->arguments[0], (int32_t)string_length(call));
    return call->status == EMU16_OK ? copy_string(call, end, UINT32_MAX) : 0;
}

static uint32_t string_copy_bounded(kernel_call *call)
{
    int16_t capacity = signed_argument(call, 2);
    return capacity > 0 ? copy_string(call, call->arguments[0], capacity - 1U) : call->arguments[0];
}

const service string_services[] = {{88, "lstrcpy", "pp:p", string_copy, .traits = 0},
                                   {89, "lstrcat", "pp:p", string_append, .traits = 0},
                                   {90, "lstrlen", "p:w", string_length, .traits = 0},
                                   {207, "IsDBCSLeadByte", "w:w", serve_constant, .value = false},
                                   {353, "lstrcpyn", "ppw:p", string_copy_bounded, .traits = 0},
                                   {0}};
