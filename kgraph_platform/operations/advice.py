"""Words the library's advice, which names commands and their options, in the terms of Dagster's UI."""

import re

# The first pattern that matches counts.
_JOBS = {
    r"job deploy --from \w+": "`deploy` with `restore_from` in the config of `flink_job`",
    r"job deploy|migrate": "`deploy`",
    r"job drop-state[^`]*": "`drop_state`",
    r"rebuild": "`rebuild`",
    r"forget[^`]*": "`forget_source`",
}
_COMMAND = re.compile(r"(?:\b([Rr]un) )?`kgraph ([^`]+)`")
_VERBS = {"Run": "Launch", "run": "launch", None: "the job"}

# Each pattern includes the words before the option, so that a quoted command line stays as it is.
_PHRASES = {
    "with --force": "with `force: true` for `crawl_source` in the Launchpad",
    "add --even-if-empty": "set `even_if_empty: true` for `rebuild_store` in the Launchpad",
    "Try a longer --since": "Give the source a longer `since` in kgraph.toml",
    "Raise --limit": "Raise the source's `limit` in kgraph.toml",
    "`kgraph up` creates it": "Launch `deploy` to create it",
    "run `kgraph crawl PATH --name [^`]*`": "correct its `path` in kgraph.toml",
}


def in_ui_terms(text: str) -> str:
    """Name the job in place of each command that has one, and the config in place of each option."""

    def job(command: re.Match[str]) -> str:
        for pattern, name in _JOBS.items():
            if re.fullmatch(pattern, command[2]):
                return f"{_VERBS[command[1]]} {name}"
        return command[0]

    for phrase, worded in _PHRASES.items():
        text = re.sub(phrase, worded, text)
    return _COMMAND.sub(job, text)
