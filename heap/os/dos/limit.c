#include "os/dos/int21.h"

uint32_t heap16_os_data_limit(void)
{
    uint16_t before;
    uint16_t most;

    heap16_os_enter();
    before = dos_block_paragraphs(_psp);
    most = dos_resize_or_measure(_psp, dos_paragraphs_below_data() + DOS_SEGMENT_PARAGRAPHS);
    (void)dos_resize(_psp, before);
    return (uint32_t)(uint16_t)(most - dos_paragraphs_below_data()) << 4;
}
