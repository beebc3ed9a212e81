#include "dapl/state.h"
#include "dapl/base.h"

#define STATE(name) DAT_EP_STATE_##name
#define TO(name)                  \
	{                         \
		true, STATE(name) \
	}

/* The unconfigured and multipath states are never entered. */
static const struct {
	DAT_RETURN_SUBTYPE refusal;
	struct {
		bool allowed;
		DAT_EP_STATE next;
	} on[TRIGGERS];
} table[] = {
	/* clang-format off */
	[STATE(UNCONNECTED)] = { DAT_INVALID_STATE_EP_UNCONNECTED, {
		[ON_CONNECT]     = TO(ACTIVE_CONNECTION_PENDING),
		[ON_RESERVE]     = TO(RESERVED),
		[ON_OFFER]       = TO(TENTATIVE_CONNECTION_PENDING),
		[ON_ACCEPT]      = TO(COMPLETION_PENDING),
		[ON_RESET]       = TO(UNCONNECTED),
		[ON_MODIFY]      = TO(UNCONNECTED),
		[ON_FREE]        = TO(UNCONNECTED) } },
	[STATE(RESERVED)] = { DAT_INVALID_STATE_EP_RESERVED, {
		[ON_UNRESERVE]   = TO(UNCONNECTED),
		[ON_REQUEST]     = TO(PASSIVE_CONNECTION_PENDING),
		[ON_MODIFY]      = TO(RESERVED) } },
	[STATE(PASSIVE_CONNECTION_PENDING)] = { DAT_INVALID_STATE_EP_PASSCONNPENDING, {
		[ON_ACCEPT]      = TO(COMPLETION_PENDING),
		[ON_REJECT]      = TO(UNCONNECTED),
		[ON_MODIFY]      = TO(PASSIVE_CONNECTION_PENDING) } },
	[STATE(TENTATIVE_CONNECTION_PENDING)] = { DAT_INVALID_STATE_EP_TENTCONNPENDING, {
		[ON_ACCEPT]      = TO(COMPLETION_PENDING),
		[ON_REJECT]      = TO(UNCONNECTED), /* and the provider frees it */
		[ON_MODIFY]      = TO(TENTATIVE_CONNECTION_PENDING) } },
	[STATE(ACTIVE_CONNECTION_PENDING)] = { DAT_INVALID_STATE_EP_ACTCONNPENDING, {
		[ON_ESTABLISHED] = TO(CONNECTED),
		[ON_END]         = TO(DISCONNECTED),
		[ON_FREE]        = TO(ACTIVE_CONNECTION_PENDING) } },
	[STATE(COMPLETION_PENDING)] = { DAT_INVALID_STATE_EP_COMPLPENDING, {
		[ON_ESTABLISHED] = TO(CONNECTED),
		[ON_END]         = TO(DISCONNECTED),
		[ON_FREE]        = TO(COMPLETION_PENDING) } },
	[STATE(CONNECTED)] = { DAT_INVALID_STATE_EP_CONNECTED, {
		[ON_GRACEFUL]    = TO(DISCONNECT_PENDING),
		[ON_END]         = TO(DISCONNECTED),
		[ON_POST]        = TO(CONNECTED),
		[ON_FREE]        = TO(CONNECTED) } },
	[STATE(DISCONNECT_PENDING)] = { DAT_INVALID_STATE_EP_DISCPENDING, {
		[ON_GRACEFUL]    = TO(DISCONNECT_PENDING),
		[ON_END]         = TO(DISCONNECTED),
		[ON_FREE]        = TO(DISCONNECT_PENDING) } },
	[STATE(DISCONNECTED)] = { DAT_INVALID_STATE_EP_DISCONNECTED, {
		[ON_END]         = TO(DISCONNECTED),
		[ON_RESET]       = TO(UNCONNECTED),
		[ON_POST]        = TO(DISCONNECTED), /* and the work is flushed */
		[ON_FREE]        = TO(DISCONNECTED) } },
	/* clang-format on */
};

DAT_RETURN state_allows(DAT_EP_STATE state, enum trigger trigger)
{
	return table[state].on[trigger].allowed ? DAT_SUCCESS : BAD_STATE(table[state].refusal);
}

void state_change(DAT_EP_STATE *state, enum trigger trigger)
{
	assert(table[*state].on[trigger].allowed);
	*state = table[*state].on[trigger].next;
}
