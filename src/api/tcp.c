#include "api/tcp.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "fabric/error.h"
#include "files/text.h"

struct addrinfo *tcp_parse_address(const char *option, const char *text, GError **error)
{
	const struct addrinfo hints = { AI_NUMERICHOST | AI_NUMERICSERV,
					.ai_socktype = SOCK_STREAM };
	const char *colon = strrchr(text, ':'), *port = colon ? colon + 1 : text;
	bool bracketed = colon && *text == '[' && colon[-1] == ']';
	g_autofree char *host =
		colon ? g_strndup(text + bracketed, colon - text - 2L * bracketed) : NULL;
	bool local = !host || !*host || g_str_equal(host, "localhost");
	struct addrinfo *found = NULL;
	uint64_t number;

	if (!text_parse_number(port, UINT16_MAX, &number) ||
	    (!local && !bracketed && strchr(host, ':')) ||
	    getaddrinfo(local ? "127.0.0.1" : host, port, &hints, &found))
		error_fail(
			error,
			"%s cannot be \"%s\"; give PORT, or a numeric ADDRESS:PORT such as 10.0.0.1:9315 or [::1]:9315",
			option, text_shown(text).text);
	return found;
}

bool tcp_is_loopback(const struct addrinfo *address)
{
	const struct sockaddr *at = address->ai_addr;

	if (at->sa_family == AF_INET6)
		return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)at)->sin6_addr);
	return ntohl(((const struct sockaddr_in *)at)->sin_addr.s_addr) >> IN_CLASSA_NSHIFT ==
	       IN_LOOPBACKNET;
}

int tcp_listen(const struct addrinfo *address, const char *text, char **shown, GError **error)
{
	char host[NI_MAXHOST], port[NI_MAXSERV];
	socklen_t size = address->ai_addrlen;
	bool six = address->ai_family == AF_INET6;
	int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 || evutil_make_listen_socket_reuseable(fd) ||
	    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)) ||
	    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, address->ai_addr, size) || listen(fd, SOMAXCONN) ||
	    getsockname(fd, address->ai_addr, &size)) {
		error_fail(error, "cannot listen on %s: %s", text, g_strerror(errno));
		if (fd >= 0)
			close(fd);
		return -1;
	}
	getnameinfo(address->ai_addr, size, host, sizeof host, port, sizeof port,
		    NI_NUMERICHOST | NI_NUMERICSERV);
	*shown = g_strdup_printf("%s%s%s:%s", six ? "[" : "", host, six ? "]" : "", port);
	return fd;
}

union endpoint {
	struct sockaddr any;
	struct sockaddr_in four;
	struct sockaddr_in6 six;
};

static __be16 split_endpoint(const union endpoint *endpoint, __be32 address[4])
{
	if (endpoint->any.sa_family == AF_INET6)
		memcpy(address, &endpoint->six.sin6_addr, sizeof endpoint->six.sin6_addr);
	else
		address[0] = endpoint->four.sin_addr.s_addr;
	return endpoint->four.sin_port;
}

/* TCP has no SO_PEERCRED, but the kernel will describe the peer's socket, as it does for ss. */
bool tcp_peer_user(int fd, uid_t *user)
{
	union endpoint ours = { 0 }, theirs = { 0 };

	if (getsockname(fd, &ours.any, &(socklen_t){ sizeof ours }) ||
	    getpeername(fd, &theirs.any, &(socklen_t){ sizeof theirs }))
		return false;
	struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} request = { { sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST },
		      { ours.any.sa_family, IPPROTO_TCP,
			.id.idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } } };
	struct {
		struct nlmsghdr header;
		struct inet_diag_msg body;
	} reply = { 0 };

	request.body.id.idiag_sport = split_endpoint(&theirs, request.body.id.idiag_src);
	request.body.id.idiag_dport = split_endpoint(&ours, request.body.id.idiag_dst);
	int kernel =
		socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);

	if (kernel < 0)
		return false;
	bool answered = send(kernel, &request, sizeof request, 0) > 0 &&
			recv(kernel, &reply, sizeof reply, 0) == sizeof reply;

	close(kernel);
	*user = reply.body.idiag_uid;
	/* A socket that its program has closed has no inode, and is said to be root's. */
	return answered && reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
	       reply.body.idiag_state != TCP_LISTEN && reply.body.idiag_inode;
}

static void resume(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *listener)
{
	evconnlistener_enable(listener);
}

void tcp_pause_accepting(struct evconnlistener *listener, void *unused G_GNUC_UNUSED)
{
	evconnlistener_disable(listener);
	event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, resume, listener,
			&(struct timeval){ 1 });
}

static int no_passphrase(char *text G_GNUC_UNUSED, int size G_GNUC_UNUSED,
			 int writing G_GNUC_UNUSED, void *context G_GNUC_UNUSED)
{
	return -1;
}

static bool use_certificate(SSL_CTX *tls, const char *chain, const char *key, GError **error)
{
	SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
	SSL_CTX_set_options(tls, SSL_OP_NO_RENEGOTIATION);
	SSL_CTX_set_default_passwd_cb(tls, no_passphrase);
	if (SSL_CTX_use_certificate_chain_file(tls, chain) != 1)
		return error_fail(error, "cannot read a certificate in PEM form from %s", chain);
	if (SSL_CTX_use_PrivateKey_file(tls, key, SSL_FILETYPE_PEM) != 1 ||
	    SSL_CTX_check_private_key(tls) != 1)
		return error_fail(
			error,
			"cannot read the certificate's key, in PEM form and with no passphrase, from %s",
			key);
	return true;
}

SSL_CTX *tcp_tls_new(const char *chain, const char *key, GError **error)
{
	SSL_CTX *tls = SSL_CTX_new(TLS_server_method());

	if (!use_certificate(tls, chain, key ? key : chain, error))
		SSL_CTX_free(g_steal_pointer(&tls));
	return tls;
}
