/* SOUND, whose functions only make a sound. */

#include "os/win16/calls.h"

/* SOUND's functions return 0 for success. */
#define ONLY_SOUNDS serve_constant, .value = 0

const service sound_services[] = {{1, "OpenSound", ":w", serve_constant, .value = 1}, /* voices */
                                  {2, "CloseSound", ":-", ONLY_SOUNDS},
                                  {3, "SetVoiceQueueSize", "ww:w", ONLY_SOUNDS},
                                  {4, "SetVoiceNote", "wwww:w", ONLY_SOUNDS},
                                  {5, "SetVoiceAccent", "wwwww:w", ONLY_SOUNDS},
                                  {6, "SetVoiceEnvelope", "www:w", ONLY_SOUNDS},
                                  {7, "SetSoundNoise", "ww:w", ONLY_SOUNDS},
                                  {8, "SetVoiceSound", "wdw:w", ONLY_SOUNDS},
                                  {9, "StartSound", ":w", ONLY_SOUNDS},
                                  {10, "StopSound", ":w", ONLY_SOUNDS},
                                  {11, "WaitSoundState", "w:w", ONLY_SOUNDS},
                                  {12, "SyncAllVoices", ":w", ONLY_SOUNDS},
                                  {13, "CountVoiceNotes", "w:w", ONLY_SOUNDS},
                                  {16, "SetVoiceThreshold", "ww:w", ONLY_SOUNDS},
                                  {0}};
