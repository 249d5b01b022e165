/* Running one x87 instruction: its operand, its hooks and its exceptions. */
#include <string.h>

#include "base/bytes.h"
#include "cpu/internal.h"
#include "decode/opcodes.h"

#define CR0_TASK_SWITCHED 0x8U

#define COMPARISON_FLAGS 0x0045U /* zero, parity and carry */
#define CLEARED_BY_FNCLEX 0x80FFU

#define ALWAYS_INLINE inline __attribute__((always_inline))

/* A decoded instruction, with its place and the address of its operand. */
typedef struct x87_job {
    const x87_instruction *decoded;
    uint32_t ip, offset;
    uint16_t cs, segment;
    emu16_address address;
    uint32_t linear; /* on DOS */
} x87_job;

/* ---- The operand ---- */

static ALWAYS_INLINE emu16_fault_kind locate_operand(cpu *c, x87_job *job)
{
    const x87_instruction *in = job->decoded;
    job->segment = state_selector(c->state, in->operand.segment);
    job->offset = state_offset(c->state, &in->operand);

    /* With this bound, the sums below cannot overflow. */
    if (job->offset >= CPU_GUEST_MEMORY_SIZE)
        return EMU16_FAULT_LIMIT;
    const uint32_t end = job->offset + in->operand_size;
    if (c->mode != CPU_PROTECTED) {
        job->linear = job->segment * 16U + job->offset;
        if (job->segment * 16U + end > CPU_HIGH_MEMORY_END)
            return EMU16_FAULT_LIMIT;
        job->address = banks_address_of(c, job->linear);
        return EMU16_FAULT_NONE;
    }
    const emu16_fault_kind kind = cpu_translate(c, emu16_make_far(job->segment, 0), end,
                                                in->traits & X87_STORES, &job->address);
    job->address += job->offset;
    return kind;
}

static emu16_address address_of_byte(const cpu *c, const x87_job *job, unsigned at)
{
    return c->mode == CPU_PROTECTED ? job->address + at : banks_address_of(c, job->linear + at);
}

static ALWAYS_INLINE bool overwrites_code(const cpu *c, const x87_job *job)
{
    const unsigned size = job->decoded->operand_size;
    const emu16_address last = address_of_byte(c, job, size - 1);
    if (!((c->page_flags[job->address >> PAGE_SHIFT] | c->page_flags[last >> PAGE_SHIFT]) &
          PAGE_HAS_CODE))
        return false;
    return last != job->address + size - 1 || memory_holds_code(c, job->address, size);
}

static void forget_overwritten_code(cpu *c, const x87_job *job)
{
    for (unsigned at = 0; at < job->decoded->operand_size; at++)
        memory_forget_code(c, address_of_byte(c, job, at), 1);
}

/* The store is split, because hazards.c examines only aligned stores. */
static __attribute__((noinline)) bool is_store_safe(cpu *c, const x87_job *job)
{
    const unsigned piece = job->address & 1 ? 1 : 2;
    bool is_safe = true;
    for (unsigned at = 0; at < job->decoded->operand_size; at += piece) {
        const emu16_address address = address_of_byte(c, job, at);
        const uint16_t value = piece == 1 ? c->memory[address] : load16(c->memory + address);
        if (c->page_flags[address >> PAGE_SHIFT] & PAGE_IS_WATCHED)
            is_safe &= hazards_allow_store(c, address, piece, value);
    }
    return is_safe;
}

static ALWAYS_INLINE void note_store(cpu *c, const x87_job *job)
{
    const uint32_t first = job->address >> PAGE_SHIFT;
    const uint32_t last = address_of_byte(c, job, job->decoded->operand_size - 1U) >> PAGE_SHIFT;
    if (!(c->page_flags[first] & c->page_flags[last] & PAGE_DIRTY)) {
        memory_mark_dirty(c, first);
        memory_mark_dirty(c, last);
    }
    if (((c->page_flags[first] | c->page_flags[last]) & PAGE_IS_WATCHED) && !is_store_safe(c, job))
        run_halt(c, HALT_NONE);
}

/* A long operand is reported in pieces, since an access's value has only 8 bytes. */
static void report_access(cpu *c, const x87_job *job, const uint8_t *bytes)
{
    const unsigned size = job->decoded->operand_size;
    for (unsigned at = 0; at < size && c->hooks.access != NULL; at += sizeof(uint64_t)) {
        emu16_access access = {.address = address_of_byte(c, job, at),
                               .size = (uint8_t)(size - at < 8 ? size - at : 8),
                               .is_write = job->decoded->traits & X87_STORES};
        memcpy(&access.value, bytes + at, access.size);
        /* IP is exact here, so it is read before `access` would start a search for it. */
        c->registers.is_current = false;
        (void)cpu_registers(c);
        access_report(c, &access);
    }
}

/* ---- Running ---- */

/* Unicorn still runs FWAIT, and faults there if its own status word shows an error. */
static void set_error(cpu *c, x87_error error)
{
    c->x87.state.error = error;
    registers_write(c, UC_X86_REG_FPSW, error == X87_ERROR_PENDING ? X87_ERROR_SUMMARY : 0);
}

/* The general way to run an instruction that has an operand in memory. */
static __attribute__((noinline)) x87_outcome run_on_copy(cpu *c, const x87_job *job)
{
    const x87_instruction *in = job->decoded;
    const bool is_image = in->traits & X87_ENVIRONMENT;
    x87_image image = {0};
    uint8_t bytes[sizeof image] = {0};
    if (!(in->traits & X87_STORES)) {
        for (unsigned at = 0; at < in->operand_size; at++)
            bytes[at] = c->memory[address_of_byte(c, job, at)];
        report_access(c, job, bytes);
        if (is_image)
            x87_image_load(c, in, bytes, &image);
    }
    const x87_outcome outcome = x87_host_run(&c->x87, in, is_image ? (void *)&image : bytes, 0);
    if ((in->traits & X87_STORES) && !outcome.is_store_cancelled) {
        if (is_image)
            x87_image_store(c, in, &image, bytes);
        report_access(c, job, bytes);
        for (unsigned at = 0; at < in->operand_size; at++)
            c->memory[address_of_byte(c, job, at)] = bytes[at];
    }
    return outcome;
}

static __attribute__((noinline)) x87_outcome run_on_registers(cpu *c, const x87_instruction *in)
{
    const bool uses_flags = in->traits & (X87_READS_FLAGS | X87_WRITES_FLAGS);
    const uint32_t flags = uses_flags ? registers_read(c, UC_X86_REG_EFLAGS) : 0;
    const x87_outcome outcome = x87_host_run(&c->x87, in, NULL, (uint8_t)flags);
    if (in->traits & X87_WRITES_AX)
        state_set_word(c->state, GENERAL_AX, outcome.status);
    if (in->traits & X87_WRITES_FLAGS)
        registers_write(c, UC_X86_REG_EFLAGS,
                        (flags & ~ARITHMETIC_FLAGS) | (outcome.flags & COMPARISON_FLAGS));
    return outcome;
}

static inline void note_instruction(x87_pointers *pointers, const x87_job *job)
{
    if (job->decoded->traits & X87_RESETS)
        *pointers = (x87_pointers){0};
    if (job->decoded->traits & X87_CONTROL)
        return;
    pointers->code_segment = job->cs;
    pointers->code_offset = job->ip;
    pointers->code = job->decoded->code;
    if (job->decoded->operand_size != 0) {
        pointers->operand_segment = job->segment;
        pointers->operand_offset = job->offset;
    }
}

static inline bool is_usable_in_place(const cpu *c, const x87_job *job)
{
    const emu16_address last = address_of_byte(c, job, job->decoded->operand_size - 1U);
    return c->hooks.access == NULL && last == job->address + job->decoded->operand_size - 1U;
}

static ALWAYS_INLINE void run(cpu *c, const x87_job *job)
{
    const x87_instruction *in = job->decoded;
    bool has_error;
    if (!(in->traits & ~X87_STORES) && c->x87.is_on_host && c->x87.state.error == X87_NO_ERROR &&
        (in->operand_size == 0 || is_usable_in_place(c, job)))
        has_error = x87_host_run_plain(&c->x87, in->form, c->memory + job->address);
    else if (in->operand_size != 0)
        has_error = run_on_copy(c, job).status & X87_ERROR_SUMMARY;
    else
        has_error = run_on_registers(c, in).status & X87_ERROR_SUMMARY;
    if (in->traits & X87_STORES)
        note_store(c, job);
    note_instruction(&c->x87.state.pointers, job);
    if (has_error != (c->x87.state.error != X87_NO_ERROR))
        set_error(c, has_error ? X87_ERROR_PENDING : X87_NO_ERROR);
}

static bool must_signal(const cpu *c, const x87_instruction *decoded)
{
    return c->x87.state.error == X87_ERROR_PENDING && !(decoded->traits & X87_NO_WAIT);
}

/* ---- Inside a block ---- */

bool x87_run_in_block(cpu *c, const x87_instruction *decoded)
{
    x87_job job = {.decoded = decoded,
                   .cs = state_selector(c->state, SEGMENT_CS),
                   .ip = (uint32_t)c->state->ip};
    /* The guest can change an instruction unnoticed, through the wrap in true real mode. */
    if (must_signal(c, decoded) || (decoded->traits & X87_INVALID) ||
        (decoded->operand_size != 0 &&
         (locate_operand(c, &job) != EMU16_FAULT_NONE ||
          ((decoded->traits & X87_STORES) && overwrites_code(c, &job)))))
        return false;
    run(c, &job);
    return true;
}

/* ---- Outside Unicorn ---- */

/* The guard is CR0.TS, which makes Unicorn fault at an x87 instruction instead of running it. */
static void set_guard(cpu *c, bool is_on)
{
    const uint32_t cr0 = registers_read(c, UC_X86_REG_CR0) & ~CR0_TASK_SWITCHED;
    registers_write(c, UC_X86_REG_CR0, cr0 | (is_on ? CR0_TASK_SWITCHED : 0));
    c->x87.is_unguarded = !is_on;
}

void x87_signal(cpu *c)
{
    set_error(c, X87_ERROR_SIGNALLED);
    c->event = (cpu_event){.kind = CPU_EVENT_INTERRUPT, .vector = VECTOR_NMI, .is_from_x87 = true};
}

uint16_t cpu_x87_take_exceptions(cpu *c)
{
    x87_environment *environment = &c->x87.state.image.environment;
    const uint16_t flags = environment->status & X87_EXCEPTION_FLAGS;
    const uint16_t unmasked = flags & ~environment->control & X87_MASKS;
    environment->status &= ~CLEARED_BY_FNCLEX;
    set_error(c, X87_NO_ERROR);
    return (uint16_t)(unmasked << 8 | flags);
}

bool cpu_x87_interrupted(const cpu *c)
{
    return c->event.is_from_x87;
}

/* CR0.TS also stops MMX and FXSAVE. Unicorn runs those alone, and any stand-in that would fault. */
static bool pass_to_unicorn(cpu *c, uint32_t linear)
{
    unsigned size;
    const uint8_t opcode = blocks_time_instruction(c, linear, MAX_INSTRUCTION_SIZE, &size).opcode;
    /* An x87 instruction that could not be decoded runs past the end of its segment. */
    const bool is_cut_off = (opcode & 0xF8) == OPCODE_X87;
    counting_rewind(c, linear);
    if (is_cut_off) {
        faults_report(c, VECTOR_PROTECTION, EMU16_FAULT_LIMIT, registers_code_pointer(c));
        return false;
    }
    set_guard(c, false);
    c->halt = HALT_STEP;
    c->steps = 1;
    return true;
}

/* False, with `event` complete, if the instruction cannot start. */
static bool prepare(cpu *c, x87_job *job)
{
    const x87_instruction *in = job->decoded;
    if (in->traits & X87_INVALID) {
        faults_report(c, VECTOR_OPCODE, EMU16_FAULT_OPCODE, 0);
        return false;
    }
    if (must_signal(c, in)) {
        x87_signal(c);
        return false;
    }
    const emu16_fault_kind kind = in->operand_size != 0 ? locate_operand(c, job) : EMU16_FAULT_NONE;
    if (kind == EMU16_FAULT_NONE)
        return true;
    const memory_operand culprit = {.segment = job->segment,
                                    .offset = job->offset,
                                    .size = in->operand_size,
                                    .in_stack_segment = in->operand.segment == SEGMENT_SS};
    faults_report_operand(c, kind, &culprit, in->traits & X87_STORES);
    return false;
}

bool x87_run_alone(cpu *c)
{
    x87_instruction decoded;
    x87_job job = {.decoded = &decoded,
                   .cs = state_selector(c->state, SEGMENT_CS),
                   .ip = (uint32_t)c->state->ip};
    const uint32_t linear = state_code_linear(c->state);
    if (!x87_decode_at(c, linear, &decoded))
        return pass_to_unicorn(c, linear);
    if (!prepare(c, &job)) {
        counting_rewind(c, linear);
        return false;
    }
    const bool is_guest_stepping = registers_read(c, UC_X86_REG_EFLAGS) & CPU_FLAG_TRAP;
    counting_cut_short(c, linear + decoded.size);
    run(c, &job);
    counting_forget_last(c);
    if ((decoded.traits & X87_STORES) && overwrites_code(c, &job))
        forget_overwritten_code(c, &job);
    c->state->ip += decoded.size;
    c->registers.is_current = false;
    c->halt = HALT_RESUME;
    if (is_guest_stepping)
        c->event = (cpu_event){.kind = CPU_EVENT_INTERRUPT, .vector = VECTOR_STEP};
    return !is_guest_stepping;
}

void x87_restore_guard(cpu *c)
{
    x87_unit *unit = &c->x87;
    if (!unit->is_unguarded)
        return;
    set_guard(c, true);
    if (unit->unguarded_code != NO_ADDRESS)
        memory_forget_code(c, unit->unguarded_code, 1);
    unit->unguarded_code = NO_ADDRESS;
}

/* In true real mode the guest can clear CR0.TS. Then this translation must not run. */
void x87_note_translation(cpu *c, uint32_t linear)
{
    if (c->mode == CPU_REAL && !c->x87.is_unguarded &&
        !(registers_read(c, UC_X86_REG_CR0) & CR0_TASK_SWITCHED)) {
        c->x87.is_unguarded = true;
        c->x87.unguarded_code = paging_address_of(c, linear);
    }
}

void x87_start(cpu *c)
{
    /* As the BIOS leaves it: empty, with all exceptions masked. */
    c->x87.state.image.environment = (x87_environment){.control = 0x037F, .tags = 0xFFFF};
    c->x87.unguarded_code = NO_ADDRESS;
    set_guard(c, true);
}
