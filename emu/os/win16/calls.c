/* Serving a call from the guest: its arguments, its handles, its result and its line in the log. */
#include "os/win16/calls.h"

#include <stdio.h>
#include <string.h>

#include "base/bytes.h"
#include "machine/rehearsal.h"
#include "os/win16/callbacks.h"
#include "os/win16/gdi/gdi.h"
#include "os/win16/loader.h"
#include "os/win16/objects.h"
#include "os/win16/stubs.h"

/* The value of a clobbered register. As a selector it faults, and as a number it stands out. */
#define CLOBBERED 0xBAD0U

bool call_ok(kernel_call *call, emu16_status status)
{
    if (call->status == EMU16_OK)
        call->status = status;
    return call->status == EMU16_OK;
}

uint32_t serve_constant(kernel_call *call)
{
    return call->service->value;
}

uint32_t call_uptime(kernel_call *call)
{
    uint64_t milliseconds = 0;
    call_ok(call, dos_uptime(call->k->dos, &milliseconds));
    return (uint32_t)milliseconds;
}

uint32_t call_unsupported(kernel_call *call, const char *condition)
{
    char name[160];
    (void)snprintf(name, sizeof name, "%s.%s %s", call->service->module, call->service->name,
                   condition);
    call_ok(call, machine_unsupported(call->k->m, name, call->caller));
    return 0;
}

void registers_jump(emu16_registers *registers, emu16_far code)
{
    registers->cs = emu16_segment_of(code);
    registers->ip = emu16_offset_of(code);
}

static bool read_arguments(kernel_call *call)
{
    const call_layout *layout = &call->service->layout;
    uint8_t frame[sizeof(emu16_far) + sizeof call->arguments];
    if (!call_ok(call, machine_read(call->k->m, stack_pointer(call->registers), frame,
                                    sizeof(emu16_far) + layout->size)))
        return false;
    call->caller = load32(frame);

    /* A Pascal function's last argument is nearest to the return address. */
    const bool is_cdecl = call->service->traits & IS_CDECL;
    const uint8_t *at = frame + sizeof(emu16_far);
    for (unsigned passed = 0; passed < layout->count; passed++) {
        const unsigned i = is_cdecl ? passed : layout->count - 1U - passed;
        const bool is_wide = layout->wide >> i & 1;
        call->arguments[i] = is_wide ? load32(at) : load16(at);
        at += is_wide ? 4 : 2;
    }
    return true;
}

static bool is_failure(uint16_t traits, char type, uint32_t result)
{
    return (traits & (result == 0 ? ZERO_FAILS : NONZERO_FAILS)) ||
           ((traits & SMALL_FAILS) && result < FIRST_VALID_HANDLE) ||
           ((traits & ONES_FAIL) && result == (type == 'w' ? UINT16_MAX : UINT32_MAX));
}

static void log_call(const kernel_call *call, uint32_t result, bool has_failed)
{
    emu16_service_call *entry = machine_next_log_entry(call->k->m);
    *entry = (emu16_service_call){.result = result, .failed = has_failed, .caller = call->caller};
    memcpy(entry->name, call->service->layout.logged_name, sizeof entry->name);
    memcpy(entry->arguments, call->arguments, sizeof entry->arguments);
    machine_log_service(call->k->m);
}

static void tell_failure(const kernel_call *call)
{
    const uint16_t traits = call->service->traits;
    emu16_block_event event = {.source =
                                   traits & IS_LOCAL ? EMU16_FROM_LOCAL_HEAP : EMU16_FROM_SYSTEM,
                               .segment_kind = EMU16_SEGMENT_BLOCK,
                               .function = call->service->name};
    if (traits & ALLOCATES) {
        event.change = EMU16_BLOCK_REFUSED;
        event.requested = call->arguments[1];
    } else {
        event.change = EMU16_BLOCK_BAD_FREE;
        event.handle = word_argument(call, 0);
        event.place.pointer = traits & IS_LOCAL ? emu16_make_far(call->registers->ds, event.handle)
                                                : emu16_make_far(event.handle | 7, 0);
    }
    machine_note_block(call->k->m, &event);
}

static void finish(kernel_call *call, uint32_t result)
{
    emu16_registers *r = call->registers;
    uint16_t traits = call->service->traits;
    const char type = call->service->layout.result;
    if (type == 'w')
        result = (uint16_t)result;
    if (traits & CLOBBERS)
        r->bx = r->cx = r->dx = CLOBBERED;
    if (type != '-')
        r->ax = (uint16_t)result;
    if (type == 'd' || type == 'p')
        r->dx = (uint16_t)(result >> 16);
    if (traits & ALSO_IN_CX)
        r->cx = type == 'w' ? r->ax : r->dx;
    if (traits & CLEARS_ES)
        r->es = 0;
    const bool has_failed = is_failure(traits, type, result);
    if (has_failed && (traits & (ALLOCATES | FREES)))
        tell_failure(call);
    if (!(traits & IS_HIDDEN))
        log_call(call, result, has_failed);
}

static void run_service(kernel_call *call)
{
    uint32_t result = call->service->serve(call);
    if (call->status == EMU16_OK && !call->is_diverted)
        finish(call, result);
}

/* The kinds of object that a letter of a signature stands for; none if it is no handle. */
static emu16_object_kinds handle_kinds(char letter)
{
    static const emu16_object_kinds kinds[128] = {['A'] = KIND(ACCELERATORS),
                                                  ['B'] = KIND(BRUSH),
                                                  ['D'] = KIND(DC),
                                                  ['G'] = EMU16_GDI_OBJECTS,
                                                  ['I'] = KIND(ICON) | KIND(CURSOR),
                                                  ['M'] = KIND(MENU),
                                                  ['P'] = KIND(PALETTE),
                                                  ['R'] = KIND(REGION),
                                                  ['T'] = KIND(BITMAP),
                                                  ['W'] = KIND(WINDOW)};
    return kinds[letter & 0x7F];
}

static bool are_handles_valid(kernel_call *call)
{
    const service *served = call->service;
    for (unsigned rest = served->layout.handles; rest != 0; rest &= rest - 1) {
        const unsigned i = (unsigned)__builtin_ctz(rest);
        if (object_check(call, word_argument(call, i), handle_kinds(served->signature[i])) == NULL)
            return false;
    }
    return true;
}

static void serve(kernel_call *call, size_t index)
{
    call->service = &call->k->services.items[index];
    if (!read_arguments(call))
        return;
    if (!are_handles_valid(call)) {
        finish(call, call->service->traits & ONES_FAIL ? UINT32_MAX : 0);
        return;
    }
    /* The device context may be recording a metafile. */
    if (call->service->signature[0] == 'D')
        metafile_note_call(call);
    run_service(call);
}

static void serve_from_host(kernel_call *call, size_t index, const char *name, emu16_import import)
{
    char signature[EMU16_MAX_ARGUMENTS + sizeof ":d"];
    size_t count = 0;
    for (; count < EMU16_MAX_ARGUMENTS && import.parameters[count] != EMU16_ARGUMENT_END; count++)
        signature[count] = import.parameters[count] == EMU16_ARGUMENT_16 ? 'w' : 'd';
    memcpy(signature + count, ":d", sizeof ":d");
    service hosted = {
        .name = name, .signature = signature, .traits = import.is_cdecl ? IS_CDECL : 0};

    service_prepare(&hosted);
    call->service = &hosted;
    uint32_t result = 0;
    if (read_arguments(call) &&
        call_ok(call, import.function(call->k->m, import.context, call->arguments, &result))) {
        stub_write(call->k, index, &hosted);
        finish(call, result);
    }
    call->service = NULL;
}

static void refuse(kernel_call *call, const foreign_import *import)
{
    char name[sizeof *import + 64];
    if (import->name[0] != '\0')
        (void)snprintf(name, sizeof name, "%s.%s", import->module, import->name);
    else
        (void)snprintf(name, sizeof name, "%s.%u", import->module, import->ordinal);
    size_t length = strlen(name);
    if (module_named(call->k, import->module) != NULL)
        (void)snprintf(name + length, sizeof name - length, ", which its DLL does not export,");
    else if (supplied_module_handle(import->module) == 0)
        (void)snprintf(name + length, sizeof name - length, ", whose DLL was not found,");
    uint8_t caller[sizeof(emu16_far)];
    if (call_ok(call,
                machine_read(call->k->m, stack_pointer(call->registers), caller, sizeof caller)))
        call_ok(call, machine_unsupported(call->k->m, name, load32(caller)));
}

static void report_stray(kernel_call *call)
{
    call_ok(call,
            machine_fail(call->k->m, EMU16_DAMAGED, "the guest entered KERNEL by no entry point"));
}

/* Serves an import that emu16 lacks, or that a host function may have replaced. */
static void serve_import(kernel_call *call, size_t index)
{
    kernel *k = call->k;
    foreign_import import;
    emu16_far start;
    if (!calls_identify(k, emu16_make_far(STUB_SELECTOR, call->registers->ip - INT_SIZE), &import,
                        &start)) {
        report_stray(call);
        return;
    }
    const emu16_import *hosted = calls_host_import(k, import.module, import.name, import.ordinal);
    if (hosted != NULL && hosted->function != NULL && rehearsal_is_under_way(k->m)) {
        /* What a test's function does could not be taken back. */
        call->status = EMU16_UNSUPPORTED;
    } else if (hosted != NULL && hosted->function != NULL) {
        if (import.name[0] == '\0' && hosted->name[0] == '\0')
            (void)snprintf(import.name, sizeof import.name, "%s.%u", hosted->module,
                           import.ordinal);
        serve_from_host(call, index, import.name[0] ? import.name : hosted->name, *hosted);
    } else if (index < k->services.count) {
        stub_write(k, index, &k->services.items[index]);
        serve(call, index);
    } else {
        refuse(call, &import);
    }
}

void calls_take_back(kernel *k, emu16_status status)
{
    emu16_registers *r = cpu_registers(k->cpu);
    r->ip -= INT_SIZE;
    if (status == EMU16_FAULT)
        machine_error(k->m)->fault.instruction = code_pointer(r);
}

emu16_status calls_dispatch(kernel *k)
{
    _Alignas(max_align_t) uint8_t frame[MAX_FRAME_SIZE];
    kernel_call call = {.k = k, .registers = cpu_registers(k->cpu), .frame = frame};
    uint16_t start = call.registers->ip - INT_SIZE;
    size_t index = stub_index(start);
    if (state_of(k)->retired != 0)
        loader_forget_retired(k);
    if (start == RESUME_GATE) {
        if (call_resume(&call))
            run_service(&call);
    } else if (index < k->services.count && k->host_imports.count == 0) {
        serve(&call, index);
    } else {
        serve_import(&call, index);
    }
    if (call.status != EMU16_OK && !call.is_diverted)
        calls_take_back(k, call.status);
    return call.status;
}
