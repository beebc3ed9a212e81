/* A small fabric and a policy for it, read from strings. */
#pragma once

#include "fabric/policy_view.h"
#include "files/config_files.h"
#include "support/unit.h"

/* Host n is "noden HCA-1", with the node GUID 0xn0 and the port GUID 0xn1. Host 1 is the manager.
 */
enum { HOSTS = 6, SWITCH_GUID = 0x1000 };

extern struct site {
	struct fabric *fabric;
	struct policy *policy;
	struct policy_view *view;
	GPtrArray *notes;
	GError *error;
} site;

int site_open(void **state);
int site_close(void **state);
#define SITE_TEST(name) cmocka_unit_test_setup_teardown(name, site_open, site_close)

/* Starts again from the default policy. */
void site_reset(void);

/* Reads into site.policy, as the file "f", and renews the view. */
bool site_try(policy_reader *read, const char *content);
void site_read(policy_reader *read, const char *content);

/* Each case is a file, and what its error must contain. */
void site_refuses(policy_reader *read, const char *const cases[][2], size_t count);

/* 0 is the switch. */
port_id host(unsigned number);

/* "0x8001 0x7fff", until the next call. */
const char *keys_of(unsigned number);

void assert_has(const char *text, const char *part);
void assert_noted(const char *part);
