# As in Open Watcom's library, the stack need not be in DGROUP. See heap16_os_enter.
set(options -os -zdp -zu)
