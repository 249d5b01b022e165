# The installed tree and its archive. Every path in the tree is relative, so it can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/emu16")
set(private_dir "${CMAKE_INSTALL_LIBDIR}/emu16")
# Not under include/: a 16-bit compiler that searched /usr/include would find the host's stdio.h.
set(heap16_dir "${CMAKE_INSTALL_LIBDIR}/heap16")
set(system_folders "^(/usr)?/lib(32|64)?/")
set(generated "${PROJECT_BINARY_DIR}/install")

function(relative_path variable from to)
    cmake_path(RELATIVE_PATH to BASE_DIRECTORY "${from}" OUTPUT_VARIABLE path)
    set(${variable} "${path}" PARENT_SCOPE)
endfunction()

# Gives an installed target its search path for libraries. CMake's own way pads the built file's
# path with empty entries. Those mean the current folder, where a guest could have left its own
# "libc.so.6". So the room is kept here by an entry that leads nowhere.
function(install_search_path target folder path)
    set(built_path ${EMU16_UNICORN_LINK_LIBRARIES} ${EMU16_CAPSTONE_LINK_LIBRARIES}
        ${EMU16_JANSSON_LINK_LIBRARIES} ${EMU16_LIBEDIT_LINK_LIBRARIES})
    list(FILTER built_path INCLUDE REGEX "^/")
    list(FILTER built_path EXCLUDE REGEX "${system_folders}")
    list(TRANSFORM built_path REPLACE "/[^/]*$" "")
    list(REMOVE_DUPLICATES built_path)
    list(APPEND built_path "/dev/null/${path}")
    set_target_properties(${target} PROPERTIES
        BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "${built_path}")
    if(NOT CMAKE_SKIP_RPATH AND NOT CMAKE_SKIP_INSTALL_RPATH)
        install(CODE "
            set(file [[${folder}/$<TARGET_FILE_NAME:${target}>]])
            get_filename_component(prefix \"\${CMAKE_INSTALL_PREFIX}/\" ABSOLUTE)
            cmake_path(ABSOLUTE_PATH file BASE_DIRECTORY \"\${prefix}\")
            file(RPATH_SET FILE \"\$ENV{DESTDIR}\${file}\" NEW_RPATH [[${path}]])")
    endif()
endfunction()

# The command and the library, with the libraries that they need and the system does not supply.
set_target_properties(emu16_command PROPERTIES EXPORT_NAME command)
install(TARGETS emu16 emu16_command EXPORT emu16Targets RUNTIME_DEPENDENCY_SET emu16_libraries
    INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
relative_path(bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
install_search_path(emu16 "${CMAKE_INSTALL_LIBDIR}" "$ORIGIN/emu16")
install_search_path(emu16_command "${CMAKE_INSTALL_BINDIR}" "$ORIGIN/${bin_to_lib}/emu16")
install(RUNTIME_DEPENDENCY_SET emu16_libraries
    PRE_EXCLUDE_REGEXES "^(ld-linux.*|lib(c|m|dl|rt|pthread))\\.so"
    POST_EXCLUDE_REGEXES "${system_folders}"
    LIBRARY DESTINATION "${private_dir}")
install(DIRECTORY emu/include/emu16 TYPE INCLUDE)

# So too cmocka, which users' tests need.
if(EMU16_CMOCKA_FOUND AND NOT EMU16_CMOCKA_LINK_LIBRARIES MATCHES "${system_folders}")
    file(GLOB cmocka_headers "${EMU16_CMOCKA_INCLUDEDIR}/cmocka*.h")
    file(GLOB cmocka_libraries "${EMU16_CMOCKA_LIBDIR}/libcmocka.so*")
    install(FILES ${cmocka_headers} DESTINATION "${private_dir}/include")
    install(PROGRAMS ${cmocka_libraries} DESTINATION "${private_dir}")
    configure_file(emu/cmake/cmocka.pc.in "${generated}/cmocka.pc" @ONLY)
    install(FILES "${generated}/cmocka.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
    set(has_own_cmocka ON)
endif()

# The licences of all those, and of the archives that may be linked into the command.
set(licensed "${EMU16_UNICORN_LINK_LIBRARIES}" "${EMU16_CAPSTONE_LINK_LIBRARIES}"
    "${EMU16_JANSSON_LINK_LIBRARIES}" "${EMU16_LIBEDIT_LINK_LIBRARIES}")
if(has_own_cmocka)
    list(APPEND licensed "${EMU16_CMOCKA_LINK_LIBRARIES}")
endif()
install(CODE "
    include([[${CMAKE_CURRENT_LIST_DIR}/Licenses.cmake]])
    install_licenses([[${CMAKE_INSTALL_DOCDIR}/licenses]] [[${private_dir}]] [[${licensed}]])")

install(DIRECTORY "${PROJECT_BINARY_DIR}/heap16/include" DESTINATION "${heap16_dir}")
if(EMU16_WATCOM_FOUND)
    install(DIRECTORY "${PROJECT_BINARY_DIR}/heap16/" DESTINATION "${heap16_dir}"
        FILES_MATCHING PATTERN "*.lib")
endif()

configure_package_config_file(emu/cmake/emu16Config.cmake.in "${generated}/emu16Config.cmake"
    INSTALL_DESTINATION "${package_dir}" PATH_VARS heap16_dir private_dir NO_SET_AND_CHECK_MACRO)
# Source that follows an earlier release's manual still builds, so a request for one is met.
write_basic_package_version_file("${generated}/emu16ConfigVersion.cmake"
    COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(EXPORT emu16Targets NAMESPACE emu16:: DESTINATION "${package_dir}")
install(FILES "${generated}/emu16Config.cmake" "${generated}/emu16ConfigVersion.cmake"
    emu/cmake/Emu16Link.cmake emu/cmake/Emu16Testing.cmake emu/cmake/Emu16Watcom.cmake
    DESTINATION "${package_dir}")

relative_path(pkgconfig_to_prefix "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
relative_path(prefix_to_include "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(emu/cmake/emu16.pc.in "${generated}/emu16.pc" @ONLY)
install(FILES "${generated}/emu16.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

# Installs what `emu16 generate <kind>` prints.
function(install_generated kind name destination)
    set(file "${generated}/${name}")
    add_custom_command(OUTPUT "${file}"
        COMMAND emu16_command generate ${kind} > "${file}"
        DEPENDS emu16_command
        COMMENT "Generating ${name}"
        VERBATIM)
    add_custom_target(emu16_${kind} ALL DEPENDS "${file}")
    install(FILES "${file}" DESTINATION "${destination}")
endfunction()

install_generated(man emu16.1 "${CMAKE_INSTALL_MANDIR}/man1")
install_generated(bash emu16 "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
install_generated(zsh _emu16 "${CMAKE_INSTALL_DATADIR}/zsh/site-functions")
install_generated(fish emu16.fish "${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d")

install(DIRECTORY docs TYPE DOC)
# The two files that the walk-through links to.
foreach(folder fixtures/guest/walkthrough tests/debug/walkthrough)
    install(DIRECTORY ${folder}/ DESTINATION "${CMAKE_INSTALL_DOCDIR}/${folder}" FILES_MATCHING PATTERN *.c)
endforeach()
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC OPTIONAL)

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR TGZ)
    set(CPACK_PACKAGE_FILE_NAME "emu16-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
    set(CPACK_STRIP_FILES ON)
    set(CPACK_VERBATIM_VARIABLES ON)
    include(CPack)
endif()
