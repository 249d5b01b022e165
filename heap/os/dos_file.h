/* Windows passes these INT 21h calls on to DOS, with selectors in place of segments. */
#ifndef HEAP16_OS_DOS_FILE_H
#define HEAP16_OS_DOS_FILE_H

#include <stdint.h>

#define DOS_CREATE 0x3C00U
#define DOS_OPEN_TO_WRITE 0x3D01U
#define DOS_CLOSE 0x3E00U
#define DOS_READ 0x3F00U
#define DOS_WRITE 0x4000U
#define DOS_DELETE 0x4100U
#define DOS_SEEK_FROM_END 0x4202U
#define DOS_CREATE_UNIQUE 0x5A00U
#define DOS_GET_PSP 0x6200U
#define DOS_FAILED 0xFFFFU

/* Returns AX, or DOS_FAILED. `data` goes in DS:DX. */
uint16_t dos_file_call(uint16_t function, uint16_t handle, uint16_t count, const char __far *data);
uint16_t dos_plain_call(uint16_t function, uint16_t handle);

/* clang-format off */
#pragma aux dos_file_call = "push ds" "push es" "pop ds" "mov dx,di" "int 21h" "pop ds" \
    "sbb dx,dx" "or ax,dx" parm [ax] [bx] [cx] [es di] value [ax] modify exact [ax dx]
#pragma aux dos_plain_call = "xor cx,cx" "xor dx,dx" "int 21h" \
    parm [ax] [bx] value [bx] modify exact [ax bx cx dx]
/* clang-format on */

#endif
