/* A copy of the registers, read from Unicorn when asked for and written back where it changed. */
#include "cpu/internal.h"

/* In the order of emu16_registers. */
static const int register_ids[] = {UC_X86_REG_AX, UC_X86_REG_BX,    UC_X86_REG_CX, UC_X86_REG_DX,
                                   UC_X86_REG_SI, UC_X86_REG_DI,    UC_X86_REG_BP, UC_X86_REG_SP,
                                   UC_X86_REG_IP, UC_X86_REG_FLAGS, UC_X86_REG_CS, UC_X86_REG_DS,
                                   UC_X86_REG_ES, UC_X86_REG_SS};

#define REGISTER_COUNT COUNT_OF(register_ids)
#define GENERAL_COUNT (offsetof(emu16_registers, ip) / sizeof(uint16_t))
#define FIRST_SEGMENT (offsetof(emu16_registers, cs) / sizeof(uint16_t))
#define GUEST_FLAGS 0x0FD5U

_Static_assert(sizeof(emu16_registers) == REGISTER_COUNT * sizeof(uint16_t), "one id a register");

typedef union register_list {
    emu16_registers named;
    uint16_t at[REGISTER_COUNT];
} register_list;

/* Unicorn moves as many bytes as the register has, and the host is little-endian. */
uint32_t registers_read(const cpu *c, int id)
{
    uint32_t value = 0;
    uc_reg_read(c->uc, id, &value);
    return value;
}

void registers_write(const cpu *c, int id, uint32_t value)
{
    uc_reg_write(c->uc, id, &value);
}

emu16_registers *cpu_registers(cpu *c)
{
    register_file *file = &c->registers;
    if (file->is_current)
        return &file->wanted;
    register_list list;
    void *places[REGISTER_COUNT];
#pragma GCC unroll 16
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        places[i] = &list.at[i];
    uc_reg_read_batch(c->uc, (int *)register_ids, places, REGISTER_COUNT); /* const from 2.1.3 */
    if (c->is_stepping)
        list.named.flags &= (uint16_t)~CPU_FLAG_TRAP;
    file->loaded = list.named;
    file->wanted = list.named;
    file->is_current = true;
    if (c->preview != NULL)
        preview_show_registers(c, &file->wanted);
    if (c->access != NULL)
        file->wanted.ip = access_find_instruction(c);
    return &file->wanted;
}

emu16_far registers_code_pointer(cpu *c)
{
    const emu16_registers *r = cpu_registers(c);
    return emu16_make_far(r->cs, r->ip);
}

emu16_far cpu_stack_pointer(cpu *c)
{
    if (c->registers.is_current)
        return emu16_make_far(c->registers.wanted.ss, c->registers.wanted.sp);
    int ids[] = {UC_X86_REG_SS, UC_X86_REG_SP};
    uint16_t ss;
    uint16_t sp;
    void *places[] = {&ss, &sp};
    uc_reg_read_batch(c->uc, ids, places, COUNT_OF(ids));
    return emu16_make_far(ss, sp);
}

static bool is_loadable(const cpu *c, uint16_t selector)
{
    const cpu_descriptor d = cpu_get_descriptor(c, selector);
    return selector <= 3 || (d.type != CPU_SEGMENT_UNUSED && !d.is_absent);
}

void registers_descriptor_changed(cpu *c, uint16_t selector)
{
    emu16_registers *r = cpu_registers(c);
    c->registers.reload_segments = true;
    if (is_loadable(c, selector | 7))
        return;
    if ((r->ds | 3) == (selector | 7))
        r->ds = 0;
    if ((r->es | 3) == (selector | 7))
        r->es = 0;
}

static bool has_type(const cpu *c, uint16_t selector, cpu_segment_type type)
{
    const cpu_descriptor d = cpu_get_descriptor(c, selector);
    return (selector & 3) == 3 && d.type == type && !d.is_absent;
}

static bool refuse_selector(cpu *c, uint16_t selector)
{
    faults_report(c, VECTOR_PROTECTION,
                  selector <= 3 ? EMU16_FAULT_NULL_SELECTOR : EMU16_FAULT_BAD_SELECTOR,
                  emu16_make_far(selector, 0));
    return false;
}

/* Unicorn would take a data selector for CS, and says nothing of which selector it refused. */
static bool check_selectors(cpu *c, const emu16_registers *r)
{
    if (!has_type(c, r->cs, CPU_SEGMENT_CODE))
        return refuse_selector(c, r->cs);
    if (!has_type(c, r->ss, CPU_SEGMENT_DATA))
        return refuse_selector(c, r->ss);
    if (!is_loadable(c, r->ds))
        return refuse_selector(c, r->ds);
    return is_loadable(c, r->es) || refuse_selector(c, r->es);
}

static void reload_386_segment(const cpu *c, int id)
{
    const uint16_t selector = (uint16_t)registers_read(c, id);
    if (selector != 0)
        registers_write(c, id, is_loadable(c, selector) ? selector : 0);
}

bool registers_flush(cpu *c)
{
    register_file *file = &c->registers;
    const register_list wanted = {*cpu_registers(c)};
    const register_list loaded = {file->loaded};
    if (c->mode == CPU_PROTECTED && !check_selectors(c, &wanted.named))
        return false;

    int ids[REGISTER_COUNT];
    uint32_t values[REGISTER_COUNT];
    void *places[REGISTER_COUNT];
    int count = 0;
#pragma GCC unroll 16
    for (size_t i = 0; i < REGISTER_COUNT; i++) {
        const bool is_segment = i >= FIRST_SEGMENT;
        if ((i < GENERAL_COUNT || is_segment) &&
            (wanted.at[i] != loaded.at[i] || (is_segment && file->reload_segments))) {
            ids[count] = register_ids[i];
            values[count] = wanted.at[i];
            places[count] = &values[count];
            count++;
        }
    }
    uc_reg_write_batch(c->uc, ids, places, count);
    if ((wanted.named.flags ^ loaded.named.flags) & GUEST_FLAGS) {
        /* All 32 bits, because writing FLAGS alone would leave virtual-8086 mode. */
        const uint32_t kept = registers_read(c, UC_X86_REG_EFLAGS) & ~GUEST_FLAGS;
        registers_write(c, UC_X86_REG_EFLAGS, kept | (wanted.named.flags & GUEST_FLAGS));
    }
    if (file->reload_segments && c->mode == CPU_PROTECTED) {
        reload_386_segment(c, UC_X86_REG_FS);
        reload_386_segment(c, UC_X86_REG_GS);
    }
    file->loaded = file->wanted;
    file->reload_segments = false;
    return true;
}
