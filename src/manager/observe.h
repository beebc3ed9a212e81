/* Brings the model up to date with what nodes say of themselves. */
#pragma once

#include "manager/core.h"

/* Reads what the node's `look` asks for. */
void observe_node(struct manager *manager, node_id node);

/* These take the answer to a Set as well as to a Get. */
void observed_description(struct manager *manager, node_id node, const uint8_t *description);
void observed_switch_info(struct manager *manager, node_id node, const uint8_t *info);
void observed_port_info(struct manager *manager, port_id port, const uint8_t *info);

/* The same as answer_fns, for a request about one port. */
answer_fn observe_description, observe_switch_info, observe_port_info;

void observe_read_port(struct manager *manager, port_id port);

/* A new master clears the change flags that it could not touch before. False if there were none. */
bool observe_clear_changes(struct manager *manager);

/* A plan: makes sure that a switch which has just been set up did not reboot meanwhile. */
void observe_confirm(struct manager *manager, node_id node);

/* True if any of a switch's links is past Init, so that its tables may be in use. */
bool observe_is_live(const struct manager *manager, node_id node);

/* The node may have lost or changed all that it was told. */
void observe_forget_settings(struct manager *manager, node_id node);

/* A field of the PortInfo or SwitchInfo that a port holds; 0 if that is unknown. */
uint64_t held_field(const struct manager *manager, port_id port, enum held_kind kind,
		    wire_field field);
