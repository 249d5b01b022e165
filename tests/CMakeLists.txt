# The folders mirror those of emu. Each <folder>/test_<name>.c is the ctest test <folder>/<name>
# and the target test_<folder>_<name>, with _ for each slash. The other C files of a folder are
# linked into its tests.

find_package(Threads REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
list(FILTER support_sources EXCLUDE REGEX "/test_[^/]*$")
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC emu16_internal PkgConfig::EMU16_CMOCKA Threads::Threads)
target_compile_definitions(test_support PUBLIC
    "SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\""
    "BUILD_DIR=\"${PROJECT_BINARY_DIR}\""
    "FIXTURES_DIR=\"${PROJECT_SOURCE_DIR}/fixtures\""
    "IMAGES_DIR=\"${PROJECT_BINARY_DIR}/images\""
    "EMU16_COMMAND=\"${PROJECT_BINARY_DIR}/emu16\""
    "CMAKE_COMMAND=\"${CMAKE_COMMAND}\""
    "CMAKE_GENERATOR=\"${CMAKE_GENERATOR}\""
    "HAVE_WATCOM=$<BOOL:${EMU16_WATCOM_FOUND}>")

file(GLOB test_sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
    */test_*.c os/*/test_*.c heaps/*/test_*.c)
foreach(source IN LISTS test_sources)
    string(REGEX MATCH "^(.*)/test_(.*)\\.c$" matched "${source}")
    set(folder ${CMAKE_MATCH_1})
    set(name ${CMAKE_MATCH_2})
    string(REPLACE / _ area ${folder})
    set(target test_${area}_${name})

    if(NOT TARGET tests_${area})
        add_custom_target(tests_${area})
        add_library(helpers_${area} INTERFACE)
        file(GLOB helpers CONFIGURE_DEPENDS ${folder}/*.c)
        list(FILTER helpers EXCLUDE REGEX "/(test_[^/]*|support/[^/]*)$")
        if(helpers)
            add_library(helper_code_${area} STATIC ${helpers})
            target_link_libraries(helper_code_${area} PRIVATE test_support)
            target_link_libraries(helpers_${area} INTERFACE helper_code_${area})
        endif()
    endif()

    add_executable(${target} ${source})
    target_link_libraries(${target} PRIVATE helpers_${area} test_support)
    add_dependencies(tests_${area} ${target})
    add_dependencies(${target} images emu16_command)

    if(name MATCHES "^optional_(.*)$")
        add_test(NAME ${folder}/${name} COMMAND ${target} CONFIGURATIONS optional)
        set_tests_properties(${folder}/${name} PROPERTIES LABELS ${CMAKE_MATCH_1})
    else()
        add_test(NAME ${folder}/${name} COMMAND ${target})
    endif()
    set_tests_properties(${folder}/${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
endforeach()

# A folder's tests.cmake adds other tests. Those with CONFIGURATIONS optional need `ctest -C optional`.
file(GLOB other_tests CONFIGURE_DEPENDS */tests.cmake)
foreach(file IN LISTS other_tests)
    include("${file}")
endforeach()
