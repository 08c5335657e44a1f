/* Media as d3 reads them, before any network. */
#include <stdio.h>

#include "base/number.h"
#include "engine/backends/patches.h"
#include "engine/families/vision.h"
#include "engine/media/clip.h"
#include "probe.h"

el_media_rules d3_rules(void)
{
    el_media_rules rules = *el_d3_family()->media();
    el_set_tower_geometry(
        &rules, &(el_tower){.architecture = el_qwen_tower(), .patch_side = 16, .merge_side = 2});
    return rules;
}

static void write_picture(probe *p, const el_picture *picture, FILE *rgb, FILE *patches)
{
    enum { SIDE = 16, PLANE = SIDE * SIDE };
    const el_tower *tower = &(el_tower){.patch_side = SIDE, .merge_side = 2};
    uint8_t *decoded;
    need(p, el_picture_decode_and_resize(&decoded, picture, NULL, (el_stop){0}, &p->err));
    const el_pixels pixels = {decoded, picture->size.width, picture->size.height,
                              el_picture_is_still(picture)};
    const size_t bytes = 3 * pixels.width * pixels.height;
    for (size_t frame = 0; frame <= picture->in_video; frame++)
        fwrite(decoded + (pixels.still ? 0 : frame * bytes), 1, bytes, rgb);
    for (size_t patch = 0; patches && patch < el_patch_count(tower, &pixels); patch++) {
        float frames[2][3 * PLANE];
        el_cut_patch(frames[0], tower, &pixels, 0, patch);
        el_cut_patch(frames[1], tower, &pixels, 1, patch);
        for (size_t plane = 0; plane < 6; plane++) /* by channel, and then by frame */
            fwrite(frames[plane % 2] + plane / 2 * PLANE, sizeof(float), PLANE, patches);
    }
    free(decoded);
}

static el_medium *medium_of(probe *p, const eligo_request *request, const el_json *seconds)
{
    el_medium *medium = request->media->medium;
    el_video_part part;
    if (!el_json_double(el_json_at(seconds, 0), &part.from) ||
        !el_json_double(el_json_at(seconds, 1), &part.to))
        return el_medium_hold(medium);
    need(p, el_medium_of_part(&medium, medium, part, &p->err));
    return medium;
}

/* The size and time of a request's pictures. Their pixels go to the file "rgb", and their patches
 * to the file "patches", if there is such a member. */
void probe_draw(probe *p)
{
    const el_media_rules rules = d3_rules();
    for (size_t line = 0; line < p->line_count; line++) {
        const el_json *given = line_json(p, line);
        FILE *rgb = fopen(el_json_str(el_json_get(given, "rgb")).data, "wb");
        FILE *patches = fopen(el_json_str(el_json_get(given, "patches")).data, "wb");
        eligo_request *request = line_request(p, line);
        el_image_list images = {0};
        need(p, request);
        el_medium *medium = medium_of(p, request, el_json_get(given, "part"));
        need(p, el_image_list_add(&images, medium, 0, &rules, (el_stop){0}, &p->err));
        el_medium_release(medium);
        el_put(&p->out, "{");
        el_put_member_count(&p->out, "width", images.pictures->size.width);
        el_put_member_count(&p->out, "height", images.pictures->size.height);
        el_put_member_count(&p->out, "tokens", el_picture_tokens(images.pictures));
        el_put(&p->out, ",\"times\":[");
        for (size_t i = 0; i < images.count; i++) {
            el_put_json_comma(&p->out);
            el_put(&p->out, el_decimals(images.pictures[i].seconds, 1).text);
            if (rgb)
                write_picture(p, &images.pictures[i], rgb, patches);
        }
        el_put(&p->out, "]}\n");
        if (rgb)
            fclose(rgb);
        if (patches)
            fclose(patches);
        el_image_list_free(&images);
        eligo_request_free(request);
    }
}

/* The numbers of the frames that are read of "total_frames" at "fps". */
void probe_choose(probe *p)
{
    const el_media_rules rules = d3_rules();
    for (size_t line = 0; line < p->line_count; line++) {
        const el_json *given = line_json(p, line);
        size_t numbers[EL_MAX_FRAMES];
        double rate;
        el_json_double(el_json_get(given, "fps"), &rate);
        const size_t count =
            el_choose_frames(numbers, count_of(given, "total_frames"), rate, &rules);
        for (size_t i = 0; i < count; i++)
            el_putf(&p->out, "%s%zu", i ? "," : "[", numbers[i]);
        el_put(&p->out, "]\n");
    }
}
