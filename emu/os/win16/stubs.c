#include "os/win16/stubs.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/bytes.h"
#include "base/error.h"
#include "decode/opcodes.h"
#include "os/win16/blocks.h"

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

emu16_far calls_default_handler(uint8_t vector)
{
    return emu16_make_far(STUB_SELECTOR, vector * HANDLER_SIZE);
}

emu16_far calls_gate(gate which)
{
    return emu16_make_far(STUB_SELECTOR, (uint16_t)(FIRST_GATE + which * GATE_SIZE));
}

void service_prepare(service *row)
{
    call_layout *layout = &row->layout;
    *layout = (call_layout){0};
    for (const char *letter = row->signature; *letter != ':'; letter++, layout->count++) {
        const bool is_wide = *letter == 'd' || *letter == 'p';
        layout->wide |= (uint16_t)(is_wide << layout->count);
        layout->handles |= (uint16_t)((isupper((uint8_t)*letter) != 0) << layout->count);
        layout->size = (uint8_t)(layout->size + (is_wide ? 4 : 2));
    }
    layout->result = row->signature[layout->count + 1];
    memcpy(layout->logged_name, row->name, strnlen(row->name, sizeof layout->logged_name - 1));
}

typedef struct stub_code {
    uint8_t bytes[5];
} stub_code;

static stub_code code_for(const service *served)
{
    const unsigned popped = served == NULL || (served->traits & IS_CDECL) ? 0 : served->layout.size;
    return (stub_code){{OPCODE_INT, STUB_VECTOR, OPCODE_RETF_N, (uint8_t)popped, 0}};
}

void stub_write(kernel *k, size_t index, const service *served)
{
    const stub_code stub = code_for(served);
    emu16_address address =
        entry_of(k, STUB_SELECTOR)->store + emu16_offset_of(stub_address(index));
    if (memcmp(cpu_peek(k->cpu, address), &stub, sizeof stub) != 0)
        memcpy(cpu_poke(k->cpu, address, sizeof stub), &stub, sizeof stub);
}

static bool add_services(kernel *k, const service_group *group)
{
    for (const service *const *table = group->tables; *table != NULL; table++) {
        for (const service *row = *table; row->name != NULL; row++) {
            service copy = *row;
            copy.module = group->module;
            service_prepare(&copy);
            if (!ARRAY_PUSH(&k->services, copy))
                return false;
        }
    }
    return true;
}

emu16_status calls_start(kernel *k)
{
    for (size_t i = 0; service_groups[i].module != NULL; i++) {
        if (!add_services(k, &service_groups[i]))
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
    for (size_t i = 0; i < k->services.count; i++) {
        const stub_code stub = code_for(&k->services.items[i]);
        memcpy(code + emu16_offset_of(stub_address(i)), &stub, sizeof stub);
    }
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
    const emu16_registers *r = cpu_registers(k->cpu);
    const bool is_stack_in_use = r->ss == state->host_segment && emu16_call_pending(k->m);
    return calls_enter_hidden_at(
        k, name, argument,
        emu16_make_far(state->host_segment, is_stack_in_use ? r->sp : state->host_stack));
}

emu16_status calls_enter_hidden_at(kernel *k, const char *name, uint16_t argument, emu16_far stack)
{
    emu16_registers *r = cpu_registers(k->cpu);
    *r = (emu16_registers){.ss = emu16_segment_of(stack),
                           .sp = emu16_offset_of(stack),
                           .ds = emu16_segment_of(stack),
                           .flags = r->flags & (uint16_t)~CPU_FLAG_DIRECTION};
    registers_jump(r, calls_stub_named(k, name));
    /* It never returns, so its return address is null. */
    uint8_t frame[sizeof(emu16_far) + sizeof argument] = {0};
    store16(frame + sizeof(emu16_far), argument);
    r->sp -= (uint16_t)sizeof frame;
    return machine_write(k->m, stack_pointer(r), frame, sizeof frame);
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
    stub_write(k, k->services.count + count, NULL);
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
    if ((emu16_segment_of(address) | RING_3) != STUB_SELECTOR ||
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
