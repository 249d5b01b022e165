#include "os/win16/callbacks.h"

#include <string.h>

#include "base/bytes.h"

void *call_frame(kernel_call *call, size_t size)
{
    if (size > call->frame_size) {
        memset(call->frame + call->frame_size, 0, size - call->frame_size);
        call->frame_size = size;
    }
    return call->frame;
}

/* Only the part of a frame that is in use is written, so that few pages become dirty. */
static size_t saved_size(size_t frame_size)
{
    return offsetof(suspended_call, frame) + frame_size;
}

static suspended_call *edit_suspended(kernel *k, unsigned index, size_t frame_size)
{
    return cpu_poke_at(k->cpu, &k->suspended.items[index], (uint32_t)saved_size(frame_size));
}

static void forget(kernel *k, unsigned index)
{
    const unsigned last = --edit_state(k)->suspended_count;
    const suspended_call *moved = &k->suspended.items[last];
    if (index != last)
        memcpy(edit_suspended(k, index, moved->frame_size), moved, saved_size(moved->frame_size));
}

/*
 * Throw and longjmp leave callbacks without returning. A call at the present SP is certainly
 * abandoned. One below it may be on a coroutine's stack, so it stays until the table is full.
 */
static void forget_abandoned(kernel *k, const emu16_registers *now)
{
    const bool is_full = state_of(k)->suspended_count == MAX_SUSPENDED_CALLS;
    for (unsigned i = state_of(k)->suspended_count; i-- > 0;) {
        const emu16_registers *then = &k->suspended.items[i].registers;
        if (then->ss == now->ss && (then->sp == now->sp || (is_full && then->sp < now->sp)))
            forget(k, i);
    }
}

/* One write for the arguments and the return address, as each write checks the stack's segment. */
static emu16_status push_call(kernel_call *call, const uint16_t *words, size_t count)
{
    uint8_t bytes[sizeof(emu16_far) + sizeof call->arguments];
    const size_t size = sizeof(emu16_far) + count * sizeof *words;
    store32(bytes, calls_gate(GATE_RESUME));
    for (size_t i = 0; i < count; i++)
        store16(bytes + size - (i + 1) * sizeof *words, words[i]);
    call->registers->sp -= (uint16_t)size;
    return machine_write(call->k->m, stack_pointer(call->registers), bytes, (uint32_t)size);
}

void call_back(kernel_call *call, emu16_far function, const uint16_t *words, size_t count)
{
    kernel *k = call->k;
    emu16_registers *r = call->registers;
    const emu16_registers before = *r;
    forget_abandoned(k, r);
    if (state_of(k)->suspended_count == MAX_SUSPENDED_CALLS)
        call_ok(call,
                machine_fail(k->m, EMU16_UNSUPPORTED, "%s would nest callbacks more than %u deep",
                             call->service->name, MAX_SUSPENDED_CALLS));
    if (call->status != EMU16_OK || !call_ok(call, push_call(call, words, count))) {
        *r = before;
        return;
    }
    const unsigned index = edit_state(k)->suspended_count++;
    suspended_call *saved = edit_suspended(k, index, call->frame_size);
    saved->registers = before;
    saved->service = (uint16_t)(call->service - k->services.items);
    saved->frame_size = (uint16_t)call->frame_size;
    saved->caller = call->caller;
    memcpy(saved->arguments, call->arguments, sizeof saved->arguments);
    memcpy(saved->frame, call->frame, call->frame_size);
    r->ax = r->ds; /* An exported function's prolog loads DS from AX. */
    registers_jump(r, function);
    call->is_diverted = true;
}

/* The callback may have freed a segment of its caller's, but not one that it still has `loaded`. */
static uint16_t selector_or_null(const kernel *k, uint16_t selector, uint16_t loaded)
{
    if (selector == 0 || selector == loaded)
        return selector;
    cpu_descriptor descriptor = cpu_get_descriptor(k->cpu, selector);
    return descriptor.type == CPU_SEGMENT_UNUSED || descriptor.is_absent ? 0 : selector;
}

bool call_resume(kernel_call *call)
{
    kernel *k = call->k;
    emu16_registers *r = call->registers;
    for (unsigned i = state_of(k)->suspended_count; i-- > 0;) {
        const suspended_call *saved = &k->suspended.items[i];
        if (stack_pointer(&saved->registers) != stack_pointer(r))
            continue;
        call->is_resumed = true;
        call->answer = (uint32_t)r->dx << 16 | r->ax;
        call->service = &k->services.items[saved->service];
        call->frame_size = saved->frame_size;
        call->caller = saved->caller;
        memcpy(call->arguments, saved->arguments, sizeof call->arguments);
        memcpy(call->frame, saved->frame, saved->frame_size);
        const uint16_t flags = r->flags;
        const uint16_t loaded_ds = r->ds;
        *r = saved->registers;
        r->flags = flags;
        r->ds = selector_or_null(k, r->ds, loaded_ds);
        r->es = selector_or_null(k, r->es, loaded_ds);
        forget(k, i);
        return true;
    }
    return call_ok(call,
                   machine_fail(k->m, EMU16_BAD_RETURN,
                                "a function that KERNEL called, such as a DLL's entry point or "
                                "WEP, returned with the stack wrong"));
}
