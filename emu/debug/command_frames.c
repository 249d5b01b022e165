/* The commands that list and choose frames, and show their variables. */
#include <stdlib.h>

#include "base/error.h"
#include "debug/value.h"

#define DEFAULT_FRAMES 64

/* The caller frees them. NULL if the request has failed. */
static call_frame *list_frames(request *r, size_t *count)
{
    call_frame *frames = expect_no_more(r) ? malloc(MAX_FRAMES * sizeof *frames) : NULL;
    if (frames != NULL)
        *count = frames_unwind(r->machine, frames, MAX_FRAMES);
    else if (r->status == EMU16_OK)
        r->status = error_no_memory(machine_error(r->machine));
    return frames;
}

/* Shows the arguments or the locals of the request's frame, and gives how many there were. */
static size_t show_variables(request *r, bool are_arguments, value_detail detail,
                             const char *indent)
{
    const call_frame *frame = scope_frame(r);
    variable all[MAX_VARIABLES];
    const size_t count = variables_in_scope(r->machine, (variable_frame){frame->code, frame->base},
                                            all, MAX_VARIABLES);
    size_t shown = 0;
    for (size_t i = 0; i < count && i < MAX_VARIABLES; i++) {
        if (all[i].is_argument != are_arguments)
            continue;
        if (detail == DETAIL_BRIEF)
            show_in(r, COLOUR_NONE, "%s%s=", shown != 0 ? ", " : "", all[i].name);
        else
            show_in(r, COLOUR_NONE, "%s%s = ", indent, all[i].name);
        show_value(r, scope_variable(r->machine, frame, &all[i]), detail, 0);
        text_print(r->out, "%s", detail == DETAIL_BRIEF ? "" : "\n");
        shown++;
    }
    return shown;
}

static void show_frame(request *r, size_t number, const call_frame *frame)
{
    uint32_t offset;
    const emu16_location place = emu16_locate(r->machine, frame->code);
    r->frame = *frame;
    r->has_frame = true;
    text_print(r->out, "    #%zu %s", number, emu16_label_of(r->machine, frame->code).text);
    if (frames_function_at(r->machine, frame->code, &offset) != NULL) {
        text_print(r->out, " (");
        show_variables(r, true, DETAIL_BRIEF, "");
        text_print(r->out, ")");
    }
    if (place.file != NULL)
        text_print(r->out, " at %s:%u", place.file, place.line);
    text_print(r->out, "\n");
}

void command_backtrace(request *r)
{
    const bool is_full = accept_token(r, "full");
    const uint64_t wanted = parse_count(r, DEFAULT_FRAMES);
    size_t count = 0;
    call_frame *frames = list_frames(r, &count);
    for (size_t i = 0; i < count && i < wanted; i++) {
        show_frame(r, i, &frames[i]);
        if (is_full)
            show_variables(r, false, DETAIL_WHOLE, "        ");
    }
    if (count > wanted)
        text_print(r->out, "    and %zu more\n", count - (size_t)wanted);
    free(frames);
}

void command_frame(request *r)
{
    emu16_debugger *d = r->debugger;
    const uint64_t now = d->frame_number;
    const uint64_t given = parse_count(r, r->variant != 0 ? 1 : now);
    size_t count = 0;
    call_frame *frames = list_frames(r, &count);
    if (frames == NULL)
        return;
    const uint64_t room = r->variant < 0 ? now : count - 1 - (r->variant > 0 ? now : 0);
    if (r->variant == 0 && given > room)
        refuse(r, "the frames are numbered 0 to %zu", count - 1);
    else if (r->variant != 0 && room == 0 && given != 0)
        refuse(r, "this is the %s frame", r->variant > 0 ? "outermost" : "innermost");
    if (r->status == EMU16_OK) {
        const uint64_t step = given < room ? given : room;
        d->frame_number = r->variant == 0 ? step : r->variant > 0 ? now + step : now - step;
        d->next_source_line = 0;
        show_frame(r, d->frame_number, &frames[d->frame_number]);
        show_source_of(r, frames[d->frame_number].code);
    }
    free(frames);
}

void command_variables(request *r)
{
    uint32_t offset;
    const emu16_far code = scope_frame(r)->code;
    if (!expect_no_more(r) || show_variables(r, r->variant, DETAIL_WHOLE, "") != 0)
        return;
    if (frames_function_at(r->machine, code, &offset) != NULL)
        text_print(r->out, "No %s\n", r->variant ? "arguments" : "locals");
    else
        text_print(r->out, "No debug information describes the variables at %s\n",
                   emu16_label_of(r->machine, code).text);
}
