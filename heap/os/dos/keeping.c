#include "os/dos/int21.h"

int heap16_os_resize_keeping(uint16_t segment, uint32_t bytes)
{
    return dos_resize(segment, heap16_os_paragraphs(bytes));
}
