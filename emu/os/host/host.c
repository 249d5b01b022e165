#include "os/host/host.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/error.h"
#include "os/host/buffers.h"
#include "os/host/input.h"
#include "os/host/journal.h"
#include "os/host/trial.h"

/* In the CPU's memory, so that a restore winds it back. */
typedef struct host_progress {
    uint64_t request_number; /* in the journal */
    uint64_t trial_point;
    uint64_t trial_input; /* how far past the live run's position; it wraps if a trial seeks back */
} host_progress;

struct dos_host {
    emu16 *m;
    drive disk;
    host_buffers *buffers;
    input_window input;
    journal log;
    trial view;
    const host_progress *progress;
    bool has_drive, keeps_output;
    bool was_live; /* at the latest request, so no trial or journal is left to drop */
    char start_folder[PATH_SIZE];
};

static void release(void *object)
{
    dos_host *host = object;
    trial_back_to(&host->view, 0);
    journal_clear(&host->log);
    drive_release(&host->disk);
    free(host->input.bytes.items);
}

static emu16_status choose_start_folder(dos_host *host, const char *wanted)
{
    sandbox *box = host->disk.box;
    char full[PATH_MAX];
    const unsigned holder = wanted != NULL && realpath(wanted, full) != NULL
                                ? sandbox_drive_holding(box, full, true)
                                : DRIVE_COUNT;
    if (holder < DRIVE_COUNT) {
        if (sandbox_path_on(box, holder, full, host->start_folder) &&
            strlen(host->start_folder) <= HOST_FOLDER_LIMIT)
            return EMU16_OK;
        return machine_fail(host->m, EMU16_BAD_ARGUMENT,
                            "the current folder lies too deep in drive %c for DOS, which has room "
                            "for %u characters; give it a drive of its own",
                            'A' + holder, HOST_FOLDER_LIMIT);
    }
    unsigned first = DRIVE_C;
    while (host->has_drive && sandbox_root(box, first) == NULL)
        first = (first + 1) % DRIVE_COUNT;
    path_set_root(host->start_folder, first);
    return EMU16_OK;
}

static emu16_status flush(void *buffers)
{
    return buffers_flush(buffers);
}

dos_host *host_create(emu16 *m, const emu16_options *options)
{
    static const char key;
    const host_progress *progress = machine_reserve(m, sizeof *progress);
    dos_host *host = progress == NULL ? NULL : machine_attach(m, &key, sizeof *host, release);
    if (host == NULL)
        return NULL;
    *host = (dos_host){.m = m,
                       .progress = progress,
                       .view.disk = &host->disk,
                       .has_drive = options->drive != NULL ||
                                    (options->drives != NULL && options->drives[0] != NULL),
                       .keeps_output = options->console.write == NULL,
                       .input.is_terminal = !options->console.redirected[0],
                       .disk.local_time = options->real_clock,
                       .disk.box = sandbox_create(options, machine_error(m))};
    if (host->disk.box == NULL || choose_start_folder(host, options->start_folder) != EMU16_OK)
        return NULL;
    static const char buffers_key;
    host->buffers = machine_attach(m, &buffers_key, sizeof *host->buffers, NULL);
    if (host->buffers == NULL)
        return NULL;
    host->buffers->m = m;
    host->buffers->disk = &host->disk;
    machine_set_flusher(m, flush, host->buffers);
    trial_set_up(&host->view);
    return host;
}

uint32_t host_drives(const dos_host *host)
{
    uint32_t drives = 1U << DRIVE_C;
    for (unsigned letter = 0; letter < DRIVE_COUNT; letter++)
        drives |= sandbox_root(host->disk.box, letter) != NULL ? 1U << letter : 0;
    return drives;
}

const char *host_start_folder(const dos_host *host)
{
    return host->start_folder;
}

void host_between_calls(dos_host *host)
{
    sandbox_forget_folder(host->disk.box);
}

void host_restored(dos_host *host, uint64_t (*serial_in)(void *context, unsigned slot),
                   void *context)
{
    machine_flush(host->m);
    host->was_live = false;
    trial_back_to(&host->view, host->progress->trial_point);
    /* A journalled or a trial run comes back to the live run's files, so they stay open. */
    if (machine_effects_of(host->m) != MACHINE_EFFECTS_LIVE)
        return;
    trial_back_to(&host->view, 0);
    journal_clear(&host->log);
    for (unsigned slot = 0; slot < HOST_FILE_SLOTS; slot++) {
        const uint64_t serial = host->disk.slots[slot].serial;
        if (serial != 0 && serial != serial_in(context, slot))
            drive_close_slot(&host->disk, slot);
    }
}

/* The file's name cut to 8.3; or an alias, if DOS cannot spell it or the drive has that name. */
static void place_outsider(const dos_host *host, const char *file, char path[PATH_SIZE])
{
    host_entry entry;
    char *name = stpcpy(path, "C:\\");
    if (!name_cut(file, name) ||
        (drive_look_up(&host->disk, path, &entry) == DOS_OK && !entry.is_virtual))
        name_alias(file, name);
}

emu16_status host_provide_file(dos_host *host, const char *path, const void *bytes, size_t size)
{
    return drive_add_virtual(&host->disk, path, bytes, size, true)
               ? EMU16_OK
               : error_no_memory(machine_error(host->m));
}

emu16_status host_place_program(dos_host *host, const machine_program *program,
                                char path[PATH_SIZE])
{
    host_between_calls(host);
    sandbox *box = host->disk.box;
    char full[PATH_MAX];
    if (realpath(program->path, full) != NULL &&
        sandbox_path_on(box, sandbox_drive_holding(box, full, true), full, path))
        return EMU16_OK;
    const char *slash = strrchr(program->path, '/');
    place_outsider(host, slash == NULL ? program->path : slash + 1, path);
    if (host->has_drive &&
        !drive_add_virtual(&host->disk, path, program->bytes, program->size, false))
        return machine_fail(host->m, EMU16_HOST_ERROR, "cannot show %s on drive C: %s",
                            program->path, strerror(errno));
    return EMU16_OK;
}

static uint64_t local_microseconds(void)
{
    struct timespec now = {0};
    struct tm local = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    localtime_r(&now.tv_sec, &local);
    return (uint64_t)(now.tv_sec + local.tm_gmtoff) * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

static bool is_input(host_action action)
{
    return action == HOST_INPUT_READ || action == HOST_INPUT_PEEK || action == HOST_INPUT_SEEK;
}

static emu16_status carry_out(dos_host *host, const host_request *request, host_reply *reply)
{
    if (is_input(request->action))
        return input_perform(host->m, &host->input, &host->input.position, request, reply);
    if (request->action != HOST_CLOCK)
        return buffers_perform(host->buffers, request, reply);
    reply->value = local_microseconds();
    return buffers_flush(host->buffers);
}

static emu16_status on_trial(dos_host *host, const host_request *request, host_reply *reply)
{
    if (request->action == HOST_OUTPUT)
        return EMU16_OK;
    /* A trial reads the real files. */
    machine_flush(host->m);
    if (is_input(request->action) && machine_forbids_input(host->m))
        return EMU16_UNSUPPORTED;
    if (is_input(request->action)) {
        uint64_t position = host->input.position + host->progress->trial_input;
        const emu16_status status = input_perform(host->m, &host->input, &position, request, reply);
        *(uint64_t *)MACHINE_EDIT(host->m, &host->progress->trial_input) =
            position - host->input.position;
        return status;
    }
    if (request->action == HOST_CLOCK || !host->has_drive)
        return carry_out(host, request, reply);
    *reply = trial_perform(&host->view, request);
    *(uint64_t *)MACHINE_EDIT(host->m, &host->progress->trial_point) = host->view.changes.point;
    return host->view.changes.has_failed ? error_no_memory(machine_error(host->m)) : EMU16_OK;
}

static emu16_status through_journal(dos_host *host, const host_request *request, host_reply *reply)
{
    uint64_t *number = MACHINE_EDIT(host->m, &host->progress->request_number);
    host->log.is_strict = machine_must_repeat(host->m);
    const journal_answer answer = journal_replay(&host->log, *number, request, reply);
    if (answer == JOURNAL_STRAYED)
        return machine_stray(host->m);
    if (answer == JOURNAL_FORGOTTEN)
        return machine_fail(host->m, EMU16_UNSUPPORTED,
                            "this part of the run cannot be repeated: only the latest %zu MiB of "
                            "its file and console traffic are kept",
                            JOURNAL_LIMIT / 2 >> 20);
    if (answer == JOURNAL_NEW) {
        const emu16_status status = carry_out(host, request, reply);
        if (status != EMU16_OK)
            return status;
        if (!journal_append(&host->log, request, reply))
            return error_no_memory(machine_error(host->m));
        if (host->log.has_forgotten)
            machine_forgo_restart(host->m);
    }
    ++*number;
    return EMU16_OK;
}

emu16_status host_perform(dos_host *host, const host_request *request, host_reply *reply)
{
    *reply = (host_reply){0};
    /* Output that the machine keeps is part of its snapshots, and so no effect at all. */
    if (request->action == HOST_OUTPUT && host->keeps_output) {
        machine_console_write(host->m, (int)request->value, request->bytes, request->size);
        return EMU16_OK;
    }
    const machine_effects effects = machine_effects_of(host->m);
    if (effects == MACHINE_EFFECTS_LIVE && host->was_live)
        return carry_out(host, request, reply);
    host->was_live = effects == MACHINE_EFFECTS_LIVE;
    if (effects == MACHINE_EFFECTS_TRIAL)
        return on_trial(host, request, reply);
    trial_back_to(&host->view, 0);
    if (host->progress->trial_input != 0)
        *(uint64_t *)MACHINE_EDIT(host->m, &host->progress->trial_input) = 0;
    if (effects == MACHINE_EFFECTS_JOURNAL)
        return through_journal(host, request, reply);
    journal_clear(&host->log);
    return carry_out(host, request, reply);
}
