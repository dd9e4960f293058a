/* The ERGMETER_SNMP_* and ERGMETER_REDFISH_* variables, which no program that ergmeter starts may see. */
#pragma once

#include "base/pool.h"

/* Moves them out of the environment. Call it before any fork or thread. */
void secrets_take(void);

/* As NAME=VALUE, ending with NULL, for another ergmeter to take in its turn. */
const char *const *secrets_for_ergmeter(struct pool *into);

/* The value of NAME_K for meter K, or else of NAME; NULL if both are unset or empty. */
const char *secret_of(const char *name, int meter);
