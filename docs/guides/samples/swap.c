/* Holds 2,000,000 bytes on DOS, in a handle heap that swaps. */
#define HEAP16_HH_NAMES
#include <heap16/handles.h>
#include <stdio.h>

#define COUNT 200

int main(void)
{
    unsigned handles[COUNT];
    int i;

    if (!InitHeapSwapping(COUNT, 100000L, 2000000L, HEAP16_HH_ANY_STORE))
        return 1;
    for (i = 0; i < COUNT; i++) {
        handles[i] = Halloc(10000L);
        if (handles[i] == 0)
            return 2;
        *(int far *)Hpointer(handles[i]) = i;
    }
    for (i = 0; i < COUNT; i++) {
        if (*(int far *)Hpointer(handles[i]) != i)
            return 3;
    }
    printf("%lu bytes held\n", HeapUsed);
    UnInitHeap();
    return 0;
}
