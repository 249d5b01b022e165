/*
 * Calling back into the guest. A service never runs the guest itself. It asks for a callback and
 * returns, and when the callback has returned, the service is entered again with the same
 * arguments. What else it must remember goes in a frame, whose type it declares:
 *
 *     creation *frame = CALL_FRAME(call, creation);
 *     if (frame->sent == COUNT_OF(messages))
 *         return frame->window;
 *     CALL_BACK(call, procedure, frame->window, messages[frame->sent++]);
 *     return 0;
 *
 * Meanwhile the frame lies in reserved memory, where snapshots hold it and the guest cannot reach
 * it. It must hold no host pointers. A callback may free whatever a handle in it names, and may
 * never return at all.
 */
#ifndef EMU16_CALLBACKS_H
#define EMU16_CALLBACKS_H

#include "os/win16/calls.h"

#define MAX_SUSPENDED_CALLS 1024U
#define MAX_FRAME_SIZE 2048U

typedef struct suspended_call {
    emu16_registers registers; /* SS:SP identifies the call when its callback returns */
    uint16_t service;          /* an index into the kernel's services */
    uint16_t frame_size;
    emu16_far caller;
    uint32_t arguments[EMU16_MAX_ARGUMENTS];
    uint8_t frame[MAX_FRAME_SIZE];
} suspended_call;

/* A call has one frame, which starts as zeros. A type that is too large does not compile. */
#define CALL_FRAME(call, type)                                                                     \
    ((type *)call_frame(call,                                                                      \
                        sizeof(char[sizeof(type) <= MAX_FRAME_SIZE ? (int)sizeof(type) : -1])))
void *call_frame(kernel_call *call, size_t size);

/*
 * Makes the guest run a far Pascal function next, with up to 32 `words` pushed in order, and saves
 * the frame as it is now. On success the call is diverted, and the service may set registers for
 * the function. Otherwise the call's status ends the run.
 */
void call_back(kernel_call *call, emu16_far function, const uint16_t *words, size_t count);
#define CALL_BACK(call, function, ...)                                                             \
    call_back(call, function, (const uint16_t[]){__VA_ARGS__},                                     \
              COUNT_OF(((const uint16_t[]){__VA_ARGS__})))

/* The result of a callback that returns only a word. */
static inline uint16_t word_answer(const kernel_call *call)
{
    return (uint16_t)call->answer;
}

/* Restores the call whose callback has just returned. False, with the run ended, if there is none.
 */
bool call_resume(kernel_call *call);

#endif
