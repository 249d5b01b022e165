/*
 * Win16: standing in for a program's user. docs/windows.md has the lines of a script.
 *
 * A program is idle when it waits for a message and there is none. Each time, the next line of the
 * script is carried out. With no line left, the program is asked to close. The script and the place
 * in it are part of every snapshot. On a DOS machine these calls give EMU16_BAD_ARGUMENT.
 */
#ifndef EMU16_DRIVE_H
#define EMU16_DRIVE_H

#include "emu16/check.h"

/*
 * Replaces the script for the runs that follow. Gives EMU16_NOT_FOUND if there is no such file, or
 * EMU16_BAD_FILE with the number of a wrong line, and then keeps the old script. A line that cannot
 * be carried out ends its run with EMU16_NOT_FOUND, and the rest is dropped.
 */
emu16_status emu16_load_script(emu16 *m, const char *path);

/* EMU16_NOT_FOUND, with the line, unless every line of the script has been carried out. */
emu16_status emu16_check_script_done(emu16 *m);

/*
 * Replaces the script by these lines, and runs until they are done and the program is idle again,
 * which gives EMU16_OK. With "" it only runs until the program is idle. EMU16_EXITED if the last
 * line ends the program. Otherwise it fails as emu16_load_script and emu16_run do.
 */
emu16_status emu16_drive(emu16 *m, const char *lines);

typedef enum emu16_command_outcome {
    EMU16_COMMAND_CLEAN,
    EMU16_COMMAND_DISABLED,    /* or gone by the time that it was to be chosen */
    EMU16_COMMAND_UNSUPPORTED, /* it needs a function that emu16 lacks */
    EMU16_COMMAND_FAULTS,      /* a fault, or an error from the checker that is no leak */
    EMU16_COMMAND_HANGS,
    EMU16_COMMAND_GROWS
} emu16_command_outcome;

/* What one site holds more of after each repeat of a command. */
typedef struct emu16_growth {
    const char *what;      /* "global block", "local block", "heap block", or a kind of object */
    uint32_t count, bytes; /* more after the last repeat than before it */
    emu16_stack site;
} emu16_growth;

/* What came of one command. Its pointers are good only during the report. */
typedef struct emu16_explored {
    size_t number, total; /* from 1; the total rises as dialogs are found */
    const char *command;  /* its lines, with "; " between them */
    const char *script;   /* shows the outcome again, from where the exploring started */
    emu16_command_outcome outcome;
    char message[EMU16_MESSAGE_SIZE]; /* why it was not clean */
    const emu16_finding *finding;     /* the first that is new, or NULL */
    emu16_stack where;                /* of a fault or a hang */
    const emu16_growth *growths;
    size_t growth_count;
} emu16_explored;

/*
 * Runs a checked machine until its script is done and it is idle. From a snapshot of that, tries
 * each menu command and each button of the dialogs that they open, two to eight times. Then lets
 * the program close, and gives that run's status. Nothing touches the host's files or the console.
 */
emu16_status emu16_explore(emu16 *m, void (*report)(void *context, const emu16_explored *result),
                           void *context);

#endif
