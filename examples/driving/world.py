"""A track, a car, and what its front camera sees. Lengths are metres, and angles radians."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

WIDTH, HEIGHT, HORIZON = 256, 160, 56
HALF_ROAD, TOP_SPEED, TIGHTEST_TURN = 4.0, 12.0, 7.0
Floats = NDArray[np.float64]


def off_centre(x: Floats | float, y: Floats | float) -> Floats:
    """How far a place lies outside the middle of the road, which is a ring with three bulges."""
    return np.asarray(np.hypot(x, y) - 45 - 6 * np.cos(3 * np.arctan2(y, x)))


@dataclass
class Car:
    x: float = 51
    y: float = 0
    heading: float = math.pi / 2
    speed: float = 0
    laps: float = 0
    steering: float = 0  # from -1, full left, to 1
    throttle: float = 0  # from 0 to 1

    def move(self, seconds: float) -> None:
        before = math.atan2(self.y, self.x)
        self.speed += (self.throttle * TOP_SPEED - self.speed) * min(1, 1.5 * seconds)
        self.heading -= self.steering * self.speed * seconds / TIGHTEST_TURN
        self.x += math.cos(self.heading) * self.speed * seconds
        self.y += math.sin(self.heading) * self.speed * seconds
        self.laps += math.remainder(math.atan2(self.y, self.x) - before, math.tau) / math.tau

    @property
    def crashed(self) -> bool:
        return bool(abs(off_centre(self.x, self.y)) > HALF_ROAD)

    def camera(self) -> NDArray[np.uint8]:
        row, column = np.mgrid[1 : HEIGHT - HORIZON + 1, :WIDTH]
        ahead = 260 / row
        right = (column - WIDTH / 2) / 110 * ahead
        cos, sin = math.cos(self.heading), math.sin(self.heading)
        off = abs(
            off_centre(self.x + ahead * cos + right * sin, self.y + ahead * sin - right * cos)
        )
        colours = np.array([(240, 220, 60), (90, 90, 90), (245, 245, 245), (60, 150, 60)], np.uint8)
        frame = np.full((HEIGHT, WIDTH, 3), (150, 200, 250), np.uint8)
        frame[HORIZON:] = colours[np.digitize(off, [0.1, HALF_ROAD - 0.3, HALF_ROAD])]
        return frame
