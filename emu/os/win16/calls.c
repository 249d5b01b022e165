#include "os/win16/calls.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/bytes.h"
#include "base/error.h"
#include "os/win16/blocks.h"
#include "os/win16/callbacks.h"
#include "os/win16/loader.h"
#include "os/win16/objects.h"

/* The stubs' segment: default interrupt handlers, the gates, the services, the foreign imports. */
#define HANDLER_SIZE 4U
#define STUB_SIZE 8U
#define GATE_SIZE 16U
#define FIRST_GATE (256U * HANDLER_SIZE)
#define RESUME_GATE (FIRST_GATE + GATE_RESUME * GATE_SIZE)
#define FIRST_STUB (FIRST_GATE + GATE_COUNT * GATE_SIZE)

#define OPCODE_RETF_N 0xCAU
#define OPCODE_RETF 0xCBU
#define OPCODE_INT 0xCDU
#define OPCODE_IRET 0xCFU
#define OPCODE_NOP 0x90U

/* The value of a clobbered register. As a selector it faults, and as a number it stands out. */
#define SPOILED 0xBAD0U

/* push bp; push ax; mov bp, sp; the instruction on [bp]; pop ax; pop bp; retf */
#define X87_ON_AX(opcode, operand) 0x55, 0x50, 0x89, 0xE5, (opcode), (operand), 0, 0x58, 0x5D, 0xCB

static const uint8_t gates[GATE_COUNT][GATE_SIZE] = {
    [GATE_RESUME] = {OPCODE_INT, STUB_VECTOR},
    [GATE_DOS] = {OPCODE_INT, 0x21, OPCODE_RETF},
    [GATE_X87_RESET] = {0xDB, 0xE3, OPCODE_RETF},     /* fninit */
    [GATE_X87_SET_CONTROL] = {X87_ON_AX(0xD9, 0x6E)}, /* fldcw */
    [GATE_X87_GET_CONTROL] = {X87_ON_AX(0xD9, 0x7E)}, /* fnstcw */
    [GATE_X87_ROUND] = {0xD9, 0xFC, OPCODE_RETF},     /* frndint */
    /* The same with DX pushed too, around fistp dword. */
    [GATE_X87_POP_LONG] = {0x55, 0x52, 0x50, 0x89, 0xE5, 0xDB, 0x5E, 0, 0x58, 0x5A, 0x5D, 0xCB},
    /* push dx; xchg ax, dx; fnstsw ax; or ax, dx; pop dx */
    [GATE_X87_GET_STATUS] = {0x52, 0x92, 0xDF, 0xE0, 0x09, 0xD0, 0x5A, OPCODE_RETF},
    [GATE_X87_CLEAR_STATUS] = {0xDB, 0xE2, OPCODE_RETF}, /* fnclex */
    [GATE_X87_RETURN] = {0x1F, 0x07, 0x61, 0xCF}};       /* pop ds; pop es; popa; iret */

static emu16_far stub_address(size_t index)
{
    return emu16_make_far(STUB_SELECTOR, (uint16_t)(FIRST_STUB + index * STUB_SIZE));
}

/* Huge for an offset below the first stub. */
static size_t stub_index(uint16_t offset)
{
    return ((size_t)offset - FIRST_STUB) / STUB_SIZE;
}

emu16_far calls_default_handler(uint8_t vector)
{
    return emu16_make_far(STUB_SELECTOR, vector * HANDLER_SIZE);
}

emu16_far calls_gate(gate which)
{
    return emu16_make_far(STUB_SELECTOR, (uint16_t)(FIRST_GATE + which * GATE_SIZE));
}

static unsigned argument_width(char letter)
{
    return letter == 'd' || letter == 'p' ? 4 : 2;
}

/* The kinds of object that a letter of a signature stands for; none if it is no handle. */
static emu16_object_kinds handle_kinds(char letter)
{
    static const emu16_object_kinds kinds[128] = {
        ['A'] = KIND(ACCELERATORS), ['B'] = KIND(BRUSH),       ['D'] = KIND(DC),
        ['F'] = KIND(METAFILE),     ['G'] = EMU16_GDI_OBJECTS, ['I'] = KIND(ICON) | KIND(CURSOR),
        ['M'] = KIND(MENU),         ['P'] = KIND(PALETTE),     ['R'] = KIND(REGION),
        ['T'] = KIND(BITMAP),       ['W'] = KIND(WINDOW)};
    return kinds[letter & 0x7F];
}

static unsigned argument_bytes(const char *signature)
{
    unsigned bytes = 0;
    for (; *signature != ':'; signature++)
        bytes += argument_width(*signature);
    return bytes;
}

static unsigned popped_bytes(const service *served)
{
    return served->traits & IS_CDECL ? 0 : argument_bytes(served->signature);
}

static void write_stub(kernel *k, size_t index, unsigned popped)
{
    const uint8_t stub[] = {OPCODE_INT, STUB_VECTOR, OPCODE_RETF_N, (uint8_t)popped, 0};
    emu16_address address =
        entry_of(k, STUB_SELECTOR)->store + emu16_offset_of(stub_address(index));
    if (memcmp(cpu_peek(k->cpu, address), stub, sizeof stub) != 0)
        memcpy(cpu_poke(k->cpu, address, sizeof stub), stub, sizeof stub);
}

static bool add_services(kernel *k, const service_group *group)
{
    for (; group->module != NULL; group++) {
        for (const service *row = group->services; row->name != NULL; row++) {
            service copy = *row;
            copy.module = group->module;
            for (unsigned i = 0; copy.signature[i] != ':'; i++)
                copy.traits |= handle_kinds(copy.signature[i]) != 0 ? TAKES_HANDLES : 0;
            if (!ARRAY_PUSH(&k->services, copy))
                return false;
        }
    }
    return true;
}

emu16_status calls_start(kernel *k)
{
    for (size_t i = 0; service_groups[i] != NULL; i++) {
        if (!add_services(k, service_groups[i]))
            return error_no_memory(machine_error(k->m));
    }
    uint32_t size = emu16_offset_of(stub_address(k->services.count + MAX_FOREIGN_IMPORTS));
    block_request request = {
        .size = size, .kind = EMU16_SEGMENT_SYSTEM, .type = CPU_SEGMENT_CODE, .is_fixed = true};
    if (block_create(k, &request) != STUB_SELECTOR)
        return kernel_shortage(k, "Windows itself");

    uint8_t *code = block_bytes(k, STUB_SELECTOR);
    for (unsigned vector = 0; vector < 256; vector++) {
        const uint8_t handler[HANDLER_SIZE] = {OPCODE_INT, (uint8_t)vector, OPCODE_IRET,
                                               OPCODE_NOP};
        memcpy(code + vector * HANDLER_SIZE, handler, sizeof handler);
    }
    memcpy(code + FIRST_GATE, gates, sizeof gates);
    for (size_t i = 0; i < k->services.count; i++)
        write_stub(k, i, popped_bytes(&k->services.items[i]));
    return EMU16_OK;
}

/* ---- Finding stubs ---- */

emu16_far calls_find(const kernel *k, const char *module, const char *name, uint16_t ordinal)
{
    for (size_t i = 0; i < k->services.count; i++) {
        const service *candidate = &k->services.items[i];
        if (!(candidate->traits & IS_HIDDEN) &&
            (name ? strcasecmp(name, candidate->name) == 0 : ordinal == candidate->ordinal) &&
            (module == NULL || strcasecmp(module, candidate->module) == 0))
            return stub_address(i);
    }
    return 0;
}

emu16_far calls_stub_named(const kernel *k, const char *name)
{
    size_t index = 0;
    while (strcmp(k->services.items[index].name, name) != 0)
        index++;
    return stub_address(index);
}

const service *calls_service_at(const kernel *k, emu16_far address)
{
    const size_t index = stub_index(emu16_offset_of(address));
    return index < k->services.count && stub_address(index) == address ? &k->services.items[index]
                                                                       : NULL;
}

emu16_status calls_enter_hidden(kernel *k, const char *name, uint16_t argument)
{
    const kernel_state *state = state_of(k);
    emu16_registers *r = cpu_registers(k->cpu);
    bool is_stack_in_use = r->ss == state->host_segment && emu16_call_pending(k->m);
    *r = (emu16_registers){.ss = state->host_segment,
                           .sp = is_stack_in_use ? r->sp : state->host_stack,
                           .ds = state->host_segment,
                           .flags = r->flags & (uint16_t)~CPU_FLAG_DIRECTION};
    registers_jump(r, calls_stub_named(k, name));
    /* It never returns, so its return address is null. */
    uint8_t frame[sizeof(emu16_far) + sizeof argument] = {0};
    store16(frame + sizeof(emu16_far), argument);
    r->sp -= (uint16_t)sizeof frame;
    return machine_write(k->m, stack_top(r), frame, sizeof frame);
}

static bool is_same_import(const char *name, uint16_t ordinal, const char *other_name,
                           uint16_t other_ordinal)
{
    return (ordinal != 0 && ordinal == other_ordinal) ||
           (*name != '\0' && strcasecmp(name, other_name) == 0);
}

emu16_far calls_foreign_stub(kernel *k, const char *module, const char *name, uint16_t ordinal)
{
    foreign_import wanted = {.ordinal = name == NULL ? ordinal : ordinal_of_name(module, name)};
    (void)snprintf(wanted.module, sizeof wanted.module, "%s", module);
    const char *usual = ordinal_name(module, wanted.ordinal);
    (void)snprintf(wanted.name, sizeof wanted.name, "%s", usual ? usual : name ? name : "");

    size_t count = state_of(k)->import_count;
    for (size_t i = 0; i < count; i++) {
        const foreign_import *known = &k->imports.items[i];
        if (is_same_import(wanted.name, wanted.ordinal, known->name, known->ordinal) &&
            strcasecmp(wanted.module, known->module) == 0)
            return stub_address(k->services.count + i);
    }
    if (count == MAX_FOREIGN_IMPORTS) {
        machine_fail(k->m, EMU16_BAD_FILE, "more than %u different imports are unsupported",
                     MAX_FOREIGN_IMPORTS);
        return 0;
    }
    memcpy(RESERVED_EDIT(k, imports, count), &wanted, sizeof wanted);
    edit_state(k)->import_count++;
    write_stub(k, k->services.count + count, 0);
    return stub_address(k->services.count + count);
}

emu16_import *calls_host_import(const kernel *k, const char *module, const char *name,
                                uint16_t ordinal)
{
    for (size_t i = 0; i < k->host_imports.count; i++) {
        emu16_import *import = &k->host_imports.items[i];
        if (is_same_import(name, ordinal, import->name, import->ordinal) &&
            strcasecmp(module, import->module) == 0)
            return import;
    }
    return NULL;
}

bool calls_identify(const kernel *k, emu16_far address, foreign_import *import, emu16_far *start)
{
    size_t index = stub_index(emu16_offset_of(address));
    if ((emu16_segment_of(address) | 3U) != STUB_SELECTOR ||
        index >= k->services.count + state_of(k)->import_count)
        return false;
    *start = stub_address(index);
    if (index >= k->services.count) {
        *import = k->imports.items[index - k->services.count];
        return true;
    }
    import->ordinal = k->services.items[index].ordinal;
    (void)snprintf(import->module, sizeof import->module, "%s", k->services.items[index].module);
    (void)snprintf(import->name, sizeof import->name, "%s", k->services.items[index].name);
    return true;
}

/* ---- Serving a call ---- */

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

void registers_jump(emu16_registers *registers, emu16_far code)
{
    registers->cs = emu16_segment_of(code);
    registers->ip = emu16_offset_of(code);
}

static bool read_arguments(kernel_call *call)
{
    const service *served = call->service;
    uint8_t frame[sizeof(emu16_far) + sizeof call->arguments];
    unsigned size = sizeof(emu16_far) + argument_bytes(served->signature);
    if (!call_ok(call, machine_read(call->k->m, stack_top(call->registers), frame, size)))
        return false;
    call->caller = load32(frame);
    unsigned passed = 0;
    for (unsigned i = 0; served->signature[i] != ':'; i++) {
        unsigned width = argument_width(served->signature[i]);
        const uint8_t *at = served->traits & IS_CDECL ? frame + sizeof(emu16_far) + passed
                                                      : frame + size - passed - width;
        call->arguments[i] = width == 2 ? load16(at) : load32(at);
        passed += width;
    }
    return true;
}

static bool is_failure(uint16_t traits, char type, uint32_t result)
{
    return (traits & (result == 0 ? ZERO_FAILS : NONZERO_FAILS)) ||
           ((traits & SMALL_FAILS) && result < 32) ||
           ((traits & ONES_FAIL) && result == (type == 'w' ? UINT16_MAX : UINT32_MAX));
}

static void log_call(const kernel_call *call, uint32_t result, bool has_failed)
{
    emu16_service_call record = {.result = result, .failed = has_failed, .caller = call->caller};
    memcpy(record.name, call->service->name, strnlen(call->service->name, sizeof record.name - 1));
    memcpy(record.arguments, call->arguments, sizeof record.arguments);
    machine_log_service(call->k->m, &record);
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
    char type = strchr(call->service->signature, ':')[1];
    if (type == 'w')
        result = (uint16_t)result;
    if (traits & SPOILS)
        r->bx = r->cx = r->dx = SPOILED;
    if (type != '-')
        r->ax = (uint16_t)result;
    if (type == 'd' || type == 'p')
        r->dx = (uint16_t)(result >> 16);
    if (traits & ECHOES)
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

static bool are_handles_valid(kernel_call *call)
{
    const char *signature = call->service->signature;
    for (unsigned i = 0; signature[i] != ':'; i++) {
        const emu16_object_kinds kinds = handle_kinds(signature[i]);
        if (kinds != 0 && object_check(call, word_argument(call, i), kinds) == NULL)
            return false;
    }
    return true;
}

static void serve(kernel_call *call, size_t index)
{
    call->service = &call->k->services.items[index];
    if (!read_arguments(call))
        return;
    if ((call->service->traits & TAKES_HANDLES) && !are_handles_valid(call))
        finish(call, call->service->traits & ONES_FAIL ? UINT32_MAX : 0);
    else
        run_service(call);
}

static void serve_from_host(kernel_call *call, size_t index, const char *name, emu16_import import)
{
    char signature[EMU16_MAX_ARGUMENTS + sizeof ":d"];
    size_t count = 0;
    for (; count < EMU16_MAX_ARGUMENTS && import.parameters[count] != EMU16_ARGUMENT_END; count++)
        signature[count] = import.parameters[count] == EMU16_ARGUMENT_16 ? 'w' : 'd';
    memcpy(signature + count, ":d", sizeof ":d");
    const service hosted = {
        .name = name, .signature = signature, .traits = import.is_cdecl ? IS_CDECL : 0};

    call->service = &hosted;
    uint32_t result = 0;
    if (read_arguments(call) &&
        call_ok(call, import.function(call->k->m, import.context, call->arguments, &result))) {
        write_stub(call->k, index, popped_bytes(&hosted));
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
    else if (system_module_handle(import->module) == 0)
        (void)snprintf(name + length, sizeof name - length, ", whose DLL was not found,");
    uint8_t caller[sizeof(emu16_far)];
    if (call_ok(call, machine_read(call->k->m, stack_top(call->registers), caller, sizeof caller)))
        call_ok(call, machine_unsupported(call->k->m, name, load32(caller)));
}

static void report_stray(kernel_call *call)
{
    call_ok(call,
            machine_fail(call->k->m, EMU16_DAMAGED,
                         "the guest entered KERNEL by no entry point, or with a broken stack"));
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
    if (hosted != NULL && hosted->function != NULL) {
        if (import.name[0] == '\0' && hosted->name[0] == '\0')
            (void)snprintf(import.name, sizeof import.name, "%s.%u", hosted->module,
                           import.ordinal);
        serve_from_host(call, index, import.name[0] ? import.name : hosted->name, *hosted);
    } else if (index < k->services.count) {
        write_stub(k, index, popped_bytes(&k->services.items[index]));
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
        machine_error(k->m)->fault.instruction = emu16_make_far(r->cs, r->ip);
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
