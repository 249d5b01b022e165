#include "inspect/roots.h"

#include <stdio.h>
#include <string.h>

#include "emu16/symbols.h"

typedef struct search {
    emu16 *machine;
    walk *walk;
    const char *const *names;
    roots_walker *run;
    emu16_status status;
} search;

static bool try_symbol(void *context, const emu16_symbol *symbol)
{
    search *s = context;
    if (strcmp(symbol->name, s->names[0]) != 0)
        return true;
    emu16_far roots[ROOTS_MAX] = {symbol->address};
    for (size_t i = 1; i < ROOTS_MAX && s->names[i] != NULL; i++) {
        char name[EMU16_MESSAGE_SIZE];
        emu16_symbol sibling;
        snprintf(name, sizeof name, "%s!%s", symbol->module, s->names[i]);
        if (!emu16_has_symbol(s->machine, name, &sibling))
            return true;
        roots[i] = sibling.address;
    }
    s->status = s->run(s->machine, s->walk, roots);
    return s->status == EMU16_OK;
}

emu16_status roots_walk_each(emu16 *m, walk *w, const char *const *names, roots_walker *run)
{
    search s = {m, w, names, run, EMU16_OK};
    emu16_symbol any;
    if (emu16_has_symbol(m, names[0], &any))
        emu16_each_symbol(m, try_symbol, &s);
    return s.status == EMU16_STOPPED ? EMU16_OK : s.status;
}
