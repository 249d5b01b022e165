#include "os/dos/int21.h"

uint32_t heap16_os_data_limit(void)
{
    uint16_t before;
    uint16_t paragraphs;

    heap16_os_enter();
    before = dos_block_paragraphs(_psp);
    (void)dos_resize(_psp, dos_paragraphs_below_data() + 0x1000);
    paragraphs = dos_block_paragraphs(_psp) - dos_paragraphs_below_data();
    (void)dos_resize(_psp, before);
    return (uint32_t)paragraphs << 4;
}
