#include "os/win16/kernel.h"

/* The C library has this pair in one object too. Its start-up code for a DLL adds GMEM_SHARE. */
unsigned long __near __win_alloc_flags = KERNEL_MOVEABLE;
unsigned long __near __win_realloc_flags = KERNEL_MOVEABLE;
