/* The names of common Windows functions that emu16 lacks, since programs import them by number. */
#include "os/win16/calls.h"

#include <strings.h>

#include "base/array.h"

typedef struct named {
    uint16_t ordinal;
    const char *name;
} named;

static const named kernel_names[] = {
    {28, "GlobalMasterHandle"},
    {45, "LoadModule"},
    {54, "GetInstanceData"},
    {57, "GetProfileInt"},
    {58, "GetProfileString"},
    {59, "WriteProfileString"},
    {60, "FindResource"},
    {61, "LoadResource"},
    {62, "LockResource"},
    {63, "FreeResource"},
    {64, "AccessResource"},
    {65, "SizeofResource"},
    {68, "InitAtomTable"},
    {69, "FindAtom"},
    {70, "AddAtom"},
    {71, "DeleteAtom"},
    {72, "GetAtomName"},
    {92, "GetTempDrive"},
    {97, "GetTempFileName"},
    {106, "SetSwapAreaSize"},
    {108, "SwitchStackTo"},
    {109, "SwitchStackBack"},
    {127, "GetPrivateProfileInt"},
    {128, "GetPrivateProfileString"},
    {129, "WritePrivateProfileString"},
    {134, "GetWindowsDirectory"},
    {135, "GetSystemDirectory"},
    {136, "GetDriveType"},
    {166, "WinExec"},
    {203, "DebugBreak"},
};

static const named user_names[] = {
    {7, "ExitWindows"},
    {181, "SetSysColors"},
    {198, "CascadeChildWindows"},
    {199, "TileChildWindows"},
    {200, "OpenComm"},
    {201, "SetCommState"},
    {202, "GetCommState"},
    {203, "GetCommError"},
    {204, "ReadComm"},
    {205, "WriteComm"},
    {207, "CloseComm"},
    {213, "BuildCommDCB"},
    {215, "FlushComm"},
    {251, "SendDriverMessage"},
    {252, "OpenDriver"},
    {483, "SystemParametersInfo"},
};

static const named gdi_names[] = {
    {1, "SetBkColor"},
    {2, "SetBkMode"},
    {3, "SetMapMode"},
    {9, "SetTextColor"},
    {19, "LineTo"},
    {20, "MoveTo"},
    {24, "Ellipse"},
    {27, "Rectangle"},
    {29, "PatBlt"},
    {31, "SetPixel"},
    {33, "TextOut"},
    {34, "BitBlt"},
    {35, "StretchBlt"},
    {45, "SelectObject"},
    {48, "CreateBitmap"},
    {51, "CreateCompatibleBitmap"},
    {52, "CreateCompatibleDC"},
    {53, "CreateDC"},
    {56, "CreateFont"},
    {57, "CreateFontIndirect"},
    {61, "CreatePen"},
    {66, "CreateSolidBrush"},
    {68, "DeleteDC"},
    {69, "DeleteObject"},
    {80, "GetDeviceCaps"},
    {82, "GetObject"},
    {87, "GetStockObject"},
    {91, "GetTextExtent"},
    {93, "GetTextMetrics"},
    {128, "MulDiv"},
    {351, "ExtTextOut"},
    {360, "CreatePalette"},
};

static const named keyboard_names[] = {
    {5, "AnsiToOem"},         {6, "OemToAnsi"},       {129, "VkKeyScan"},
    {130, "GetKeyboardType"}, {131, "MapVirtualKey"}, {134, "AnsiToOemBuff"},
    {135, "OemToAnsiBuff"},
};

/* Finds the function that has `name`, or if that is NULL, `ordinal`. */
static const named *find(const char *module, const char *name, uint16_t ordinal)
{
    static const struct {
        const char *module;
        const named *names;
        size_t count;
    } modules[] = {{"KERNEL", kernel_names, COUNT_OF(kernel_names)},
                   {"USER", user_names, COUNT_OF(user_names)},
                   {"GDI", gdi_names, COUNT_OF(gdi_names)},
                   {"KEYBOARD", keyboard_names, COUNT_OF(keyboard_names)}};
    for (size_t i = 0; i < COUNT_OF(modules); i++) {
        if (strcasecmp(module, modules[i].module) != 0)
            continue;
        for (const named *item = modules[i].names; item != modules[i].names + modules[i].count;
             item++) {
            if (name != NULL ? strcasecmp(name, item->name) == 0 : ordinal == item->ordinal)
                return item;
        }
    }
    return NULL;
}

const char *ordinal_name(const char *module, uint16_t ordinal)
{
    const named *found = find(module, NULL, ordinal);
    return found == NULL ? NULL : found->name;
}

uint16_t ordinal_of_name(const char *module, const char *name)
{
    const named *found = find(module, name, 0);
    return found == NULL ? 0 : found->ordinal;
}
