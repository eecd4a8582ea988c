"""An order that asks again for the doubtful slot: python -m examples.order [ORDER ANSWER...]

With no recordings it plays synthetic samples, to a café that has run out of oat milk.
"""

import sys
from collections.abc import Callable

from recognizer import Recognizer
from recognizer.support.files import PathLike, bundled

PROMPTS = {"no_input": "I heard nothing.", "incomplete": "Please say the whole order."}


def take_order(orders: Recognizer, ask: Callable[[str], PathLike]) -> dict[str, str]:
    result = orders.decode(ask("What would you like?"))
    while result.status == "no_match" and not result.doubtful:
        result = orders.decode(ask(PROMPTS.get(result.reason or "", "Sorry, what was that?")))
    slots = dict(result.nbest[0].slots)
    for name in result.doubtful:
        one_slot = orders.with_rules(name)  # in this grammar each slot has a rule of its name
        while (answer := one_slot.decode(ask(f"Which {name}?"))).status == "no_match":
            pass
        slots[name] = answer.slots.get(name, answer.text)
    return slots


def main() -> None:
    samples = [bundled("data", "samples", f"{name}.flac") for name in ("coffee", "soy-milk")]
    recordings = iter(sys.argv[1:] or samples)

    def ask(question: str) -> PathLike:
        print(question)
        return next(recordings, None) or sys.exit("no more recordings")

    print(take_order(Recognizer("coffee", slots={"milk": ["skim milk", "soy milk", "almond milk"]}), ask))


if __name__ == "__main__":
    main()
