#[[
Declares the project's own 16-bit programs. The caller sets `images_target` to a target that is to
build them, and for guest_image, `committed_folder` to the folder of their committed copies.

guest_image(<family> FOR <system>-<model>... SOURCES <file>...
    [HEAP16]       links heap16
    [HEAP16D]      links heap16 with the debug heap as its malloc
    [FOREIGN <library>]  is built as another compiler would, with that library of heap16's
    [STOCK]        uses Open Watcom's C library, so exists only where that is installed
    [NO_STARTUP]   the sources hold the entry point
    [NAME <name>]  names the one image outright, as a DLL's eight-letter file name needs
    [arguments of emu16_add_program])

replay_image(<family> <arguments of guest_image>)
    The program that `emu16 replay` runs for a heap. It is built into the emu16 library, and
    committed in the folder `images` beside its declaration.

Each variant is the target <family>-<system>-<model>, and a program and a map of that name in
build/images. Without Open Watcom they are copies of the committed ones.
#]]

set(images_dir "${PROJECT_BINARY_DIR}/images")
set(runtime_dir "${CMAKE_CURRENT_LIST_DIR}")
set(guest_includes "${runtime_dir}" "${PROJECT_SOURCE_DIR}/heap" "${PROJECT_SOURCE_DIR}/heap/include")
file(MAKE_DIRECTORY "${images_dir}")

# Links the image in this folder of the build, and copies it with a map free of dates and paths.
function(build_image target file system model)
    set(arguments ${image_UNPARSED_ARGUMENTS})
    if(image_HEAP16)
        list(APPEND arguments LIBRARIES heap16-${system}-${model})
    elseif(image_HEAP16D)
        list(APPEND arguments LIBRARIES heap16d-${system}-${model})
    elseif(image_FOREIGN)
        list(APPEND arguments LIBRARIES ${image_FOREIGN} DEFINES HEAP16_FOREIGN)
    endif()
    if(image_STOCK)
        list(APPEND image_SOURCES "${runtime_dir}/console.c")
    else()
        list(APPEND arguments FREESTANDING LIBRARIES runtime-${system}-${model})
        if(system STREQUAL "win16")
            get_target_property(stub_file runtime-stub EMU16_FILE)
            list(APPEND arguments DEPENDS runtime-stub "${runtime_dir}/imports.lnk" "${stub_file}"
                LINK "option stub='${stub_file}'" "@'${runtime_dir}/imports.lnk'")
        endif()
        if(NOT image_NO_STARTUP)
            cmake_path(GET file EXTENSION LAST_ONLY extension)
            string(SUBSTRING ${extension} 1 -1 extension)
            list(PREPEND image_SOURCES "${runtime_dir}/start_${system}_${extension}.asm")
            list(APPEND arguments LINK "option dosseg")
            if(image_DLL AND NOT image_EXPORTS MATCHES "WEP")
                list(APPEND arguments EXPORTS "WEP resident")
            endif()
        endif()
    endif()

    cmake_path(GET file STEM LAST_ONLY stem)
    emu16_add_program(${target}-linked ${arguments} SYSTEM ${system} MODEL ${model}
        SOURCES ${image_SOURCES} INCLUDES ${guest_includes} OUTPUT_NAME ${stem} EXCLUDE_FROM_ALL)
    add_custom_command(OUTPUT "${images_dir}/${file}" "${images_dir}/${stem}.map"
        COMMAND "${CMAKE_COMMAND}" -DFILE=${file} "-DTO=${images_dir}"
            "-DSOURCE_DIR=${PROJECT_SOURCE_DIR}" "-DBUILD_DIR=${PROJECT_BINARY_DIR}"
            -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/copy_image.cmake"
        DEPENDS ${target}-linked "${CMAKE_CURRENT_BINARY_DIR}/${file}"
            "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/copy_image.cmake"
        COMMENT "Copying ${file}"
        VERBATIM)
endfunction()

function(take_committed_image file)
    set(committed_dir "${PROJECT_SOURCE_DIR}/${committed_folder}")
    list(TRANSFORM ARGV PREPEND "${images_dir}/" OUTPUT_VARIABLE copies)
    list(TRANSFORM ARGV PREPEND "${committed_dir}/" OUTPUT_VARIABLE originals)
    add_custom_command(OUTPUT ${copies}
        COMMAND "${CMAKE_COMMAND}" -E copy ${ARGV} "${images_dir}"
        DEPENDS ${originals}
        WORKING_DIRECTORY "${committed_dir}"
        COMMENT "Copying the committed ${file}"
        VERBATIM)
endfunction()

function(guest_image family)
    cmake_parse_arguments(PARSE_ARGV 1 image "HEAP16;HEAP16D;STOCK;NO_STARTUP;COM;DLL"
        "NAME;FOREIGN"
        "FOR;SOURCES;DEFINES;INCLUDES;OPTIONS;LIBRARIES;KEEP;EXPORTS;IMPORTS;LINK;STACK;LOCAL_HEAP")
    foreach(list DEFINES INCLUDES OPTIONS KEEP EXPORTS IMPORTS LINK STACK LOCAL_HEAP)
        if(DEFINED image_${list})
            list(APPEND image_UNPARSED_ARGUMENTS ${list} ${image_${list}})
        endif()
    endforeach()
    if(DEFINED image_LIBRARIES)
        list(TRANSFORM image_LIBRARIES APPEND -linked)
        list(APPEND image_UNPARSED_ARGUMENTS LIBRARIES ${image_LIBRARIES})
    endif()
    set(extension exe)
    foreach(format COM DLL)
        if(image_${format})
            list(APPEND image_UNPARSED_ARGUMENTS ${format})
            string(TOLOWER ${format} extension)
        endif()
    endforeach()
    if(image_STOCK AND NOT EMU16_WATCOM_FOUND)
        return()
    endif()

    foreach(variant IN LISTS image_FOR)
        string(REPLACE - ";" system_and_model ${variant})
        set(name ${family}-${variant})
        if(DEFINED image_NAME)
            set(name ${image_NAME})
        endif()
        set(file ${name}.${extension})
        if(EMU16_WATCOM_FOUND)
            build_image(${name} ${file} ${system_and_model})
        else()
            take_committed_image(${file} ${name}.map)
        endif()
        add_custom_target(${name} DEPENDS "${images_dir}/${file}" "${images_dir}/${name}.map")
        add_dependencies(${images_target} ${name})
        if(NOT image_STOCK)
            set_property(GLOBAL APPEND PROPERTY EMU16_COMMITTED_FILES
                ${committed_folder}/${file} ${committed_folder}/${name}.map)
        endif()
        if(is_bundled)
            set_property(GLOBAL APPEND PROPERTY EMU16_BUNDLED_FILES ${file})
        endif()
    endforeach()
endfunction()

function(replay_image family)
    set(is_bundled TRUE)
    cmake_path(RELATIVE_PATH CMAKE_CURRENT_SOURCE_DIR BASE_DIRECTORY "${PROJECT_SOURCE_DIR}"
        OUTPUT_VARIABLE folder)
    set(committed_folder "${folder}/images")
    guest_image(${ARGV})
endfunction()
