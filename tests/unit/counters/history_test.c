#include "meter.h"

#include <glib/gstdio.h>
#include <signal.h>
#include <sys/resource.h>

#include "counters/history.h"

#define SHAPE "ft2 3 2 3"

static GArray *samples_of(const char *name, unsigned most)
{
	const struct fabric *fabric = sim_fabric(meter.rig->sim);
	port_id port = rig_port(meter.rig, name);

	return counters_history(meter.counters, port_node(fabric, port)->guid,
				fabric->ports[port].number, 0, INT64_MAX, most, NULL);
}

static unsigned sample_count(void)
{
	g_autoptr(GArray) samples = samples_of("leaf001:1", UINT_MAX);

	assert_non_null(samples);
	return samples->len;
}

static uint64_t errors(void)
{
	meter_sweep();
	return counter_total(meter.image, meter_port("leaf001:1"), COUNTER_RECEIVE_ERRORS);
}

TEST(totals_and_samples_outlast_a_restart)
{
	meter_begin(MAKE_NARROW_ERRORS, SHAPE, NULL);
	assert_int_equal(sample_count(), 0);
	for (uint64_t i = 1; i <= 5; i++) {
		rig_fault(meter.rig, "counter leaf001:1 receive-errors 25000");
		rig_fault(meter.rig, "counter leaf001:1 transmit-data 10");
		assert_int_equal(errors(), 25000 * i);
	}
	meter_restart();
	rig_fault(meter.rig, "counter leaf001:1 receive-errors 3");
	assert_int_equal(errors(), 125003);
	assert_int_equal(counter_rise(meter.image, meter_port("leaf001:1"), COUNTER_RECEIVE_ERRORS),
			 0);

	g_autoptr(GArray) all = samples_of("leaf001:1", 2);
	const struct counter_sample *samples = (const void *)all->data;

	assert_int_equal(all->len, 2);
	assert_int_equal(samples[0].totals[COUNTER_TRANSMIT_BYTES], 40);
	assert_int_equal(samples[1].totals[COUNTER_RECEIVE_ERRORS], 125003);
	assert_int_equal(samples[1].unix_us, meter.image->unix_us);
	meter_end();
}

static void append(unsigned sweeps, const struct history_bounds *bounds)
{
	for (unsigned i = 0; i < sweeps; i++) {
		meter.image->unix_us += G_TIME_SPAN_MINUTE;
		assert_true(history_append(meter.history, meter.image, bounds, NULL));
	}
}

TEST(the_old_is_thinned_to_fit_the_bounds)
{
	meter_begin(MAKE_WIDE, SHAPE, NULL);

	int64_t first = meter_sweep()->unix_us;

	append(200, &(struct history_bounds){ 1 << 20, 30, G_TIME_SPAN_DAY });

	g_autoptr(GArray) all = samples_of("leaf001:1", UINT_MAX);
	const struct counter_sample *samples = (const void *)all->data;

	assert_int_equal(all->len, 30);
	assert_int_equal(samples[0].unix_us, first);
	assert_int_equal(samples[29].unix_us - samples[26].unix_us, 3 * G_TIME_SPAN_MINUTE);
	for (unsigned i = 1; i < all->len; i++)
		assert_true(samples[i].unix_us - samples[i - 1].unix_us < 60 * G_TIME_SPAN_MINUTE);
	append(1, &(struct history_bounds){ 1 << 20, 30, 3 * G_TIME_SPAN_MINUTE });
	assert_int_equal(sample_count(), 4);
	append(1, &(struct history_bounds){ 1, 30, G_TIME_SPAN_DAY });
	assert_int_equal(sample_count(), 1);
	meter_end();
}

TEST(a_full_disk_loses_only_new_samples)
{
	struct rlimit usual;

	meter_begin(MAKE_WIDE, SHAPE, NULL);
	meter_sweep();
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &usual);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 1000, usual.rlim_max });
	rig_fault(meter.rig, "counter leaf001:1 receive-errors 4");

	uint64_t counted = errors();

	meter_sweep();
	setrlimit(RLIMIT_FSIZE, &usual);
	assert_int_equal(counted, 4);
	assert_logged(&meter.rig->first, "cannot add to the counters' history");
	assert_int_equal(sample_count(), 1);
	meter_sweep();
	assert_logged(&meter.rig->first, "being kept again");
	assert_int_equal(sample_count(), 2);
	meter_end();
}

enum { USER_VERSION_LOW_BYTE = 63 };

TEST(a_newer_file_is_left_alone_and_a_damaged_one_moved)
{
	g_autofree char *bytes = NULL, *later = NULL;
	size_t size, later_size;

	meter_begin(MAKE_WIDE, SHAPE, NULL);
	meter_sweep();
	assert_true(g_file_get_contents(meter.history, &bytes, &size, NULL));
	bytes[USER_VERSION_LOW_BYTE] = 9;
	assert_true(g_file_set_contents(meter.history, bytes, (gssize)size, NULL));
	meter_restart();
	meter_sweep();
	assert_logged(&meter.rig->first, "has format 9");
	assert_true(g_file_get_contents(meter.history, &later, &later_size, NULL));
	assert_int_equal(later_size, size);
	assert_memory_equal(later, bytes, size);
	assert_true(g_file_set_contents(meter.history, bytes + 1, (gssize)size - 1, NULL));
	meter_restart();
	meter_sweep();
	assert_logged(&meter.rig->first, "counters.db.damaged");
	meter_sweep();
	assert_int_equal(sample_count(), 1);
	meter_end();
}

TEST(damage_anywhere_is_survived)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(3);
	g_autofree char *bytes = NULL;
	unsigned readable = 0;
	size_t size;

	meter_begin(MAKE_WIDE, SHAPE, NULL);
	rig_fault(meter.rig, "traffic");
	for (unsigned i = 0; i < 8; i++)
		meter_sweep();
	assert_true(g_file_get_contents(meter.history, &bytes, &size, NULL));
	for (unsigned i = 0; i < 200; i++) {
		g_autofree char *damaged = g_memdup2(bytes, size);

		for (unsigned j = 0; j < 30; j++)
			damaged[g_rand_int_range(random, 100, (int)size)] =
				(char)g_rand_int(random);
		assert_true(g_file_set_contents_full(meter.history, damaged, (gssize)size,
						     G_FILE_SET_CONTENTS_NONE, 0600, NULL));

		g_autoptr(GArray) samples = samples_of("leaf001:1", 100);

		readable += samples && samples->len;
		counter_image_unref(
			history_recall(meter.history, meter.image->snapshot, INT64_MAX, false, 0));
	}
	assert_true(readable > 0);
	meter_end();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(totals_and_samples_outlast_a_restart),
		cmocka_unit_test(the_old_is_thinned_to_fit_the_bounds),
		cmocka_unit_test(a_full_disk_loses_only_new_samples),
		cmocka_unit_test(a_newer_file_is_left_alone_and_a_damaged_one_moved),
		cmocka_unit_test(damage_anywhere_is_survived),
	};

	meter_keeps_history = true;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
