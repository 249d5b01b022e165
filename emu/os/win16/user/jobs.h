/*
 * Most of USER's work sends messages, and a service cannot wait for the guest. So the work is split
 * into jobs, which lie on a stack in the call's frame. A job's routine queues other jobs and
 * returns, and those then run in order. How it returns says what comes after them:
 *
 *     return 7;                    the job is over, and its result is 7
 *     return forward(u);           its result is that of the last job queued
 *     return resume_at(u, STEP);   the routine runs again at j->step, with that result in u->answer
 *
 * A job is about at most one window. If that has been destroyed when the job's turn comes, the job
 * is dropped with the result 0.
 */
#ifndef EMU16_USER_JOBS_H
#define EMU16_USER_JOBS_H

#include "os/win16/calls.h"
#include "os/win16/user/store.h"

typedef struct window window;

typedef struct job {
    int32_t routine; /* relative to other code, as a frame holds no host pointers */
    uint32_t lparam;
    blob held; /* freed with the job */
    uint16_t window, message, wparam;
    uint8_t step, fate;
    uint16_t scratch, scratch_size;
    uint16_t local[4]; /* the routine's own, and zeros at first */
} job;

/* `w` is the job's window, or NULL if it has none. A window procedure has this type too. */
typedef uint32_t user_routine(user *u, job *j, window *w);

/* The caller may fill in the new job's `local` and `held`. */
job *queue_job(user *u, user_routine *routine, uint16_t about, uint16_t message, uint16_t wparam,
               uint32_t lparam);
uint32_t forward(user *u);
uint32_t resume_at(user *u, unsigned step);

/* Passes the job's message to another routine, whose result becomes the job's. */
uint32_t pass_to(user *u, const job *j, user_routine *routine);

/* Has the guest run a far Pascal function next, with AX and DS as given. Queue nothing with it. */
void call_guest(user *u, emu16_far function, uint16_t ax, uint16_t ds, const uint16_t *words,
                size_t count);
#define WORDS(...) (const uint16_t[]){__VA_ARGS__}, COUNT_OF(((const uint16_t[]){__VA_ARGS__}))
#define HALVES(value) (uint16_t)((value) >> 16), (uint16_t)(value)
#define CALL_GUEST(u, function, ...)                                                               \
    call_guest(u, function, (u)->call->registers->ss, (u)->call->registers->ss, WORDS(__VA_ARGS__))

/*
 * Copies data to the guest's stack, where Windows has it too, until the running job ends. The
 * second gives the place of the job's latest copy.
 */
emu16_far scratch_push(user *u, const void *data, size_t size);
emu16_far scratch_of(const user *u, const job *j);
emu16_far scratch_string(user *u, const char *text);

/* Returns to the guest for a moment, so that the run can stop there and go on later. */
void jobs_pause(user *u);

/*
 * Rows of service tables. The first job has the second to fourth arguments as its message. In an
 * ON_WINDOW row the first is its window, and a bad one makes the call return 0.
 */
uint32_t user_serve(kernel_call *call);
uint32_t user_serve_window(kernel_call *call);
#define USER_CALL(routine) user_serve, .on_user = (routine)
#define ON_WINDOW(routine) user_serve_window, .on_user = (routine)

/* For the routine of a row, and the jobs that it queues. */
#define ARGUMENT(index) (u->call->arguments[index])
#define WORD_ARGUMENT(index) ((uint16_t)ARGUMENT(index))
#define INT_ARGUMENT(index) ((int16_t)ARGUMENT(index))
#define ROW_VALUE (u->call->service->value)

/* Opens the definition of a routine. Few use all three parameters. */
#define ROUTINE(name)                                                                              \
    uint32_t name(user *u __attribute__((unused)), job *j __attribute__((unused)),                 \
                  window *w __attribute__((unused)))

#endif
