#include "names.h"

#include <stdlib.h>
#include <string.h>

typedef struct entry {
    struct entry *next;
    char name[];
} entry;

static entry *first;
static unsigned count;

unsigned NAMES_API NamesAdd(const char *name)
{
    const size_t size = strlen(name) + 1;
    entry *added = malloc(sizeof *added + size);
    if (added == NULL)
        return 0;
    memcpy(added->name, name, size);
    added->next = first;
    first = added;
    return ++count;
}

void NAMES_API NamesClear(void)
{
    while (first != NULL) {
        entry *next = first->next;
        free(first);
        first = next;
    }
    count = 0;
}

#ifdef __WINDOWS__
#include <windows.h>

int FAR PASCAL LibMain(HINSTANCE instance, WORD data_segment, WORD heap_size, LPSTR command_line)
{
    (void)instance, (void)data_segment, (void)heap_size, (void)command_line;
    return 1;
}
#endif
