# As in Open Watcom's library, the stack need not be in DGROUP. See heap16_os_enter.
set(options -os -zdp -zu)
if(model MATCHES "[mlh]")
    list(APPEND options -nt=HEAP16_TEXT)
endif()
