/*
 * Guest copies of the buffers that a call from the host passes. None comes from the program's
 * malloc. Far ones lie in the PC's area for option ROMs, which neither system uses. Near ones must
 * be in DGROUP: on the stack, past the end of a DOS program, at the top of a Win16 local heap, or
 * past that heap's end.
 */
#include <string.h>

#include "base/bytes.h"
#include "machine/internal.h"

#define FAR_SEGMENT 0xC000U
#define FAR_GUARD 64U
#define NEAR_GUARD 16U
#define GUARD_BYTE 0xFDU
/* What near buffers must leave of the stack for the function itself. */
#define LEAST_STACK 512U
/* Where a Win16 DGROUP keeps the lowest offset of its stack. */
#define INSTANCE_STACK_LOW 0x0AU

void machine_watch_loans(emu16 *m, machine_loan_watcher *watcher, void *context)
{
    m->loan_watcher = watcher;
    m->loan_watcher_context = context;
}

const machine_loan *machine_loan_at(const emu16 *m, size_t index)
{
    return index < read_state(m)->loan_count ? &m->loans[index] : NULL;
}

static uint32_t span_of(uint32_t size, uint32_t guard)
{
    return (smaller(size, SEGMENT_SIZE) + 2 * guard + 1) & ~1U;
}

static emu16_far first_byte(const machine_loan *loan)
{
    return emu16_far_add(loan->pointer, -loan->guard);
}

/* ---- Finding room ---- */

static uint16_t word_at(const emu16 *m, emu16_far pointer)
{
    const uint8_t *bytes = pointer != 0 ? machine_view(m, pointer, 2) : NULL;
    return bytes != NULL ? load16(bytes) : 0;
}

/* The free bytes below SP, in a stack that is part of DGROUP. */
static uint32_t stack_room(const emu16 *m, const host_call *call)
{
    /* Where the run-times of Watcom, Microsoft and Borland keep the stack's limit. */
    static const char *const limits[] = {"_STACKLOW", "STKHQQ", "__brklvl"};
    const emu16_registers *r = &call->given;
    if (r->ss != r->ds)
        return 0;
    if (m->target == EMU16_TARGET_WIN16)
        return excess(r->sp, word_at(m, emu16_make_far(r->ss, INSTANCE_STACK_LOW)));
    uint32_t position;
    const loaded_module *loaded = module_holding(m, call->function.address, &position);
    uint32_t low = 0;
    for (size_t i = 0; loaded != NULL && loaded->symbols != NULL && i < COUNT_OF(limits); i++)
        low = larger(low, word_at(m, module_find(loaded, limits[i])));
    /* With no known limit, all that is safe is a small part of any stack. */
    return low != 0 ? excess(r->sp, low) : 2 * LEAST_STACK;
}

typedef struct range_search {
    emu16_address start, end;
    bool is_free;
} range_search;

static bool seek_free_range(void *context, const emu16_segment *segment)
{
    range_search *search = context;
    search->is_free = segment->kind == EMU16_SEGMENT_FREE && segment->address <= search->start &&
                      search->end <= segment->address + segment->size;
    return !search->is_free;
}

static bool is_free_dos_memory(emu16 *m, emu16_far start, uint32_t size)
{
    range_search search = {0};
    if (m->target != EMU16_TARGET_DOS || !emu16_resolve(m, start, &search.start))
        return false;
    search.end = search.start + size;
    return emu16_each_segment(m, seek_free_range, &search) == EMU16_OK && search.is_free;
}

/* The top of the 64 KiB that DS reaches, which a near heap comes to last. */
static bool take_free_memory(emu16 *m, host_call *call, uint32_t size)
{
    uint32_t top = SEGMENT_SIZE;
    const machine_state *state = read_state(m);
    for (const host_call *outer = state->calls; outer < call; outer++) {
        if (outer->has_extras && outer->extras.near_source == NEAR_IN_FREE_MEMORY)
            top = emu16_offset_of(outer->extras.near_start);
    }
    call->extras.near_start = emu16_make_far(call->given.ds, (uint16_t)(top - size));
    return size < top && is_free_dos_memory(m, call->extras.near_start, size);
}

static bool take_from_local_heap(emu16 *m, host_call *call, uint32_t size)
{
    const uint16_t offset = m->system->borrow_near != NULL && size < SEGMENT_SIZE
                                ? m->system->borrow_near(m, call->given.ds, (uint16_t)size)
                                : 0;
    call->extras.near_start = emu16_make_far(call->given.ds, offset);
    return offset != 0;
}

static uint32_t size_of_segment(const emu16 *m, uint16_t selector)
{
    return cpu_get_descriptor(m->cpu, selector).limit + 1;
}

/* The annex stays until the next call, so that the host can read it after this one. */
static bool take_from_annex(emu16 *m, host_call *call, uint32_t size)
{
    const uint16_t ds = call->given.ds;
    if (m->system->extend_segment == NULL)
        return false;
    annex *added = &edit_state(m)->annex;
    const uint32_t end = size_of_segment(m, ds);
    if (added->segment != ds || added->end != end)
        *added = (annex){ds, end, end};
    uint32_t start = added->start;
    for (const host_call *outer = read_state(m)->calls; outer < call; outer++) {
        if (outer->has_extras && emu16_segment_of(outer->extras.near_start) == ds)
            start =
                larger(start, emu16_offset_of(outer->extras.near_start) + outer->extras.near_size);
    }
    if (start + size >= SEGMENT_SIZE ||
        (start + size > end && !m->system->extend_segment(m, ds, start + size)))
        return false;
    added->end = size_of_segment(m, ds);
    call->extras.near_start = emu16_make_far(ds, (uint16_t)start);
    return true;
}

static emu16_status choose_near_room(emu16 *m, host_call *call, uint32_t size)
{
    call_extras *extras = &call->extras;
    const uint32_t room = stack_room(m, call);
    const bool is_small = size <= room / 8;
    extras->near_size = (uint16_t)size;
    if (!is_small && take_free_memory(m, call, size)) {
        extras->near_source = NEAR_IN_FREE_MEMORY;
    } else if (size > room / 2 && take_from_local_heap(m, call, size)) {
        extras->near_source = NEAR_IN_LOCAL_HEAP;
    } else if (size + LEAST_STACK <= room && call_push(m, call, size) != NULL) {
        extras->near_start = stack_pointer(&call->given);
    } else if (take_from_annex(m, call, size)) {
        extras->near_source = NEAR_IN_ANNEX;
    } else {
        return machine_fail(m, EMU16_NO_MEMORY,
                            "DGROUP has no room for %u bytes of near buffers for %s; %spass a "
                            "block of the guest's own",
                            size, emu16_label_of(m, call->function.address).text,
                            m->target == EMU16_TARGET_DOS ? "link with a larger stack, or " : "");
    }
    return EMU16_OK;
}

static emu16_status find_near_room(emu16 *m, host_call *call, uint32_t size)
{
    if (m->system->shrink_segment == NULL)
        return choose_near_room(m, call, size);
    const uint16_t ds = call->given.ds;
    const stretched_segment before = {ds, m->system->local_heap_end(m, ds), size_of_segment(m, ds),
                                      0};
    const emu16_status status = choose_near_room(m, call, size);
    if (size_of_segment(m, ds) != before.old_size) {
        stretched_segment *stretched = &edit_state(m)->stretched;
        if (stretched->segment != ds)
            *stretched = before;
        stretched->size = size_of_segment(m, ds);
    }
    return status;
}

void loans_restore_dgroup(emu16 *m)
{
    const stretched_segment was = read_state(m)->stretched;
    if (was.segment == 0 || read_state(m)->loan_count != 0)
        return;
    edit_state(m)->stretched.segment = 0;
    if (size_of_segment(m, was.segment) == was.size)
        m->system->shrink_segment(m, was.segment, was.old_size, was.old_heap_end);
}

static emu16_status find_far_room(emu16 *m, uint32_t size, emu16_far *start)
{
    uint32_t used = 0;
    const machine_loan *loan;
    for (size_t i = 0; (loan = machine_loan_at(m, i)) != NULL; i++) {
        if (loan->is_far)
            used = emu16_offset_of(first_byte(loan)) + span_of(loan->size, loan->guard);
    }
    if (used + size >= SEGMENT_SIZE)
        return machine_fail(m, EMU16_NO_MEMORY,
                            "the buffers of the calls under way pass 64 KiB; pass a block of the "
                            "guest's own");
    const uint16_t selector = m->system->loan_selector;
    const cpu_descriptor wanted = {FAR_SEGMENT * 16, SEGMENT_SIZE - 1, CPU_SEGMENT_DATA, false};
    if (selector != 0 && cpu_get_descriptor(m->cpu, selector).base != wanted.base)
        cpu_set_descriptor(m->cpu, selector, &wanted);
    *start = emu16_make_far(selector != 0 ? selector : FAR_SEGMENT, (uint16_t)used);
    return EMU16_OK;
}

/* ---- Lending ---- */

static bool is_buffer(const emu16_argument *argument)
{
    return argument->kind >= EMU16_ARGUMENT_STRING &&
           argument->kind <= EMU16_ARGUMENT_OUT_POINTER && argument->from != NULL;
}

static bool is_far_buffer(const host_call *call, const emu16_argument *argument)
{
    return argument->pointer_size != 0 ? argument->pointer_size == 4
                                       : convention_has_far_data(call->model);
}

static uint32_t size_of_buffer(const host_call *call, const emu16_argument *argument)
{
    if (argument->kind == EMU16_ARGUMENT_STRING)
        return (uint32_t)strnlen(argument->from, SEGMENT_SIZE) + 1;
    if (argument->kind == EMU16_ARGUMENT_OUT_POINTER)
        return is_far_buffer(call, argument) ? 4 : 2;
    return argument->value;
}

static emu16_status lend(emu16 *m, const machine_loan *loan, const emu16_argument *argument)
{
    const uint32_t span = span_of(loan->size, loan->guard);
    emu16_address address;
    if (cpu_translate(m->cpu, first_byte(loan), span, true, &address) != EMU16_FAULT_NONE)
        return machine_fail(m, EMU16_NO_MEMORY, "there is no memory for argument %u",
                            loan->argument);
    uint8_t *bytes = memset(cpu_poke(m->cpu, address, span), GUARD_BYTE, span);
    if (argument->kind == EMU16_ARGUMENT_OUT || loan->holds_pointer)
        memset(bytes + loan->guard, 0, loan->size);
    else
        memcpy(bytes + loan->guard, argument->from, loan->size);

    const uint32_t index = edit_state(m)->loan_count++;
    *(machine_loan *)MACHINE_EDIT(m, &m->loans[index]) = *loan;
    m->destinations.of_loans[index] = argument->kind >= EMU16_ARGUMENT_OUT ? argument->to : NULL;
    if (m->loan_watcher != NULL)
        m->loan_watcher(m->loan_watcher_context, loan, true);
    return EMU16_OK;
}

emu16_status loans_lend(emu16 *m, host_call *call, const emu16_argument *arguments, size_t count,
                        emu16_far *pointers)
{
    /* Each of these has the near buffers' first, and then the far ones'. */
    static const uint16_t guards[] = {NEAR_GUARD, FAR_GUARD};
    uint32_t totals[2] = {0};
    emu16_far next[2] = {0};
    for (const emu16_argument *a = arguments; a < arguments + count; a++) {
        const bool is_far = is_far_buffer(call, a);
        totals[is_far] += is_buffer(a) ? span_of(size_of_buffer(call, a), guards[is_far]) : 0;
    }
    if (totals[0] + totals[1] == 0)
        return EMU16_OK;
    if (m->loans == NULL &&
        (m->loans = machine_reserve(m, MACHINE_MAX_LOANS * sizeof *m->loans)) == NULL)
        return EMU16_NO_MEMORY;
    emu16_status status = totals[1] != 0 ? find_far_room(m, totals[1], &next[1]) : EMU16_OK;
    if (status == EMU16_OK && totals[0] != 0)
        status = find_near_room(m, call, totals[0]);
    next[0] = call->extras.near_start;

    for (size_t i = 0; i < count && status == EMU16_OK; i++) {
        if (!is_buffer(&arguments[i]))
            continue;
        const bool is_far = is_far_buffer(call, &arguments[i]);
        const machine_loan loan = {.pointer = emu16_far_add(next[is_far], guards[is_far]),
                                   .size = (uint16_t)size_of_buffer(call, &arguments[i]),
                                   .guard = guards[is_far],
                                   .function = call->function.address,
                                   .argument = (uint8_t)(i + 1),
                                   .is_far = is_far,
                                   .holds_pointer =
                                       arguments[i].kind == EMU16_ARGUMENT_OUT_POINTER};
        pointers[i] = loan.pointer;
        next[is_far] += span_of(loan.size, loan.guard);
        status = lend(m, &loan, &arguments[i]);
    }
    return status;
}

/* ---- Taking back ---- */

static bool is_intact(const uint8_t *guard, size_t size)
{
    return guard[0] == GUARD_BYTE && memcmp(guard, guard + 1, size - 1) == 0;
}

static emu16_status check_loan(emu16 *m, const machine_loan *loan)
{
    const uint8_t *bytes = machine_view(m, first_byte(loan), span_of(loan->size, loan->guard));
    const char *deed = "freed";
    if (bytes != NULL) {
        const bool is_overrun = !is_intact(bytes + loan->guard + loan->size, loan->guard);
        if (m->loan_watcher != NULL || (!is_overrun && is_intact(bytes, loan->guard)))
            return EMU16_OK;
        deed = is_overrun ? "wrote past the end of" : "wrote before the start of";
    }
    return machine_fail(m, EMU16_BAD_RETURN, "%s %s the %u-byte buffer that is its argument %u",
                        emu16_label_of(m, loan->function).text, deed, loan->size, loan->argument);
}

emu16_status loans_copy_back(emu16 *m, const host_call *call)
{
    const call_extras *extras = &call->extras;
    if (extras->near_source == NEAR_IN_FREE_MEMORY &&
        !is_free_dos_memory(m, extras->near_start, extras->near_size))
        return machine_fail(m, EMU16_BAD_RETURN,
                            "%s allocated the memory that held its %u bytes of near buffers; link "
                            "with a stack of eight times that, or pass a block of the guest's own",
                            emu16_label_of(m, call->function.address).text, extras->near_size);
    const machine_loan *loan;
    for (size_t i = extras->first_loan; (loan = machine_loan_at(m, i)) != NULL; i++) {
        const emu16_status status = check_loan(m, loan);
        if (status != EMU16_OK)
            return status;
        void *to = m->destinations.of_loans[i];
        const uint8_t *bytes = machine_view(m, loan->pointer, loan->size);
        if (to != NULL && loan->holds_pointer)
            *(emu16_far *)to =
                loan->is_far ? load32(bytes) : convention_widen(call->given.ds, load16(bytes));
        else if (to != NULL && loan->size != 0)
            memcpy(to, bytes, loan->size);
    }
    return EMU16_OK;
}

void loans_end(emu16 *m, const host_call *call)
{
    machine_state *state = edit_state(m);
    while (state->loan_count > call->extras.first_loan) {
        const machine_loan *loan = &m->loans[--state->loan_count];
        if (m->loan_watcher != NULL)
            m->loan_watcher(m->loan_watcher_context, loan, false);
    }
    if (call->extras.near_source == NEAR_IN_LOCAL_HEAP)
        m->system->give_back_near(m, call->extras.near_start);
}
