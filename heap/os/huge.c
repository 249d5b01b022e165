#include "os/huge.h"
#include "os/far.h"
#include "os/os.h"

uint32_t heap16_huge_product(uint32_t count, uint32_t size)
{
    uint32_t larger = count > size ? count : size;
    uint32_t smaller = count > size ? size : count;
    uint32_t low = far_multiply((uint16_t)larger, (uint16_t)smaller);
    uint32_t high = far_multiply((uint16_t)(larger >> 16), (uint16_t)smaller) + (low >> 16);

    return smaller > UINT16_MAX || high > UINT16_MAX ? 0 : high << 16 | (uint16_t)low;
}

uint8_t __far *heap16_huge_add(const void __far *start, uint32_t offset)
{
    offset += far_offset(start);
    return far_make(far_segment(start) + (uint16_t)(offset >> 16) * heap16_os_huge_step(), offset);
}

/* How many of `bytes` lie before the end of the pointer's segment. */
static uint32_t __near in_segment(const void __far *pointer, uint32_t bytes)
{
    uint32_t room = 0x10000UL - far_offset(pointer);
    return bytes < room ? bytes : room;
}

void heap16_huge_clear(void __far *to, uint32_t bytes)
{
    while (bytes != 0) {
        uint32_t part = in_segment(to, bytes);

        far_fill_words(to, 0, (uint16_t)(part >> 1));
        *heap16_huge_add(to, part - 1) = 0;
        to = heap16_huge_add(to, part);
        bytes -= part;
    }
}

void heap16_huge_copy(void __far *to, const void __far *from, uint32_t bytes)
{
    while (bytes != 0) {
        uint32_t part = in_segment(to, in_segment(from, bytes));

        far_copy_words(to, from, (uint16_t)(part >> 1));
        *heap16_huge_add(to, part - 1) = *heap16_huge_add(from, part - 1);
        to = heap16_huge_add(to, part);
        from = heap16_huge_add(from, part);
        bytes -= part;
    }
}
