/*
 * libevent 2.1's client cannot reach a local socket, so this speaks HTTP/1.0, which has no chunks,
 * over one of OpenSSL's streams.
 */
#include "weft/client.h"

#include <errno.h>
#include <glob.h>
#include <openssl/ssl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "api/door.h"
#include "api/route.h"
#include "files/text.h"

enum { PATIENCE_S = 120, LONGEST_LINE = 1 << 16, LARGEST_ANSWER = 1 << 30 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free_all)

static const char *variable(const char *name)
{
	const char *value = g_getenv(name);

	return value && *value ? value : NULL;
}

/* -1 with errno set if nobody answers. */
static int connect_to(const char *path)
{
	struct sockaddr_un address = { AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	g_strlcpy(address.sun_path, path, sizeof address.sun_path);
	if (!connect(fd, &address, sizeof address))
		return fd;
	int failure = errno;

	close(fd);
	errno = failure;
	return -1;
}

/* Those that are live, or that we may not try. */
static GPtrArray *usual_sockets(void)
{
	GPtrArray *paths = g_ptr_array_new_null_terminated(0, g_free, true);
	glob_t found = { 0 };

	glob(API_SOCKET_FOLDER "/*.sock", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		int fd = connect_to(found.gl_pathv[i]);

		if (fd >= 0 || errno != ECONNREFUSED)
			g_ptr_array_add(paths, g_strdup(found.gl_pathv[i]));
		if (fd >= 0)
			close(fd);
	}
	globfree(&found);
	return paths;
}

static char *choose_socket(GError **error)
{
	if (variable(API_SOCKET_VARIABLE))
		return g_strdup(variable(API_SOCKET_VARIABLE));
	g_autoptr(GPtrArray) paths = usual_sockets();

	if (paths->len == 1)
		return g_strdup(paths->pdata[0]);
	g_autofree char *list = paths->len ? g_strjoinv(", ", (char **)paths->pdata) : NULL;

	if (list)
		error_fail(error, "several managers run here; set WEFT_SOCKET to one of %s", list);
	else
		error_fail(error, "no weftd is listening in " API_SOCKET_FOLDER
				  "; start one, or name its socket in WEFT_SOCKET");
	return NULL;
}

static BIO *open_locally(GError **error)
{
	g_autofree char *path = choose_socket(error);
	int fd = path ? connect_to(path) : -1;

	if (path && fd < 0)
		error_fail(error, "cannot reach weftd at %s: %s. %s", path, g_strerror(errno),
			   errno == EACCES ? "Only the user that it runs as may"
					   : "Is it running?");
	return fd < 0 ? NULL : BIO_new_socket(fd, BIO_CLOSE);
}

/* The certificate must be one that the system trusts, or that SSL_CERT_FILE holds. */
static BIO *with_tls(BIO *plain, const char *host)
{
	SSL_CTX *context = SSL_CTX_new(TLS_client_method());
	SSL *session = NULL;

	SSL_CTX_set_default_verify_paths(context);
	SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
	BIO *tls = BIO_new_ssl(context, true);

	SSL_CTX_free(context);
	BIO_get_ssl(tls, &session);
	SSL_set1_host(session, host);
	if (!g_hostname_is_ip_address(host))
		SSL_set_tlsext_host_name(session, host);
	return BIO_push(tls, plain);
}

static BIO *open_url(const char *url, GString *request, GError **error)
{
	g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
	const char *host = uri ? g_uri_get_host(uri) : NULL, *file = variable("WEFT_TOKEN_FILE");
	bool tls = host && g_str_equal(g_uri_get_scheme(uri), "https");

	if (!host || g_uri_get_port(uri) < 0 ||
	    (!tls && !g_str_equal(g_uri_get_scheme(uri), "http"))) {
		error_fail(error, "WEFT_URL must be http://HOST:PORT or https://HOST:PORT");
		return NULL;
	}
	if (!tls && !g_regex_match_simple("\\A(localhost|::1|127(\\.\\d+){3})\\z", host, 0, 0)) {
		error_fail(error, "WEFT_URL must begin with https to reach another machine");
		return NULL;
	}
	g_autofree char *token = file ? api_read_token(file, error) : NULL;
	g_autofree char *place =
		g_strdup_printf(strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, g_uri_get_port(uri));

	if (file && !token)
		return NULL;
	g_string_append_printf(request, "Host: %s\r\n", place);
	if (token)
		g_string_append_printf(request, "Authorization: Bearer %s\r\n", token);
	BIO *stream = tls ? with_tls(BIO_new_connect(place), host) : BIO_new_connect(place);

	if (BIO_do_connect(stream) > 0)
		return stream;
	error_fail(error, "cannot reach weftd at %s%s", place,
		   tls ? ", or its certificate is not trusted; SSL_CERT_FILE names one to trust"
		       : "");
	BIO_free_all(stream);
	return NULL;
}

/* libevent gives an HTTP/1.0 answer a length only if the connection is to be kept. */
static BIO *send_request(const char *method, const char *address, bool endless, GError **error)
{
	g_autoptr(GString) request = g_string_new(NULL);

	g_string_printf(request, "%s %s HTTP/1.0\r\nContent-Length: 0\r\n%s", method, address,
			endless ? "" : "Connection: keep-alive\r\n");
	BIO *stream = variable("WEFT_URL") ? open_url(variable("WEFT_URL"), request, error)
					   : open_locally(error);

	if (!stream)
		return NULL;
	if (!endless)
		setsockopt((int)BIO_get_fd(stream, NULL), SOL_SOCKET, SO_RCVTIMEO,
			   &(struct timeval){ PATIENCE_S }, sizeof(struct timeval));
	g_string_append(request, "\r\n");
	sighandler_t before = signal(SIGPIPE, SIG_IGN);

	BIO_write(stream, request->str, (int)request->len);
	signal(SIGPIPE, before);
	return BIO_push(BIO_new(BIO_f_buffer()), stream);
}

/* Returns the status, or 0. */
static unsigned read_head(BIO *stream, uint64_t *length)
{
	char line[1024], *cursor = line;
	uint64_t status = 0;

	if (BIO_gets(stream, line, sizeof line) <= 0 ||
	    !(text_take(&cursor, "HTTP/1.0") || text_take(&cursor, "HTTP/1.1")) ||
	    !text_take_decimal(&cursor, &status))
		return 0;
	while (BIO_gets(stream, cursor = line, sizeof line) > 0) {
		if (!*text_skip_blanks(line))
			return status;
		if (text_take(&cursor, "Content-Length:"))
			text_take_decimal(&cursor, length);
	}
	return 0;
}

/* With no length, up to the end. NULL if it is cut short. */
static GString *read_body(BIO *stream, uint64_t length)
{
	GString *body = g_string_sized_new(MIN(length ? length : LONGEST_LINE, LARGEST_ANSWER));
	size_t wanted = MIN(length ? length : LONGEST_LINE, LARGEST_ANSWER), have = 0;

	for (size_t got;
	     have < wanted && BIO_read_ex(stream, body->str + have, wanted - have, &got);)
		have += got;
	if (have >= length)
		return g_string_set_size(body, have);
	g_string_free(body, true);
	return NULL;
}

static void explain(unsigned status, const GString *body, GError **error)
{
	json_auto_t *refusal = body ? json_loadb(body->str, body->len, 0, NULL) : NULL;
	const char *text = json_string_value(json_object_get(refusal, "error"));

	if (text)
		api_fail(error, status, "%s", text);
	else if (body)
		api_fail(error, status, "weftd answered with status %u", status);
	else
		error_fail(error, "weftd did not answer in full; it may have stopped");
}

GString *client_ask(const char *method, const char *address, GError **error)
{
	g_autoptr(BIO) stream = send_request(method, address, false, error);
	uint64_t length = 0;

	if (!stream)
		return NULL;
	unsigned status = read_head(stream, &length);
	g_autoptr(GString) body = status ? read_body(stream, length) : NULL;

	if (body && status == API_OK)
		return g_steal_pointer(&body);
	explain(status, body, error);
	return NULL;
}

json_t *client_json(const char *method, const char *address, GError **error)
{
	g_autoptr(GString) body = client_ask(method, address, error);
	json_t *report = body ? json_loadb(body->str, body->len, 0, NULL) : NULL;

	if (body && !report)
		error_fail(error, "the answer to %s is not JSON", address);
	return report;
}

bool client_follow(const char *address, bool (*take)(const json_t *event), GError **error)
{
	g_autoptr(BIO) stream = send_request("GET", address, true, error);
	g_autofree char *line = g_malloc(LONGEST_LINE);
	uint64_t length = 0;

	if (!stream)
		return false;
	unsigned status = read_head(stream, &length);

	if (status != API_OK) {
		g_autoptr(GString) body = status ? read_body(stream, length) : NULL;

		explain(status, body, error);
		return false;
	}
	for (char *cursor; BIO_gets(stream, cursor = line, LONGEST_LINE) > 0;) {
		json_auto_t *event =
			text_take(&cursor, "data:") ? json_loads(cursor, 0, NULL) : NULL;

		if (event && !take(event))
			return true;
	}
	return error_fail(error, "weftd has closed the stream; it may have stopped");
}

GString *client_address(const char *path, const char *last_segment)
{
	GString *address = g_string_new(path);

	return last_segment ? g_string_append_uri_escaped(address, last_segment, NULL, false)
			    : address;
}

void client_add(GString *address, const char *name, const char *value)
{
	if (!value)
		return;
	g_string_append_c(address, strchr(address->str, '?') ? '&' : '?');
	g_string_append_uri_escaped(address, name, NULL, false);
	g_string_append_c(address, '=');
	g_string_append_uri_escaped(address, value, NULL, false);
}

void client_add_all(GString *address, const char *name, char *const *values)
{
	for (; values && *values; values++)
		client_add(address, name, *values);
}
