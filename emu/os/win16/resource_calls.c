/* Loading resources into global blocks, and strings, icons and cursors from them. */
#include <stdio.h>
#include <string.h>

#include "os/services/services.h"
#include "os/win16/blocks.h"
#include "os/win16/objects.h"
#include "os/win16/pointers.h"
#include "os/win16/resources.h"

#include "os/win16/files.h"
#include "os/win16/selectors.h"

#define STRINGS_PER_TABLE 16U
#define FIRST_STANDARD_IMAGE 32512U
#define LAST_STANDARD_ICON 32516U
#define LAST_STANDARD_CURSOR 32650U

static const win16_module *module_argument(const kernel_call *call)
{
    return module_of_handle(call->k, word_argument(call, 0));
}

static ne_span resource_argument(const kernel_call *call)
{
    return resource_at(call->k, module_argument(call), word_argument(call, 1));
}

static uint32_t find_resource(kernel_call *call)
{
    return resource_locate(call, module_argument(call), call->arguments[2], call->arguments[1]);
}

static uint32_t size_of_resource(kernel_call *call)
{
    return (uint32_t)resource_argument(call).size;
}

/* The block goes with the module, and so is never a leak. */
static uint16_t allocate_for_module(kernel_call *call, uint32_t size)
{
    kernel *k = call->k;
    const win16_module *module = module_argument(call);
    if (module == NULL || size == 0 || size > block_largest_size(k) || !call_is_granted(call, size))
        return 0;
    return block_create_making_room(k, &(block_request){.size = size,
                                                        .flags = GMEM_MOVEABLE,
                                                        .owner = module->handle,
                                                        .kind = EMU16_SEGMENT_BLOCK,
                                                        .cause = EMU16_CAUSE_OTHER});
}

/* The block that holds the module's resource at `place`, or 0 if it is not loaded. */
static uint16_t block_of_resource(const kernel *k, const win16_module *module, uint16_t place)
{
    for (uint16_t selector = 0; (selector = selectors_next(k, selector)) != 0;) {
        const ldt_entry *entry = entry_of(k, selector);
        if (entry->use == ENTRY_BLOCK && entry->owner == module->handle && entry->resource == place)
            return selector;
    }
    return 0;
}

/* All loads of a resource share one block. */
static uint32_t load_resource(kernel_call *call)
{
    kernel *k = call->k;
    const ne_span resource = resource_argument(call);
    if (resource.size == 0 || resource.size > block_largest_size(k))
        return 0;
    uint16_t selector = block_of_resource(k, module_argument(call), word_argument(call, 1));
    if (selector == 0) {
        selector = allocate_for_module(call, (uint32_t)resource.size);
        if (selector == 0)
            return 0;
        edit_entry(k, selector)->resource = word_argument(call, 1);
        call_write_huge(call, emu16_make_far(selector, 0), resource.bytes, (uint32_t)resource.size);
    }
    if (entry_of(k, selector)->resource_loads != UINT16_MAX)
        edit_entry(k, selector)->resource_loads++;
    return block_handle(k, selector);
}

/* The third argument is the size. If the row's value is true, 0 means that of the resource. */
static uint32_t allocate_resource(kernel_call *call)
{
    const uint32_t size = call->arguments[2] != 0 || !call->service->value ? call->arguments[2]
                                                                           : size_of_resource(call);
    return block_handle(call->k, allocate_for_module(call, size));
}

/* Returns 0 for success. Windows needs no UnlockResource first. */
static uint32_t free_resource(kernel_call *call)
{
    kernel *k = call->k;
    const uint16_t selector = block_find_plain(k, word_argument(call, 0));
    if (selector == 0)
        return word_argument(call, 0);
    ldt_entry *block = edit_entry(k, selector);
    if (block->resource_loads > 1) {
        block->resource_loads--;
        return 0;
    }
    block->open_locks = block->locks = 0;
    block_free(k, selector, EMU16_CAUSE_REQUEST);
    return 0;
}

/* Opens the module's file at the resource. */
static uint32_t access_resource(kernel_call *call)
{
    kernel *k = call->k;
    const ne_span resource = resource_argument(call);
    if (resource.bytes == NULL)
        return FILE_ERROR;
    const win16_module *module = module_argument(call);
    emu16_registers r = {.ax = DOS_OPEN};
    if (!call_dos_on_path(call, &r, module->path))
        return FILE_ERROR;
    handle_seek(call, r.ax, resource_file_offset(k, module, resource), SEEK_SET);
    return r.ax;
}

/* A string table is 16 strings, each after its length. */
static uint32_t load_string(kernel_call *call)
{
    const uint16_t id = word_argument(call, 1);
    const ne_span table =
        resource_find(call, word_argument(call, 0), RT_STRING, id / STRINGS_PER_TABLE + 1);
    size_t at = 0;
    for (unsigned i = 0; i < id % STRINGS_PER_TABLE && at < table.size; i++)
        at += 1U + table.bytes[at];
    const bool exists = at < table.size && table.bytes[at] < table.size - at;
    return call_give_bytes(call, call->arguments[2], signed_argument(call, 3),
                           exists ? (const char *)table.bytes + at + 1 : "",
                           exists ? table.bytes[at] : 0);
}

/* ---- Icons and cursors. In each row, the value is the kind. ---- */

/* Which file, or 0 for Windows' own; and the place in its table, or the standard number. */
typedef struct image_source {
    uint32_t file, place;
} image_source;

/* Every load of one image gives the same handle, which needs no destroying. */
static uint32_t load_image(kernel_call *call)
{
    kernel *k = call->k;
    const emu16_object_kind kind = (emu16_object_kind)call->service->value;
    const bool is_icon = kind == EMU16_OBJECT_ICON;
    const win16_module *module = module_argument(call);
    image_source source = {.place = call->arguments[1]};
    if (module != NULL)
        source = (image_source){
            module->resources,
            resource_locate(call, module, is_icon ? RT_GROUP_ICON : RT_GROUP_CURSOR, source.place)};
    else if (word_argument(call, 0) != 0 || source.place < FIRST_STANDARD_IMAGE ||
             source.place > (is_icon ? LAST_STANDARD_ICON : LAST_STANDARD_CURSOR))
        return 0;
    if (source.place == 0)
        return 0;
    for (uint16_t each = 0; (each = object_next(k, kind, each)) != 0;) {
        if (object_find(k, each, EMU16_ALL_OBJECTS)->size == sizeof source &&
            memcmp(object_data(k, each), &source, sizeof source) == 0)
            return each;
    }
    const uint16_t handle = object_create_stock(k, kind, sizeof source);
    if (handle != 0)
        *OBJECT_EDIT(k, handle, image_source) = source;
    return handle;
}

static uint32_t create_image(kernel_call *call)
{
    return object_create(call, (emu16_object_kind)call->service->value, 0);
}

static uint32_t destroy_image(kernel_call *call)
{
    if (!object_find(call->k, word_argument(call, 0), EMU16_ALL_OBJECTS)->is_stock)
        object_destroy(call->k, word_argument(call, 0));
    return true;
}

const service resource_services[] = {
    {60, "FindResource", "wpp:w", find_resource, .traits = ZERO_FAILS},
    {61, "LoadResource", "ww:w", load_resource, .traits = ZERO_FAILS},
    {63, "FreeResource", "w:w", free_resource, .traits = NONZERO_FAILS | FREES},
    {64, "AccessResource", "ww:w", access_resource, .traits = ONES_FAIL},
    {65, "SizeofResource", "ww:d", size_of_resource, .traits = ZERO_FAILS},
    {66, "AllocResource", "wwd:w", allocate_resource, ZERO_FAILS, .value = true},
    {168, "DirectResAlloc", "www:w", allocate_resource, ZERO_FAILS, .value = false},
    {0}};

const service user_resource_services[] = {
    {173, "LoadCursor", "wp:w", load_image, ZERO_FAILS, .value = EMU16_OBJECT_CURSOR},
    {174, "LoadIcon", "wp:w", load_image, ZERO_FAILS, .value = EMU16_OBJECT_ICON},
    {176, "LoadString", "wwpw:w", load_string, .traits = ZERO_FAILS},
    {368, "CopyIcon", "wI:w", create_image, ZERO_FAILS, .value = EMU16_OBJECT_ICON},
    {369, "CopyCursor", "wI:w", create_image, ZERO_FAILS, .value = EMU16_OBJECT_CURSOR},
    {406, "CreateCursor", "wwwwwpp:w", create_image, ZERO_FAILS, .value = EMU16_OBJECT_CURSOR},
    {407, "CreateIcon", "wwwwwpp:w", create_image, ZERO_FAILS, .value = EMU16_OBJECT_ICON},
    {457, "DestroyIcon", "I:w", destroy_image, .traits = ZERO_FAILS},
    {458, "DestroyCursor", "I:w", destroy_image, .traits = ZERO_FAILS},
    {0}};
