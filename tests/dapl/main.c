/* dat_conformance NAME [FILE|CASE]...: runs all cases, or some, on an adapter of dat.conf. */
#include <dirent.h>
#include <stdio.h>
#include <sys/resource.h>

#include "rig.h"

enum { MAX_CASES = 256 };

#define NAME_OF(call) #call,
static const char *const calls[] = { DAPL_CALLS(NAME_OF) };
static bool succeeded[COUNT_OF(calls)];

static struct CMUnitTest cases[MAX_CASES];
static const char *files[MAX_CASES];
static size_t case_count;
static int held_at_start;

/* The text of a call is dat_NAME(...), or ends in ->NAME_func(...). */
void case_note(const char *call)
{
	const char *arrow = memchr(call, '>', strcspn(call, "("));
	const char *name = arrow ? arrow + 1 : call + strlen("dat_");
	size_t length = strcspn(name, "(") - (arrow ? strlen("_func") : 0);

	if (!strncmp(name, "ib_post", strlen("ib_post")))
		length = strlen(name = "handle_extendedop");
	for (size_t i = 0; i < COUNT_OF(calls); i++)
		if (*calls[i] == *name && !strncmp(calls[i], name, length) && !calls[i][length])
			succeeded[i] = true;
}

TEST(every_call_has_succeeded)
{
	assert_int_equal(COUNT_OF(calls), 79);
	for (size_t i = 0; i < COUNT_OF(calls); i++)
		if (!succeeded[i])
			fail_msg("no case makes a good call of %s", calls[i]);
}

static int count_entries(const char *path)
{
	DIR *folder = opendir(path);
	int count = 0;

	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

static int count_held(void)
{
	int count = count_entries("/proc/self/fd") + count_entries("/proc/self/task");
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];

	while (fgets(line, sizeof line, maps))
		count += strstr(line, "/dev/shm/weft-dapl") != NULL;
	fclose(maps);
	return count;
}

static int close_and_count(void **state __attribute__((unused)))
{
	rig_close();
	AWAIT(count_held() <=
	      held_at_start); /* a thread is listed for a moment after it is joined */
	return 0;
}

void case_add(const char *file, const char *name, CMUnitTestFunction run, CMFixtureFunction setup)
{
	assert(case_count < MAX_CASES);
	files[case_count] = basename(file);
	cases[case_count++] = (struct CMUnitTest){ name, run, setup, close_and_count };
}

/* libfabric and the sanitizers keep a few things from their first use on. */
static int warm_up(void **state)
{
	rig_open_linked(state);
	rig_close();
	held_at_start = count_held();
	return 0;
}

static void keep_only(char **words, int count)
{
	size_t kept = 0;

	for (size_t i = 0; i < case_count; i++) {
		bool wanted = false;

		for (int word = 0; word < count; word++)
			wanted |= !strcmp(words[word], files[i]) ||
				  !strcmp(words[word], cases[i].name);
		if (wanted)
			cases[kept++] = cases[i];
	}
	case_count = kept;
}

int main(int count, char **words)
{
	struct rlimit descriptors;

	case_add(__FILE__, "every_call_has_succeeded", every_call_has_succeeded, NULL);
	if (count > 2)
		keep_only(words + 2, count - 2);
	if (count < 2 || !case_count) {
		fprintf(stderr, "usage: %s NAME [FILE|CASE]...\n", *words);
		return 2;
	}
	adapter_name = words[1];
	getrlimit(RLIMIT_NOFILE, &descriptors);
	descriptors.rlim_cur = descriptors.rlim_max;
	setrlimit(RLIMIT_NOFILE, &descriptors);
	return _cmocka_run_group_tests(adapter_name, cases, case_count, warm_up, NULL) != 0;
}
