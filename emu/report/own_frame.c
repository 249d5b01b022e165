#include "report/own_frame.h"

#include <string.h>

#include "check/findings.h"

/* These allocate for their caller, and keep nothing of their own. */
static bool is_allocating_helper(const char *name)
{
    return strcmp(name, "strdup") == 0 ||
           strncmp(name, "operator new", strlen("operator new")) == 0;
}

size_t own_frame_index(const emu16_stack *stack, size_t skipped)
{
    for (size_t i = skipped; i < stack->count; i++) {
        if (stack->frames[i].file != NULL)
            return i;
    }
    /* A function without a name goes with its caller. */
    size_t own = skipped;
    for (size_t i = skipped; i < stack->count; i++) {
        const char *name = stack->frames[i].function;
        if (name == NULL || strncmp(name, "sub_", strlen("sub_")) == 0)
            continue;
        if (!findings_is_library_name(name) && !is_allocating_helper(name))
            return own;
        own = i + 1;
    }
    return skipped < stack->count ? skipped : 0;
}

size_t own_frame_skipped_in(const emu16_stack *stack)
{
    return stack->count > 1 && stack->frames[0].function != NULL && stack->frames[0].offset == 0;
}

size_t own_frame_skipped(const emu16_finding *finding)
{
    return finding->instruction[0] == '\0' ? own_frame_skipped_in(&finding->where) : 0;
}
