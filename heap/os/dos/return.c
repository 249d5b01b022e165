#include "os/dos/int21.h"

void heap16_os_return(uint16_t segment)
{
    dos_free(segment);
}
