"""Drives a lap in several ways. The car keeps moving while the driver thinks."""

import argparse
import subprocess
import time

import eligo
from drivers import Driver, by_chat, by_decider
from world import HEIGHT, WIDTH, Car

RATE = 20  # steps of the world, and frames of the video, a second


def lap(name: str, driver: Driver, most_seconds: float, latency: float | None) -> str:
    car, steps, thoughts, weaving = Car(), 0, 0, 0.0
    source = f"-f rawvideo -pix_fmt rgb24 -s {WIDTH}x{HEIGHT} -r {RATE} -i -".split()
    command = ["ffmpeg", "-v", "error", "-y", *source, "-pix_fmt", "yuv420p", f"{name}.mp4"]

    def going() -> bool:
        return car.laps < 1 and not car.crashed and steps < most_seconds * RATE

    with subprocess.Popen(command, stdin=subprocess.PIPE) as video:
        while video.stdin and going():
            frame, start = car.camera(), time.perf_counter()
            steering, throttle = driver(frame)
            # Until the answer came, the old controls were in force.
            for _ in range(max(1, round((latency or time.perf_counter() - start) * RATE))):
                if going():
                    car.move(1 / RATE)
                    video.stdin.write(car.camera().tobytes())
                    steps += 1
            thoughts, weaving = thoughts + 1, weaving + abs(steering - car.steering)
            car.steering, car.throttle = steering, throttle
    end = "finished" if car.laps >= 1 else "crashed" if car.crashed else "ran out of time"
    return (
        f"{name:9} {end} after {steps / RATE:.1f} s and {min(car.laps, 1):.0%} of the lap; "
        f"{1000 * steps / RATE / thoughts:.0f} ms a frame; the wheel moves {weaving / thoughts:.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", "-m")
    parser.add_argument("--chat", metavar="URL", help="such as http://127.0.0.1:8080/v1")
    parser.add_argument("--chat-model", default="default")
    parser.add_argument("--seconds", type=float, default=120, help="allowed for the lap")
    parser.add_argument("--latency", type=float, help="seconds a frame, in place of the measured")
    args = parser.parse_args()
    decider = eligo.load(args.model)
    drivers = {"weighted": by_decider(decider, True), "winner": by_decider(decider, False)}
    if args.chat:
        drivers["chat"] = by_chat(args.chat, args.chat_model)
    for name, driver in drivers.items():
        print(lap(name, driver, args.seconds, args.latency), flush=True)


if __name__ == "__main__":
    main()
