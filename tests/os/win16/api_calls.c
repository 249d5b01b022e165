#include "api_calls.h"

#include <string.h>

#include "os/win16/calls.h"

uint32_t api_call(emu16 *m, const char *name, const int64_t *values)
{
    const kernel *k = machine_system_state(m);
    size_t index = 0;
    while (strcmp(k->services.items[index].name, name) != 0)
        assert_true(++index < k->services.count);
    const char *signature = k->services.items[index].signature;
    emu16_argument arguments[EMU16_MAX_ARGUMENTS + 1] = {0};
    for (size_t i = 0; signature[i] != ':'; i++)
        arguments[i] = strchr("dp", signature[i]) ? EMU16_U32((uint32_t)values[i])
                                                  : EMU16_U16((uint16_t)values[i]);
    const emu16_result result = emu16_assert_returns(emu16_call_list(m, name, arguments));
    return strstr(signature, ":w") != NULL ? result.u16 : result.u32;
}

emu16_far guest_copy(emu16 *m, const void *bytes, size_t size)
{
    const emu16_far block = emu16_make_far(global_alloc(m, ZEROED, (uint32_t)size), 0);
    if (bytes != NULL)
        emu16_assert_ok(m, emu16_write(m, block, bytes, size));
    return block;
}

emu16_far guest_text(emu16 *m, const char *text)
{
    return guest_copy(m, text, strlen(text) + 1);
}

const char *text_at(emu16 *m, emu16_far pointer)
{
    const uint8_t *bytes = machine_view(m, pointer, 1);
    assert_non_null(bytes);
    return (const char *)bytes;
}
