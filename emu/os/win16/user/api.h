/* The numbers and structures of the Windows 3.1 API that USER shares with the guest. */
#ifndef EMU16_USER_API_H
#define EMU16_USER_API_H

#include "os/win16/gdi/geometry.h"

enum window_message {
    WM_CREATE = 0x01,
    WM_DESTROY,
    WM_MOVE,
    WM_SIZE = 0x05,
    WM_ACTIVATE,
    WM_SETFOCUS,
    WM_KILLFOCUS,
    WM_ENABLE = 0x0A,
    WM_SETTEXT = 0x0C,
    WM_GETTEXT,
    WM_GETTEXTLENGTH,
    WM_PAINT,
    WM_CLOSE,
    WM_QUERYENDSESSION,
    WM_QUIT,
    WM_QUERYOPEN,
    WM_ERASEBKGND,
    WM_SYSCOLORCHANGE = 0x15,
    WM_ENDSESSION,
    WM_SHOWWINDOW = 0x18,
    WM_CTLCOLOR,
    WM_ACTIVATEAPP = 0x1C,
    WM_CANCELMODE = 0x1F,
    WM_CHILDACTIVATE = 0x22,
    WM_GETMINMAXINFO = 0x24,
    WM_NEXTDLGCTL = 0x28,
    WM_DRAWITEM = 0x2B,
    WM_MEASUREITEM,
    WM_DELETEITEM,
    WM_SETFONT = 0x30,
    WM_GETFONT,
    WM_COMPAREITEM = 0x39,
    WM_WINDOWPOSCHANGING = 0x46,
    WM_WINDOWPOSCHANGED,
    WM_NCCREATE = 0x81,
    WM_NCDESTROY,
    WM_NCCALCSIZE,
    WM_NCHITTEST,
    WM_NCPAINT,
    WM_NCACTIVATE,
    WM_GETDLGCODE,
    WM_KEYDOWN = 0x100,
    WM_KEYUP,
    WM_CHAR,
    WM_SYSKEYDOWN = 0x104,
    WM_SYSKEYUP,
    WM_SYSCHAR,
    WM_INITDIALOG = 0x110,
    WM_COMMAND,
    WM_SYSCOMMAND,
    WM_TIMER,
    WM_HSCROLL,
    WM_VSCROLL,
    WM_INITMENU,
    WM_INITMENUPOPUP,
    WM_MENUSELECT = 0x11F,
    WM_ENTERIDLE = 0x121,
    WM_MOUSEMOVE = 0x200,
    WM_LBUTTONDOWN,
    WM_LBUTTONUP,
    WM_LBUTTONDBLCLK,
    WM_RBUTTONDOWN,
    WM_RBUTTONUP,
    WM_PARENTNOTIFY = 0x210,
    WM_MDICREATE = 0x220,
    WM_MDIDESTROY,
    WM_MDIACTIVATE,
    WM_MDIRESTORE,
    WM_MDINEXT,
    WM_MDIMAXIMIZE,
    WM_MDIGETACTIVE = 0x229,
    WM_MDISETMENU = 0x230,
    WM_CUT = 0x300,
    WM_COPY,
    WM_PASTE,
    WM_CLEAR,
    WM_UNDO,
    WM_RENDERFORMAT,
    WM_DESTROYCLIPBOARD = 0x307,
    WM_DRAWCLIPBOARD,
    WM_CHANGECBCHAIN = 0x30D,
    WM_USER = 0x400
};

static inline bool is_key_message(uint16_t message)
{
    return message >= WM_KEYDOWN && message <= WM_SYSCHAR;
}

/* In Win16 each class numbers its own messages from WM_USER. */
enum control_message {
    BM_GETCHECK = WM_USER,
    BM_SETCHECK,
    BM_GETSTATE,
    BM_SETSTATE,
    BM_SETSTYLE,
    DM_GETDEFID = WM_USER,
    DM_SETDEFID,
    EM_GETSEL = WM_USER,
    EM_SETSEL,
    LB_ADDSTRING = WM_USER + 1,
    LB_INSERTSTRING,
    LB_DELETESTRING,
    LB_RESETCONTENT = WM_USER + 5,
    LB_SETSEL,
    LB_SETCURSEL,
    LB_GETSEL,
    LB_GETCURSEL,
    LB_GETTEXT,
    LB_GETTEXTLEN,
    LB_GETCOUNT,
    LB_SELECTSTRING,
    LB_DIR,
    LB_GETTOPINDEX,
    LB_FINDSTRING,
    LB_GETSELCOUNT,
    LB_GETSELITEMS,
    LB_SETTABSTOPS,
    LB_GETHORIZONTALEXTENT,
    LB_SETHORIZONTALEXTENT,
    LB_SETTOPINDEX = WM_USER + 24,
    LB_GETITEMRECT,
    LB_GETITEMDATA,
    LB_SETITEMDATA,
    LB_SELITEMRANGE,
    LB_GETCARETINDEX = WM_USER + 32,
    LB_SETITEMHEIGHT,
    LB_GETITEMHEIGHT,
    LB_FINDSTRINGEXACT
};

#define HWND_BROADCAST 0xFFFFU

#define WS_POPUP 0x80000000U
enum window_style {
    WS_CHILD = 0x40000000,
    WS_MINIMIZE = 0x20000000,
    WS_VISIBLE = 0x10000000,
    WS_DISABLED = 0x08000000,
    WS_CLIPSIBLINGS = 0x04000000,
    WS_CLIPCHILDREN = 0x02000000,
    WS_MAXIMIZE = 0x01000000,
    WS_CAPTION = 0x00C00000,
    WS_BORDER = 0x00800000,
    WS_DLGFRAME = 0x00400000,
    WS_VSCROLL = 0x00200000,
    WS_HSCROLL = 0x00100000,
    WS_SYSMENU = 0x00080000,
    WS_THICKFRAME = 0x00040000,
    WS_GROUP = 0x00020000,
    WS_TABSTOP = 0x00010000,
    WS_OVERLAPPEDWINDOW = 0x00CF0000,
    WS_EX_DLGMODALFRAME = 1,
    WS_EX_NOPARENTNOTIFY = 4
};

enum class_style {
    CS_DBLCLKS = 8,
    CS_OWNDC = 0x20,
    CS_CLASSDC = 0x40,
    CS_GLOBALCLASS = 0x4000
};

enum button_style {
    BS_PUSHBUTTON,
    BS_DEFPUSHBUTTON,
    BS_CHECKBOX,
    BS_AUTOCHECKBOX,
    BS_RADIOBUTTON,
    BS_3STATE,
    BS_AUTO3STATE,
    BS_GROUPBOX,
    BS_USERBUTTON,
    BS_AUTORADIOBUTTON,
    BS_OWNERDRAW = 11,
    BS_TYPE = 15
};

/* What BM_GETSTATE gives. */
enum button_state {
    BUTTON_CHECKS = 3,
    BUTTON_IS_PRESSED = 4,
    BUTTON_HAS_FOCUS = 8
};

enum owner_drawn_type {
    ODT_LISTBOX = 2,
    ODT_COMBOBOX,
    ODT_BUTTON
};

enum dialog_code {
    DLGC_WANTARROWS = 1,
    DLGC_WANTTAB = 2,
    DLGC_WANTALLKEYS = 4,
    DLGC_HASSETSEL = 8,
    DLGC_DEFPUSHBUTTON = 0x10,
    DLGC_UNDEFPUSHBUTTON = 0x20,
    DLGC_RADIOBUTTON = 0x40,
    DLGC_WANTCHARS = 0x80,
    DLGC_STATIC = 0x100,
    DLGC_BUTTON = 0x2000
};

enum dialog_button {
    IDOK = 1,
    IDCANCEL,
    IDABORT,
    IDRETRY,
    IDIGNORE,
    IDYES,
    IDNO
};

enum show_command {
    SW_HIDE,
    SW_NORMAL,
    SW_SHOWMINIMIZED,
    SW_MAXIMIZE,
    SW_SHOWNOACTIVATE,
    SW_SHOW,
    SW_MINIMIZE,
    SW_SHOWMINNOACTIVE,
    SW_SHOWNA,
    SW_RESTORE
};

enum position_flag {
    SWP_NOSIZE = 1,
    SWP_NOMOVE = 2,
    SWP_NOZORDER = 4,
    SWP_NOREDRAW = 8,
    SWP_NOACTIVATE = 0x10,
    SWP_FRAMECHANGED = 0x20,
    SWP_SHOWWINDOW = 0x40,
    SWP_HIDEWINDOW = 0x80,
    SWP_NOCLIENTSIZE = 0x800,
    SWP_NOCLIENTMOVE = 0x1000,
    /* These two are not Windows' names. */
    SWP_IN_PLACE = SWP_NOSIZE | SWP_NOMOVE,
    SWP_QUIETLY = SWP_NOZORDER | SWP_NOACTIVATE
};

enum system_command {
    SC_SIZE = 0xF000,
    SC_MOVE = 0xF010,
    SC_MINIMIZE = 0xF020,
    SC_MAXIMIZE = 0xF030,
    SC_NEXTWINDOW = 0xF040,
    SC_CLOSE = 0xF060,
    SC_KEYMENU = 0xF100,
    SC_RESTORE = 0xF120,
    SC_TASKLIST = 0xF130,
    SC_MASK = 0xFFF0
};

enum menu_flag {
    MF_GRAYED = 1,
    MF_DISABLED = 2,
    MF_BITMAP = 4,
    MF_CHECKED = 8,
    MF_POPUP = 0x10,
    MF_END = 0x80,
    MF_HILITE = 0x80,
    MF_OWNERDRAW = 0x100,
    MF_BYPOSITION = 0x400,
    MF_SEPARATOR = 0x800,
    MF_SYSMENU = 0x2000
};

enum virtual_key {
    VK_LBUTTON = 1,
    VK_BACK = 8,
    VK_TAB,
    VK_RETURN = 13,
    VK_SHIFT = 16,
    VK_CONTROL,
    VK_MENU,
    VK_ESCAPE = 27,
    VK_SPACE = 32,
    VK_PRIOR,
    VK_NEXT,
    VK_END,
    VK_HOME,
    VK_LEFT,
    VK_UP,
    VK_RIGHT,
    VK_DOWN,
    VK_INSERT = 45,
    VK_DELETE,
    VK_F1 = 0x70,
    VK_F4 = 0x73,
    VK_F6 = 0x75,
    /* What VkKeyScan adds to a key. */
    WITH_SHIFT = 0x100,
    WITH_CONTROL = 0x200,
    WITH_ALT = 0x400
};

enum {
    MK_LBUTTON = 1,
    MK_RBUTTON,
    MK_CONTROL = 8
};

/* The bits of each byte that GetKeyboardState gives. */
enum key_state {
    KEY_IS_TOGGLED = 1,
    KEY_IS_DOWN = 0x80
};

enum hook_kind {
    WH_MSGFILTER = -1,
    WH_KEYBOARD = 2,
    WH_GETMESSAGE,
    WH_CALLWNDPROC,
    WH_CBT,
    WH_SYSMSGFILTER,
    WH_MOUSE
};

enum {
    CW_USEDEFAULT = INT16_MIN,
    CF_TEXT = 1,
    HTCLIENT = 1
};

#pragma pack(push, 1)

/* MSG */
typedef struct user_message {
    uint16_t window, message, wparam;
    uint32_t lparam, time;
    gdi_point cursor;
} user_message;

/* WNDCLASS */
typedef struct class_description {
    uint16_t style;
    emu16_far procedure;
    int16_t class_extra, window_extra;
    uint16_t instance, icon, cursor, background;
    emu16_far menu_name, name;
} class_description;

/* CREATESTRUCT */
typedef struct window_creation {
    emu16_far parameter;
    uint16_t instance, menu, parent;
    int16_t height, width, y, x;
    uint32_t style;
    emu16_far title, class_name;
    uint32_t extended_style;
} window_creation;

/* WINDOWPOS */
typedef struct window_position {
    uint16_t window, after;
    int16_t x, y, width, height;
    uint16_t flags;
} window_position;

/* DRAWITEMSTRUCT */
typedef struct item_drawing {
    uint16_t type, control_id, item, action, state, control, dc;
    gdi_rect rect;
    uint32_t data;
} item_drawing;

#pragma pack(pop)

#endif
