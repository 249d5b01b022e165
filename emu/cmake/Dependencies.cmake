# Finds the libraries through pkg-config, each as the target PkgConfig::EMU16_<NAME>.

# A project that fetches emu16 runs none of its scripts, so their first step is taken here.
option(EMU16_FETCH_DEPENDENCIES "As a subproject, install missing libraries from conda-forge" ON)
if(EMU16_FETCH_DEPENDENCIES AND NOT PROJECT_IS_TOP_LEVEL)
    set(fetched "${PROJECT_BINARY_DIR}/deps")
    list(TRANSFORM CMAKE_PREFIX_PATH APPEND /lib/pkgconfig OUTPUT_VARIABLE search_path)
    string(JOIN : search_path $ENV{PKG_CONFIG_PATH} ${search_path})
    execute_process(
        COMMAND "${CMAKE_COMMAND}" -E env "EMU16_DEPS=${fetched}" "CC=${CMAKE_C_COMPILER}"
            "PKG_CONFIG_PATH=${search_path}" bash -c [[source "$0" && install_missing]]
            "${PROJECT_SOURCE_DIR}/scripts/common.sh"
        COMMAND_ERROR_IS_FATAL ANY)
    list(PREPEND CMAKE_PREFIX_PATH "${fetched}")
    set_property(GLOBAL PROPERTY EMU16_FETCHED_PREFIX "${fetched}")
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(EMU16_UNICORN REQUIRED IMPORTED_TARGET unicorn)
pkg_check_modules(EMU16_CAPSTONE REQUIRED IMPORTED_TARGET capstone)
pkg_check_modules(EMU16_JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(EMU16_LIBEDIT REQUIRED IMPORTED_TARGET libedit)
if(EMU16_BUILD_TESTS)
    pkg_check_modules(EMU16_CMOCKA REQUIRED IMPORTED_TARGET cmocka)
endif()

# Unicorn 2.1.2's pkg-config file says 2.1.1, so the version comes from the header.
find_file(unicorn_header unicorn/unicorn.h HINTS ${EMU16_UNICORN_INCLUDE_DIRS} NO_CACHE REQUIRED)
file(STRINGS "${unicorn_header}" unicorn_version REGEX "^#define UC_API_(MAJOR|MINOR|PATCH) ")
list(TRANSFORM unicorn_version REPLACE "^.* " "")
list(JOIN unicorn_version . unicorn_version)
if(unicorn_version VERSION_LESS 2.1.2)
    message(FATAL_ERROR "emu16 needs Unicorn 2.1.2 or later, but ${unicorn_header} is from "
        "${unicorn_version}. Put a newer one on PKG_CONFIG_PATH, or build with scripts/test.")
endif()
