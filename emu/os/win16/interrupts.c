/* Software interrupts in protected mode: the guest's own handlers, DOS and a little BIOS. */
#include "os/win16/tasks.h"

#include <stdio.h>
#include <string.h>

#include "base/bytes.h"
#include "os/host/errors.h"
#include "os/win16/calls.h"
#include "os/win16/clock.h"
#include "os/win16/watchers.h"

#define RESULT_FLAGS (CPU_FLAG_CARRY | CPU_FLAG_ZERO)
#define EQUIPMENT_X87_AND_COLOUR 0x0022U
#define COLOUR_VGA_ALONE 0x0008U

#define FPE_INVALID 0x81U
#define X87_INEXACT 0x20U

bool interrupts_reflect_exception(emu16 *m, uint8_t vector)
{
    kernel *k = machine_system_state(m);
    if (watchers_take_fault(k, vector))
        return true;
    return (vector == VECTOR_DIVIDE || vector == VECTOR_OVERFLOW) &&
           state_of(k)->vectors[vector] != 0 &&
           interrupt_enter_handler(m, state_of(k)->vectors[vector]) == EMU16_OK;
}

/* The FPE_ code of <float.h> for the most serious of these flags, which is the lowest. */
static uint8_t x87_error_code(uint16_t flags)
{
    return (uint8_t)(FPE_INVALID + __builtin_ctz(flags >> 8 | X87_INEXACT));
}

/* WIN87EM clears the exception and calls the program's handler, with the code in AL. */
static emu16_status serve_x87_exception(kernel *k)
{
    const emu16_far handler = state_of(k)->x87_handler;
    if (machine_view(k->m, handler, 1) == NULL)
        return EMU16_OK;
    emu16_registers *r = cpu_registers(k->cpu);
    const emu16_far back = calls_gate(GATE_X87_RETURN);
    /* Open Watcom's handler looks for DS just above its return address. */
    const uint16_t frame[] = {emu16_offset_of(back),
                              emu16_segment_of(back),
                              r->ds,
                              r->es,
                              r->di,
                              r->si,
                              r->bp,
                              r->sp,
                              r->bx,
                              r->dx,
                              r->cx,
                              r->ax,
                              r->ip,
                              r->cs,
                              r->flags};
    const emu16_far top = emu16_far_add(stack_pointer(r), -(int32_t)sizeof frame);
    const emu16_status status = machine_write(k->m, top, frame, sizeof frame);
    if (status != EMU16_OK)
        return status;
    const uint16_t flags = cpu_x87_take_exceptions(k->cpu);
    edit_state(k)->x87_handled |= (uint8_t)flags;
    r->ax = x87_error_code(flags);
    r->sp = emu16_offset_of(top);
    r->flags &= (uint16_t)~CPU_FLAG_DIRECTION;
    registers_jump(r, handler);
    return EMU16_OK;
}

/* The line has the form that the DOS services give theirs. */
static void log_interrupt(kernel *k, uint8_t vector, const emu16_registers *before,
                          emu16_far caller)
{
    const emu16_registers *r = cpu_registers(k->cpu);
    const unsigned function = vector == 0x21 ? before->ax >> 8 : 0;
    const bool may_fail =
        (function >= 0x48 && function <= 0x4A) || function == 0x67 || vector == 0x31;
    emu16_service_call *entry = machine_next_log_entry(k->m);
    *entry = (emu16_service_call){
        .result = r->ax, .failed = may_fail && (r->flags & CPU_FLAG_CARRY), .caller = caller};
    dos_log_arguments(entry, vector, before);
    (void)snprintf(entry->name, sizeof entry->name, "%02Xh/%02Xh", vector, before->ax >> 8);
    if (vector == 0x11) /* AH means nothing to it */
        entry->name[strlen("11h")] = '\0';
    machine_log_service(k->m);
}

static emu16_status set_handle_count(kernel *k, emu16_registers *r)
{
    uint16_t count = r->bx;
    emu16_status status = task_set_handle_count(k, &count);
    r->flags &= (uint16_t)~CPU_FLAG_CARRY;
    if (count < smaller(r->bx, MOST_FILE_HANDLES)) {
        r->flags |= CPU_FLAG_CARRY;
        r->ax = DOS_NO_MEMORY;
    }
    return status;
}

static emu16_status serve_dos(kernel *k, emu16_far caller)
{
    emu16_registers *r = cpu_registers(k->cpu);
    const emu16_registers before = *r;
    uint8_t number = (uint8_t)r->ax;
    emu16_far handler = emu16_make_far(r->ds, r->dx);
    emu16_status status = EMU16_OK;
    switch (r->ax >> 8) {
    case 0x00:
    case 0x4C:
        log_interrupt(k, 0x21, &before, caller);
        return task_exit(k, r->ax >> 8 == 0 ? 0 : number);
    case 0x25:
        edit_state(k)->vectors[number] = handler == calls_default_handler(number) ? 0 : handler;
        break;
    case 0x2C:
        clock_note_read(k);
        return dos_serve(k->dos, caller);
    case 0x35:
        handler = state_of(k)->vectors[number];
        handler = handler != 0 ? handler : calls_default_handler(number);
        r->es = emu16_segment_of(handler);
        r->bx = emu16_offset_of(handler);
        break;
    case 0x48:
    case 0x49:
    case 0x4A:
        dpmi_serve_dos_memory(k);
        break;
    case 0x67:
        status = set_handle_count(k, r);
        break;
    default:
        return dos_serve(k->dos, caller);
    }
    log_interrupt(k, 0x21, &before, caller);
    return status;
}

/* Functions 16h and 17h are Windows' own. Any other asks for a resident program, and finds none. */
static bool serve_multiplex(const kernel *k, emu16_registers *r)
{
    switch (r->ax) {
    case 0x1600:
        r->ax = k->is_standard ? r->ax : WINDOWS_3_10;
        return true;
    case 0x1680: /* the time slice is given up */
        r->ax = 0x1600;
        return true;
    case 0x1684: /* no virtual device has an entry point */
        r->es = r->di = 0;
        return true;
    case 0x1686: /* the mode is protected */
        r->ax = 0;
        return true;
    default:
        return r->ax >> 8 != 0x16 && r->ax >> 8 != 0x17;
    }
}

/* False if there is no such service. */
static bool serve_other(kernel *k, uint8_t vector, emu16_status *status)
{
    emu16_registers *r = cpu_registers(k->cpu);
    if (vector == 0x11) {
        r->ax = EQUIPMENT_X87_AND_COLOUR;
    } else if (vector == 0x10 && r->ax == 0x1A00) {
        r->ax = 0x1A1A;
        r->bx = COLOUR_VGA_ALONE;
    } else if (vector == 0x1A && r->ax >> 8 == 0) {
        clock_note_read(k);
        *status = clock_update_bios(k);
        r->ax = 0;
        r->cx = load16(cpu_peek(k->cpu, BIOS_TICKS + 2));
        r->dx = load16(cpu_peek(k->cpu, BIOS_TICKS));
    } else if (vector == 0x2F) {
        return serve_multiplex(k, r);
    } else {
        return vector == 0x31 && dpmi_serve(k, status);
    }
    return true;
}

static emu16_status serve_system(kernel *k, uint8_t vector, emu16_far caller)
{
    if (vector == 0x21)
        return serve_dos(k, caller);
    const emu16_registers before = *cpu_registers(k->cpu);
    emu16_status status = EMU16_OK;
    if (serve_other(k, vector, &status)) {
        log_interrupt(k, vector, &before, caller);
        return status;
    }
    char name[32];
    (void)snprintf(name, sizeof name, "INT %02Xh with AX=%04Xh", vector, before.ax);
    return machine_unsupported(k->m, name, caller);
}

static uint16_t with_results(uint16_t flags, uint16_t results)
{
    return (uint16_t)((flags & ~RESULT_FLAGS) | (results & RESULT_FLAGS));
}

/* The guest's handler has passed the interrupt on, so an IRET will restore the caller's flags. */
static emu16_status serve_chained(kernel *k, uint8_t vector)
{
    emu16_registers *r = cpu_registers(k->cpu);
    emu16_far top = stack_pointer(r);
    uint8_t frame[6];
    emu16_status status = machine_read(k->m, top, frame, sizeof frame);
    if (status != EMU16_OK)
        return status;
    uint16_t flags = load16(frame + 4);
    r->flags = with_results(r->flags, flags);
    status = serve_system(k, vector, load32(frame));
    if (status != EMU16_OK || stack_pointer(r) != top)
        return status;
    store16(frame + 4, with_results(flags, r->flags));
    return machine_write(k->m, top, frame, sizeof frame);
}

emu16_status interrupts_serve(emu16 *m, uint8_t vector)
{
    kernel *k = machine_system_state(m);
    emu16_registers *r = cpu_registers(k->cpu);
    if (cpu_x87_interrupted(k->cpu))
        return state_of(k)->vectors[vector] != 0
                   ? interrupt_enter_handler(m, state_of(k)->vectors[vector])
                   : serve_x87_exception(k);
    if (vector == STUB_VECTOR && r->cs == STUB_SELECTOR)
        return calls_dispatch(k);
    const emu16_far next = code_pointer(r);
    const emu16_far place = emu16_far_add(next, -INT_SIZE);
    emu16_far caller = next;
    const uint8_t *above = machine_view(k->m, stack_pointer(r), sizeof(emu16_far));
    if (place == calls_gate(GATE_DOS) && above != NULL)
        caller = load32(above);

    emu16_status status;
    if (place == calls_default_handler(vector))
        status = serve_chained(k, vector);
    else if (state_of(k)->vectors[vector] != 0)
        status = interrupt_enter_handler(m, state_of(k)->vectors[vector]);
    else
        status = serve_system(k, vector, caller);
    /* INT 3 and INTO may be one byte long, and are traps. */
    if (status != EMU16_OK && vector > VECTOR_OVERFLOW && code_pointer(r) == next)
        calls_take_back(k, status);
    return status;
}
