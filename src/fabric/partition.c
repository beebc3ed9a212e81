#include "fabric/partition.h"

#include <stdio.h>

enum {
	MGID_SCOPE = WIRE_BITS(12, 4),
	MGID_SIGNATURE = WIRE_BYTES(2, 2),
	MGID_PKEY = WIRE_BYTES(4, 2),
};

const uint8_t usual_ip_groups[USUAL_IP_GROUPS][16] = {
	{ 0xff, 0x12, 0x40, 0x1b, [12] = 0xff, 0xff, 0xff, 0xff },
	{ 0xff, 0x12, 0x40, 0x1b, [15] = 0x01 },
	{ 0xff, 0x12, 0x40, 0x1b, [15] = 0x16 },
	{ 0xff, 0x12, 0x40, 0x1b, [15] = 0xfb },
	{ 0xff, 0x12, 0x60, 0x1b, [15] = 0x01 },
	{ 0xff, 0x12, 0x60, 0x1b, [15] = 0x02 },
	{ 0xff, 0x12, 0x60, 0x1b, [15] = 0x16 },
	{ 0xff, 0x12, 0x60, 0x1b, [15] = 0xfb },
};

const struct port_keyword port_keywords[] = {
	{ "ALL", PORTS_ALL },
	{ "ALL_CAS", PORTS_ADAPTERS },
	{ "ALL_SWITCHES", PORTS_SWITCHES },
	{ "ALL_ROUTERS", PORTS_ROUTERS },
	{ "SELF", PORTS_SELF },
	{ NULL },
};

const char *partition_membership_name(enum partition_membership membership)
{
	static const char *const names[] = { "none", "limited", "full", "both" };

	return names[membership];
}

struct origin_text origin_text(struct origin origin)
{
	struct origin_text result = { "the built-in defaults" };

	if (origin.file)
		snprintf(result.text, sizeof(result.text), "%s:%u", origin.file, origin.line);
	return result;
}

static void clear_member(void *member)
{
	port_group_unref(((struct partition_member *)member)->group);
}

struct partition *partition_new(const char *name, uint16_t pkey, struct origin origin)
{
	struct partition *partition = g_atomic_rc_box_new0(struct partition);

	g_strlcpy(partition->name, name, sizeof(partition->name));
	partition->pkey = pkey & ~PKEY_FULL_MEMBER;
	partition->origin = origin;
	partition->members = g_array_new(false, false, sizeof(struct partition_member));
	partition->groups = g_array_new(false, false, sizeof(struct partition_group));
	g_array_set_clear_func(partition->members, clear_member);
	return partition;
}

struct partition *partition_copy(const struct partition *partition)
{
	struct partition *copy = partition_new(partition->name, partition->pkey, partition->origin);

	copy->sl = partition->sl;
	g_array_append_vals(copy->groups, partition->groups->data, partition->groups->len);
	for (unsigned i = 0; i < partition->members->len; i++) {
		struct partition_member member =
			g_array_index(partition->members, struct partition_member, i);

		if (member.group)
			port_group_ref(member.group);
		partition_add_member(copy, member);
	}
	return copy;
}

struct partition *partition_ref(const struct partition *partition)
{
	return g_atomic_rc_box_acquire((struct partition *)partition);
}

static void release(void *box)
{
	struct partition *partition = box;

	g_array_unref(partition->members);
	g_array_unref(partition->groups);
}

void partition_unref(void *partition)
{
	if (partition)
		g_atomic_rc_box_release_full(partition, release);
}

void partition_add_member(struct partition *partition, struct partition_member member)
{
	g_array_append_val(partition->members, member);
}

struct partition *partition_new_default(enum partition_membership everyone)
{
	struct partition *partition = partition_new("Default", PKEY_DEFAULT, (struct origin){ 0 });

	partition_add_member(
		partition, (struct partition_member){ .kinds = PORTS_ALL, .membership = everyone });
	partition_add_member(partition, (struct partition_member){ .kinds = PORTS_SELF,
								   .membership = PARTITION_FULL });
	return partition;
}

struct partition_group partition_broadcast_group(const struct partition *partition)
{
	return (struct partition_group){
		.mgid = { 0xff, 0x12, 0x40, 0x1b, [12] = 0xff, 0xff, 0xff, 0xff },
		.qkey = IPOIB_QKEY,
		.mtu = MTU_2048,
		.rate = IPOIB_RATE,
		.scope = SCOPE_LINK_LOCAL,
		.origin = partition->origin,
	};
}

struct partition_group partition_complete_group(const struct partition *partition,
						struct partition_group group)
{
	wire_set(group.mgid, MGID_SCOPE, group.scope);
	if (mgid_is_ip(group.mgid))
		wire_set(group.mgid, MGID_PKEY, partition->pkey | PKEY_FULL_MEMBER);
	return group;
}

bool partition_add_group(struct partition *partition, struct partition_group group)
{
	group = partition_complete_group(partition, group);
	for (unsigned i = 0; i < partition->groups->len; i++)
		if (!memcmp(g_array_index(partition->groups, struct partition_group, i).mgid,
			    group.mgid, sizeof(group.mgid)))
			return false;
	g_array_append_val(partition->groups, group);
	return true;
}

bool mgid_is_ip(const uint8_t mgid[16])
{
	unsigned signature = wire_get(mgid, MGID_SIGNATURE);

	return signature == 0x401b || signature == 0x601b;
}

uint16_t mgid_pkey(const uint8_t mgid[16])
{
	return wire_get(mgid, MGID_PKEY);
}

unsigned mgid_scope(const uint8_t mgid[16])
{
	return wire_get(mgid, MGID_SCOPE);
}
