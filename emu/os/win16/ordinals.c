/* The names of the documented Windows functions that emu16 lacks, since programs import by number.
 */
#include "os/win16/calls.h"

#include <strings.h>

#include "base/array.h"

typedef struct named {
    uint16_t ordinal;
    const char *name;
} named;

/* clang-format off */
static const named kernel_names[] = {
    {28, "GlobalMasterHandle"}, {45, "LoadModule"}, {66, "AllocResource"},
    {67, "SetResourceHandler"}, {73, "GetAtomHandle"}, {93, "GetCodeHandle"}, {104, "GetCodeInfo"},
    {108, "SwitchStackTo"}, {109, "SwitchStackBack"}, {166, "WinExec"}, {200, "ValidateFreeSpaces"},
    {203, "DebugBreak"}, {204, "SwapRecording"}, {324, "LogError"}, {325, "LogParamError"},
    {355, "GetWinDebugInfo"}, {356, "SetWinDebugInfo"},
};

static const named user_names[] = {
    {7, "ExitWindows"}, {181, "SetSysColors"}, {184, "QuerySendMessage"}, {200, "OpenComm"},
    {201, "SetCommState"}, {202, "GetCommState"}, {203, "GetCommError"}, {204, "ReadComm"},
    {205, "WriteComm"}, {206, "TransmitCommChar"}, {207, "CloseComm"}, {208, "SetCommEventMask"},
    {209, "GetCommEventMask"}, {210, "SetCommBreak"}, {211, "ClearCommBreak"},
    {212, "UngetCommChar"}, {213, "BuildCommDCB"}, {214, "EscapeCommFunction"}, {215, "FlushComm"},
    {226, "LockInput"}, {231, "GetSystemDebugState"}, {245, "EnableCommNotification"},
    {246, "ExitWindowsExec"}, {251, "SendDriverMessage"}, {252, "OpenDriver"}, {253, "CloseDriver"},
    {254, "GetDriverModuleHandle"}, {255, "DefDriverProc"}, {256, "GetDriverInfo"},
    {257, "GetNextDriver"}, {331, "EnableHardwareInput"}, {483, "SystemParametersInfo"},
    {512, "WNetGetConnection"}, {517, "WNetAddConnection"}, {518, "WNetCancelConnection"},
};

static const named gdi_names[] = {
    {71, "EnumObjects"}, {79, "GetDCOrg"}, {119, "AddFontResource"}, {124, "GetMetaFile"},
    {132, "SetEnvironment"}, {133, "GetEnvironment"}, {136, "RemoveFontResource"},
    {151, "CopyMetaFile"}, {155, "QueryAbort"}, {175, "EnumMetaFile"}, {176, "PlayMetaFileRecord"},
    {193, "SetBoundsRect"}, {194, "GetBoundsRect"}, {254, "SpoolFile"}, {307, "GetCharABCWidths"},
    {308, "GetOutlineTextMetrics"}, {309, "GetGlyphOutline"}, {310, "CreateScalableFontResource"},
    {311, "GetFontData"}, {332, "GetKerningPairs"}, {378, "EndDoc"}, {379, "StartPage"},
    {380, "EndPage"}, {381, "SetAbortProc"}, {382, "AbortDoc"}, {451, "CreatePolyPolygonRgn"},
};

static const named keyboard_names[] = {
    {4, "ToAscii"}, {128, "OemKeyScan"}, {131, "MapVirtualKey"}, {133, "GetKeyNameText"},
};

static const named sound_names[] = {
    {14, "GetThresholdEvent"}, {15, "GetThresholdStatus"},
};

static const named toolhelp_names[] = {
    {66, "StackTraceFirst"}, {67, "StackTraceCSIPFirst"}, {68, "StackTraceNext"},
    {69, "ClassFirst"}, {70, "ClassNext"}, {73, "NotifyRegister"}, {74, "NotifyUnRegister"},
    {75, "InterruptRegister"}, {76, "InterruptUnRegister"}, {77, "TerminateApp"},
    {78, "MemoryRead"}, {79, "MemoryWrite"}, {81, "TaskSetCSIP"}, {82, "TaskGetCSIP"},
    {83, "TaskSwitch"},
};

static const named shell_names[] = {
    {1, "RegOpenKey"}, {2, "RegCreateKey"}, {3, "RegCloseKey"}, {4, "RegDeleteKey"},
    {5, "RegSetValue"}, {6, "RegQueryValue"}, {7, "RegEnumKey"}, {9, "DragAcceptFiles"},
    {11, "DragQueryFile"}, {12, "DragFinish"}, {13, "DragQueryPoint"}, {20, "ShellExecute"},
    {21, "FindExecutable"}, {34, "ExtractIcon"},
};

static const named ddeml_names[] = {
    {2, "DdeInitialize"}, {3, "DdeUninitialize"}, {4, "DdeConnectList"}, {5, "DdeQueryNextServer"},
    {6, "DdeDisconnectList"}, {7, "DdeConnect"}, {8, "DdeDisconnect"}, {9, "DdeQueryConvInfo"},
    {10, "DdeSetUserHandle"}, {11, "DdeClientTransaction"}, {12, "DdeAbandonTransaction"},
    {13, "DdePostAdvise"}, {14, "DdeCreateDataHandle"}, {15, "DdeAddData"}, {16, "DdeGetData"},
    {17, "DdeAccessData"}, {18, "DdeUnaccessData"}, {19, "DdeFreeDataHandle"},
    {20, "DdeGetLastError"}, {21, "DdeCreateStringHandle"}, {22, "DdeFreeStringHandle"},
    {23, "DdeQueryString"}, {24, "DdeKeepStringHandle"}, {26, "DdeEnableCallback"},
    {27, "DdeNameService"}, {36, "DdeCmpStringHandles"}, {37, "DdeReconnect"},
};

static const named ver_names[] = {
    {2, "GetFileResourceSize"}, {3, "GetFileResource"}, {8, "VerFindFile"}, {9, "VerInstallFile"},
    {10, "VerLanguageName"},
};

static const named mmsystem_names[] = {
    {5, "mmsystemGetVersion"}, {30, "OutputDebugStr"}, {101, "joyGetNumDevs"},
    {102, "joyGetDevCaps"}, {103, "joyGetPos"}, {104, "joyGetThreshold"},
    {105, "joyReleaseCapture"}, {106, "joySetCapture"}, {107, "joySetThreshold"},
    {202, "midiOutGetDevCaps"}, {203, "midiOutGetErrorText"}, {204, "midiOutOpen"},
    {205, "midiOutClose"}, {206, "midiOutPrepareHeader"}, {207, "midiOutUnprepareHeader"},
    {208, "midiOutShortMsg"}, {209, "midiOutLongMsg"}, {210, "midiOutReset"},
    {211, "midiOutGetVolume"}, {212, "midiOutSetVolume"}, {213, "midiOutCachePatches"},
    {214, "midiOutCacheDrumPatches"}, {215, "midiOutGetID"}, {216, "midiOutMessage"},
    {301, "midiInGetNumDevs"}, {302, "midiInGetDevCaps"}, {303, "midiInGetErrorText"},
    {304, "midiInOpen"}, {305, "midiInClose"}, {306, "midiInPrepareHeader"},
    {307, "midiInUnprepareHeader"}, {308, "midiInAddBuffer"}, {309, "midiInStart"},
    {310, "midiInStop"}, {311, "midiInReset"}, {312, "midiInGetID"}, {313, "midiInMessage"},
    {350, "auxGetNumDevs"}, {351, "auxGetDevCaps"}, {352, "auxGetVolume"}, {353, "auxSetVolume"},
    {354, "auxOutMessage"}, {402, "waveOutGetDevCaps"}, {403, "waveOutGetErrorText"},
    {404, "waveOutOpen"}, {405, "waveOutClose"}, {406, "waveOutPrepareHeader"},
    {407, "waveOutUnprepareHeader"}, {408, "waveOutWrite"}, {409, "waveOutPause"},
    {410, "waveOutRestart"}, {411, "waveOutReset"}, {412, "waveOutGetPosition"},
    {413, "waveOutGetPitch"}, {414, "waveOutSetPitch"}, {415, "waveOutGetVolume"},
    {416, "waveOutSetVolume"}, {417, "waveOutGetPlaybackRate"}, {418, "waveOutSetPlaybackRate"},
    {419, "waveOutBreakLoop"}, {420, "waveOutGetID"}, {421, "waveOutMessage"},
    {502, "waveInGetDevCaps"}, {503, "waveInGetErrorText"}, {504, "waveInOpen"},
    {505, "waveInClose"}, {506, "waveInPrepareHeader"}, {507, "waveInUnprepareHeader"},
    {508, "waveInAddBuffer"}, {509, "waveInStart"}, {510, "waveInStop"}, {511, "waveInReset"},
    {512, "waveInGetPosition"}, {513, "waveInGetID"}, {514, "waveInMessage"},
    {601, "timeGetSystemTime"}, {602, "timeSetEvent"}, {603, "timeKillEvent"},
    {604, "timeGetDevCaps"}, {605, "timeBeginPeriod"}, {606, "timeEndPeriod"},
    {701, "mciSendCommand"}, {702, "mciSendString"}, {703, "mciGetDeviceID"},
    {706, "mciGetErrorString"}, {714, "mciSetYieldProc"}, {715, "mciGetDeviceIDFromElementID"},
    {716, "mciGetYieldProc"}, {717, "mciGetCreatorTask"}, {1210, "mmioOpen"}, {1211, "mmioClose"},
    {1212, "mmioRead"}, {1213, "mmioWrite"}, {1214, "mmioSeek"}, {1215, "mmioGetInfo"},
    {1216, "mmioSetInfo"}, {1217, "mmioSetBuffer"}, {1218, "mmioFlush"}, {1219, "mmioAdvance"},
    {1220, "mmioStringToFOURCC"}, {1221, "mmioInstallIOProc"}, {1222, "mmioSendMessage"},
    {1223, "mmioDescend"}, {1224, "mmioAscend"}, {1225, "mmioCreateChunk"}, {1226, "mmioRename"},
};
/* clang-format on */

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
                   {"KEYBOARD", keyboard_names, COUNT_OF(keyboard_names)},
                   {"SOUND", sound_names, COUNT_OF(sound_names)},
                   {"TOOLHELP", toolhelp_names, COUNT_OF(toolhelp_names)},
                   {"SHELL", shell_names, COUNT_OF(shell_names)},
                   {"DDEML", ddeml_names, COUNT_OF(ddeml_names)},
                   {"VER", ver_names, COUNT_OF(ver_names)},
                   {"MMSYSTEM", mmsystem_names, COUNT_OF(mmsystem_names)}};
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
