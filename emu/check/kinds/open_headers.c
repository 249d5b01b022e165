/* Microsoft's Pascal compilers do part of the heap's work in line, where no interceptor sees it. */
#include "check/parts.h"

#define HEADER_BYTES 2U
#define FREE_BIT 1U

static bool excuse(check *c, touch *t)
{
    tracker *blocks = c->blocks;
    const region *r = catalog_after(&blocks->catalog, LEVEL_HEAP, t->bad + 1);
    if (t->access == NULL || r == NULL || r->start - t->bad > HEADER_BYTES || t->good_bytes != 0 ||
        r->state != REGION_LIVE || !tracker_maker(blocks, r)->heap->has_open_headers)
        return false;
    if (!t->is_write)
        return true;
    const instruction now = touch_instruction(c);
    if (r->start - t->bad != HEADER_BYTES || now.operation != OPERATION_OR ||
        now.operands[1].kind != OPERAND_CONSTANT || now.operands[1].value != FREE_BIT)
        return false;
    const uint32_t stack = regions_stack(blocks, false);
    regions_end(blocks, r, REGION_FREED, stack, EMU16_CAUSE_REQUEST);
    regions_publish(blocks, (emu16_block_event){.change = EMU16_BLOCK_FREED, .function = "Dispose"},
                    (block_news){.block = r, .stack = stack});
    return true;
}

const check_part open_headers_part = {.target = EMU16_TARGET_DOS, .excuse = excuse};
