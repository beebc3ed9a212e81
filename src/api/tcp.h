/* What the TCP listeners share: their addresses, their sockets and their TLS. */
#pragma once

#include <event2/listener.h>
#include <glib.h>
#include <netdb.h>
#include <openssl/ssl.h>
#include <stdbool.h>

/* PORT, which is on loopback, ADDRESS:PORT or [ADDRESS]:PORT. `option` is named in the error. */
struct addrinfo *tcp_parse_address(const char *option, const char *text, GError **error);

bool tcp_is_loopback(const struct addrinfo *address);

/* The socket, or -1. `shown` is ADDRESS:PORT, with the port that was given out if 0 was asked for.
 */
int tcp_listen(const struct addrinfo *address, const char *text, char **shown, GError **error);

/* Who holds the other end of a connection on loopback. False if that cannot be told. */
bool tcp_peer_user(int fd, uid_t *user);

/* A listener's error callback. Out of descriptors, its socket would stay readable for ever. */
void tcp_pause_accepting(struct evconnlistener *listener, void *unused);

/* With a NULL `key`, the key is in the file of the chain. */
SSL_CTX *tcp_tls_new(const char *chain, const char *key, GError **error);
