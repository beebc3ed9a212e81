#include "manager/settings.h"

#include "manager/core.h"

static void request(struct manager *manager, port_id port, const struct setting *setting,
		    unsigned block, const uint8_t *data, size_t size, answer_fn *done)
{
	ask_send(manager, &(struct ask){ port, data ? METHOD_SET : METHOD_GET, setting->attribute,
					 setting->modifier(manager, port, block), data, size, done,
					 .tag = block, .subject = setting });
}

static size_t block_length(const struct setting *setting, unsigned block, size_t table_size)
{
	return MIN(setting->block_size, table_size - block * setting->block_size);
}

/* Writes over one block of what the port is known to hold, which grows if it must. */
static void hold_block(struct manager *manager, const struct ask *ask, const uint8_t *data,
		       size_t length)
{
	const struct setting *setting = ask->subject;
	uint8_t table[SETTING_MAX_SIZE];
	size_t size, offset = ask->tag * setting->block_size;
	const uint8_t *held = held_get(manager->fabric, ask->port, setting->kind, &size);

	if (held)
		memcpy(table, held, size);
	if (offset > size)
		memset(table + size, 0, offset - size);
	memcpy(table + offset, data, length);
	held_set(manager->fabric, ask->port, setting->kind, table, MAX(size, offset + length));
}

static bool accepted(struct manager *manager, const struct answer *answer)
{
	const struct setting *setting = answer->ask->subject;

	if (answer->status && setting->survives_refusal)
		return setting->survives_refusal(manager, answer);
	if (answer->status && setting->optional) {
		journal_write(manager->journal, JOURNAL_DETAIL, "unsupported",
			      "%s has no %s (status 0x%x)", say_port(manager, answer->ask->port),
			      setting->name, answer->status);
		return true;
	}
	g_autofree char *what = answer->status
					? g_strconcat(answer->ask->data ? "take its " : "give its ",
						      setting->name, NULL)
					: NULL;

	return answer_accepted(manager, answer, what);
}

/* What was sent is kept, not the echo, so that a device which drops bits is not written for ever.
 */
static void block_written(struct manager *manager, const struct answer *answer)
{
	if (accepted(manager, answer))
		hold_block(manager, answer->ask, answer->ask->data, answer->ask->size);
}

static bool exists(const struct manager *manager, port_id port, const struct setting *setting,
		   unsigned block)
{
	return !setting->has_block || setting->has_block(manager, port, block);
}

static void write_differences(struct manager *manager, port_id port, const struct setting *setting)
{
	uint8_t wanted[SETTING_MAX_SIZE] = { 0 };
	size_t held_size;
	const uint8_t *held = held_get(manager->fabric, port, setting->kind, &held_size);
	size_t size = setting->want(manager, port, held, held_size, wanted);

	for (unsigned block = 0; block * setting->block_size < size; block++) {
		size_t offset = block * setting->block_size,
		       length = block_length(setting, block, size);

		if (exists(manager, port, setting, block) &&
		    (offset + length > held_size ||
		     memcmp(held + offset, wanted + offset, length) != 0))
			request(manager, port, setting, block, wanted + offset, length,
				block_written);
	}
}

static answer_fn block_read;

/* One block after another, so that the last answer knows itself. */
static void read_from(struct manager *manager, port_id port, const struct setting *setting,
		      unsigned block)
{
	size_t size = MIN(setting->read_size(manager, port), SETTING_MAX_SIZE);

	while (block * setting->block_size < size && !exists(manager, port, setting, block))
		block++;
	if (block * setting->block_size < size)
		request(manager, port, setting, block, NULL, 0, block_read);
	else
		write_differences(manager, port, setting);
}

static void block_read(struct manager *manager, const struct answer *answer)
{
	static const uint8_t nothing[OPA_MAD_SIZE];
	const struct ask *ask = answer->ask;
	const struct setting *setting = ask->subject;
	size_t size = MIN(setting->read_size(manager, ask->port), SETTING_MAX_SIZE);

	if (!accepted(manager, answer))
		return;
	if (ask->tag * setting->block_size < size)
		hold_block(manager, ask, answer->status ? nothing : answer->data,
			   block_length(setting, ask->tag, size));
	read_from(manager, ask->port, setting, ask->tag + 1);
}

void setting_apply(struct manager *manager, port_id port, const struct setting *setting)
{
	if (!held_get(manager->fabric, port, setting->kind, NULL) && setting->read_size)
		read_from(manager, port, setting, 0);
	else
		write_differences(manager, port, setting);
}
