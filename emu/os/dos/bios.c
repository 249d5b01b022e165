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
    BIOS_KEY_BUFFER = 0x1A, /* its head and its tail */
    BIOS_WAIT_FLAG = 0xA0
};

#define EQUIPMENT 0x0022U         /* a coprocessor and 80 columns in colour */
#define FIRST_UNUSED_VECTOR 0x40U /* but for the alarm and the second interrupt controller */
#define MODEL_AT 0xFCU
#define NO_SUCH_FUNCTION 0x86U
#define FAIL_THE_CALL 3U /* a critical error handler's answer */
#define EMPTY_KEY_BUFFER 0x001E001EU

void bios_update_ticks(dos_services *dos)
{
    if (timer_has_usual_rate(dos->m))
        low_write32(dos->m, in_bios(BIOS_TICKS), clock_ticks(dos));
}

bool bios_is_hooked(emu16 *m, uint8_t vector)
{
    const emu16_far handler = low_read32(m, vector_place(vector));
    return handler != bios_first_vector(vector) && handler != 0;
}

emu16_status bios_enter_handler(emu16 *m, uint8_t vector)
{
    return interrupt_enter_handler(m, low_read32(m, vector_place(vector)));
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
    low_write(m, in_rom(ROM_CPM_ENTRY), entry, sizeof entry);
}

/* As in a real BIOS, interrupts go on during the wait, and a flag in its data ends it. */
static void set_up_wait_routine(emu16 *m)
{
    static const uint8_t routine[] = {
        0x1E, 0x6A, BIOS_DATA,      0x1F, 0xFB, /* push ds; push BIOS_DATA; pop ds; sti */
        0xF4,                                   /* again: hlt */
        0xF6, 0x06, BIOS_WAIT_FLAG, 0x00, 0x80, /* test byte [BIOS_WAIT_FLAG], 80h */
        0x74, 0xF8,                             /* jz again */
        0x1F, 0xCF                              /* pop ds; iret */
    };
    low_write(m, in_rom(ROM_WAIT), routine, sizeof routine);
}

/* Traps, hardware interrupts and hooks for programs, which on a PC lead to little but an IRET. */
static bool just_returns(uint8_t vector)
{
    static const struct {
        uint8_t first, last;
    } ranges[] = {{0x01, 0x05}, {0x08, 0x0F}, {0x1C, 0x1C}, {0x28, 0x28},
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
    set_up_wait_routine(m);
    breaks_set_up(m);
    timer_set_up(m);
    low_write32(m, in_bios(BIOS_KEY_BUFFER), EMPTY_KEY_BUFFER);
    low_write(m, in_rom(ROM_DATE), "01/01/95", 8);
    low_write16(m, in_rom(ROM_MODEL), MODEL_AT);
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

static void start_wait(dos_services *dos)
{
    const uint16_t frame[] = {dos->r.ip, dos->r.cs, dos->r.flags};
    low_write(dos->m, in_bios(BIOS_WAIT_FLAG), "", 1);
    timer_set_event(dos->m, in_bios(BIOS_WAIT_FLAG), make_dword(dos->r.cx, dos->r.dx));
    dos->r.sp -= (uint16_t)sizeof frame;
    dos_store(dos, stack_pointer(&dos->r), frame, sizeof frame);
    dos->r.cs = ROM;
    dos->r.ip = ROM_WAIT;
}

static dos_error serve_system(dos_services *dos)
{
    emu16 *m = dos->m;
    const uint8_t function = high_byte(dos->r.ax);
    const uint8_t detail = low_byte(dos->r.ax);
    dos->r.ax = detail;
    set_flag(dos, CPU_FLAG_CARRY, false);
    if (function == 0x86) {
        start_wait(dos);
    } else if (function == 0x83) {
        timer_set_event(m, detail == 0 ? es_bx(dos) : 0, make_dword(dos->r.cx, dos->r.dx));
    } else if (function == 0x88) {
        dos->r.ax = 0; /* XMS has taken all extended memory, if there is any */
    } else if (function == 0x24 && detail <= 2 && has_xms(m)) {
        a20_switch(m, detail == 2 ? a20_is_on(m) : detail == 1);
        dos->r.ax = a20_is_on(m);
    } else if (function != 0x87 || !xms_move_for_bios(dos)) {
        dos->r.ax = make_word(NO_SUCH_FUNCTION, detail);
        set_flag(dos, CPU_FLAG_CARRY, true);
        return DOS_OTHERS_FAILURE;
    }
    return DOS_OK;
}

uint16_t bios_key_word(char key)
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
    const uint8_t function = keyboard_function(dos->r.ax);
    char key = 0;
    if (function == 0) {
        screen_flush(dos);
        dos->r.ax = bios_key_word(console_take_key(dos));
    } else if (function == 1) {
        const bool ready = console_peek_key(dos, &key);
        set_flag(dos, CPU_FLAG_ZERO, !ready);
        if (ready)
            dos->r.ax = bios_key_word(key);
    } else if (function == 2) {
        dos->r.ax = low_read16(dos->m, in_bios(BIOS_SHIFT_KEYS));
    } else if (function == 5) {
        /* A key put into the buffer would be lost. A BIOS ignores what else programs ask. */
        return dos_unsupported(dos);
    }
    return DOS_OK;
}

uint8_t bios_bcd(int number)
{
    return (uint8_t)(number / 10 * 16 + number % 10);
}

static uint16_t bcd_pair(int high, int low)
{
    return make_word(bios_bcd(high), bios_bcd(low));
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
        clock_set_ticks(dos, make_dword(dos->r.cx, dos->r.dx));
        low_write32(dos->m, in_bios(BIOS_TICKS), clock_ticks(dos));
    } else if (function == 2) {
        const struct tm now = clock_calendar(dos);
        dos->r.cx = bcd_pair(now.tm_hour, now.tm_min);
        dos->r.dx = bcd_pair(now.tm_sec, 0);
    } else if (function == 4) {
        const struct tm now = clock_calendar(dos);
        dos->r.cx = bcd_pair(19 + now.tm_year / 100, now.tm_year % 100);
        dos->r.dx = bcd_pair(now.tm_mon + 1, now.tm_mday);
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
                                             {0x1B, .serve = serve_break_key},
                                             {0x20, .serve = serve_old_exit},
                                             {0x23, .serve = serve_break_exit},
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
