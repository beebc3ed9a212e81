#include "opamgt/inbox.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "opamgt/sa_shapes.h"
#include "wire/opa_notice.h"
#include "wire/translation.h"

/* Room for every port of the largest subnet to go and come back. Unused pages cost nothing. */
enum { LETTERS_MAX = 1 << 17 };

struct inbox {
	int waiting; /* counts the letters */
	pthread_mutex_t lock;
	size_t first, count;
	struct letter letters[LETTERS_MAX];
};

struct letter letter_of_report(const uint8_t *mad, size_t length)
{
	bool opa = mad_dialect(mad) == DIALECT_OPA;

	/* The stock Omni-Path manager cuts a notice short, halfway through its details. */
	if (length < SA_HEADER_SIZE + (opa ? wire_offset(OPA_NOTICE_DETAILS) : IB_SA_NOTICE_SIZE) ||
	    length > OPA_MAD_SIZE || wire_get(mad, MAD_CLASS) != CLASS_SA ||
	    wire_get(mad, MAD_ATTRIBUTE) != ATTR_NOTICE)
		return (struct letter){ OMGT_STATUS_ERROR };
	size_t given = length - SA_HEADER_SIZE;
	size_t size = opa ? MAX(given, OPA_NOTICE_SIZE) : OPA_NOTICE_SIZE;
	void *notice = calloc(1, size);

	if (!notice)
		return (struct letter){ OMGT_STATUS_INSUFFICIENT_MEMORY };
	if (opa)
		memcpy(notice, mad + SA_HEADER_SIZE, given);
	else
		translation_of_notice(mad + SA_HEADER_SIZE, notice);
	shape_flip(&notice_shape, notice);
	return (struct letter){ OMGT_STATUS_SUCCESS, notice, size };
}

struct inbox *inbox_new(void)
{
	struct inbox *inbox = calloc(1, sizeof *inbox);

	if (!inbox)
		return NULL;
	inbox->waiting = eventfd(0, EFD_SEMAPHORE | EFD_NONBLOCK | EFD_CLOEXEC);
	if (inbox->waiting < 0) {
		free(inbox);
		return NULL;
	}
	pthread_mutex_init(&inbox->lock, NULL);
	return inbox;
}

static struct letter *letter_at(struct inbox *inbox, size_t place)
{
	return &inbox->letters[(inbox->first + place) % LETTERS_MAX];
}

void inbox_free(struct inbox *inbox)
{
	if (!inbox)
		return;
	for (size_t i = 0; i < inbox->count; i++)
		free(letter_at(inbox, i)->notice);
	close(inbox->waiting);
	pthread_mutex_destroy(&inbox->lock);
	free(inbox);
}

void inbox_put(struct inbox *inbox, struct letter letter)
{
	pthread_mutex_lock(&inbox->lock);
	if (inbox->count >= LETTERS_MAX - 1) {
		free(letter.notice);
		letter = (struct letter){ OMGT_STATUS_OVERRUN };
	}
	bool fits = inbox->count < LETTERS_MAX;

	if (fits)
		*letter_at(inbox, inbox->count++) = letter;
	pthread_mutex_unlock(&inbox->lock);
	if (fits)
		eventfd_write(inbox->waiting, 1);
}

struct letter inbox_take(struct inbox *inbox, int64_t deadline)
{
	for (eventfd_t one; eventfd_read(inbox->waiting, &one);) {
		int ready = poll(&(struct pollfd){ inbox->waiting, POLLIN, 0 }, 1,
				 deadline_left(deadline));

		if (ready <= 0)
			return (struct letter){ ready ? OMGT_STATUS_ERROR : OMGT_STATUS_TIMEOUT };
	}
	pthread_mutex_lock(&inbox->lock);
	struct letter letter = *letter_at(inbox, 0);

	inbox->first = --inbox->count ? (inbox->first + 1) % LETTERS_MAX : 0;
	pthread_mutex_unlock(&inbox->lock);
	return letter;
}
