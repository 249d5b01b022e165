/* FNV-1a. SARIF fingerprints are made with it, so its values must not change. */
#ifndef EMU16_HASH_H
#define EMU16_HASH_H

#include <stddef.h>
#include <stdint.h>

#define HASH_START UINT64_C(0xCBF29CE484222325)

static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
    return (hash ^ value) * UINT64_C(0x100000001B3);
}

static inline uint64_t hash_add(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = hash_mix(hash, ((const uint8_t *)bytes)[i]);
    return hash;
}

#endif
