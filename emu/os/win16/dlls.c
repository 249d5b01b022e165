/* The tables of functions that make up each of Windows' own modules. */
#include "os/win16/calls.h"

static const service_group kernel_groups[] = {
    {"KERNEL", global_services},  {"KERNEL", local_services},  {"KERNEL", selector_services},
    {"KERNEL", pointer_services}, {"KERNEL", task_services},   {"KERNEL", library_services},
    {"KERNEL", file_services},    {"KERNEL", string_services}, {0}};

const service_group *const service_groups[] = {kernel_groups, user_groups, NULL};
