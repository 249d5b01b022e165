/* The list of heaps, and what depends on it: their names, programs and settings. */
#include "create/create.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "replay/trace.h"

/*
 * One line for each folder in emu/heaps. A heap comes after any heap in whose blocks it may lie.
 * Users see the names of their drivers in this order, and the first is the default.
 */
#define HEAPS(HEAP)                                                                                \
    HEAP(local)                                                                                    \
    HEAP(fast)                                                                                     \
    HEAP(library)                                                                                  \
    HEAP(debug)                                                                                    \
    HEAP(handles)                                                                                  \
    HEAP(borland)                                                                                  \
    HEAP(msc)                                                                                      \
    HEAP(pascal)

#define DECLARE_HEAP(name) extern const heap_kind name##_heap_kind;
#define LIST_HEAP(name) &name##_heap_kind,
HEAPS(DECLARE_HEAP)
const heap_kind *const known_heaps[] = {HEAPS(LIST_HEAP) NULL};

/* NULL after the last. */
static const heap_driver *heap_driver_at(size_t index)
{
    for (const heap_kind *const *heap = known_heaps; *heap != NULL; heap++) {
        for (const heap_driver *driver = (*heap)->drivers;
             driver != NULL && driver->info.name != NULL; driver++) {
            if (index-- == 0)
                return driver;
        }
    }
    return NULL;
}

const emu16_heap_info *emu16_heap_at(size_t index)
{
    const heap_driver *driver = heap_driver_at(index);
    return driver == NULL ? NULL : &driver->info;
}

const heap_driver *heaps_find(const char *name, emu16_error *error)
{
    const char *nearest = emu16_heap_at(0)->name;
    char all[EMU16_MESSAGE_SIZE] = "";
    for (size_t i = 0; emu16_heap_at(i) != NULL; i++) {
        const char *candidate = emu16_heap_at(i)->name;
        if (strcasecmp(name, candidate) == 0)
            return heap_driver_at(i);
        if (text_distance(name, candidate) < text_distance(name, nearest))
            nearest = candidate;
        const size_t length = strlen(all);
        snprintf(all + length, sizeof all - length, "%s%s", length == 0 ? "" : ", ", candidate);
    }
    if (text_distance(name, nearest) <= 2)
        error_set(error, EMU16_NOT_FOUND, "there is no heap \"%s\"; did you mean \"%s\"?", name,
                  nearest);
    else
        error_set(error, EMU16_NOT_FOUND, "there is no heap \"%.40s\"; the heaps are %s", name,
                  all);
    return NULL;
}

static const char *models_on(const heap_driver *driver, emu16_target target)
{
    const char *models =
        target == EMU16_TARGET_WIN16 ? driver->info.win16_models : driver->info.dos_models;
    return models == NULL ? "" : models;
}

emu16_status heaps_choose_image(const heap_driver *driver, emu16_options *options,
                                machine_program *image, emu16_error *error)
{
    if (options->target == EMU16_TARGET_DEFAULT)
        options->target =
            *models_on(driver, EMU16_TARGET_DOS) != '\0' ? EMU16_TARGET_DOS : EMU16_TARGET_WIN16;

    const char *system = target_word(options->target);
    const char *models = models_on(driver, options->target);
    if (*models == '\0')
        return error_set(error, EMU16_BAD_ARGUMENT, "the %s heap does not run on %s",
                         driver->info.name, system);
    if (options->model == '\0')
        options->model = models[0];
    if (strchr(models, options->model) == NULL)
        return error_set(error, EMU16_BAD_ARGUMENT,
                         "the %s heap has no model %c on %s; its model letters there are \"%s\"",
                         driver->info.name, options->model, system, models);

    char name[64];
    snprintf(name, sizeof name, "%s-%s-%c.exe", driver->family, system, options->model);
    const built_in_image *found = built_in_images;
    while (found->name != NULL && strcmp(found->name, name) != 0)
        found++;
    if (found->name == NULL)
        return error_set(error, EMU16_NOT_FOUND, "emu16 was built without the image %s", name);
    *image = (machine_program){
        found->name, found->start, (uintptr_t)found->end - (uintptr_t)found->start, true,
        .symbols = {found->name, (const char *)found->symbols,
                    (uintptr_t)found->symbols_end - (uintptr_t)found->symbols}};
    return EMU16_OK;
}

emu16_trace *emu16_read_trace(const char *path, emu16_error *error)
{
    char *text;
    size_t size;
    if (file_read(path, EMU16_MAX_TRACE_BYTES, &text, &size, error) != EMU16_OK)
        return NULL;
    return trace_parse(path, text, size, heap_driver_at, error);
}

emu16_trace *emu16_parse_trace(const char *name, const char *text, size_t size, emu16_error *error)
{
    if (size > EMU16_MAX_TRACE_BYTES) {
        error_set(error, EMU16_BAD_FILE, "%s is larger than the limit of %u MiB", name,
                  EMU16_MAX_TRACE_BYTES >> 20);
        return NULL;
    }
    char *copy = malloc(size + 1);
    if (copy == NULL) {
        error_no_memory(error);
        return NULL;
    }
    memcpy(copy, text, size);
    copy[size] = '\0';
    return trace_parse(name, copy, size, heap_driver_at, error);
}
