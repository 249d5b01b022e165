/* The environment as FNSTENV and FNSAVE store it: seven fields of 16 or 32 bits. */
#include <string.h>

#include "cpu/internal.h"

enum {
    CONTROL,
    STATUS,
    TAGS,
    CODE_LOW,
    CODE_HIGH,
    OPERAND_LOW,
    OPERAND_HIGH,
    FIELD_COUNT
};

#define RESERVED_HALF 0xFFFF0000U
#define CODE_MASK 0x07FFU
/* Real mode has linear addresses, whose bits from 16 up lie in the second field from bit 12. */
#define HIGH_BITS_SHIFT 12

static size_t field_size(const x87_instruction *decoded)
{
    return decoded->has_wide_operand ? 4 : 2;
}

static void split_linear(uint16_t segment, uint32_t offset, uint32_t *fields)
{
    const uint32_t linear = segment * 16U + offset;
    fields[0] = RESERVED_HALF | linear;
    fields[1] = linear >> 16 << HIGH_BITS_SHIFT;
}

static uint32_t join_linear(const uint32_t *fields)
{
    return fields[1] >> HIGH_BITS_SHIFT << 16 | (uint16_t)fields[0];
}

void x87_image_store(const cpu *c, const x87_instruction *decoded, const x87_image *image,
                     uint8_t *bytes)
{
    const x87_pointers *p = &c->x87.state.pointers;
    uint32_t fields[FIELD_COUNT] = {[CONTROL] = RESERVED_HALF | image->environment.control,
                                    [STATUS] = RESERVED_HALF | image->environment.status,
                                    [TAGS] = RESERVED_HALF | image->environment.tags,
                                    [CODE_LOW] = p->code_offset,
                                    [CODE_HIGH] = (uint32_t)p->code << 16 | p->code_segment,
                                    [OPERAND_LOW] = p->operand_offset,
                                    [OPERAND_HIGH] = RESERVED_HALF | p->operand_segment};
    if (c->mode != CPU_PROTECTED) {
        split_linear(p->code_segment, p->code_offset, &fields[CODE_LOW]);
        split_linear(p->operand_segment, p->operand_offset, &fields[OPERAND_LOW]);
        fields[CODE_HIGH] |= p->code;
    }
    const size_t size = field_size(decoded);
    uint8_t *end = bytes;
    for (size_t i = 0; i < FIELD_COUNT; i++)
        end = mempcpy(end, &fields[i], size);
    memcpy(end, image->registers, decoded->operand_size - FIELD_COUNT * size);
}

void x87_image_load(cpu *c, const x87_instruction *decoded, const uint8_t *bytes, x87_image *image)
{
    const size_t size = field_size(decoded);
    uint32_t fields[FIELD_COUNT] = {0};
    for (size_t i = 0; i < FIELD_COUNT; i++, bytes += size)
        memcpy(&fields[i], bytes, size);
    image->environment = (x87_environment){
        .control = fields[CONTROL], .status = fields[STATUS], .tags = fields[TAGS]};
    memcpy(image->registers, bytes, decoded->operand_size - FIELD_COUNT * size);

    x87_pointers *p = &c->x87.state.pointers;
    if (c->mode == CPU_PROTECTED)
        *p = (x87_pointers){.code_offset = fields[CODE_LOW],
                            .code_segment = (uint16_t)fields[CODE_HIGH],
                            .code = fields[CODE_HIGH] >> 16 & CODE_MASK,
                            .operand_offset = fields[OPERAND_LOW],
                            .operand_segment = (uint16_t)fields[OPERAND_HIGH]};
    else
        *p = (x87_pointers){.code_offset = join_linear(&fields[CODE_LOW]),
                            .code = fields[CODE_HIGH] & CODE_MASK,
                            .operand_offset = join_linear(&fields[OPERAND_LOW])};
}
