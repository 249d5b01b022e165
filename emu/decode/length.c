#include "decode/length.h"

#include <stdbool.h>

#define MOST_PREFIXES 2U

/*
 * What follows each opcode. A digit is that many bytes. With m there is a ModR/M operand, with b a
 * byte after that, and with w a word. A p is a prefix, an r is a REP, and a dot is rare.
 */
static const char shapes[16][17] = {
    "mmmm1200mmmm120.", "mmmm1200mmmm1200", "mmmm12p0mmmm12p0", "mmmm12p0mmmm12p0",
    "0000000000000000", "0000000000000000", "00......2w1b0000", "1111111111111111",
    "bwbbmmmmmmmmmmmm", "00000000004.0000", "2222000012000000", "1111111122222222",
    "bb20mmbw30200100", "mmmm11.0........", "1111111122410000", "..rr00mm000000mm"};

static char shape_of(uint8_t opcode)
{
    return shapes[opcode >> 4][opcode & 15];
}

static bool is_common_operand(uint8_t opcode, uint8_t modrm)
{
    const unsigned field = modrm >> 3 & 7;
    const bool is_register = modrm >= 0xC0;
    switch (opcode) {
    case 0x8C: /* MOV from a segment register */
        return field < 4;
    case 0x8E: /* MOV to one, other than CS */
        return field < 4 && field != 1;
    case 0x8D: /* LEA */
    case 0xC4: /* LES */
    case 0xC5: /* LDS */
        return !is_register;
    case 0x8F: /* POP */
    case 0xC6: /* MOV of a constant */
    case 0xC7:
        return field == 0;
    case 0xF6: /* TEST, NOT, NEG, MUL and DIV */
    case 0xF7:
        return field != 1;
    case 0xFE: /* INC and DEC of a byte */
        return field < 2;
    case 0xFF: /* a far CALL or JMP needs an operand in memory */
        return field != 7 && !(is_register && (field == 3 || field == 5));
    default:
        return true;
    }
}

/* With the ModR/M byte itself, and any constant. */
static unsigned operands_size(uint8_t opcode, uint8_t modrm)
{
    const unsigned displacement = (modrm & 0xC7) == 0x06 ? 2U : (modrm >> 6) % 3U;
    const bool is_test = (opcode & 0xFE) == 0xF6 && (modrm & 0x38) == 0;
    const char shape = shape_of(opcode);
    return 1 + displacement + (is_test ? 1U + (opcode & 1) : shape == 'w' ? 2U : shape == 'b');
}

unsigned length_of_common(const uint8_t *bytes, size_t available)
{
    unsigned at = 0;
    bool has_rep = false;
    for (; at < MOST_PREFIXES && at + 1 < available &&
           (shape_of(bytes[at]) == 'p' || shape_of(bytes[at]) == 'r');
         at++)
        has_rep |= shape_of(bytes[at]) == 'r';
    const uint8_t opcode = bytes[at++];
    const char shape = shape_of(opcode);
    if (has_rep && (opcode & 0xF0) != 0xA0)
        return 0;
    if (shape >= '0' && shape <= '4')
        at += (unsigned)(shape - '0');
    else if ((shape == 'm' || shape == 'b' || shape == 'w') && at < available &&
             is_common_operand(opcode, bytes[at]))
        at += operands_size(opcode, bytes[at]);
    else
        return 0;
    return at <= available ? at : 0;
}
