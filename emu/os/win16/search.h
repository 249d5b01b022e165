/* Where KERNEL looks for a file that is named without a folder. */
#ifndef EMU16_WIN16_SEARCH_H
#define EMU16_WIN16_SEARCH_H

#include "os/host/errors.h"
#include "os/host/names.h"
#include "os/services/services.h"
#include "os/win16/calls.h"
#include "os/win16/loader.h"

#define SEARCH_PATH_SIZE 260U
#define WINDOWS_FOLDER "C:\\WINDOWS"
#define SYSTEM_FOLDER WINDOWS_FOLDER "\\SYSTEM"

/* Start with `name` and, if a module other than the program asks, `requester`. */
typedef struct file_search {
    const char *name;
    const win16_module *requester;
    /* The place to try. If it is beside a module, `neighbour` is that module. */
    char path[SEARCH_PATH_SIZE];
    const win16_module *neighbour;
    unsigned step;
    const char *rest_of_path_variable;
} file_search;

/* The value of the environment string that starts with `name`, such as "PATH="; or "". */
const char *search_variable(const kernel *k, const char *name);

/*
 * Gives each place in turn: the name as it is, the Windows folder, the system folder, beside the
 * requester, beside the program, and the folders of PATH. False after the last.
 */
bool search_next_place(const kernel *k, file_search *search);

/* True if one of those places has the file. A name that has a folder is tried only as it is. */
bool search_find_file(kernel_call *call, const char *name, dos_name *found);

/* The same, and reads the file. Release it whatever the outcome. */
bool search_read_file(kernel_call *call, const char *name, dos_file *file);

#endif
