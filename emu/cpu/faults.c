/* Turns Unicorn's exceptions into a 286's faults, and hides those that emu16 itself causes. */
#include "cpu/internal.h"
#include "decode/opcodes.h"

#define PAGE_ERROR_WRITE 0x02U
#define PAGE_ERROR_FETCH 0x10U

void faults_report(cpu *c, uint8_t vector, emu16_fault_kind kind, emu16_far access)
{
    c->event = (cpu_event){
        .kind = CPU_EVENT_FAULT,
        .vector = vector,
        .fault = {.kind = kind, .instruction = registers_code_pointer(c), .access = access}};
}

void faults_report_trap(cpu *c, const block *b)
{
    unsigned size;
    const uint8_t opcode = blocks_time_instruction(c, b->linear, b->size, &size).opcode;
    if (opcode == OPCODE_HLT) {
        if (!counting_wait(c, b->linear, size))
            faults_report(c, VECTOR_PROTECTION, EMU16_FAULT_OTHER, 0);
        return;
    }
    counting_charge_alone(c, b->linear, size);
    c->event.kind = CPU_EVENT_PORT;
    c->event.port =
        traps_describe_port(c, opcode, c->memory[paging_address_of(c, b->linear + size - 1)], size);
}

void faults_close_pages(cpu *c)
{
    while (c->open_page_count > 0)
        paging_map(c, c->open_pages[--c->open_page_count], 0, PAGE_ABSENT);
    c->open_pages_used = false;
}

/* Unicorn takes a near jump past the limit, where the real CPU faults at the jump. */
static bool undo_jump(cpu *c, uint32_t target)
{
    const uint32_t end = c->last->linear + c->last->size;
    const uint32_t jump = end - c->last->last_size;
    if (c->last->flow < FLOW_BRANCH || c->last->flow > FLOW_INDIRECT_JUMP || target == end)
        return false;
    const emu16_far pointer = registers_code_pointer(c);
    cpu_registers(c)->ip += (uint16_t)(jump - target);
    counting_rewind(c, jump);
    faults_report(c, VECTOR_PROTECTION, EMU16_FAULT_LIMIT, pointer);
    return true;
}

static bool handle_fetch_fault(cpu *c, uint32_t linear, bool was_stepping)
{
    /* On DOS every page starts as data, and becomes code when it is first run. */
    const emu16_address address = paging_address_of(c, linear);
    if (c->mode == CPU_VIRTUAL_8086 && address != NO_ADDRESS &&
        paging_set_code(c, address >> PAGE_SHIFT, true)) {
        c->halt = was_stepping ? HALT_STEP : HALT_RESUME;
        return true;
    }
    const uint32_t here = state_code_linear(c->state);
    if (c->mode == CPU_PROTECTED && linear == here && undo_jump(c, here))
        return false;
    if (counting_arrive(c, here))
        return false;
    /* Unicorn fetches a whole block first, so the instructions before the bad one have not run. */
    if (!was_stepping && linear != here) {
        c->halt = HALT_STEP;
        c->steps = 1;
        return true;
    }
    if (hazards_is_invalid(c, here))
        faults_report(c, VECTOR_OPCODE, EMU16_FAULT_OPCODE, 0);
    else
        faults_report(c, VECTOR_PROTECTION, EMU16_FAULT_LIMIT, registers_code_pointer(c));
    return false;
}

bool faults_handle_exit(cpu *c)
{
    (void)quirks_acknowledge_exception(c);
    const uint32_t here = state_code_linear(c->state);
    if (counting_arrive(c, here))
        return false;
    c->halt = HALT_RESUME;
    if (hazards_is_invalid(c, here))
        faults_report(c, VECTOR_OPCODE, EMU16_FAULT_OPCODE, 0);
    else if (!hazards_cross(c, here))
        faults_report(c, VECTOR_PROTECTION, EMU16_FAULT_OTHER, 0);
    return c->event.kind != CPU_EVENT_FAULT;
}

void faults_report_sentry(cpu *c)
{
    const uint8_t vector = c->event.vector;
    counting_rewind(c, state_code_linear(c->state));
    faults_report(c, vector, vector == VECTOR_DIVIDE ? EMU16_FAULT_DIVIDE : EMU16_FAULT_OTHER, 0);
}

/* An access within the limit, but in a last page that descriptors.c leaves absent. */
static bool open_page(cpu *c, uint32_t linear, emu16_far pointer)
{
    const cpu_descriptor d = cpu_get_descriptor(c, emu16_segment_of(pointer));
    const uint32_t offset = linear - descriptors_linear_of(c, pointer & 0xFFFF0000U);
    if (c->open_page_count == MAX_OPEN_PAGES || paging_address_of(c, linear) != NO_ADDRESS)
        return false;
    c->open_pages[c->open_page_count++] = linear;
    c->open_pages_used = false;
    paging_map(c, linear, (d.base + offset) >> PAGE_SHIFT,
               d.type == CPU_SEGMENT_DATA ? PAGE_WRITABLE : PAGE_READ_ONLY);
    return true;
}

void faults_report_operand(cpu *c, emu16_fault_kind kind, const memory_operand *o, bool is_write)
{
    if (kind == EMU16_FAULT_NONE || kind == EMU16_FAULT_LIMIT)
        kind = o->in_stack_segment ? EMU16_FAULT_STACK : EMU16_FAULT_LIMIT;
    faults_report(c, kind == EMU16_FAULT_STACK ? VECTOR_STACK : VECTOR_PROTECTION, kind,
                  emu16_make_far(o->segment, (uint16_t)o->offset));
    c->event.fault.size = o->size;
    c->event.fault.is_write = is_write;
}

static bool handle_data_fault(cpu *c, uint32_t linear, bool is_write)
{
    const instruction culprit = cpu_decode(c, registers_code_pointer(c));
    memory_operand o;
    if (c->mode != CPU_PROTECTED || !operands_find(c, &culprit, linear, true, is_write, &o)) {
        faults_report(c, VECTOR_PROTECTION, EMU16_FAULT_OTHER, 0);
        return false;
    }
    const emu16_far pointer = emu16_make_far(o.segment, (uint16_t)o.offset);
    emu16_address address;
    const emu16_fault_kind kind = cpu_translate(c, pointer, o.size, is_write, &address);
    if (kind == EMU16_FAULT_NONE && o.offset <= UINT16_MAX && open_page(c, linear, pointer))
        return true;
    faults_report_operand(c, kind, &o, is_write);
    return false;
}

/* The CPU checks selectors itself. With no selector to blame, the error code is 0. */
static void report_protection(cpu *c, uint8_t vector, uint16_t selector)
{
    const instruction culprit = cpu_decode(c, registers_code_pointer(c));
    const uint8_t opcode = culprit.timing.opcode;
    const bool loads_selector = culprit.timing.flow != FLOW_NEXT || opcode == OPCODE_LOAD_SEGMENT ||
                                opcode == OPCODE_POP_SS;
    /* For a far jump past the limit, Unicorn blames the selector. */
    const bool is_past_code = vector == VECTOR_PROTECTION && culprit.timing.flow != FLOW_NEXT &&
                              cpu_get_descriptor(c, selector).type == CPU_SEGMENT_CODE;
    if (is_past_code)
        faults_report(c, vector, EMU16_FAULT_LIMIT,
                      emu16_make_far(selector | 3, emu16_offset_of(culprit.target)));
    else if (selector != 0)
        faults_report(c, vector, EMU16_FAULT_BAD_SELECTOR,
                      emu16_make_far(selector & 4 ? selector | 3 : selector, 0));
    else if (c->mode != CPU_PROTECTED || !loads_selector)
        faults_report(c, vector, EMU16_FAULT_OTHER, 0);
    else
        faults_report(c, vector, EMU16_FAULT_NULL_SELECTOR, culprit.target);
}

static bool is_software_interrupt(cpu *c)
{
    return c->last->flow == FLOW_INTERRUPT &&
           state_code_linear(c->state) == c->last->linear + c->last->size;
}

bool faults_handle(cpu *c)
{
    const uint8_t vector = c->event.vector;
    const bool was_stepping = c->steps != 0;
    if (vector == VECTOR_STEP && stack_wrap_has_happened(c))
        (void)stack_wrap_repair(c);
    if (vector == VECTOR_OVERFLOW)
        counting_rewind(c, state_code_linear(c->state));
    if (is_software_interrupt(c) || vector == VECTOR_STEP || vector == VECTOR_OVERFLOW) {
        c->event.kind = CPU_EVENT_INTERRUPT;
        return false;
    }
    const uint32_t error_code = quirks_acknowledge_exception(c);
    const uint32_t fault_linear = registers_read(c, UC_X86_REG_CR2);
    if (vector == VECTOR_PAGE && (error_code & PAGE_ERROR_FETCH))
        return handle_fetch_fault(c, fault_linear, was_stepping);
    if (vector == VECTOR_NO_X87)
        return x87_run_alone(c);

    counting_rewind(c, state_code_linear(c->state));
    c->halt = HALT_RESUME;
    switch (vector) {
    case VECTOR_PAGE:
        return handle_data_fault(c, fault_linear, error_code & PAGE_ERROR_WRITE);
    case VECTOR_X87:
        x87_signal(c);
        break;
    case VECTOR_DIVIDE:
        faults_report(c, vector, EMU16_FAULT_DIVIDE, 0);
        break;
    case VECTOR_OPCODE:
        faults_report(c, vector, EMU16_FAULT_OPCODE, 0);
        break;
    case VECTOR_NOT_PRESENT:
    case VECTOR_STACK:
    case VECTOR_PROTECTION:
        report_protection(c, vector, (uint16_t)error_code);
        break;
    default:
        faults_report(c, vector, EMU16_FAULT_OTHER, 0);
    }
    return false;
}
