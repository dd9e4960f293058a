/* Which SNMP objects hold a PDU's power, and their sum. Errors come from fail(). */
#pragma once

#include "base/cpu_list.h"
#include "meters/snmp_client.h"

#include <stdbool.h>

enum { MOST_OUTLETS = 128 };

struct pdu_objects {
    size_t count, flag_count;
    struct object_id ids[MOST_OUTLETS];
    double scales[MOST_OUTLETS];          /* watts for one count */
    struct object_id flags[MOST_OUTLETS]; /* each is 1 while a sensor works */
};

/* Appends numbers such as 1.3.6 to `id`. Returns where they end, or NULL if they are malformed or too many.
 */
const char *object_id_extend(struct object_id *id, const char *numbers);

/* Recognises the maker by the tables that it has. No outlets stands for the whole PDU. */
int pdu_find(struct snmp_client *client, const struct cpu_list *outlets, struct pdu_objects *objects);
int pdu_read(struct snmp_client *client, const struct pdu_objects *objects, double *watts);
