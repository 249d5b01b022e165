/* Telling the compiler's own library from the program, by the names that are reserved for it. */
#include <string.h>

#include "check/findings.h"

/* The functions of ISO C and POSIX that keep state or memory of their own. */
static const char *const standard_names[] = {
    "abort",     "asctime",   "atexit",  "atof",    "calloc",  "close",     "ctime",    "exit",
    "fclose",    "fcloseall", "fdopen",  "feof",    "ferror",  "fflush",    "fgetc",    "fgetpos",
    "fgets",     "flushall",  "fopen",   "fprintf", "fputc",   "fputs",     "fread",    "free",
    "freopen",   "fscanf",    "fseek",   "fsetpos", "fstat",   "ftell",     "fwrite",   "getc",
    "getchar",   "getenv",    "gets",    "gmtime",  "isatty",  "localtime", "lseek",    "malloc",
    "memchr",    "memcmp",    "memcpy",  "memmove", "memset",  "mktime",    "open",     "perror",
    "printf",    "putc",      "putchar", "putenv",  "puts",    "raise",     "read",     "realloc",
    "rewind",    "sbrk",      "scanf",   "setbuf",  "setenv",  "setlocale", "setmode",  "setvbuf",
    "signal",    "snprintf",  "sprintf", "sscanf",  "stat",    "strcat",    "strchr",   "strcmp",
    "strcpy",    "strftime",  "strlen",  "strncmp", "strncpy", "strtod",    "strtok",   "strtol",
    "system",    "time",      "tmpfile", "tmpnam",  "tzset",   "ungetc",    "vfprintf", "vprintf",
    "vsnprintf", "vsprintf",  "write"};

bool findings_is_library_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(standard_names); i++) {
        if (strcmp(name, standard_names[i]) == 0)
            return true;
    }
    return name[0] == '_';
}

/* A function that the map leaves out is called "sub_" and its address. */
static bool has_own_name(const emu16_frame *at)
{
    const char *name = at->function;
    return name != NULL &&
           (strncmp(name, "sub_", 4) != 0 || strspn(name + 4, "0123456789ABCDEF") < 5);
}

/* Vendors ship their libraries without lines. A function without a name goes with its caller. */
bool findings_is_in_library(const findings *f, uint32_t stack, size_t frame)
{
    for (const emu16_frame *at; (at = stacks_frame(&f->blocks->stacks, stack, frame)) != NULL;
         frame++) {
        if (at->file != NULL || has_own_name(at))
            return at->file == NULL && findings_is_library_name(at->function);
    }
    return false;
}

/* Debug information also names the library's static functions, but gives them no lines. */
static bool lacks_the_programs_lines(const findings *f, const emu16_frame *frame)
{
    const program_state *program = program_current(f->blocks);
    return frame->file == NULL && program != NULL && program->main != 0 &&
           emu16_locate(f->blocks->m, program->main).file != NULL;
}

bool findings_is_library_alone(const findings *f, uint32_t stack)
{
    size_t frame = 0;
    for (const emu16_frame *at; (at = stacks_frame(&f->blocks->stacks, stack, frame)) != NULL;
         frame++) {
        if (!findings_is_in_library(f, stack, frame) && !lacks_the_programs_lines(f, at))
            return false;
        if (at->function != NULL && strcmp(at->function, "exit") == 0)
            return true;
    }
    /* A test that calls a function is a caller too, though it has no frame. */
    return frame != 0 && frame < EMU16_MAX_FRAMES && machine_host_calls(f->blocks->m) == 0;
}

bool findings_may_be_in_exit_code(const findings *f)
{
    const program_state *program = program_current(f->blocks);
    return program != NULL && program->main == 0 &&
           (program->has_left_main || program->at_exit.cs != 0);
}
