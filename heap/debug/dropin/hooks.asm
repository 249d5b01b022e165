; Has the C library call heap16_debug_shutdown. It runs the records that lie between YIB and YIE,
; the lowest priority last: by then destructors have run and the library has freed its own blocks.
        extrn   heap16_debug_shutdown_:proc

YIB     segment word public 'DATA'
YIB     ends
YI      segment word public 'DATA'
        public  _heap16_dbg_at_exit
_heap16_dbg_at_exit label byte
if @CodeSize
        db      1, 1                    ; a far routine, and its priority
        dd      heap16_debug_shutdown_
else
        db      0, 1
        dw      heap16_debug_shutdown_, 0
endif
YI      ends
YIE     segment word public 'DATA'
YIE     ends
DGROUP  group   YIB, YI, YIE

        end
