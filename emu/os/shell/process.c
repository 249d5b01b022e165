/* The shell as a DOS process: its code in the guest, and the steps that this asks for. */
#include "os/shell/shell.h"

#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "os/services/psp.h"
#include "os/shell/internal.h"

#define STEP_FUNCTION 0xFEU

/* Offsets from its PSP. */
enum {
    GUEST_CODE = 0x100,
    GUEST_PARAMETERS = 0x120,
    GUEST_COMMAND = 0x130, /* the end of a PSP: two FCBs and a tail */
    GUEST_PATH = GUEST_COMMAND + DOS_PSP_SIZE - PSP_FIRST_FCB,
    GUEST_END = 0x500 /* the stack has room for the handlers of resident programs */
};

static const uint8_t code[] = {
    0xBC,           GUEST_END & 0xFF,
    GUEST_END >> 8,                /* mov sp, GUEST_END */
    0x19,           0xD2,          /* next: sbb dx, dx: whether the last call failed */
    0x91,                          /* xchg ax, cx: its result */
    0xB4,           STEP_FUNCTION, /* mov ah, STEP_FUNCTION */
    0xCD,           0x21,          /* int 21h */
    0x84,           0xE4,          /* test ah, ah */
    0x74,           0xF5,          /* jz next */
    0xCD,           0x21,          /* int 21h: the call that the step has prepared */
    0xEB,           0xF1           /* jmp next */
};

machine_program shell_program(void)
{
    return (machine_program){SHELL_PATH, code, sizeof code, .is_off_host = true};
}

bool shell_is_program(const uint8_t *bytes, size_t size)
{
    return size == sizeof code && memcmp(bytes, code, size) == 0;
}

/* ---- Levels ---- */

/* False unless the current process is a shell that has begun. */
static bool resume(dos_services *dos, shell *sh)
{
    const shell_saved *const *kept = machine_attached(dos->m, code);
    const shell_saved *saved = kept != NULL ? *kept : NULL;
    const uint32_t count = saved != NULL ? saved->stack.level_count : 0;
    if (count == 0 || saved->levels[count - 1].psp != dos->state->psp)
        return false;
    *sh = (shell){dos, saved, MACHINE_EDIT(dos->m, &saved->stack),
                  MACHINE_EDIT(dos->m, &saved->levels[count - 1])};
    return true;
}

/* Few programs start a shell, so its state is reserved only then. */
static const shell_saved *reserve(emu16 *m)
{
    const shell_saved **kept = (const shell_saved **)machine_attached(m, code);
    if (kept == NULL)
        kept = (const shell_saved **)machine_attach(m, code, sizeof(shell_saved *), NULL);
    if (kept != NULL && *kept == NULL)
        *kept = machine_reserve(m, sizeof **kept);
    return kept != NULL ? *kept : NULL;
}

static void inherit_environment(shell *sh)
{
    dos_services *dos = sh->dos;
    const emu16_far block = emu16_make_far(dos_fetch16(dos, in_psp(dos, PSP_ENVIRONMENT)), 0);
    const char *strings = (const char *)machine_view(dos->m, block, DOS_ENVIRONMENT_LIMIT);
    const char *end = strings != NULL && strings[0] != '\0'
                          ? memmem(strings, DOS_ENVIRONMENT_LIMIT - 1, "\0", 2)
                          : NULL;
    environment_replace(sh, end != NULL ? strings : "",
                        end != NULL ? (uint32_t)(end - strings) + 1 : 0);
    if (environment_get(sh, "COMSPEC", strlen("COMSPEC")) == NULL)
        environment_set(sh, "COMSPEC", strlen("COMSPEC"), SHELL_PATH);
}

static bool begin(dos_services *dos, shell *sh)
{
    const shell_saved *saved = reserve(dos->m);
    if (saved == NULL) {
        dos->status = EMU16_NO_MEMORY;
        return false;
    }
    shell_stack *stack = MACHINE_EDIT(dos->m, &saved->stack);
    if (stack->level_count == SHELL_LEVELS) {
        dos->status =
            machine_fail(dos->m, EMU16_UNSUPPORTED,
                         "more than the limit of %u shells run inside each other", SHELL_LEVELS);
        return false;
    }
    *sh = (shell){dos, saved, stack, MACHINE_EDIT(dos->m, &saved->levels[stack->level_count])};
    stack->level_count++;
    *sh->level = (shell_level){.psp = dos->state->psp, .first_frame = stack->frame_count};
    inherit_environment(sh);
    return true;
}

/* What comes before /C or /K is for a real COMMAND.COM: its folder, its environment's size. */
static void read_tail(shell *sh)
{
    char tail[DOS_PSP_SIZE - PSP_TAIL + 1] = "";
    dos_fetch(sh->dos, in_psp(sh->dos, PSP_TAIL), tail, sizeof tail - 1);
    tail[1 + smaller((uint8_t)tail[0], sizeof tail - 2)] = '\0';
    tail[1 + strcspn(tail + 1, "\r")] = '\0';
    const char *option = strpbrk(tail + 1, "/-");
    while (option != NULL && name_upper(option[1]) != 'C' && name_upper(option[1]) != 'K')
        option = strchr(option + 1, '/');
    sh->level->reads_input = option == NULL || name_upper(option[1]) == 'K';
    shell_frame *frame = option != NULL ? frame_push(sh, FRAME_COMMAND) : NULL;
    if (frame == NULL)
        return;
    frame->items.next = pool_add_text(sh, option + 2);
    frame->items.end = sh->stack->pool_used;
}

emu16_status shell_start_batch(dos_services *dos, const machine_program *batch, const char *path,
                               const char *const *arguments)
{
    shell sh;
    shell_frame *frame = begin(dos, &sh) ? batch_push(&sh, path, batch->bytes, batch->size) : NULL;
    if (frame == NULL)
        return dos->status;
    /* Quotation marks keep an argument whole, and keep it from being read as a redirection. */
    text_buffer rest = {0};
    for (; arguments != NULL && *arguments != NULL; arguments++) {
        const bool needs_quotes =
            **arguments == '\0' || *word_find_unquoted(*arguments, DELIMITERS "<>|") != '\0';
        text_print(text_buffer_writer(&rest), needs_quotes ? " \"%s\"" : " %s", *arguments);
    }
    batch_set_arguments(&sh, frame, path, rest.bytes != NULL ? rest.bytes : "");
    free(rest.bytes);
    return rest.failed ? error_no_memory(machine_error(dos->m)) : dos->status;
}

const char *shell_environment(dos_services *dos, uint32_t *size)
{
    shell sh;
    if (!resume(dos, &sh))
        return NULL;
    *size = larger(sh.level->environment_size + 1, 2);
    return environment_all(&sh);
}

void shell_note_exit(dos_services *dos)
{
    shell sh;
    if (!resume(dos, &sh))
        return;
    frame_pop_above(&sh, NULL);
    sh.stack->level_count--;
}

/* ---- Steps ---- */

void shell_execute(shell *sh, const char *path, const char *tail)
{
    dos_services *dos = sh->dos;
    uint8_t psp[DOS_PSP_SIZE] = {0};
    if (!psp_set_tail(dos, tail, psp)) {
        shell_complain(sh, "The arguments take more than DOS's 126 characters", path);
        sh->level->error_level = 1;
        return;
    }
    uint8_t parameters[EXECUTE_STACK] = {0};
    store32(parameters + EXECUTE_TAIL, in_psp(dos, GUEST_COMMAND + PSP_TAIL - PSP_FIRST_FCB));
    store32(parameters + EXECUTE_FIRST_FCB, in_psp(dos, GUEST_COMMAND));
    store32(parameters + EXECUTE_SECOND_FCB,
            in_psp(dos, GUEST_COMMAND + PSP_SECOND_FCB - PSP_FIRST_FCB));
    dos_store(dos, in_psp(dos, GUEST_PARAMETERS), parameters, sizeof parameters);
    dos_store(dos, in_psp(dos, GUEST_COMMAND), psp + PSP_FIRST_FCB, GUEST_PATH - GUEST_COMMAND);
    dos_store_text(dos, in_psp(dos, GUEST_PATH), path);
    dos->r.ax = 0x4B00;
    dos->r.bx = GUEST_PARAMETERS;
    dos->r.dx = GUEST_PATH;
    sh->level->phase = PHASE_EXECUTING;
}

static void finish_executing(shell *sh)
{
    dos_services *dos = sh->dos;
    if (dos->r.dx == 0) {
        dos->r.ax = 0x4D00;
        sh->level->phase = PHASE_ASKING_RESULT;
        return;
    }
    char path[DOS_TEXT_SIZE];
    dos_fetch_text(dos, in_psp(dos, GUEST_PATH), path);
    shell_complain_of(sh, (dos_error)dos->r.cx, path);
    sh->level->error_level = 1;
}

static void take_step(shell *sh)
{
    dos_services *dos = sh->dos;
    shell_level *level = sh->level;
    const shell_phase phase = level->phase;
    level->phase = PHASE_READY;
    dos->r.ds = dos->r.es = level->psp;
    if (phase == PHASE_NEW) {
        dos->r.ax = 0x4A00;
        dos->r.bx = GUEST_END / 16;
    } else if (phase == PHASE_EXECUTING) {
        finish_executing(sh);
    } else if (phase == PHASE_ASKING_RESULT) {
        level->error_level = low_byte(dos->r.cx);
    } else if (!line_run_next(sh)) {
        dos->r.ax =
            make_word(0x4C, level->error_level != 0 ? level->error_level : level->has_failed);
    }
}

/* To any other program this is one more function that DOS does not have. */
static void serve_step(dos_services *dos)
{
    shell sh;
    if (!resume(dos, &sh)) {
        const uint8_t *bytes = machine_view(dos->m, in_psp(dos, GUEST_CODE), sizeof code);
        set_al(dos, 0);
        if (bytes == NULL || !shell_is_program(bytes, sizeof code) || !begin(dos, &sh))
            return;
        read_tail(&sh);
    }
    dos->r.ax = 0;
    dos->uses_long_names = dos_has_function(dos, 0x71);
    take_step(&sh);
}

emu16_status shell_set_up(dos_services *dos)
{
    static const dos_function functions[] = {{STEP_FUNCTION, .perform = serve_step}, {0}};
    dos_add_functions(dos, functions);
    return host_provide_file(dos->host, SHELL_PATH, code, sizeof code);
}
