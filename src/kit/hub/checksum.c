#include "kit/hub/checksum.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"

enum { BLOCK = 1 << 20 };

static bool hash_file(char hex[2 * EVP_MAX_MD_SIZE + 1], EVP_MD_CTX *digest, const el_file *file,
                      const el_repo_file *listed, unsigned char *block, el_error *err)
{
    char header[32];
    const int header_size = snprintf(header, sizeof header, "blob %" PRIu64, file->size) + 1;
    bool ok =
        EVP_DigestInit_ex(digest, strlen(listed->hash) == 40 ? EVP_sha1() : EVP_sha256(), NULL) &&
        (listed->in_lfs || EVP_DigestUpdate(digest, header, (size_t)header_size));
    for (uint64_t at = 0; ok && at < file->size; at += BLOCK) {
        const size_t size = el_min(BLOCK, file->size - at);
        if (!el_file_read(file, block, at, size, err))
            return false;
        ok = EVP_DigestUpdate(digest, block, size);
    }
    unsigned size;
    if (!ok || !EVP_DigestFinal_ex(digest, block, &size))
        return el_fail(err, ELIGO_ERR_INTERNAL, "OpenSSL could not compute a checksum");
    for (size_t i = 0; i < size; i++)
        snprintf(hex + 2 * i, 3, "%02x", block[i]);
    return true;
}

bool el_check_file(bool *matches, const char *path, const el_repo_file *listed, el_error *err)
{
    char hex[2 * EVP_MAX_MD_SIZE + 1] = "";
    el_file *file;
    *matches = false;
    if (!el_file_open(&file, path, err))
        return false;
    EVP_MD_CTX *digest = EVP_MD_CTX_new();
    unsigned char *block = el_new(BLOCK, 1);
    const bool ok =
        ((digest && block) || el_fail_memory(err)) &&
        (file->size != listed->size || hash_file(hex, digest, file, listed, block, err));
    *matches = ok && strcmp(hex, listed->hash) == 0;
    free(block);
    EVP_MD_CTX_free(digest);
    el_file_close(file);
    return ok;
}
