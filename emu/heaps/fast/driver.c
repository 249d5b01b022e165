/* The driver of `fast`, and of any program's own malloc family. */
#include "replay/replay.h"

static bool is_huge(uint32_t size)
{
    return size > UINT16_MAX;
}

static emu16_status release(replay *r, const replay_block *block)
{
    return is_huge(block->size) ? replay_call(r, "hfree", EMU16_U32(block->pointer))
                                : replay_call(r, "free", EMU16_PTR(block->pointer));
}

/* halloc has no realloc, so a block that is or becomes huge is allocated anew, copied and freed. */
static emu16_status obtain(replay *r, const replay_step *step, uint32_t size)
{
    if (step->stage == 0)
        return is_huge(size) ? replay_call(r, "halloc", EMU16_U32(size), EMU16_U16(1))
                             : replay_call(r, "malloc", EMU16_U16(size));
    const emu16_far pointer = is_huge(size) ? step->result.u32 : step->result.pointer;
    return replay_take_new_block(r, pointer, size) ? release(r, &step->block) : EMU16_OK;
}

static emu16_status advance(replay *r, const replay_step *step)
{
    const uint32_t size = step->arguments[1];
    const bool has_huge = step->letter != 'a' && step->block.is_live && is_huge(step->block.size);
    if (!has_huge && !(is_huge(size) && machine_has_symbol(r->machine, "halloc", NULL)))
        return replay_standard(r, step);
    if (size > 0)
        return obtain(r, step, size);
    if (step->stage == 0)
        return release(r, &step->block);
    return replay_take_result(r, 0, 0);
}

const heap_driver fast_drivers[] = {
    {.info = {"fast", "heap16's replacement for malloc", "lsmch", "lsmc"},
     .family = "fast",
     .describe = replay_describe_address,
     .advance = advance},
    {.info.name = NULL}};
