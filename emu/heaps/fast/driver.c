/* The driver of `fast`, and of any program's own malloc family. */
#include "replay/driver.h"

enum {
    HALLOC = REPLAY_OWN_FUNCTIONS,
    HFREE
};

static const char *const functions[] = {"malloc", "realloc", "free", "halloc", "hfree", NULL};

static bool is_huge(uint32_t size)
{
    return size > UINT16_MAX;
}

static emu16_status release(replay *r, const replay_block *block)
{
    return is_huge(block->size) ? replay_call(r, HFREE, EMU16_U32(block->pointer))
                                : replay_call(r, REPLAY_FREE, EMU16_PTR(block->pointer));
}

/* halloc has no realloc, so a block that is or becomes huge is allocated anew, copied and freed. */
static emu16_status obtain(replay *r, const replay_step *step, uint32_t size)
{
    emu16_far *obtained = replay_state(r);
    if (step->stage == 0)
        return is_huge(size) ? replay_call(r, HALLOC, EMU16_U32(size), EMU16_U16(1))
                             : replay_call(r, REPLAY_MALLOC, EMU16_U16(size));
    if (step->stage == 1)
        *obtained = is_huge(size) ? step->result.u32 : step->result.pointer;
    if (step->letter == 'a') {
        replay_allocated(r, *obtained, size);
    } else if (step->stage == 1 && *obtained != 0 && step->block.is_live) {
        replay_copy(r, *obtained, size);
        return release(r, &step->block);
    } else {
        replay_resized(r, *obtained, size);
    }
    return EMU16_OK;
}

static emu16_status advance(replay *r, const replay_step *step)
{
    const uint32_t size = step->arguments[1];
    const bool has_huge = step->letter != 'a' && step->block.is_live && is_huge(step->block.size);
    emu16_symbol symbol;
    if (!has_huge && !(is_huge(size) && emu16_has_symbol(replay_machine(r), "halloc", &symbol)))
        return replay_standard(r, step);
    if (size > 0)
        return obtain(r, step, size);
    if (step->stage == 0)
        return release(r, &step->block);
    replay_freed(r, step->slot);
    if (step->letter == 'r')
        replay_allocated(r, 0, 0);
    return EMU16_OK;
}

static const heap_driver fast_driver = {
    .info = {"fast", "heap16's replacement for malloc", "lsmch", "lsmc"},
    .family = "fast",
    .functions = functions,
    .state_size = sizeof(emu16_far),
    .advance = advance,
};

const heap_driver *const fast_drivers[] = {&fast_driver, NULL};
