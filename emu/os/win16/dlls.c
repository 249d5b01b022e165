/* The tables of functions that make up each of Windows' own modules. */
#include "os/win16/calls.h"

extern const service atom_services[], profile_services[], resource_services[], system_services[],
    user_atom_services[], user_bitmap_services[], user_character_services[],
    user_palette_services[], user_resource_services[], user_system_services[], bitmap_services[],
    dc_services[], drawing_services[], font_services[], mapping_services[], metafile_services[],
    region_services[], tool_services[], keyboard_character_services[], sound_services[],
    multimedia_services[], toolhelp_services[], version_services[];

static const service_group kernel_groups[] = {{"KERNEL", global_services},
                                              {"KERNEL", local_services},
                                              {"KERNEL", selector_services},
                                              {"KERNEL", pointer_services},
                                              {"KERNEL", task_services},
                                              {"KERNEL", library_services},
                                              {"KERNEL", file_services},
                                              {"KERNEL", string_services},
                                              {"KERNEL", atom_services},
                                              {"KERNEL", profile_services},
                                              {"KERNEL", resource_services},
                                              {"KERNEL", system_services},
                                              {0}};

static const service_group gdi_groups[] = {
    {"GDI", bitmap_services}, {"GDI", dc_services},      {"GDI", drawing_services},
    {"GDI", font_services},   {"GDI", mapping_services}, {"GDI", metafile_services},
    {"GDI", region_services}, {"GDI", tool_services},    {0}};

/* USER's functions that need no window, and the smaller modules. */
static const service_group other_groups[] = {{"USER", user_atom_services},
                                             {"USER", user_bitmap_services},
                                             {"USER", user_character_services},
                                             {"USER", user_palette_services},
                                             {"USER", user_resource_services},
                                             {"USER", user_system_services},
                                             {"KEYBOARD", keyboard_character_services},
                                             {"TOOLHELP", toolhelp_services},
                                             {"VER", version_services},
                                             {"SOUND", sound_services},
                                             {"MMSYSTEM", multimedia_services},
                                             {0}};

const service_group *const service_groups[] = {kernel_groups, user_groups, gdi_groups, other_groups,
                                               NULL};
