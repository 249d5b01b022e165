#include "os/console.h"
#include "os/dos_file.h"
#include "os/far.h"

#include <stddef.h>
#include <stdint.h>

#define STANDARD_ERROR 2
#define PSP_ENVIRONMENT 0x2C

static uint16_t length_of(const char __far *text)
{
    uint16_t length = 0;

    while (text[length])
        length++;
    return length;
}

/* A write of no bytes would cut the file off. */
static int write_text(uint16_t handle, const char __far *text)
{
    uint16_t length = length_of(text);
    return length == 0 || dos_file_call(DOS_WRITE, handle, length, text) == length;
}

#ifdef __WINDOWS__
void __far __pascal OutputDebugString(const char __far *text);
#endif

void heap16_os_report(const char __far *text)
{
#ifdef __WINDOWS__
    OutputDebugString(text);
#else
    (void)write_text(STANDARD_ERROR, text);
#endif
}

int heap16_os_append(const char __far *path, const char __far *text, int create)
{
    uint16_t handle = dos_file_call(create ? DOS_CREATE : DOS_OPEN_TO_WRITE, 0, 0, path);
    int written;

    if (handle == DOS_FAILED)
        return 0;
    (void)dos_plain_call(DOS_SEEK_FROM_END, handle);
    written = write_text(handle, text);
    (void)dos_plain_call(DOS_CLOSE, handle);
    return written;
}

const char __far *heap16_os_environment(const char __far *name)
{
    uint16_t psp = dos_plain_call(DOS_GET_PSP, 0);
    uint16_t segment = *(const uint16_t __far *)far_make(psp, PSP_ENVIRONMENT);
    const char __far *line = far_make(segment, 0);

    for (; segment && *line; line += length_of(line) + 1) {
        uint16_t same = 0;

        while (name[same] && name[same] == line[same])
            same++;
        if (!name[same] && line[same] == '=')
            return line + same + 1;
    }
    return NULL;
}
