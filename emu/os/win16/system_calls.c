/* What KERNEL and USER tell a program about the system, and temporary files. */
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/bytes.h"
#include "os/win16/clock.h"
#include "os/win16/files.h"
#include "os/win16/objects.h"
#include "os/win16/pointers.h"
#include "os/win16/search.h"

#define DRIVE_FIXED 3U
#define EXPECTED_VERSION 0x3EU /* in the NE header */
#define TEMPORARY_NAME_SIZE 144
#define MOST_TRIES 4096U

enum {
    GFSR_GDI = 1,
    GFSR_USER
};

/* If the buffer is too small, the result is the size that it needs. */
static uint32_t get_folder(kernel_call *call)
{
    const char *folder = call->service->value ? SYSTEM_FOLDER : WINDOWS_FOLDER;
    return strlen(folder) < word_argument(call, 1)
               ? call_give_text(call, call->arguments[0], word_argument(call, 1), folder)
               : (uint32_t)strlen(folder) + 1;
}

static uint32_t get_drive_type(kernel_call *call)
{
    const uint16_t drive = word_argument(call, 0);
    return drive < DRIVE_COUNT && (dos_drives(call->k->dos) >> drive & 1U) != 0 ? DRIVE_FIXED : 0;
}

/* The name is in the folder that TEMP names, or else in the root. Number 0 also makes the file. */
static uint32_t get_temporary_name(kernel_call *call)
{
    uint32_t length = 0;
    const char *prefix = call_string_part(call, call->arguments[1], 3, &length);
    if (prefix == NULL)
        return 0;
    const char *folder = search_variable(call->k, "TEMP=");
    folder = folder[0] != '\0' ? folder : "C:";
    const char *separator = folder[strlen(folder) - 1] == '\\' ? "" : "\\";
    char path[TEMPORARY_NAME_SIZE];
    uint16_t result = word_argument(call, 2);
    for (uint16_t number = result != 0 ? result : 1;; number++) {
        (void)snprintf(path, sizeof path, "%.128s%s~%.*s%04X.TMP", folder, separator, (int)length,
                       prefix, number);
        emu16_registers r = {.ax = DOS_CREATE_NEW};
        if (result == 0 && call_dos_on_path(call, &r, path)) {
            handle_close(call, r.ax);
            result = number;
        }
        if (result != 0 || r.ax != DOS_FILE_EXISTS || number == MOST_TRIES)
            break;
    }
    call_give_text(call, call->arguments[3], sizeof path, path);
    return result;
}

static uint32_t get_module_of(kernel_call *call)
{
    const win16_module *module = module_of_handle(call->k, word_argument(call, 0));
    return module == NULL ? 0 : module->handle;
}

static uint32_t get_expected_version(kernel_call *call)
{
    const uint16_t header = (uint16_t)get_module_of(call);
    return header == 0 ? 0
                       : load16(cpu_peek(call->k->cpu,
                                         entry_of(call->k, header)->store + EXPECTED_VERSION));
}

static uint32_t get_free_resources(kernel_call *call)
{
    const unsigned gdi = objects_percent_free(call->k, EMU16_GDI_OBJECTS);
    const unsigned user = objects_percent_free(call->k, EMU16_USER_OBJECTS);
    const uint16_t which = word_argument(call, 0);
    return which == GFSR_GDI ? gdi : which == GFSR_USER ? user : smaller(gdi, user);
}

static uint32_t init_app(kernel_call *call)
{
    return module_of_handle(call->k, word_argument(call, 0)) != NULL;
}

/* No other instance runs, no code is swapped, and there is no expanded memory. */
const service system_services[] = {
    {54, "GetInstanceData", "www:w", serve_constant, ZERO_FAILS, .value = 0},
    {92, "GetTempDrive", "w:w", serve_constant, .value = ':' << 8 | 'C'},
    {97, "GetTempFileName", "wpwp:w", get_temporary_name, .traits = ZERO_FAILS},
    {100, "ValidateCodeSegments", ":-", serve_constant, .value = 0},
    {106, "SetSwapAreaSize", "w:d", serve_constant, .value = 0},
    {133, "GetExePtr", "w:w", get_module_of, .traits = ZERO_FAILS},
    {134, "GetWindowsDirectory", "pw:w", get_folder, .value = false},
    {135, "GetSystemDirectory", "pw:w", get_folder, .value = true},
    {136, "GetDriveType", "w:w", get_drive_type, .traits = 0},
    {156, "LimitEmsPages", "d:-", serve_constant, .value = 0},
    {167, "GetExpWinVer", "w:w", get_expected_version, .traits = ZERO_FAILS},
    {94, "DefineHandleTable", "w:w", serve_constant, .value = true},
    {158, "IsWinOldApTask", "w:w", serve_constant, .value = false},
    {315, "WriteOutProfiles", ":-", serve_constant, .value = 0},
    {354, "GetAppCompatFlags", "w:d", serve_constant, .value = 0},
    /* These do something only in the debugging version of Windows. */
    {200, "ValidateFreeSpaces", ":p", serve_constant, .value = 0},
    {204, "SwapRecording", "w:-", serve_constant, .value = 0},
    {324, "LogError", "wp:-", serve_constant, .value = 0},
    {325, "LogParamError", "wpp:-", serve_constant, .value = 0},
    {355, "GetWinDebugInfo", "pw:w", serve_constant, .value = false},
    {356, "SetWinDebugInfo", "p:w", serve_constant, .value = false},
    {0}};

const service user_system_services[] = {
    {5, "InitApp", "w:w", init_app, .traits = ZERO_FAILS},
    {13, "GetTickCount", ":d", clock_read, .traits = 0},
    {15, "GetCurrentTime", ":d", clock_read, .traits = 0},
    {284, "GetFreeSystemResources", "w:w", get_free_resources, .traits = 0},
    {0}};
