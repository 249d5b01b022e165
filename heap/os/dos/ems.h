/* Expanded memory. Call nothing else here unless heap16_os_ems_version has found a manager. */
#ifndef HEAP16_OS_EMS_H
#define HEAP16_OS_EMS_H

#include <stdint.h>

/* Such as 40h for 4.0, or 0 if there is no manager. */
uint16_t heap16_os_ems_version(void);

/* Returns the handle, or 0 if refused. */
uint16_t ems_allocate(uint16_t pages);
void ems_free(uint16_t handle);

/* clang-format off */
#pragma aux ems_allocate = "mov ah,43h" "int 67h" "test ah,ah" "jz done" "xor dx,dx" "done:" \
    parm [bx] value [dx] modify exact [ax dx]
#pragma aux ems_free = "mov ah,45h" "int 67h" parm [dx] modify exact [ax]
/* clang-format on */

#endif
