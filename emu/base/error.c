#include "base/error.h"

#include <stdio.h>

#include "base/array.h"
#include "base/text.h"

emu16_status error_set_list(emu16_error *error, emu16_status code, const char *format,
                            va_list arguments)
{
    if (error == NULL)
        return code;
    /* Through a copy, because an argument may be the old message. */
    emu16_error fresh = {.code = code};
    (void)vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    text_make_printable(fresh.message);
    *error = fresh;
    return code;
}

emu16_status error_set(emu16_error *error, emu16_status code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error_set_list(error, code, format, arguments);
    va_end(arguments);
    return code;
}

emu16_status error_at(emu16_error *error, emu16_status code, const char *file, size_t line,
                      const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error_set_list(error, code, format, arguments);
    va_end(arguments);
    if (error == NULL || line == 0)
        return code;
    return error_set(error, code, "%s:%zu: %s", file, line, error->message);
}

emu16_status error_no_memory(emu16_error *error)
{
    return error_set(error, EMU16_NO_MEMORY, "the host is out of memory");
}

const char *emu16_status_name(emu16_status status)
{
    static const char *const names[] = {
        [EMU16_OK] = "ok",
        [EMU16_EXITED] = "exited",
        [EMU16_STOPPED] = "stopped",
        [EMU16_OUT_OF_BUDGET] = "out of budget",
        [EMU16_FAULT] = "fault",
        [EMU16_FINDING] = "finding",
        [EMU16_BAD_RETURN] = "bad return",
        [EMU16_INPUT_ENDED] = "input ended",
        [EMU16_UNSUPPORTED] = "unsupported",
        [EMU16_BAD_FILE] = "bad file",
        [EMU16_BAD_ARGUMENT] = "bad argument",
        [EMU16_NOT_FOUND] = "not found",
        [EMU16_DAMAGED] = "damaged",
        [EMU16_NO_MEMORY] = "no memory",
        [EMU16_HOST_ERROR] = "host error",
    };
    return (size_t)status < COUNT_OF(names) ? names[status] : "unknown";
}
