#include "base/media/digest.h"

#include <assert.h>
#include <openssl/evp.h>

bool el_digest_of(el_digest *digest, el_str head, el_str body, el_error *err)
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    if (!context)
        return el_fail_memory(err);
    const bool ok = EVP_DigestInit_ex(context, EVP_sha256(), NULL) &&
                    EVP_DigestUpdate(context, head.data, head.size) &&
                    EVP_DigestUpdate(context, body.data, body.size) &&
                    EVP_DigestFinal_ex(context, digest->bytes, NULL);
    EVP_MD_CTX_free(context);
    return ok || el_fail(err, ELIGO_ERR_INTERNAL, "OpenSSL could not compute a digest");
}

void el_digest_hex(char *out, const el_digest *digest, size_t count)
{
    assert(count <= sizeof digest->bytes);
    for (size_t i = 0; i < 2 * count; i++)
        out[i] = "0123456789abcdef"[digest->bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
    out[2 * count] = '\0';
}
