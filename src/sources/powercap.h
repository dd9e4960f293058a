/* RAPL's zones in /sys/class/powercap. */
#pragma once

#include <stdbool.h>

#define POWERCAP_FOLDER "/sys/class/powercap"

struct powercap_zone {
    const char *domain; /* package, dram, core, uncore or psys */
    int package;        /* -1 for psys */
};

/* False if the entry of POWERCAP_FOLDER is not a RAPL zone. */
bool powercap_identify(struct powercap_zone *zone, const char *folder);
