#include "os/services/call.h"

#include <stdio.h>
#include <string.h>

#include "base/bytes.h"

void dos_enter(dos_services *dos)
{
    dos->state = MACHINE_EDIT(dos->m, &dos->saved->state);
    dos->status = EMU16_OK;
    dos->uses_long_names = false;
    host_between_calls(dos->host);
}

/* Three characters, such as "4Ch", with the first in the lowest byte. */
static uint64_t in_hexadecimal(uint8_t number)
{
    static const uint8_t digits[] = "0123456789ABCDEF";
    return digits[number >> 4] | (uint64_t)digits[number & 15] << 8 | 'h' << 16;
}

/* Whether AH chooses among several functions of this interrupt. */
static bool has_functions(uint8_t vector)
{
    return vector >= 0x10 && vector != 0x11 && vector != 0x12 && vector != 0x20 &&
           (vector < 0x23 || vector > 0x29);
}

/* The name is built by hand, since printf would be most of the cost of a short call. */
static void name_call(dos_services *dos, uint8_t vector)
{

    const uint8_t function = high_byte(dos->r.ax);
    const uint64_t name = in_hexadecimal(vector) |
                          (has_functions(vector) ? ('/' | in_hexadecimal(function) << 8) << 24 : 0);
    _Static_assert(sizeof dos->name == sizeof name, "the name is built in one word");
    memcpy(dos->name, &name, sizeof name);
}

dos_error dos_unsupported(dos_services *dos)
{
    char service[48];
    (void)snprintf(service, sizeof service, "INT %s (AX=%04Xh)", dos->name, dos->r.ax);
    if (dos->status == EMU16_OK)
        dos->status = machine_unsupported(dos->m, service, dos->caller);
    return DOS_BAD_FUNCTION;
}

static dos_error run(dos_services *dos, uint8_t vector, const dos_function *function,
                     emu16_registers *r, emu16_far caller)
{
    dos_enter(dos);
    dos->r = *r;
    dos->caller = caller;
    name_call(dos, vector);
    dos->function = function;
    if (function == NULL)
        return dos_unsupported(dos);

    dos_error error = DOS_OK;
    if (function->serve != NULL)
        error = function->serve(dos);
    else
        function->perform(dos);
    host_between_calls(dos->host);
    if (dos->status != EMU16_OK)
        return error;
    if (error != DOS_OK && error != DOS_OTHERS_FAILURE)
        dos->state->last_error = (uint16_t)error;
    if (function->reports) {
        set_flag(dos, CPU_FLAG_CARRY, error != DOS_OK);
        if (error != DOS_OK)
            dos->r.ax = (uint16_t)error;
    }
    *r = dos->r;
    return error;
}

emu16_status dos_call(dos_services *dos, emu16_registers *r, emu16_far caller)
{
    run(dos, 0x21, dos->functions[high_byte(r->ax)], r, caller);
    return dos->status;
}

static void log_call(dos_services *dos, uint8_t vector, const emu16_registers *before,
                     uint16_t result, bool has_failed, emu16_far caller)
{
    emu16_service_call *entry = machine_next_log_entry(dos->m);
    *entry = (emu16_service_call){.result = result, .failed = has_failed, .caller = caller};
    memcpy(entry->name, dos->name, sizeof dos->name);
    dos_log_arguments(entry, vector, before);
    machine_log_service(dos->m);
}

emu16_status dos_run_logged(dos_services *dos, uint8_t vector, const dos_function *function,
                            emu16_far caller)
{
    emu16_registers *r = cpu_registers(machine_cpu(dos->m));
    const emu16_registers before = *r;
    const bool has_failed = run(dos, vector, function, r, caller) != DOS_OK;
    const emu16_status status = dos->status;
    if (status == EMU16_OK || status == EMU16_EXITED)
        log_call(dos, vector, &before, r->ax, has_failed, caller);
    return status;
}

emu16_status dos_serve(dos_services *dos, emu16_far caller)
{
    const uint8_t number = high_byte(cpu_registers(machine_cpu(dos->m))->ax);
    return dos_run_logged(dos, 0x21, dos->functions[number], caller);
}

bool dos_has_function(const dos_services *dos, uint8_t number)
{
    static const struct {
        uint8_t last;
        uint16_t version;
    } eras[] = {{0x58, 200}, {0x5D, 300}, {0x5F, 310}, {0x62, 300},
                {0x64, 320}, {0x68, 330}, {0x6C, 400}, {0x71, 700}};
    for (size_t i = 0; i < COUNT_OF(eras); i++)
        if (number <= eras[i].last)
            return dos->version >= eras[i].version;
    return true;
}

void dos_add_functions(dos_services *dos, const dos_function *table)
{
    for (; table->serve != NULL || table->perform != NULL; table++)
        if (dos_has_function(dos, table->number))
            dos->functions[table->number] = table;
}

dos_error serve_fixed_al(dos_services *dos)
{
    set_al(dos, dos->function->value);
    return DOS_OK;
}

dos_error serve_fixed_outcome(dos_services *dos)
{
    return (dos_error)dos->function->value;
}

dos_error dos_give_pointer(dos_services *dos, emu16_far pointer)
{
    dos->r.es = emu16_segment_of(pointer);
    dos->r.bx = emu16_offset_of(pointer);
    return DOS_OK;
}

void dos_fetch(dos_services *dos, emu16_far from, void *to, uint32_t size)
{
    if (dos->status == EMU16_OK && size > 0)
        dos->status = machine_read(dos->m, from, to, size);
    if (dos->status != EMU16_OK)
        memset(to, 0, size);
}

void dos_store(dos_services *dos, emu16_far to, const void *from, uint32_t size)
{
    if (dos->status == EMU16_OK && size > 0)
        dos->status = machine_write(dos->m, to, from, size);
}

/* In protected mode the whole buffer is one access, which faults if it passes the limit. */
static uint16_t size_in_segment(const dos_services *dos, emu16_far buffer, uint16_t size)
{
    const uint32_t room = 0x10000U - emu16_offset_of(buffer);
    return emu16_target_of(dos->m) == EMU16_TARGET_DOS && size > room ? (uint16_t)room : size;
}

static emu16_far next_64_kib(emu16_far buffer)
{
    return emu16_make_far((uint16_t)(emu16_segment_of(buffer) + 0x1000), 0);
}

void dos_fetch_linear(dos_services *dos, emu16_far from, void *to, uint16_t size)
{
    const uint16_t first = size_in_segment(dos, from, size);
    dos_fetch(dos, from, to, first);
    dos_fetch(dos, next_64_kib(from), (uint8_t *)to + first, (uint32_t)size - first);
}

void dos_store_linear(dos_services *dos, emu16_far to, const void *from, uint16_t size)
{
    const uint16_t first = size_in_segment(dos, to, size);
    dos_store(dos, to, from, first);
    dos_store(dos, next_64_kib(to), (const uint8_t *)from + first, (uint32_t)size - first);
}

uint32_t dos_fetch_number(dos_services *dos, emu16_far from, uint32_t size)
{
    uint8_t bytes[4] = {0};
    dos_fetch(dos, from, bytes, size);
    return load32(bytes);
}

void dos_store_number(dos_services *dos, emu16_far to, uint32_t value, uint32_t size)
{
    uint8_t bytes[4];
    store32(bytes, value);
    dos_store(dos, to, bytes, size);
}

void dos_fetch_text(dos_services *dos, emu16_far from, char text[DOS_TEXT_SIZE])
{
    if (dos->status == EMU16_OK)
        dos->status = machine_read_string(dos->m, from, text, DOS_TEXT_SIZE);
    if (dos->status != EMU16_OK)
        text[0] = '\0';
}

void dos_store_text(dos_services *dos, emu16_far to, const char *text)
{
    dos_store(dos, to, text, (uint32_t)strlen(text) + 1);
}

host_reply dos_ask(dos_services *dos, host_request request)
{
    host_reply reply;
    if (dos->status == EMU16_OK)
        dos->status = host_perform(dos->host, &request, &reply);
    if (dos->status != EMU16_OK)
        return (host_reply){.error = DOS_GENERAL_FAILURE};
    if (request.action == HOST_INPUT_READ)
        dos->input = reply.size != 0 ? INPUT_GIVEN : INPUT_ENDED;
    if (reply.error == DOS_GENERAL_FAILURE)
        dos->trouble = TROUBLE_DISK;
    if (request.action != HOST_INPUT_PEEK && request.action != HOST_CLOCK)
        dos->state->idle_polls = 0;
    return reply;
}

emu16_status interrupt_enter_handler(emu16 *m, emu16_far handler)
{
    emu16_registers *r = cpu_registers(machine_cpu(m));
    const uint16_t frame[] = {r->ip, r->cs, r->flags};
    const uint16_t top = (uint16_t)(r->sp - sizeof frame);
    const emu16_status status = machine_write(m, emu16_make_far(r->ss, top), frame, sizeof frame);
    if (status != EMU16_OK)
        return status;
    r->sp = top;
    r->flags &= (uint16_t) ~(CPU_FLAG_INTERRUPT | CPU_FLAG_TRAP);
    r->cs = emu16_segment_of(handler);
    r->ip = emu16_offset_of(handler);
    return EMU16_OK;
}
