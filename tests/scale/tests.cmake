target_compile_definitions(helper_code_scale PRIVATE "IS_SANITIZED=$<BOOL:${EMU16_SANITIZE}>")
foreach(name growth threads)
    add_dependencies(test_scale_${name} images_machine)
endforeach()
