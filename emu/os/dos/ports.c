/* The ports of an AT with a CGA, and with no serial port, printer or disk controller. */
#include "os/dos/bios.h"
#include "os/services/clock.h"
#include "os/services/console.h"

#define NO_DEVICE 0xFFU
#define A20_BIT 0x02U
#define GRAPHICS_BIT 0x02U
#define REFRESH_BIT 0x10U
#define KEY_RELEASED 0x80U
#define CMOS_CENTURY 0x32U

/* Commands to the keyboard controller, and answers from port 60h. */
enum {
    READ_SETTINGS = 0x20,
    WRITE_SETTINGS = 0x60,
    SELF_TEST = 0xAA,
    READ_OUTPUT_PORT = 0xD0,
    WRITE_OUTPUT_PORT = 0xD1,
    DISABLE_A20 = 0xDD,
    ENABLE_A20 = 0xDF,
    RESET_CPU = 0xFE
};
enum {
    USUAL_SETTINGS = 0x45,
    TEST_PASSED = 0x55,
    USUAL_OUTPUTS = 0xDD,
    ACKNOWLEDGE = 0xFA
};

/* A program that only glances at port 60h must not take a key from the input. */
#define POLLS_BEFORE_KEY 64U

/* What a program sends to these would be lost, or what it waits for would never come. */
static bool is_unsupported(uint16_t port, bool is_write, uint8_t value)
{
    static const uint16_t data_ports[] = {0x278, 0x2E8, 0x2F8, 0x378, 0x3BC, 0x3E8, 0x3F8};
    for (size_t i = 0; is_write && i < COUNT_OF(data_ports); i++) {
        if (port == data_ports[i])
            return true;
    }
    return (port >= 0x1F0 && port <= 0x1F7) || port == 0x3F4 || port == 0x3F5 ||
           (is_write && port == 0x3D8 && (value & GRAPHICS_BIT)) ||
           (is_write && port == 0x64 && value == RESET_CPU);
}

/* ---- The two 8259s ---- */

/* Bits of the initialisation command words (ICW) and the operation command words (OCW). */
enum {
    ICW1 = 0x10,
    ICW1_NEEDS_ICW4 = 0x01,
    ICW1_SINGLE = 0x02,
    ICW4_FIXED_BITS = 0xE1,
    ICW4_8086 = 0x01,
    ICW4_AUTO_EOI = 0x02,
    OCW2_EOI = 0x20,
    OCW2_SPECIFIC = 0x40,
    OCW2_LEVEL = 0x07,
    OCW3 = 0x08,
    OCW3_READ = 0x02,
    OCW3_IN_SERVICE = 0x01
};

static void write_command(interrupt_controller *controller, uint8_t value)
{
    if (value & ICW1) {
        const int words = 1 + !(value & ICW1_SINGLE) + (value & ICW1_NEEDS_ICW4);
        *controller = (interrupt_controller){.set_up_words = (uint8_t)words};
    } else if (value & OCW3) {
        if (value & OCW3_READ)
            controller->shows_in_service = value & OCW3_IN_SERVICE;
    } else if ((value & OCW2_EOI) && (!(value & OCW2_SPECIFIC) || (value & OCW2_LEVEL) == 0)) {
        controller->in_service = 0; /* IRQ 0 is the only interrupt that there is */
    }
}

static void write_mask(interrupt_controller *controller, uint8_t value)
{
    if (controller->set_up_words == 0)
        controller->mask = value;
    else if (--controller->set_up_words == 0)
        controller->has_auto_eoi =
            (value & ICW4_FIXED_BITS) == ICW4_8086 && (value & ICW4_AUTO_EOI);
}

/* ---- The keyboard and its controller ---- */

static void reply(port_state *ports, uint8_t value)
{
    ports->keyboard_data = value;
    ports->has_keyboard_reply = true;
}

static void write_keyboard_command(emu16 *m, port_state *ports, uint8_t value)
{
    ports->keyboard_command = value;
    if (value == READ_OUTPUT_PORT)
        reply(ports, USUAL_OUTPUTS | (a20_is_on(m) ? A20_BIT : 0));
    else if (value == DISABLE_A20 || value == ENABLE_A20)
        a20_switch(m, value == ENABLE_A20);
    else if (value == SELF_TEST)
        reply(ports, TEST_PASSED);
    else if (value == READ_SETTINGS)
        reply(ports, USUAL_SETTINGS);
}

static void write_keyboard_data(emu16 *m, port_state *ports, uint8_t value)
{
    if (ports->keyboard_command == WRITE_OUTPUT_PORT)
        a20_switch(m, value & A20_BIT);
    else if (ports->keyboard_command != WRITE_SETTINGS)
        reply(ports, ACKNOWLEDGE);
    ports->keyboard_command = 0;
}

/* For a program that keeps polling, each key of the input is pressed and then released. */
static void poll_keyboard(dos_services *dos, port_state *ports)
{
    char key = 0;
    if (ports->has_keyboard_reply)
        return;
    if (system_look(dos->m)->waits.polls < POLLS_BEFORE_KEY) {
        waits_note_poll(dos, POLL_PORT);
    } else if (ports->is_key_down || console_peek_key(dos, &key)) {
        ports->is_key_down = !ports->is_key_down;
        reply(ports, ports->is_key_down ? high_byte(bios_key_word(console_take_key(dos)))
                                        : ports->keyboard_data | KEY_RELEASED);
    } else {
        waits_note_poll(dos, POLL_KEY);
    }
}

static uint8_t read_cmos(dos_services *dos, uint8_t index)
{
    const struct tm now = clock_calendar(dos);
    const int fields[] = {now.tm_sec,      0,
                          now.tm_min,      0,
                          now.tm_hour,     0,
                          now.tm_wday + 1, now.tm_mday,
                          now.tm_mon + 1,  now.tm_year % 100};
    static const uint8_t status[] = {0x26, 0x02, 0x00, 0x80}; /* in BCD, by 24 hours, and valid */
    waits_note_poll(dos, POLL_CLOCK);
    if (index < COUNT_OF(fields) || index == CMOS_CENTURY)
        return bios_bcd(index == CMOS_CENTURY ? 19 + now.tm_year / 100 : fields[index]);
    return index - COUNT_OF(fields) < sizeof status ? status[index - COUNT_OF(fields)] : 0;
}

/* ---- Each port ---- */

static uint8_t read_port(dos_services *dos, port_state *ports, uint16_t port)
{
    emu16 *m = dos->m;
    const interrupt_controller *controller = &ports->controllers[port >> 7 & 1];
    switch (port) {
    case 0x20:
    case 0xA0:
        return controller->shows_in_service ? controller->in_service : controller->requests;
    case 0x21:
    case 0xA1:
        return controller->mask;
    case 0x40:
    case 0x41:
    case 0x42:
        waits_note_poll(dos, POLL_PORT);
        return timer_read(m, port - 0x40U);
    case 0x60:
        poll_keyboard(dos, ports);
        ports->has_keyboard_reply = false;
        return ports->keyboard_data;
    case 0x61:
        waits_note_poll(dos, POLL_PORT);
        ports->speaker ^= REFRESH_BIT;
        return (uint8_t)(ports->speaker | timer_output(m, 2) << 5);
    case 0x64:
        poll_keyboard(dos, ports);
        return 0x14 | ports->has_keyboard_reply; /* tested, and not locked */
    case 0x71:
        return read_cmos(dos, ports->cmos_index);
    case 0x92:
        return a20_is_on(m) ? A20_BIT : 0;
    case 0x3D5:
        return ports->crt_registers[ports->crt_index];
    case 0x3DA:
        waits_note_poll(dos, POLL_PORT);
        return screen_read_status(m);
    default:
        return NO_DEVICE;
    }
}

static void write_port(dos_services *dos, port_state *ports, uint16_t port, uint8_t value)
{
    if (port == 0x20 || port == 0xA0)
        write_command(&ports->controllers[port >> 7], value);
    else if (port == 0x21 || port == 0xA1)
        write_mask(&ports->controllers[port >> 7], value);
    else if (port >= 0x40 && port <= 0x43)
        timer_write(dos, port - 0x40U, value);
    else if (port == 0x60)
        write_keyboard_data(dos->m, ports, value);
    else if (port == 0x61)
        ports->speaker = value & 0x0F;
    else if (port == 0x64)
        write_keyboard_command(dos->m, ports, value);
    else if (port == 0x70)
        ports->cmos_index = value & 0x7F;
    else if (port == 0x92)
        a20_switch(dos->m, value & A20_BIT);
    else if (port == 0x3D4)
        ports->crt_index = value % sizeof ports->crt_registers;
    else if (port == 0x3D5)
        ports->crt_registers[ports->crt_index] = value;
}

bool ports_serve(emu16 *m, const cpu_port_access *access)
{
    emu16_registers *r = cpu_registers(machine_cpu(m));
    uint8_t bytes[] = {low_byte(r->ax), high_byte(r->ax)};
    if (access->is_string || is_unsupported(access->port, access->is_write, bytes[0]))
        return false;
    dos_services *dos = machine_of(m)->dos;
    dos_enter(dos);
    port_state *ports = MACHINE_EDIT(m, &system_look(m)->ports);
    for (unsigned i = 0; i < access->size && i < sizeof bytes; i++) {
        if (access->is_write)
            write_port(dos, ports, (uint16_t)(access->port + i), bytes[i]);
        else
            bytes[i] = read_port(dos, ports, (uint16_t)(access->port + i));
    }
    r->ax = make_word(bytes[1], bytes[0]);
    r->ip += access->instruction_size;
    if (dos->status != EMU16_OK)
        machine_halt(m, dos->status);
    return true;
}
