#include "heap16.h"

/* Alone in its object, so that a program can define its own. */
int __nmemneed(size_t request)
{
    (void)request;
    return 0;
}
