/* Reading a script. */
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "drive/drive.h"

#define MOST_LINES 10000U
#define LONGEST_LINE 4000U
#define LONGEST_WAIT 86400000L
#define FUNCTION_KEYS 16

typedef enum argument_form {
    NOTHING,
    TEXT,
    OPTIONAL_TEXT,
    KEY,
    POINT,
    TIME
} argument_form;

static const struct {
    const char *name;
    argument_form takes;
} verbs[VERB_COUNT] = {[VERB_MENU] = {"menu", TEXT},
                       [VERB_PRESS] = {"press", TEXT},
                       [VERB_TYPE] = {"type", TEXT},
                       [VERB_KEY] = {"key", KEY},
                       [VERB_FOCUS] = {"focus", TEXT},
                       [VERB_SELECT] = {"select", TEXT},
                       [VERB_CLICK] = {"click", POINT},
                       [VERB_DOUBLE_CLICK] = {"double-click", POINT},
                       [VERB_RIGHT_CLICK] = {"right-click", POINT},
                       [VERB_FILE] = {"file", TEXT},
                       [VERB_CANCEL] = {"cancel", NOTHING},
                       [VERB_CLOSE] = {"close", OPTIONAL_TEXT},
                       [VERB_WAIT] = {"wait", TIME},
                       [VERB_EXPECT] = {"expect", TEXT}};

static const struct {
    const char *name;
    uint16_t key;
} key_names[] = {{"Shift+", WITH_SHIFT}, {"Ctrl+", WITH_CONTROL}, {"Alt+", WITH_ALT},
                 {"Backspace", VK_BACK}, {"Tab", VK_TAB},         {"Enter", VK_RETURN},
                 {"Esc", VK_ESCAPE},     {"Space", VK_SPACE},     {"PageUp", VK_PRIOR},
                 {"PageDown", VK_NEXT},  {"End", VK_END},         {"Home", VK_HOME},
                 {"Left", VK_LEFT},      {"Up", VK_UP},           {"Right", VK_RIGHT},
                 {"Down", VK_DOWN},      {"Insert", VK_INSERT},   {"Delete", VK_DELETE}};

/* Reads a number from 0 to `most`, and the blanks after it. */
static bool read_number(const char **text, long most, uint32_t *number)
{
    char *end;
    const long value = strtol(*text, &end, 10);
    const bool is_valid = isdigit((uint8_t) * *text) && value <= most;
    *text = end + strspn(end, " \t");
    *number = (uint32_t)value;
    return is_valid;
}

/* 0 if there is no such key. A capital needs Shift, but after a modifier it only names its key. */
static uint16_t read_key(const char *text, bool is_modified)
{
    for (size_t i = 0; i < COUNT_OF(key_names); i++) {
        const size_t length = strlen(key_names[i].name);
        const uint16_t key = key_names[i].key;
        if (key < WITH_SHIFT && strcasecmp(text, key_names[i].name) == 0)
            return key;
        if (key >= WITH_SHIFT && strncasecmp(text, key_names[i].name, length) == 0) {
            const uint16_t rest = read_key(text + length, true);
            return rest != 0 ? key | rest : 0;
        }
    }
    const uint8_t first = (uint8_t)text[0];
    if (first == '\0' || text[1] == '\0')
        return key_for_character(is_modified ? (uint8_t)tolower(first) : first);
    const char *digits = text + 1;
    uint32_t number;
    const bool is_function = toupper(first) == 'F' &&
                             read_number(&digits, FUNCTION_KEYS, &number) && *digits == '\0' &&
                             number != 0;
    return is_function ? (uint16_t)(VK_F1 + number - 1) : 0;
}

/* UTF-8 becomes Latin-1, in place. Other bytes stay, as in a file that Windows itself has saved. */
static bool narrow(char *text)
{
    const uint8_t *from = (const uint8_t *)text;
    for (; *from != '\0'; from++) {
        const bool is_sequence = *from >= 0xC2 && *from <= 0xF4 && (from[1] & 0xC0) == 0x80;
        if (is_sequence && *from > 0xC3)
            return false;
        *text++ = (char)(is_sequence ? (from[0] & 3) << 6 | (from[1] & 0x3F) : *from);
        from += is_sequence;
    }
    *text = '\0';
    return true;
}

/* Returns what is wrong with the operand, or NULL. */
static const char *read_operand(user *u, script_action *action, char *text)
{
    const argument_form takes = verbs[action->verb].takes;
    const size_t length = strlen(text);
    const char *rest = text;
    uint32_t y;
    switch (takes) {
    case NOTHING:
        return length == 0 ? NULL : "takes nothing after it";
    case KEY:
        action->number = read_key(text, false);
        return action->number != 0 ? NULL : "takes one key, such as Enter, F1, Ctrl+S or Shift+Tab";
    case TIME:
        return read_number(&rest, LONGEST_WAIT, &action->number) && *rest == '\0'
                   ? NULL
                   : "takes a number of milliseconds, up to a day";
    case POINT:
        if (!read_number(&rest, INT16_MAX, &action->number) || !read_number(&rest, INT16_MAX, &y) ||
            *rest != '\0')
            return "takes two numbers, x and y";
        action->number = make_long(action->number, y);
        return NULL;
    default:
        if (length >= 2 && text[0] == '"' && text[length - 1] == '"') {
            text[length - 1] = '\0';
            text++;
        }
        if (!narrow(text))
            return "has a character that Windows 3.1 lacks";
        blob_set_text(u, &action->text, text);
        return *text != '\0' || takes == OPTIONAL_TEXT ? NULL : "needs a text after it";
    }
}

static emu16_status read_line(user *u, const text_lines *lines, char *line, blob *actions)
{
    emu16_error *error = machine_error(u->k->m);
    if (strlen(line) > LONGEST_LINE || BLOB_COUNT(*actions, script_action) == MOST_LINES)
        return text_lines_fail(lines, error, "a script has at most %u actions of %u characters",
                               MOST_LINES, LONGEST_LINE);
    char *rest = line + strcspn(line, " \t");
    if (*rest != '\0')
        *rest++ = '\0';
    script_action action = {.line = (uint32_t)lines->number};
    for (uint32_t verb = 0; verb < VERB_COUNT; verb++) {
        if (text_distance(line, verbs[verb].name) < text_distance(line, verbs[action.verb].name))
            action.verb = verb;
    }
    if (strcasecmp(line, verbs[action.verb].name) != 0)
        return text_lines_fail(lines, error, "there is no action \"%.40s\"; the nearest is \"%s\"",
                               line, verbs[action.verb].name);
    const char *problem = read_operand(u, &action, text_trim(rest));
    if (problem != NULL)
        return text_lines_fail(lines, error, "%s %s", verbs[action.verb].name, problem);
    BLOB_APPEND(u, actions, action);
    return u->call->status;
}

static void free_actions(user *u, blob *actions)
{
    BLOB_EACH (script_action, action, u, *actions) {
        blob_free(u, &action->text);
    }
    blob_free(u, actions);
}

emu16_status drive_set_script(emu16 *m, const char *name, char *text, size_t size)
{
    kernel_call call;
    user *u = drive_enter(m, &call);
    text_lines lines;
    emu16_status status = u != NULL ? text_lines_open(&lines, name, text, size, machine_error(m))
                                    : EMU16_BAD_ARGUMENT;
    blob actions = {0};
    for (char *line; status == EMU16_OK && (line = text_lines_next(&lines)) != NULL;) {
        line = text_trim(line);
        if (*line != '\0' && *line != '#')
            status = read_line(u, &lines, line, &actions);
    }
    if (u != NULL)
        free_actions(u, status == EMU16_OK ? &u->s->script.actions : &actions);
    if (status != EMU16_OK)
        return status;
    u->s->script.actions = actions;
    u->s->script.next = 0;
    u->s->script.pauses = u->s->script.only_looks = false;
    blob_set_text(u, &u->s->script.name, name);
    return call.status;
}
