/* The stack of what is under way, and the pool that holds its texts. */
#include <string.h>

#include "os/shell/internal.h"

static shell_frame *frame_at(shell *sh, uint32_t index)
{
    return MACHINE_EDIT(sh->dos->m, &sh->saved->frames[index]);
}

shell_frame *frame_top(shell *sh)
{
    const uint32_t count = sh->stack->frame_count;
    return count > sh->level->first_frame ? frame_at(sh, count - 1) : NULL;
}

shell_frame *frame_batch(shell *sh)
{
    for (uint32_t i = sh->stack->frame_count; i-- > sh->level->first_frame;)
        if (sh->saved->frames[i].kind == FRAME_BATCH)
            return frame_at(sh, i);
    return NULL;
}

shell_frame *frame_push(shell *sh, frame_kind kind)
{
    if (sh->stack->frame_count == SHELL_FRAMES) {
        shell_refuse(sh, "calls, loops and redirections nest deeper than the limit of %u",
                     SHELL_FRAMES);
        return NULL;
    }
    shell_frame *frame = frame_at(sh, sh->stack->frame_count++);
    *frame = (shell_frame){
        .kind = (uint8_t)kind, .pool_start = sh->stack->pool_used, .pipe = HANDLE_CLOSED};
    return frame;
}

static void release_slot(shell *sh, uint8_t slot)
{
    dos_open_file *file = file_at(sh->dos, slot);
    if (file != NULL)
        file_release(sh->dos, file);
}

void frame_redirect(shell *sh, shell_frame *frame, uint16_t stream, dos_open_file *file)
{
    const uint8_t old = handle_exchange(sh->dos, stream, file->host.slot);
    if (frame->is_redirected[stream])
        release_slot(sh, old);
    else
        frame->old_slots[stream] = old;
    frame->is_redirected[stream] = true;
}

void frame_pop(shell *sh)
{
    shell_frame *frame = frame_top(sh);
    for (uint16_t stream = 0; stream < (uint16_t)SHELL_STREAMS; stream++)
        if (frame->is_redirected[stream])
            release_slot(sh, handle_exchange(sh->dos, stream, frame->old_slots[stream]));
    release_slot(sh, frame->pipe);
    while (frame->saved_environment != 0)
        environment_end_local(sh, frame);
    if (frame->restores_echo)
        sh->level->is_silent = frame->was_silent;
    sh->stack->pool_used = frame->pool_start;
    sh->stack->frame_count--;
}

void frame_pop_above(shell *sh, const shell_frame *kept)
{
    while (frame_top(sh) != kept)
        frame_pop(sh);
}

uint32_t pool_add(shell *sh, const void *bytes, size_t size)
{
    const uint32_t start = sh->stack->pool_used;
    /* The last byte stays a NUL, so every offset leads to a string. */
    if (size >= SHELL_POOL_SIZE - start) {
        shell_refuse(sh, "the batch files under way take more than the limit of %u MiB",
                     SHELL_POOL_SIZE >> 20);
        return start;
    }
    memcpy(machine_edit(sh->dos->m, sh->saved->pool + start, size), bytes, size);
    sh->stack->pool_used += (uint32_t)size;
    return start;
}

uint32_t pool_add_text(shell *sh, const char *text)
{
    return pool_add(sh, text, strlen(text) + 1);
}

const char *pool_next(const shell *sh, pool_list *list)
{
    if (list->next >= list->end)
        return NULL;
    const char *text = sh->saved->pool + list->next;
    list->next += (uint32_t)strlen(text) + 1;
    return text;
}
