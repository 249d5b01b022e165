/* What a program keeps in windows and classes: words, properties and text. */
#include "base/bytes.h"
#include "os/win16/atoms.h"
#include "os/win16/user/user.h"

/* A row's value is the size of the field, with these. */
enum {
    SIZE_MASK = 7,
    SETS = 8,
    OF_CLASS = 16
};

typedef struct field {
    int16_t index;
    uint8_t size, offset;
} field;

#define FIELD(index, type, member)                                                                 \
    {                                                                                              \
        index, sizeof((type *)NULL)->member, offsetof(type, member)                                \
    }

static const field window_fields[] = {
    FIELD(-4, window, procedure), FIELD(-6, window, instance),        FIELD(-12, window, menu),
    FIELD(-16, window, style),    FIELD(-20, window, extended_style), {0}};

static const field class_fields[] = {FIELD(-8, window_class, is.menu_name),
                                     FIELD(-10, window_class, is.background),
                                     FIELD(-12, window_class, is.cursor),
                                     FIELD(-14, window_class, is.icon),
                                     FIELD(-16, window_class, module),
                                     FIELD(-18, window_class, is.window_extra),
                                     FIELD(-20, window_class, is.class_extra),
                                     FIELD(-24, window_class, is.procedure),
                                     FIELD(-26, window_class, is.style),
                                     FIELD(-32, window_class, atom),
                                     {0}};

#define GWW_HWNDPARENT (-8)
#define GCL_MENUNAME (-8)
#define GCW_HBRBACKGROUND (-10)

static uint8_t *find_field(user *u, window *w, int index, unsigned size)
{
    window_class *class = ROW_VALUE & OF_CLASS ? class_of(u, w) : NULL;
    if (index >= 0) {
        const uint16_t handle = class != NULL ? class->handle : w->handle;
        const object *holder = object_find(u->k, handle, KIND(CLASS) | KIND(WINDOW));
        const size_t at = RECORD_HEADER + (size_t)index;
        return holder != NULL && at + size <= holder->size
                   ? (uint8_t *)object_edit(u->k, handle) + at
                   : NULL;
    }
    for (const field *row = class != NULL ? class_fields : window_fields; row->size != 0; row++) {
        if (row->index == index && row->size >= size)
            return (class != NULL ? (uint8_t *)class : (uint8_t *)w) + row->offset;
    }
    return NULL;
}

static ROUTINE(access_field)
{
    const unsigned size = ROW_VALUE & SIZE_MASK;
    if (INT_ARGUMENT(1) == GWW_HWNDPARENT && !(ROW_VALUE & OF_CLASS)) {
        const uint16_t old = w->parent != DESKTOP ? w->parent : w->owner;
        if ((ROW_VALUE & SETS) && w->parent == DESKTOP)
            w->owner = window_given(u, WORD_ARGUMENT(2)) != NULL ? WORD_ARGUMENT(2) : 0;
        return old;
    }
    uint8_t *bytes = find_field(u, w, INT_ARGUMENT(1), size);
    if (bytes == NULL)
        return 0;
    const uint32_t old = load_sized(bytes, size);
    if (ROW_VALUE & SETS)
        memcpy(bytes, &ARGUMENT(2), size);
    if ((ROW_VALUE & SETS) && (ROW_VALUE & OF_CLASS) && INT_ARGUMENT(1) == GCW_HBRBACKGROUND) {
        object_hold(u->k, (uint16_t)old, 0);
        object_hold(u->k, WORD_ARGUMENT(2), w->class);
    }
    if ((ROW_VALUE & SETS) && (ROW_VALUE & OF_CLASS) && INT_ARGUMENT(1) == GCL_MENUNAME)
        class_copy_menu_name(u, class_of(u, w));
    return old;
}

/* A global atom and its text name the same property. */
static uint16_t property_name(user *u, bool may_add)
{
    char number[8];
    const char *atom =
        emu16_segment_of(ARGUMENT(1)) == 0 ? atom_name(u->k, WORD_ARGUMENT(1)) : NULL;
    return name_find(u, atom != NULL ? atom : user_name(u, ARGUMENT(1), number), may_add);
}

static window_property *find_property(user *u, const window *w, uint16_t name)
{
    BLOB_EACH (window_property, property, u, w->properties) {
        if (property->name == name)
            return property;
    }
    return NULL;
}

static ROUTINE(set_property)
{
    window_property wanted = {.name = property_name(u, true)};
    const window_property *known = find_property(u, w, wanted.name);
    if (known != NULL)
        wanted = *known;
    else if (wanted.name != 0 && w->handle != DESKTOP)
        wanted.object = object_create(u->call, EMU16_OBJECT_PROPERTY, sizeof(uint16_t));
    if (wanted.object == 0)
        return false;
    *OBJECT_EDIT(u->k, wanted.object, uint16_t) = WORD_ARGUMENT(2);
    object_hold(u->k, wanted.object, w->handle);
    return known != NULL || BLOB_APPEND(u, &w->properties, wanted);
}

static ROUTINE(get_property)
{
    window_property *known = find_property(u, w, property_name(u, false));
    const uint16_t value = known != NULL ? *OBJECT_DATA(u->k, known->object, uint16_t) : 0;
    if (known != NULL && ROW_VALUE) {
        object_destroy(u->k, known->object);
        BLOB_REMOVE(u, &w->properties, known);
    }
    return value;
}

static ROUTINE(offer_property)
{
    const emu16_far name = scratch_string(u, name_text(u, j->message));
    CALL_GUEST(u, ARGUMENT(1), w->handle, HALVES(name), j->wparam);
    return forward(u);
}

/* From the last, so that the callback may remove the one that it is given. */
static ROUTINE(enumerate_properties)
{
    const uint32_t count = BLOB_COUNT(w->properties, window_property);
    const uint32_t left = j->step == 0 ? count : smaller(j->local[0], count);
    if (left == 0 || (j->step != 0 && (uint16_t)u->answer == 0))
        return j->step == 0 ? UINT16_MAX : u->answer;
    j->local[0] = (uint16_t)(left - 1);
    const window_property *next = BLOB_ITEM(u, w->properties, window_property, left - 1);
    queue_job(u, offer_property, w->handle, next->name, *OBJECT_DATA(u->k, next->object, uint16_t),
              0);
    return resume_at(u, 1);
}

static ROUTINE(send_text_message)
{
    send_message(u, w->handle, (uint16_t)ROW_VALUE, WORD_ARGUMENT(2), ARGUMENT(1));
    return forward(u);
}

const service user_word_services[] = {
    {24, "RemoveProp", "wp:w", ON_WINDOW(get_property), .value = true},
    {25, "GetProp", "wp:w", ON_WINDOW(get_property)},
    {26, "SetProp", "wpw:w", ON_WINDOW(set_property), .traits = ZERO_FAILS},
    {27, "EnumProps", "wp:w", ON_WINDOW(enumerate_properties)},
    {36, "GetWindowText", "wpw:w", ON_WINDOW(send_text_message), .value = WM_GETTEXT},
    {37, "SetWindowText", "wp:-", ON_WINDOW(send_text_message), .value = WM_SETTEXT},
    {38, "GetWindowTextLength", "w:w", ON_WINDOW(send_text_message), .value = WM_GETTEXTLENGTH},
    {129, "GetClassWord", "ww:w", ON_WINDOW(access_field), .value = 2 | OF_CLASS},
    {130, "SetClassWord", "www:w", ON_WINDOW(access_field), .value = 2 | OF_CLASS | SETS},
    {131, "GetClassLong", "ww:d", ON_WINDOW(access_field), .value = 4 | OF_CLASS},
    {132, "SetClassLong", "wwd:d", ON_WINDOW(access_field), .value = 4 | OF_CLASS | SETS},
    {133, "GetWindowWord", "ww:w", ON_WINDOW(access_field), .value = 2},
    {134, "SetWindowWord", "www:w", ON_WINDOW(access_field), .value = 2 | SETS},
    {135, "GetWindowLong", "ww:d", ON_WINDOW(access_field), .value = 4},
    {136, "SetWindowLong", "wwd:d", ON_WINDOW(access_field), .value = 4 | SETS},
    {0}};
