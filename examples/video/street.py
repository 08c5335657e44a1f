"""Watches a drawn street in real time, and plots the answers. Flags go to `eligo watch`."""

import argparse
import json
import subprocess
from pathlib import Path

from matplotlib.figure import Figure
from PIL import ImageDraw

from clips import HEIGHT, WIDTH, write_clip

# What is asked, and the seconds in which it is true.
EVENTS = {"Is a car in view?": (2, 7), "Is a person crossing the road?": (9, 14)}


def draw_street(pen: ImageDraw.ImageDraw, time: float) -> None:
    pen.rectangle((0, 0, WIDTH, HEIGHT), "lightblue")
    for x in range(10, WIDTH, 80):
        pen.rectangle((x, 20, x + 60, 90), "rosybrown")
    pen.rectangle((0, 90, WIDTH, HEIGHT), "dimgray")
    for y in range(96, HEIGHT, 16):
        pen.rectangle((190, y, 250, y + 8), "white")
    car, person = ((time - start) / (end - start) for start, end in EVENTS.values())
    if 0 <= car <= 1:
        left = car * (WIDTH + 90) - 90
        pen.rounded_rectangle((left + 18, 108, left + 70, 130), 8, "darkred")
        pen.rounded_rectangle((left, 124, left + 90, 148), 6, "red")
        for wheel in 20, 70:
            pen.circle((left + wheel, 148), 10, "black")
    if 0 <= person <= 1:
        top = 50 + 90 * person
        pen.circle((220, top), 7, "peachpuff")
        pen.line([(220, top + 7), (220, top + 30)], "navy", 10)
        pen.line([(212, top + 48), (220, top + 28), (228, top + 48)], "black", 4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=16)
    args, flags = parser.parse_known_args()
    write_clip(Path("street.mp4"), args.seconds, draw_street)
    questions = [word for question in EVENTS for word in ("--noul", question)]
    command = ["eligo", "watch", "street.mp4", "--window", "1", *questions, *flags]
    done = subprocess.run(command, stdout=subprocess.PIPE)
    if done.returncode:
        raise SystemExit(done.returncode)
    looks = [json.loads(line) for line in done.stdout.splitlines()]

    figure = Figure(figsize=(7, 3.5), layout="constrained")
    figure.supxlabel("Seconds; in grey, when it is true")
    for number, (question, truth) in enumerate(EVENTS.items(), 1):
        axes = figure.add_subplot(len(EVENTS), 1, number)
        axes.axvspan(*truth, color="0.9")
        chances = [look["answers"][f"q{number}"]["noul"] for look in looks]
        axes.plot([look["to"] for look in looks], chances, ".-")
        axes.set(title=question, xlim=(0, args.seconds), ylim=(-0.05, 1.05))
    figure.savefig("timeline.png", dpi=100)
    print(f"{len(looks)} looks are in timeline.png")


if __name__ == "__main__":
    main()
