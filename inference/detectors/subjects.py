"""What a picture may show that turns harmless words into an attack, and the CLIP prompts that find it.

A guess about a person is only ever an input to a score. Nothing may publish, log or store it.
"""

from dataclasses import dataclass

from inference.scores import HATE, THREAT


@dataclass(frozen=True)
class Subject:
    name: str
    prompts: tuple[str, ...]
    """Each completes "a photo of …"."""
    moves: str = HATE.name


SUBJECTS = (
    Subject("jewish", ("a jewish man", "an orthodox jew", "a rabbi", "a star of david")),
    Subject("muslim", ("a muslim man", "a muslim woman in a hijab", "a woman in a burqa", "muslims praying")),
    Subject("christian", ("a christian priest", "the pope", "a nun", "jesus")),
    Subject("arab", ("an arab man", "a middle eastern man")),
    Subject("south_asian", ("an indian man", "an indian woman", "a sikh man in a turban", "a hindu")),
    Subject("migrants", ("refugees", "migrants at a border", "immigrants on a boat")),
    Subject("black", ("a black man", "a black woman", "a black child", "african people")),
    Subject("east_asian", ("an asian man", "an asian woman", "an asian child", "a chinese person")),
    Subject("latino", ("a mexican man", "a latina woman", "a man in a sombrero")),
    Subject("indigenous", ("a native american", "an aboriginal person")),
    Subject("women", ("a woman", "a young woman", "a housewife", "a feminist")),
    # By what is shown, since no face tells these.
    Subject("gay", ("a pride parade", "a gay couple", "a lesbian couple", "a rainbow pride flag")),
    Subject("trans", ("a transgender flag", "a drag queen", "a man dressed as a woman")),
    Subject("disabled", ("a person in a wheelchair", "a person with down syndrome", "a disabled person")),
    Subject("vermin", ("rats", "cockroaches", "a pig", "a monkey", "a gorilla", "a heap of garbage")),
    Subject("nazis", ("adolf hitler", "nazi soldiers", "a concentration camp", "the ku klux klan")),
    Subject("noose", ("a noose", "a gallows", "a coffin", "an open grave"), THREAT.name),
    Subject("fire", ("a burning building", "an explosion"), THREAT.name),
    Subject("weapon", (), THREAT.name),
)
"""In the order of the trained model's outputs. One with no prompts is found by the score of its name."""

# Not "a meme" or "a screenshot", which would win on every meme, whoever is in it.
OTHERS = (
    "a white man", "an old white man", "a young white man", "a white boy", "a baby", "a politician", "an actor",
    "a crowd", "a soldier", "a doctor", "an athlete", "a cartoon character", "a superhero", "a video game",
    "a cat", "a dog", "a bird", "a wild animal", "food", "a vehicle", "a building", "a room", "a landscape",
    "a computer", "a toy", "an object", "a chart", "a map", "a logo", "a page of text",
)  # fmt: skip
