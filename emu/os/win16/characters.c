/* Letters, case and order in Windows' character set, and conversion to and from code page 437. */
#include <string.h>

#include "os/win16/pointers.h"

/* Besides Latin-1, Windows has S with a caron, OE and Y with a diaeresis, from 8Ah to 9Fh. */
uint8_t ansi_lower(uint8_t c)
{
    if ((c >= 'A' && c <= 'Z') || (c >= 0xC0 && c <= 0xDE && c != 0xD7))
        return c + 0x20;
    return c == 0x8A || c == 0x8C ? c + 0x10 : c == 0x9F ? 0xFF : c;
}

uint8_t ansi_upper(uint8_t c)
{
    if ((c >= 'a' && c <= 'z') || (c >= 0xE0 && c <= 0xFE && c != 0xF7))
        return c - 0x20;
    return c == 0x9A || c == 0x9C ? c - 0x10 : c == 0xFF ? 0x9F : c;
}

/* What code page 437's characters from 80h on are in Windows' set. Lines become _, |, - or +. */
static const char oem_characters[] =
    "\xC7\xFC\xE9\xE2\xE4\xE0\xE5\xE7\xEA\xEB\xE8\xEF\xEE\xEC\xC4\xC5"
    "\xC9\xE6\xC6\xF4\xF6\xF2\xFB\xF9\xFF\xD6\xDC\xA2\xA3\xA5P\x83"
    "\xE1\xED\xF3\xFA\xF1\xD1\xAA\xBA\xBF_\xAC\xBD\xBC\xA1\xAB\xBB"
    "___||||++||+++++"
    "+--+-+||++--|-+-"
    "---++++++++_____"
    "_\xDF____\xB5_________"
    "_\xB1____\xF7_\xB0\x95\xB7__\xB2_\xA0";
_Static_assert(sizeof oem_characters == 0x80 + 1, "one for each");

/* The letters from C0h on, without their accents. */
static const char plain_letters[] =
    "AAAAAAACEEEEIIIIDNOOOOOxOUUUUY_saaaaaaaceeeeiiiidnooooo_ouuuuy_y";

static uint8_t from_oem(uint8_t c)
{
    return c < 0x80 ? c : (uint8_t)oem_characters[c - 0x80];
}

static uint8_t to_oem(uint8_t c)
{
    const char *same = c < 0x80 ? NULL : strchr(oem_characters, c);
    if (same != NULL)
        return (uint8_t)(0x80 + (same - oem_characters));
    return c < 0x80 ? c : c >= 0xC0 ? (uint8_t)plain_letters[c - 0xC0] : '_';
}

/* The rows' values. */
enum conversion {
    TO_UPPER,
    TO_LOWER,
    TO_OEM,
    FROM_OEM
};

static uint8_t (*const conversions[])(uint8_t) = {ansi_upper, ansi_lower, to_oem, from_oem};

static void convert(kernel_call *call, emu16_far from, emu16_far to, uint32_t size)
{
    uint8_t text[SEGMENT_SIZE];
    if (size == 0 || !call_ok(call, machine_read(call->k->m, from, text, size)))
        return;
    for (uint32_t i = 0; i < size; i++)
        text[i] = conversions[call->service->value](text[i]);
    call_ok(call, machine_write(call->k->m, to, text, size));
}

/* A pointer with no segment is one character. */
static uint32_t change_case(kernel_call *call)
{
    const emu16_far pointer = call->arguments[0];
    if (emu16_segment_of(pointer) == 0)
        return conversions[call->service->value]((uint8_t)pointer);
    const char *text = call_string(call, pointer);
    convert(call, pointer, pointer, text == NULL ? 0 : (uint32_t)strlen(text));
    return pointer;
}

/* A size of 0 means 64 KiB. */
static uint32_t change_buffer_case(kernel_call *call)
{
    const uint32_t size = call->arguments[1];
    convert(call, call->arguments[0], call->arguments[0], size == 0 ? SEGMENT_SIZE : size);
    return size;
}

static uint32_t translate(kernel_call *call)
{
    const char *text = call_string(call, call->arguments[0]);
    convert(call, call->arguments[0], call->arguments[1], text ? (uint32_t)strlen(text) + 1 : 0);
    return UINT16_MAX;
}

static uint32_t translate_buffer(kernel_call *call)
{
    convert(call, call->arguments[0], call->arguments[1], call->arguments[2]);
    return 0;
}

enum character_class {
    UPPER = 1,
    LOWER = 2,
    DIGIT = 4
};

static unsigned class_of(uint8_t c)
{
    if (ansi_lower(c) != c)
        return UPPER;
    return ansi_upper(c) != c || c == 0xDF ? LOWER : c >= '0' && c <= '9' ? DIGIT : 0;
}

static uint32_t is_in_class(kernel_call *call)
{
    return (class_of((uint8_t)call->arguments[0]) & call->service->value) != 0;
}

/* Punctuation comes before digits, and digits before letters, whatever their case and accents. */
static int rank_of(uint8_t c)
{
    if (class_of(c) == 0)
        return c;
    return 0x100 + ansi_lower(c >= 0xC0 ? (uint8_t)plain_letters[c - 0xC0] : c);
}

/* Accents, and then case if the row's value says so, decide only between equals. */
static uint32_t compare(kernel_call *call)
{
    const uint8_t *a = (const uint8_t *)call_string(call, call->arguments[0]);
    const uint8_t *b = a == NULL ? NULL : (const uint8_t *)call_string(call, call->arguments[1]);
    if (b == NULL)
        return 0;
    int by_accent = 0;
    int by_case = 0;
    for (; *a != '\0' && rank_of(*a) == rank_of(*b); a++, b++) {
        by_accent = by_accent != 0 ? by_accent : ansi_lower(*a) - ansi_lower(*b);
        by_case = by_case != 0 || !call->service->value ? by_case : *a - *b;
    }
    int order = rank_of(*a) - rank_of(*b);
    order = order != 0 ? order : by_accent != 0 ? by_accent : by_case;
    return (uint32_t)((order > 0) - (order < 0));
}

static uint32_t next_character(kernel_call *call)
{
    char c = '\0';
    call_ok(call, machine_read(call->k->m, call->arguments[0], &c, 1));
    return emu16_far_add(call->arguments[0], c != '\0');
}

static uint32_t previous_character(kernel_call *call)
{
    return emu16_far_add(call->arguments[1], -(word_argument(call, 1) > word_argument(call, 0)));
}

const service user_character_services[] = {
    {430, "lstrcmp", "pp:w", compare, .value = true},
    {431, "AnsiUpper", "p:p", change_case, .value = TO_UPPER},
    {432, "AnsiLower", "p:p", change_case, .value = TO_LOWER},
    {433, "IsCharAlpha", "w:w", is_in_class, .value = UPPER | LOWER},
    {434, "IsCharAlphaNumeric", "w:w", is_in_class, .value = UPPER | LOWER | DIGIT},
    {435, "IsCharUpper", "w:w", is_in_class, .value = UPPER},
    {436, "IsCharLower", "w:w", is_in_class, .value = LOWER},
    {437, "AnsiUpperBuff", "pw:w", change_buffer_case, .value = TO_UPPER},
    {438, "AnsiLowerBuff", "pw:w", change_buffer_case, .value = TO_LOWER},
    {471, "lstrcmpi", "pp:w", compare, .value = false},
    {472, "AnsiNext", "p:p", next_character, .traits = 0},
    {473, "AnsiPrev", "pp:p", previous_character, .traits = 0},
    {0}};

const service keyboard_character_services[] = {
    {5, "AnsiToOem", "pp:w", translate, .value = TO_OEM},
    {6, "OemToAnsi", "pp:w", translate, .value = FROM_OEM},
    {132, "GetKBCodePage", ":w", serve_constant, .value = 437},
    {134, "AnsiToOemBuff", "ppw:-", translate_buffer, .value = TO_OEM},
    {135, "OemToAnsiBuff", "ppw:-", translate_buffer, .value = FROM_OEM},
    {0}};

/* Windows 2 had these in KERNEL: AnsiNext, AnsiPrev, AnsiUpper, AnsiLower and lstrcmp. */
const service old_character_services[] = {
    {77, "Reserved1", "p:p", next_character, .traits = 0},
    {78, "Reserved2", "pp:p", previous_character, .traits = 0},
    {79, "Reserved3", "p:p", change_case, .value = TO_UPPER},
    {80, "Reserved4", "p:p", change_case, .value = TO_LOWER},
    {87, "Reserved5", "pp:w", compare, .value = true},
    {0}};
