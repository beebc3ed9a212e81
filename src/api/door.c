#include "api/door.h"

#include <event2/bufferevent_ssl.h>
#include <openssl/x509v3.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/route.h"
#include "api/tcp.h"
#include "files/text.h"

enum { SHORTEST_TOKEN = 16, TOKEN_FILE_BYTES = 4096 };

struct api_door {
	int fd;
	bool loopback;
	SSL_CTX *tls;
	char *url;
	char **hosts;
	/* By the right that each gives; NULL for none. Digests, whose comparison hides the length.
	 */
	char *digests[API_MAY_CHANGE + 1];
};

static char *only_line(struct text *text, GError **error)
{
	const char *token = "";

	for (const char *line; (line = text_next_line(text));) {
		if (*line && *token) {
			text_fail(text, error, "this file must hold the token and nothing else");
			return NULL;
		}
		token = *line ? line : token;
	}
	if (strlen(token) >= SHORTEST_TOKEN)
		return g_strdup(token);
	text_fail_at(text, 0, error,
		     "a token needs at least %d characters; `openssl rand -hex 16` makes one",
		     SHORTEST_TOKEN);
	return NULL;
}

char *api_read_token(const char *path, GError **error)
{
	struct stat file;

	if (!stat(path, &file) && file.st_mode & (S_IROTH | S_IWOTH)) {
		error_fail(error, "%s is open to every user; close it with chmod o-rw", path);
		return NULL;
	}
	struct text *text = text_open(path, TOKEN_FILE_BYTES, error);
	char *token = text ? only_line(text, error) : NULL;

	text_free(text);
	return token;
}

static char *digest_of(const char *token)
{
	return token ? g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1) : NULL;
}

static bool load_token(struct api_door *door, enum api_right right, const char *path,
		       GError **error)
{
	g_autofree char *token = path ? api_read_token(path, error) : NULL;

	door->digests[right] = digest_of(token);
	return !path || token;
}

static bool load_certificate(struct api_door *door, const struct api_door_setup *setup,
			     GError **error)
{
	const char *chain = setup->certificate_file;
	const char *key = setup->key_file;

	if (!chain)
		return !key || error_fail(error, "http_key_file needs http_certificate_file too");
	door->tls = tcp_tls_new(chain, key, error);
	return door->tls;
}

static bool open_socket(struct api_door *door, const struct addrinfo *address, const char *text,
			GError **error)
{
	g_autofree char *shown = NULL;

	door->loopback = tcp_is_loopback(address);
	if (!door->loopback &&
	    (!door->tls || (!door->digests[API_MAY_READ] && !door->digests[API_MAY_CHANGE])))
		return error_fail(
			error,
			"http_listen %s reaches beyond this machine, so it needs http_certificate_file, and http_token_file or http_read_token_file",
			text);
	door->fd = tcp_listen(address, text, &shown, error);
	if (door->fd < 0)
		return false;
	door->url = g_strdup_printf("%s://%s", door->tls ? "https" : "http", shown);
	return true;
}

struct api_door *api_door_open(const struct api_door_setup *setup, GError **error)
{
	struct addrinfo *address = tcp_parse_address("http_listen", setup->listen, error);

	if (!address)
		return NULL;
	struct api_door *door = g_new(struct api_door, 1);

	*door = (struct api_door){
		.fd = -1,
		.hosts = g_strsplit_set(setup->hosts ? setup->hosts : "", ", ", -1),
		.digests[API_MAY_CHANGE] = digest_of(setup->token),
	};
	if ((!setup->token && !load_token(door, API_MAY_CHANGE, setup->token_file, error)) ||
	    !load_token(door, API_MAY_READ, setup->read_token_file, error) ||
	    !load_certificate(door, setup, error) ||
	    !open_socket(door, address, setup->listen, error))
		api_door_free(g_steal_pointer(&door));
	freeaddrinfo(address);
	return door;
}

void api_door_free(struct api_door *door)
{
	if (!door)
		return;
	if (door->fd >= 0)
		close(door->fd);
	SSL_CTX_free(door->tls);
	g_free(door->url);
	g_strfreev(door->hosts);
	g_free(door->digests[API_MAY_READ]);
	g_free(door->digests[API_MAY_CHANGE]);
	g_free(door);
}

const char *api_door_url(const struct api_door *door)
{
	return door->url;
}

int api_door_take_socket(struct api_door *door)
{
	int fd = door->fd;

	door->fd = -1;
	return fd;
}

struct bufferevent *api_door_stream(const struct api_door *door, struct event_base *base)
{
	struct bufferevent *stream =
		door && door->tls ? bufferevent_openssl_socket_new(base, -1, SSL_new(door->tls),
								   BUFFEREVENT_SSL_ACCEPTING,
								   BEV_OPT_CLOSE_ON_FREE)
				  : bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);

	/* Given none, libevent would serve the client without TLS. */
	if (!stream)
		g_error("out of memory for a connection");
	return stream;
}

/* A page can make a name of its own lead here, but it cannot pass that off as an address. */
static bool is_our_name(const struct api_door *door, const char *host)
{
	g_autofree char *name = *host == '[' ? g_strndup(host + 1, strcspn(host + 1, "]"))
					     : g_strndup(host, strcspn(host, ":"));

	for (char **each = door->hosts; *each; each++)
		if (**each && !g_ascii_strcasecmp(*each, name))
			return true;
	return g_hostname_is_ip_address(name) || !g_ascii_strcasecmp(name, "localhost") ||
	       (door->tls &&
		X509_check_host(SSL_CTX_get0_certificate(door->tls), name, 0, 0, NULL) == 1);
}

/* Either scheme will do, since a proxy may have taken TLS off. */
static bool is_same_origin(const char *origin, const char *host)
{
	const char *rest = strstr(origin, "://");

	return rest && !g_ascii_strcasecmp(rest + strlen("://"), host);
}

/* A bearer token, or the password of any user. */
static char *offered_token(const char *header)
{
	const char *value = header ? strchr(header, ' ') : NULL;
	size_t size;

	if (value && !g_ascii_strncasecmp(header, "Bearer ", strlen("Bearer ")))
		return g_strstrip(g_strdup(value));
	if (!value || g_ascii_strncasecmp(header, "Basic ", strlen("Basic ")))
		return NULL;
	g_autofree char *pair = (char *)g_base64_decode(value, &size);
	const char *colon = memchr(pair, ':', size);

	return colon ? g_strndup(colon + 1, pair + size - colon - 1) : NULL;
}

static enum api_right right_of(const struct api_door *door, const char *authorization)
{
	g_autofree char *token = offered_token(authorization);
	g_autofree char *digest = digest_of(token);

	for (enum api_right right = API_MAY_CHANGE; digest && right > API_MAY_KNOCK; right--)
		if (door->digests[right] &&
		    !CRYPTO_memcmp(door->digests[right], digest, strlen(digest)))
			return right;
	return API_MAY_KNOCK;
}

bool api_door_admits(const struct api_door *door, struct evhttp_request *request,
		     enum api_right needed, GError **error)
{
	const struct evkeyvalq *headers = evhttp_request_get_input_headers(request);
	const char *host = evhttp_find_header(headers, "Host");
	const char *origin = evhttp_find_header(headers, "Origin");

	if (!host || !is_our_name(door, host))
		return api_fail(error, API_WRONG_HOST,
				"this manager is not known by that name; add it to http_hosts");
	if (origin && !is_same_origin(origin, host))
		return api_fail(error, API_FORBIDDEN, "pages of other sites may not use this API");
	enum api_right right = right_of(door, evhttp_find_header(headers, "Authorization"));
	bool open_to_read = door->loopback && !door->digests[API_MAY_READ];

	if (right >= needed || (needed == API_MAY_READ && open_to_read))
		return true;
	if (needed == API_MAY_CHANGE && (right == API_MAY_READ || !door->digests[needed]))
		return api_fail(error, API_FORBIDDEN,
				"a change over TCP needs the token in http_token_file");
	evhttp_add_header(evhttp_request_get_output_headers(request), "WWW-Authenticate",
			  needed == API_MAY_READ ? "Basic realm=\"Weft\"" : "Bearer");
	return api_fail(error, API_UNAUTHORIZED,
			"give the token, as a bearer token or as the password of any user");
}
