#include "os/dos/int21.h"

uint16_t heap16_os_data_end(void)
{
    heap16_os_enter();
    return _curbrk;
}

int heap16_os_data_resize(uint32_t end)
{
    heap16_os_enter();
    if (end > 0x10000UL ||
        !heap16_os_resize(_psp, ((uint32_t)dos_paragraphs_below_data() << 4) + end))
        return 0;
    _curbrk = (uint16_t)end - (uint16_t)(end >> 16);
    return 1;
}
