/* KERNEL's memory calls, in the plain integer types that the heaps use. */
#ifndef HEAP16_OS_KERNEL_H
#define HEAP16_OS_KERNEL_H

#include "os/os.h"

#define KERNEL_MOVEABLE 0x0002U

uint16_t __far __pascal GlobalAlloc(uint16_t flags, uint32_t bytes);
uint16_t __far __pascal GlobalReAlloc(uint16_t handle, uint32_t bytes, uint16_t flags);
uint16_t __far __pascal GlobalFree(uint16_t handle);
uint32_t __far __pascal GlobalLock(uint16_t handle);
uint16_t __far __pascal GlobalUnlock(uint16_t handle);
uint32_t __far __pascal GlobalSize(uint16_t handle);
uint32_t __far __pascal GlobalHandle(uint16_t selector);
uint32_t __far __pascal GlobalCompact(uint32_t bytes);

uint16_t __far __pascal LocalAlloc(uint16_t flags, uint16_t bytes);
uint16_t __far __pascal LocalReAlloc(uint16_t handle, uint16_t bytes, uint16_t flags);
uint16_t __far __pascal LocalFree(uint16_t handle);

#define kernel_handle_of(selector) ((uint16_t)GlobalHandle(selector))
#define kernel_lock(handle) ((uint16_t)(GlobalLock(handle) >> 16))

#endif
