#include "os/dos/bios.h"

#include "base/array.h"
#include "os/dos/process.h"
#include "os/services/clock.h"
#include "os/services/console.h"

/* Offsets in BIOS_DATA. */
enum {
    BIOS_EQUIPMENT = 0x10,
    BIOS_MEMORY = 0x13,
    BIOS_SHIFT_KEYS = 0x17,
    BIOS_TICKS = 0x6C
};

#define EQUIPMENT 0x0022U         /* a coprocessor and 80 columns in colour */
#define FIRST_UNUSED_VECTOR 0x40U /* but for the alarm and the second interrupt controller */
#define MODEL_AT 0xFCU
#define NO_SUCH_FUNCTION 0x86U
#define FAIL_THE_CALL 3U /* a critical error handler's answer */
#define TIMER_PORT 0x40U
#define VIDEO_STATUS_PORT 0x3DAU

void bios_update_ticks(dos_services *dos)
{
    low_write32(dos->m, in_bios(BIOS_TICKS), clock_ticks(dos));
}

/* Where CALL 5, the CP/M way into DOS, leads. The function's number is in CL. */
static void set_up_cpm_entry(emu16 *m)
{
    static const uint8_t entry[] = {
        0x55, 0x89, 0xE5, /* push bp; mov bp, sp */
        0xFF, 0x76, 0x06, /* push [bp+6]: the program's near return address */
        0x8F, 0x46, 0x02, /* pop [bp+2]: it replaces the one into the PSP */
        0x5D,             /* pop bp */
        0x80, 0xF9, 0x24, /* cmp cl, 24h: the last function that can be called so */
        0x77, 0x07,       /* ja refuse */
        0x88, 0xCC,       /* mov ah, cl */
        0xCD, 0x21,       /* int 21h */
        0xCA, 0x02, 0x00, /* retf 2 */
        0xB0, 0x00,       /* refuse: mov al, 0 */
        0xCA, 0x02, 0x00  /* retf 2 */
    };
    low_write(m, emu16_make_far(ROM, CPM_ENTRY), entry, sizeof entry);
}

/* Traps, hardware interrupts and hooks for programs, which on a PC lead to little but an IRET. */
static bool just_returns(uint8_t vector)
{
    static const struct {
        uint8_t first, last;
    } ranges[] = {{0x01, 0x05}, {0x08, 0x0F}, {0x1B, 0x1C}, {0x28, 0x28},
                  {0x2A, 0x2D}, {0x32, 0x33}, {0x4A, 0x4A}, {0x70, 0x77}};
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        if (vector >= ranges[i].first && vector <= ranges[i].last)
            return true;
    return false;
}

void bios_set_up(dos_services *dos, uint16_t memory_kib)
{
    emu16 *m = dos->m;
    for (unsigned vector = 0; vector < 256; vector++) {
        if (vector >= FIRST_UNUSED_VECTOR && !just_returns((uint8_t)vector))
            continue;
        const uint8_t stub[STUB_SIZE] = {0xCD, (uint8_t)vector, 0xCF};
        low_write(m, bios_stub((uint8_t)vector), stub, sizeof stub);
        low_write32(m, vector_place((uint8_t)vector), bios_first_vector((uint8_t)vector));
    }
    set_up_cpm_entry(m);
    low_write(m, emu16_make_far(ROM, 0xFFF5), "01/01/95", 8);
    low_write16(m, emu16_make_far(ROM, 0xFFFE), MODEL_AT);
    low_write16(m, in_bios(BIOS_EQUIPMENT), EQUIPMENT);
    low_write16(m, in_bios(BIOS_MEMORY), memory_kib);
    screen_set_up(m);
    bios_update_ticks(dos);
}

static dos_error serve_bios_word(dos_services *dos)
{
    dos->r.ax = low_read16(dos->m, in_bios((uint16_t)dos->function->value));
    return DOS_OK;
}

static dos_error serve_system(dos_services *dos)
{
    if (high_byte(dos->r.ax) == 0x87 && xms_move_for_bios(dos)) {
        dos->r.ax = low_byte(dos->r.ax);
        set_flag(dos, CPU_FLAG_CARRY, false);
        return DOS_OK;
    }
    const bool asks_extended_memory = high_byte(dos->r.ax) == 0x88;
    dos->r.ax = asks_extended_memory ? 0 : make_word(NO_SUCH_FUNCTION, low_byte(dos->r.ax));
    set_flag(dos, CPU_FLAG_CARRY, !asks_extended_memory);
    return asks_extended_memory ? DOS_OK : DOS_BAD_FUNCTION;
}

/* With the scan code of a US keyboard. */
static uint16_t key_word(char key)
{
    static const char plain[] =
        "\0331234567890-=\b\tqwertyuiop[]\r\377asdfghjkl;'`\377\\zxcvbnm,./";
    static const char shifted[] =
        "\377!@#$%^&*()_+\377\377QWERTYUIOP{}\377\377ASDFGHJKL:\"~\377|ZXCVBNM<>?";
    unsigned scan = key == ' ' ? 0x39 : 0;
    for (unsigned i = 0; scan == 0 && key > 0 && i + 1 < sizeof plain; i++)
        if (plain[i] == key || shifted[i] == key)
            scan = i + 1;
    return make_word(scan, (uint8_t)key);
}

static dos_error serve_keyboard(dos_services *dos)
{
    const uint8_t function = high_byte(dos->r.ax) & 0xEFU; /* the 101-key calls are the same */
    char key = 0;
    if (function == 0) {
        screen_flush(dos);
        dos->r.ax = key_word(console_take_key(dos));
    } else if (function == 1) {
        const bool ready = console_peek_key(dos, &key);
        set_flag(dos, CPU_FLAG_ZERO, !ready);
        if (ready)
            dos->r.ax = key_word(key);
    } else if (function == 2) {
        dos->r.ax = low_read16(dos->m, in_bios(BIOS_SHIFT_KEYS));
    } else {
        return dos_unsupported(dos);
    }
    return DOS_OK;
}

static uint16_t decimal_pair(int high, int low)
{
    return make_word((unsigned)(high / 10 * 16 + high % 10), (unsigned)(low / 10 * 16 + low % 10));
}

static dos_error serve_time(dos_services *dos)
{
    const uint8_t function = high_byte(dos->r.ax);
    if (function == 0) {
        bios_update_ticks(dos);
        dos->r.dx = low_read16(dos->m, in_bios(BIOS_TICKS));
        dos->r.cx = low_read16(dos->m, in_bios(BIOS_TICKS + 2));
        set_al(dos, 0);
    } else if (function == 1) {
        clock_set_ticks(dos, (uint32_t)dos->r.cx << 16 | dos->r.dx);
        bios_update_ticks(dos);
    } else if (function == 2) {
        const struct tm now = clock_calendar(dos);
        dos->r.cx = decimal_pair(now.tm_hour, now.tm_min);
        dos->r.dx = decimal_pair(now.tm_sec, 0);
    } else if (function == 4) {
        const struct tm now = clock_calendar(dos);
        dos->r.cx = decimal_pair(19 + now.tm_year / 100, now.tm_year % 100);
        dos->r.dx = decimal_pair(now.tm_mon + 1, now.tm_mday);
    } else {
        return dos_unsupported(dos);
    }
    return DOS_OK;
}

const dos_function *bios_function(uint8_t vector)
{
    static const dos_function functions[] = {{0x10, .serve = serve_video},
                                             {0x11, serve_bios_word, .value = BIOS_EQUIPMENT},
                                             {0x12, serve_bios_word, .value = BIOS_MEMORY},
                                             {0x15, .serve = serve_system},
                                             {0x16, .serve = serve_keyboard},
                                             {0x1A, serve_time, .reports = true},
                                             {0x20, .serve = serve_old_exit},
                                             {0x24, serve_fixed_al, .value = FAIL_THE_CALL},
                                             {0x27, .serve = serve_old_stay_resident},
                                             {0x29, .serve = serve_teletype},
                                             {0x2F, .serve = serve_multiplex},
                                             {VECTOR_EMS, .serve = serve_ems}};
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (functions[i].number == vector)
            return &functions[i];
    /* Unchanged registers are how a PC says that a driver, an extension or a handler is absent. */
    static const dos_function nothing = {.serve = serve_fixed_outcome, .value = DOS_OK};
    return just_returns(vector) ? &nothing : NULL;
}

/* ---- Ports ---- */

/* Counts down once a tick, and is read low byte first. */
static uint8_t read_timer(emu16 *m)
{
    system_state *state = system_change(m);
    const uint64_t into_tick = cpu_clock(machine_cpu(m)) % MACHINE_TICK_INSTRUCTIONS;
    if (!state->timer_high_next)
        state->timer_count = (uint16_t) ~(into_tick * 0x10000 / MACHINE_TICK_INSTRUCTIONS);
    state->timer_high_next = !state->timer_high_next;
    return state->timer_high_next ? low_byte(state->timer_count) : high_byte(state->timer_count);
}

static bool serve_port(emu16 *m, const cpu_port_access *access, uint8_t *value)
{
    /* The interrupt masks and the speaker keep what is written. */
    static const uint16_t latches[] = {0x21, 0xA1, 0x61};
    for (size_t i = 0; i < COUNT_OF(latches); i++) {
        if (access->port != latches[i])
            continue;
        if (access->is_write)
            system_change(m)->ports[i] = *value;
        *value = system_look(m)->ports[i];
        return true;
    }
    if (!access->is_write) {
        if (access->port != TIMER_PORT && access->port != VIDEO_STATUS_PORT)
            return false;
        *value = access->port == TIMER_PORT ? read_timer(m) : screen_read_status(m);
        return true;
    }
    /* Ends of interrupt, the timer, a delay, the x87's reset, and the cursor and colours. */
    static const uint16_t sinks[] = {0x20, 0xA0,  0x42,  0x43,  0x80, 0xF0,
                                     0xF1, 0x3D4, 0x3D5, 0x3D8, 0x3D9};
    for (size_t i = 0; i < COUNT_OF(sinks); i++)
        if (access->port == sinks[i])
            return true;
    return false;
}

bool bios_port(emu16 *m, const cpu_port_access *access)
{
    emu16_registers *r = cpu_registers(machine_cpu(m));
    uint8_t value = low_byte(r->ax);
    if (access->is_string || (access->size != 1 && !access->is_write) ||
        !serve_port(m, access, &value))
        return false;
    r->ax = make_word(high_byte(r->ax), value);
    r->ip += access->instruction_size;
    return true;
}
