/* Writes PortInfo. A Set carries every field, so each starts from what the port last said. */
#pragma once

#include "manager/core.h"

enum { PORT_INFO_MAX_SIZE = 248, PORT_REFUSALS_TO_GIVE_UP = 3 };

/*
 * Fills `info` with a Set that gives the port its addresses, its link settings and `state`, which
 * may be PORT_KEEP. Returns the parts that differ from what the port holds.
 */
enum port_change { CHANGE_ADDRESS = 1, CHANGE_LINK = 2, CHANGE_BEFORE_ARMING = 4 };
unsigned ports_compose(struct manager *manager, port_id port, enum port_state state, uint8_t *info);

/* Known, answering, up, and if it is an end port then with a LID. */
bool ports_is_writable(const struct manager *manager, port_id port);

/* True if the port should now be moved to Armed or Active. */
bool ports_ready_for(const struct manager *manager, port_id port, enum port_state state);

/* True if the port's link settings need a Set of their own. */
bool ports_need_link_set(const struct manager *manager, port_id port, unsigned changes);

/* One Set for one port, with all the handling of its answer. */
void ports_write(struct manager *manager, port_id port, enum port_state state);

/* After a refused Set, which may have taken effect in part or in whole: reads the port to see. */
void ports_check(struct manager *manager, port_id port, enum port_state state);

/* Takes a link that will not come up out of the subnet. */
void ports_give_up(struct manager *manager, port_id port);

plan_fn ports_write_addresses, ports_write_links, ports_arm, ports_activate, ports_reregister;
