/* Follows one thread's edges for the governor: finds the level of regions to tune, and posts it at the desk.
 */
#pragma once

#include "regions/desk.h"

struct follower;

/* From now on this process, and those that it forks, post there. */
void followers_use(struct desk *desk);
/* NULL if there is none. */
struct desk *followers_desk(void);

/* At every edge, with the region that is the innermost after it. `*follower` starts as NULL. */
void follower_note(struct follower **follower, const struct node *innermost);
/* By the thread itself, once its regions are closed. */
void follower_free(struct follower *follower);
