#include "inspect/roots.h"

#include "machine/modules.h"

static bool find_roots(const loaded_module *loaded, const char *const *names, emu16_far *roots)
{
    for (size_t i = 0; i < ROOTS_MAX && names[i] != NULL; i++) {
        roots[i] = module_find(loaded, names[i]);
        if (roots[i] == 0)
            return false;
    }
    return true;
}

emu16_status roots_walk_each(emu16 *m, walk *w, const char *const *names, roots_walker *run)
{
    emu16_status status = EMU16_OK;
    const loaded_module *loaded;
    for (size_t i = 0; status == EMU16_OK && (loaded = module_at(m, i)) != NULL; i++) {
        emu16_far roots[ROOTS_MAX] = {0};
        if (find_roots(loaded, names, roots))
            status = run(m, w, roots);
    }
    return status == EMU16_STOPPED ? EMU16_OK : status;
}
