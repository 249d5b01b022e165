/* Reaching the guest's memory for a service, and KERNEL's functions that check pointers. */
#include "os/win16/pointers.h"

#include <string.h>

enum {
    FOR_READING,
    FOR_WRITING
};

static bool is_bad(const kernel *k, emu16_far pointer, uint32_t size, bool is_write)
{
    emu16_address address;
    return cpu_translate(k->cpu, pointer, size, is_write, &address) != EMU16_FAULT_NONE;
}

static uint32_t is_bad_far(kernel_call *call)
{
    emu16_far pointer = call->arguments[0];
    uint32_t size = call->arguments[1];
    return size != 0 && (huge_piece(pointer, size) != size ||
                         is_bad(call->k, pointer, size, call->service->value == FOR_WRITING));
}

static uint32_t is_bad_huge(kernel_call *call)
{
    emu16_far pointer = call->arguments[0];
    for (uint32_t left = call->arguments[1], piece; left != 0; left -= piece) {
        piece = huge_piece(pointer, left);
        if (is_bad(call->k, pointer, piece, call->service->value == FOR_WRITING))
            return true;
        pointer = huge_add(pointer, piece);
    }
    return false;
}

static uint32_t is_bad_code(kernel_call *call)
{
    emu16_far pointer = call->arguments[0];
    return is_bad(call->k, pointer, 1, false) ||
           cpu_get_descriptor(call->k->cpu, emu16_segment_of(pointer)).type != CPU_SEGMENT_CODE;
}

/* The bytes from `pointer` to the end of its segment or tile, and how many. */
static const char *rest_of_segment(const kernel *k, emu16_far pointer, uint32_t *size)
{
    const char *start = (const char *)machine_view(k->m, pointer, 1);
    uint32_t limit = cpu_get_descriptor(k->cpu, emu16_segment_of(pointer)).limit;
    *size = start ? smaller(limit, SEGMENT_SIZE - 1) + 1 - emu16_offset_of(pointer) : 0;
    if (start != NULL && machine_view(k->m, pointer, *size) == NULL)
        *size = 0;
    return *size != 0 ? start : "";
}

static uint32_t is_bad_string(kernel_call *call)
{
    uint32_t size;
    const char *text = rest_of_segment(call->k, call->arguments[0], &size);
    return size < call->arguments[1] && memchr(text, '\0', size) == NULL;
}

/* Goes through machine_read in pieces, for its faults and its observers. */
bool call_reads(kernel_call *call, emu16_far pointer, uint32_t size)
{
    char unwanted[1024];
    for (uint32_t done = 0; done < size && call->status == EMU16_OK; done += sizeof unwanted)
        call_ok(call, machine_read(call->k->m, emu16_far_add(pointer, (int32_t)done), unwanted,
                                   smaller(size - done, sizeof unwanted)));
    return call->status == EMU16_OK;
}

const char *call_string_part(kernel_call *call, emu16_far pointer, uint32_t most, uint32_t *length)
{
    uint32_t size;
    const char *text = rest_of_segment(call->k, pointer, &size);
    *length = (uint32_t)strnlen(text, smaller(size, most));
    if (!call_reads(call, pointer, smaller(*length + 1, most)))
        return NULL;
    if (*length < most && *length == size) {
        call_ok(call, machine_fail(call->k->m, EMU16_DAMAGED,
                                   "the string at %04X:%04X that %s was given has no end",
                                   emu16_segment_of(pointer), emu16_offset_of(pointer),
                                   call->service->name));
        return NULL;
    }
    return text;
}

const char *call_string(kernel_call *call, emu16_far pointer)
{
    uint32_t length;
    return call_string_part(call, pointer, UINT32_MAX, &length);
}

bool call_read_huge(kernel_call *call, emu16_far from, void *to, uint32_t size)
{
    for (uint32_t done = 0, piece; done < size && call->status == EMU16_OK; done += piece) {
        const emu16_far at = huge_add(from, done);
        piece = huge_piece(at, size - done);
        if (to == NULL)
            call_reads(call, at, piece);
        else
            call_ok(call, machine_read(call->k->m, at, (uint8_t *)to + done, piece));
    }
    return call->status == EMU16_OK;
}

bool call_write_huge(kernel_call *call, emu16_far to, const void *from, uint32_t size)
{
    static const uint8_t zeros[4096];
    for (uint32_t done = 0, piece; done < size && call->status == EMU16_OK; done += piece) {
        const emu16_far at = huge_add(to, done);
        piece = huge_piece(at, smaller(size - done, sizeof zeros));
        call_ok(call, machine_write(call->k->m, at,
                                    from != NULL ? (const uint8_t *)from + done : zeros, piece));
    }
    return call->status == EMU16_OK;
}

uint32_t call_give_bytes(kernel_call *call, emu16_far to, int capacity, const char *bytes,
                         size_t size)
{
    if (capacity <= 0)
        return 0;
    const uint32_t length = size < (size_t)capacity ? (uint32_t)size : (uint32_t)capacity - 1;
    if (length == 0 || call_ok(call, machine_write(call->k->m, to, bytes, length)))
        call_ok(call, machine_write(call->k->m, emu16_far_add(to, (int32_t)length), "", 1));
    return length;
}

uint32_t call_give_text(kernel_call *call, emu16_far to, int capacity, const char *text)
{
    return call_give_bytes(call, to, capacity, text, strlen(text));
}

bool call_copy_huge(kernel_call *call, emu16_far to, emu16_far from, uint32_t size)
{
    uint8_t buffer[4096];
    for (uint32_t done = 0, piece; done < size && call->status == EMU16_OK; done += piece) {
        piece = smaller(size - done, sizeof buffer);
        if (call_read_huge(call, huge_add(from, done), buffer, piece))
            call_write_huge(call, huge_add(to, done), buffer, piece);
    }
    return call->status == EMU16_OK;
}

static uint32_t huge_copy(kernel_call *call)
{
    const uint32_t size = (int32_t)call->arguments[2] < 0 ? 0 : call->arguments[2];
    call_copy_huge(call, call->arguments[0], call->arguments[1], size);
    return 0;
}

const service pointer_services[] = {
    {334, "IsBadReadPtr", "pw:w", is_bad_far, .value = FOR_READING},
    {335, "IsBadWritePtr", "pw:w", is_bad_far, .value = FOR_WRITING},
    {336, "IsBadCodePtr", "p:w", is_bad_code, .traits = 0},
    {337, "IsBadStringPtr", "pw:w", is_bad_string, .traits = 0},
    {346, "IsBadHugeReadPtr", "pd:w", is_bad_huge, .value = FOR_READING},
    {347, "IsBadHugeWritePtr", "pd:w", is_bad_huge, .value = FOR_WRITING},
    {348, "hmemcpy", "ppd:-", huge_copy, .traits = 0},
    {0}};
