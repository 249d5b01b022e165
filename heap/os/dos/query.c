#include "os/dos/int21.h"

uint32_t heap16_os_size(uint16_t segment)
{
    return (uint32_t)dos_block_paragraphs(segment) << 4;
}

uint32_t heap16_os_largest(void)
{
    dos_protect_near_heap(); /* as heap16_os_get will, out of the same free memory */
    return (uint32_t)dos_largest() << 4;
}

uint16_t heap16_os_huge_step(void)
{
    return DOS_SEGMENT_PARAGRAPHS;
}
