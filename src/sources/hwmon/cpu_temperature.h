/* Which sensors are a CPU's, and whose. */
#pragma once

#include "sources/hwmon/scan.h"

/* Adds temperature.package.P and temperature.core.N, and marks their inputs. Needs the chips and the zones.
 */
void add_cpu_temperatures(struct scan *scan);
