"""Cleans up after a test process, even one that was killed. It runs as a script, beside that process.

Its standard input is a pipe that closes when the owner ends. It then kills each process that has the owner's
mark in its environment, and removes the processes and folders that were listed on the pipe.
"""

import json
import os
import shutil
import sys
import time
from contextlib import suppress

import psutil


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def kill_trees(roots):
    """Returns when they and their descendants have ended."""
    found, waiting = set(), list(roots)
    while waiting:
        if (process := waiting.pop()) not in found:
            with suppress(psutil.Error):
                # A parent that still ran would replace its children.
                process.suspend()
                found.add(process)
                waiting += process.children()
    for process in found:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    while not all(map(has_ended, found)):
        time.sleep(0.02)


def _marked(mark):
    return [
        process for process in psutil.process_iter(["environ"]) if mark in (process.info["environ"] or ())
    ]


def _reap(mark):
    processes, folders = [], []
    for entry in map(json.loads, sys.stdin):
        if "folder" in entry:
            folders.append(entry["folder"])
            continue
        with suppress(psutil.NoSuchProcess):
            if (process := psutil.Process(entry["pid"])).create_time() == entry["created"]:
                processes.append(process)
    kill_trees(processes)
    while marked := _marked(mark):
        kill_trees(marked)
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    # The fork is no child of the owner, so it outlives a kill of the owner's whole tree.
    if os.fork() == 0:
        print("ready", flush=True)
        _reap(sys.argv[1])
