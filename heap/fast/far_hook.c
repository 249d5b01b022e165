#include "fast/fast.h"
#include "heap16.h"

const uint8_t __near heap16_far_hook_is_default = 1;

/* In an object of its own, so that a program can define its own. */
int __fmemneed(size_t request)
{
    (void)request;
    return 0;
}
