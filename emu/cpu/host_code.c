#include "cpu/host_code.h"

#include <stddef.h>

#include "decode/opcodes.h"

enum {
    REX = 0x40,
    REX_WIDE = 0x08,
    MODE_SHORT = 0x40,
    MODE_LONG = 0x80,
    MODE_REGISTER = 0xC0,
    FORM_INDEXED = 4,
    FORM_SHORT_CONSTANT = 2
};

void host_put(host_code *code, uint64_t bytes, unsigned size)
{
    for (; size > 0; size--, bytes >>= 8)
        *code->next++ = (uint8_t)bytes;
}

static void put_opcode(host_code *code, unsigned opcode)
{
    if (opcode > UINT8_MAX)
        host_put(code, opcode >> 8, 1);
    host_put(code, opcode, 1);
}

static bool is_short(int32_t number)
{
    return number >= INT8_MIN && number <= INT8_MAX;
}

void host_emit(host_code *code, unsigned opcode, unsigned size, unsigned field, host_operand other)
{
    const unsigned rex = (size == 8 ? REX_WIDE : 0) | field >> 3 << 2 | other.base >> 3;
    if (size == 2)
        host_put(code, PREFIX_OPERAND_SIZE, 1);
    if (rex != 0)
        host_put(code, REX | rex, 1);
    put_opcode(code, size == 1 ? opcode & ~1U : opcode);

    const unsigned mode = !other.is_memory               ? MODE_REGISTER
                          : is_short(other.displacement) ? MODE_SHORT
                                                         : MODE_LONG;
    host_put(code, mode | field % 8 << 3 | (other.adds_rax ? FORM_INDEXED : other.base % 8), 1);
    if (other.adds_rax)
        host_put(code, HOST_RAX << 3 | other.base % 8, 1);
    if (other.is_memory)
        host_put(code, (uint32_t)other.displacement, mode == MODE_SHORT ? 1 : 4);
}

void host_emit_constant(host_code *code, unsigned opcode, unsigned size, unsigned field,
                        host_operand other, uint32_t constant)
{
    const bool has_short_form = opcode == HOST_WITH_CONSTANT && size != 1 &&
                                is_short(size == 2 ? (int16_t)constant : (int32_t)constant);
    host_emit(code, has_short_form ? opcode | FORM_SHORT_CONSTANT : opcode, size, field, other);
    host_put(code, constant, has_short_form || opcode == HOST_SHIFT ? 1 : size == 8 ? 4 : size);
}

void host_widen(host_code *code, unsigned opcode, unsigned size, host_register to,
                host_operand from)
{
    host_emit(code, size == 4 ? HOST_LOAD : opcode, size == 1 ? 1 : 4, to, from);
}

void host_load_pointer(host_code *code, host_register to, uintptr_t pointer)
{
    host_put(code, REX | REX_WIDE | to >> 3, 1);
    host_put(code, OPCODE_MOV_AX | to % 8, 1);
    host_put(code, pointer, sizeof pointer);
}

void host_go(host_code *code, unsigned opcode, const uint8_t *target)
{
    const ptrdiff_t distance = target - (code->next + 2);
    if (opcode != HOST_CALL && is_short((int32_t)distance)) {
        host_put(code, opcode == HOST_JUMP ? OPCODE_JMP_SHORT : OPCODE_JCC | opcode % 16, 1);
        host_put(code, (uint64_t)distance, 1);
        return;
    }
    put_opcode(code, opcode);
    host_put(code, (uint32_t)(target - (code->next + 4)), 4);
}
