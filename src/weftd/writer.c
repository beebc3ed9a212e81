#include "weftd/writer.h"

struct writer {
	struct loop *loop;
	struct journal *journal;
	GThreadPool *thread;
};

static void do_chore(void *data, void *context)
{
	g_autofree struct chore *chore = data;
	const struct writer *writer = context;
	g_autoptr(GError) error = NULL;
	bool succeeded = chore->work(chore->context, chore->data, &error);

	if (error)
		journal_write(writer->journal, JOURNAL_ERROR, "disk", "%s", error->message);
	if (chore->free_data)
		chore->free_data(chore->data);
	if (chore->done) {
		loop_enter(writer->loop);
		chore->done(chore->context, succeeded);
		loop_leave(writer->loop);
	}
}

struct writer *writer_new(struct loop *loop, struct journal *journal)
{
	struct writer *writer = g_new(struct writer, 1);

	*writer = (struct writer){ loop, journal,
				   g_thread_pool_new(do_chore, writer, 1, true, NULL) };
	return writer;
}

void writer_free(struct writer *writer)
{
	if (writer)
		g_thread_pool_free(writer->thread, false, true);
	g_free(writer);
}

void writer_add(struct writer *writer, struct chore chore)
{
	g_thread_pool_push(writer->thread, g_memdup2(&chore, sizeof chore), NULL);
}

bool writer_is_behind(struct writer *writer)
{
	return g_thread_pool_unprocessed(writer->thread);
}
