#include "os/dos/int21.h"

int __near heap16_os_resize_paragraphs(uint16_t segment, uint16_t paragraphs)
{
    uint16_t before = dos_block_paragraphs(segment);

    if (dos_resize(segment, paragraphs))
        return 1;
    (void)dos_resize_or_measure(segment, before);
    return 0;
}

int heap16_os_resize(uint16_t segment, uint32_t bytes)
{
    return heap16_os_resize_paragraphs(segment, heap16_os_paragraphs(bytes));
}
