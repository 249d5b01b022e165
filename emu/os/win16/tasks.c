#include "os/win16/tasks.h"

#include <string.h>

#include "base/bytes.h"
#include "os/services/call.h"
#include "os/win16/blocks.h"
#include "os/win16/clock.h"
#include "os/win16/files.h"
#include "os/win16/loader.h"
#include "os/win16/local.h"
#include "os/win16/objects.h"
#include "os/win16/user/system.h"
#include "os/win16/watchers.h"

#define HOST_STACK_SIZE 0x4000U
#define HOST_HEAP_SIZE 0x400U

#define TASK_SIZE 0x100U
#define TASK_SIGNATURE_AT 0xFAU
#define PSP_COMMAND (PSP_TAIL + 1U)
#define STACK_RESERVE 150U /* what a stack check keeps clear for interrupts */
#define SW_SHOWNORMAL 1U

static uint16_t system_block(kernel *k, uint32_t size, uint16_t owner)
{
    return block_create(
        k, &(block_request){.size = size, .owner = owner, .kind = EMU16_SEGMENT_SYSTEM});
}

/* Windows gives WinMain a NUL-ended line without the leading space that DOS has. */
static emu16_status begin_process(kernel *k, const task *owner, const char *const *arguments)
{
    emu16_status status = dos_begin_process(k->dos, owner->psp, arguments);
    uint8_t *psp = block_bytes(k, owner->psp);
    store16(psp + PSP_ENVIRONMENT, state_of(k)->environment);
    psp[PSP_COMMAND + smaller(psp[PSP_TAIL], DOS_PSP_SIZE - PSP_COMMAND - 1)] = '\0';
    return status;
}

static emu16_status make_task(kernel *k, task *made, const char *name)
{
    made->handle = system_block(k, TASK_SIZE, 0);
    if (made->handle == 0)
        return kernel_shortage(k, name);
    edit_entry(k, made->handle)->owner = made->handle;
    edit_entry(k, made->handle)->module = made->module;
    store16(block_bytes(k, made->handle) + TASK_SIGNATURE_AT, 'T' | 'D' << 8);
    made->psp = system_block(k, DOS_PSP_SIZE, made->handle);
    return made->psp != 0 ? EMU16_OK : kernel_shortage(k, name);
}

static void describe_stack(kernel *k, uint16_t selector, uint16_t limit, uint16_t end)
{
    uint8_t *instance = cpu_poke(k->cpu, entry_of(k, selector)->store, INSTANCE_SIZE);
    store16(instance + INSTANCE_STACK_LIMIT, limit);
    store16(instance + INSTANCE_STACK_LOWEST, end);
    store16(instance + INSTANCE_STACK_END, end);
}

static void rest_on_host_stack(kernel *k)
{
    const kernel_state *state = state_of(k);
    emu16_registers *r = cpu_registers(k->cpu);
    *r = (emu16_registers){.cs = STUB_SELECTOR,
                           .ds = state->host_segment,
                           .ss = state->host_segment,
                           .sp = state->host_stack,
                           .flags = r->flags | CPU_FLAG_INTERRUPT};
}

emu16_status tasks_start(kernel *k)
{
    kernel_state *state = edit_state(k);
    state->host.module = NO_MODULE;
    emu16_status status = make_task(k, &state->host, "Windows itself");
    if (status != EMU16_OK)
        return status;
    state->current = state->host;

    size_t size;
    const char *strings = dos_environment(k->dos, &size);
    /* A zero word follows: no program name comes after the strings. */
    state->environment = system_block(k, (uint32_t)size + 3, 0);
    state->host_segment = system_block(k, HOST_STACK_SIZE + HOST_HEAP_SIZE, state->host.handle);
    if (state->environment == 0 || state->host_segment == 0)
        return kernel_shortage(k, "Windows itself");
    memcpy(block_bytes(k, state->environment), strings, size);
    state->host_stack = HOST_STACK_SIZE - 2;
    describe_stack(k, state->host_segment, INSTANCE_SIZE + STACK_RESERVE, state->host_stack);
    local_init(k, state->host_segment, 0, HOST_HEAP_SIZE - 1);
    rest_on_host_stack(k);
    return begin_process(k, &state->host, NULL);
}

emu16_status task_begin(kernel *k, const win16_module *program, const char *const *arguments)
{
    task made = {.module = program->number};
    /* Windows needs room below the first megabyte for a task's own data and its PSP. */
    emu16_status status =
        blocks_free_low_bytes(k) < TASK_SIZE + DOS_PSP_SIZE
            ? machine_fail(k->m, EMU16_NO_MEMORY,
                           "%s cannot start: fixed blocks have used up the first megabyte",
                           program->name)
            : make_task(k, &made, program->name);
    if (status == EMU16_OK)
        status = begin_process(k, &made, arguments);
    if (status != EMU16_OK) {
        if (made.handle != 0)
            blocks_free_owned(k, made.handle, EMU16_CAUSE_TASK_END);
        loader_unload(k, libraries_unneeded(k), EMU16_CAUSE_UNLOAD);
        return status;
    }
    edit_state(k)->current = made;
    edit_state(k)->handle_table = 0;
    module_edit(k, program)->loads = 1;
    emu16_registers *r = cpu_registers(k->cpu);
    *r = (emu16_registers){.bx = program->stack_size,
                           .cx = program->heap_size,
                           .di = program->instance,
                           .ds = program->data_segment,
                           .es = made.psp,
                           .ss = emu16_segment_of(program->stack),
                           .sp = emu16_offset_of(program->stack),
                           .flags = CPU_FLAG_INTERRUPT};
    registers_jump(r, program->entry);
    return EMU16_OK;
}

static uint32_t init_task(kernel_call *call)
{
    kernel *k = call->k;
    emu16_registers *r = call->registers;
    const task *current = &state_of(k)->current;
    const win16_module *program = module_numbered(k, current->module);
    if (program == NULL)
        return 0;
    uint16_t end = emu16_offset_of(program->stack);
    /* A stack that the program has placed among its own data has no size in the header. */
    const uint32_t bottom =
        program->stack_size != 0 ? excess(end, program->stack_size) : INSTANCE_SIZE;
    uint16_t limit = (uint16_t)smaller(bottom + STACK_RESERVE, end);
    if (program->stage == MODULE_PLACED) {
        module_edit(k, program)->stage = MODULE_STARTED;
        describe_stack(k, program->data_segment, limit, end);
        if (program->heap_size != 0 && !local_init(k, program->data_segment, 0, program->heap_size))
            return 0;
    }
    const win16_module *failed = libraries_start(call, program);
    if (failed != NULL)
        libraries_report_failure(call, failed);
    if (call->is_diverted || failed != NULL)
        return 0;

    const uint8_t *psp = cpu_peek(k->cpu, entry_of(k, current->psp)->store);
    r->es = current->psp;
    r->bx = PSP_COMMAND + (psp[PSP_COMMAND] == ' ');
    r->cx = limit;
    r->dx = SW_SHOWNORMAL;
    r->si = 0;
    r->di = program->instance;
    machine_note_task(k->m,
                      &(emu16_task){program->data_segment, (uint16_t)excess(limit, STACK_RESERVE),
                                    (uint16_t)(r->sp + sizeof(emu16_far))});
    return 1;
}

static emu16_status begin_end(kernel *k, uint8_t code)
{
    /* An exit from within an entry point or a WEP abandons it. */
    const win16_module *module;
    for (uint64_t rest = state_of(k)->loaded; (module = modules_take(k, &rest)) != NULL;) {
        bool is_abandoned = module->stage == MODULE_STARTING || module->stage == MODULE_STOPPING;
        if (is_abandoned)
            module_edit(k, module)->stage = MODULE_STOPPED;
        if (is_abandoned || !module->is_library)
            module_edit(k, module)->loads = 0;
    }
    edit_state(k)->suspended_count = edit_state(k)->starting_library = 0;
    return calls_enter_hidden(k, "EndTask", code);
}

/* The watchers hear of it first, on the task's own stack. */
emu16_status task_exit(kernel *k, uint8_t code)
{
    task *current = &edit_state(k)->current;
    emu16_registers *r = cpu_registers(k->cpu);
    if (current->is_exiting || current->handle == state_of(k)->host.handle ||
        !watchers_want_events(k))
        return begin_end(k, code);
    current->is_exiting = true;
    return calls_enter_hidden_at(k, "AnnounceExit", code, stack_pointer(r));
}

static uint32_t announce_exit(kernel_call *call)
{
    if (call->is_resumed || !watchers_notify(call, NFY_EXITTASK, word_argument(call, 0))) {
        memset(edit_state(call->k)->current.watchers, 0,
               sizeof state_of(call->k)->current.watchers);
        call->is_diverted = call_ok(call, begin_end(call->k, (uint8_t)word_argument(call, 0)));
    }
    return 0;
}

static void release_task(kernel_call *call)
{
    kernel *k = call->k;
    kernel_state *state = edit_state(k);
    call_ok(call, dos_close_files(k->dos));
    user_end_task(call);
    objects_end_task(k, state->current.handle);
    blocks_free_owned(k, state->current.handle, EMU16_CAUSE_TASK_END);
    clock_end_task(k, state->current.handle);
    state->current = state->host;
    state->thunks = state->handle_table = state->error_mode = state->x87_users = 0;
    state->x87_handled = 0;
    memset(state->vectors, 0, sizeof state->vectors);
    memset(state->expansions, 0, sizeof state->expansions);
    emu16_registers set_psp = {.ax = DOS_SET_PSP, .bx = state->host.psp};
    emu16_registers set_transfer_area = {
        .ax = DOS_SET_TRANSFER_AREA, .ds = set_psp.bx, .dx = PSP_TAIL};
    call_ok(call, dos_call(k->dos, &set_psp, 0));
    call_ok(call, dos_call(k->dos, &set_transfer_area, 0));
}

static uint32_t end_task(kernel_call *call)
{
    kernel *k = call->k;
    if (!libraries_stop_unneeded(call))
        return 0;
    const kernel_state *state = state_of(k);
    bool is_program = state->current.handle != state->host.handle;
    if (is_program) {
        user_leave_task(call);
        objects_tell_leaks(k, state->current.handle);
        machine_note_exit(k->m, state->current.handle);
    }
    rest_on_host_stack(k);
    call->is_diverted = true;
    if (is_program)
        release_task(call);
    loader_unload(k, libraries_unneeded(k), EMU16_CAUSE_TASK_END);
    /* The next program would get the selector of a handler that has gone. */
    if (entry_of(k, emu16_segment_of(state->x87_handler))->use == ENTRY_FREE)
        edit_state(k)->x87_handler = 0;
    if (call->status == EMU16_OK)
        call_ok(call, machine_exit(k->m, word_argument(call, 0) & 0xFF));
    return 0;
}

emu16_status task_set_handle_count(kernel *k, uint16_t *count)
{
    kernel_state *state = edit_state(k);
    const uint8_t *psp = cpu_peek(k->cpu, entry_of(k, state->current.psp)->store);
    uint16_t wanted = (uint16_t)smaller(*count, MOST_FILE_HANDLES);
    *count = load16(psp + PSP_HANDLE_COUNT);
    if (wanted <= *count)
        return EMU16_OK;
    if (state->handle_table == 0)
        state->handle_table = system_block(k, MOST_FILE_HANDLES, state->current.handle);
    if (state->handle_table == 0)
        return EMU16_OK;
    *count = wanted;
    return dos_move_handles(k->dos, emu16_make_far(state->handle_table, 0), wanted);
}

static uint32_t set_handle_count(kernel_call *call)
{
    uint16_t count = word_argument(call, 0);
    call_ok(call, task_set_handle_count(call->k, &count));
    return count;
}

/* No other task runs, but one could have rearranged the global heap. */
static uint32_t yield(kernel_call *call)
{
    blocks_stir(call->k, 0, 0);
    return 0;
}

static uint32_t get_current_task(kernel_call *call)
{
    return state_of(call->k)->current.handle;
}

static uint32_t get_current_pdb(kernel_call *call)
{
    return state_of(call->k)->current.psp;
}

static uint32_t is_task(kernel_call *call)
{
    const kernel_state *state = state_of(call->k);
    return word_argument(call, 0) == state->current.handle ||
           word_argument(call, 0) == state->host.handle;
}

static uint32_t dos3_call(kernel_call *call)
{
    registers_jump(call->registers, calls_gate(GATE_DOS));
    return 0;
}

static uint32_t set_error_mode(kernel_call *call)
{
    uint16_t old = state_of(call->k)->error_mode;
    edit_state(call->k)->error_mode = word_argument(call, 0);
    return old;
}

static uint32_t get_dos_environment(kernel_call *call)
{
    return emu16_make_far(state_of(call->k)->environment, 0);
}

static uint32_t get_win_flags(kernel_call *call)
{
    return windows_flags(call->k);
}

/* A CATCHBUF. SP is as Catch leaves it. */
typedef struct catch_buffer {
    uint16_t ip, cs, sp, bp, si, di, ds, unused, ss;
} catch_buffer;

static uint32_t catch_state(kernel_call *call)
{
    const emu16_registers *r = call->registers;
    const catch_buffer saved = {.ip = emu16_offset_of(call->caller),
                                .cs = emu16_segment_of(call->caller),
                                .sp = (uint16_t)(r->sp + 2 * sizeof(emu16_far)),
                                .bp = r->bp,
                                .si = r->si,
                                .di = r->di,
                                .ds = r->ds,
                                .ss = r->ss};
    call_ok(call, machine_write(call->k->m, call->arguments[0], &saved, sizeof saved));
    return 0;
}

/* Builds a frame from which Throw's own RETF returns to the caller of Catch. */
static uint32_t throw_state(kernel_call *call)
{
    emu16 *m = call->k->m;
    catch_buffer saved;
    if (!call_ok(call, machine_read(m, call->arguments[0], &saved, sizeof saved)))
        return 0;
    emu16_far frame = emu16_make_far(saved.ss, (uint16_t)(saved.sp - 2 * sizeof(emu16_far) - 2));
    if (!call_ok(call, machine_write(m, frame, &saved, sizeof(emu16_far))))
        return 0;
    emu16_registers *r = call->registers;
    r->ss = saved.ss;
    r->sp = emu16_offset_of(frame);
    r->bp = saved.bp;
    r->si = saved.si;
    r->di = saved.di;
    r->ds = saved.ds;
    return word_argument(call, 1);
}

static uint32_t get_version(kernel_call *call)
{
    const uint32_t dos = dos_version(call->k->dos);
    return dos / 100 << 24 | dos % 100 << 16 | WINDOWS_3_10;
}

const service task_services[] = {{0, "EndTask", "w:-", end_task, .traits = IS_HIDDEN},
                                 {0, "AnnounceExit", "w:-", announce_exit, .traits = IS_HIDDEN},
                                 {3, "GetVersion", ":d", get_version, .traits = 0},
                                 {29, "Yield", ":-", yield, .traits = 0},
                                 {30, "WaitEvent", "w:w", yield, .traits = 0},
                                 {36, "GetCurrentTask", ":w", get_current_task, .traits = 0},
                                 {37, "GetCurrentPDB", ":w", get_current_pdb, .traits = 0},
                                 {55, "Catch", "p:w", catch_state, .traits = 0},
                                 {56, "Throw", "pw:w", throw_state, .traits = 0},
                                 {91, "InitTask", ":w", init_task, .traits = ZERO_FAILS},
                                 {101, "NoHookDOSCall", ":-", dos3_call, .traits = 0},
                                 {102, "DOS3Call", ":-", dos3_call, .traits = 0},
                                 {107, "SetErrorMode", "w:w", set_error_mode, .traits = 0},
                                 {117, "OldYield", ":-", yield, .traits = 0},
                                 {131, "GetDOSEnvironment", ":p", get_dos_environment, .traits = 0},
                                 {132, "GetWinFlags", ":d", get_win_flags, .traits = 0},
                                 {150, "DirectedYield", "w:-", yield, .traits = 0},
                                 {152, "GetNumTasks", ":w", serve_constant, .value = 1},
                                 {199, "SetHandleCount", "w:w", set_handle_count, .traits = 0},
                                 {320, "IsTask", "w:w", is_task, .traits = 0},
                                 {0}};
