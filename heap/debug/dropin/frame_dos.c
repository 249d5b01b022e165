#include "heap16.h"

/* The debug heap does not use the frame. This lets a program that asks for it link unchanged. */
int HEAP16_API heap16_use_ems_frame(void)
{
    return 0;
}
