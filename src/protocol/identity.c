#include "protocol/identity.h"

#include <inttypes.h>
#include <stdio.h>

enum { COARSE_PARTS = 3 };

/* By their names in a description's JSON. Add to the end, and only a part that the deciders of
 * earlier releases lack. */
static const char parts[][12] = {"identity",  "family",     "readout",
                                 "precision", "max_pixels", "joint"};

typedef struct {
    char digits[24];
} scratch;

/* A part as text. It is empty if it does not apply, or is false. */
static const char *value_of(const el_description *d, size_t part, scratch *s)
{
    const char *text = el_description_text(d, parts[part]);
    const double number = el_description_number(d, parts[part]);
    if (text || !(number > 0))
        return text ? text : "";
    snprintf(s->digits, sizeof s->digits, "%" PRIu64, (uint64_t)number);
    return s->digits;
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return el_hash(hash, text, strlen(text) + 1);
}

static uint64_t hash_parts(uint64_t hash, const el_description *d)
{
    scratch s;
    for (size_t part = 0; part < EL_COUNT(parts); part++)
        if (*value_of(d, part, &s))
            hash = hash_text(hash_text(hash, parts[part]), value_of(d, part, &s));
    for (size_t i = 0; i < d->inner_count; i++)
        hash = hash_text(hash_parts(hash_text(hash, "("), &d->inner[i]), ")");
    return hash;
}

uint64_t el_identity(const el_description *d)
{
    return hash_parts(EL_HASH_START, d);
}

uint64_t el_fingerprint_over(const el_description *d, el_str settings)
{
    uint64_t hash = el_hash(EL_HASH_START, settings.data, settings.size);
    scratch s;
    for (size_t i = 0; i < d->inner_count; i++)
        for (size_t part = 0; part < COARSE_PARTS; part++)
            hash = hash_text(hash, value_of(&d->inner[i], part, &s));
    return hash;
}

void el_put_identity(el_buffer *out, const el_description *d)
{
    el_put(out, "{");
    if (d->name)
        el_put_member_text(out, "name", d->name);
    for (size_t part = 0; part < EL_COUNT(parts); part++) {
        const char *text = el_description_text(d, parts[part]);
        const double number = el_description_number(d, parts[part]);
        if (text)
            el_put_member_text(out, parts[part], text);
        else if (number > 0)
            el_put_member_number(out, parts[part], number);
    }
    for (size_t i = 0; i < d->inner_count; i++) {
        el_put(out, i ? "," : ",\"over\":[");
        el_put_identity(out, &d->inner[i]);
    }
    el_put(out, d->inner_count ? "]}" : "}");
}

bool el_check_identity(const el_description *wanted, const el_description *actual, bool coarse,
                       el_error *err)
{
    for (size_t part = 0; part < (coarse ? COARSE_PARTS : EL_COUNT(parts)); part++) {
        scratch first, second;
        const char *was = value_of(wanted, part, &first), *is = value_of(actual, part, &second);
        if (strcmp(was, is) != 0 && (*was || !coarse))
            return el_fail(err, ELIGO_ERR_ARGUMENT, "the %s %s, and %s has \"%s\"", parts[part],
                           *was ? was : "unset", actual->name, is);
    }
    /* Equal fingerprints mean as many inner deciders, unless a file was edited. */
    for (size_t i = 0; !coarse && i < el_min(wanted->inner_count, actual->inner_count); i++)
        if (!el_check_identity(&wanted->inner[i], &actual->inner[i], false, err))
            return false;
    return true;
}
