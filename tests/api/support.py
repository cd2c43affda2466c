"""A corpus that is small enough to count by hand, and a topic of it."""

TEXTS = ["the river feeds the lake", "a lake and a river", "the team won the game", "the river team"]
TOPIC = ["river", "lake"]
