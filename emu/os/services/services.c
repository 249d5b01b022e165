/* The table of shared services, and those too small for a file of their own. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/bytes.h"
#include "base/error.h"
#include "os/services/clock.h"
#include "os/services/console.h"
#include "os/services/fcb.h"
#include "os/services/handles.h"
#include "os/services/search.h"

#define ENVIRONMENT_LIMIT 0x7F00U /* leaves room for the program's path within 32 KiB */
#define VERSION 0x0005U
#define CODE_PAGE 437U
#define COUNTRY 1U
#define COUNTRY_SIZE 34U

/* ---- Setting up ---- */

static emu16_status copy_environment(dos_services *dos, const char *const *strings)
{
    static const char *const standard[] = {"COMSPEC=C:\\COMMAND.COM", "PATH=C:\\", NULL};
    if (strings == NULL)
        strings = standard;
    size_t size = 1;
    for (const char *const *string = strings; *string != NULL; string++) {
        if (**string == '=' || strchr(*string, '=') == NULL)
            return machine_fail(dos->m, EMU16_BAD_ARGUMENT,
                                "the environment string \"%s\" is not NAME=value", *string);
        size += strlen(*string) + 1;
    }
    if (size > ENVIRONMENT_LIMIT)
        return machine_fail(dos->m, EMU16_BAD_ARGUMENT,
                            "the environment takes %zu bytes, and DOS has room for %u", size,
                            ENVIRONMENT_LIMIT);
    dos->environment_size = size < 2 ? 2 : size; /* even an empty one ends with two NULs */
    dos->environment = calloc(1, dos->environment_size);
    if (dos->environment == NULL)
        return error_no_memory(machine_error(dos->m));
    for (char *end = dos->environment; *strings != NULL; strings++)
        end = stpcpy(end, *strings) + 1;
    return EMU16_OK;
}

static emu16_status set_up(dos_services *dos, const emu16_options *options)
{
    cpu *c = machine_cpu(dos->m);
    dos->state_address = cpu_reserve(c, sizeof(dos_state));
    dos->files_address = cpu_reserve(c, HOST_FILE_SLOTS * sizeof(dos_open_file));
    dos->searches_address = cpu_reserve(c, DOS_SEARCHES * sizeof(dos_search));
    dos->spellings_address = cpu_reserve(c, sizeof(dos_spellings));
    if (dos->state_address == 0 || dos->spellings_address == 0 || dos->files_address == 0 ||
        dos->searches_address == 0)
        return error_no_memory(machine_error(dos->m));
    memcpy(dos->redirected, options->console.redirected, sizeof dos->redirected);
    dos->real_clock = options->real_clock;
    dos_enter(dos);
    files_set_up(dos);
    dos->status = copy_environment(dos, options->environment);
    if (dos->status == EMU16_OK)
        dos->status = host_create(dos->m, options, &dos->host);
    if (dos->real_clock)
        dos->boot_time = dos_ask(dos, (host_request){.action = HOST_CLOCK}).value;
    return dos->status;
}

emu16_status dos_services_create(emu16 *m, const emu16_options *options, dos_services **dos)
{
    *dos = calloc(1, sizeof **dos);
    if (*dos == NULL)
        return error_no_memory(machine_error(m));
    (*dos)->m = m;
    const emu16_status status = set_up(*dos, options);
    if (status != EMU16_OK) {
        dos_services_destroy(*dos);
        *dos = NULL;
    }
    return status;
}

void dos_services_destroy(dos_services *dos)
{
    if (dos == NULL)
        return;
    host_destroy(dos->host);

    free(dos->environment);
    free(dos);
}

static uint64_t serial_in(void *dos, unsigned slot)
{
    return file_table(dos)[slot].host.serial;
}

void dos_services_restored(dos_services *dos)
{
    host_restored(dos->host, serial_in, dos);
}

const char *dos_environment(const dos_services *dos, size_t *size)
{
    *size = dos->environment_size;
    return dos->environment;
}

/* ---- Settings and information ---- */

/* What DOS 5 does for a function that it does not have. */
static dos_error serve_undefined(dos_services *dos)
{
    set_al(dos, 0);
    return DOS_OK;
}

/* Nothing is buffered here, so there is nothing to write. */
static dos_error serve_disk_reset(dos_services *dos)
{
    (void)dos;
    return DOS_OK;
}

static dos_error serve_select_drive(dos_services *dos)
{
    set_al(dos, 5); /* the drive letters that DOS has room for */
    return DOS_OK;
}

static dos_error serve_current_drive(dos_services *dos)
{
    set_al(dos, DRIVE_C);
    return DOS_OK;
}

static dos_error serve_set_transfer_area(dos_services *dos)
{
    dos->state->transfer_area = ds_dx(dos);
    return DOS_OK;
}

static dos_error serve_get_transfer_area(dos_services *dos)
{
    dos->r.es = emu16_segment_of(dos->state->transfer_area);
    dos->r.bx = emu16_offset_of(dos->state->transfer_area);
    return DOS_OK;
}

static dos_error serve_set_verify(dos_services *dos)
{
    dos->state->verifies = (dos->r.ax & 1U) != 0;
    return DOS_OK;
}

static dos_error serve_get_verify(dos_services *dos)
{
    set_al(dos, dos->state->verifies);
    return DOS_OK;
}

static dos_error serve_version(dos_services *dos)
{
    dos->r.bx = low_byte(dos->r.ax) == 1 ? 0 : 0xFF00; /* the flags, or Microsoft's number */
    dos->r.ax = VERSION;
    dos->r.cx = 0;
    return DOS_OK;
}

static dos_error serve_break_checking(dos_services *dos)
{
    const uint8_t function = low_byte(dos->r.ax);
    const bool old = dos->state->checks_break;
    if (function == 1 || function == 2)
        dos->state->checks_break = (dos->r.dx & 1U) != 0;
    if (function == 0 || function == 2)
        dos->r.dx = make_word(high_byte(dos->r.dx), old);
    else if (function == 5)
        dos->r.dx = make_word(high_byte(dos->r.dx), DRIVE_C + 1);
    else if (function != 1 && function != 6)
        set_al(dos, 0xFF);
    if (function == 6) {
        dos->r.bx = VERSION;
        dos->r.dx = 0;
    }
    return DOS_OK;
}

/* A fixed answer keeps runs repeatable: 1 GiB, half of it free. */
static dos_error serve_free_space(dos_services *dos)
{
    if (!is_drive_c(low_byte(dos->r.dx))) {
        dos->r.ax = 0xFFFF;
        return DOS_BAD_DRIVE;
    }
    dos->r.ax = 64;
    dos->r.bx = 0x4000;
    dos->r.cx = 512;
    dos->r.dx = 0x8000;
    return DOS_OK;
}

static dos_error serve_switch_character(dos_services *dos)
{
    const uint8_t function = low_byte(dos->r.ax);
    if (function == 0 || function == 2)
        dos->r.dx = make_word(high_byte(dos->r.dx), function == 0 ? '/' : 0xFF);
    set_al(dos, function > 3 ? 0xFF : 0);
    return DOS_OK;
}

static void fill_country(const dos_services *dos, uint8_t country[COUNTRY_SIZE])
{
    static const uint8_t united_states[COUNTRY_SIZE] = {
        [2] = '$', [7] = ',', [9] = '.', [11] = '-', [13] = ':', [16] = 2, [22] = ','};
    memcpy(country, united_states, COUNTRY_SIZE);
    store32(country + 18, dos->case_map);
}

static dos_error serve_country(dos_services *dos)
{
    const uint8_t wanted = low_byte(dos->r.ax);
    if (wanted > COUNTRY && (wanted != 0xFF || dos->r.bx != COUNTRY))
        return DOS_FILE_NOT_FOUND;
    uint8_t country[COUNTRY_SIZE];
    fill_country(dos, country);
    if (dos->r.dx != 0xFFFF)
        dos_store(dos, ds_dx(dos), country, 24); /* DOS leaves the reserved end alone */
    dos->r.ax = dos->r.bx = COUNTRY;
    return DOS_OK;
}

static void capitalise(dos_services *dos, uint32_t size)
{
    dos_fetch(dos, ds_dx(dos), dos->buffer, size);
    for (uint32_t i = 0; i < size; i++)
        dos->buffer[i] = (uint8_t)text_upper((char)dos->buffer[i]);
    dos_store(dos, ds_dx(dos), dos->buffer, size);
}

static dos_error store_extended_country(dos_services *dos, uint8_t function)
{
    uint8_t info[7 + COUNTRY_SIZE] = {function};
    uint16_t size = 5;
    if (function == 1) {
        size = sizeof info;
        store16(info + 1, sizeof info - 3);
        store16(info + 3, COUNTRY);
        store16(info + 5, CODE_PAGE);
        fill_country(dos, info + 7);
    } else if (function < COUNT_OF(dos->tables) && dos->tables[function] != 0) {
        store32(info + 1, dos->tables[function]);
    } else {
        return DOS_BAD_FUNCTION;
    }
    if (dos->r.cx < 5)
        return DOS_BAD_FUNCTION;
    if (size < dos->r.cx)
        dos->r.cx = size;
    dos_store(dos, emu16_make_far(dos->r.es, dos->r.di), info, dos->r.cx);
    return DOS_OK;
}

static dos_error serve_extended_country(dos_services *dos)
{
    const uint8_t function = low_byte(dos->r.ax);
    char text[DOS_TEXT_SIZE];
    if (function == 0x20) {
        dos->r.dx = make_word(high_byte(dos->r.dx), (uint8_t)text_upper((char)dos->r.dx));
    } else if (function == 0x21) {
        capitalise(dos, dos->r.cx);
    } else if (function == 0x22) {
        dos_fetch_text(dos, ds_dx(dos), text);
        capitalise(dos, (uint32_t)strlen(text));
    } else {
        return store_extended_country(dos, function);
    }
    return DOS_OK;
}

static dos_error serve_lead_bytes(dos_services *dos)
{
    const emu16_far table = dos->tables[TABLE_LEAD_BYTES];
    if (low_byte(dos->r.ax) != 0 || table == 0)
        return DOS_BAD_FUNCTION;
    dos->r.ds = emu16_segment_of(table);
    dos->r.si = (uint16_t)(emu16_offset_of(table) + 2);
    return DOS_OK;
}

static dos_error serve_code_page(dos_services *dos)
{
    if (low_byte(dos->r.ax) == 2)
        return dos->r.bx == CODE_PAGE ? DOS_OK : DOS_FILE_NOT_FOUND;
    if (low_byte(dos->r.ax) != 1)
        return DOS_BAD_FUNCTION;
    dos->r.bx = dos->r.dx = CODE_PAGE;
    return DOS_OK;
}

static dos_error serve_set_psp(dos_services *dos)
{
    dos->state->psp = dos->r.bx;
    return DOS_OK;
}

static dos_error serve_get_psp(dos_services *dos)
{
    dos->r.bx = dos->state->psp;
    return DOS_OK;
}

static dos_error serve_extended_error(dos_services *dos)
{
    static const struct {
        uint8_t error, class, action, locus;
    } details[] = {{DOS_OK, 0, 0, 0},
                   {DOS_FILE_NOT_FOUND, 8, 3, 2},
                   {DOS_PATH_NOT_FOUND, 8, 3, 2},
                   {DOS_TOO_MANY_FILES, 1, 4, 1},
                   {DOS_ACCESS_DENIED, 3, 3, 2},
                   {DOS_ARENA_DAMAGED, 7, 5, 5},
                   {DOS_NO_MEMORY, 1, 4, 5},
                   {DOS_BAD_BLOCK, 7, 4, 5},
                   {DOS_BAD_FORMAT, 9, 3, 1},
                   {DOS_BAD_DRIVE, 8, 3, 2},
                   {DOS_CURRENT_FOLDER, 3, 3, 2},
                   {DOS_NO_MORE_FILES, 8, 3, 2},
                   {DOS_FILE_EXISTS, 12, 3, 2},
                   {DOS_BAD_FUNCTION, 7, 4, 1}}; /* the last stands for every other */
    size_t i = 0;
    while (i + 1 < COUNT_OF(details) && details[i].error != dos->state->last_error)
        i++;
    dos->r.ax = dos->state->last_error;
    dos->r.bx = make_word(details[i].class, details[i].action);
    dos->r.cx = make_word(details[i].locus, low_byte(dos->r.cx));
    return DOS_OK;
}

/* As DOS answers with no network. */
static dos_error serve_network(dos_services *dos)
{
    (void)dos;
    return DOS_BAD_FUNCTION;
}

const dos_function *dos_shared_function(uint8_t number)
{
    static const dos_function undefined = {serve_undefined, false};
    static const dos_function functions[] = {
        [0x01] = {serve_read_echoed, false},
        [0x02] = {serve_write_character, false},
        [0x06] = {serve_direct_console, false},
        [0x07] = {serve_read_character, false},
        [0x08] = {serve_read_character, false},
        [0x09] = {serve_write_string, false},
        [0x0A] = {serve_read_line, false},
        [0x0B] = {serve_input_status, false},
        [0x0C] = {serve_flush_and_read, false},
        [0x0D] = {serve_disk_reset, false},
        [0x0E] = {serve_select_drive, false},
        [0x0F] = {serve_fcb_open, false},
        [0x10] = {serve_fcb_close, false},
        [0x11] = {serve_fcb_find, false},
        [0x12] = {serve_fcb_find, false},
        [0x13] = {serve_fcb_delete, false},
        [0x14] = {serve_fcb_transfer, false},
        [0x15] = {serve_fcb_transfer, false},
        [0x16] = {serve_fcb_open, false},
        [0x17] = {serve_fcb_rename, false},
        [0x18] = {serve_undefined, false},
        [0x19] = {serve_current_drive, false},
        [0x1A] = {serve_set_transfer_area, false},
        [0x1D] = {serve_undefined, false},
        [0x1E] = {serve_undefined, false},
        [0x20] = {serve_undefined, false},
        [0x21] = {serve_fcb_transfer, false},
        [0x22] = {serve_fcb_transfer, false},
        [0x23] = {serve_fcb_size, false},
        [0x24] = {serve_fcb_set_record, false},
        [0x27] = {serve_fcb_transfer, false},
        [0x28] = {serve_fcb_transfer, false},
        [0x29] = {serve_parse_name, false},
        [0x2A] = {serve_get_date, false},
        [0x2B] = {serve_set_date, false},
        [0x2C] = {serve_get_time, false},
        [0x2D] = {serve_set_time, false},
        [0x2E] = {serve_set_verify, false},
        [0x2F] = {serve_get_transfer_area, false},
        [0x30] = {serve_version, false},
        [0x33] = {serve_break_checking, false},
        [0x36] = {serve_free_space, false},
        [0x37] = {serve_switch_character, false},
        [0x38] = {serve_country, true},
        [0x39] = {serve_make_folder, true},
        [0x3A] = {serve_remove_folder, true},
        [0x3B] = {serve_change_folder, true},
        [0x3C] = {serve_create, true},
        [0x3D] = {serve_open, true},
        [0x3E] = {serve_close, true},
        [0x3F] = {serve_read, true},
        [0x40] = {serve_write, true},
        [0x41] = {serve_delete, true},
        [0x42] = {serve_seek, true},
        [0x43] = {serve_attributes, true},
        [0x44] = {serve_device_control, true},
        [0x45] = {serve_duplicate, true},
        [0x46] = {serve_redirect, true},
        [0x47] = {serve_current_folder, true},
        [0x4E] = {serve_find_first, true},
        [0x4F] = {serve_find_next, true},
        [0x50] = {serve_set_psp, false},
        [0x51] = {serve_get_psp, false},
        [0x54] = {serve_get_verify, false},
        [0x56] = {serve_rename, true},
        [0x57] = {serve_file_date, true},
        [0x59] = {serve_extended_error, false},
        [0x5A] = {serve_create_temporary, true},
        [0x5B] = {serve_create_new, true},
        [0x5C] = {serve_lock, true},
        [0x5E] = {serve_network, true},
        [0x5F] = {serve_network, true},
        [0x60] = {serve_true_name, true},
        [0x61] = {serve_undefined, false},
        [0x62] = {serve_get_psp, false},
        [0x63] = {serve_lead_bytes, true},
        [0x65] = {serve_extended_country, true},
        [0x66] = {serve_code_page, true},
        [0x68] = {serve_commit, true},
        [0x6A] = {serve_commit, true},
        [0x6B] = {serve_undefined, false},
        [0x6C] = {serve_extended_open, true},
    };
    return number < COUNT_OF(functions) ? &functions[number] : &undefined;
}

emu16_status dos_serve(dos_services *dos, emu16_far caller)
{
    const uint8_t number = high_byte(cpu_registers(machine_cpu(dos->m))->ax);
    return dos_run_logged(dos, 0x21, dos_shared_function(number), caller);
}

emu16_status dos_call(dos_services *dos, emu16_registers *r, emu16_far caller)
{
    return dos_run(dos, 0x21, dos_shared_function(high_byte(r->ax)), r, caller);
}
