/* A list of names with two mistakes, on purpose. Any C compiler for DOS builds it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct item {
    struct item *next;
    char *name;
};

static struct item *first;

static void add(const char *name)
{
    struct item *item = malloc(sizeof *item);
    if (item == NULL)
        exit(1);
    item->name = malloc(strlen(name));
    strcpy(item->name, name);
    item->next = first;
    first = item;
}

int main(void)
{
    add("Margaret");
    printf("%s\n", first->name);
    free(first->name);
    free(first);
    return 0;
}
