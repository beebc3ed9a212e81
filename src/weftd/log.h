/* The log file: one flushed line for each entry of the journal. Any thread may use it. */
#pragma once

#include "fabric/journal.h"
#include "fabric/options.h"

struct log;

struct log *log_open(const struct options *options, GError **error);
void log_close(struct log *log);

/* After the file has been rotated. If that fails, the old one stays. */
bool log_reopen(struct log *log, GError **error);

struct journal_outlet log_outlet(struct log *log, const struct options *options);
