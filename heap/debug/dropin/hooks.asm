; Records for the C library's tables of initialisers (XI) and finalisers (YI). The first run from the
; lowest priority up, and the second from the highest down.
        extrn   heap16_dbg_end_start_up_:proc
        extrn   heap16_debug_shutdown_:proc

hook    macro   priority, routine
if @CodeSize
        db      1, priority
        dd      routine
else
        db      0, priority
        dw      routine, 0
endif
        endm

; For class_names_win16.c. A communal variable is 0 unless the library's windowing code is linked.
ifdef __WINDOWS__
        comm    near __ClassName:dword
endif

XIB     segment word public 'DATA'
XIB     ends
XI      segment word public 'DATA'
        public  _heap16_dbg_hooks
_heap16_dbg_hooks label byte
        hook    48, heap16_dbg_end_start_up_    ; after the library's own, before constructors
XI      ends
XIE     segment word public 'DATA'
XIE     ends

YIB     segment word public 'DATA'
YIB     ends
YI      segment word public 'DATA'
        hook    1, heap16_debug_shutdown_       ; after destructors and the library's own
YI      ends
YIE     segment word public 'DATA'
YIE     ends
DGROUP  group   XIB, XI, XIE, YIB, YI, YIE

        end
