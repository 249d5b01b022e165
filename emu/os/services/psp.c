#include "os/services/psp.h"

#include <stdio.h>
#include <string.h>

#include "base/bytes.h"
#include "os/services/files.h"

#define TAIL_LIMIT 126U

void psp_fill(const dos_services *dos, uint16_t segment, uint8_t psp[DOS_PSP_SIZE])
{
    static const uint8_t exit_call[] = {0xCD, 0x20}; /* int 20h */
    /* A far call whose offset is also the segment's size, and which wraps to vector 30h's place. */
    static const uint8_t cpm_call[] = {0x9A, 0xF0, 0xFE, 0x1D, 0xF0};
    static const uint8_t far_call[] = {0xCD, 0x21, 0xCB}; /* int 21h; retf */
    memset(psp, 0, DOS_PSP_SIZE);
    memcpy(psp, exit_call, sizeof exit_call);
    memcpy(psp + PSP_CPM_CALL, cpm_call, sizeof cpm_call);
    memcpy(psp + PSP_FAR_CALL, far_call, sizeof far_call);
    store16(psp + PSP_PARENT, dos->state->psp);
    memset(psp + PSP_HANDLES, HANDLE_CLOSED, PSP_HANDLES_SIZE);
    store16(psp + PSP_HANDLE_COUNT, PSP_HANDLES_SIZE);
    store32(psp + PSP_HANDLE_TABLE, emu16_make_far(segment, PSP_HANDLES));
    store32(psp + PSP_PREVIOUS, UINT32_MAX);
    store16(psp + PSP_VERSION, version_word(dos));
    psp[PSP_TAIL + 1] = '\r';
}

typedef struct tail {
    char text[TAIL_LIMIT + 1];
    size_t length; /* may pass the limit; the text does not */
} tail;

static void add_to_tail(tail *line, char letter, size_t times)
{
    for (; times > 0; times--, line->length++)
        if (line->length < TAIL_LIMIT)
            line->text[line->length] = letter;
}

/* Programs such as FIND parse the tail themselves, and need the quotation marks unchanged. */
static bool brings_its_own_quotes(const char *argument)
{
    const char *closing = argument[0] == '"' ? strchr(argument + 1, '"') : NULL;
    return closing != NULL && closing[1] == '\0';
}

/* Quotes as the C run-times expect: backslashes are special only before a quotation mark. */
static void add_argument(tail *line, const char *argument)
{
    const bool is_verbatim = brings_its_own_quotes(argument);
    const bool is_quoted =
        !is_verbatim && (argument[0] == '\0' || strpbrk(argument, " \t") != NULL);
    add_to_tail(line, ' ', 1);
    add_to_tail(line, '"', is_quoted);
    size_t backslashes = 0;
    for (const char *at = argument; *at != '\0'; at++) {
        if (*at == '"' && !is_verbatim)
            add_to_tail(line, '\\', backslashes + 1);
        backslashes = *at == '\\' ? backslashes + 1 : 0;
        add_to_tail(line, *at, 1);
    }
    add_to_tail(line, '\\', is_quoted ? backslashes : 0);
    add_to_tail(line, '"', is_quoted);
}

bool psp_set_tail(dos_services *dos, const char *text, uint8_t psp[DOS_PSP_SIZE])
{
    const size_t length = strlen(text);
    if (length > TAIL_LIMIT)
        return false;
    psp[PSP_TAIL] = (uint8_t)length;
    *(uint8_t *)mempcpy(psp + PSP_TAIL + 1, text, length) = '\r';
    fcb_parse_name(dos, &text, PARSE_SKIP_SEPARATOR, PSP_FIRST_FCB, psp + PSP_FIRST_FCB);
    text += strcspn(text, " \t,;=");
    fcb_parse_name(dos, &text, PARSE_SKIP_SEPARATOR, PSP_SECOND_FCB, psp + PSP_SECOND_FCB);
    return true;
}

void psp_fill_for_command(dos_services *dos, const char *const *arguments,
                          uint8_t psp[DOS_PSP_SIZE])
{
    for (uint8_t handle = 0; handle < STANDARD_FILES; handle++)
        psp[PSP_HANDLES + handle] = handle;
    tail line = {0};
    for (; arguments != NULL && *arguments != NULL; arguments++)
        add_argument(&line, *arguments);
    if (line.length > TAIL_LIMIT) {
        dos->status = machine_fail(dos->m, EMU16_BAD_ARGUMENT,
                                   "the arguments take %zu characters, and DOS has room for %u",
                                   line.length, TAIL_LIMIT);
        return;
    }
    psp_set_tail(dos, line.text, psp);
}

void psp_make_current(dos_services *dos, uint16_t segment)
{
    dos->state->psp = segment;
    dos->state->transfer_area = emu16_make_far(segment, PSP_TAIL);
}

emu16_status dos_begin_process(dos_services *dos, uint16_t psp, const char *const *arguments)
{
    dos_enter(dos);
    uint8_t bytes[DOS_PSP_SIZE];
    psp_fill(dos, psp, bytes);
    psp_fill_for_command(dos, arguments, bytes);
    dos_store(dos, emu16_make_far(psp, 0), bytes, sizeof bytes);
    if (dos->status == EMU16_OK)
        psp_make_current(dos, psp);
    return dos->status;
}

emu16_status dos_place_program(dos_services *dos, const machine_program *program,
                               char name[DOS_PATH_SIZE])
{
    return host_place_program(dos->host, program, name);
}
