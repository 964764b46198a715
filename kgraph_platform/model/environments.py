"""The usual names of environments, in their short and long forms."""

_FORMS = {
    "production": ("prod", "prd"),
    "preproduction": ("preprod", "pre-prod", "pre-production"),
    "staging": ("stage", "stg"),
    "development": ("dev", "develop"),
    "test": ("testing", "tst"),
    "qa": (),
    "uat": (),
    "sandbox": ("sbx",),
}
_LONG_FORMS = {form: name for name, forms in _FORMS.items() for form in (name, *forms)}


def environment_key(name: str) -> str:
    """Two names are one environment if their keys are equal."""
    folded = name.casefold()
    return _LONG_FORMS.get(folded, folded)


def environment_named(text: str) -> str | None:
    """`text` itself if it is a usual name of an environment, as an overlay's folder may be."""
    return text if text.casefold() in _LONG_FORMS else None
