/* Booting DOS, and passing each interrupt to the guest's handler or to a service. */
#include "os/dos/dos.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/bytes.h"
#include "base/error.h"
#include "decode/opcodes.h"
#include "os/dos/arena.h"
#include "os/dos/bios.h"
#include "os/dos/process.h"
#include "os/shell/shell.h"

#define LEAST_KIB 16U
#define MOST_KIB 736U /* up to the colour text screen */
#define FRAME_SIZE 6U /* IP, CS and the flags */

/* ---- The INT 21h functions that only real mode has ---- */

static void serve_set_vector(dos_services *dos)
{
    low_write32(dos->m, vector_place(low_byte(dos->r.ax)), ds_dx(dos));
}

static dos_error serve_get_vector(dos_services *dos)
{
    if (low_byte(dos->r.ax) == VECTOR_EMS && !has_ems(dos->m))
        dos->state->missed_drivers |= DRIVER_EMS;
    return dos_give_pointer(dos, low_read32(dos->m, vector_place(low_byte(dos->r.ax))));
}

static dos_error serve_data_pointer(dos_services *dos)
{
    return dos_give_pointer(dos, emu16_make_far(DOS_DATA, (uint16_t)dos->function->value));
}

static const dos_function vector_functions[] = {{0x25, .perform = serve_set_vector},
                                                {0x34, serve_data_pointer, .value = DATA_IN_DOS},
                                                {0x35, .serve = serve_get_vector},
                                                {0x52, serve_data_pointer, .value = DATA_LISTS},
                                                {0}};

/* ---- Booting ---- */

/* The table is a length word, followed by the capital of each character from `first` on. */
static emu16_far write_case_table(emu16 *m, uint16_t offset, unsigned first)
{
    uint8_t table[2 + 256];
    const uint16_t length = (uint16_t)(256 - first);
    store16(table, length);
    for (unsigned i = 0; i < length; i++)
        table[2 + i] = (uint8_t)text_upper((char)(first + i));
    low_write(m, emu16_make_far(DOS_DATA, offset), table, 2U + length);
    return emu16_make_far(DOS_DATA, offset);
}

static void write_national_tables(dos_services *dos)
{
    dos->case_map = in_rom(ROM_CASE_MAP);
    /* push ds; push bx; push DOS_DATA; pop ds; mov bx, table; xlat; pop bx; pop ds; retf */
    uint8_t routine[] = {0x1E, 0x53, 0x6A, DOS_DATA, 0x1F, 0xBB, 0, 0, 0xD7, 0x5B, 0x1F, 0xCB};
    store16(routine + 6, DATA_COLLATION + 2);
    /* It leaves ASCII alone: cmp al, 80h; jb to the retf */
    const uint8_t guard[] = {0x3C, 0x80, 0x72, sizeof routine - 1};
    low_write(dos->m, dos->case_map, guard, sizeof guard);
    low_write(dos->m, emu16_far_add(dos->case_map, sizeof guard), routine, sizeof routine);
    dos->tables[TABLE_CAPITALS] = write_case_table(dos->m, DATA_CAPITALS, 0x80);
    dos->tables[TABLE_FILE_CAPITALS] = dos->tables[TABLE_CAPITALS];
    dos->tables[TABLE_COLLATION] = write_case_table(dos->m, DATA_COLLATION, 0);
    dos->tables[TABLE_LEAD_BYTES] = emu16_make_far(DOS_DATA, DATA_LEAD_BYTES);
}

/* emu16 keeps DOS's internal lists on the host, so a program that walks them finds them empty. */
static void write_lists(emu16 *m)
{
    /* The heads of the lists of drives, open files, current folders, FCBs and devices. */
    static const uint16_t heads[] = {0x00, 0x04, 0x16, 0x1A, 0x22};
    for (size_t i = 0; i < COUNT_OF(heads); i++)
        low_write32(m, emu16_make_far(DOS_DATA, DATA_LISTS + heads[i]), UINT32_MAX);
    low_write(m, emu16_make_far(DOS_DATA, DATA_NUL_NAME), "NUL     ", 8);
    const uint16_t link = system_look(m)->upper_link;
    low_write16(m, emu16_make_far(DOS_DATA, DATA_UPPER_LINK), link != 0 ? link : 0xFFFF);
}

static emu16_status boot(emu16 *m, const emu16_options *options, void **state)
{
    const uint32_t kib = options->memory_kib != 0 ? options->memory_kib : MACHINE_DOS_KIB;
    if (kib < LEAST_KIB || kib > MOST_KIB)
        return machine_fail(m, EMU16_BAD_ARGUMENT, "DOS can have %u to %u KiB of memory, not %u",
                            LEAST_KIB, MOST_KIB, kib);
    dos_machine *machine = *state = calloc(1, sizeof *machine);
    if (machine == NULL)
        return error_no_memory(machine_error(m));
    machine->state = machine_reserve(m, sizeof *machine->state);
    machine->dos = dos_services_create(m, options);
    if (machine->state == NULL || machine->dos == NULL)
        return machine_error(m)->code;
    dos_add_functions(machine->dos, vector_functions);
    dos_add_functions(machine->dos, arena_functions);
    dos_add_functions(machine->dos, process_functions);
    bios_set_up(machine->dos, (uint16_t)kib);
    if (drivers_set_up(machine->dos, options) != EMU16_OK)
        return machine_error(m)->code;
    const uint16_t upper_end = has_ems(m) ? CPU_FRAME_START / 16 : ROM;
    arena_set_up(m, (uint16_t)(kib * 64), options->upper_memory ? upper_end : 0);
    write_lists(m);
    write_national_tables(machine->dos);
    process_set_up(machine->dos);
    return machine->dos->status != EMU16_OK ? machine->dos->status : shell_set_up(machine->dos);
}

static emu16_status load(emu16 *m, const machine_program *program, const char *const *arguments,
                         bool *is_library)
{
    *is_library = false;
    return process_load(machine_of(m)->dos, program, arguments);
}

static void restored(emu16 *m)
{
    dos_services_restored(machine_of(m)->dos);
}

/* 48h then keeps clear of the latest frees, so that a stale pointer still leads to free memory. */
static void delay_reuse(emu16 *m, bool on)
{
    machine_of(m)->delays_reuse = on;
}

/* ---- Interrupts ---- */

/* A handler has passed the call on. Returning first lets the service see the true caller. */
static emu16_status leave_stub(emu16 *m)
{
    emu16_registers *r = cpu_registers(machine_cpu(m));
    uint8_t frame[FRAME_SIZE];
    const emu16_status status = machine_read(m, stack_pointer(r), frame, sizeof frame);
    if (status != EMU16_OK)
        return status;
    r->sp += sizeof frame;
    r->ip = load16(frame);
    r->cs = load16(frame + 2);
    r->flags = load16(frame + 4);
    return EMU16_OK;
}

/* Keeps drawn text in order with what DOS is about to write or wait for. */
static emu16_status flush_screen(emu16 *m)
{
    dos_services *dos = machine_of(m)->dos;
    dos_enter(dos);
    screen_flush(dos);
    return dos->status;
}

static emu16_status serve(emu16 *m, uint8_t vector, const dos_function *function)
{
    dos_machine *machine = machine_of(m);
    dos_services *dos = machine->dos;
    emu16_registers *r = cpu_registers(machine_cpu(m));
    const emu16_registers before = *r;
    if (machine->state->is_break_pending && vector == VECTOR_DOS && breaks_is_heeded(dos, r))
        return breaks_raise(m);
    dos->input = INPUT_UNTOUCHED;
    dos->trouble = TROUBLE_NONE;
    const emu16_status status = dos_run_logged(dos, vector, function, code_pointer(r));
    if (machine->chain_has_changed)
        dos_blocks_note_change(m, 0);
    if (dos->trouble != TROUBLE_NONE && vector == VECTOR_DOS &&
        (dos->trouble == TROUBLE_BREAK || bios_is_hooked(m, VECTOR_CRITICAL_ERROR))) {
        *r = before;
        return dos->trouble == TROUBLE_BREAK
                   ? breaks_raise(m)
                   : breaks_raise_critical_error(m, dos->trouble == TROUBLE_DEVICE);
    }
    if (status != EMU16_OK)
        return status;
    waits_note_service(dos, vector, &before);
    return dos->status;
}

static emu16_status interrupt(emu16 *m, uint8_t vector)
{
    const emu16_registers *r = cpu_registers(machine_cpu(m));
    emu16_status status = EMU16_OK;
    /* An AT's x87 raises IRQ 13, which the BIOS passes on as the NMI that an XT's raises. */
    if (cpu_x87_interrupted(machine_cpu(m)) && bios_is_hooked(m, VECTOR_X87))
        return bios_enter_handler(m, VECTOR_X87);
    const dos_function *special =
        r->cs == EMS_SEGMENT ? drivers_function_at(code_pointer(r)) : NULL;
    if (special != NULL)
        return serve(m, vector, special);
    if (code_pointer(r) == emu16_far_add(bios_stub(vector), INT_SIZE) ||
        (r->cs == ROM && breaks_take_answer(m, &special)))
        status = leave_stub(m);
    else if (bios_is_hooked(m, vector))
        return bios_enter_handler(m, vector);
    if (status != EMU16_OK)
        return status;
    if (special != NULL)
        return serve(m, vector, special);
    if (vector == VECTOR_X87)
        return bios_is_hooked(m, VECTOR_NMI) ? bios_enter_handler(m, VECTOR_NMI) : EMU16_OK;
    if (vector == VECTOR_TIMER)
        return timer_serve_interrupt(m);
    if (vector == VECTOR_DOS && system_look(m)->screen.is_drawn_on)
        status = flush_screen(m);
    if (status != EMU16_OK)
        return status;
    return serve(m, vector,
                 vector == VECTOR_DOS ? machine_of(m)->dos->functions[high_byte(r->ax)]
                                      : bios_function(vector));
}

/* The higher numbers are hardware interrupts on a PC, whose handlers expect no fault. */
static bool exception(emu16 *m, uint8_t vector)
{
    return vector <= VECTOR_INVALID_OPCODE && bios_is_hooked(m, vector) &&
           bios_enter_handler(m, vector) == EMU16_OK;
}

const machine_system dos_system = {.boot = boot,
                                   .destroy = free,
                                   .load = load,
                                   .interrupt = interrupt,
                                   .exception = exception,
                                   .port = ports_serve,
                                   .tick = timer_on_alarm,
                                   .press_break = breaks_press_key,
                                   .restored = restored,
                                   .each_segment = drivers_each_segment,
                                   .missing_memory = drivers_missing_memory,
                                   .holdings = arena_holdings,
                                   .reset_peaks = arena_reset_peaks,
                                   .space = &dos_space,
                                   .room = dos_blocks_room,
                                   .delay_reuse = delay_reuse,
                                   .announce_blocks = dos_blocks_announce,
                                   .each_root = drivers_each_root,
                                   .symbol_at = drivers_symbol_at};
