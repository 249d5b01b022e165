/* Hooking reads and writes, and telling which instruction makes each. */
#include <limits.h>

#include "cpu/internal.h"

/*
 * After a read, Unicorn has every register right but IP. The reader is the instruction of the block
 * whose operand those registers lead to the address; of several, the one whose turn is nearest.
 */
uint16_t access_find_reader(cpu *c)
{
    emu16_registers *r = &c->registers.wanted;
    const uint32_t base = descriptors_linear_of(c, emu16_make_far(r->cs, 0));
    const block *b = c->last;
    uint16_t best = (uint16_t)(b->linear + b->size - b->last_size - base);
    unsigned least = UINT_MAX;
    unsigned turn = 0;
    unsigned size = 0;
    for (unsigned at = 0; at < b->size && least != 0; at += size) {
        const timing t = blocks_time_instruction(c, b->linear + at, b->size - at, &size);
        const unsigned first = turn;
        turn += t.accesses;
        const unsigned distance = c->access_index < first   ? first - c->access_index
                                  : c->access_index >= turn ? c->access_index - turn + 1
                                                            : 0;
        operand unused;
        r->ip = (uint16_t)(b->linear + at - base);
        if (distance < least && (t.accesses != 0 || t.opcode == OPCODE_ESCAPE) &&
            disassemble_operand_at(c, c->access->address, false, &unused)) {
            least = distance;
            best = r->ip;
        }
    }
    return best;
}

static void on_access(uc_engine *uc, uc_mem_type type, uint64_t address, int size, int64_t value,
                      void *context)
{
    (void)uc;
    cpu *c = context;
    const emu16_access access = {
        .address = (uint32_t)address & (c->mode == CPU_REAL ? CPU_LOW_MEMORY_SIZE - 1 : UINT32_MAX),
        .size = (uint8_t)size,
        .is_write = type == UC_MEM_WRITE,
        .value = (uint64_t)value};
    c->registers.is_current = false;
    c->access_index = c->access_block == c->tally.sum.instructions ? c->access_index + 1 : 0;
    c->access_block = c->tally.sum.instructions;
    c->access = &access;
    c->hooks.access(c->hooks.access_context, &access);
    c->access = NULL;
}

bool cpu_set_hooks(cpu *c, const cpu_hooks *hooks)
{
    const bool was_watching = c->hooks.access != NULL;
    c->hooks = *hooks;
    if (was_watching == (hooks->access != NULL))
        return true;

    bool done;
    if (was_watching) {
        done = uc_hook_del(c->uc, c->read_hook) == UC_ERR_OK &&
               uc_hook_del(c->uc, c->write_hook) == UC_ERR_OK;
    } else {
        /* After reads, because a hook before them breaks RETF. The range leaves out the LDT. */
        void (*const callback)(void) = (void (*)(void))on_access;
        const uint64_t last = CPU_GUEST_MEMORY_SIZE - 1;
        done = engine_add_hook(c, &c->read_hook, UC_HOOK_MEM_READ_AFTER, callback, last) ==
                   UC_ERR_OK &&
               engine_add_hook(c, &c->write_hook, UC_HOOK_MEM_WRITE, callback, last) == UC_ERR_OK;
    }
    /* Whether an access looks for hooks is settled when it is translated or enters the TLB. */
    memory_forget_all_code(c);
    c->tlb_is_stale = true;
    return done;
}
