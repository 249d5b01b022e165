#include "os/host/input.h"

#include <string.h>

#include "base/error.h"

#define CHUNK 0x4000U
#define KEPT_BEHIND (UINT64_C(16) << 20)
#define KEPT_AHEAD (UINT64_C(64) << 20)

static uint64_t end_of(const input_window *input)
{
    return input->start + input->bytes.count;
}

static void forget_old_bytes(input_window *input)
{
    if (input->position - input->start < 2 * KEPT_BEHIND || input->position > end_of(input))
        return;
    const size_t dropped = input->position - input->start - KEPT_BEHIND;
    input->bytes.count -= dropped;
    input->start += dropped;
    memmove(input->bytes.items, input->bytes.items + dropped, input->bytes.count);
}

/* Reads until the window reaches `wanted` or the input ends. */
static emu16_status fill(emu16 *m, input_window *input, uint64_t wanted)
{
    while (end_of(input) < wanted) {
        if (end_of(input) > input->position + KEPT_AHEAD)
            return machine_fail(m, EMU16_UNSUPPORTED,
                                "the program looks more than %u MiB ahead in its standard input",
                                (unsigned)(KEPT_AHEAD >> 20));
        if (!ARRAY_RESERVE(&input->bytes, input->bytes.count + CHUNK))
            return error_no_memory(machine_error(m));
        const size_t got = machine_console_read(m, input->bytes.items + input->bytes.count, CHUNK);
        if (got == 0)
            break;
        input->bytes.count += got;
    }
    return EMU16_OK;
}

static emu16_status seek(emu16 *m, input_window *input, uint64_t *position,
                         const host_request *request, host_reply *reply)
{
    const emu16_status status = request->size == FROM_END ? fill(m, input, UINT64_MAX) : EMU16_OK;
    const uint64_t origins[] = {
        [FROM_START] = 0, [FROM_HERE] = *position, [FROM_END] = end_of(input)};
    const int64_t target = (int64_t)origins[request->size] + (int32_t)request->value;
    if (target < (int64_t)input->start)
        reply->error = DOS_ACCESS_DENIED;
    else
        *position = (uint64_t)target;
    reply->value = *position;
    return status;
}

emu16_status input_perform(emu16 *m, input_window *input, uint64_t *position,
                           const host_request *request, host_reply *reply)
{
    if (request->action == HOST_INPUT_SEEK)
        return seek(m, input, position, request, reply);

    const bool is_live = position == &input->position;
    const bool consumes = request->action == HOST_INPUT_READ;
    if (is_live)
        forget_old_bytes(input);
    if ((consumes || request->value != 0) && (is_live || !input->is_terminal)) {
        const emu16_status status = fill(m, input, *position + request->size);
        if (status != EMU16_OK)
            return status;
    }
    if (*position < input->start || *position >= end_of(input))
        return EMU16_OK;
    const uint64_t left = end_of(input) - *position;
    reply->size = left < request->size ? (uint32_t)left : request->size;
    memcpy(request->buffer, input->bytes.items + (*position - input->start), reply->size);
    if (consumes)
        *position += reply->size;
    return EMU16_OK;
}
