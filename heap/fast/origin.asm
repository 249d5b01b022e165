; What every program with a far arena needs, and C cannot declare.

; heap16_origin is offset 0 of whichever segment DS holds.
        public  _heap16_origin
_heap16_origin equ 0

; Communal variables are 0 unless an object that is linked for some other reason defines them.
ifndef HEAP16_FOREIGN
        comm    near _heap16_far_hook_is_default:byte
        comm    near _heap16_near_hook_is_default:byte
        comm    near _heap16_give_back_pool:word

; A DOS program with far data soon has a segment above DGROUP, which then cannot grow. So its
; start-up code, which runs the records between XIB and XIE, reserves DGROUP's room first.
ifdef __DOS__
if @DataSize
        extrn   heap16_os_data_reserve_:proc

XIB     segment word public 'DATA'
XIB     ends
XI      segment word public 'DATA'
if @CodeSize
        db      1, 32                   ; a far routine, with the C library's priority
        dd      heap16_os_data_reserve_
else
        db      0, 32
        dw      heap16_os_data_reserve_, 0
endif
XI      ends
XIE     segment word public 'DATA'
XIE     ends
DGROUP  group   XIB, XI, XIE
endif
endif
endif

        end
