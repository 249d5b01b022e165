string(COMPARE NOTEQUAL "${EMU16_SANITIZE}" "" is_sanitized)
target_compile_definitions(helper_code_scale PRIVATE "IS_SANITIZED=${is_sanitized}")
