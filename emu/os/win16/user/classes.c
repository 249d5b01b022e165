/* Window classes. */
#include "os/win16/loader.h"
#include "os/win16/user/user.h"

#define DIALOG_EXTRA 30

const char *const standard_class_names[ENTRY_DESKTOP + 1] = {
    [ENTRY_BUTTON] = "Button",        [ENTRY_EDIT] = "Edit",
    [ENTRY_STATIC] = "Static",        [ENTRY_LIST_BOX] = "ListBox",
    [ENTRY_SCROLL_BAR] = "ScrollBar", [ENTRY_COMBO_BOX] = "ComboBox",
    [ENTRY_MDI_CLIENT] = "MDIClient", [ENTRY_DIALOG] = "#32770",
    [ENTRY_DESKTOP] = "#32769"};

static window_class *class_named(user *u, uint16_t handle)
{
    return record_of(u, handle, EMU16_OBJECT_CLASS, sizeof(window_class));
}

window_class *class_of(user *u, const window *w)
{
    return class_named(u, w->class);
}

static uint16_t module_for(user *u, uint16_t instance)
{
    const win16_module *module = module_of_handle(u->k, instance);
    return module != NULL ? module->handle : 0;
}

static uint16_t atom_for(user *u, emu16_far name, bool may_add)
{
    char number[8];
    if (emu16_segment_of(name) == 0 && *name_text(u, (uint16_t)name) != '\0')
        return (uint16_t)name;
    return name_find(u, user_name(u, name, number), may_add);
}

static window_class *find_in_module(user *u, uint16_t atom, uint16_t module)
{
    EACH_OBJECT (handle, u, CLASS) {
        window_class *class = class_named(u, handle);
        if (class->atom == atom && class->module == module)
            return class;
    }
    return NULL;
}

/* The module's own class comes first, then the newest global one. */
window_class *class_find(user *u, emu16_far name, uint16_t instance)
{
    const uint16_t atom = atom_for(u, name, false);
    const uint16_t module = module_for(u, instance);
    window_class *found = NULL;
    EACH_OBJECT (handle, u, CLASS) {
        window_class *class = class_named(u, handle);
        if (class->atom == atom && class->module == module)
            return class;
        if (class->atom == atom && (class->is.style & CS_GLOBALCLASS))
            found = class;
    }
    return found;
}

/* Only a program's classes go with its task. */
static window_class *add(user *u, window_class wanted, bool is_of_task)
{
    const size_t size = RECORD_HEADER + (size_t)wanted.is.class_extra;
    wanted.handle = is_of_task ? object_create(u->call, EMU16_OBJECT_CLASS, size)
                               : object_create_stock(u->k, EMU16_OBJECT_CLASS, size);
    window_class *class = record_attach(u, wanted.handle, sizeof *class);
    if (class != NULL) {
        *class = wanted;
        object_hold(u->k, class->is.background, class->handle);
    }
    return class;
}

void classes_start(user *u)
{
    for (size_t i = 0; i < COUNT_OF(standard_class_names); i++) {
        const window_class *class =
            add(u,
                (window_class){.is = {.style = CS_GLOBALCLASS | CS_DBLCLKS,
                                      .procedure = u->entries[i],
                                      .window_extra = i == ENTRY_DIALOG ? DIALOG_EXTRA : 0},
                               .atom = name_find(u, standard_class_names[i], true)},
                false);
        if (i == ENTRY_DESKTOP && class != NULL)
            u->s->desktop.class = class->handle;
    }
}

static void remove_class(user *u, window_class *class)
{
    object_discard(u, class->dc, KIND(DC));
    object_discard(u, class->is.background, KIND(BRUSH));
    blob_free(u, &class->menu_name);
    record_destroy(u, class->handle, sizeof *class);
}

static void release_windows_of(user *u, const window_class *class)
{
    for (window *w = &u->s->desktop; w != NULL && class->windows != 0;) {
        const bool goes = w->class == class->handle;
        if (goes)
            window_release(u, w);
        w = window_after(u, goes ? &u->s->desktop : w, &u->s->desktop);
    }
}

void classes_forget(user *u, uint16_t module, uint16_t owner)
{
    for (uint16_t handle = object_next(u->k, EMU16_OBJECT_CLASS, 0), next; handle != 0;
         handle = next) {
        next = object_next(u->k, EMU16_OBJECT_CLASS, handle);
        window_class *class = class_named(u, handle);
        if (module != 0 ? class->module == module
                        : object_find(u->k, handle, KIND(CLASS))->owner == owner) {
            release_windows_of(u, class);
            remove_class(u, class);
        }
    }
}

void class_copy_menu_name(user *u, window_class *class)
{
    char number[8];
    if (class->is.menu_name != 0)
        blob_set_text(u, &class->menu_name, user_name(u, class->is.menu_name, number));
    else
        blob_free(u, &class->menu_name);
}

static ROUTINE(register_class)
{
    window_class wanted = {0};
    user_read(u, ARGUMENT(0), &wanted.is, sizeof wanted.is);
    const win16_module *module = module_of_handle(u->k, wanted.is.instance);
    wanted.module = module_for(u, wanted.is.instance);
    wanted.atom = wanted.is.name != 0 ? atom_for(u, wanted.is.name, true) : 0;
    if (wanted.atom == 0 || wanted.is.class_extra < 0 || wanted.is.window_extra < 0 ||
        find_in_module(u, wanted.atom, wanted.module) != NULL)
        return 0;
    window_class *class = add(u, wanted, module == NULL || !module->is_library);
    if (class != NULL)
        class_copy_menu_name(u, class);
    return class != NULL ? class->atom : 0;
}

static ROUTINE(unregister_class)
{
    const uint16_t module = module_for(u, WORD_ARGUMENT(1));
    window_class *class = find_in_module(u, atom_for(u, ARGUMENT(0), false), module);
    if (module == 0 || class == NULL || class->windows != 0)
        return false;
    remove_class(u, class);
    return true;
}

static ROUTINE(get_class_info)
{
    const window_class *class = class_find(u, ARGUMENT(1), WORD_ARGUMENT(0));
    if (class == NULL)
        return false;
    class_description description = class->is;
    description.name = ARGUMENT(1);
    if (class->module == 0)
        description.style &= (uint16_t)~CS_GLOBALCLASS;
    user_write(u, ARGUMENT(2), &description, sizeof description);
    return class->atom;
}

static ROUTINE(get_class_name)
{
    return user_give_text(u, ARGUMENT(1), INT_ARGUMENT(2), name_text(u, class_of(u, w)->atom));
}

const service user_class_services[] = {
    {57, "RegisterClass", "p:w", USER_CALL(register_class), .traits = ZERO_FAILS},
    {58, "GetClassName", "wpw:w", ON_WINDOW(get_class_name)},
    {403, "UnregisterClass", "pw:w", USER_CALL(unregister_class), .traits = ZERO_FAILS},
    {404, "GetClassInfo", "wpp:w", USER_CALL(get_class_info)},
    {0}};
