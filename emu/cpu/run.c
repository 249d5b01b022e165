/* Starting and stopping Unicorn. */
#include "base/bytes.h"
#include "cpu/internal.h"
#include "decode/opcodes.h"

void run_halt(cpu *c, halt reason)
{
    c->halt = reason;
    /* Otherwise Unicorn goes through all the exits as it stops, and may fault in doing so. */
    if (c->hazards.exits.count != 0)
        uc_ctl_exits_disable(c->uc);
    uc_emu_stop(c->uc);
}

/* The guest must not see the flag that steps it. */
static void hide_trap_flag(cpu *c)
{
    unsigned size;
    if (blocks_time_instruction(c, c->last->linear, c->last->size, &size).opcode != OPCODE_PUSHF)
        return;
    const emu16_registers *r = cpu_registers(c);
    emu16_address address;
    if (cpu_translate(c, stack_pointer(r), 2, true, &address) == EMU16_FAULT_NONE) {
        void *pushed = cpu_poke(c, address, 2);
        store16(pushed, load16(pushed) & (uint16_t)~CPU_FLAG_TRAP);
        (void)hazards_settle(c);
    }
}

void run_on_interrupt(uc_engine *uc, uint32_t vector, void *context)
{
    (void)uc;
    cpu *c = context;
    /* The jump after a service that has stopped the run may lead anywhere. */
    if (c->halt == HALT_TRAP) {
        (void)quirks_acknowledge_exception(c);
        return;
    }
    c->registers.is_current = false;
    if (c->is_stepping && vector == VECTOR_STEP) {
        hide_trap_flag(c);
        if (--c->steps == 0)
            run_halt(c, HALT_RESUME);
        return;
    }
    c->event.vector = (uint8_t)vector;
    run_halt(c, HALT_EXCEPTION);
}

static void set_stepping(cpu *c, bool is_stepping)
{
    const uint32_t flags = registers_read(c, UC_X86_REG_EFLAGS) & ~CPU_FLAG_TRAP;
    registers_write(c, UC_X86_REG_EFLAGS, flags | (is_stepping ? CPU_FLAG_TRAP : 0));
    c->is_stepping = is_stepping;
}

/*
 * Part of a block is run with the trap flag, because Unicorn's own count drops every translation.
 * A block's last instruction never needs it, so INT, POPF, IRET, MOV SS and REP never meet it.
 */
static uc_err execute(cpu *c, uint32_t ip, bool with_trap_flag)
{
    c->halt = HALT_NONE;
    if (!hazards_settle(c))
        return UC_ERR_RESOURCE;
    if (c->hazards.exits.count != 0)
        uc_ctl_exits_enable(c->uc);
    paging_flush(c);
    if (with_trap_flag)
        set_stepping(c, true);
    else
        c->steps = 0;
    counting_set_horizon(c);
    if (c->last->duties & DUTY_CHECK_WRAP)
        counting_close_horizon(c);
    c->is_in_unicorn = true;
    const uc_err status = uc_emu_start(c->uc, ip, 0, 0, 0);
    c->is_in_unicorn = false;
    if (c->halt == HALT_TRAP) {
        c->state->ip = c->registers.loaded.ip;
        c->registers.reload_segments = true;
        c->halt = HALT_EVENT;
    } else {
        c->registers.is_current = false;
    }
    if (with_trap_flag)
        set_stepping(c, false);
    return status;
}

/* True if the run goes on. */
static bool after_halt(cpu *c, uc_err status)
{
    swap_out(c, 0);
    x87_restore_guard(c);
    if (c->has_deleted_hooks)
        access_note_hooks_gone(c);
    if (c->mixing.due != NO_ADDRESS)
        mixed_pages_settle(c);
    const bool has_left = stand_ins_have_left(c);
    if (c->hazards.has_refused_store) {
        c->hazards.has_refused_store = false;
        faults_report(c, VECTOR_PROTECTION, EMU16_FAULT_OTHER, 0);
        return false;
    }
    if (has_left)
        return x87_run_alone(c);
    if (status == UC_ERR_INSN_INVALID) {
        c->event.vector = VECTOR_OPCODE;
        c->halt = HALT_EXCEPTION;
    }
    if (c->halt == HALT_SENTRY) {
        faults_report_sentry(c);
        return false;
    }
    if (c->halt == HALT_NONE && status == UC_ERR_OK && !c->hazards.is_overwhelmed)
        return faults_handle_exit(c);
    if (c->halt == HALT_NONE) {
        faults_report(c, VECTOR_PROTECTION, EMU16_FAULT_OTHER, 0);
        return false;
    }
    if (c->halt == HALT_EXCEPTION)
        return faults_handle(c);
    if (c->halt == HALT_SHORTCUT || c->halt == HALT_X87)
        swap_in(c, c->halt == HALT_X87 ? SWAP_X87 : SWAP_SHORTCUT);
    else if (c->swap.has_failed)
        swap_recover(c);
    if (c->open_pages_used)
        faults_close_pages(c);
    return c->halt != HALT_EVENT;
}

cpu_event cpu_run(cpu *c, uint64_t deadline)
{
    c->event = (cpu_event){0};
    c->deadline = deadline;
    c->access_block = 0;
    if (c->compiled_hooks.are_spent)
        compiled_hooks_recycle(c);
    if (c->blocks_are_stale)
        blocks_clear(c);
    if (c->preview != NULL)
        preview_start_run(c);
    if (!registers_flush(c))
        return c->event;

    uint32_t ip = c->registers.wanted.ip;
    c->halt = HALT_NONE;
    while (after_halt(c, execute(c, ip, c->halt == HALT_STEP)))
        ip = (uint32_t)c->state->ip;
    x87_release(&c->x87);
    if (c->halted_size != 0)
        cpu_registers(c)->ip += c->halted_size;
    c->halted_size = 0;
    faults_close_pages(c);
    counting_forget_last(c);
    if (c->hazards.crossing != NO_ADDRESS)
        hazards_end_crossing(c);
    c->passing_linear = NO_ADDRESS;
    /* What the host gives back may equal what a register held before. */
    if (c->preview != NULL && c->event.kind >= CPU_EVENT_INTERRUPT)
        preview_define_registers(c);
    return c->event;
}

void cpu_set_server(cpu *c, cpu_server *server, void *context)
{
    c->server = server;
    c->server_context = context;
}

void cpu_request_stop(cpu *c)
{
    atomic_store(&c->stop_requested, true);
    counting_close_horizon(c);
}

void cpu_cancel_stop(cpu *c)
{
    atomic_store(&c->stop_requested, false);
}

void cpu_set_alarm(cpu *c, uint64_t time)
{
    c->alarm = time;
}

void cpu_pass_breakpoint(cpu *c)
{
    c->passing_linear = descriptors_linear_of(c, registers_code_pointer(c));
    c->passing_count = c->tally.sum.instructions;
}
