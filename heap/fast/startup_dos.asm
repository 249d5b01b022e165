; Has the start-up code call heap16_os_data_reserve. It runs the records that lie between XIB and XIE.
        extrn   heap16_os_data_reserve_:proc

XIB     segment word public 'DATA'
XIB     ends
XI      segment word public 'DATA'
        public  _heap16_reserve_at_start
_heap16_reserve_at_start label byte
if @CodeSize
        db      1, 32                   ; a far routine, with the library's priority
        dd      heap16_os_data_reserve_
else
        db      0, 32
        dw      heap16_os_data_reserve_, 0
endif
XI      ends
XIE     segment word public 'DATA'
XIE     ends
DGROUP  group   XIB, XI, XIE

        end
