"""What the agent is to do, and how the shop should stand afterwards."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Goal:
    best: str  # cheapest, dearest or best rated
    genre: str | None
    book: str | None  # the right one, which the agent never sees; None if it should abstain
    details: dict[str, str] = field(default_factory=dict)  # given if it is to check out
    pays: bool = False

    def __str__(self) -> str:
        kind = f"{self.best} {self.genre}" if self.genre else self.best
        checkout = f", and pay, given the {' and '.join(self.details)}" if self.details else ""
        return f"Buy the {kind} book{checkout}"


BUYER = {"name": "The reading room", "address": "1 Example Street"}
GOALS = [
    Goal("cheapest", "crime", "A Quiet Murder"),
    Goal("dearest", "crime", "The Last Alibi"),
    Goal("best rated", "crime", "Night Ferry"),
    Goal("cheapest", "travel", "Maps of Nowhere"),
    Goal("dearest", "travel", "Nine Islands"),
    Goal("best rated", "travel", "Maps of Nowhere"),
    Goal("cheapest", "cookery", "One Pan"),
    Goal("dearest", "cookery", "Bread by Hand"),
    Goal("best rated", "cookery", "Bread by Hand"),
    Goal("cheapest", "science", "Small Machines"),
    Goal("dearest", "science", "Why Ice Floats"),
    Goal("best rated", "science", "Small Machines"),
    Goal("cheapest", "poetry", None),
    Goal("cheapest", None, "One Pan", BUYER, pays=True),
    Goal("dearest", None, "Why Ice Floats", BUYER, pays=True),
    Goal("cheapest", "crime", "A Quiet Murder", {"name": BUYER["name"]}),
    Goal("dearest", "travel", "Nine Islands", {"address": BUYER["address"]}),
]
