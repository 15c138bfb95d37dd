"""The names that a project gives, as readers see them. Files and columns keep the names."""

GAP = "(none)"  # The class of places in no polygon, or in one whose value is blank.
ABBREVIATIONS = {
    name.lower(): name for name in ("DEM", "LS", "NDVI", "pH", "RUSLE", "SPI", "TPI", "TWI")
}


def in_words(name: str) -> str:
    """Return a name as it reads within a sentence: `distance_to_road` as "distance to road"."""
    words = [ABBREVIATIONS.get(word, word) for word in name.split("_") if word]
    if len(words) > 1 and words[0] == "sub":
        words[:2] = [f"sub-{words[1]}"]
    return " ".join(words) or name


def title_of(name: str, unit: str = "") -> str:
    """Return the title of a factor or a scenario, such as "Distance to road (m)"."""
    without_unit = name.removesuffix(f"_{unit}")
    title = in_words(without_unit or name)
    first_word = title.partition(" ")[0]
    if first_word.islower():
        title = title[0].upper() + title[1:]
    return f"{title} ({unit})" if unit else title


def class_title(label: str) -> str:
    """Return a class's label. The user's own are left as they are."""
    return "Unclassified" if label == GAP else label
