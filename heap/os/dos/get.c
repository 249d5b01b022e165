#include "os/dos/int21.h"

uint16_t heap16_os_get(uint32_t bytes, uint16_t flags)
{
    (void)flags;
    dos_protect_near_heap();
    return dos_allocate(heap16_os_paragraphs(bytes));
}
