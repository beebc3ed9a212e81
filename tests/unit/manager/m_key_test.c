#include "rig.h"

#include <inttypes.h>
#include <stdio.h>

#include "fabric/held.h"
#include "files/output.h"
#include "files/saved_state.h"
#include "wire/ib_smp.h"

static bool disk_is_full;
static struct loop_timer disk;

static void write_files(void *context)
{
	struct station *station = context;
	g_autoptr(GArray) files = saved_state_take_files(station->saved);

	for (unsigned i = 0; i < files->len && !disk_is_full; i++) {
		const struct saved_file *file = &g_array_index(files, struct saved_file, i);

		assert_true(output_save(file->name, g_bytes_get_data(file->text, NULL),
					g_bytes_get_size(file->text), file->mode, NULL));
	}
	if (disk_is_full)
		saved_state_files_lost(station->saved);
	manager_saved(station->manager, !disk_is_full);
}

static void save(void *station)
{
	loop_timer_start(((struct station *)station)->rig->loop, &disk, 5 * MILLISECONDS,
			 write_files, station);
}

/* As a new process would: knowing only what is on the disk. */
static void start(struct station *station, uint64_t key, unsigned level, bool per_port)
{
	struct policy *policy = policy_new();

	station_stop(station);
	loop_timer_stop(station->rig->loop, &disk);
	saved_state_free(station->saved);
	station->saved = saved_state_new();
	station->save = save;
	assert_true(saved_state_load(station->saved, ".", NULL, NULL));
	policy->options.m_key = key;
	policy->options.m_key_protection_level = level;
	policy->options.m_key_per_port = per_port;
	station_start(station, policy);
	policy_unref(policy);
}

static struct rig *fresh_rig(void)
{
	static const char *const names[] = { "guid2lid", "guid2mkey", "neighbors", "weft-state" };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		remove(names[i]);
	return rig_of_shape("ft2 2 2 2", &(struct sim_options){ .service_ns = 50 * MICROSECONDS });
}

/* As the port told the manager, which it does only for the right key. */
static uint64_t key_of(const struct station *station, const char *name)
{
	const struct fabric *seen = manager_current(station->manager)->fabric;
	port_id port = fabric_find_port(
		seen, sim_fabric(station->rig->sim)->ports[rig_port(station->rig, name)].guid);

	assert_int_not_equal(port, NO_PORT);
	return wire_get(held_get(seen, port, HELD_PORT_INFO, NULL), IB_PORT_M_KEY);
}

TEST(keys_can_be_set_changed_and_removed_at_every_level)
{
	static const uint64_t keys[] = { 0x5ec2e75ec2e7, 0x5ec2e75ec2e7, 0x0dd5ec2e70dd, 0 };

	for (unsigned level = 0; level < 4; level++)
		for (int per_port = 0; per_port < 2; per_port++) {
			struct rig *rig = fresh_rig();

			for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
				start(&rig->first, keys[i], level, per_port && keys[i]);
				station_await_up(&rig->first);
				rig_assert_sound(rig);
				uint64_t host = key_of(&rig->first, "node00003"),
					 spine = key_of(&rig->first, "spine001");
				g_autofree char *shown = g_strdup_printf("%" PRIx64, host);

				if (per_port && keys[i])
					assert_true(host && spine && host != spine &&
						    host != keys[i]);
				else
					assert_true(host == keys[i] && spine == keys[i]);
				assert_true(!host || !strstr(rig->first.log->str, shown));
			}
			rig_free(rig);
		}
}

TEST(a_death_at_any_moment_of_a_change_loses_no_port)
{
	for (uint64_t moment = 0; moment < 12 * MILLISECONDS; moment += 100 * MICROSECONDS) {
		struct rig *rig = fresh_rig();

		start(&rig->first, 0x1111, 2, true);
		station_await_up(&rig->first);
		start(&rig->first, 0x2222, 2, true);
		loop_run_for(rig->loop, moment);
		start(&rig->first, 0x3333, 2, true);
		station_settle(&rig->first);
		assert_true(key_of(&rig->first, "node00003") && key_of(&rig->first, "spine001"));
		assert_null(strstr(rig->first.log->str, "nothing answers"));
		rig_assert_sound(rig);
		rig_free(rig);
	}
}

TEST(no_key_is_set_until_it_is_on_the_disk)
{
	struct rig *rig = fresh_rig();

	disk_is_full = true;
	start(&rig->first, 0x1111, 2, false);
	station_settle(&rig->first);
	rig_assert_sound(rig);
	assert_int_equal(key_of(&rig->first, "node00003"), 0);
	assert_logged(&rig->first, "could not be saved");
	disk_is_full = false;
	station_settle(&rig->first);
	assert_int_equal(key_of(&rig->first, "node00003"), 0x1111);
	rig_free(rig);
}

TEST(a_standby_learns_its_way_through_locked_ports_and_takes_over)
{
	struct rig *rig = fresh_rig();
	struct station second;

	start(&rig->first, 0x1111, 2, true);
	station_await_up(&rig->first);
	station_init(&second, rig, rig_port(rig, "node00003"));
	station_start(&second, manager_policy(rig->first.manager));
	loop_run_for(rig->loop, 60 * SECONDS);
	assert_int_equal(manager_state(second.manager), SM_STANDBY);
	station_stop(&rig->first);
	station_await_up(&second);
	assert_true(key_of(&second, "node00000") && key_of(&second, "spine001"));
	station_clear(&second);
	rig_free(rig);
}

TEST(a_later_version_of_the_state_is_refused_and_left_alone)
{
	struct saved_state *saved = saved_state_new();
	g_autoptr(GError) error = NULL;

	g_file_set_contents("weft-state", "weft-state 2\n", -1, NULL);
	assert_false(saved_state_load(saved, ".", NULL, &error));
	assert_non_null(strstr(error->message, "weft-state:1"));
	saved_state_free(saved);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keys_can_be_set_changed_and_removed_at_every_level),
		cmocka_unit_test(a_death_at_any_moment_of_a_change_loses_no_port),
		cmocka_unit_test(no_key_is_set_until_it_is_on_the_disk),
		cmocka_unit_test(a_standby_learns_its_way_through_locked_ports_and_takes_over),
		cmocka_unit_test(a_later_version_of_the_state_is_refused_and_left_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
