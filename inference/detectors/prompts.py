"""The CLIP prompts that every picture category competes with."""

# Look-alikes of weapons are here so that they do not pass for one.
BACKGROUND = [
    "something", "a person", "a man", "a woman", "a child", "a group of people", "a face", "a hand", "an animal",
    "a pet", "a bird", "food", "a drink", "a kitchen", "a room", "an office", "a street", "a building",
    "a landscape", "a plant", "a vehicle", "an aircraft", "a machine", "a computer", "a toy", "clothes",
    "a sport", "a meme", "a cartoon", "a screenshot", "text", "a chart", "a logo", "a film scene", "a politician",
    "a blur", "a plain background", "a person pointing a finger", "a person holding a phone",
    "a person holding a microphone", "a person holding a camera", "a person holding a tool", "cutlery",
    "a person swinging a bat", "a person holding a game controller", "a person in uniform", "an angry person",
    "a person with an outstretched arm", "a person reaching out", "a fist", "a person posing", "a police officer",
    "a soldier", "a masked man", "a partly blurred person",
]  # fmt: skip


def as_caption(subject: str) -> str:
    return f"a photo of {subject}."
