/* What the parts of the shell share. All that outlasts a step is in `shell_saved`. */
#ifndef EMU16_SHELL_INTERNAL_H
#define EMU16_SHELL_INTERNAL_H

#include "base/text.h"
#include "os/services/files.h"

#define SHELL_LEVELS 32U
#define SHELL_FRAMES 256U
#define SHELL_POOL_SIZE (UINT32_C(4) << 20)
#define SHELL_LINE_SIZE 8192U
#define SHELL_STREAMS 3U
#define BLANKS " \t"
#define DELIMITERS " \t,;="

/* Which call the guest has been given to make. */
typedef enum shell_phase {
    PHASE_NEW,
    PHASE_READY,
    PHASE_EXECUTING,
    PHASE_ASKING_RESULT
} shell_phase;

/* One running COMMAND.COM. */
typedef struct shell_level {
    uint16_t psp;
    uint8_t phase; /* a shell_phase */
    uint8_t error_level;
    bool has_failed;  /* the latest command was the shell's own, and failed */
    bool is_silent;   /* ECHO is off */
    bool reads_input; /* for more commands, once the frames are done */
    uint32_t first_frame;
    uint32_t environment_size; /* without the NUL that ends the list */
} shell_level;

typedef enum frame_kind {
    FRAME_BATCH,
    FRAME_FOR,
    FRAME_PIPE,
    FRAME_COMMAND,    /* that of /C */
    FRAME_REDIRECTION /* it lasts until the frames above it and their programs are done */
} frame_kind;

/* A list of strings in the pool, each ended by a NUL. */
typedef struct pool_list {
    uint32_t next, end;
} pool_list;

/* Something under way, which gives commands or has to be undone. */
typedef struct shell_frame {
    uint8_t kind;        /* a frame_kind */
    uint32_t pool_start; /* all above it is freed with the frame */
    pool_list items;     /* the lines, the values of FOR, or the commands of a pipe */
    uint32_t text;       /* the first line, or the command of FOR */
    char variable;       /* of FOR */

    /* Of a batch file. */
    char path[DOS_PATH_SIZE];
    uint32_t line_number;
    pool_list arguments;        /* from %0 */
    uint32_t all_arguments;     /* %* */
    uint32_t saved_environment; /* by the latest SETLOCAL; or 0 */
    bool was_silent, restores_echo;

    uint8_t pipe; /* the slot of the file that the next command reads, or HANDLE_CLOSED */
    bool is_redirected[SHELL_STREAMS];
    uint8_t old_slots[SHELL_STREAMS];
} shell_frame;

typedef struct shell_stack {
    uint32_t level_count, frame_count, pool_used;
} shell_stack;

typedef struct shell_saved {
    shell_stack stack;
    shell_level levels[SHELL_LEVELS];
    shell_frame frames[SHELL_FRAMES];
    char environments[SHELL_LEVELS][DOS_ENVIRONMENT_LIMIT];
    char pool[SHELL_POOL_SIZE];
} shell_saved;

/* The innermost shell, during one step. */
typedef struct shell {
    dos_services *dos;
    const shell_saved *saved;
    shell_stack *stack;
    shell_level *level;
} shell;

typedef struct shell_command {
    const char *name;
    void (*run)(shell *sh, char *rest); /* it may change the text */
} shell_command;

/* Each ends with a NULL name. */
extern const shell_command environment_commands[], file_commands[], flow_commands[],
    text_commands[];
/* Programs on DOS, so a program of the same name comes first. */
extern const shell_command external_commands[];

/* ---- process.c ---- */

/* Has the guest run the program, once this step is over. */
void shell_execute(shell *sh, const char *path, const char *tail);

/* ---- frames.c ---- */

/* These give NULL if there is no such frame in this shell. */
shell_frame *frame_top(shell *sh);
shell_frame *frame_batch(shell *sh);

/* At a limit these end the run, and the first gives NULL. */
shell_frame *frame_push(shell *sh, frame_kind kind);
uint32_t pool_add(shell *sh, const void *bytes, size_t size);
uint32_t pool_add_text(shell *sh, const char *text);

void frame_pop(shell *sh);

/* With NULL, pops all of this shell's. */
void frame_pop_above(shell *sh, const shell_frame *kept);

/* The next string of the list, or NULL. */
const char *pool_next(const shell *sh, pool_list *list);

/* Takes over one reference to `file`, which becomes the stream until the frame is popped. */
void frame_redirect(shell *sh, shell_frame *frame, uint16_t stream, dos_open_file *file);

/* ---- batch.c ---- */

/* The caller then adds the arguments. NULL if the run has ended, as the file is not text. */
shell_frame *batch_push(shell *sh, const char *path, const uint8_t *bytes, size_t size);
void batch_set_arguments(shell *sh, shell_frame *batch, const char *name, const char *rest);

/* Unless `is_call`, it takes the place of the batch file that is running. */
void batch_start(shell *sh, const char *path, const char *name, const char *rest, bool is_call);

/* Moves on to the line after the label. False if there is none. */
bool batch_go_to(shell *sh, shell_frame *batch, const char *label);

/* ---- expand.c ---- */

/* These return false, having ended the run, if the result is too long. `batch` may be NULL. */
bool expand_line(shell *sh, const shell_frame *batch, const char *text, char line[SHELL_LINE_SIZE]);
bool expand_for_variable(shell *sh, const char *text, char variable, const char *value,
                         char line[SHELL_LINE_SIZE]);

/* ---- line.c ---- */

/* Runs the next command that the frames or the input give. False if none is left. */
bool line_run_next(shell *sh);
void line_run(shell *sh, char *line);

/* A block's lines would run whatever its IF says, so this ends the run and returns true. */
bool line_opens_block(shell *sh, const char *command);

/* One command whose redirections have been taken out. */
void line_run_command(shell *sh, char *command, bool is_call);

/* ---- words.c ---- */

/* Where one of `stops` first stands outside quotation marks, or else the end. */
char *word_find_unquoted(const char *text, const char *stops);

/*
 * Moves `*text` past delimiters and one word, and copies that without its quotation marks. False
 * if there is none. One that is too long becomes a name that nothing has.
 */
bool word_take(char **text, const char *stops, char word[DOS_TEXT_SIZE]);

/* Moves `*text` past this word, in any case, if that comes next. */
bool word_accept(char **text, const char *word);

/* ---- environment.c ---- */

const char *environment_all(const shell *sh);
void environment_replace(shell *sh, const char *strings, uint32_t size);

/* NULL if it is not set. */
const char *environment_get(const shell *sh, const char *name, size_t length);
void environment_set(shell *sh, const char *name, size_t length, const char *value);

/* Puts back what the batch file's latest SETLOCAL has saved. */
void environment_end_local(shell *sh, shell_frame *batch);

/* ---- streams.c ---- */

void shell_write(shell *sh, const char *bytes, size_t size);
void shell_print(shell *sh, const char *format, ...) __attribute__((format(printf, 2, 3)));
void shell_prompt(shell *sh);

/* One line of standard input, without its end. False once the input has ended. */
bool shell_read_line(shell *sh, char line[SHELL_LINE_SIZE]);

/* Writes "<file>:<line>: <problem>: <subject>" to standard error, and marks the command as failed.
 */
void shell_complain(shell *sh, const char *problem, const char *subject);
void shell_complain_of(shell *sh, dos_error error, const char *subject);

/* Ends the run, for what the shell cannot do and must not pass over. */
void shell_refuse(shell *sh, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* ---- operands.c ---- */

#define OPERAND_LIMIT 64U
#define SWITCH(letter) (UINT32_C(1) << ((letter) - 'A'))

typedef struct operand_list {
    char words[OPERAND_LIMIT][DOS_TEXT_SIZE];
    bool is_joined[OPERAND_LIMIT + 1]; /* a plus sign comes before it */
    size_t count;
    uint32_t switches;
} operand_list;

/* `switches` has the allowed letters, and '+' if that joins names. Complains of failure. */
bool operands_read(shell *sh, char *text, const char *switches, size_t least, size_t most,
                   operand_list *operands);

typedef ARRAY(found_file) found_files;

/* Adds what fits the pattern to the list, which the caller frees. Finding nothing is an error. */
dos_error operands_match(shell *sh, const char *pattern, uint8_t attributes, found_files *found);

bool operands_is_folder(shell *sh, const char *text);
/* A folder stands for all the files in it, and any other operand for itself. */
void operands_pattern(shell *sh, const char *given, char pattern[DOS_TEXT_SIZE]);

/* `folder`, a backslash if it needs one, and `name`. Too long a result becomes an illegal name. */
void operands_join(char path[DOS_TEXT_SIZE], const char *folder, const char *name);

/* ---- copy.c ---- */

/*
 * Appends the text of the files that fit `name`, or with NULL of the standard input. Complains of
 * failure.
 */
bool copy_read_text(shell *sh, const char *name, text_buffer *contents);

void copy_command(shell *sh, char *rest);
void move_command(shell *sh, char *rest);
void rename_command(shell *sh, char *rest);
void type_command(shell *sh, char *rest);

#endif
