/* A machine's power as a straight line from idle to all CPUs busy. */
#pragma once

struct power_model {
    double idle, busy; /* watts */
    double cpus;       /* that were busy then; 0 for this machine's */
};

/* `given` is "idle=20W,busy=150W" or the path of a file of such lines. These return 0, or an error from
 * fail(). */
int power_model_read(struct power_model *model, const char *given);

/* Takes the place of ERGMETER_ESTIMATE. Call it before any thread measures. */
int estimate_use(const char *given);
