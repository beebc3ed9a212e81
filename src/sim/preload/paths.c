/*
 * Turns the paths of RDMA devices and their sysfs into those of the simulated node, whose sysfs
 * is a tree of real files that the simulator brings up to date when asked.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/netlink.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "sim/preload/preload.h"
#include "sim/server/channel.h"

enum { INFINIBAND_MAJOR = 231 };

/* libibumad reads a P_Key table one file at a time; one look at the node serves for all of them. */
#define TABLE_FRESH_TIME (10 * MILLISECONDS)

static const char *const simulated[] = { "/sys/class/infiniband", "/sys/class/misc/rdma_cm",
					 "/dev/infiniband", "/dev/hfi1" };

static bool is_simulated(const char *path)
{
	for (size_t i = 0; path && i < sizeof simulated / sizeof *simulated; i++)
		if (!strncmp(path, simulated[i], strlen(simulated[i])))
			return true;
	return false;
}

/* `room` has PATH_MAX bytes. With no simulator the result is empty, which names no file. */
static const char *redirect(const char *path, char *room)
{
	static _Thread_local struct sim_reply root;
	static _Thread_local uint64_t fresh_until;

	if (!is_simulated(path))
		return path;
	if (!strstr(path, "/pkeys/") || channel_clock() > fresh_until) {
		int connection = client_ask(SIM_ASK_SYSFS, 0, true, &root, NULL);

		fresh_until = 0;
		if (connection < 0)
			return "";
		close(connection);
		fresh_until = channel_clock() + TABLE_FRESH_TIME;
	}
	return snprintf(room, PATH_MAX, "%s%s", root.text, path) < PATH_MAX ? room : "";
}

/* A relative path, a link or /dev/char would lead past the redirection to real hardware. */
static bool is_real_device(int folder, const char *path)
{
	struct stat file;
	int before = errno;
	bool real = !REAL(fstatat)(folder, path, &file, 0) && S_ISCHR(file.st_mode) &&
		    major(file.st_rdev) == INFINIBAND_MAJOR;

	errno = before;
	return real;
}

static bool names_device(const char *path, const char *stem, unsigned *number)
{
	char *end;

	if (strncmp(path, stem, strlen(stem)) != 0)
		return false;
	*number = strtoul(path + strlen(stem), &end, 10);
	return end != path + strlen(stem) && !*end;
}

static int with_flags(int fd, int flags)
{
	if (fd >= 0) {
		fcntl(fd, F_SETFD, flags & O_CLOEXEC ? FD_CLOEXEC : 0);
		fcntl(fd, F_SETFL, flags & O_NONBLOCK);
	}
	return fd;
}

static int open_path(int folder, const char *path, int flags, mode_t mode)
{
	char room[PATH_MAX];
	struct sim_reply reply;
	unsigned number;

	if (!is_simulated(path))
		return is_real_device(folder, path) ? client_fail(ENODEV)
						    : REAL(openat64)(folder, path, flags, mode);
	if (names_device(path, "/dev/infiniband/umad", &number))
		return with_flags(umad_file_open(number), flags);
	if (names_device(path, "/dev/infiniband/issm", &number))
		return with_flags(
			client_ask(SIM_ASK_ISSM, number, !(flags & O_NONBLOCK), &reply, NULL),
			flags);
	if ((flags & O_ACCMODE) != O_RDONLY)
		return client_fail(strncmp(path, "/dev/", strlen("/dev/")) ? EACCES : ENOENT);
	return REAL(openat64)(folder, redirect(path, room), flags, mode);
}

/* NOLINTBEGIN(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name) */
#define OPENER(name, folder, ...)                                                   \
	EXPORTED int name(__VA_ARGS__, int flags, ...)                              \
	{                                                                           \
		va_list rest;                                                       \
                                                                                    \
		va_start(rest, flags);                                              \
		bool creates = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE; \
		mode_t mode = creates ? va_arg(rest, mode_t) : 0;                   \
                                                                                    \
		va_end(rest);                                                       \
		return open_path(folder, path, flags, mode);                        \
	}                                                                           \
	EXPORTED int __##name##_2(__VA_ARGS__, int flags);                          \
	int __##name##_2(__VA_ARGS__, int flags)                                    \
	{                                                                           \
		return open_path(folder, path, flags, 0);                           \
	}

OPENER(open, AT_FDCWD, const char *path)
OPENER(open64, AT_FDCWD, const char *path)
OPENER(openat, folder, int folder, const char *path)
OPENER(openat64, folder, int folder, const char *path)

/* opa-fm holds the issm device as a stream. */
static FILE *open_stream(const char *path, const char *mode)
{
	char room[PATH_MAX];
	unsigned number;

	if (path && names_device(path, "/dev/infiniband/issm", &number)) {
		int fd = open_path(AT_FDCWD, path, strchr(mode, 'e') ? O_CLOEXEC : 0, 0);

		return fd < 0 ? NULL : fdopen(fd, mode);
	}
	path = redirect(path, room);
	if (!is_real_device(AT_FDCWD, path))
		return REAL(fopen64)(path, mode);
	errno = ENODEV;
	return NULL;
}

#define STREAM_OPENER(name)                                     \
	EXPORTED FILE *name(const char *path, const char *mode) \
	{                                                       \
		return open_stream(path, mode);                 \
	}

STREAM_OPENER(fopen)
STREAM_OPENER(fopen64)

#define REDIRECTED(type, name, parameters, ...) \
	EXPORTED type name parameters           \
	{                                       \
		char room[PATH_MAX];            \
                                                \
		path = redirect(path, room);    \
		return REAL(name)(__VA_ARGS__); \
	}

/* clang-format off */
#define SCANNER(name, entry)                                                                   \
	REDIRECTED(int, name, (const char *path, struct entry ***list,                         \
			       int (*keep)(const struct entry *),                              \
			       int (*order)(const struct entry **, const struct entry **)),    \
		   path, list, keep, order)

SCANNER(scandir, dirent)
SCANNER(scandir64, dirent64)
REDIRECTED(DIR *, opendir, (const char *path), path)
REDIRECTED(int, chdir, (const char *path), path)
REDIRECTED(int, access, (const char *path, int mode), path, mode)
REDIRECTED(int, eaccess, (const char *path, int mode), path, mode)
REDIRECTED(int, faccessat, (int at, const char *path, int mode, int flags), at, path, mode, flags)
REDIRECTED(int, stat, (const char *path, struct stat *out), path, out)
REDIRECTED(int, lstat, (const char *path, struct stat *out), path, out)
REDIRECTED(int, stat64, (const char *path, struct stat64 *out), path, out)
REDIRECTED(int, lstat64, (const char *path, struct stat64 *out), path, out)
REDIRECTED(int, fstatat, (int at, const char *path, struct stat *out, int flags),
	   at, path, out, flags)
REDIRECTED(int, fstatat64, (int at, const char *path, struct stat64 *out, int flags),
	   at, path, out, flags)
REDIRECTED(int, statx, (int at, const char *path, int flags, unsigned mask, struct statx *out),
	   at, path, flags, mask, out)
REDIRECTED(ssize_t, readlink, (const char *path, char *out, size_t size), path, out, size)
REDIRECTED(ssize_t, getxattr, (const char *path, const char *name, void *out, size_t size),
	   path, name, out, size)
REDIRECTED(ssize_t, lgetxattr, (const char *path, const char *name, void *out, size_t size),
	   path, name, out, size)
/* clang-format on */

/* rdma-core finds real devices through netlink before it looks at sysfs. */
EXPORTED int socket(int domain, int type, int protocol)
{
	if (domain == AF_NETLINK && protocol == NETLINK_RDMA)
		return client_fail(EPROTONOSUPPORT);
	return REAL(socket)(domain, type, protocol);
}
/* NOLINTEND(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name) */
