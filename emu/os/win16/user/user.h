/* USER's state, and what its files offer each other. Nothing is ever drawn. */
#ifndef EMU16_USER_H
#define EMU16_USER_H

#include <string.h>

#include "os/win16/clock.h"
#include "os/win16/gdi/gdi.h"
#include "os/win16/user/api.h"
#include "os/win16/user/jobs.h"
#include "os/win16/user/system.h"

#define DESKTOP 0x0010U /* the handle of the parent of all top-level windows */

/* A VGA screen with the system font. */
enum screen_metric {
    CAPTION_HEIGHT = 20,
    MENU_HEIGHT = 18,
    SCROLL_BAR_SIZE = 17,
    FRAME_SIZE = 4
};

/*
 * USER's own window procedures, and the place where it waits. The first six are in the order of
 * their codes in a dialog's template.
 */
typedef enum user_entry {
    ENTRY_BUTTON,
    ENTRY_EDIT,
    ENTRY_STATIC,
    ENTRY_LIST_BOX,
    ENTRY_SCROLL_BAR,
    ENTRY_COMBO_BOX,
    ENTRY_MDI_CLIENT,
    ENTRY_DIALOG,
    ENTRY_DESKTOP,
    ENTRY_FIND,
    ENTRY_IDLE,
    ENTRY_NONE
} user_entry;

typedef struct window_class {
    class_description is;
    uint16_t handle, atom, module, dc;
    uint16_t windows;
    blob menu_name;
} window_class;

typedef struct scroll_bar {
    int16_t least, most, position;
    uint16_t disabled;
} scroll_bar;

typedef struct window_property {
    uint16_t name, object; /* the object's data is the value */
} window_property;

typedef struct list_item {
    blob text;
    uint32_t data;
    bool is_selected;
} list_item;

/* What the standard classes know. Any window has room for all, since a subclass may mix them. */
typedef struct control_state {
    uint16_t font, icon;
    uint16_t button; /* a button_state */
    struct edit_state {
        uint16_t anchor, caret, limit, handle, password;
        bool is_modified, can_undo;
        blob undo;
    } edit;
    struct list_state {
        blob items;
        uint16_t chosen; /* the index plus one */
        uint16_t top, item_height, extent;
        bool is_dropped;
    } list;
    struct dialog_state {
        uint16_t default_id, focus, result;
        uint16_t disabled_owner; /* which a modal dialog enables again as it ends */
        emu16_far request;       /* of a Find or Replace dialog */
        bool is_modal, has_ended;
    } dialog;
    struct mdi_state {
        uint16_t active, first_id, window_menu;
    } mdi;
} control_state;

struct window {
    uint16_t handle, parent, owner;
    uint16_t child, next; /* in z order, from the top */
    uint16_t instance, task;
    uint16_t menu; /* or a child's ID */
    uint16_t system_menu, dc;
    uint8_t kind; /* the user_entry that has had its WM_NCCREATE, or ENTRY_NONE */
    uint8_t close_requests;
    uint8_t splash_seconds; /* that have been let pass for it */
    bool is_dying, has_had_destroy, awaits_size, needs_erasing, has_begun_painting;
    uint16_t class;
    emu16_far procedure;
    uint32_t style, extended_style;
    gdi_rect frame, client, restored; /* in the parent's client area */
    gdi_rect update;
    blob text, properties;
    blob drawn;         /* the latest text that the program has drawn in it, for scripts */
    scroll_bar bars[3]; /* by SB_HORZ, SB_VERT and SB_CTL */
    control_state control;
};

typedef struct menu_item {
    uint16_t flags;
    uint16_t id; /* or a pop-up's handle */
    uint32_t data;
    blob text;
} menu_item;

typedef struct menu {
    uint32_t search; /* the number of the last search that has been here */
    uint16_t handle;
    blob items;
} menu;

typedef enum prompt_kind {
    PROMPT_NONE,
    PROMPT_BUTTONS,
    PROMPT_CHOICE,
    PROMPT_FILE,
    PROMPT_MENU
} prompt_kind;

/* A message box, a common dialog or a pop-up menu: what has no window here, but needs an answer. */
typedef struct user_prompt {
    uint8_t kind;
    uint8_t buttons[4]; /* ending with 0 */
    uint8_t usual;      /* the answer without a script */
    uint16_t menu, owner;
    bool is_system_menu;
    uint16_t answer;
    blob title, text; /* the answer to PROMPT_FILE replaces the text */
} user_prompt;

#define SYSTEM_COLOR_COUNT 21U
#define SYSTEM_NUMBER_COUNT 12U

typedef struct user_state {
    window desktop;
    blob names; /* blobs of text, by atom */
    blob posted, input;
    uint16_t active, focus, capture, system_modal;
    bool may_need_painting, has_quit;
    uint16_t exit_code;
    user_message latest;
    gdi_point cursor, caret;
    uint8_t keys[256];
    uint16_t settings[4]; /* the cursor and the like, which nothing depends on */
    int16_t cursor_level;
    uint32_t colors[SYSTEM_COLOR_COUNT];
    uint16_t numbers[SYSTEM_NUMBER_COUNT]; /* of SystemParametersInfo */
    blob registry;
    struct {
        blob formats;
        uint16_t owner, opener, viewer;
        bool is_open, has_changed;
    } clipboard;
    uint32_t menu_searches;
    uint16_t dialog_error; /* for CommDlgExtendedError */
    user_prompt prompt;
    struct idle_state {
        uint64_t busy_since, polled_at, wake_at; /* by cpu_clock */
        uint32_t polls, looks; /* reads of the queue: vain ones in a row, and all since idle */
        uint32_t questions;    /* message boxes with a choice, since the program was last idle */
        uint16_t close_requests;
        uint16_t closed_by_script; /* the window that the script has just asked to close */
        uint16_t posted_turns;     /* how many posted messages go first, while it is flooded */
        bool is_flooded;           /* its posted messages have kept all others out for too long */
        uint8_t insistence;        /* how often the window has been asked to close */
        bool has_lingered;         /* its timers have had their time before the close */
    } idle;
    struct script_state {
        blob name, actions;
        uint32_t next; /* an index into `actions` */
        bool pauses;   /* at its end, rather than closing the program */
        bool has_paused;
        bool only_looks; /* it opens menus, but chooses nothing */
    } script;
} user_state;

typedef struct guest_call {
    bool is_wanted;
    emu16_far function;
    uint16_t ax, ds;
    uint16_t words[8];
    size_t count;
} guest_call;

struct user {
    kernel *k;
    emu16_address state;
    emu16_far entries[ENTRY_NONE];

    /* These are good for one service. */
    kernel_call *call;
    user_state *s;
    job *running;
    job spare_job;
    uint32_t answer;
    guest_call guest;
    emu16_status stop; /* ends the run when the guest is next entered */
};

/* ---- state.c ---- */

/* Starts any use of USER. From the host, `call` needs only its kernel. */
user *user_enter(kernel_call *call);

#define USER_FAIL(u, ...) call_ok((u)->call, machine_fail((u)->k->m, __VA_ARGS__))

/* A bad pointer ends the run, and reads give zeros or an empty text. A null text is empty. */
void user_read(user *u, emu16_far from, void *to, size_t size);
void user_write(user *u, emu16_far to, const void *from, size_t size);
const char *user_text(user *u, emu16_far text);

/* Writes as much as fits with a NUL, and returns its length. */
uint16_t user_give_text(user *u, emu16_far to, int capacity, const char *text);

/* A string, or "#7" for a number that stands in for one. The latter is written to `number`. */
const char *user_name(user *u, emu16_far name, char number[8]);

/* USER's atoms, for classes, properties, messages and clipboard formats. 0 if there is none. */
uint16_t name_find(user *u, const char *text, bool may_add);
const char *name_text(user *u, uint16_t atom);

/* ---- store.c ---- */

/*
 * A record is what USER knows of a window, a class or a menu. It lies in the store. Its object's
 * data has only its place and the program's extra bytes, since the checker looks for pointers
 * there.
 */
#define RECORD_HEADER sizeof(uint32_t)

/* Gives a new object, or none if `handle` is 0, its record of `size` zeros. NULL on failure. */
void *record_attach(user *u, uint16_t handle, size_t size);
void *record_of(user *u, uint16_t handle, emu16_object_kind kind, size_t size);
void record_destroy(user *u, uint16_t handle, size_t size);

/* Destroys an object that has no record, if it is live, of these kinds and not Windows' own. */
void object_discard(user *u, uint16_t handle, emu16_object_kinds kinds);

#define EACH_OBJECT(handle, u, kind)                                                               \
    for (uint16_t handle = 0; ((handle) = object_next((u)->k, EMU16_OBJECT_##kind, handle)) != 0;)

/* ---- templates.c ---- */

/* Reads a template. Past its end come zeros, and `is_cut` is set. */
typedef struct template_reader {
    const char *bytes;
    size_t size, at;
    bool is_cut;
} template_reader;

/* The resource is named as in a file, or as "#7". `bytes` is NULL if there is none. */
template_reader template_from_resource(user *u, uint16_t instance, uint16_t type, const char *name);

/* All from `start` to the end of its segment. */
template_reader template_from_guest(user *u, emu16_far start);
uint32_t template_number(template_reader *reader, size_t size);
const char *template_text(template_reader *reader);

/* ---- session.c ---- */

void session_start(user *u);

/* ---- console.c ---- */

/* True for the class of Open Watcom's console, whose window is refused. */
bool console_has_class(user *u, const window_class *class);
void console_redirect(user *u);

/* ---- classes.c ---- */

extern const char *const standard_class_names[ENTRY_DESKTOP + 1]; /* by user_entry */

void classes_start(user *u);
window_class *class_find(user *u, emu16_far name, uint16_t instance);
window_class *class_of(user *u, const window *w);

/* The program need not keep the string that `is.menu_name` points to. */
void class_copy_menu_name(user *u, window_class *class);

/* Removes the classes of a module, or if that is 0 of a task, with their windows. */
void classes_forget(user *u, uint16_t module, uint16_t owner);

/* ---- windows.c ---- */

/* NULL if there is none. The second is for a handle from the guest, and reports a bad one. */
window *window_of(user *u, uint16_t handle);
window *window_given(user *u, uint16_t handle);

/* window_given, but 0 stands for the desktop. */
window *window_or_desktop(user *u, uint16_t handle);

/*
 * Queues the job of CreateWindow, which gives the handle or 0. `kind` is ENTRY_DIALOG for a dialog,
 * whatever its class, and otherwise ENTRY_NONE.
 */
void window_create(user *u, window_creation wanted, user_entry kind);
ROUTINE(window_destroy);

/* Frees a window and those inside it, with no messages. */
void window_release(user *u, window *w);

/* ---- tree.c ---- */

#define EACH_CHILD(item, u, parent)                                                                \
    for (window * (item) = window_of(u, (parent)->child); (item) != NULL;                          \
         (item) = window_of(u, (item)->next))

enum {
    HWND_TOP,
    HWND_BOTTOM
};

/* A program can make windows own each other, so a walk through owners stops here. */
#define MAX_OWNER_DEPTH 16U

/* Puts a window into the z order, after a sibling or at HWND_TOP or HWND_BOTTOM. */
void window_link(user *u, window *w, uint16_t after);
void window_unlink(user *u, window *w);
void window_reorder(user *u, window *w, uint16_t after);

/* Steps through all that `root` holds, each window before its children. Start with `root`. */
window *window_after(user *u, const window *w, const window *root);
window *window_top_level(user *u, window *w);
bool window_is_within(user *u, uint16_t handle, uint16_t ancestor);
bool window_is_visible(user *u, const window *w);
window *window_child(user *u, const window *parent, uint16_t id);
window *window_at(user *u, window *parent, gdi_point on_screen);
gdi_point window_origin(user *u, const window *w);

/*
 * For a job whose `held` lists handles, and whose first local counts through them. It skips the
 * windows that have been destroyed meanwhile, and gives NULL after the last.
 */
window *window_next_listed(user *u, job *j);

static inline gdi_rect client_area(const window *w)
{
    return make_rect(0, 0, width_of(w->client), height_of(w->client));
}

static inline bool window_is_usable(const window *w)
{
    return (w->style & (WS_VISIBLE | WS_DISABLED)) == WS_VISIBLE;
}

/* ---- sending.c ---- */

/* Both queue a job, which gives 0 if there is no such window. */
void send_message(user *u, uint16_t to, uint16_t message, uint16_t wparam, uint32_t lparam);
void queue_procedure(user *u, emu16_far procedure, const job *message);

/* Sends WM_COMMAND to a control's parent. */
void notify_parent(user *u, const window *control, uint16_t code);

/* Its lparam points to the message. */
ROUTINE(message_dispatch);

/* Sends its message to each top-level window. False if one refuses a WM_QUERYENDSESSION. */
ROUTINE(message_broadcast);

/* ---- hooks.c ---- */

/* Queues a call of the newest hook of a kind. False if there is none. */
bool hook_queue(user *u, int kind, uint16_t code, uint16_t wparam, uint32_t lparam);
bool hook_is_set(user *u, int kind);

/* ---- position.c ---- */

/* These queue the jobs of SetWindowPos, ShowWindow, WM_SIZE and WM_MOVE. */
void window_place(user *u, const window *w, uint16_t after, gdi_rect frame, uint16_t flags);
void window_change_in_place(user *u, const window *w, uint16_t flags);
void window_show(user *u, uint16_t handle, uint16_t command);
void window_tell_size(user *u, const window *w);
void window_tell_place(user *u, const window *w);

/*
 * Sends WM_GETMINMAXINFO to a window that a user can size, and applies the answer to the WINDOWPOS
 * that lparam points to, or if that is 0 to the window's frame.
 */
ROUTINE(window_limit_size);

/* Sends WM_NCCALCSIZE. The job's lparam points to the WINDOWPOS, if there is one. */
ROUTINE(window_measure_client);

/* How much a window's frame takes on each side, but for scroll bars. */
gdi_rect frame_margins(uint32_t style, uint32_t extended_style, bool has_menu);

/* ---- focus.c ---- */

/* These queue jobs. Activation and focus can go to no window. */
void focus_set(user *u, uint16_t handle);
void window_activate(user *u, uint16_t handle);
void window_enable(user *u, uint16_t handle, bool is_enabled);

/* Moves activation and focus away from a window that is hidden or about to go. */
ROUTINE(window_give_up_focus);

/* ---- paint.c ---- */

/* `area` is NULL for all of it. */
void window_invalidate(user *u, window *w, const gdi_rect *area, bool erases, bool with_children);
window *window_to_paint(user *u, uint16_t within);

/* Sends WM_ERASEBKGND if it is due, with the DC in `wparam` or else one of its own. */
ROUTINE(window_erase);

/* WM_PAINT for a standard class. `wparam` is its CTLCOLOR_ number. */
ROUTINE(control_paint);

/* ---- drawing.c ---- */

#define KEPT_TEXT 4096U /* bytes of a drawn text that a script can look for */

/* Copies a text as it is shown, without the ampersands that underline. Returns the new length. */
size_t text_drop_prefixes(char shown[KEPT_TEXT], const char *text, size_t length);

/* ---- queue.c ---- */

enum {
    PM_REMOVE = 1,
    PM_WAIT = 0x8000 /* no flag of Windows: it makes the call wait, as GetMessage does */
};

/* Reads the guest's MSG, but for its time and cursor. */
user_message message_read(user *u, emu16_far pointer);

/* False if the queue is full. */
bool message_post(user *u, uint16_t to, uint16_t message, uint16_t wparam, uint32_t lparam);

/* As if from the user. A key goes to whichever window has the focus when it is read. */
void input_add(user *u, uint16_t to, uint16_t message, uint16_t wparam, uint32_t lparam);

/* Queues the job of PeekMessage, with no filter. A waiting one gives up after each idle step. */
void message_take(user *u, emu16_far to, uint16_t flags);

/* Removes the next posted message, WM_PAINT or WM_TIMER, but no input. False if there is none. */
bool message_take_own(user *u, user_message *found);
void messages_forget(user *u, uint16_t handle);

/* ---- timers.c ---- */

#define NO_TIMERS 1U /* as a window to limit them to */

/* The cpu_clock at which a timer is next due, or UINT64_MAX. */
uint64_t timers_next(user *u, uint16_t within);
bool timers_take(user *u, uint16_t within, bool removes, user_message *message);
void timers_forget(user *u, uint16_t handle);

/* ---- keyboard.c ---- */

/* A virtual key with its WITH_ bits, or 0 if no key of a US keyboard gives the character. */
uint16_t key_for_character(uint8_t character);
void key_press(user *u, uint16_t key);
bool key_is_down(const user *u, uint8_t key);
bool key_translate(user *u, const user_message *message);

/* ---- idle.c ---- */

/* Counts a look at the queue that found nothing new. True if the program now counts as idle. */
bool idle_note_poll(user *u);

/* Counts any look. True if the program has been busy for so long that a user would not wait. */
bool idle_note_look(user *u);

/* If the script has asked for this close, a question about it is answered as at emu16's own. */
void idle_note_close(user *u, const window *w);

/* Does the next thing that a user would. `wparam` is the window that timers are limited to. */
ROUTINE(idle_step);

/* The top-level window that a user would be working in, or NULL. */
window *window_in_front(user *u);

/* True also for a window that has disabled its owner, as some frameworks' dialogs do. */
bool window_is_modal(user *u, const window *w);

/* These add input, as a user would give it. */
void window_ask_to_close(user *u, const window *w);
void dialog_ask_to_cancel(user *u, window *w);
void mouse_click(user *u, const window *w, gdi_point place, uint16_t button_message);

/* ---- menus.c and menu_calls.c ---- */

menu *menu_of(user *u, uint16_t handle);
menu *menu_given(user *u, uint16_t handle);
uint16_t menu_create(user *u);
bool menu_insert(user *u, menu *into, uint32_t position, menu_item item, const char *text);
void menu_remove(user *u, menu *from, menu_item *item, bool destroys);
void menu_destroy(user *u, uint16_t handle);
uint16_t menu_from_template(user *u, template_reader *reader);
uint16_t menu_load(user *u, uint16_t instance, const char *name);

/* The window's system menu, which is made on first use. 0 if it has none. */
uint16_t menu_system(user *u, window *w);

/* SetMenu. It may queue a job. */
bool window_set_menu(user *u, window *w, uint16_t handle);

/* Menus may share a pop-up or hold each other, so a second visit in one search gives NULL. */
void menu_begin_search(user *u);
const menu *menu_visit(user *u, uint16_t handle);

/* By MF_BYPOSITION in `flags`, or else by ID at any depth. `*handle` becomes its own menu's. */
menu_item *menu_find(user *u, uint16_t *handle, uint16_t which, uint16_t flags);

#define MAX_MENU_DEPTH 16U

/* ---- clipboard.c ---- */

void clipboard_set_text(user *u, uint16_t owner, const char *text, size_t length);
void clipboard_clear(user *u);

/* Its result is the handle of the format in `wparam`. */
ROUTINE(clipboard_fetch);

/* ---- dialog_keys.c ---- */

window *dialog_next_tab(user *u, const window *dialog, const window *from, bool goes_back);
window *dialog_next_in_group(user *u, const window *from, bool goes_back);

/* Queues jobs that give a control the focus, and select an edit control's text. */
void dialog_focus(user *u, const window *control);

/* IsDialogMessage. Its lparam points to the message. */
ROUTINE(dialog_filter);

/* True if the character follows the text's ampersand, in either case. */
bool has_mnemonic(const char *text, uint8_t character);

/* ---- buttons.c ---- */

bool window_is_button(const window *w, unsigned type);

/* Any kind of button, or a tab stop of the program's own class, as Borland's custom buttons are. */
bool window_may_be_pressed(const window *w);

/* ---- The standard window procedures ---- */

ROUTINE(default_procedure);
ROUTINE(button_procedure);
ROUTINE(static_procedure);
ROUTINE(edit_procedure);
ROUTINE(list_procedure);
ROUTINE(combo_procedure);
ROUTINE(scroll_bar_procedure);
ROUTINE(dialog_procedure);
ROUTINE(find_procedure);
ROUTINE(mdi_client_procedure);

/* What the controls have in common. Each passes it the messages that it does not know. */
uint32_t control_default(user *u, job *j, window *w, user_entry kind);

/* Chooses an item of a list box or combo box as a user would, and queues the notification. */
void list_choose(user *u, window *w, uint16_t index);
void list_release(user *u, window *w);
bool list_is_owner_drawn(const window *w);
uint16_t list_drawn_type(const window *w); /* an owner_drawn_type */
gdi_rect list_item_rect(const window *w, unsigned index);

/* LB_DIR. */
ROUTINE(list_add_files);

/* ---- prompts.c ---- */

const char *prompt_button_name(unsigned id);

/* The button that Esc would press. */
uint8_t prompt_refusal(const user_prompt *prompt);

/* Queues a job that waits for the prompt's answer, and gives it. */
void prompt_ask(user *u, user_prompt prompt, const char *title, const char *text);

/* The same for an open pop-up menu of this window. */
void prompt_open_menu(user *u, uint16_t owner, uint16_t popup, bool is_system_menu);

/* ---- script_menus.c ---- */

/* Alt with the character in `wparam`: chooses that item of the menu bar, or opens its pop-up. */
ROUTINE(menu_open_by_key);

/* ---- script.c ---- */

bool script_is_driving(const user *u);
void script_step(user *u);

/* Abandons the script, and has the run stop with the line and this cause. Returns false. */
bool script_fail(user *u, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
