/* Message boxes, and waiting for the answer to any prompt. */

#include "os/win16/blocks.h"
#include "os/win16/user/user.h"

#define USUAL_ANSWERS 10U /* in a row, after which a question is refused */
#define MB_TYPEMASK 0x000FU
#define MB_DEFBUTTON2 0x0100U

const char *prompt_button_name(unsigned id)
{
    static const char *const names[] = {"",      "OK",     "Cancel", "Abort",
                                        "Retry", "Ignore", "Yes",    "No"};
    return names[id];
}

static bool has_button(const user_prompt *prompt, uint8_t id)
{
    return memchr(prompt->buttons, id, sizeof prompt->buttons) != NULL;
}

uint8_t prompt_refusal(const user_prompt *prompt)
{
    return has_button(prompt, IDCANCEL) ? IDCANCEL
           : has_button(prompt, IDNO)   ? IDNO
                                        : prompt->buttons[0];
}

/* A program may go on asking for as long as it gets the default answer, as with Retry. */
static uint8_t usual_answer(user *u)
{
    const user_prompt *prompt = &u->s->prompt;
    if (prompt->usual == prompt_refusal(prompt) || emu16_call_pending(u->k->m))
        return prompt->usual;
    return u->s->idle.questions++ < USUAL_ANSWERS ? prompt->usual : prompt_refusal(prompt);
}

/* A program that is asked to close may ask back. No comes first, since Yes may overwrite a file. */
static uint8_t unscripted_answer(user *u)
{
    const user_prompt *prompt = &u->s->prompt;
    const uint8_t insistence = u->s->idle.insistence;
    if (insistence == 0 || !(has_button(prompt, IDNO) || prompt->usual == IDCANCEL) ||
        prompt->kind != PROMPT_BUTTONS)
        return usual_answer(u);
    return insistence == 1 && has_button(prompt, IDNO) ? IDNO : prompt->buttons[0];
}

/* The program may open a dialog or another prompt meanwhile, so this one is put aside. */
static ROUTINE(dispatch_behind_prompt)
{
    user_prompt *prompt = &u->s->prompt;
    if (j->step != 0) {
        blob_free(u, &prompt->title);
        blob_free(u, &prompt->text);
        *prompt = *BLOB_ITEM(u, j->held, user_prompt, 0);
        return 0;
    }
    if (!BLOB_APPEND(u, &j->held, *prompt))
        return 0;
    *prompt = (user_prompt){0};
    queue_job(u, message_dispatch, 0, 0, 0, scratch_push(u, &u->s->latest, sizeof u->s->latest));
    return resume_at(u, 1);
}

static ROUTINE(await_answer)
{
    user_prompt *prompt = &u->s->prompt;
    /* A `wait` runs its course even if it is the script's last line. */
    if (prompt->answer == 0 && (j->step != 0 || script_is_driving(u)) &&
        cpu_clock(u->k->cpu) < u->s->idle.wake_at) {
        queue_job(u, message_take_own(u, &u->s->latest) ? dispatch_behind_prompt : idle_step, 0, 0,
                  0, 0);
        return resume_at(u, 1);
    }
    if (prompt->answer == 0 && script_is_driving(u)) {
        queue_job(u, idle_step, 0, 0, NO_TIMERS, 0);
        return resume_at(u, 1);
    }
    const uint16_t answer = prompt->answer != 0 ? prompt->answer : unscripted_answer(u);
    prompt->kind = PROMPT_NONE;
    return answer;
}

void prompt_ask(user *u, user_prompt prompt, const char *title, const char *text)
{
    prompt.title = u->s->prompt.title;
    prompt.text = u->s->prompt.text;
    blob_set_text(u, &prompt.title, title);
    blob_set_text(u, &prompt.text, text);
    u->s->prompt = prompt;
    queue_job(u, await_answer, 0, 0, 0, 0);
}

void prompt_open_menu(user *u, uint16_t owner, uint16_t popup, bool is_system_menu)
{
    const user_prompt prompt = {.kind = PROMPT_MENU,
                                .buttons = {IDCANCEL},
                                .usual = IDCANCEL,
                                .menu = popup,
                                .owner = owner,
                                .is_system_menu = is_system_menu};
    prompt_ask(u, prompt, "", "");
}

static ROUTINE(message_box)
{
    static const uint8_t buttons[][4] = {
        {IDOK},        {IDOK, IDCANCEL},   {IDABORT, IDRETRY, IDIGNORE}, {IDYES, IDNO, IDCANCEL},
        {IDYES, IDNO}, {IDRETRY, IDCANCEL}};
    const char *title = ARGUMENT(2) == 0 ? "Error" : user_text(u, ARGUMENT(2));
    const char *text = user_text(u, ARGUMENT(1));
    if (u->call->status != EMU16_OK)
        return 0;
    show_message(u->call, title, text);
    if ((ARGUMENT(3) & MB_TYPEMASK) >= COUNT_OF(buttons))
        return 0;
    user_prompt prompt = {.kind = PROMPT_BUTTONS};
    memcpy(prompt.buttons, buttons[ARGUMENT(3) & MB_TYPEMASK], sizeof prompt.buttons);
    const uint8_t usual = prompt.buttons[ARGUMENT(3) / MB_DEFBUTTON2 % sizeof prompt.buttons];
    prompt.usual = usual != 0 ? usual : prompt.buttons[0];
    prompt_ask(u, prompt, title, text);
    /* Other tasks would run meanwhile, and could rearrange the global heap. */
    blocks_stir(u->k, 0, 0);
    return forward(u);
}

const service user_prompt_services[] = {
    {1, "MessageBox", "wppw:w", USER_CALL(message_box), .traits = ZERO_FAILS}, {0}};
