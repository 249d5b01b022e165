#include "os/dos/ems.h"
#include "os/far.h"

/* A manager is a device driver, with its name at this offset of the segment of its vector. */
#define DEVICE_NAME 10

uint16_t ems_vector_segment(void);
uint16_t ems_ask_version(void);

/* clang-format off */
#pragma aux ems_vector_segment = "mov ax,3567h" "int 21h" "mov ax,es" \
    value [ax] modify exact [ax bx es]
#pragma aux ems_ask_version = "mov ah,46h" "int 67h" value [ax] modify exact [ax]
/* clang-format on */

uint16_t heap16_os_ems_version(void)
{
    const uint32_t __far *name = far_make(ems_vector_segment(), DEVICE_NAME);
    uint16_t answer;

    if (name[0] != 0x584D4D45UL || name[1] != 0x30585858UL) /* EMMXXXX0 */
        return 0;
    answer = ems_ask_version();
    return answer >> 8 == 0 ? answer : 0;
}
