/* Prints how much memory malloc gives in blocks of 50 bytes, and fails if that is under 640 KiB. */
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    unsigned long total = 0;
    while (malloc(50) != NULL)
        total += 50;
    printf("%lu KiB\n", total / 1024);
    return total / 1024 < 640;
}
