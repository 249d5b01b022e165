/*
 * Ctrl-Break and critical errors. Each puts the DOS call off and enters the program's handler from
 * code in the ROM, whose INT 21h brings the handler's answer back here.
 */
#include "os/dos/bios.h"
#include "os/services/console.h"

#define BIOS_BREAK_FLAG 0x71U
#define LAST_CHARACTER_FUNCTION 0x0CU
#define FAILED_BY_HANDLER 0x53U
#define BREAK_EXIT_CODE 130U /* what a host shell gives for Ctrl-C */

/*
 * push 0; clc; int 23h; int 21h
 * The zero on the stack shows afterwards whether the handler has left the flags there.
 */
static const uint8_t break_routine[] = {0x6A, 0x00, 0xF8, 0xCD, 0x23, 0xCD, 0x21};
/* int 24h; int 21h */
static const uint8_t critical_routine[] = {0xCD, 0x24, 0xCD, 0x21};

/* The answers of a critical error handler, and the ways to end that 4Dh tells of. */
enum {
    IGNORE,
    RETRY,
    ABORT
};
enum {
    ENDED_BY_BREAK = 1,
    ENDED_BY_ERROR
};

void breaks_set_up(emu16 *m)
{
    /* Each is the last of its chain, and has its attributes. The first also has a name. */
    static const char device[] = "\xFF\xFF\xFF\xFF\x00\x80\0\0\0\0PRN     ";
    static const char disk[] = "\xFF\xFF\xFF\xFF\x00\x08";
    low_write(m, in_rom(ROM_BREAK), break_routine, sizeof break_routine);
    low_write(m, in_rom(ROM_CRITICAL_ERROR), critical_routine, sizeof critical_routine);
    low_write(m, in_rom(ROM_DEVICE_HEADER), device, sizeof device - 1);
    low_write(m, in_rom(ROM_DISK_HEADER), disk, sizeof disk - 1);
}

static dos_error end_program(dos_services *dos, uint8_t way)
{
    dos->r.ax = BREAK_EXIT_CODE;
    const dos_error error = dos->functions[0x4C]->serve(dos);
    system_change(dos->m)->child_result = make_word(way, 0);
    return error;
}

dos_error serve_break_exit(dos_services *dos)
{
    return end_program(dos, ENDED_BY_BREAK);
}

static dos_error serve_error_exit(dos_services *dos)
{
    return end_program(dos, ENDED_BY_ERROR);
}

/* ---- Ctrl-Break ---- */

void breaks_press_key(emu16 *m)
{
    atomic_store(&machine_of(m)->is_break_pressed, true);
}

dos_error serve_break_key(dos_services *dos)
{
    system_change(dos->m)->is_break_pending = true;
    return DOS_OK;
}

emu16_status breaks_offer_key(emu16 *m)
{
    if (!atomic_load_explicit(&machine_of(m)->is_break_pressed, memory_order_relaxed) ||
        !(cpu_registers(machine_cpu(m))->flags & CPU_FLAG_INTERRUPT))
        return EMU16_OK;
    atomic_store(&machine_of(m)->is_break_pressed, false);
    low_write(m, in_bios(BIOS_BREAK_FLAG), &(uint8_t){0x80}, 1);
    if (bios_is_hooked(m, VECTOR_BREAK_KEY))
        return bios_enter_handler(m, VECTOR_BREAK_KEY);
    system_change(m)->is_break_pending = true;
    return EMU16_OK;
}

bool breaks_is_heeded(const dos_services *dos, const emu16_registers *r)
{
    const uint8_t function = high_byte(r->ax);
    if (function >= 0x01 && function <= LAST_CHARACTER_FUNCTION)
        return function != 0x06 && function != 0x07;
    return dos->saved->state.checks_break || ((function == 0x3F || function == 0x40) && r->bx <= 2);
}

emu16_status breaks_raise(emu16 *m)
{
    dos_services *dos = machine_of(m)->dos;
    dos_enter(dos);
    system_change(m)->is_break_pending = false;
    console_write(dos, SCREEN, "^C\r\n", 4);
    return dos->status != EMU16_OK ? dos->status : interrupt_enter_handler(m, in_rom(ROM_BREAK));
}

/* ---- Critical errors ---- */

emu16_status breaks_raise_critical_error(emu16 *m, bool is_device)
{
    enum {
        NOT_READY = 0x02,
        GENERAL_FAILURE = 0x0C,
        WRITING = 0x01,
        ANY_ANSWER = 0x38,
        IN_DATA_AREA = 0x06,
        OF_DEVICE = 0x80
    };
    emu16_registers *r = cpu_registers(machine_cpu(m));
    const uint16_t *stacked[] = {SAVED_REGISTERS(r)};
    emu16_status status = interrupt_enter_handler(m, in_rom(ROM_CRITICAL_ERROR));
    for (size_t i = COUNT_OF(stacked); i-- > 0 && status == EMU16_OK;)
        status = machine_push(m, *stacked[i]);
    const bool is_write = high_byte(r->ax) != 0x3F && high_byte(r->ax) != 0x3D;
    r->ax =
        make_word(ANY_ANSWER | (is_device ? OF_DEVICE : IN_DATA_AREA) | (is_write ? WRITING : 0),
                  machine_of(m)->dos->saved->state.drive);
    r->di = is_device ? NOT_READY : GENERAL_FAILURE;
    r->bp = ROM;
    r->si = is_device ? ROM_DEVICE_HEADER : ROM_DISK_HEADER;
    return status;
}

/* ---- The handlers' answers ---- */

static uint16_t pop(emu16 *m)
{
    emu16_registers *r = cpu_registers(machine_cpu(m));
    r->sp += 2;
    return low_read16(m, emu16_make_far(r->ss, (uint16_t)(r->sp - 2)));
}

static dos_error serve_ignored(dos_services *dos)
{
    dos->r.ax = high_byte(dos->r.ax) == 0x40 ? dos->r.cx : 0;
    return DOS_OK;
}

/* AX has the code that DOS 2 knew, and 59h tells the whole truth. */
static dos_error serve_failed(dos_services *dos)
{
    set_flag(dos, CPU_FLAG_CARRY, true);
    dos->r.ax = DOS_ACCESS_DENIED;
    return (dos_error)FAILED_BY_HANDLER;
}

bool breaks_take_answer(emu16 *m, const dos_function **instead)
{
    static const dos_function break_exit = {.serve = serve_break_exit};
    static const dos_function error_exit = {.serve = serve_error_exit};
    static const dos_function ignored = {.serve = serve_ignored, .reports = true};
    static const dos_function failed = {.serve = serve_failed};
    emu16_registers *r = cpu_registers(machine_cpu(m));
    const emu16_far here = code_pointer(r);
    if (here == in_rom(ROM_BREAK) + sizeof break_routine) {
        const bool was_far_return = pop(m) != 0;
        if (was_far_return)
            (void)pop(m);
        *instead = was_far_return && (r->flags & CPU_FLAG_CARRY) ? &break_exit : NULL;
        return true;
    }
    if (here != in_rom(ROM_CRITICAL_ERROR) + sizeof critical_routine)
        return false;
    const uint8_t answer = low_byte(r->ax);
    uint16_t *stacked[] = {SAVED_REGISTERS(r)};
    for (size_t i = 0; i < COUNT_OF(stacked); i++)
        *stacked[i] = pop(m);
    *instead = answer == RETRY    ? NULL
               : answer == ABORT  ? &error_exit
               : answer == IGNORE ? &ignored
                                  : &failed;
    return true;
}
