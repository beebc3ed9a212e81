/* An administrator on a routed fabric, with the test as its manager, its port and its hosts. */
#pragma once

#include "admin/core.h"
#include "fabric/policy_view.h"
#include "support/unit.h"
#include "wire/sa_notice.h"

enum { RIG_GUID_CAP = 16, RIG_KERNEL_PLACES = 16 };

#define RIG_M_KEY 0x1122334455667788ULL

/* A Report that reached a host. */
struct heard {
	uint32_t lid, qp;
	uint64_t time;
	uint8_t notice[OPA_NOTICE_SIZE];
};

struct rig {
	struct mad_port port;
	struct loop *loop;
	struct mad_hub *hub;
	struct journal *journal;
	struct admin *admin;

	/* Change these, and then call rig_publish(). */
	struct fabric *fabric;
	struct tables *tables;
	struct policy *policy;
	struct snapshot *snapshot;
	port_id *hosts; /* the first is the manager's */
	unsigned host_count;

	/* These go with each request. */
	uint64_t key;
	uint32_t qp, modifier;
	enum dialect format;

	GByteArray *reply;
	GArray *reply_lids;
	GString *log;
	GHashTable *memberships, *aliases; /* as the manager has been told */
	GArray *heard;
	uint32_t dead_below_qp; /* queue pairs below it never answer */
	unsigned unanswered, most_unanswered;
	uint32_t tid;
};

struct rig *rig_new(const char *shape, unsigned lmc, enum dialect dialect);
void rig_free(struct rig *rig);
void rig_publish(struct rig *rig);

/* Puts hosts `first` to `last` in a partition with IPoIB, from line `pkey` of partitions.conf. */
struct partition *rig_partition(struct rig *rig, uint16_t pkey, unsigned first, unsigned last,
				enum partition_membership membership);

/* Makes everyone but the manager a limited member of the default partition. */
void rig_isolate(struct rig *rig);

static inline const struct port *rig_host(const struct rig *rig, unsigned host)
{
	return &rig->fabric->ports[rig->hosts[host]];
}

enum { RIG_NO_REPLY = 0xffff };

struct question {
	unsigned method, attribute;
	uint64_t mask;
	const uint8_t *record;
	size_t size;
};

void rig_send(struct rig *rig, unsigned host, struct question question);

/* Sends, waits and returns the status. */
unsigned rig_ask(struct rig *rig, unsigned host, struct question question);

#define ASK(rig, host, method, attribute, mask, record) \
	rig_ask(rig, host, (struct question){ method, attribute, mask, record, sizeof(record) })

/* How many records a successful GetTable gives. */
#define TABLE(rig, host, attribute, mask, record)                                            \
	(assert_int_equal(ASK(rig, host, METHOD_GET_TABLE, attribute, mask, record), SA_OK), \
	 rig_count(rig))

size_t rig_count(const struct rig *rig);
const uint8_t *rig_record(const struct rig *rig, size_t index);

void rig_put_gid(uint8_t *record, wire_field field, uint64_t guid);

enum {
	TO_JOIN = MEMBER_BY_MGID | MEMBER_BY_PORT_GID | MEMBER_BY_JOIN_STATE,
	TO_CREATE = TO_JOIN | MEMBER_BY_QKEY | MEMBER_BY_PKEY | MEMBER_BY_SL |
		    MEMBER_BY_FLOW_LABEL | MEMBER_BY_TRAFFIC_CLASS,
};

#define BROADCAST UINT32_MAX

/* A request about the IPv4 group with this number, in the partition of this P_Key. */
void rig_member(uint8_t *record, uint16_t pkey, uint32_t group, uint64_t guid, unsigned state);
unsigned rig_join(struct rig *rig, unsigned host, uint32_t group, unsigned state);
unsigned rig_leave(struct rig *rig, unsigned host, uint32_t group, unsigned state);
enum membership rig_membership(const struct rig *rig, uint32_t number, unsigned host);
uint64_t rig_alias(const struct rig *rig, unsigned host, unsigned index);

/* Sets an alias in block 0 of the host's own port, and returns what the reply has there. */
uint64_t rig_set_alias(struct rig *rig, unsigned host, unsigned index, uint64_t guid);
unsigned rig_subscribe(struct rig *rig, unsigned host, unsigned trap, bool on);
