#include <asm/byteorder.h>
#include <unistd.h>

#include "rig.h"

struct side near, far;
char *adapter_name;
const struct sockaddr_in loopback = { AF_INET, .sin_addr = { __constant_htonl(INADDR_LOOPBACK) } };

DAT_EVD_HANDLE new_evd(const struct side *side, DAT_COUNT length, DAT_EVD_FLAGS flags)
{
	DAT_EVD_HANDLE evd;

	OK(dat_evd_create(side->ia, length, NULL, flags, &evd));
	return evd;
}

DAT_EP_HANDLE new_ep(const struct side *side)
{
	DAT_EP_HANDLE ep;

	OK(dat_ep_create(side->ia, side->pz, side->receives, side->requests, side->connections,
			 NULL, &ep));
	return ep;
}

struct memory new_memory(const struct side *side, DAT_PZ_HANDLE pz, char *bytes, size_t size,
			 int rights)
{
	struct memory memory = { bytes };

	OK(dat_lmr_create(side->ia, DAT_MEM_TYPE_VIRTUAL, (DAT_REGION_DESCRIPTION){ bytes }, size,
			  pz, rights, DAT_VA_TYPE_VA, &memory.lmr, &memory.local_key,
			  &memory.remote_key, NULL, NULL));
	return memory;
}

void side_open(struct side *side)
{
	static _Alignas(4096) char memories[2][MEMORY_SIZE];

	*side = (struct side){ 0 };
	OK(dat_ia_open(adapter_name, 16, &side->async, &side->ia));
	OK(dat_pz_create(side->ia, &side->pz));
	side->table = *(DAT_PROVIDER **)side->pz;
	side->receives = new_evd(side, QUEUE_LENGTH, DAT_EVD_DTO_FLAG);
	side->requests = new_evd(side, QUEUE_LENGTH, DAT_EVD_DTO_FLAG | DAT_EVD_RMR_BIND_FLAG);
	side->connections = new_evd(side, QUEUE_LENGTH, DAT_EVD_CONNECTION_FLAG);
	side->arrivals = new_evd(side, QUEUE_LENGTH, DAT_EVD_CR_FLAG);
	OK(dat_psp_create_any(side->ia, &side->qualifier, side->arrivals, DAT_PSP_CONSUMER_FLAG,
			      &side->psp));
	side->ep = new_ep(side);
	side->memory = new_memory(side, side->pz, memories[side == &far], MEMORY_SIZE, ALL_RIGHTS);
	sem_init(&side->frozen, 0, 0);
	sem_init(&side->thawed, 0, 0);
}

void side_close(struct side *side)
{
	if (side->ia) {
		side_thaw(side);
		OK(dat_ia_close(side->ia, DAT_CLOSE_ABRUPT_FLAG));
	}
	side->ia = NULL;
}

int rig_open(void **state __attribute__((unused)))
{
	side_open(&near);
	side_open(&far);
	return 0;
}

int rig_open_linked(void **state)
{
	rig_open(state);
	link_up(near.ep, far.ep);
	return 0;
}

void rig_close(void)
{
	if (far.ia)
		side_thaw(&far);
	side_close(&near);
	side_close(&far);
}

static void hold_thread(void *argument, DAT_EVD_HANDLE evd __attribute__((unused)))
{
	struct side *side = argument;

	sem_post(&side->frozen);
	sem_wait(&side->thawed);
}

void side_freeze(struct side *side)
{
	DAT_EVD_HANDLE evd;
	DAT_CNO_HANDLE cno;

	OK(dat_cno_create(side->ia, ((DAT_OS_WAIT_PROXY_AGENT){ side, hold_thread }), &cno));
	OK(dat_evd_create(side->ia, 1, cno, DAT_EVD_SOFTWARE_FLAG, &evd));
	post_software(evd, 0);
	sem_wait(&side->frozen);
}

void side_thaw(struct side *side)
{
	sem_post(&side->thawed);
}

/* Below the ports that the kernel gives out, and each is used once. */
DAT_CONN_QUAL free_qualifier(void)
{
	static DAT_CONN_QUAL last = 10000;

	return ++last;
}

DAT_EP_PARAM describe_ep(DAT_EP_HANDLE ep)
{
	DAT_EP_PARAM answer;

	OK(dat_ep_query(ep, DAT_EP_FIELD_ALL, &answer));
	return answer;
}

void modify_ep(DAT_EP_HANDLE ep, DAT_EP_PARAM_MASK mask, DAT_EP_PARAM changes)
{
	OK(dat_ep_modify(ep, mask, &changes));
}

void dial(DAT_EP_HANDLE ep, DAT_CONN_QUAL qualifier)
{
	OK(dat_ep_connect(ep, LOOPBACK, qualifier, DAT_TIMEOUT_INFINITE, 0, NULL,
			  DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG));
}

DAT_CR_HANDLE next_request(const struct side *side)
{
	return expect_event(side->arrivals, DAT_CONNECTION_REQUEST_EVENT)
		.event_data.cr_arrival_event_data.cr_handle;
}

void link_up(DAT_EP_HANDLE active, DAT_EP_HANDLE passive)
{
	dial(active, far.qualifier);
	OK(dat_cr_accept(next_request(&far), passive, 0, NULL));
	expect_event(far.connections, DAT_CONNECTION_EVENT_ESTABLISHED);
	expect_event(near.connections, DAT_CONNECTION_EVENT_ESTABLISHED);
}

void link_afresh(void)
{
	near.ep = new_ep(&near);
	far.ep = new_ep(&far);
	link_up(near.ep, far.ep);
}

void post_receive(const struct side *side, size_t offset, uint32_t length, uint64_t cookie)
{
	OK(dat_ep_post_recv(side->ep, 1, LOCAL(side->memory, offset, length), COOKIE(cookie), 0));
}

void post_send(const struct side *side, size_t offset, uint32_t length, uint64_t cookie)
{
	OK(dat_ep_post_send(side->ep, 1, LOCAL(side->memory, offset, length), COOKIE(cookie), 0));
}

void post_write(size_t offset, uint32_t length, uint64_t cookie)
{
	OK(dat_ep_post_rdma_write(near.ep, 1, LOCAL(near.memory, offset, length), COOKIE(cookie),
				  REMOTE(far.memory, offset, length), 0));
}

void post_read(size_t offset, uint32_t length, uint64_t cookie)
{
	OK(dat_ep_post_rdma_read(near.ep, 1, LOCAL(near.memory, offset, length), COOKIE(cookie),
				 REMOTE(far.memory, offset, length), 0));
}

void post_software(DAT_EVD_HANDLE evd, uintptr_t number)
{
	DAT_EVENT event = { DAT_SOFTWARE_EVENT,
			    .event_data.software_event_data = { (void *)number } };

	OK(dat_evd_post_se(evd, &event));
}

DAT_EVENT next_event(DAT_EVD_HANDLE evd)
{
	DAT_EVENT event;
	DAT_COUNT more;

	OK(dat_evd_wait(evd, PATIENCE, 1, &event, &more));
	assert_ptr_equal(event.evd_handle, evd);
	return event;
}

DAT_EVENT expect_event(DAT_EVD_HANDLE evd, DAT_EVENT_NUMBER number)
{
	DAT_EVENT event = next_event(evd);

	assert_int_equal(event.event_number, number);
	return event;
}

void expect_nothing(DAT_EVD_HANDLE evd)
{
	DAT_EVENT event;

	FAILS(dat_evd_wait(evd, MOMENT, 1, &event, NULL), DAT_TIMEOUT_EXPIRED);
	assert_int_equal(dat_evd_dequeue(evd, &event), DAT_QUEUE_EMPTY);
}

DAT_DTO_COMPLETION_EVENT_DATA expect_work(DAT_EVD_HANDLE evd, uint64_t cookie,
					  DAT_DTO_COMPLETION_STATUS status)
{
	DAT_EVENT event = next_event(evd);
	DAT_DTO_COMPLETION_EVENT_DATA work = event.event_data.dto_completion_event_data;

	assert_int_equal(event.event_number, work.operation >= DAT_DTO_EXTENSION_BASE
						     ? (int)DAT_IB_DTO_EVENT
						     : DAT_DTO_COMPLETION_EVENT);
	assert_int_equal(work.user_cookie.as_64, cookie);
	assert_int_equal(work.status, status);
	return work;
}

void expect_done(DAT_EVD_HANDLE evd, uint64_t cookie, int operation, uint32_t length)
{
	DAT_DTO_COMPLETION_EVENT_DATA work = expect_work(evd, cookie, DAT_DTO_SUCCESS);

	assert_int_equal(work.operation, operation);
	assert_int_equal(work.transfered_length, length);
}

void expect_bind(DAT_EVD_HANDLE evd, DAT_RMR_HANDLE rmr, DAT_DTO_COMPLETION_STATUS status)
{
	DAT_EVENT event = expect_event(evd, DAT_RMR_BIND_COMPLETION_EVENT);

	assert_ptr_equal(event.event_data.rmr_completion_event_data.rmr_handle, rmr);
	assert_int_equal(event.event_data.rmr_completion_event_data.status, status);
}

void expect_async(const struct side *side, DAT_EVENT_NUMBER number, DAT_HANDLE subject, int reason)
{
	DAT_EVENT event = expect_event(side->async, number);

	assert_ptr_equal(event.event_data.asynch_error_event_data.dat_handle, subject);
	assert_int_equal(event.event_data.asynch_error_event_data.reason, reason);
}

void expect_status(DAT_EP_HANDLE ep, DAT_EP_STATE state, bool receives_idle, bool requests_idle)
{
	DAT_EP_STATE found;
	DAT_BOOLEAN receives, requests;

	OK(dat_ep_get_status(ep, &found, &receives, &requests));
	assert_int_equal(found, state);
	assert_int_equal(receives, receives_idle ? DAT_TRUE : DAT_FALSE);
	assert_int_equal(requests, requests_idle ? DAT_TRUE : DAT_FALSE);
}

void expect_end(const struct side *side, DAT_EVENT_NUMBER outcome)
{
	DAT_EVENT event = expect_event(side->connections, outcome);

	assert_ptr_equal(event.event_data.connect_event_data.ep_handle, side->ep);
	expect_status(side->ep, DAT_EP_STATE_DISCONNECTED, true, true);
}

void await_state(DAT_EP_HANDLE ep, DAT_EP_STATE state)
{
	AWAIT(describe_ep(ep).ep_state == state);
}

void pause_since(uint64_t start)
{
	if (clock_now() - start > PATIENCE * MICROSECOND)
		fail_msg("waited in vain");
	usleep(200);
}

static uint64_t word_at(size_t place, uint32_t seed)
{
	return (place + 1 + ((uint64_t)seed << 32)) * UINT64_C(0x9e3779b97f4a7c15) + seed;
}

void fill(char *bytes, size_t length, uint32_t seed)
{
	size_t place = 0;

	for (; place + 8 <= length; place += 8)
		memcpy(bytes + place, &(uint64_t){ word_at(place, seed) }, 8);
	memcpy(bytes + place, &(uint64_t){ word_at(place, seed) }, length - place);
}

bool holds(const char *bytes, size_t length, uint32_t seed)
{
	size_t place = 0;

	for (uint64_t word; place + 8 <= length; place += 8) {
		memcpy(&word, bytes + place, 8);
		if (word != word_at(place, seed))
			return false;
	}
	return !memcmp(bytes + place, &(uint64_t){ word_at(place, seed) }, length - place);
}
