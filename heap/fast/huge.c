/* halloc: one block from the system for each call. */
#include "fast/fast.h"
#include "heap16.h"

/* 0 if the product does not fit in 32 bits. */
static uint32_t __near product(uint32_t count, uint16_t size)
{
    uint32_t low = far_multiply((uint16_t)count, size);
    uint32_t high = far_multiply((uint16_t)(count >> 16), size) + (low >> 16);

    return high > UINT16_MAX ? 0 : high << 16 | (uint16_t)low;
}

#ifdef __WINDOWS__
#define get(bytes) heap16_os_get(bytes, heap16_os_module_flags() | HEAP16_OS_ZEROED)
#define clear(segment, bytes) ((void)0)
#else
#define get heap16_os_get_anywhere

static void __near clear(uint16_t segment, uint32_t bytes)
{
    for (; bytes > UINT16_MAX; bytes -= 0x10000UL, segment += heap16_os_huge_step())
        far_fill_words(far_make(segment, 0), 0, 0x8000);
    far_fill_words(far_make(segment, 0), 0, (uint16_t)((bytes + 1) >> 1));
}
#endif

void __huge *halloc(long count, size_t size)
{
    uint32_t bytes = count > 0 ? product((uint32_t)count, size) : 0;
    uint16_t segment;

    /* Any other size would put an element across the 64 KiB line, where its offset wraps. */
    if (bytes == 0 || (bytes > 0x10000UL && (size & (size - 1)) != 0))
        return NULL;
    heap16_os_enter();
    segment = get(bytes);
    if (segment == 0) {
        heap16_far_shrink(FAST_WORTH_SHRINKING);
        segment = get(bytes);
    }
    if (segment != 0)
        clear(segment, bytes);
    return far_make(segment, 0);
}

void hfree(void __huge *pointer)
{
    if (far_segment(pointer) != 0)
        heap16_os_return(far_segment(pointer));
}
