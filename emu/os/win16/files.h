/* The guest's files, for services that work on them from the host. */
#ifndef EMU16_WIN16_FILES_H
#define EMU16_WIN16_FILES_H

#include "os/win16/calls.h"

#define FILE_ERROR UINT32_MAX

/* The most that one piece holds. It passes through the guest's stack. */
#define FILE_PIECE_SIZE 256U

/* AX for INT 21h. */
enum dos_request {
    DOS_SET_TRANSFER_AREA = 0x1A00,
    DOS_MAKE_FOLDER = 0x3900,
    DOS_CREATE = 0x3C00,
    DOS_OPEN = 0x3D00,
    DOS_CLOSE = 0x3E00,
    DOS_READ = 0x3F00,
    DOS_WRITE = 0x4000,
    DOS_DELETE = 0x4100,
    DOS_SEEK = 0x4200,
    DOS_SET_PSP = 0x5000,
    DOS_CREATE_NEW = 0x5B00
};

/* OpenFile's styles. */
#define OF_ACCESS 0x00FFU
#define OF_WRITING 0x0003U
#define OF_PARSE 0x0100U
#define OF_DELETE 0x0200U
#define OF_SEARCH 0x0400U
#define OF_CREATE 0x1000U
#define OF_EXIST 0x4000U
#define OF_REOPEN 0x8000U

/* Calls INT 21h with DS:DX at a copy of `path`, on the caller's stack. True if it succeeds. */
bool call_dos_on_path(kernel_call *call, emu16_registers *r, const char *path);

/* OpenFile of `name`, with the call's second and third arguments. A handle, or FILE_ERROR. */
uint32_t file_open_as_asked(kernel_call *call, const char *name);

/* Each gives FILE_ERROR on failure. Otherwise they give 0, the new position, and a byte count. */
uint32_t handle_close(kernel_call *call, uint16_t handle);
uint32_t handle_seek(kernel_call *call, uint16_t handle, uint32_t distance, uint8_t origin);
uint32_t handle_read_piece(kernel_call *call, uint16_t handle, void *bytes, uint32_t size);
uint32_t handle_write_piece(kernel_call *call, uint16_t handle, const void *bytes, uint32_t size);

/* These serve rows with the arguments of _llseek and _hread. The second's value is a dos_request.
 */
uint32_t serve_seek(kernel_call *call);
uint32_t serve_transfer(kernel_call *call);

#endif
