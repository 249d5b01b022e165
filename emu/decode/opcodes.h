/* The x86 opcodes and prefixes that code looks for or writes, in order of value. */
#ifndef EMU16_OPCODES_H
#define EMU16_OPCODES_H

#define PREFIX_DS 0x3E
#define PREFIX_OPERAND_SIZE 0x66
#define PREFIX_ADDRESS_SIZE 0x67
#define PREFIX_LOCK 0xF0
#define PREFIX_REPNE 0xF2
#define PREFIX_REPE 0xF3

#define OPCODE_ESCAPE 0x0F
#define OPCODE_POP_SS 0x17
#define OPCODE_INC_BP 0x45
#define OPCODE_DEC_SP 0x4C
#define OPCODE_DEC_BP 0x4D
#define OPCODE_PUSH_CX 0x51 /* and DX is next */
#define OPCODE_PUSH_BX 0x53
#define OPCODE_PUSH_BP 0x55
#define OPCODE_PUSH_SI 0x56
#define OPCODE_PUSH_DI 0x57
#define OPCODE_PUSHA 0x60
#define OPCODE_POPA 0x61
#define OPCODE_JCC 0x70 /* plus the condition */
#define OPCODE_STORE_BYTE 0x88
#define OPCODE_STORE_WORD 0x89
#define OPCODE_STORE_SEGMENT 0x8C
#define OPCODE_LOAD_SEGMENT 0x8E
#define OPCODE_NOP 0x90
#define OPCODE_CBW 0x98
#define OPCODE_CWD 0x99
#define OPCODE_CALL_FAR 0x9A
#define OPCODE_PUSHF 0x9C
#define OPCODE_CPUID 0xA2 /* after OPCODE_ESCAPE */
#define OPCODE_MOVS 0xA4  /* a string instruction's word form is its byte form plus 1 */
#define OPCODE_CMPS 0xA6
#define OPCODE_CMPSW 0xA7
#define OPCODE_STOS 0xAA
#define OPCODE_LODS 0xAC
#define OPCODE_SCAS 0xAE
#define OPCODE_SCASW 0xAF
#define OPCODE_MOV_AX 0xB8 /* a constant; plus its number for another register */
#define OPCODE_RET_N 0xC2
#define OPCODE_RET 0xC3
#define OPCODE_LES 0xC4
#define OPCODE_LDS 0xC5
#define OPCODE_STORE_WORD_CONSTANT 0xC7
#define OPCODE_ENTER 0xC8
#define OPCODE_RETF_N 0xCA
#define OPCODE_RETF 0xCB
#define OPCODE_BREAKPOINT 0xCC
#define OPCODE_INT 0xCD
#define OPCODE_INTO 0xCE
#define OPCODE_IRET 0xCF
#define OPCODE_SHIFT_WORD_BY_ONE 0xD1
#define OPCODE_XLAT 0xD7
#define OPCODE_X87 0xD8 /* and the seven after it */
#define OPCODE_X87_EXTENDED 0xDB
#define OPCODE_X87_DOUBLE 0xDD
#define OPCODE_LOOPNE 0xE0 /* and LOOPE is next */
#define OPCODE_LOOP 0xE2
#define OPCODE_CALL 0xE8
#define OPCODE_JMP 0xE9
#define OPCODE_JMP_FAR 0xEA
#define OPCODE_JMP_SHORT 0xEB
#define OPCODE_HLT 0xF4
#define OPCODE_BYTE_GROUP_3 0xF6 /* TEST, NOT, NEG, MUL and DIV, told apart by the next byte */
#define OPCODE_GROUP_3 0xF7

#define INT_SIZE 2

#endif
