#include "os/dos/int21.h"

static uint16_t __near paragraphs_to_break(void)
{
    heap16_os_enter();
    return dos_paragraphs_below_data() + heap16_os_paragraphs(_curbrk);
}

int heap16_os_data_is_reserved(void)
{
    uint16_t paragraphs = paragraphs_to_break();

    return dos_block_paragraphs(_psp) > paragraphs;
}

void heap16_os_data_release(void)
{
    if (heap16_os_data_is_reserved())
        (void)dos_resize(_psp, paragraphs_to_break());
}
