#include "rig.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/peek.h"

#define BUFFER_SIZE 512U
#define SECOND_TEXT 256U
#define FOUND_NAME 0x1E

const char *host_path(const char *drive, const char *name)
{
    return formatted("%s/%s", drive, name);
}

static void write_bytes(const char *path, const char *bytes, size_t size)
{
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

void host_write(const char *drive, const char *name, const char *text)
{
    write_bytes(host_path(drive, name), text, strlen(text));
}

void host_link(const char *drive, const char *name, const char *target)
{
    assert_int_equal(symlink(target, host_path(drive, name)), 0);
}

const char *new_drive(void)
{
    static unsigned count;
    const char *parent = scratch_path(formatted("%u", ++count));
    const char *drive = host_path(parent, "c");
    assert_int_equal(mkdir(parent, ACCESSPERMS), 0);
    assert_int_equal(mkdir(drive, ACCESSPERMS), 0);
    size_t size = 0;
    const char *image = file_contents(image_path("conform-dos-s.exe"), &size);
    write_bytes(host_path(drive, "conform.exe"), image, size);
    return drive;
}

const char *describe_tree(const char *folder)
{
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, NULL, alphasort);
    const char *text = "";
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        const char *path = host_path(folder, name);
        struct stat status;
        assert_int_equal(lstat(path, &status), 0);
        if (S_ISREG(status.st_mode))
            text = formatted("%s%s %ld %o %ld.%ld %s\n", text, name, status.st_size, status.st_mode,
                             status.st_mtime, status.st_mtim.tv_nsec, file_contents(path, NULL));
        else if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            text = formatted("%s%s {%s}\n", text, name,
                             S_ISDIR(status.st_mode) ? describe_tree(path) : "");
        free(entries[i]);
    }
    free((void *)entries);
    return text;
}

unsigned open_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    assert_non_null(folder);
    unsigned count = 0;
    while (folder != NULL && readdir(folder) != NULL)
        count++;
    if (folder != NULL)
        closedir(folder);
    return count;
}

emu16_options options_for_suite(const char *suite)
{
    const bool is_xms = strcmp(suite, "xms") == 0;
    return (emu16_options){.drive = new_drive(),
                           .upper_memory = is_xms || strcmp(suite, "upper") == 0,
                           .ems_kib = strcmp(suite, "ems") == 0 ? 512 : 0,
                           .xms_kib = is_xms ? 1024 : 0};
}

emu16 *start_conform(const char *suite, emu16_options options)
{
    options.program = options.drive != NULL ? host_path(options.drive, "conform.exe")
                                            : image_path("conform-dos-s.exe");
    options.map = image_path("conform-dos-s.map");
    options.arguments = (const char *const[]){suite, NULL};
    emu16_error error;
    emu16 *m = emu16_create(&options, &error);
    if (m == NULL)
        fail_msg("%s", error.message);
    if (suite == NULL)
        emu16_assert_ok(m, emu16_run_to(m, NULL));
    return m;
}

/* A byte at a time, as a terminal or a slow pipe may give it. */
static size_t read_script(void *context, char *bytes, size_t size)
{
    recorder *record = context;
    if (size == 0 || record->input == NULL || *record->input == '\0')
        return 0;
    *bytes = *record->input++;
    return 1;
}

static void record_output(void *context, int stream, const char *bytes, size_t size)
{
    char *output = ((recorder *)context)->output[stream];
    const size_t used = strlen(output);
    (void)snprintf(output + used, sizeof(recorder){0}.output[0] - used, "%.*s", (int)size, bytes);
}

emu16_console recording_console(recorder *record, bool redirected)
{
    return (emu16_console){read_script, record_output, record, {redirected, redirected, false}};
}

static uint16_t place_text(emu16 *m, int32_t offset, const char *text)
{
    const emu16_far place = emu16_far_add(symbol_address(m, "buffer"), offset);
    emu16_assert_ok(m, emu16_write(m, place, text, strlen(text) + 1));
    return emu16_offset_of(place);
}

emu16_status try_interrupt(emu16 *m, uint8_t vector, dos_result *r, const char *text)
{
    if (text != NULL)
        r->dx = place_text(m, 0, text);
    emu16_assert_ok(m, emu16_write_variable(m, "r", r, sizeof *r));
    const emu16_status status = emu16_call(m, "call_interrupt", EMU16_U16(vector)).status;
    if (status == EMU16_OK)
        emu16_assert_ok(m, emu16_read_variable(m, "r", r, sizeof *r));
    return status;
}

dos_result guest_call(emu16 *m, dos_result r, const char *text)
{
    emu16_assert_ok(m, try_interrupt(m, 0x21, &r, text));
    return r;
}

dos_result guest_dos(emu16 *m, uint16_t ax, uint16_t bx, uint16_t cx, const char *text)
{
    return guest_call(m, (dos_result){.ax = ax, .bx = bx, .cx = cx}, text);
}

uint16_t error_of(dos_result result)
{
    return (result.flags & 1U) != 0 ? result.ax : 0;
}

uint16_t guest_error(emu16 *m, uint16_t ax, const char *name)
{
    return error_of(guest_dos(m, ax, 0, 0, name));
}

const char *guest_buffer(emu16 *m)
{
    static char copy[BUFFER_SIZE + 1];
    emu16_assert_ok(m, emu16_read(m, symbol_address(m, "buffer"), copy, BUFFER_SIZE));
    return copy;
}

static uint16_t succeeded(dos_result result)
{
    assert_int_equal(error_of(result), 0);
    return result.ax;
}

uint16_t guest_open(emu16 *m, const char *name, uint8_t mode)
{
    return succeeded(guest_dos(m, 0x3D00 + mode, 0, 0, name));
}

uint16_t guest_create(emu16 *m, const char *name)
{
    return succeeded(guest_dos(m, 0x3C00, 0, 0, name));
}

void guest_write(emu16 *m, uint16_t handle, const char *text)
{
    const uint16_t size = (uint16_t)strlen(text);
    assert_int_equal(succeeded(guest_dos(m, 0x4000, handle, size, text)), size);
}

const char *guest_read(emu16 *m, uint16_t handle, uint16_t size)
{
    const uint16_t got = succeeded(guest_dos(m, 0x3F00, handle, size, ""));
    return formatted("%.*s", got, guest_buffer(m));
}

void guest_seek(emu16 *m, uint16_t handle, uint16_t position)
{
    succeeded(guest_call(m, (dos_result){.ax = 0x4200, .bx = handle, .dx = position}, NULL));
}

void guest_close(emu16 *m, uint16_t handle)
{
    succeeded(guest_dos(m, 0x3E00, handle, 0, NULL));
}

uint16_t guest_rename(emu16 *m, const char *from, const char *to)
{
    return error_of(
        guest_call(m, (dos_result){.ax = 0x5600, .di = place_text(m, SECOND_TEXT, to)}, from));
}

const char *guest_contents(emu16 *m, const char *name)
{
    const uint16_t handle = guest_open(m, name, 0);
    const char *text = guest_read(m, handle, BUFFER_SIZE);
    guest_close(m, handle);
    return text;
}

const char *guest_list(emu16 *m, const char *pattern)
{
    guest_call(m, (dos_result){.ax = 0x1A00, .dx = place_text(m, SECOND_TEXT, "")}, NULL);
    const char *names = "";
    for (dos_result r = guest_dos(m, 0x4E00, 0, 0x16, pattern); error_of(r) == 0;
         r = guest_dos(m, 0x4F00, 0, 0, NULL))
        names = formatted("%s%s ", names, guest_buffer(m) + SECOND_TEXT + FOUND_NAME);
    return names;
}
