"""Words the library's advice, which names commands, in the terms of Dagster's UI."""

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


def in_ui_terms(text: str) -> str:
    """Name the job in place of each command that has one."""

    def job(command: re.Match[str]) -> str:
        for pattern, name in _JOBS.items():
            if re.fullmatch(pattern, command[2]):
                return f"{_VERBS[command[1]]} {name}"
        return command[0]

    return _COMMAND.sub(job, text)
