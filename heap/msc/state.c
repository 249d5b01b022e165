#include "msc/internal.h"

unsigned __near heap16_msc_amblksiz = 8192;
int __near heap16_msc_version = HEAP16_MSC_600;
msc_heap __near heap16_msc_near;
msc_heap __near heap16_msc_far;
msc_heap __near heap16_msc_based;

int heap16_msc_select(int version)
{
    if (version < HEAP16_MSC_600 || version > HEAP16_MSC_Q61969)
        return -1;
    if ((heap16_msc_near.head | heap16_msc_far.head | heap16_msc_based.head) != 0)
        return -1;
    heap16_msc_version = version;
    return 0;
}
