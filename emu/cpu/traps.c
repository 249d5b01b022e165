/*
 * INT, IRET, IN and OUT at the end of a busy block. Stopping Unicorn and starting it again takes
 * longer than most services do, so the server is called from the hook and the run goes on.
 */
#include "base/bytes.h"
#include "cpu/internal.h"

#define FLAG_NESTED_TASK 0x4000U

cpu_port_access traps_describe_port(const cpu *c, uint8_t opcode, uint8_t last_byte, unsigned size)
{
    const bool has_port_byte = (opcode & 0xFC) == 0xE4;
    return (cpu_port_access){.port = has_port_byte ? last_byte : state_word(c->state, GENERAL_DX),
                             .size = opcode & 1 ? 2 : 1,
                             .instruction_size = (uint8_t)size,
                             .is_write = opcode & 2,
                             .is_string = opcode < 0x70};
}

/* In virtual-8086 mode, a far jump through the scratch page follows an INT or an IRET. */
static void set_destination(cpu *c, emu16_far code)
{
    store32(c->tables + (SCRATCH_ADDRESS - TABLES_START), code);
}

/* False if Unicorn must stop, with the event or after it. */
static inline bool serve(cpu *c)
{
    c->registers.is_current = false;
    const emu16_registers *r = cpu_registers(c);
    counting_forget_last(c);
    if (c->server == NULL)
        return false;
    x87_release(&c->x87);
    c->has_dropped_code = false;
    const bool goes_on = c->server(c->server_context, &c->event);
    c->event.kind = CPU_EVENT_STOPPED;
    if (c->preview != NULL) {
        preview_define_registers(c);
        preview_start_run(c);
    }
    /* The rest of this block, and the blocks that it is chained to, may be out of date. */
    return goes_on && !c->has_dropped_code && !c->blocks_are_stale && !c->tlb_is_stale &&
           !(r->flags & CPU_FLAG_TRAP) && hazards_are_settled(c);
}

static void go_on_or_stop(cpu *c, bool goes_on)
{
    if (goes_on && registers_flush(c)) {
        c->registers.is_current = false;
        counting_set_horizon(c);
        return;
    }
    /* A bad selector is reported when the next run starts. */
    if (goes_on)
        c->event = (cpu_event){.kind = CPU_EVENT_STOPPED};
    counting_close_horizon(c);
    run_halt(c, HALT_TRAP);
}

/* For an ending that is a direct jump to the next instruction. */
static void serve_and_fall_through(cpu *c, uint32_t next_ip)
{
    const uint16_t cs = state_selector(c->state, SEGMENT_CS);
    const emu16_registers *r = &c->registers.wanted;
    go_on_or_stop(c, serve(c) && r->cs == cs && r->ip == next_ip);
}

void traps_interrupt(cpu *c, const stand_in *in)
{
    c->state->ip += in->size;
    c->event.kind = CPU_EVENT_INTERRUPT;
    c->event.vector = (uint8_t)in->immediate;
    if (c->mode == CPU_PROTECTED) {
        serve_and_fall_through(c, (uint32_t)c->state->ip);
        return;
    }
    const bool goes_on = serve(c);
    emu16_registers *r = &c->registers.wanted;
    if (goes_on) {
        /* The jump finds the scratch page by the old CS, and then loads the new one. */
        set_destination(c, code_pointer(r));
        r->cs = c->registers.loaded.cs;
    }
    go_on_or_stop(c, goes_on);
}

void traps_port(cpu *c, const stand_in *in)
{
    c->event.kind = CPU_EVENT_PORT;
    c->event.port = traps_describe_port(c, in->opcode, (uint8_t)in->immediate, in->size);
    serve_and_fall_through(c, (uint32_t)c->state->ip + in->size);
}

void traps_interrupt_return(cpu *c)
{
    const uint32_t stack = state_selector(c->state, SEGMENT_SS) * 16U;
    uint16_t sp = state_word(c->state, GENERAL_SP);
    uint16_t frame[3] = {0}; /* IP, CS and the flags */
    for (size_t i = 0; i < COUNT_OF(frame); i++, sp += 2)
        (void)paging_read_word(c, stack + sp, &frame[i]);
    state_set_word(c->state, GENERAL_SP, sp);
    registers_set_flags(c, frame[2], GUEST_FLAGS | FLAG_NESTED_TASK);
    set_destination(c, emu16_make_far(frame[1], frame[0]));
}
