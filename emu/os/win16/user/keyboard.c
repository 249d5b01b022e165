/* A US keyboard. */
#include <ctype.h>

#include "os/win16/user/user.h"

#define KEY_IS_RELEASED 0xC0000000U
#define ALT_IS_DOWN 0x20000000U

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

static void move_key(user *u, uint8_t key, bool is_down, bool has_alt)
{
    input_add(u, 0,
              has_alt   ? (is_down ? WM_SYSKEYDOWN : WM_SYSKEYUP)
              : is_down ? WM_KEYDOWN
                        : WM_KEYUP,
              key, 1 | (is_down ? 0 : KEY_IS_RELEASED) | (has_alt ? ALT_IS_DOWN : 0));
}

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
    return u->s->keys[key] & 0x80;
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
    user_message message;
    user_read(u, ARGUMENT(0), &message, offsetof(user_message, time));
    return key_translate(u, &message);
}

static ROUTINE(get_key_state)
{
    const uint8_t state = u->s->keys[(uint8_t)ARGUMENT(0)];
    return (state & 0x80 ? 0xFF80 : 0) | (state & ROW_VALUE);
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

static ROUTINE(get_keyboard_type)
{
    static const uint8_t enhanced[] = {4, 0, 12}; /* its type, subtype and function keys */
    return ARGUMENT(0) < sizeof enhanced ? enhanced[ARGUMENT(0)] : 0;
}

const service user_key_services[] = {
    {106, "GetKeyState", "w:w", USER_CALL(get_key_state), .value = 1},
    {113, "TranslateMessage", "p:w", USER_CALL(translate_message)},
    {222, "GetKeyboardState", "p:-", USER_CALL(get_keyboard_state)},
    {223, "SetKeyboardState", "p:-", USER_CALL(set_keyboard_state)},
    {249, "GetAsyncKeyState", "w:w", USER_CALL(get_key_state)},
    {0}};

const service key_map_services[] = {{129, "VkKeyScan", "w:w", USER_CALL(scan_character)},
                                    {130, "GetKeyboardType", "w:w", USER_CALL(get_keyboard_type)},
                                    {0}};
