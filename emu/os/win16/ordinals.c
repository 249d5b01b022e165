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
    {6, "PostQuitMessage"},
    {7, "ExitWindows"},
    {10, "SetTimer"},
    {12, "KillTimer"},
    {17, "GetCursorPos"},
    {18, "SetCapture"},
    {19, "ReleaseCapture"},
    {22, "SetFocus"},
    {23, "GetFocus"},
    {31, "IsIconic"},
    {32, "GetWindowRect"},
    {33, "GetClientRect"},
    {34, "EnableWindow"},
    {36, "GetWindowText"},
    {37, "SetWindowText"},
    {39, "BeginPaint"},
    {40, "EndPaint"},
    {41, "CreateWindow"},
    {42, "ShowWindow"},
    {46, "GetParent"},
    {47, "IsWindow"},
    {50, "FindWindow"},
    {53, "DestroyWindow"},
    {54, "EnumWindows"},
    {56, "MoveWindow"},
    {57, "RegisterClass"},
    {60, "GetActiveWindow"},
    {61, "ScrollWindow"},
    {62, "SetScrollPos"},
    {64, "SetScrollRange"},
    {66, "GetDC"},
    {68, "ReleaseDC"},
    {69, "SetCursor"},
    {72, "SetRect"},
    {81, "FillRect"},
    {85, "DrawText"},
    {87, "DialogBox"},
    {88, "EndDialog"},
    {89, "CreateDialog"},
    {90, "IsDialogMessage"},
    {91, "GetDlgItem"},
    {92, "SetDlgItemText"},
    {93, "GetDlgItemText"},
    {101, "SendDlgItemMessage"},
    {104, "MessageBeep"},
    {106, "GetKeyState"},
    {107, "DefWindowProc"},
    {108, "GetMessage"},
    {109, "PeekMessage"},
    {110, "PostMessage"},
    {111, "SendMessage"},
    {112, "WaitMessage"},
    {113, "TranslateMessage"},
    {114, "DispatchMessage"},
    {116, "PostAppMessage"},
    {118, "RegisterWindowMessage"},
    {122, "CallWindowProc"},
    {124, "UpdateWindow"},
    {125, "InvalidateRect"},
    {133, "GetWindowWord"},
    {134, "SetWindowWord"},
    {135, "GetWindowLong"},
    {136, "SetWindowLong"},
    {137, "OpenClipboard"},
    {150, "LoadMenu"},
    {151, "CreateMenu"},
    {154, "CheckMenuItem"},
    {155, "EnableMenuItem"},
    {156, "GetSystemMenu"},
    {157, "GetMenu"},
    {163, "CreateCaret"},
    {171, "WinHelp"},
    {173, "LoadCursor"},
    {174, "LoadIcon"},
    {175, "LoadBitmap"},
    {176, "LoadString"},
    {177, "LoadAccelerators"},
    {178, "TranslateAccelerator"},
    {179, "GetSystemMetrics"},
    {180, "GetSysColor"},
    {225, "EnumTaskWindows"},
    {232, "SetWindowPos"},
    {239, "DialogBoxParam"},
    {266, "SetMessageQueue"},
    {268, "GlobalAddAtom"},
    {284, "GetFreeSystemResources"},
    {286, "GetDesktopWindow"},
    {403, "UnregisterClass"},
    {404, "GetClassInfo"},
    {411, "AppendMenu"},

    {430, "lstrcmp"},
    {431, "AnsiUpper"},
    {432, "AnsiLower"},
    {433, "IsCharAlpha"},
    {437, "AnsiUpperBuff"},
    {438, "AnsiLowerBuff"},
    {452, "CreateWindowEx"},
    {471, "lstrcmpi"},
    {472, "AnsiNext"},
    {473, "AnsiPrev"},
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
