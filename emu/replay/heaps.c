#include "replay/heaps.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "image/bundle.h"

static const heap_driver *const drivers[] = {
#define HEAP(driver) &(driver),
#include "replay/heap_list.h"
#undef HEAP
    NULL};

const heap_driver *heap_driver_at(size_t index)
{
    const heap_driver *const *driver = drivers;
    for (; *driver != NULL && index > 0; index--)
        driver++;
    return *driver;
}

const emu16_heap_info *emu16_heap_at(size_t index)
{
    const heap_driver *driver = heap_driver_at(index);
    return driver == NULL ? NULL : &driver->info;
}

const heap_driver *heap_find(const char *name, emu16_error *error)
{
    const char *nearest = drivers[0]->info.name;
    char all[EMU16_MESSAGE_SIZE] = "";
    for (const heap_driver *const *driver = drivers; *driver != NULL; driver++) {
        const char *candidate = (*driver)->info.name;
        if (strcasecmp(name, candidate) == 0)
            return *driver;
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

emu16_status heap_choose_image(emu16_options *options, machine_program *image, emu16_error *error)
{
    const heap_driver *driver = heap_find(options->heap, error);
    if (driver == NULL)
        return EMU16_NOT_FOUND;
    if (options->target == EMU16_TARGET_DEFAULT)
        options->target =
            *models_on(driver, EMU16_TARGET_DOS) != '\0' ? EMU16_TARGET_DOS : EMU16_TARGET_WIN16;

    const char *system = options->target == EMU16_TARGET_WIN16 ? "win16" : "dos";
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
    snprintf(name, sizeof name, "%s-%s-%c", driver->family, system, options->model);
    bundle_image found;
    if (!bundle_find(name, &found))
        return error_set(error, EMU16_NOT_FOUND, "emu16 was built without the image %s", name);
    *image = (machine_program){.path = found.file_name,
                               .bytes = found.bytes,
                               .size = found.size,
                               .is_off_host = true,
                               .symbols = {found.file_name, found.map, strlen(found.map)}};
    return EMU16_OK;
}

emu16_status heap_prepare(emu16 *m, const char *heap)
{
    const heap_driver *driver = heap_find(heap, machine_error(m));
    if (driver == NULL)
        return EMU16_NOT_FOUND;
    return driver->prepare == NULL ? EMU16_OK : driver->prepare(m, driver);
}
