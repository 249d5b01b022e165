/* Hook chains. */
#include <stdio.h>

#include "os/win16/user/user.h"

#define HOOK_MARK 0x4B48U /* "HK", the high word of a hook's handle */

typedef struct hook {
    emu16_far function;
    int16_t kind;
} hook;

/* A chain goes from the newest hook to the oldest. With `end` 0 this gives its start. */
static uint16_t newest_before(user *u, int kind, uint16_t end)
{
    uint16_t found = 0;
    EACH_OBJECT (handle, u, HOOK) {
        if (handle == end)
            break;
        found = OBJECT_DATA(u->k, handle, hook)->kind == kind ? handle : found;
    }
    return found;
}

static ROUTINE(call_hook)
{
    if (object_find(u->k, j->local[0], KIND(HOOK)) == NULL)
        return 0;
    CALL_GUEST(u, OBJECT_DATA(u->k, j->local[0], hook)->function, j->message, j->wparam,
               HALVES(j->lparam));
    return forward(u);
}

bool hook_is_set(user *u, int kind)
{
    return newest_before(u, kind, 0) != 0;
}

bool hook_queue(user *u, int kind, uint16_t code, uint16_t wparam, uint32_t lparam)
{
    const uint16_t first = newest_before(u, kind, 0);
    if (first != 0)
        queue_job(u, call_hook, 0, code, wparam, lparam)->local[0] = first;
    return first != 0;
}

static ROUTINE(set_hook)
{
    const int16_t kind = INT_ARGUMENT(0);
    if (kind != WH_MSGFILTER && (kind < WH_KEYBOARD || kind > WH_MOUSE)) {
        char condition[32];
        (void)snprintf(condition, sizeof condition, "for hook %d", kind);
        return call_unsupported(u->call, condition);
    }
    const uint16_t handle = object_create(u->call, EMU16_OBJECT_HOOK, sizeof(hook));
    if (handle == 0)
        return 0;
    OBJECT_EDIT(u->k, handle, hook)->function = ARGUMENT(1);
    OBJECT_EDIT(u->k, handle, hook)->kind = kind;
    return make_long(handle, HOOK_MARK);
}

static ROUTINE(unhook_handle)
{
    if (object_check(u->call, WORD_ARGUMENT(0), KIND(HOOK)) == NULL)
        return false;
    object_destroy(u->k, WORD_ARGUMENT(0));
    return true;
}

static ROUTINE(unhook_function)
{
    EACH_OBJECT (handle, u, HOOK) {
        const hook *candidate = OBJECT_DATA(u->k, handle, hook);
        if (candidate->kind == INT_ARGUMENT(0) && candidate->function == ARGUMENT(1)) {
            object_destroy(u->k, handle);
            return true;
        }
    }
    return false;
}

/* DefHookProc has a pointer to the handle last, and CallNextHookEx has the handle first. */
static ROUTINE(call_next_hook)
{
    const unsigned first = ROW_VALUE;
    uint16_t current = WORD_ARGUMENT(0);
    if (first == 0)
        user_read(u, ARGUMENT(3), &current, sizeof current);
    if (object_find(u->k, current, KIND(HOOK)) == NULL)
        return 0;
    queue_job(u, call_hook, 0, WORD_ARGUMENT(first), WORD_ARGUMENT(first + 1), ARGUMENT(first + 2))
        ->local[0] = newest_before(u, OBJECT_DATA(u->k, current, hook)->kind, current);
    return forward(u);
}

static ROUTINE(call_message_filter)
{
    return hook_queue(u, WH_MSGFILTER, WORD_ARGUMENT(1), 0, ARGUMENT(0)) ? forward(u) : 0;
}

const service user_hook_services[] = {
    {121, "SetWindowsHook", "wp:d", USER_CALL(set_hook)},
    {123, "CallMsgFilter", "pw:w", USER_CALL(call_message_filter)},
    {234, "UnhookWindowsHook", "wp:w", USER_CALL(unhook_function), .traits = ZERO_FAILS},
    {235, "DefHookProc", "wwdp:d", USER_CALL(call_next_hook)},
    {291, "SetWindowsHookEx", "wpww:d", USER_CALL(set_hook), .traits = ZERO_FAILS},
    {292, "UnhookWindowsHookEx", "d:w", USER_CALL(unhook_handle), .traits = ZERO_FAILS},
    {293, "CallNextHookEx", "dwwd:d", USER_CALL(call_next_hook), .value = 1},
    {0}};
