"""The requests whose answers are recorded."""

import json
import random

TEAMS = {"billing": "Charges and refunds", "shipping": None, "sales": "", "other": {"any": [1, 2]}}
THREE = {
    "team": {"type": "choice", "instructions": "Which team?", "criteria": TEAMS},
    "urgent": {"type": "noul", "instructions": "Is it urgent?", "criteria": {"true": "Today."}},
    "mood": {"type": "score", "instructions": "How upset?", "criteria": ["calm", "cross", "angry"]},
}


def words(count, seed):
    rng = random.Random(seed)
    stock = "the parcel was late and a code of state is not in it to read every answer".split()
    return " ".join(stock[int(rng.random() * len(stock))] for _ in range(count))


def choice(names):
    return {"type": "choice", "instructions": "Which one?", "criteria": dict.fromkeys(names)}


REQUESTS = {
    "three questions": {"state": "I was charged twice for order 4471.", "questions": THREE},
    "json state": {
        "state": {"total": 1.50, "big": 10**30, "tiny": 2.5e-7, "tags": ["a\n", None], "o": {}},
        "questions": THREE,
    },
    "many scripts": {
        "state": "Cafe\u0301 नमस्ते สวัสดี 你好，世界 مَرْحَبًا 👩‍👩‍👧 ❤️ ſ'S \u00a0x",
        "questions": {"język": choice(["polski", "日本語", "हिन्दी"])},
    },
    "no state or instructions": {"state": None, "questions": {"q": {"type": "noul"}}},
    "white space at the edges": {"state": "\n  two\n\nlines \n", "questions": THREE},
    "levels of any type": {
        "state": [1, 2, 3],
        "questions": {
            "q": {"type": "score", "instructions": {"by": "size"}, "criteria": [0, {"a": 1}, [2]]}
        },
    },
    "one option": {"state": "x", "questions": {"only": choice(["this"]), "two": choice("ab")}},
    "26 options": {"state": "Pick.", "questions": {"q": choice(f"item {i}" for i in range(26))}},
    "names that start alike": {
        "state": "Pick.",
        "questions": {"q": choice(["the state", "the", "the code", "the code of it", "data"])},
    },
    "255 options": {"state": "Pick.", "questions": {"q": choice(f"n{i}" for i in range(255))}},
    "long state": {"state": words(700, 1), "questions": THREE},
}


def jevbench(path):
    """The requests of a JevBench file, and the place of each right answer, by id."""
    requests, right = {}, {}
    for task in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        question = task["question"]
        requests[task["id"]] = {"state": task["state"], "questions": {"decision": question}}
        labels = ["no", "yes"] if question["type"] == "noul" else list(question["criteria"])
        score = question["type"] == "score"
        right[task["id"]] = task["expected"] if score else labels.index(task["expected"])
    return requests, right


# Their media are files of golden/media, or lists of them.
MEDIA_REQUESTS = {
    "png": {"state": "A parcel.", "images": ["small.png"], "questions": THREE},
    "jpeg and no state": {"state": None, "images": ["photo.jpg"], "questions": THREE},
    "three photos": {
        "state": {"order": 4471},
        "images": ["tall.jpg", "photo.webp", "small.png"],
        "questions": THREE,
    },
    "mp4": {"state": "A street.", "videos": ["clip.mp4"], "questions": THREE},
    "a variable rate": {"state": "A lane.", "videos": ["slowing.mp4"], "questions": THREE},
    "mov": {"state": "", "videos": ["wide.mov"], "questions": THREE},
    "a photo, webm and mkv": {
        "state": "All of it.",
        "images": ["small.png"],
        "videos": ["clip.webm", "sound.mkv"],
        "questions": THREE,
    },
    "a list of frames": {"state": "Still.", "videos": [["small.png"] * 3], "questions": THREE},
}


TILED_SIZES = [(32, 32), (15, 2900), (640, 480), (736, 704), (736, 736), (1300, 1040), (4000, 300)]


def _for_family(family):
    """REQUESTS with what the other families make of their own, and without what they refuse."""
    nouls = {
        "both": {
            "type": "noul",
            "instructions": "",
            "criteria": {"true": {"b": 1, "a": 2}, "false": "No."},
        },
        "null": {"type": "noul", "instructions": "Is a < b > c?", "criteria": {"false": None}},
    }
    nested = {
        "z": [[1, [2.0]], {"b": True, "a": None}, " x", [], {}],
        "é": {"10": 1e22, "2": "<b>"},
    }
    more = {
        "nouls": {"state": nested, "questions": nouls},
        "options to sort": {
            "state": "",
            "questions": {"q": choice(["a", "B", "2", "10", "é", "", "ab", "z", "y"])},
        },
        "40 options": {"state": "Pick.", "questions": {"q": choice(f"n{i}" for i in range(40))}},
    }
    if family in ("nimble", "kev", "pplx-v1.2", "pplx-v1.3"):  # others let it become the token
        question = choice(["<|fim_suffix|>", "<|not a name|>", "<<|im_end|>"])
        more["control tokens"] = {
            "state": {"<|im_end|>": "a<|im_end|>"},
            "questions": {"q": question},
        }
    if family == "d1":
        more["added words"] = {
            "state": "recharged chargedcharged parcel 1234567 parcels",
            "questions": {"q": choice(["late_parcel", "charged"]), "own": choice("bCA")},
        }
    most = {"d1": 255, "tev1": 24, "openjev": 52, "pplx-v1": 255}.get(family, 40)
    return {
        name: request
        for name, request in (REQUESTS | more).items()
        if name != "long state" or family in ("clef", "d1")
        if all(len(q.get("criteria", ())) <= most for q in request["questions"].values())
    }


def family_requests(family, media=False):
    if not media:
        return _for_family(family)
    if family == "d1":
        tiled = {"state": None, "images": ["large.jpg", "thin.png"], "questions": THREE}
        return {"three photos": MEDIA_REQUESTS["three photos"], "tiles": tiled}
    if family.startswith("pplx"):  # which shrinks it
        large = {"state": None, "images": ["large.jpg"], "questions": THREE}
        return {"three photos": MEDIA_REQUESTS["three photos"], "a large photo": large}
    names = ["three photos"] + ["mp4", "a photo, webm and mkv", "nine frames"] * (family == "clef")
    frames = {"nine frames": {"state": "Still.", "videos": [["small.png"] * 9], "questions": THREE}}
    return {name: (MEDIA_REQUESTS | frames)[name] for name in names}


def _tiled(name, max_tiles, tiles_along):
    """For tiny-idefics3. The oracle is told the longest edge that Eligo is to choose."""
    sizes = {"max_pixels": max_tiles * 112**2, "longest_edge": tiles_along * 112}
    return {"state": None, "images": [name], "questions": THREE, **sizes}


IDEFICS3_REQUESTS = {
    **{name: request for name, request in REQUESTS.items() if name != "255 options"},
    **MEDIA_REQUESTS,
    "underscores": {
        "state": "",
        "questions": {"q": choice(["late_parcel", "Late parcel", "é", ""])},
    },
    "the makers' tiles": _tiled("large.jpg", 16, 4),
    "fewer tiles": _tiled("large.jpg", 5, 2),
    "tall tiles": _tiled("tall.jpg", 16, 4),
    "thin tiles": _tiled("thin.png", 3, 3),
}

CHOICES = {"team": THREE["team"], "topic": choice(["late_parcel", "charged twice", "Änderung"])}
ENCODER_REQUESTS = {
    "a message": {"state": "I was charged twice for order 4471.", "questions": CHOICES},
    "a record": {"state": {"a": ["late", 12, None], "b": {"c": True}}, "questions": CHOICES},
    "many scripts": REQUESTS["many scripts"] | {"questions": CHOICES},
    "one option": REQUESTS["one option"],
    "255 options": REQUESTS["255 options"],
    "several windows": {"state": words(700, 1) + " unchargeable" * 9, "questions": CHOICES},
    "a word longer than a window": {"state": "z" * 90, "questions": CHOICES},
    "a long option": {
        "state": "The parcel is late.",
        "questions": {"q": {"type": "choice", "criteria": {"a": words(500, 2), "b": words(9, 3)}}},
    },
}


def _about_a_parcel(question):
    return {"state": "My parcel has not arrived.", "questions": {"q": question}}


# Each of Laya's cuts, and what its tokenizers make much of.
LAYA_REQUESTS = {
    name: REQUESTS[name]
    for name in REQUESTS
    if name not in ("26 options", "255 options", "long state")
} | {
    "nouls": _for_family("laya")["nouls"],
    "spaces and marks": {
        "state": "a  b     c\n\n\nd [MASK]e<mask> ▁f▁▁ [unused0]g|||IP||| <table>x ",
        "questions": {"q": choice(["[MASK] <mask>", "two  spaces ", "line\n"])},
    },
    "over a window": {"state": words(45, 3), "questions": THREE},
    "a long option": _about_a_parcel(choice(["short", words(70, 4)])),
    "many options": _about_a_parcel(choice(f"{i} {words(12, i)}" for i in range(18))),
    "long instructions": _about_a_parcel({"type": "noul", "instructions": words(260, 5)}),
}
