/* Noticing that a model's files have been written to. A pass reads rows of the embedding and the
 * readout from them, which would then be mixed with the layers that were packed from other weights.
 *
 * The system sets a file's time before it changes the bytes, so a check that follows a read vouches
 * for it. A file that is renamed, replaced by another or deleted stays open with its old bytes. */
#include "engine/runtime/engine.h"

/* Hashes of the files' `touched` times */
typedef struct {
    uint64_t then, now;
} touches;

/* The first of the files whose size or time of writing has changed, or NULL. */
static const el_file *find_written(const el_checkpoint *checkpoint, touches *t)
{
    for (size_t i = 0; i < checkpoint->file_count; i++) {
        const el_file *file = checkpoint->files[i];
        const el_stamp now = el_file_stamp(file);
        if (now.size != file->opened.size || now.written != file->opened.written)
            return file;
        t->then = el_hash(t->then, &file->opened.touched, sizeof file->opened.touched);
        t->now = el_hash(t->now, &now.touched, sizeof now.touched);
    }
    return NULL;
}

static bool has_its_fingerprint(const eligo_model *model)
{
    el_error ignored;
    uint64_t fingerprint;
    return el_model_spec_fingerprint(&fingerprint, &model->spec, &ignored) &&
           fingerprint == model->description.fingerprint;
}

/* The path of what has changed, or NULL. */
static const char *find_change(eligo_model *model)
{
    touches t = {EL_HASH_START, EL_HASH_START};
    const el_file *written = find_written(&model->spec.checkpoint, &t);
    if (!written)
        written = find_written(&model->spec.projector, &t);
    if (written)
        return written->path;
    if (t.now == t.then || t.now == model->harmless_touch)
        return NULL;
    /* Only the bytes tell a rename from a copy that has set the time back, as `cp -p` does. */
    if (!has_its_fingerprint(model))
        return model->spec.checkpoint.path;
    model->harmless_touch = t.now;
    return NULL;
}

bool el_check_files(eligo_model *model, el_error *err)
{
    const char *path = model->changed_path;
    if (!path)
        path = find_change(model);
    if (!path)
        return true;
    model->changed_path = path; /* for good, since the caches may hold mixed results */
    return el_fail(err, ELIGO_ERR_IO,
                   "%s: it was changed while the model was open; open the model again", path);
}
