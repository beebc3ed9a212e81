/* The adapter parameters of dat.conf: PROVIDER ADDRESS [DATAGRAM-PROVIDER] [copy]. */
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <stdio.h>

#include "dapl/transport/transport.h"

static bool find_interface(const char *name, struct in_addr *address)
{
	struct ifaddrs *all;
	bool found = false;

	if (getifaddrs(&all))
		return false;
	for (struct ifaddrs *one = all; one && !found; one = one->ifa_next) {
		found = one->ifa_addr && one->ifa_addr->sa_family == AF_INET &&
			!strcmp(one->ifa_name, name);
		if (found)
			*address = ((struct sockaddr_in *)one->ifa_addr)->sin_addr;
	}
	freeifaddrs(all);
	return found;
}

const char *network_parse(const char *text, struct network_settings *settings)
{
	char words[5][PROVIDER_NAME_SIZE];
	int count = sscanf(text, "%23s %23s %23s %23s %23s", words[0], words[1], words[2], words[3],
			   words[4]);
	struct in_addr *address = &settings->address.sin_addr;

	*settings = (struct network_settings){ .address.sin_family = AF_INET };
	settings->copy = count > 2 && !strcmp(words[count - 1], "copy");
	count -= settings->copy;
	if (count < 2 || count > 3)
		return "expected PROVIDER ADDRESS [DATAGRAM-PROVIDER] [copy], as in \"tcp 127.0.0.1\"";
	if (inet_pton(AF_INET, words[1], address) != 1 && !find_interface(words[1], address))
		return "the second word is neither an IPv4 address nor an interface that has one";
	if (address->s_addr == INADDR_ANY)
		return "0.0.0.0 would listen everywhere; give one address of this host";
	memcpy(settings->wire_provider, words[0], strlen(words[0]));
	if (count == 3)
		memcpy(settings->lane_provider, words[2], strlen(words[2]));
	return NULL;
}
