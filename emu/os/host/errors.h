/* The error codes that INT 21h returns in AX. */
#ifndef EMU16_DOS_ERRORS_H
#define EMU16_DOS_ERRORS_H

typedef enum dos_error {
    DOS_OTHERS_FAILURE = -1, /* of a call that is not DOS's, of which 59h must not tell */
    DOS_OK = 0x00,
    DOS_BAD_FUNCTION = 0x01,
    DOS_FILE_NOT_FOUND = 0x02,
    DOS_PATH_NOT_FOUND = 0x03,
    DOS_TOO_MANY_FILES = 0x04,
    DOS_ACCESS_DENIED = 0x05,
    DOS_BAD_HANDLE = 0x06,
    DOS_ARENA_DAMAGED = 0x07,
    DOS_NO_MEMORY = 0x08,
    DOS_BAD_BLOCK = 0x09,
    DOS_BAD_ENVIRONMENT = 0x0A,
    DOS_BAD_FORMAT = 0x0B,
    DOS_BAD_ACCESS = 0x0C,
    DOS_BAD_DRIVE = 0x0F,
    DOS_CURRENT_FOLDER = 0x10,
    DOS_OTHER_DRIVE = 0x11,
    DOS_NO_MORE_FILES = 0x12,
    DOS_GENERAL_FAILURE = 0x1F,
    DOS_FILE_EXISTS = 0x50,
    DOS_NO_SUCH_LONG_CALL = 0x7100
} dos_error;

#endif
