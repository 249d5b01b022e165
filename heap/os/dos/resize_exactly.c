#include "os/dos/int21.h"

int heap16_os_resize_exactly(uint16_t segment, uint16_t bytes)
{
    return dos_resize_or_undo(segment, bytes >> 4);
}
