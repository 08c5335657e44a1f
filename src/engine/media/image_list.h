/* What a model sees of a request's media: a list of pictures. A picture is what the tower encodes
 * in one go: an image, a tile of one, or a video's frame or pair of frames. Photos are decoded only
 * when a picture's pixels are needed, so a cached embedding spares that too. */
#ifndef EL_IMAGE_LIST_H
#define EL_IMAGE_LIST_H

#include "engine/media/medium.h"
#include "engine/media/tiling.h"

/* A family's way of reading media. */
typedef struct {
    size_t min_pixels, max_pixels; /* of an image */
    size_t min_video_pixels;       /* of a video's frames together */
    size_t max_frame_pixels;
    double rate;                   /* frames taken for each second */
    size_t min_frames, max_frames; /* both 0 if it reads no video */
    double max_seconds;
    size_t max_video_tokens; /* of all videos together */
    size_t max_video_pixels; /* of a video's frames together, or 0 */
    bool counts_frames;      /* of a file, where OpenCV estimates their number from its duration */
    double list_rate; /* of a list of frames that gives none; if 0, its frames are all taken */
    el_filter filter;
    el_tiling tiling;

    /* From the tower */
    size_t token_side; /* in pixels */
    bool pairs_frames;
} el_media_rules;

typedef struct {
    el_medium *frames[2]; /* an image is both */
    el_size size;
    el_size grid;  /* its tokens across and down */
    el_digest key; /* of the frames' content, the size and the tile */
    size_t source; /* which of the request's media it is from */
    size_t item;   /* which image, page or video, among all of the list's */
    bool in_video;
    double seconds;       /* from the video's start */
    el_resizing resizing; /* to `size`, or for a tile, to the canvas that it is cut from */
    el_size tiles, place; /* how many its image has across and down, and which it is; or 0 */
} el_picture;

static inline size_t el_picture_tokens(const el_picture *picture)
{
    return picture->grid.width * picture->grid.height;
}

/* Zeroed, it is empty. */
typedef struct {
    el_picture *pictures;
    size_t count, capacity;
    size_t video_tokens, item_count;
} el_image_list;

bool el_image_list_add(el_image_list *images, el_medium *medium, size_t source,
                       const el_media_rules *rules, el_stop stop, el_error *err);
void el_image_list_free(el_image_list *images);

/* The numbers of the frames to read of a video file with `total` at this rate; returns how many. */
size_t el_choose_frames(size_t *numbers, size_t total, double rate, const el_media_rules *rules);

static inline bool el_picture_is_still(const el_picture *picture)
{
    return el_digest_compare(&picture->frames[0]->digest, &picture->frames[1]->digest) == 0;
}

/* The resized image that the last tile was cut from. Zeroed, it is empty; free `rgb`. */
typedef struct {
    uint8_t *rgb;
    size_t item;
} el_canvas;

/* Gives the RGB pixels of its frames, or of one if it is still. The caller frees them. */
bool el_picture_decode_and_resize(uint8_t **pixels, const el_picture *picture, el_canvas *canvas,
                                  el_stop stop, el_error *err);

#endif
