#include "os/dos/system.h"

#include <string.h>

#include "base/bytes.h"

const system_state *system_look(const emu16 *m)
{
    const dos_machine *machine = machine_system_state(m);
    return cpu_peek(machine_cpu(m), machine->state);
}

system_state *system_change(emu16 *m)
{
    const dos_machine *machine = machine_system_state(m);
    return cpu_poke(machine_cpu(m), machine->state, sizeof(system_state));
}

static emu16_address address_of(emu16_far pointer, uint32_t extra)
{
    return (emu16_segment_of(pointer) * 16U + emu16_offset_of(pointer) + extra) %
           CPU_LOW_MEMORY_SIZE;
}

static uint32_t before_wrap(emu16_address address, uint32_t size)
{
    return size < CPU_LOW_MEMORY_SIZE - address ? size : CPU_LOW_MEMORY_SIZE - address;
}

void low_read(emu16 *m, emu16_far from, void *to, uint32_t size)
{
    for (uint32_t done = 0, piece = 0; done < size; done += piece) {
        const emu16_address address = address_of(from, done);
        piece = before_wrap(address, size - done);
        memcpy((uint8_t *)to + done, cpu_peek(machine_cpu(m), address), piece);
    }
}

void low_write(emu16 *m, emu16_far to, const void *from, uint32_t size)
{
    for (uint32_t done = 0, piece = 0; done < size; done += piece) {
        const emu16_address address = address_of(to, done);
        piece = before_wrap(address, size - done);
        memcpy(cpu_poke(machine_cpu(m), address, piece), (const uint8_t *)from + done, piece);
    }
}

uint16_t low_read16(emu16 *m, emu16_far from)
{
    uint8_t bytes[2];
    low_read(m, from, bytes, sizeof bytes);
    return load16(bytes);
}

uint32_t low_read32(emu16 *m, emu16_far from)
{
    uint8_t bytes[4];
    low_read(m, from, bytes, sizeof bytes);
    return load32(bytes);
}

void low_write16(emu16 *m, emu16_far to, uint16_t value)
{
    uint8_t bytes[2];
    store16(bytes, value);
    low_write(m, to, bytes, sizeof bytes);
}

void low_write32(emu16 *m, emu16_far to, uint32_t value)
{
    uint8_t bytes[4];
    store32(bytes, value);
    low_write(m, to, bytes, sizeof bytes);
}
