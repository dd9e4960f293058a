/* The ERGMETER_SNMP_* and ERGMETER_REDFISH_* variables, which no program that ergmeter starts may see. */
#pragma once

/* Moves them out of the environment. Call it before any fork or thread. */
void secrets_take(void);

/* The value of NAME_K for meter K, or else of NAME; NULL if both are unset or empty. */
const char *secret_of(const char *name, int meter);
