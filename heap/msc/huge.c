/* Huge arrays. Using os/huge.c for the product and the clearing would add 400 bytes of code. */
#include "msc/internal.h"

#include "os/os.h"

/* 0 if the product does not fit in 31 bits, which is more than any system has. */
static uint32_t bytes_of(uint32_t count, uint16_t size)
{
    uint32_t high = far_multiply((uint16_t)(count >> 16), size);
    uint32_t low = far_multiply((uint16_t)count, size);

    return high + (low >> 16) < 0x8000 ? (high << 16) + low : 0;
}

static void clear(uint16_t segment, uint32_t bytes)
{
    for (; bytes > MSC_SEGMENT_SIZE; bytes -= MSC_SEGMENT_SIZE, segment += heap16_os_huge_step())
        far_fill_words(far_make(segment, 0), 0, (uint16_t)(MSC_SEGMENT_SIZE / 2));
    far_fill_words(far_make(segment, 0), 0, (uint16_t)((bytes + 1) >> 1));
}

void __huge *heap16_msc_halloc(long count, unsigned size)
{
    uint32_t bytes = bytes_of((uint32_t)count, size);
    uint16_t offset;
    uint16_t segment;

    if (bytes == 0)
        return NULL;
    /* Starting at 65,536 mod size makes an element end at the first boundary, but not the next. */
    offset = bytes > MSC_SEGMENT_SIZE ? (uint16_t)(0U - size) % size : 0;
    bytes += offset;
    if (offset != 0 && bytes > 2 * MSC_SEGMENT_SIZE)
        return NULL;
    segment = heap16_msc_get_segment(bytes);
    if (segment == 0)
        return NULL;
    clear(segment, bytes);
    return far_make(segment, offset);
}

void heap16_msc_hfree(void __huge *array)
{
    if (far_segment(array) != 0)
        heap16_os_return(far_segment(array));
}
