#include "os/win16/resources.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

emu16_status resources_keep(kernel *k, const ne_file *file, win16_module *module)
{
    const ne_span whole = file->whole;
    const ne_span table = ne_resource_table(file);
    if (table.bytes == NULL)
        return EMU16_OK;
    /* A DLL that is loaded over and over is kept once. */
    for (size_t i = 0; i < k->resource_files.count; i++) {
        const ne_span kept = k->resource_files.items[i].whole;
        if (kept.size == whole.size && memcmp(kept.bytes, whole.bytes, whole.size) == 0) {
            module->resources = (uint32_t)i + 1;
            return EMU16_OK;
        }
    }
    uint8_t *copy = malloc(whole.size);
    if (copy == NULL)
        return error_no_memory(machine_error(k->m));
    memcpy(copy, whole.bytes, whole.size);
    const resource_file kept = {{copy, whole.size},
                                {copy + (table.bytes - whole.bytes), table.size}};
    if (!ARRAY_PUSH(&k->resource_files, kept)) {
        free(copy);
        return error_no_memory(machine_error(k->m));
    }
    module->resources = (uint32_t)k->resource_files.count;
    return EMU16_OK;
}

void resources_release(kernel *k)
{
    for (size_t i = 0; i < k->resource_files.count; i++)
        free((void *)k->resource_files.items[i].whole.bytes);
    free(k->resource_files.items);
}

static resource_file file_of(const kernel *k, const win16_module *module)
{
    return module != NULL && module->resources != 0 ? k->resource_files.items[module->resources - 1]
                                                    : (resource_file){0};
}

static ne_resource_id without_hash(ne_resource_id id)
{
    if (id.text != NULL && id.text[0] == '#')
        return (ne_resource_id){.number = (uint16_t)strtoul(id.text + 1, NULL, 10)};
    return id;
}

static ne_resource_id read_id(kernel_call *call, emu16_far pointer, char text[NE_NAME_SIZE])
{
    if (emu16_segment_of(pointer) == 0 ||
        !call_ok(call, machine_read_string(call->k->m, pointer, text, NE_NAME_SIZE)))
        return (ne_resource_id){.number = emu16_offset_of(pointer)};
    return without_hash((ne_resource_id){.text = text});
}

uint16_t resource_locate(kernel_call *call, const win16_module *module, emu16_far type,
                         emu16_far name)
{
    char type_text[NE_NAME_SIZE];
    char name_text[NE_NAME_SIZE];
    const ne_resource_id type_id = read_id(call, type, type_text);
    const ne_resource_id name_id = read_id(call, name, name_text);
    const resource_file file = file_of(call->k, module);
    return call->status == EMU16_OK ? ne_find_resource(file.whole, file.table, type_id, name_id)
                                    : 0;
}

ne_span resource_at(const kernel *k, const win16_module *module, uint16_t place)
{
    const resource_file file = file_of(k, module);
    return ne_resource_at(file.whole, file.table, place);
}

uint32_t resource_file_offset(const kernel *k, const win16_module *module, ne_span resource)
{
    return (uint32_t)(resource.bytes - file_of(k, module).whole.bytes);
}

ne_span resource_find(kernel_call *call, uint16_t instance, emu16_far type, emu16_far name)
{
    const win16_module *module = module_of_handle(call->k, instance);
    return resource_at(call->k, module, resource_locate(call, module, type, name));
}

ne_span resource_find_id(const kernel *k, uint16_t instance, uint16_t type, ne_resource_id name)
{
    const resource_file file = file_of(k, module_of_handle(k, instance));
    return ne_resource_at(file.whole, file.table,
                          ne_find_resource(file.whole, file.table, (ne_resource_id){.number = type},
                                           without_hash(name)));
}
