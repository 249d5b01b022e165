#include "os/dos/int21.h"

uint16_t heap16_os_get(uint32_t bytes, uint16_t flags)
{
    (void)flags;
    return dos_allocate(dos_paragraphs(bytes));
}

void heap16_os_return(uint16_t segment)
{
    dos_free(segment);
}
