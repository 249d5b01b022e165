/* Decoding the memory operand of an instruction that the host runs. Capstone is too slow for it. */
#include "base/bytes.h"
#include "cpu/state.h"
#include "decode/opcodes.h"

bool address_form_take_prefix(address_form *form, uint8_t byte)
{
    if ((byte & 0xE7) == 0x26)
        form->segment = byte >> 3 & 3;
    else if ((byte & 0xFE) == 0x64)
        form->segment = byte & 1 ? SEGMENT_GS : SEGMENT_FS;
    else if (byte == PREFIX_ADDRESS_SIZE)
        form->is_wide = true;
    else
        return false;
    return true;
}

/* These take the bytes after the ModR/M byte, and return how many belong to the address. */
static unsigned take_address(address_form *form, uint8_t modrm, const uint8_t *bytes)
{
    static const uint8_t bases[] = {GENERAL_BX, GENERAL_BX, GENERAL_BP, GENERAL_BP,
                                    GENERAL_SI, GENERAL_DI, GENERAL_BP, GENERAL_BX};
    const bool is_direct = (modrm & 0xC7) == 0x06;
    const unsigned size = is_direct ? 2 : modrm >> 6;
    form->base = is_direct ? GENERAL_NONE : bases[modrm & 7];
    if ((modrm & 7) < 4)
        form->index = modrm & 1 ? GENERAL_DI : GENERAL_SI;
    if (size != 0)
        form->displacement = size == 1 ? (uint32_t)(int8_t)bytes[0] : load16(bytes);
    return size;
}

static unsigned take_wide_address(address_form *form, uint8_t modrm, const uint8_t *bytes)
{
    const bool has_sib = (modrm & 7) == 4;
    const uint8_t base = (has_sib ? bytes[0] : modrm) & 7;
    if (has_sib && (bytes[0] >> 3 & 7) != GENERAL_SP) {
        form->index = bytes[0] >> 3 & 7;
        form->scale = bytes[0] >> 6;
    }
    const bool is_direct = modrm < 0x40 && base == GENERAL_BP;
    const unsigned size = is_direct || modrm >= 0x80 ? 4 : modrm >> 6;
    form->base = is_direct ? GENERAL_NONE : base;
    bytes += has_sib;
    if (size != 0)
        form->displacement = size == 1 ? (uint32_t)(int8_t)bytes[0] : load32(bytes);
    return has_sib + size;
}

unsigned address_form_take_operand(address_form *form, const uint8_t *modrm)
{
    form->index = GENERAL_NONE;
    const unsigned size = form->is_wide ? take_wide_address(form, modrm[0], modrm + 1)
                                        : take_address(form, modrm[0], modrm + 1);
    if (form->segment == SEGMENT_NONE)
        form->segment =
            form->base == GENERAL_BP || form->base == GENERAL_SP ? SEGMENT_SS : SEGMENT_DS;
    return 1 + size;
}
