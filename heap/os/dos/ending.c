#include "os/dos/ending.h"
#include "os/dos_file.h"
#include "os/os.h"

/* In ending_hooks.asm. */
void heap16_os_watch_ctrl_c(void);

#ifdef HEAP16_FOREIGN
void heap16_start(void);
#else
#define heap16_start() ((void)0)
#endif

static void (*__near at_end)(void);
static uint16_t __near owner;

void heap16_os_at_end(void (*routine)(void))
{
    heap16_os_enter();
    heap16_start();
    if (!at_end)
        heap16_os_watch_ctrl_c();
    at_end = routine;
    owner = dos_plain_call(DOS_GET_PSP, 0);
}

/* A child inherits the handler for Ctrl-C, and its end is not this program's. */
void heap16_os_end(void)
{
    heap16_os_enter();
    if (at_end && owner == dos_plain_call(DOS_GET_PSP, 0))
        at_end();
}
