#include "os/dos/int21.h"

int heap16_os_resize(uint16_t segment, uint32_t bytes)
{
    uint16_t before = dos_block_paragraphs(segment);

    if (dos_resize(segment, dos_paragraphs(bytes)))
        return 1;
    (void)dos_resize(segment, before);
    return 0;
}
