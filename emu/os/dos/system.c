#include "os/dos/system.h"

#include <string.h>

#include "base/bytes.h"

static emu16_address address_of(emu16_far pointer, uint32_t extra)
{
    return (emu16_segment_of(pointer) * 16U + emu16_offset_of(pointer) + extra) %
           CPU_LOW_MEMORY_SIZE;
}

void low_read(emu16 *m, emu16_far from, void *to, uint32_t size)
{
    for (uint32_t done = 0, piece = 0; done < size; done += piece) {
        const emu16_address address = address_of(from, done);
        piece = smaller(size - done, CPU_LOW_MEMORY_SIZE - address);
        memcpy((uint8_t *)to + done, cpu_peek(machine_cpu(m), address), piece);
    }
}

void low_write(emu16 *m, emu16_far to, const void *from, uint32_t size)
{
    for (uint32_t done = 0, piece = 0; done < size; done += piece) {
        const emu16_address address = address_of(to, done);
        piece = smaller(size - done, CPU_LOW_MEMORY_SIZE - address);
        memcpy(cpu_poke(machine_cpu(m), address, piece), (const uint8_t *)from + done, piece);
    }
}

uint32_t low_read32(emu16 *m, emu16_far from)
{
    uint8_t bytes[4];
    low_read(m, from, bytes, sizeof bytes);
    return load32(bytes);
}
