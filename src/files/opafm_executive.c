/* <Fe> and its TLS settings. Only the option oob_listen can open the port beyond this machine. */
#include "files/opafm.h"
#include "wire/executive.h"

/* The last that is given, under either spelling, in <Shared> or <Fe> of either scope. */
static const struct element *setting(struct opafm *file, const char *name, const char *other_name)
{
	const char *const sections[] = { "Shared", "Fe" }, *names[] = { name, other_name };
	const struct element *last = NULL;

	for (size_t scope = 0; scope < G_N_ELEMENTS(file->scopes); scope++)
		for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
			for (size_t j = 0; j < G_N_ELEMENTS(names) && names[j]; j++) {
				g_autofree char *path = g_strjoin("/", sections[i], names[j], NULL);

				last = element_find(file->scopes[scope], path) ?: last;
			}
	return last;
}

static const char *text_or(const struct element *element, const char *otherwise)
{
	return element && *element->text ? element->text : otherwise;
}

static const char *tls_file(struct opafm *file, const char *name, const char *otherwise)
{
	g_autofree char *path = g_build_filename(
		text_or(setting(file, "SslSecurityDir", NULL), "/usr/local/ssl/opafm"),
		text_or(setting(file, name, NULL), otherwise), NULL);

	return g_intern_string(path);
}

static bool read_tls(struct opafm *file, struct options *options)
{
	bool revoking = false;

	options->oob_certificate_file = tls_file(file, "SslSecurityFmCertificate", "fm_cert.pem");
	options->oob_key_file = tls_file(file, "SslSecurityFmPrivateKey", "fm_key.pem");
	options->oob_authority_file =
		tls_file(file, "SslSecurityFmCaCertificate", "fm_ca_cert.pem");
	options->oob_chain_depth = 1;
	const char *list = tls_file(file, "SslSecurityFmCaCRL", "fm_ca_crl.pem");
	bool good =
		opafm_byte(file, setting(file, "SslSecurityFmCertChainDepth", NULL), 0, UINT8_MAX,
			   &options->oob_chain_depth) &&
		opafm_switch(file,
			     setting(file, "SslSecurityFmCaCRLEnable", "SslSecurityFmCaCRLEnabled"),
			     &revoking);

	options->oob_revocation_file = revoking ? list : options->oob_revocation_file;
	return good;
}

/* A misspelt switch would quietly leave TLS, or revocation, off. */
static bool check_spelling(struct opafm *file)
{
	static const char *const switches[] = { "SslSecurityEnable", "SslSecurityFmCaCRLEnable" };

	for (size_t scope = 0; scope < G_N_ELEMENTS(file->scopes); scope++)
		element_each_child(section, file->scopes[scope])
			element_each_child(child, section)
				for (size_t i = 0; i < G_N_ELEMENTS(switches); i++)
					if (!g_str_has_prefix(child->name, switches[i]) &&
					    config_resembles(child->name, switches[i]))
						return opafm_fail(file, child,
								  "is <%s> a misspelt <%s>?",
								  child->name, switches[i]);
	return true;
}

bool opafm_read_executive(struct opafm *file)
{
	struct options *options = &file->policy->options;
	bool started = false, secure = false;
	uint64_t port = EXECUTIVE_PORT;

	for (size_t scope = 0; scope < G_N_ELEMENTS(file->scopes); scope++)
		if (!opafm_switch(file, element_find(file->scopes[scope], "Fe/Start"), &started))
			return false;
	if (!opafm_number(file, setting(file, "TcpPort", NULL), 0, UINT16_MAX, &port) ||
	    !opafm_switch(file, setting(file, "SslSecurityEnable", "SslSecurityEnabled"), &secure))
		return false;
	if (!started)
		return true;
	if (!options->oob_listen) {
		g_autofree char *text = g_strdup_printf("%u", (unsigned)port);

		options->oob_listen = g_intern_string(text);
		config_note(file->notes, NULL,
			    "%s: <Fe> serves this machine only; oob_listen ADDRESS:%s opens it to "
			    "others, with TLS",
			    file->text->name, text);
	}
	return check_spelling(file) &&
	       (!secure || options->oob_certificate_file || read_tls(file, options));
}
