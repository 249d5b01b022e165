/* Modules' resources. A file never changes once it is loaded, so its bytes stay on the host. */
#ifndef EMU16_WIN16_RESOURCES_H
#define EMU16_WIN16_RESOURCES_H

#include "image/ne_resources.h"
#include "os/win16/calls.h"
#include "os/win16/loader.h"

typedef struct resource_file {
    ne_span whole, table;
} resource_file;

/* Keeps the file's resources for `module`. Fails only if the host is out of memory. */
emu16_status resources_keep(kernel *k, const ne_file *file, win16_module *module);
void resources_release(kernel *k);

/*
 * A resource's bytes, which last as long as the machine and may be malformed; NULL `bytes` if there
 * is none. `instance` names the module. `type` and `name` are as the guest passes them: a number
 * such as RT_MENU, or a pointer to a name or to "#number". A bad pointer ends the call.
 */
ne_span resource_find(kernel_call *call, uint16_t instance, emu16_far type, emu16_far name);

/* The same for a name that the host has: `name.text` may be "#number" too. */
ne_span resource_find_id(const kernel *k, uint16_t instance, uint16_t type, ne_resource_id name);

/* The place of such a resource in its module's table, which is what FindResource returns; or 0. */
uint16_t resource_locate(kernel_call *call, const win16_module *module, emu16_far type,
                         emu16_far name);
ne_span resource_at(const kernel *k, const win16_module *module, uint16_t place);

/* Where in its file a resource starts. */
uint32_t resource_file_offset(const kernel *k, const win16_module *module, ne_span resource);

#endif
