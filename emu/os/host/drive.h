/* Requests on paths and files, carried out for real. */
#ifndef EMU16_DOS_DRIVE_H
#define EMU16_DOS_DRIVE_H

#include "base/array.h"
#include "os/host/sandbox.h"

/* A file in memory: the shell, or a copy of a program from outside so that it can read itself. */
typedef struct virtual_file {
    char path[PATH_SIZE];
    const void *bytes;
    size_t size;
    int descriptor; /* -1 until the bytes are first needed */
} virtual_file;

typedef struct drive {
    sandbox *box;
    bool local_time; /* file dates are in the host's time zone and not in UTC */
    uint64_t last_serial;
    struct {
        uint64_t serial; /* 0 while closed */
        int descriptor;
    } slots[HOST_FILE_SLOTS];
    ARRAY(virtual_file) virtual_files;
} drive;

void drive_release(drive *disk);

/*
 * Shows the bytes as a read-only file, for as long as no real file has that path. They are copied
 * now unless they are permanent. False, with errno set, if the host has no room for them.
 */
bool drive_add_virtual(drive *disk, const char *path, const void *bytes, size_t size,
                       bool is_permanent);

host_reply drive_perform(drive *disk, const host_request *request);
void drive_close_slot(drive *disk, unsigned slot);

/* These change nothing on the host, so a trial may use them. */
dos_error drive_look_up(const drive *disk, const char *path, host_entry *entry);
host_reply drive_long_name(const drive *disk, const char *path, char name[SPELLING_SIZE]);
dos_error drive_describe(const drive *disk, int descriptor, host_entry *entry);
int drive_open_to_read(const drive *disk, const char *path);       /* -1 on failure */
int drive_descriptor_of(const drive *disk, const host_file *file); /* -1 unless it is open */
host_reply drive_read(int descriptor, void *buffer, uint32_t size, uint32_t position);
uint32_t drive_stamp_now(const drive *disk);

#endif
