#include "os/win16/watchers.h"

#include <stdio.h>

#include "os/win16/callbacks.h"
#include "os/win16/loader.h"

#define WATCHING_TASKS 2U

/* The program's comes first, and then the host's, which hears of every program. 0 if there is none.
 */
static emu16_far watcher_of(const kernel *k, unsigned index, watcher_kind kind)
{
    const kernel_state *state = state_of(k);
    const bool has_program = state->current.handle != state->host.handle;
    const emu16_far function = index == 0    ? state->current.watchers[kind]
                               : has_program ? state->host.watchers[kind]
                                             : 0;
    /* A DLL may have been unloaded without unregistering. */
    return function != 0 && entry_of(k, emu16_segment_of(function))->use == ENTRY_BLOCK ? function
                                                                                        : 0;
}

static emu16_far first_watcher(const kernel *k, watcher_kind kind)
{
    return watcher_of(k, 0, kind) != 0 ? watcher_of(k, 0, kind) : watcher_of(k, 1, kind);
}

/* Serves both registering and unregistering. The row's value is the kind of watcher. */
static uint32_t set_watcher(kernel_call *call)
{
    kernel_state *state = edit_state(call->k);
    const uint16_t handle =
        word_argument(call, 0) != 0 ? word_argument(call, 0) : state->current.handle;
    const emu16_far function = call->arguments[1]; /* 0 for a row with one argument */
    bool has_changed = false;
    /* While no program runs, the current task is a copy of the host's. */
    task *const tasks[] = {&state->current, &state->host};
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        emu16_far *watcher = &tasks[i]->watchers[call->service->value];
        if (tasks[i]->handle == handle && (*watcher == 0) != (function == 0)) {
            *watcher = function;
            has_changed = true;
        }
    }
    return has_changed;
}

/* ---- Notifications ---- */

bool watchers_want_events(const kernel *k)
{
    return first_watcher(k, WATCHES_EVENTS) != 0;
}

bool watchers_notify(kernel_call *call, notification what, uint32_t datum)
{
    if (!watchers_want_events(call->k))
        return false;
    CALL_BACK(call, calls_stub_named(call->k, "Notify"), (uint16_t)what, emu16_segment_of(datum),
              emu16_offset_of(datum));
    return true;
}

/* What a notification points to, which lies on the guest's stack. */
typedef union notice {
    struct __attribute__((packed)) start_notice {
        uint32_t size;
        uint16_t module, cs, ip;
    } start;
    struct __attribute__((packed)) segment_notice {
        uint32_t size;
        uint16_t selector, number, is_data, instances;
        emu16_far module_name;
        char name[10]; /* what `module_name` points to; not part of the structure */
    } segment;
} notice;

typedef struct notify_frame {
    unsigned segment; /* how many of the module's have been announced */
    unsigned task;
} notify_frame;

/* These two write a notice at the top of the stack, and give the callback's datum. */
static uint32_t describe_module(kernel_call *call, const win16_module *module, notification what)
{
    const emu16_far place = stack_pointer(call->registers);
    const struct start_notice told = {sizeof told, module->handle, emu16_segment_of(module->entry),
                                      emu16_offset_of(module->entry)};
    call_ok(call, machine_write(call->k->m, place, &told, sizeof told));
    return what == NFY_STARTDLL ? place : what == NFY_STARTTASK ? module->entry : module->handle;
}

static uint32_t describe_segment(kernel_call *call, const win16_module *module, unsigned index,
                                 notification what)
{
    const emu16_far place = stack_pointer(call->registers);
    const uint16_t selector = selector_after(module->first_segment, index);
    struct segment_notice told = {.size = offsetof(struct segment_notice, name),
                                  .selector = selector,
                                  .number = (uint16_t)(index + 1),
                                  .is_data =
                                      entry_of(call->k, selector)->kind != EMU16_SEGMENT_CODE,
                                  .instances = 1};
    told.module_name = emu16_far_add(place, (int32_t)told.size);
    (void)snprintf(told.name, sizeof told.name, "%.8s", module->name);
    call_ok(call, machine_write(call->k->m, place, &told, sizeof told));
    return what == NFY_FREESEG ? selector : place;
}

/* Calls a watcher about the module's segment with this index or, after the last, about the rest. */
static void call_watcher(kernel_call *call, emu16_far watcher, const win16_module *module,
                         unsigned segment)
{
    notification what = word_argument(call, 0);
    uint32_t datum = call->arguments[1];
    call->registers->sp -= (uint16_t)sizeof(notice);
    if (module != NULL && segment < module->segment_count) {
        what = what == NFY_DELMODULE ? NFY_FREESEG : NFY_LOADSEG;
        datum = describe_segment(call, module, segment, what);
    } else if (module != NULL) {
        datum = describe_module(call, module, what);
    }
    CALL_BACK(call, watcher, (uint16_t)what, emu16_segment_of(datum), emu16_offset_of(datum));
    if (!call->is_diverted)
        call->registers->sp += sizeof(notice);
}

static uint32_t notify(kernel_call *call)
{
    notify_frame *frame = CALL_FRAME(call, notify_frame);
    const notification what = word_argument(call, 0);
    const win16_module *module = what == NFY_EXITTASK || what == NFY_OUTSTR
                                     ? NULL
                                     : module_of_handle(call->k, word_argument(call, 1));
    if (call->is_resumed) {
        call->registers->sp += sizeof(notice);
        /* A watcher that returns TRUE keeps the notification from the next. */
        frame->task = word_answer(call) != 0 ? WATCHING_TASKS : frame->task + 1;
    }
    for (; frame->segment <= (module != NULL ? module->segment_count : 0);
         frame->segment++, frame->task = 0) {
        for (; frame->task < WATCHING_TASKS; frame->task++) {
            const emu16_far watcher = watcher_of(call->k, frame->task, WATCHES_EVENTS);
            if (watcher != 0) {
                call_watcher(call, watcher, module, frame->segment);
                return 0;
            }
        }
    }
    return 0;
}

/* ---- Faults ---- */

/* A watcher finds this above its return address. It may drop the first three words and IRET. */
typedef struct fault_frame {
    uint16_t ax, number, unused, ip, cs, flags;
} fault_frame;

bool watchers_take_fault(kernel *k, uint8_t vector)
{
    emu16_registers *r = cpu_registers(k->cpu);
    const emu16_far watcher = first_watcher(k, WATCHES_FAULTS);
    /* A watcher that recovers would hide a bad access from the checker. */
    const bool is_offered = vector == VECTOR_DIVIDE ||
                            (!k->is_checked && (vector == VECTOR_OPCODE ||
                                                (vector >= VECTOR_STACK && vector <= VECTOR_PAGE)));
    if (watcher == 0 || !is_offered)
        return false;
    if (state_of(k)->declined_fault == code_pointer(r)) {
        edit_state(k)->declined_fault = 0;
        return false;
    }
    /* Paging stands in for segment limits, so its faults are protection faults to the guest. */
    const struct {
        emu16_far back;
        fault_frame frame;
    } pushed = {
        calls_stub_named(k, "DeclineFault"),
        {r->ax, vector == VECTOR_PAGE ? VECTOR_PROTECTION : vector, 0, r->ip, r->cs, r->flags}};
    const emu16_far top = emu16_far_add(stack_pointer(r), -(int32_t)sizeof pushed);
    if (machine_write(k->m, top, &pushed, sizeof pushed) != EMU16_OK)
        return false;
    r->sp = emu16_offset_of(top);
    registers_jump(r, watcher);
    return true;
}

/* The watcher has returned. The instruction runs again, and this time its fault is not offered. */
static uint32_t decline_fault(kernel_call *call)
{
    emu16_registers *r = call->registers;
    fault_frame frame;
    if (!call_ok(call, machine_read(call->k->m, stack_pointer(r), &frame, sizeof frame)))
        return 0;
    edit_state(call->k)->declined_fault = emu16_make_far(frame.cs, frame.ip);
    r->ax = frame.ax;
    r->sp += offsetof(fault_frame, ip);
    registers_jump(r, calls_interrupt_return());
    call->is_diverted = true;
    return 0;
}

const service watcher_services[] = {
    {0, "Notify", "wd:-", notify, .traits = IS_HIDDEN},
    {0, "DeclineFault", ":-", decline_fault, .traits = IS_HIDDEN},
    {73, "NotifyRegister", "wpw:w", set_watcher, ZERO_FAILS, .value = WATCHES_EVENTS},
    {74, "NotifyUnRegister", "w:w", set_watcher, ZERO_FAILS, .value = WATCHES_EVENTS},
    {75, "InterruptRegister", "wp:w", set_watcher, ZERO_FAILS, .value = WATCHES_FAULTS},
    {76, "InterruptUnRegister", "w:w", set_watcher, ZERO_FAILS, .value = WATCHES_FAULTS},
    {0}};
