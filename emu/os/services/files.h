/* The system file table: open files and devices, however the guest refers to them. */
#ifndef EMU16_DOS_FILES_H
#define EMU16_DOS_FILES_H

#include "os/services/paths.h"

#define STANDARD_FILES 5U

enum {
    MODE_READ = 0,
    MODE_WRITE = 1,
    MODE_BOTH = 2,
    MODE_ACCESS = 7,
    MODE_PRIVATE = 0x80 /* a child does not inherit it */
};

/* What to do about a file that exists, and one that does not; DL of 6Ch. */
enum {
    EXISTING_OPEN = 0x01,
    EXISTING_REPLACE = 0x02,
    MISSING_CREATE = 0x10
};

typedef struct file_opening {
    uint8_t mode, action, attributes;
    bool existed; /* a result */
} file_opening;

void files_set_up(dos_services *dos);

/* Returns the entry for changing, or NULL if it is not in use. */
dos_open_file *file_at(dos_services *dos, unsigned slot);

dos_error file_open(dos_services *dos, const dos_path *path, file_opening *how,
                    dos_open_file **file);

/* A new file that has no name, and goes when it is closed. */
dos_error file_open_pipe(dos_services *dos, dos_open_file **file);

void file_retain(dos_open_file *file);
void file_release(dos_services *dos, dos_open_file *file);

/* These move the position and give the count as the reply's `size`. */
host_reply file_read_bytes(dos_services *dos, dos_open_file *file, void *to, uint32_t size);
host_reply file_write_bytes(dos_services *dos, dos_open_file *file, const void *from,
                            uint32_t size);

dos_error file_cut_here(dos_services *dos, dos_open_file *file);
dos_error file_set_stamp(dos_services *dos, dos_open_file *file, uint32_t stamp);
dos_error file_seek(dos_services *dos, dos_open_file *file, uint8_t origin, uint32_t distance);
host_entry file_describe(dos_services *dos, const dos_open_file *file);
bool file_has_input(dos_services *dos, const dos_open_file *file);

/* ---- handles.c ---- */

#define HANDLE_CLOSED 0xFFU

/* NULL unless the current process has it open. */
dos_open_file *handle_file(dos_services *dos, uint16_t handle);

/* Makes an existing handle lead to `slot`, and returns the old one. No reference is counted. */
uint8_t handle_exchange(dos_services *dos, uint16_t handle, uint8_t slot);

/* Gives a new process the first twenty handles of the current one. */
void handles_inherit(dos_services *dos, uint8_t table[PSP_HANDLES_SIZE]);

/* For moving to a table of `count` handles. */
void handles_copy(dos_services *dos, uint8_t *table, uint16_t count);
void handles_use_table(dos_services *dos, emu16_far table, uint16_t count);

void handles_close_all(dos_services *dos);

#endif
