#include "os/dos/system.h"

#include <string.h>

#include "base/bytes.h"

static uint32_t piece_at(emu16 *m, emu16_far pointer, uint32_t done, uint32_t size,
                         emu16_address *address)
{
    const uint32_t linear = machine_low_linear(pointer) + done;
    *address = linear;
    if (linear + (size - done) <= CPU_FRAME_START)
        return size - done;
    return cpu_low_piece(machine_cpu(m),
                         linear < CPU_HIGH_MEMORY_END ? linear : linear % CPU_LOW_MEMORY_SIZE,
                         size - done, address);
}

void low_read(emu16 *m, emu16_far from, void *to, uint32_t size)
{
    for (uint32_t done = 0, piece = 0; done < size; done += piece) {
        emu16_address address;
        piece = piece_at(m, from, done, size, &address);
        memcpy((uint8_t *)to + done, cpu_peek(machine_cpu(m), address), piece);
    }
}

void low_write(emu16 *m, emu16_far to, const void *from, uint32_t size)
{
    for (uint32_t done = 0, piece = 0; done < size; done += piece) {
        emu16_address address;
        piece = piece_at(m, to, done, size, &address);
        memcpy(cpu_poke(machine_cpu(m), address, piece), (const uint8_t *)from + done, piece);
    }
}

uint32_t low_read32(emu16 *m, emu16_far from)
{
    const uint32_t linear = machine_low_linear(from);
    if (linear < CPU_FRAME_START - sizeof(uint32_t))
        return load32(cpu_peek(machine_cpu(m), linear));
    uint8_t bytes[4];
    low_read(m, from, bytes, sizeof bytes);
    return load32(bytes);
}
