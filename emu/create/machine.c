/* From options to a machine, a replay or a dump. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "check/parts.h"
#include "create/create.h"
#include "dump/format.h"
#include "image/identify.h"
#include "os/dos/dos.h"
#include "os/host/names.h"
#include "os/host/programs.h"
#include "os/shell/shell.h"
#include "os/win16/win16.h"
#include "replay/replay.h"
#include "report/coverage.h"

#define MAX_PROGRAM_SIZE (64U << 20)

/* Reads the file into `*bytes`, the caller's to free, and settles or checks `*target`. */
static emu16_status read_program(machine_program *program, char **bytes, emu16_target *target,
                                 emu16_error *error)
{
    emu16_status status = file_read(program->path, MAX_PROGRAM_SIZE, bytes, &program->size, error);
    if (status != EMU16_OK)
        return status;
    program->bytes = (const uint8_t *)*bytes;
    image_kind kind;
    status = image_identify(program->path, program->bytes, program->size, &kind, error);
    if (status != EMU16_OK)
        return status;
    const bool is_for_windows =
        kind == IMAGE_NE || (kind == IMAGE_DUAL && *target == EMU16_TARGET_WIN16);
    const emu16_target needed = is_for_windows ? EMU16_TARGET_WIN16 : EMU16_TARGET_DOS;
    if (*target != EMU16_TARGET_DEFAULT && *target != needed)
        return error_set(error, EMU16_BAD_FILE, "%s is a %s program, but the machine is for %s",
                         program->path, target_name(needed), target_name(*target));
    *target = needed;
    return EMU16_OK;
}

/* A name that is no file of the host's is looked for as DOS would. The caller frees `*found`. */
static emu16_status find_program(emu16_options *options, machine_program *program, char **found,
                                 char **bytes, emu16_error *error)
{
    struct stat status;
    const bool is_there = stat(options->program, &status) == 0 && !S_ISDIR(status.st_mode);
    *found = is_there ? NULL : program_find_on_host(options);
    if (*found != NULL)
        program->path = *found;
    if (is_there || *found != NULL || !program_is_shell(options->program) ||
        options->target == EMU16_TARGET_WIN16)
        return read_program(program, bytes, &options->target, error);
    *program = shell_program();
    program->path = path_given_name(SHELL_PATH);
    return EMU16_OK;
}

static emu16_status check_options(const emu16_options *options, emu16_error *error)
{
    if (options->program != NULL && options->heap != NULL)
        return error_set(error, EMU16_BAD_ARGUMENT, "give a program or a heap, not both");
    if (options->model != 0 && strchr("smclh", options->model) == NULL)
        return error_set(error, EMU16_BAD_ARGUMENT, "the model is s, m, c, l or h, not %c",
                         options->model);
    if ((unsigned)options->target > EMU16_TARGET_WIN16)
        return error_set(error, EMU16_BAD_ARGUMENT, "the target is neither DOS nor Win16");
    if (options->ems_kib > EMU16_MAX_EMS_KIB || options->xms_kib > EMU16_MAX_XMS_KIB)
        return error_set(error, EMU16_BAD_ARGUMENT,
                         "DOS can have up to %u KiB of EMS and %u KiB of XMS", EMU16_MAX_EMS_KIB,
                         EMU16_MAX_XMS_KIB);
    return EMU16_OK;
}

/* A heap's start-up is ours, so it is not charged to the user's budget. */
static emu16_status start_heap(emu16 *m, const heap_driver *driver, const emu16_options *options)
{
    emu16_set_budget(m, 0);
    emu16_status status = emu16_run_to(m, NULL);
    if (status == EMU16_OK && driver->prepare != NULL)
        status = driver->prepare(m, driver);
    emu16_set_budget(m, options->budget);
    return status;
}

static emu16 *assemble(const emu16_options *options, const heap_driver *driver,
                       const machine_program *program, emu16_error *error)
{
    emu16 *m = machine_create(options->target == EMU16_TARGET_WIN16 ? &win16_system : &dos_system,
                              known_heaps, options, error);
    if (m == NULL)
        return NULL;
    emu16_status status = coverage_follow_environment(m);
    if (status == EMU16_OK && options->check)
        status = checker_start(m);
    if (status == EMU16_OK && program->bytes != NULL)
        status = machine_load(m, program, options->arguments);
    if (status == EMU16_OK)
        status = emu16_name_allocators(m, options->allocators);
    if (status == EMU16_OK && driver != NULL)
        status = start_heap(m, driver, options);
    return status == EMU16_OK ? m : machine_give_up(m, error);
}

emu16 *emu16_create(const emu16_options *options, emu16_error *error)
{
    emu16_options settled = options != NULL ? *options : (emu16_options){0};
    machine_program program = {.path = settled.program, .symbols.path = settled.map};
    char *bytes = NULL;
    char *found = NULL;
    emu16_status status = check_options(&settled, error);
    const heap_driver *driver = NULL;
    if (status == EMU16_OK && settled.heap != NULL) {
        driver = heaps_find(settled.heap, error);
        status = driver != NULL ? heaps_choose_image(driver, &settled, &program, error)
                                : EMU16_NOT_FOUND;
    } else if (status == EMU16_OK && settled.program != NULL) {
        status = find_program(&settled, &program, &found, &bytes, error);
    }
    if (settled.target == EMU16_TARGET_DEFAULT)
        settled.target = EMU16_TARGET_DOS;
    emu16 *m = status == EMU16_OK ? assemble(&settled, driver, &program, error) : NULL;
    free(bytes);
    free(found);
    return m;
}

emu16_status emu16_load(emu16 *m, const char *path, const char *const *arguments)
{
    machine_program program = {.path = path};
    emu16_target target = emu16_target_of(m);
    char *bytes = NULL;
    emu16_status status = read_program(&program, &bytes, &target, machine_error(m));
    if (status == EMU16_OK)
        status = machine_load(m, &program, arguments);
    free(bytes);
    return status;
}

/* A program's own malloc is driven as the default heap is. */
emu16_replay *emu16_create_replay(const emu16_options *options, const emu16_trace *trace,
                                  emu16_error *error)
{
    emu16_options settled = *options;
    const char *name = options->heap != NULL ? options->heap : emu16_heap_at(0)->name;
    settled.heap = options->program == NULL ? name : options->heap;
    const heap_driver *driver = heaps_find(name, error);
    replay *r = driver != NULL ? replay_create(driver, trace, error) : NULL;
    emu16 *m = r != NULL ? emu16_create(&settled, error) : NULL;
    if (m != NULL && replay_start(r, m, &settled) == EMU16_OK)
        return r;
    if (m != NULL && error != NULL)
        *error = *emu16_last_error(m);
    emu16_destroy_replay(r);
    return NULL;
}

emu16 *emu16_open_dump(const char *path, emu16_error *error)
{
    return dump_open(path, known_heaps, error);
}
