#include "os/dos/int21.h"

uint16_t heap16_os_get(uint32_t bytes, uint16_t flags)
{
    (void)flags;
#if defined(__SMALL__) || defined(__MEDIUM__)
    /* The new block would wall off DGROUP, where malloc has its heap in these models. */
    heap16_os_data_reserve();
#endif
    return dos_allocate(heap16_os_paragraphs(bytes));
}

void heap16_os_return(uint16_t segment)
{
    dos_free(segment);
}
