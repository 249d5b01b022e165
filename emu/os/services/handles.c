/* File handles: each process's table of them, and the services that take or give one. */
#include "os/services/files.h"

#include <stdio.h>
#include <string.h>

/* The device information word of 4400h. */
enum {
    INFO_CON = 0x80D3,
    INFO_NUL = 0x8084,
    INFO_PORT = 0x80C0,
    INFO_RAW = 0x20,
    INFO_UNWRITTEN = 0x40
};

static uint16_t handle_count(dos_services *dos)
{
    return dos_fetch16(dos, in_psp(dos, PSP_HANDLE_COUNT));
}

static emu16_far place_of(dos_services *dos, uint16_t handle)
{
    return emu16_far_add(dos_fetch32(dos, in_psp(dos, PSP_HANDLE_TABLE)), handle);
}

static uint8_t slot_of(dos_services *dos, uint16_t handle)
{
    uint8_t slot = HANDLE_CLOSED;
    if (handle < handle_count(dos))
        dos_fetch(dos, place_of(dos, handle), &slot, 1);
    return dos->status == EMU16_OK ? slot : HANDLE_CLOSED;
}

static void set_handle(dos_services *dos, uint16_t handle, uint8_t slot)
{
    dos_store(dos, place_of(dos, handle), &slot, 1);
}

dos_open_file *handle_file(dos_services *dos, uint16_t handle)
{
    return file_at(dos, slot_of(dos, handle));
}

uint8_t handle_exchange(dos_services *dos, uint16_t handle, uint8_t slot)
{
    const uint8_t old = slot_of(dos, handle);
    set_handle(dos, handle, slot);
    return old;
}

static bool find_free_handle(dos_services *dos, uint16_t *handle)
{
    const uint16_t count = handle_count(dos);
    for (*handle = 0; *handle < count; ++*handle)
        if (slot_of(dos, *handle) == HANDLE_CLOSED)
            return true;
    return false;
}

static dos_error close_handle(dos_services *dos, uint16_t handle)
{
    dos_open_file *file = handle_file(dos, handle);
    if (file == NULL)
        return DOS_BAD_HANDLE;
    file_release(dos, file);
    set_handle(dos, handle, HANDLE_CLOSED);
    return DOS_OK;
}

void handles_inherit(dos_services *dos, uint8_t table[PSP_HANDLES_SIZE])
{
    for (uint16_t handle = 0; handle < (uint16_t)PSP_HANDLES_SIZE; handle++) {
        dos_open_file *file = handle_file(dos, handle);
        table[handle] = HANDLE_CLOSED;
        if (file != NULL && (file->mode & MODE_PRIVATE) == 0) {
            file_retain(file);
            table[handle] = file->host.slot;
        }
    }
}

/* The standard streams stay, so that a function called after the exit can still print. */
void handles_close_all(dos_services *dos)
{
    const uint16_t count = handle_count(dos);
    for (uint16_t handle = 0; handle < count; handle++)
        if (slot_of(dos, handle) >= STANDARD_FILES)
            close_handle(dos, handle);
    for (unsigned slot = STANDARD_FILES; slot < HOST_FILE_SLOTS; slot++)
        if (dos->saved->files[slot].kind != FILE_FREE &&
            dos->saved->files[slot].fcb_owner == dos->state->psp)
            file_release(dos, file_at(dos, slot));
    long_names_close_searches(dos);
}

emu16_status dos_close_files(dos_services *dos)
{
    dos_enter(dos);
    handles_close_all(dos);
    return dos->status;
}

void handles_copy(dos_services *dos, uint8_t *table, uint16_t count)
{
    for (uint16_t handle = 0; handle < count; handle++)
        table[handle] = slot_of(dos, handle);
}

void handles_use_table(dos_services *dos, emu16_far table, uint16_t count)
{
    dos_store16(dos, in_psp(dos, PSP_HANDLE_COUNT), count);
    dos_store32(dos, in_psp(dos, PSP_HANDLE_TABLE), table);
}

emu16_status dos_move_handles(dos_services *dos, emu16_far table, uint16_t count)
{
    dos_enter(dos);
    handles_copy(dos, dos->buffer, count);
    dos_store(dos, table, dos->buffer, count);
    handles_use_table(dos, table, count);
    return dos->status;
}

/* ---- Opening ---- */

static dos_error open_text(dos_services *dos, const char *text, file_opening *how)
{
    uint16_t handle = 0;
    if (!find_free_handle(dos, &handle))
        return DOS_TOO_MANY_FILES;
    dos_path path;
    dos_open_file *file = NULL;
    dos_error error = path_parse(dos, text, false, &path);
    if (error == DOS_FILE_NOT_FOUND && (how->action & MISSING_CREATE) != 0)
        error = DOS_PATH_NOT_FOUND;
    if (error == DOS_OK)
        error = file_open(dos, &path, how, &file);
    if (error != DOS_OK)
        return error;
    set_handle(dos, handle, file->host.slot);
    dos->r.ax = handle;
    return DOS_OK;
}

static dos_error open_named(dos_services *dos, emu16_far name, file_opening *how)
{
    char text[DOS_TEXT_SIZE];
    dos_fetch_text(dos, name, text);
    return open_text(dos, text, how);
}

static file_opening creation(const dos_services *dos, uint8_t existing)
{
    return (file_opening){
        .mode = MODE_BOTH, .action = MISSING_CREATE | existing, .attributes = low_byte(dos->r.cx)};
}

static dos_error serve_create(dos_services *dos)
{
    file_opening how = creation(dos, (uint8_t)dos->function->value);
    return open_named(dos, ds_dx(dos), &how);
}

static dos_error serve_open(dos_services *dos)
{
    return open_named(dos, ds_dx(dos),
                      &(file_opening){.mode = low_byte(dos->r.ax), .action = EXISTING_OPEN});
}

static dos_error serve_create_temporary(dos_services *dos)
{
    char text[DOS_TEXT_SIZE + NAME_SIZE];
    dos_fetch_text(dos, ds_dx(dos), text);
    size_t length = strlen(text);
    if (length > 0 && strchr("\\/:", text[length - 1]) == NULL)
        text[length++] = '\\';
    dos_error error = DOS_FILE_EXISTS;
    for (uint32_t number = 0; error == DOS_FILE_EXISTS; number++) {
        file_opening how = creation(dos, 0);
        (void)snprintf(text + length, sizeof text - length, "%08X", number);
        error = open_text(dos, text, &how);
    }
    if (error == DOS_OK)
        dos_store_text(dos, ds_dx(dos), text);
    return error;
}

static dos_error serve_extended_open(dos_services *dos)
{
    file_opening how = {.mode = low_byte(dos->r.bx),
                        .action = low_byte(dos->r.dx),
                        .attributes = low_byte(dos->r.cx)};
    if ((how.action & ~MISSING_CREATE) > EXISTING_REPLACE)
        return DOS_BAD_FUNCTION;
    const dos_error error = open_named(dos, ds_si(dos), &how);
    if (error != DOS_OK)
        return error;
    enum {
        OPENED = 1,
        CREATED,
        REPLACED
    };
    const uint16_t on_existing = (how.action & EXISTING_REPLACE) != 0 ? REPLACED : OPENED;
    dos->r.cx = how.existed ? on_existing : CREATED;
    return DOS_OK;
}

/* ---- Using a handle ---- */

/* Checks the handle in BX. A row with no `on_file` then gives its `value` as the outcome. */
static dos_error serve_handle(dos_services *dos)
{
    dos_open_file *file = handle_file(dos, dos->r.bx);
    if (file == NULL)
        return DOS_BAD_HANDLE;
    return dos->function->on_file != NULL ? dos->function->on_file(dos, file)
                                          : serve_fixed_outcome(dos);
}

static dos_error serve_close(dos_services *dos)
{
    return close_handle(dos, dos->r.bx);
}

static dos_error serve_read(dos_services *dos, dos_open_file *file)
{
    const host_reply reply = file_read_bytes(dos, file, dos->buffer, dos->r.cx);
    dos_store_linear(dos, ds_dx(dos), dos->buffer, (uint16_t)reply.size);
    dos->r.ax = (uint16_t)reply.size;
    return reply.error;
}

static dos_error serve_write(dos_services *dos, dos_open_file *file)
{
    dos->r.ax = 0;
    if (dos->r.cx == 0)
        return file_cut_here(dos, file);
    dos_fetch_linear(dos, ds_dx(dos), dos->buffer, dos->r.cx);
    const host_reply reply = file_write_bytes(dos, file, dos->buffer, dos->r.cx);
    dos->r.ax = (uint16_t)reply.size;
    return reply.error;
}

static dos_error serve_seek(dos_services *dos, dos_open_file *file)
{
    const dos_error error =
        file_seek(dos, file, low_byte(dos->r.ax), make_dword(dos->r.cx, dos->r.dx));
    if (error == DOS_OK) {
        dos->r.ax = (uint16_t)file->position;
        dos->r.dx = (uint16_t)(file->position >> 16);
    }
    return error;
}

static dos_error serve_duplicate(dos_services *dos, dos_open_file *file)
{
    if (!find_free_handle(dos, &dos->r.ax))
        return DOS_TOO_MANY_FILES;
    file_retain(file);
    set_handle(dos, dos->r.ax, file->host.slot);
    return DOS_OK;
}

static dos_error serve_redirect(dos_services *dos, dos_open_file *file)
{
    if (dos->r.cx >= handle_count(dos))
        return DOS_BAD_HANDLE;
    file_retain(file);
    close_handle(dos, dos->r.cx);
    set_handle(dos, dos->r.cx, file->host.slot);
    return DOS_OK;
}

static dos_error serve_file_date(dos_services *dos)
{
    if (low_byte(dos->r.ax) > 1)
        return DOS_BAD_FUNCTION;
    dos_open_file *file = handle_file(dos, dos->r.bx);
    if (file == NULL)
        return DOS_BAD_HANDLE;
    if (low_byte(dos->r.ax) == 0) {
        const uint32_t stamp = file_describe(dos, file).stamp;
        dos->r.cx = (uint16_t)stamp;
        dos->r.dx = (uint16_t)(stamp >> 16);
        return DOS_OK;
    }
    return file_set_stamp(dos, file, make_dword(dos->r.dx, dos->r.cx));
}

/* ---- 44h ---- */

static uint16_t device_information(const dos_open_file *file)
{
    static const uint16_t devices[] = {
        [FILE_CON] = INFO_CON, [FILE_NUL] = INFO_NUL, [FILE_PORT] = INFO_PORT};
    const unsigned drive =
        file->host.path[1] == ':' ? drive_of_letter(file->host.path[0]) : DRIVE_C;
    if (devices[file->kind] == 0)
        return (uint16_t)(file->written ? drive : drive | INFO_UNWRITTEN);
    return file->is_raw ? devices[file->kind] | INFO_RAW : devices[file->kind];
}

static dos_error control_handle(dos_services *dos)
{
    dos_open_file *file = handle_file(dos, dos->r.bx);
    if (file == NULL)
        return DOS_BAD_HANDLE;
    const bool is_device = file->kind != FILE_ON_DISK && file->kind != FILE_REDIRECTED;
    switch (low_byte(dos->r.ax)) {
    case 0x00:
        dos->r.ax = dos->r.dx = device_information(file);
        return DOS_OK;
    case 0x01:
        if (!is_device)
            return DOS_BAD_FUNCTION;
        file->is_raw = (dos->r.dx & INFO_RAW) != 0;
        return DOS_OK;
    case 0x06:
        set_al(dos, file_has_input(dos, file) ? 0xFF : 0);
        return DOS_OK;
    case 0x07:
        set_al(dos, 0xFF);
        return DOS_OK;
    case 0x0A:
        dos->r.dx = device_information(file) & 0xFFU;
        return DOS_OK;
    default: /* no device here takes control strings */
        return DOS_BAD_FUNCTION;
    }
}

static dos_error control_drive(dos_services *dos)
{
    if (!is_drive_number(dos, low_byte(dos->r.bx)))
        return DOS_BAD_DRIVE;
    switch (low_byte(dos->r.ax)) {
    case 0x08: /* a fixed disk */
        dos->r.ax = 1;
        return DOS_OK;
    case 0x09: /* a local one */
        dos->r.dx = 0x0802;
        return DOS_OK;
    case 0x0E: /* with one letter */
    case 0x0F:
        set_al(dos, 0);
        return DOS_OK;
    default:
        return DOS_BAD_FUNCTION;
    }
}

static dos_error serve_device_control(dos_services *dos)
{
    const unsigned by_drive = 1U << 0x04 | 1U << 0x05 | 1U << 0x08 | 1U << 0x09 | 1U << 0x0D |
                              1U << 0x0E | 1U << 0x0F | 1U << 0x11;
    const uint8_t function = low_byte(dos->r.ax);
    if (function > 0x11 || function == 0x0B)
        return DOS_BAD_FUNCTION;
    return (by_drive >> function & 1U) != 0 ? control_drive(dos) : control_handle(dos);
}

const dos_function handle_functions[] = {
    {0x3C, serve_create, .reports = true, .value = EXISTING_REPLACE},
    {0x3D, serve_open, .reports = true},
    {0x3E, serve_close, .reports = true},
    {0x3F, serve_handle, .reports = true, .on_file = serve_read},
    {0x40, serve_handle, .reports = true, .on_file = serve_write},
    {0x42, serve_handle, .reports = true, .on_file = serve_seek},
    {0x44, serve_device_control, .reports = true},
    {0x45, serve_handle, .reports = true, .on_file = serve_duplicate},
    {0x46, serve_handle, .reports = true, .on_file = serve_redirect},
    {0x57, serve_file_date, .reports = true},
    {0x5A, serve_create_temporary, .reports = true},
    {0x5B, serve_create, .reports = true, .value = 0},
    {0x5C, serve_handle, .reports = true, .value = DOS_BAD_FUNCTION /* no SHARE */},
    {0x68, serve_handle, .reports = true, .value = DOS_OK /* no buffer needs writing */},
    {0x6A, serve_handle, .reports = true, .value = DOS_OK /* no buffer needs writing */},
    {0x6C, serve_extended_open, .reports = true},
    {0}};
