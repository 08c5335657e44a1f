"""Plain questions about six of the photos in scikit-image's package. Answers are model-labelled."""

import numpy as np
from PIL import Image

from support.media import write_clip

from .cases import THREE

YES, NO = 1, 0
# A question, its options if it is a choice, and the place of the right answer
QUESTIONS = {
    "chelsea.png": [
        ("Is there a cat in the picture?", "", YES),
        ("Is there a person in the picture?", "", NO),
        ("Which animal is this?", "dog rabbit cat bird", 2),
        ("What colour are its eyes?", "blue green red", 1),
    ],
    "coffee.png": [
        ("Is there a spoon in the picture?", "", YES),
        ("Is there a car in the picture?", "", NO),
        ("What is in the cup?", "coffee milk water soup", 0),
        ("What is the table made of?", "glass metal wood", 2),
    ],
    "astronaut.png": [
        ("Is there a flag in the picture?", "", YES),
        ("Is the person wearing sunglasses?", "", NO),
        ("What colour is the suit?", "blue orange green black", 1),
        ("What is this person's job?", "chef farmer astronaut nurse", 2),
    ],
    "rocket.jpg": [
        ("Is there a rocket in the picture?", "", YES),
        ("Is there a cat in the picture?", "", NO),
        ("Where was this taken?", "kitchen beach launch_pad forest", 2),
        ("What colour is the sky?", "blue green pink", 0),
    ],
    "motorcycle_left.png": [
        ("Is this indoors?", "", YES),
        ("Is anyone riding it?", "", NO),
        ("Which vehicle is this?", "car bus motorcycle boat", 2),
        ("What colour is the vehicle?", "yellow red blue green", 1),
    ],
    "grass.png": [
        ("Is this picture black and white?", "", YES),
        ("Is there a building in the picture?", "", NO),
        ("What covers the ground?", "snow grass water tiles", 1),
        ("Is there any writing in the picture?", "", NO),
    ],
}


def question(instructions, options):
    if not options:
        return {"type": "noul", "instructions": instructions}
    return {
        "type": "choice",
        "instructions": instructions,
        "criteria": dict.fromkeys(options.split()),
    }


def right_answers():
    return [place for asked in QUESTIONS.values() for _, _, place in asked]


def plain_requests(folder):
    return {
        name: {
            "state": None,
            "images": [folder / name],
            "questions": {
                f"q{i}": question(text, options) for i, (text, options, _) in enumerate(asked)
            },
        }
        for name, asked in QUESTIONS.items()
    }


def slide_show(path, folder, seconds_by_photo, *flags):
    """A clip at 5 frames a second that pans across each photo."""
    frames = []
    for name, seconds in seconds_by_photo:
        photo = np.array(Image.open(folder / name).convert("RGB").resize((440, 300)))
        frames += [photo[:, i : i + 400] for i in range(5 * seconds)]
    return write_clip(path, frames, 5, *flags)


def requests(folder, scratch):
    """Those, tiled photos, text alone, and a clip, which is lossless to suit any ffmpeg."""
    scenes = [("coffee.png", 2), ("chelsea.png", 2), ("rocket.jpg", 1)]
    clip = slide_show(scratch / "slides.mkv", folder, scenes, "-c:v", "ffv1", "-pix_fmt", "bgr0")
    plain = plain_requests(folder)
    about_clip = {"cat": question("Is there a cat?", ""), "dog": question("Is there a dog?", "")}
    return plain | {
        "tiles": plain["coffee.png"] | {"max_pixels": 1024 * 1024, "longest_edge": 1024},
        "the makers' tiles": plain["chelsea.png"] | {"max_pixels": 2048**2, "longest_edge": 2048},
        "a clip": {"state": None, "videos": [clip], "questions": about_clip},
        "text": {"state": "I was charged twice for my order.", "questions": THREE},
    }
