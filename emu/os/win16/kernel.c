#include "os/win16/kernel.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

emu16_status kernel_shortage(kernel *k, const char *what)
{
    const emu16_holdings *held = &state_of(k)->holdings;
    return machine_fail(k->m, EMU16_NO_MEMORY,
                        "there is no room for %s: %u of %u KiB and %u of %u selectors are in use",
                        what, held->bytes / 1024, k->memory_limit / 1024, held->selectors,
                        k->selector_limit);
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(a, b);
}

const char *kernel_intern(kernel *k, const char *text)
{
    const char *const *known = tfind(text, &k->strings, compare_strings);
    if (known != NULL)
        return *known;
    char *copy = strdup(text);
    if (copy != NULL && tsearch(copy, &k->strings, compare_strings) != NULL)
        return copy;
    free(copy);
    return NULL;
}
