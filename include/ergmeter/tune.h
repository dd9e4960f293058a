/*
 * ergmeter: changing the machine's settings from a program, and always putting them back.
 *
 * Settings are written as for `ergmeter set`: "max-frequency=1.6GHz power-limit.package.0=120W". They are
 * undone when the program exits, crashes or is killed. Any thread may call these functions; a signal handler
 * may not. Those that return int give 0 or a negative errno; erg_error() then has the cause and the remedy.
 */
#ifndef ERGMETER_TUNE_H
#define ERGMETER_TUNE_H

#include <ergmeter.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Settings ---- */

typedef struct erg_settings erg_settings;

enum erg_settings_flag {
    ERG_ALLOW_MSR = 1 /* permits msr.0xADDRESS=VALUE, which can crash the machine */
};

struct erg_settings_options {
    size_t size;      /* sizeof(struct erg_settings_options) */
    const char *file; /* a settings file, over which the call's own settings win; or NULL */
    uint64_t flags;
};

/*
 * Applies all of the settings or none. `options` may be NULL, and so may `settings` if there is a file.
 * `*applied` is NULL after a failure. Calls nest: the latest one that names a control decides its value.
 */
ERG_API int erg_settings_apply(erg_settings **applied, const char *settings,
                               const struct erg_settings_options *options);

/*
 * Puts back what was there before, which may be an outer call's value, and frees `applied` even if that
 * fails. Calls may be undone in any order. Accepts NULL.
 */
ERG_API int erg_settings_restore(erg_settings *applied);

/*
 * The present value of a control, such as "governor" or "max-frequency.cpu.0". Both fail if it differs within
 * the part that is named. The text is as erg_settings_apply takes it; the number is in Hz, W or B, or a
 * count.
 */
ERG_API int erg_setting_text(const char *name, char *text, size_t size);
ERG_API int erg_setting_number(const char *name, double *number);

#ifdef __cplusplus
}
#endif

#endif
