/* A US keyboard. */
#include <ctype.h>
#include <stdio.h>

#include "os/win16/user/user.h"

/* In a key message's lparam. */
#define KEY_IS_RELEASED 0xC0000000U
#define ALT_IS_DOWN 0x20000000U

/* The virtual keys that are no letters, and the characters that each gives. */
static const char keys[] = "0123456789\xBA\xBB\xBC\xBD\xBE\xBF\xC0\xDB\xDC\xDD\xDE \r\t\b\x1B";
static const char plain[] = "0123456789;=,-./`[\\]' \r\t\b\x1B";
static const char shifted[] = ")!@#$%^&*(:+<_>?~{|}\" \r\t\b\x1B";

uint16_t key_for_character(uint8_t character)
{
    if (character < 0x80 && isalpha(character))
        return (uint16_t)(toupper(character) | (isupper(character) ? WITH_SHIFT : 0));
    for (size_t i = 0; keys[i] != '\0'; i++) {
        if ((char)character == plain[i] || (char)character == shifted[i])
            return (uint8_t)keys[i] | ((char)character == plain[i] ? 0 : WITH_SHIFT);
    }
    return 0;
}

static uint8_t character_for_key(uint8_t key, bool has_shift, bool has_control)
{
    if (key >= 'A' && key <= 'Z')
        return (uint8_t)(has_control ? key - 'A' + 1 : has_shift ? key : tolower(key));
    const char *found = key != 0 && !has_control ? strchr(keys, (char)key) : NULL;
    return found == NULL ? 0 : (uint8_t)(has_shift ? shifted : plain)[found - keys];
}

/* The virtual key of each scan code. The cursor keys have those of the numeric pad. */
static const char keys_by_scan_code[] =
    "\0\x1B"
    "1234567890\xBD\xBB\b\tQWERTYUIOP\xDB\xDD\r\x11"
    "ASDFGHJKL\xBA\xDE\xC0\x10\xDCZXCVBNM\xBC\xBE\xBF\x10\x6A\x12 \x14"
    "\x70\x71\x72\x73\x74\x75\x76\x77\x78\x79\x90\x91" /* F1 to F10, and two locks */
    "\x24\x26\x21\x6D\x25\x0C\x27\x6B\x23\x28\x22\x2D\x2E\0\0\0\x7A\x7B";

/* 0 if no key has it. */
static uint8_t scan_code_of(uint16_t key)
{
    const char *found =
        key <= UINT8_MAX ? memchr(keys_by_scan_code, key, sizeof keys_by_scan_code) : NULL;
    return found != NULL ? (uint8_t)(found - keys_by_scan_code) : 0;
}

static uint8_t key_with_scan_code(uint32_t code)
{
    return code < sizeof keys_by_scan_code ? (uint8_t)keys_by_scan_code[code] : 0;
}

static void move_key(user *u, uint8_t key, bool is_down, bool has_alt)
{
    input_add(u, 0,
              has_alt   ? (is_down ? WM_SYSKEYDOWN : WM_SYSKEYUP)
              : is_down ? WM_KEYDOWN
                        : WM_KEYUP,
              key,
              make_long(1, scan_code_of(key)) | (is_down ? 0 : KEY_IS_RELEASED) |
                  (has_alt ? ALT_IS_DOWN : 0));
}

/* Shift, Ctrl and Alt are in the same order as keys and as WITH_ bits. */
void key_press(user *u, uint16_t key)
{
    for (unsigned i = 0; i < 3; i++) {
        if (key & WITH_SHIFT << i)
            move_key(u, (uint8_t)(VK_SHIFT + i), true, VK_SHIFT + i == VK_MENU);
    }
    move_key(u, (uint8_t)key, true, key & WITH_ALT);
    move_key(u, (uint8_t)key, false, key & WITH_ALT);
    for (unsigned i = 3; i-- > 0;) {
        if (key & WITH_SHIFT << i)
            move_key(u, (uint8_t)(VK_SHIFT + i), false, false);
    }
}

bool key_is_down(const user *u, uint8_t key)
{
    return u->s->keys[key] & KEY_IS_DOWN;
}

bool key_translate(user *u, const user_message *message)
{
    if (message->message == WM_KEYDOWN || message->message == WM_SYSKEYDOWN) {
        const uint8_t character = character_for_key(
            (uint8_t)message->wparam, key_is_down(u, VK_SHIFT), key_is_down(u, VK_CONTROL));
        if (character != 0)
            message_post(u, message->window, message->message + WM_CHAR - WM_KEYDOWN, character,
                         message->lparam);
        return true;
    }
    return message->message == WM_KEYUP || message->message == WM_SYSKEYUP;
}

static ROUTINE(translate_message)
{
    const user_message message = message_read(u, ARGUMENT(0));
    return key_translate(u, &message);
}

/* A key that is down gives a negative number. The row's value has the other bits to report. */
static ROUTINE(get_key_state)
{
    const uint8_t state = u->s->keys[(uint8_t)ARGUMENT(0)];
    return (state & KEY_IS_DOWN ? 0xFF80 : 0) | (state & ROW_VALUE);
}

static ROUTINE(get_keyboard_state)
{
    user_write(u, ARGUMENT(0), u->s->keys, sizeof u->s->keys);
    return 0;
}

static ROUTINE(set_keyboard_state)
{
    user_read(u, ARGUMENT(0), u->s->keys, sizeof u->s->keys);
    return 0;
}

static ROUTINE(scan_character)
{
    const uint16_t key = key_for_character((uint8_t)ARGUMENT(0));
    return key != 0 ? key : UINT16_MAX;
}

static ROUTINE(map_key)
{
    enum {
        TO_SCAN_CODE,
        FROM_SCAN_CODE,
        TO_CHARACTER
    };
    const uint16_t code = WORD_ARGUMENT(0);
    const uint16_t mapping = WORD_ARGUMENT(1);
    if (mapping == TO_CHARACTER)
        return (uint32_t)toupper(character_for_key((uint8_t)code, false, false));
    return mapping == TO_SCAN_CODE     ? scan_code_of(code)
           : mapping == FROM_SCAN_CODE ? key_with_scan_code(code)
                                       : 0;
}

static ROUTINE(scan_oem_character)
{
    enum {
        NEEDS_SHIFT = 2
    };
    const uint16_t key = key_for_character((uint8_t)ARGUMENT(0));
    return key != 0 ? make_long(scan_code_of((uint8_t)key), key & WITH_SHIFT ? NEEDS_SHIFT : 0)
                    : UINT32_MAX;
}

static ROUTINE(translate_key)
{
    uint8_t state[VK_CONTROL + 1];
    user_read(u, ARGUMENT(2), state, sizeof state);
    const uint16_t character = character_for_key(
        (uint8_t)ARGUMENT(0), state[VK_SHIFT] & KEY_IS_DOWN, state[VK_CONTROL] & KEY_IS_DOWN);
    if (character != 0)
        user_write(u, ARGUMENT(3), &character, sizeof character);
    return character != 0;
}

/* The first argument is a key message's lparam. */
static ROUTINE(get_key_name)
{
    static const char *const names[] = {[VK_BACK] = "Backspace",
                                        "Tab",
                                        [VK_RETURN] = "Enter",
                                        [VK_SHIFT] = "Shift",
                                        "Ctrl",
                                        "Alt",
                                        "Pause",
                                        "Caps Lock",
                                        [VK_ESCAPE] = "Esc",
                                        [VK_SPACE] = "Space",
                                        "Page Up",
                                        "Page Down",
                                        "End",
                                        "Home",
                                        "Left",
                                        "Up",
                                        "Right",
                                        "Down",
                                        [VK_INSERT] = "Insert",
                                        "Delete"};
    const uint8_t key = key_with_scan_code(ARGUMENT(0) >> 16 & 0xFF);
    char name[8] = {(char)toupper(character_for_key(key, false, false))};
    if (key >= VK_F1 && key < VK_F1 + 12)
        (void)snprintf(name, sizeof name, "F%d", key - VK_F1 + 1);
    return user_give_text(u, ARGUMENT(1), INT_ARGUMENT(2),
                          key < COUNT_OF(names) && names[key] != NULL ? names[key] : name);
}

static ROUTINE(get_keyboard_type)
{
    static const uint8_t enhanced[] = {4, 0, 12}; /* its type, subtype and function keys */
    return ARGUMENT(0) < sizeof enhanced ? enhanced[ARGUMENT(0)] : 0;
}

const service user_key_services[] = {
    {106, "GetKeyState", "w:w", USER_CALL(get_key_state), .value = KEY_IS_TOGGLED},
    {113, "TranslateMessage", "p:w", USER_CALL(translate_message)},
    {222, "GetKeyboardState", "p:-", USER_CALL(get_keyboard_state)},
    {223, "SetKeyboardState", "p:-", USER_CALL(set_keyboard_state)},
    {249, "GetAsyncKeyState", "w:w", USER_CALL(get_key_state)},
    {0}};

const service key_map_services[] = {{129, "VkKeyScan", "w:w", USER_CALL(scan_character)},
                                    {130, "GetKeyboardType", "w:w", USER_CALL(get_keyboard_type)},
                                    {4, "ToAscii", "wwppw:w", USER_CALL(translate_key)},
                                    {128, "OemKeyScan", "w:d", USER_CALL(scan_oem_character)},
                                    {131, "MapVirtualKey", "ww:w", USER_CALL(map_key)},
                                    {133, "GetKeyNameText", "dpw:w", USER_CALL(get_key_name)},
                                    {0}};
