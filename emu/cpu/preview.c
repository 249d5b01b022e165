/* Starting the preview, and keeping it in step with Unicorn. */
#include "cpu/preview.h"

#include <stdlib.h>

bool cpu_watch_marks(cpu *c, const cpu_mark_hooks *hooks)
{
    preview *p = space_map(c, sizeof *p);
    const emu16_address undefined = cpu_reserve(c, hooks->size);
    const emu16_address origins = cpu_reserve(c, hooks->size);
    if (p == NULL || undefined == 0 || origins == 0)
        return false;
    p->c = c;
    p->memory = c->memory;
    p->marks = hooks->marks;

    p->mark_hooks = *hooks;
    p->undefined_address = undefined;
    p->origins_address = origins;
    p->undefined = space_at(c, undefined);
    p->origins = (cpu_origin *)(void *)space_at(c, origins);
    p->next_saved = p->saved;
    p->is_protected = c->mode == CPU_PROTECTED;
    p->size = c->shadowed_size = hooks->size;
    c->preview = p;
    c->blocks_are_stale = true;
    return true;
}

void cpu_watch_undefined(cpu *c, const cpu_undefined_hooks *hooks)
{
    c->preview->undefined_hooks = *hooks;
    /* The plans have the origins of their frames. */
    c->blocks_are_stale = true;
}

void preview_define_registers(cpu *c)
{
    preview_state *state = &c->preview->state;
    for (size_t i = 0; i < COUNT_OF(state->registers); i++)
        state->registers[i].undefined = 0;
    state->flags.undefined = 0;
}

static void watch_reads(preview *p)
{
    p->marks_of_reads = p->mark_hooks.marks_of_reads * 0x01010101U;
}

void preview_start_run(cpu *c)
{
    watch_reads(c->preview);
    c->preview->is_in_step = false;
    c->preview->reached = 0;
    /* The host may have set other registers too, to the values that they had. */
    const register_file *file = &c->registers;
    if (file->is_current && memcmp(&file->wanted, &file->loaded, sizeof file->wanted) != 0)
        preview_define_registers(c);
}

void preview_lose_step(cpu *c)
{
    c->preview->is_in_step = false;
}

static void read_registers(preview *p)
{
    static const int ids[] = {UC_X86_REG_EAX, UC_X86_REG_ECX, UC_X86_REG_EDX,   UC_X86_REG_EBX,
                              UC_X86_REG_ESP, UC_X86_REG_EBP, UC_X86_REG_ESI,   UC_X86_REG_EDI,
                              UC_X86_REG_ES,  UC_X86_REG_CS,  UC_X86_REG_SS,    UC_X86_REG_DS,
                              UC_X86_REG_FS,  UC_X86_REG_GS,  UC_X86_REG_EFLAGS};
    datum *registers = p->state.registers;
    uint32_t flags = 0;
    void *places[COUNT_OF(ids)];
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        places[i] = ids[i] == UC_X86_REG_EFLAGS ? &flags : &registers[i].value;
    uc_reg_read_batch(p->c->uc, (int *)ids, places, COUNT_OF(ids));
    for (unsigned slot = SLOT_ES; slot < SLOT_ZERO; slot += SLOT_STRIDE) {
        const datum *segment = preview_register(p, slot);
        window *w = preview_window(p, slot);
        (void)preview_find_window(p, (uint16_t)segment->value, w);
        if (segment->undefined != 0)
            w->ends[false] = w->ends[true] = 0;
    }
    p->code_base = descriptors_linear_of(
        p->c, emu16_make_far((uint16_t)preview_register(p, SLOT_CS)->value, 0));
    p->state.flags.carry = flags & CPU_FLAG_CARRY;
    p->state.control_flags = flags & CONTROL_FLAGS;
    p->is_in_step = true;
}

void preview_finish(preview *p, step *s)
{
    (void)s;
    uint8_t *memory = p->memory;
    for (const saved_word *saved = p->next_saved; saved != p->saved;) {
        saved--;
        memcpy(memory + saved->address, &saved->bytes, sizeof saved->bytes);
    }
    p->next_saved = p->saved;
}

void preview_plan_block(cpu *c, block *b)
{
    preview *p = c->preview;
    step *plan = p->lone_plan;
    if (b != &c->lone_block) {
        if (p->step_count + b->cost.instructions >= MAX_STEPS) {
            for (block *old = c->cache->blocks + c->cache->last_used; old != c->cache->blocks;
                 old--) {
                if (old != b)
                    old->plain_size = old->translated_size = 0;
            }
            p->step_count = 0;
        }
        plan = p->plans[b - c->cache->blocks] = p->steps + p->step_count;
        p->step_count += (uint32_t)b->cost.instructions + 1;
    }
    const unsigned clear_run = preview_make_plan(c, b, plan);
    if (clear_run < b->clear_run) {
        b->clear_run = (uint16_t)clear_run;
        b->plain_size = 0;
    }
}

/* After a fault that emu16 hides, Unicorn goes on with instructions that have been previewed. */
static __attribute__((noinline)) void catch_up(preview *p, const block *b, step *plan)
{
    const uint64_t end = p->c->tally.sum.instructions;
    const uint64_t start = end - b->cost.instructions;
    if (end <= p->reached)
        return;
    if (start >= p->reached)
        read_registers(p);
    else
        plan += p->reached - start;
    p->reached = end;
    plan->run(p, plan);
}

void preview_block(cpu *c, const block *b)
{
    preview *p = c->preview;
    step *plan = b == &c->lone_block ? p->lone_plan : p->plans[b - c->cache->blocks];
    if (!p->is_in_step) {
        catch_up(p, b, plan);
        return;
    }
    p->reached = c->tally.sum.instructions;
    plan->run(p, plan);
}

bool preview_follow_flow(cpu *c, uint32_t linear, emu16_far *stack, emu16_far *code)
{
    preview *p = c->preview;
    watch_reads(p);
    *stack = emu16_make_far((uint16_t)preview_register(p, SLOT_SS)->value,
                            (uint16_t)preview_register(p, SLOT_SP)->value);
    *code = preview_code(p, &(step){.linear = linear});
    return p->is_in_step;
}

void preview_show_registers(cpu *c, emu16_registers *r)
{
    preview *p = c->preview;
    if (p->current == NULL)
        return;
    uint16_t *const places[] = {&r->ax, &r->cx, &r->dx, &r->bx, &r->sp, &r->bp,
                                &r->si, &r->di, &r->es, &r->cs, &r->ss, &r->ds};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        *places[i] = (uint16_t)p->state.registers[i].value;
    r->ip = emu16_offset_of(preview_code(p, p->current));
    r->flags = (r->flags & (uint16_t) ~(CONTROL_FLAGS | CPU_FLAG_CARRY)) | p->state.control_flags |
               p->state.flags.carry;
}

/* ---- Snapshots ---- */

void preview_collect_dirty(cpu *c)
{
    const preview *p = c->preview;
    for (uint32_t i = 0, count = c->dirty_count; i < count; i++) {
        const uint32_t page = c->dirty_pages[i];
        if (page < p->size >> PAGE_SHIFT) {
            memory_mark_dirty(c, (p->undefined_address >> PAGE_SHIFT) + page);
            memory_mark_dirty(c, (p->origins_address >> PAGE_SHIFT) + page);
        }
    }
}

preview_state *preview_copy_state(const cpu *c)
{
    preview_state *copy = malloc(sizeof *copy);
    if (copy != NULL)
        *copy = c->preview->state;
    return copy;
}

void preview_restore_state(cpu *c, const preview_state *state)
{
    c->preview->state = state != NULL ? *state : (preview_state){0};
}
