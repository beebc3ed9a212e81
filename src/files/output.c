#include "files/output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool write_fail(const char *path, GError **error)
{
	return error_fail(error, "%s: cannot write it: %s", path, g_strerror(errno));
}

/* A rename lasts only once the folder is on disk too. Some file systems cannot be asked. */
static void sync_folder(const char *path)
{
	g_autofree char *folder = g_path_get_dirname(path);
	int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0) {
		fsync(fd);
		close(fd);
	}
}

bool output_save(const char *path, const void *data, size_t size, int mode, GError **error)
{
	if (!g_file_set_contents_full(path, data, (gssize)size,
				      G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
				      mode, error))
		return false;
	sync_folder(path);
	return true;
}

static void output_clear(struct output *output)
{
	g_free(output->path);
	g_free(output->temporary);
	*output = (struct output){ 0 };
}

bool output_open(struct output *output, const char *path, GError **error)
{
	struct stat status;

	*output = (struct output){ .path = g_strdup(path) };
	if (g_str_equal(path, "-")) {
		output->stream = stdout;
	} else if (!lstat(path, &status) && !S_ISREG(status.st_mode)) {
		output->stream = fopen(path, "we");
	} else {
		output->temporary = g_strconcat(path, ".XXXXXX", NULL);
		int fd = g_mkstemp_full(output->temporary, O_WRONLY | O_CLOEXEC, 0666);

		output->stream = fd < 0 ? NULL : fdopen(fd, "w");
	}
	if (output->stream)
		return true;
	write_fail(path, error);
	output_clear(output);
	return false;
}

bool output_close(struct output *output, GError **error)
{
	bool good = !fflush(output->stream) && !ferror(output->stream);

	if (good && output->temporary)
		good = !fsync(fileno(output->stream)) && !rename(output->temporary, output->path);
	if (!good)
		write_fail(output->path, error);
	if (output->stream != stdout)
		fclose(output->stream);
	if (output->temporary && good)
		sync_folder(output->path);
	else if (output->temporary)
		unlink(output->temporary);
	output_clear(output);
	return good;
}
