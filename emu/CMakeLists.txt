file(GLOB library_sources CONFIGURE_DEPENDS *.c */*.c */*/*.c */*/*/*.c)
list(FILTER library_sources EXCLUDE REGEX "/cli/[^/]*$")
file(GLOB command_sources CONFIGURE_DEPENDS cli/*.c)

set(plumbing PkgConfig::EMU16_JANSSON PkgConfig::EMU16_LIBEDIT ${CMAKE_DL_LIBS} m)
set(dependencies PkgConfig::EMU16_UNICORN PkgConfig::EMU16_CAPSTONE ${plumbing})

add_library(emu16_objects OBJECT ${library_sources})
set_target_properties(emu16_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(emu16_objects PRIVATE -fno-semantic-interposition)
target_link_libraries(emu16_objects PRIVATE ${dependencies})

file(GLOB page_files CONFIGURE_DEPENDS report/page/*)
set_source_files_properties(report/page.c PROPERTIES OBJECT_DEPENDS "${page_files}")

string(COMPARE NOTEQUAL "${EMU16_SANITIZE}" "" is_sanitized)
set_source_files_properties(machine/machine.c PROPERTIES
    COMPILE_DEFINITIONS "EMU16_IS_SANITIZED=${is_sanitized}")

# The prompt loads libedit by this name. Linking to it as well puts its folder on the search path.
list(GET EMU16_LIBEDIT_LINK_LIBRARIES 0 libedit)
file(REAL_PATH "${libedit}" libedit)
string(REGEX REPLACE "^.*/([^/]*\\.so\\.[0-9]+)[^/]*$" "\\1" libedit "${libedit}")
set_source_files_properties(debug/prompt.c PROPERTIES
    COMPILE_DEFINITIONS "EMU16_LIBEDIT_SONAME=\"${libedit}\"")

# Apart from the rest, so that the rest compiles without waiting for the 16-bit code.
include(cmake/Bundle.cmake)
add_library(emu16_bundle OBJECT "${CMAKE_CURRENT_BINARY_DIR}/bundle_table.c")
set_target_properties(emu16_bundle PROPERTIES POSITION_INDEPENDENT_CODE ON)
bundle_images(emu16_bundle)

set(objects $<TARGET_OBJECTS:emu16_objects> $<TARGET_OBJECTS:emu16_bundle>)

# What users link. It exports only emu16_* names, so that no internal name collides with theirs.
add_library(emu16 SHARED ${objects})
add_library(emu16::emu16 ALIAS emu16)
target_include_directories(emu16 INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(emu16 PRIVATE ${dependencies})
target_link_options(emu16 PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
# An installation gets the libraries that this one needs, and must have libedit among them.
target_link_options(emu16 PRIVATE LINKER:--no-as-needed)
set_target_properties(emu16 PROPERTIES
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}"
    LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")

# The same code with every name visible, for the tests. None is exported from them, where it
# would take the place of a name of Unicorn's.
add_library(emu16_internal STATIC ${objects})
target_link_libraries(emu16_internal PUBLIC ${dependencies})
target_link_options(emu16_internal INTERFACE "LINKER:--exclude-libs,libemu16_internal.a")

include(cmake/Engines.cmake)
add_executable(emu16_command ${command_sources} ${objects})
add_executable(emu16::command ALIAS emu16_command)
target_link_libraries(emu16_command PRIVATE ${engines} ${plumbing} -pthread)
set_target_properties(emu16_command PROPERTIES
    EXCLUDE_FROM_ALL OFF
    OUTPUT_NAME emu16
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
