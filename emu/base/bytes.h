/* Little-endian words at any alignment. */
#ifndef EMU16_BYTES_H
#define EMU16_BYTES_H

#include <stdint.h>
#include <string.h>

static inline uint16_t load16(const void *at)
{
    const uint8_t *bytes = at;
    return (uint16_t)(bytes[0] | bytes[1] << 8);
}

static inline uint32_t load32(const void *at)
{
    return load16(at) | (uint32_t)load16((const uint8_t *)at + 2) << 16;
}

/* A number of 1 to 4 bytes. Of a longer run, the first four. */
static inline uint32_t load_sized(const void *at, size_t size)
{
    uint8_t padded[4] = {0};
    memcpy(padded, at, size < sizeof padded ? size : sizeof padded);
    return load32(padded);
}

static inline void store16(void *at, uint16_t value)
{
    uint8_t *bytes = at;
    bytes[0] = (uint8_t)value;
    bytes[1] = (uint8_t)(value >> 8);
}

static inline void store32(void *at, uint32_t value)
{
    store16(at, (uint16_t)value);
    store16((uint8_t *)at + 2, (uint16_t)(value >> 16));
}

/* `bits` has no bit set above its `width`, which is from 1 to 64. */
static inline int64_t sign_extend(uint64_t bits, unsigned width)
{
    const uint64_t sign = UINT64_C(1) << (width - 1);
    return (int64_t)((bits ^ sign) - sign);
}

#endif
