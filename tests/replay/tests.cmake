# One test for each recording of a heap that we reproduce address for address.
set(folder "${PROJECT_SOURCE_DIR}/fixtures/recordings")
file(GLOB recordings CONFIGURE_DEPENDS RELATIVE "${folder}"
    "${folder}/bc*/*.rec" "${folder}/msc*/*.rec" "${folder}/tp*/*.rec")
list(TRANSFORM recordings REPLACE "\\.rec$" "")
foreach(recording IN LISTS recordings)
    add_test(NAME recording/${recording} COMMAND test_replay_recordings ${recording})
endforeach()
