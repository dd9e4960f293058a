/* The process that restores a journal once its owner is gone. */
#pragma once

/*
 * Returns when the guardian stands ready, with a descriptor; or an error from fail(). The guardian acts when
 * this process closes that descriptor, calls exec or ends, whatever its children do.
 */
int guardian_start(const char *journal_name);
