/* Starting the preview, and keeping it in step with Unicorn. */
#include "cpu/preview.h"

#include <stdlib.h>
#include <sys/mman.h>

/* Much code runs only once or twice, and the first run finds out each step's bounds. */
#define RUNS_BEFORE_COMPILING 2U

static heeded_marks marks_to_heed(const cpu_mark_hooks *hooks)
{
    const uint32_t of_reads = hooks->marks_of_reads * EACH_BYTE;
    const uint32_t of_variables = ~(hooks->marks_of_pointers * EACH_BYTE);
    return (heeded_marks){{{of_reads & of_variables, of_variables}, {of_reads, UINT32_MAX}}};
}

bool cpu_watch_marks(cpu *c, const cpu_mark_hooks *hooks)
{
    preview *p = space_map(c, sizeof *p);
    const emu16_address undefined = cpu_reserve(c, hooks->size);
    const emu16_address origins = cpu_reserve(c, hooks->size);
    uint8_t *code = space_map(c, PREVIEW_CODE_SIZE);
    if (p == NULL || undefined == 0 || origins == 0 || code == NULL ||
        mprotect(code, PREVIEW_CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        return false;
    p->code.start = code;
    p->c = c;
    p->memory = c->memory;
    p->marks = hooks->marks;
    p->usually_heeded = marks_to_heed(hooks);
    p->mark_hooks = *hooks;
    p->undefined_address = undefined;
    p->origins_address = origins;
    p->undefined = space_at(c, undefined);
    p->origins = (cpu_origin *)(void *)space_at(c, origins);
    p->next_saved = p->saved;
    p->is_protected = c->mode == CPU_PROTECTED;
    p->size = c->shadowed_size = hooks->size;
    p->direct_size = p->is_protected ? p->size : c->unbanked_size;
    c->preview = p;
    c->blocks_are_stale = true;
    return true;
}

void cpu_forget_bounds(cpu *c)
{
    c->blocks_are_stale = true;
}

void cpu_watch_undefined(cpu *c, const cpu_undefined_hooks *hooks)
{
    preview *p = c->preview;
    if (hooks->used != NULL && p->has_skipped_bits) {
        cpu_make_defined(c, 0, p->size);
        preview_define_registers(c);
        p->has_skipped_bits = false;
    }
    p->undefined_hooks = *hooks;
    /* The plans have the origins of their frames, and compiled ones depend on the hooks. */
    c->blocks_are_stale = true;
}

void preview_define_registers(cpu *c)
{
    preview_state *state = &c->preview->state;
    for (size_t i = 0; i < COUNT_OF(state->registers); i++)
        state->registers[i].undefined = 0;
    state->flags.undefined = 0;
}

void preview_start_run(cpu *c)
{
    c->preview->heeded = c->preview->usually_heeded;
    c->preview->has_skipped_bits |= c->preview->undefined_hooks.used == NULL;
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
    const unicorn_state *s = p->c->state;
    datum *registers = p->state.registers;
    for (unsigned i = 0; i < GENERAL_NONE; i++)
        registers[i].value = (uint32_t)s->general[i];
    for (unsigned i = 0; i < SEGMENT_NONE; i++)
        registers[GENERAL_NONE + i].value = s->segments[i].selector;
    const uint32_t flags = registers_read(p->c, UC_X86_REG_EFLAGS);
    for (unsigned slot = SLOT_ES; slot < SLOT_ZERO; slot += SLOT_STRIDE)
        (void)preview_open_window(p, slot);
    p->state.flags.carry = flags & CPU_FLAG_CARRY;
    p->state.control_flags = flags & CONTROL_FLAGS;
    p->is_in_step = true;
}

static void take_stores_back(preview *p)
{
    uint8_t *memory = p->memory;
    for (const saved_word *saved = p->next_saved; saved != p->saved;) {
        saved--;
        memcpy(memory + saved->address, &saved->bytes, sizeof saved->bytes);
    }
    p->next_saved = p->saved;
}

static void run_from(preview *p, const plan *steps, step *first)
{
    for (step *s = first; s < steps->first + steps->count && preview_any_step(p, s, 0); s++)
        continue;
    p->is_in_step &= !steps->ends_in_doubt;
    take_stores_back(p);
}

void preview_interpret(preview *p, plan *steps)
{
    run_from(p, steps, steps->first);
    if (++steps->runs % RUNS_BEFORE_COMPILING == 0)
        preview_compile(p, steps);
}

static plan *plan_of(const cpu *c, const block *b)
{
    return &c->preview->plans[b == &c->lone_block ? 0 : b - c->cache->blocks];
}

/* When the steps run out, every other block is made stale and so planned again. */
static step *take_steps(cpu *c, const block *b)
{
    preview *p = c->preview;
    if (p->step_count + b->cost.instructions > MAX_STEPS) {
        for (block *old = c->cache->blocks + c->cache->last_used; old != c->cache->blocks; old--) {
            if (old != b)
                old->plain_size = old->translated_size = 0;
        }
        p->step_count = 0;
    }
    p->step_count += (uint32_t)b->cost.instructions;
    return p->steps + p->step_count - b->cost.instructions;
}

void preview_plan_block(cpu *c, block *b)
{
    plan *steps = plan_of(c, b);
    *steps = (plan){.run = preview_interpret,
                    .first = b == &c->lone_block ? c->preview->lone_steps : take_steps(c, b),
                    .count = (uint16_t)b->cost.instructions};
    const unsigned clear_run = preview_make_plan(c, b, steps);
    if (clear_run < b->clear_run) {
        b->clear_run = (uint16_t)clear_run;
        b->plain_size = 0;
    }
}

/* After a fault that emu16 hides, Unicorn goes on with instructions that have been previewed. */
static __attribute__((noinline)) void catch_up(preview *p, const block *b, plan *steps)
{
    const uint64_t end = p->c->tally.sum.instructions;
    const uint64_t start = end - b->cost.instructions;
    if (end <= p->reached || p->c->hooks.mutes_checks)
        return;
    const uint64_t done = start < p->reached ? p->reached - start : 0;
    p->reached = end;
    if (done != 0) {
        run_from(p, steps, steps->first + done);
        return;
    }
    read_registers(p);
    steps->run(p, steps);
}

void preview_block(cpu *c, const block *b)
{
    preview *p = c->preview;
    plan *steps = plan_of(c, b);
    if (!p->is_in_step) {
        catch_up(p, b, steps);
        return;
    }
    p->reached = c->tally.sum.instructions;
    steps->run(p, steps);
}

bool preview_follow_flow(cpu *c, uint32_t linear, emu16_far *stack, emu16_far *code)
{
    preview *p = c->preview;
    p->heeded = p->usually_heeded;
    p->flow_moment = c->tally.sum.instructions;
    *stack = emu16_make_far((uint16_t)preview_register(p, SLOT_SS)->value,
                            (uint16_t)preview_register(p, SLOT_SP)->value);
    *code = p->flow_target = preview_code(p, linear);
    return p->is_in_step;
}

static void show_registers(preview *p, emu16_far code, emu16_registers *r)
{
    uint16_t *const places[] = {&r->ax, &r->cx, &r->dx, &r->bx, &r->sp, &r->bp,
                                &r->si, &r->di, &r->es, &r->cs, &r->ss, &r->ds};
#pragma GCC unroll 16
    for (size_t i = 0; i < COUNT_OF(places); i++)
        *places[i] = (uint16_t)p->state.registers[i].value;
    r->ip = emu16_offset_of(code);
    r->flags = (r->flags & (uint16_t) ~(CONTROL_FLAGS | CPU_FLAG_CARRY)) | p->state.control_flags |
               p->state.flags.carry;
}

void preview_show_registers(cpu *c, emu16_registers *r)
{
    preview *p = c->preview;
    if (p->current != NULL)
        show_registers(p, preview_code(p, p->current->linear), r);
}

const emu16_registers *cpu_previewed_registers(cpu *c)
{
    preview *p = c->preview;
    if (p == NULL || c->registers.is_current ||
        (p->current == NULL && !(p->is_in_step && p->flow_moment == c->tally.sum.instructions)))
        return cpu_registers(c);
    show_registers(p, p->current != NULL ? preview_code(p, p->current->linear) : p->flow_target,
                   &p->shown);
    return &p->shown;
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
    c->preview->is_in_step = false;
}
