/* Hooking reads and writes, and telling which instruction makes each. */
#include <limits.h>

#include "base/bytes.h"
#include "cpu/internal.h"
#include "decode/opcodes.h"

/*
 * In a hook, Unicorn 2.1.2 has every register right but IP, which is stale after a read and in a
 * write by a far call or the x87. The instruction is the one in the block whose operand those
 * registers lead to the address; of several, the one whose turn is nearest.
 */
uint16_t access_find_instruction(cpu *c)
{
    const emu16_registers *r = &c->registers.wanted;
    const uint32_t base = descriptors_linear_of(c, emu16_make_far(r->cs, 0));
    const block *b = c->last;
    uint16_t best =
        c->access->is_write ? r->ip : (uint16_t)(b->linear + b->size - b->last_size - base);
    unsigned least = UINT_MAX;
    unsigned turn = 0;
    for (unsigned at = 0, size = 1; at < b->size && least != 0 && size != 0; at += size) {
        const instruction i =
            cpu_decode(c, emu16_make_far(r->cs, (uint16_t)(b->linear + at - base)));
        const unsigned first = turn;
        size = i.size;
        turn += i.timing.accesses;
        const unsigned distance = c->access_index < first   ? first - c->access_index
                                  : c->access_index >= turn ? c->access_index - turn + 1
                                                            : 0;
        memory_operand unused;
        if (distance < least && (i.timing.accesses != 0 || i.timing.opcode == OPCODE_ESCAPE) &&
            operands_find(c, &i, c->access->address, false, c->access->is_write, &unused)) {
            least = distance;
            best = emu16_offset_of(i.address);
        }
    }
    return best;
}

/* Unicorn 2.1.4 resets IP for a hook. Outside protected mode, RETF has set it by its second read.
 */
static void repair_far_return(cpu *c, const emu16_access *read)
{
    const uint32_t retf = c->last->linear + c->last->size - c->last->last_size;
    if (state_code_linear(c->state) != retf)
        return;
    const emu16_address top = paging_address_of(c, descriptors_linear_of(c, cpu_stack_pointer(c)));
    if (read->address == top + read->size)
        c->state->ip = load16(cpu_peek(c, top));
}

static void on_access(uc_engine *uc, uc_mem_type type, uint64_t address, int size, int64_t value,
                      void *context)
{
    (void)uc;
    cpu *c = context;
    const emu16_access access = {.address = paging_address_of_physical(c, address),
                                 .size = (uint8_t)size,
                                 .is_write = type == UC_MEM_WRITE,
                                 .value = (uint64_t)value};
    /* The hooks' ranges take in the LDT. */
    if (access.address < TABLES_START) {
        c->registers.is_current = false;
        access_report(c, &access);
    }
    if (c->last->flow == FLOW_FAR_RETURN && !access.is_write && c->mode != CPU_PROTECTED)
        repair_far_return(c, &access);
}

/* Reads are hooked after they happen, because a hook before them breaks RETF. */
static bool add_access_hooks(cpu *c)
{
    static const int types[] = {UC_HOOK_MEM_READ_AFTER, UC_HOOK_MEM_WRITE};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (engine_add_hook(c, &c->access_hooks[c->access_hook_count], types[i],
                            (void (*)(void))on_access, 0,
                            (uint64_t)MIXED_START + CPU_LOW_MEMORY_SIZE) != UC_ERR_OK)
            return false;
        c->access_hook_count++;
    }
    return true;
}

static void forget_how_accesses_are_made(cpu *c)
{
    /* Whether an access looks for hooks is settled when it is translated or enters the TLB. */
    memory_forget_all_code(c);
    c->tlb_is_stale = true;
}

void access_note_hooks_gone(cpu *c)
{
    c->has_deleted_hooks = false;
    forget_how_accesses_are_made(c);
}

bool cpu_set_hooks(cpu *c, const cpu_hooks *hooks)
{
    const bool is_switched = (c->hooks.access != NULL) != (hooks->access != NULL);
    c->hooks = *hooks;
    if (!is_switched)
        return true;

    bool done = true;
    while (c->access_hook_count > 0)
        done &= uc_hook_del(c->uc, c->access_hooks[--c->access_hook_count]) == UC_ERR_OK;
    if (hooks->access != NULL)
        done &= add_access_hooks(c);
    c->has_deleted_hooks = hooks->access == NULL;
    forget_how_accesses_are_made(c);
    return done;
}
