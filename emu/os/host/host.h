/*
 * DOS reaches the host only here. Every effect is a request with a reply, so that the journal
 * can record it and a trial can answer in its place. DOS's rules (what must exist, what may be
 * written) are applied by the callers.
 */
#ifndef EMU16_DOS_HOST_H
#define EMU16_DOS_HOST_H

#include "machine/machine.h"
#include "os/host/errors.h"
#include "os/host/names.h"

#define HOST_FILE_SLOTS 255U
/* Of a current folder: the drive, and what fits the buffer of 47h. */
#define HOST_FOLDER_LIMIT 66U
#define HOST_PIPE_PATH "|" /* creating this gives a file that no drive holds */
#define HOST_FILE_LIMIT UINT32_C(0x7FFFFFFF)

enum {
    ATTRIBUTE_READ_ONLY = 0x01,
    ATTRIBUTE_HIDDEN = 0x02,
    ATTRIBUTE_SYSTEM = 0x04,
    ATTRIBUTE_LABEL = 0x08,
    ATTRIBUTE_FOLDER = 0x10,
    ATTRIBUTE_ARCHIVE = 0x20
};

/* Where a seek counts from, as in AL of 42h. */
enum {
    FROM_START,
    FROM_HERE,
    FROM_END
};

typedef enum host_action {
    /* On `path`. */
    HOST_LOOK_UP,    /* gives `entry` */
    HOST_IDENTIFY,   /* gives a host_match for `spelling` in this folder as `value` */
    HOST_NEXT_ENTRY, /* gives the first `entry` after the name `other` that fits `mask` */
    HOST_LONG_NAME,  /* gives the host's name for it in `buffer`, and `size` with the NUL */
    HOST_MAKE_FOLDER,
    HOST_REMOVE,
    HOST_RENAME,        /* to `other` */
    HOST_SET_READ_ONLY, /* if `value` */
    /* On `file`. */
    HOST_OPEN,   /* gives its serial as `value` */
    HOST_CREATE, /* the same for a file that does not exist */
    HOST_CLOSE,
    HOST_READ,     /* `size` bytes at position `value` into `buffer`; gives `size` */
    HOST_WRITE,    /* the same from `bytes` */
    HOST_RESIZE,   /* to `value` */
    HOST_DESCRIBE, /* gives `entry` */
    HOST_STAMP,    /* with `value`, or with the present if `size` */
    /* The console and the clock. */
    HOST_INPUT_READ, /* `size` bytes, or fewer at the end, into `buffer`; gives `size` */
    HOST_INPUT_PEEK, /* the same but leaves them; takes only what has arrived unless `value` */
    HOST_INPUT_SEEK, /* by `value` from the origin `size`; gives `value` */
    HOST_OUTPUT,     /* `size` `bytes` to stream `value` */
    HOST_CLOCK       /* gives local time as `value`, in microseconds since 1970 */
} host_action;

/* What the host has for a name besides the file that DOS calls by it. `entry` gives the alias. */
typedef enum host_match {
    MATCH_NONE,
    MATCH_EXACT,          /* that file is spelled just so, and has no twin */
    MATCH_TWIN,           /* several names differ only in case, and this one is spelled so */
    MATCH_UNCERTAIN_TWIN, /* none of them is, so this is the one in lower case, or the first */
    MATCH_CUT,            /* it is the cut name of just one long name */
    MATCH_CLASH           /* its alias belongs to another name */
} host_match;

/*
 * An open file, as a snapshot holds it. Serials are never reused, so the host can tell when a
 * restore has brought back a file that it has closed since, and opens `path` again.
 */
typedef struct host_file {
    uint64_t serial;
    uint8_t slot;
    bool writable;
    char path[PATH_SIZE];
} host_file;

typedef struct host_entry {
    uint64_t identity; /* the same under every name of one file */
    uint32_t size;
    uint32_t stamp; /* the DOS date in the high word, the time in the low one */
    uint8_t attributes;
    bool is_virtual; /* it exists only in memory, and a new file may take its name */
    bool is_twin;
    char name[NAME_SIZE];
    char cut[NAME_SIZE]; /* from a search, if `name` is an alias: the host's name cut to 8.3 */
} host_entry;

typedef struct host_request {
    host_action action;
    const char *path, *other, *mask;
    const char *spelling; /* of the last name, as the guest gave it; a new file gets this name */
    bool keeps_case;      /* of `spelling`; otherwise the new name is in lower case */
    const host_file *file;
    const void *bytes;
    void *buffer;
    uint32_t size, value;
} host_request;

typedef struct host_reply {
    dos_error error;
    uint32_t size;
    uint64_t value;
    host_entry entry;
} host_reply;

typedef struct dos_host dos_host;

/* It lasts as long as the machine. NULL, with the last error set, on failure. */
dos_host *host_create(emu16 *m, const emu16_options *options);

/* A failure sets the last error. A refusal that the guest should see is in the reply instead. */
emu16_status host_perform(dos_host *host, const host_request *request, host_reply *reply);

/* Call this before and after each DOS call. The requests of one call share cached look-ups. */
void host_between_calls(dos_host *host);

/* After a restore. `serial_in` gives the file that each slot now holds, or 0. */
void host_restored(dos_host *host, uint64_t (*serial_in)(void *context, unsigned slot),
                   void *context);

/* A bit for each drive, from A. Drive C is there even if it has no folder. */
uint32_t host_drives(const dos_host *host);

/* Where the guest starts. */
const char *host_start_folder(const dos_host *host);

/* Shows bytes that last for ever as a read-only file, unless a real one has the path. */
emu16_status host_provide_file(dos_host *host, const char *path, const void *bytes, size_t size);

/* Gives the program's path on a drive. One that has none appears in C's root, read-only. */
emu16_status host_place_program(dos_host *host, const machine_program *program,
                                char path[PATH_SIZE]);

#endif
