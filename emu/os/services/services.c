/* Creating the shared services, and the functions that are too small for a file of their own. */
#include <string.h>

#include "base/array.h"
#include "base/bytes.h"
#include "os/services/files.h"

#define USUAL_VERSION 500U
#define OLDEST_VERSION 200U
#define NEWEST_VERSION 800U
#define CODE_PAGE 437U
#define LAST_FUNCTION 0x6CU
#define COUNTRY 1U
#define COUNTRY_SIZE 34U

/* ---- Settings and information ---- */

static void serve_set_transfer_area(dos_services *dos)
{
    dos->state->transfer_area = ds_dx(dos);
}

static dos_error serve_get_transfer_area(dos_services *dos)
{
    return dos_give_pointer(dos, dos->state->transfer_area);
}

static void serve_set_verify(dos_services *dos)
{
    dos->state->verifies = (dos->r.ax & 1U) != 0;
}

static void serve_get_verify(dos_services *dos)
{
    set_al(dos, dos->state->verifies);
}

static void serve_version(dos_services *dos)
{
    dos->r.bx = low_byte(dos->r.ax) == 1 && dos->version >= 500
                    ? 0
                    : 0xFF00; /* the flags, or Microsoft's number */
    dos->r.ax = version_word(dos);
    dos->r.cx = 0;
}

static void serve_break_checking(dos_services *dos)
{
    const uint8_t function = low_byte(dos->r.ax);
    const bool asks_version = function == 6 && dos->version >= 500;
    const bool old = dos->state->checks_break;
    if (function == 1 || function == 2)
        dos->state->checks_break = (dos->r.dx & 1U) != 0;
    if (function == 0 || function == 2)
        dos->r.dx = make_word(high_byte(dos->r.dx), old);
    else if (function == 5 && dos->version >= 400)
        dos->r.dx = make_word(high_byte(dos->r.dx), DRIVE_C + 1);
    else if (function != 1 && !asks_version)
        set_al(dos, 0xFF);
    if (asks_version) {
        dos->r.bx = version_word(dos);
        dos->r.dx = 0;
    }
}

/* A fixed answer keeps runs repeatable: 1 GiB, half of it free. */
static dos_error serve_free_space(dos_services *dos)
{
    if (!is_drive_number(dos, low_byte(dos->r.dx))) {
        dos->r.ax = 0xFFFF;
        return DOS_BAD_DRIVE;
    }
    dos->r.ax = 64;     /* sectors in a cluster */
    dos->r.bx = 0x4000; /* free clusters */
    dos->r.cx = 512;    /* bytes in a sector */
    dos->r.dx = 0x8000; /* all clusters */
    return DOS_OK;
}

static void serve_switch_character(dos_services *dos)
{
    const uint8_t function = low_byte(dos->r.ax);
    if (function == 0 || function == 2)
        dos->r.dx = make_word(high_byte(dos->r.dx), function == 0 ? '/' : 0xFF);
    set_al(dos, function > 3 ? 0xFF : 0);
}

static void fill_country(const dos_services *dos, uint8_t country[COUNTRY_SIZE])
{
    /* The currency sign, the decimal places of money at 16, and otherwise separators. */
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
    dos_store(dos, es_di(dos), info, dos->r.cx);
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

static void serve_set_psp(dos_services *dos)
{
    dos->state->psp = dos->r.bx;
}

static void serve_get_psp(dos_services *dos)
{
    dos->r.bx = dos->state->psp;
}

static void serve_extended_error(dos_services *dos)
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
                   {DOS_OTHER_DRIVE, 13, 3, 2},
                   {DOS_NO_MORE_FILES, 8, 3, 2},
                   {DOS_FILE_EXISTS, 12, 3, 2},
                   {DOS_BAD_FUNCTION, 7, 4, 1}}; /* the last stands for every other */
    size_t i = 0;
    while (i + 1 < COUNT_OF(details) && details[i].error != dos->state->last_error)
        i++;
    dos->r.ax = dos->state->last_error;
    dos->r.bx = make_word(details[i].class, details[i].action);
    dos->r.cx = make_word(details[i].locus, low_byte(dos->r.cx));
}

static const dos_function setting_functions[] = {
    {0x0D, serve_fixed_outcome, .value = DOS_OK /* no buffer needs writing */},
    {0x1A, .perform = serve_set_transfer_area},
    {0x2E, .perform = serve_set_verify},
    {0x2F, .serve = serve_get_transfer_area},
    {0x30, .perform = serve_version},
    {0x33, .perform = serve_break_checking},
    {0x36, .serve = serve_free_space},
    {0x37, .perform = serve_switch_character},
    {0x38, serve_country, .reports = true},
    {0x50, .perform = serve_set_psp},
    {0x51, .perform = serve_get_psp},
    {0x54, .perform = serve_get_verify},
    {0x59, .perform = serve_extended_error},
    {0x5E, serve_fixed_outcome, .reports = true, .value = DOS_BAD_FUNCTION /* no network */},
    {0x5F, serve_fixed_outcome, .reports = true, .value = DOS_BAD_FUNCTION /* no network */},
    {0x62, .perform = serve_get_psp},
    {0x63, serve_lead_bytes, .reports = true},
    {0x65, serve_extended_country, .reports = true},
    {0x66, serve_code_page, .reports = true},
    {0}};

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
    if (size > DOS_ENVIRONMENT_LIMIT)
        return machine_fail(dos->m, EMU16_BAD_ARGUMENT,
                            "the environment takes %zu bytes, and DOS has room for %u", size,
                            DOS_ENVIRONMENT_LIMIT);
    dos->environment_size = size < 2 ? 2 : size; /* even an empty one ends with two NULs */
    dos->environment = machine_attach(dos->m, standard, dos->environment_size, NULL);
    if (dos->environment == NULL)
        return EMU16_NO_MEMORY;
    for (char *end = dos->environment; *strings != NULL; strings++)
        end = stpcpy(end, *strings) + 1;
    return EMU16_OK;
}

static void add_functions(dos_services *dos)
{
    /* DOS clears AL for a function that it does not have. */
    static const dos_function undefined = {.serve = serve_fixed_al, .value = 0};
    static const uint8_t gaps[] = {0x18, 0x1D, 0x1E, 0x20, 0x61, 0x6B};
    for (int number = 0; number <= UINT8_MAX; number++)
        if (number > (int)LAST_FUNCTION || !dos_has_function(dos, (uint8_t)number) ||
            memchr(gaps, number, sizeof gaps) != NULL)
            dos->functions[number] = &undefined;
    dos_add_functions(dos, clock_functions);
    dos_add_functions(dos, console_functions);
    dos_add_functions(dos, fcb_functions);
    dos_add_functions(dos, handle_functions);
    dos_add_functions(dos, long_name_functions);
    dos_add_functions(dos, path_functions);
    dos_add_functions(dos, search_functions);
    dos_add_functions(dos, setting_functions);
}

dos_services *dos_services_create(emu16 *m, const emu16_options *options)
{
    dos_services *dos = machine_attach(m, setting_functions, sizeof *dos, NULL);
    if (dos == NULL)
        return NULL;
    dos->m = m;
    dos->version = options->dos_version != 0 ? options->dos_version : USUAL_VERSION;
    if (dos->version < OLDEST_VERSION || dos->version > NEWEST_VERSION) {
        machine_fail(m, EMU16_BAD_ARGUMENT, "the DOS version can be 2.00 to 8.00, not %u.%02u",
                     dos->version / 100U, dos->version % 100U);
        return NULL;
    }
    dos->saved = machine_reserve(m, sizeof *dos->saved);
    if (dos->saved == NULL || copy_environment(dos, options->environment) != EMU16_OK)
        return NULL;
    dos->host = host_create(m, options);
    if (dos->host == NULL)
        return NULL;
    memcpy(dos->redirected, options->console.redirected, sizeof dos->redirected);
    dos->real_clock = options->real_clock;
    dos_enter(dos);
    add_functions(dos);
    paths_set_up(dos);
    files_set_up(dos);
    if (dos->real_clock)
        dos->boot_time = dos_ask(dos, (host_request){.action = HOST_CLOCK}).value;
    return dos->status == EMU16_OK ? dos : NULL;
}

static uint64_t serial_in(void *dos, unsigned slot)
{
    return ((const dos_services *)dos)->saved->files[slot].host.serial;
}

void dos_services_restored(dos_services *dos)
{
    host_restored(dos->host, serial_in, dos);
}

uint32_t dos_drives(const dos_services *dos)
{
    return dos->drives;
}

uint16_t dos_version(const dos_services *dos)
{
    return dos->version;
}

const char *dos_environment(const dos_services *dos, size_t *size)
{
    *size = dos->environment_size;
    return dos->environment;
}
