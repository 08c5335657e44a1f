"""python -m oracle.samples: rewrites golden/media. Record the answers again afterwards."""

from support.media import SAMPLES, encoded, ffmpeg, scenery, write_clip


def moving(width, height, count):
    return [scenery(width, height, frame) for frame in range(count)]


def main():
    SAMPLES.mkdir(exist_ok=True)
    photos = {
        "small.png": encoded(scenery(100, 75)),
        "photo.jpg": encoded(scenery(500, 333, 9), "JPEG", quality=70),
        "tall.jpg": encoded(scenery(210, 470, 30), "JPEG", progressive=True, subsampling=0),
        "large.jpg": encoded(scenery(1010, 540, 70), "JPEG", quality=40),
        "thin.png": encoded(scenery(640, 12, 5)),
        "photo.webp": encoded(scenery(300, 250, 50), "WEBP"),
    }
    for name, content in photos.items():
        (SAMPLES / name).write_bytes(content)
    sound = ["-f", "lavfi", "-i", "anullsrc=r=8000:cl=mono:d=2.2"]
    hd = ["-colorspace", "bt709", "-color_primaries", "bt709", "-color_trc", "bt709"]
    write_clip(SAMPLES / "clip.mp4", moving(160, 120, 75), 25, "-crf", 30)
    write_clip(SAMPLES / "wide.mov", moving(640, 360, 20), "30000/1001", "-crf", 36, *hd)
    write_clip(SAMPLES / "clip.webm", moving(128, 96, 20), 8, "-crf", 45, "-b:v", 0)
    slowing = ["-vf", "setpts='if(lt(N,15),N,15+(N-15)*5)/30/TB'", "-vsync", "vfr"]
    write_clip(SAMPLES / "slowing.mp4", moving(96, 64, 30), 30, "-crf", 30, *slowing)
    # Its sound outlasts its picture, so the last frame that is chosen does not exist.
    silent = write_clip(SAMPLES / "silent.mkv", moving(96, 128, 20), 10, "-crf", 30)
    ffmpeg("-i", silent, *sound, "-c:v", "copy", "-c:a", "flac", SAMPLES / "sound.mkv")
    silent.unlink()


if __name__ == "__main__":
    main()
