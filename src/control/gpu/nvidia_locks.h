/* NVML cannot say whether clocks are locked, so each lock that we make is noted in a file until it is lifted.
 */
#pragma once

#include "control/gpu/maker.h"

/* In MHz, or GPU_AUTO. */
long nvidia_lock_recall(const char *id, enum gpu_knob knob);
int nvidia_lock_note(const char *id, enum gpu_knob knob, long megahertz);
