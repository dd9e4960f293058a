/* A GPU's knobs as text for the journal: nvidia/UUID/power-limit, amd/0000:03:00.0/fan. */
#pragma once

#include "control/gpu/maker.h"

extern const struct knob_driver knob_driver_gpu;

struct gpu_place {
    const struct gpu_maker *maker;
    char id[96];
    enum gpu_knob knob;
};

bool gpu_knob_locate(const char *address, struct gpu_place *place);
const char *gpu_knob_name(enum gpu_knob knob);
void gpu_knob_address(char address[KNOB_ADDRESS_MAX], const struct gpu_maker *maker, const char *id,
                      enum gpu_knob knob);
void gpu_knob_format(char text[KNOB_VALUE_MAX], enum gpu_knob knob, long value);
int gpu_knob_parse(const char *text, enum gpu_knob knob, long *value);
