/* A guest that runs any bytes, asks for any service and scribbles on the system's structures. */
#include "base/array.h"
#include "fuzz/targets.h"
#include "os/win16/calls.h"

#define MAX_ACTIONS 60
#define REMEMBERED 8

typedef struct guest {
    emu16 *m;
    fuzz_input in;
    emu16_registers start;
    uint16_t words[REMEMBERED]; /* recent results, so that handles and segments get used again */
    unsigned next_word;
} guest;

static void remember(guest *g, uint16_t word)
{
    if (word != 0)
        g->words[g->next_word++ % REMEMBERED] = word;
}

static uint16_t take_word(guest *g)
{
    const uint32_t form = fuzz_take(&g->in, 1);
    if (form < 96)
        return g->words[form % REMEMBERED];
    if (form < 112)
        return (uint16_t)(g->words[form % REMEMBERED] - (form < 104 ? 1 : 8)); /* its MCB, say */
    if (form < 176)
        return (uint16_t)(form < 144 ? 0 : form - 148);
    return (uint16_t)fuzz_take(&g->in, form < 216 ? 1 : 2);
}

static emu16_far take_pointer(guest *g)
{
    const uint16_t segment = take_word(g);
    return emu16_make_far(segment, take_word(g));
}

static uint16_t take_segment(guest *g)
{
    const uint16_t segment = take_word(g);
    emu16_address address;
    return emu16_resolve(g->m, emu16_make_far(segment, 0), &address) ? segment : g->start.ds;
}

static void check_status(guest *g, emu16_status status)
{
    fuzz_require(status != EMU16_HOST_ERROR);
    if (status != EMU16_OK)
        fuzz_check_error(emu16_last_error(g->m));
}

/* Runs the code in place of main, with these registers and any others. */
static void run_code(guest *g, const uint8_t *code, size_t size, uint16_t ax, uint64_t count)
{
    emu16_registers registers = g->start;
    uint16_t *const others[] = {&registers.bx, &registers.cx, &registers.dx, &registers.si,
                                &registers.di};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        *others[i] = take_word(g);
    registers.ax = ax;
    registers.ds = take_segment(g);
    registers.es = take_segment(g);
    emu16_write(g->m, emu16_make_far(registers.cs, registers.ip), code, size);
    emu16_set_registers(g->m, &registers);
    check_status(g, emu16_step(g->m, count));
    registers = emu16_get_registers(g->m);
    remember(g, registers.ax);
    remember(g, registers.es);
}

static void run_any_bytes(guest *g)
{
    uint8_t code[24];
    for (size_t i = 0; i < sizeof code; i++)
        code[i] = (uint8_t)fuzz_take(&g->in, 1);
    run_code(g, code, sizeof code, take_word(g), 200);
}

static void interrupt(guest *g)
{
    static const uint8_t memory_functions[] = {0x48, 0x48, 0x49, 0x4A, 0x52, 0x58};
    const uint32_t form = fuzz_take(&g->in, 1);
    const uint8_t code[] = {0xCD, form < 224 ? 0x21 : (uint8_t)fuzz_take(&g->in, 1)};
    const uint32_t function =
        form < 96 ? memory_functions[form % sizeof memory_functions] : fuzz_take(&g->in, 1) % 0x70;
    run_code(g, code, sizeof code, (uint16_t)(function << 8 | (take_word(g) & 0xFF)), 1);
}

/* EMS, XMS, the long-name calls and the ports. */
static void use_hardware(guest *g)
{
    /* It asks INT 2Fh for the entry, keeping AX and BX, and enters it by a RETF. */
    static const uint8_t xms[] = {0x50, 0x53, 0xB8, 0x10, 0x43, 0xCD, 0x2F, 0x89,
                                  0xDF, 0x5B, 0x58, 0x0E, 0x0E, 0x06, 0x57, 0xCB};
    static const uint8_t ports[] = {0x20, 0x21, 0x40, 0x42, 0x43, 0x60,
                                    0x61, 0x64, 0x70, 0x71, 0x92};
    const uint32_t form = fuzz_take(&g->in, 1) % 8;
    const uint32_t function = fuzz_take(&g->in, 1);
    const uint16_t low = take_word(g) & 0xFF;
    if (form < 3)
        run_code(g, (const uint8_t[]){0xCD, 0x67}, 2, (uint16_t)((0x40 + function % 30) << 8 | low),
                 1);
    else if (form < 6)
        run_code(g, xms, sizeof xms, (uint16_t)((function & 0x80) << 8 | function % 0x13 << 8), 17);
    else if (form == 6)
        run_code(g, (const uint8_t[]){0xCD, 0x21}, 2, (uint16_t)(0x7100 | function), 1);
    else
        run_code(g,
                 (const uint8_t[]){function & 1 ? 0xE4 : 0xE6, ports[function / 2 % sizeof ports]},
                 2, low, 1);
    remember(g, emu16_get_registers(g->m).dx);
}

static void call_windows(guest *g)
{
    /* Half of the calls go to the first rows, which are those of the global and local heaps. */
    const kernel *k = machine_system_state(g->m);
    const size_t choice = fuzz_take(&g->in, 2);
    const service *function =
        &k->services.items[choice / 2 % (choice % 2 ? 64 : k->services.count)];
    emu16_argument arguments[EMU16_MAX_ARGUMENTS + 1] = {0};
    for (size_t i = 0; function->signature[i] != ':'; i++)
        arguments[i] =
            function->layout.wide >> i & 1 ? EMU16_U32(take_pointer(g)) : EMU16_U16(take_word(g));
    const emu16_result result = emu16_call_list(g->m, function->name, arguments);
    check_status(g, result.status);
    remember(g, result.u16);
    remember(g, emu16_segment_of(result.u32));
}

static void scribble(guest *g)
{
    const emu16_far to = take_pointer(g);
    const uint16_t word = take_word(g);
    emu16_write(g->m, to, &word, sizeof word);
}

static void use_heap(guest *g)
{
    const emu16_result result = emu16_call(g->m, "malloc", EMU16_U16(take_word(g)));
    check_status(g, result.status);
    remember(g, emu16_offset_of(result.pointer));
    remember(g, emu16_segment_of(result.pointer));
}

static bool run_guest(const uint8_t *bytes, size_t size, emu16_target target)
{
    guest g = {.in = {bytes, size}};
    const uint32_t mode = fuzz_take(&g.in, 1);
    const bool has_drivers = target == EMU16_TARGET_DOS && (mode & 0x10);
    const emu16_options options = {.heap = "fast",
                                   .target = target,
                                   .model = mode & 1 ? 's' : 'l',
                                   .real_mode = (mode & 6) == 0,
                                   .standard_mode = (mode & 6) == 0,
                                   .upper_memory = mode & 8,
                                   .ems_kib = has_drivers ? 256 : 0,
                                   .xms_kib = has_drivers ? 256 : 0,
                                   .dos_version = has_drivers ? 700 : 0,
                                   .check = (mode & 0xC0) == 0,
                                   .memory_kib = target == EMU16_TARGET_WIN16 ? 2048 : 0,
                                   .budget = 20000};
    g.m = emu16_create(&options, NULL);
    fuzz_require(g.m != NULL);
    if (target == EMU16_TARGET_WIN16 && (mode & 0x30) == 0)
        emu16_set_hostile(g.m, true);
    g.start = emu16_get_registers(g.m);
    remember(&g, g.start.ds);
    remember(&g, g.start.cs);

    void (*const actions[])(guest *) = {run_any_bytes, scribble,     scribble,     use_heap,
                                        interrupt,     call_windows, call_windows, call_windows};
    for (int i = 0; i < MAX_ACTIONS && g.in.size > 0; i++) {
        const uint32_t choice = fuzz_take(&g.in, 1) % COUNT_OF(actions);
        if (target != EMU16_TARGET_DOS || actions[choice] != call_windows)
            actions[choice](&g);
        else
            (has_drivers ? use_hardware : interrupt)(&g);
    }
    fuzz_inspect(g.m);
    emu16_destroy(g.m);
    return true;
}

bool fuzz_dos_guest(const uint8_t *bytes, size_t size)
{
    return run_guest(bytes, size, EMU16_TARGET_DOS);
}

bool fuzz_win16_guest(const uint8_t *bytes, size_t size)
{
    return run_guest(bytes, size, EMU16_TARGET_WIN16);
}
