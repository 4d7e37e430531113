"""Fuzz each parser with atheris. The corpus and the faults found are kept in build/fuzz."""

import argparse
import hashlib
import os
import resource
import subprocess
import sys
import tempfile
import traceback
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

OUTPUT = Path(__file__).parents[2] / "build/fuzz"
MEMORY_CAP = 2_000_000_000
SECONDS_FOR_ONE_INPUT = 10
# atheris leaks the result of each comparison, and those of arrays soon reach the cap.
SECONDS_FOR_ONE_PROCESS = 100


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", help="(default: all)")
    parser.add_argument("--seconds", type=int, default=60, help="for each target")
    parser.add_argument("--replay", action="store_true", help="only try the kept faults again")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    if options.inside:
        return fuzz(options.targets[0], options.seconds)

    from tests.fuzz.targets import TARGETS

    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"no target {min(unknown)}; there are {', '.join(TARGETS)}")
    faults = 0
    for name in options.targets or TARGETS:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["PROFLENS_CACHE_DIR"] = f"{scratch}/cache"
            (folder := Path(scratch, "work")).mkdir()
            if not options.replay:
                for left in range(options.seconds, 0, -SECONDS_FOR_ONE_PROCESS):
                    faults += not run_fuzzer(name, min(left, SECONDS_FOR_ONE_PROCESS))
                use_corpus(name, TARGETS[name], folder)
            faults += replay(name, TARGETS[name], folder)
    return bool(faults)


def run_fuzzer(name, seconds):
    """libFuzzer ends its process, so each run gets one. The next goes on from its corpus."""
    command = [sys.executable, "-m", "tests.fuzz", name, f"--seconds={seconds}", "--inside"]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    last = result.stderr.splitlines()[-30 if result.returncode else -1 :]
    print(f"{name}:", "\n".join(last), flush=True)
    return result.returncode == 0


def use_corpus(name, target, folder):
    """Each input that reached new code in the reader now goes through the user's commands."""
    paths = sorted((OUTPUT / name / "corpus").iterdir())
    for path in paths:
        keep_fault(name, lambda data: target.use(data, folder), path.read_bytes())
    print(f"{name}: {len(paths)} inputs went through the commands", flush=True)


def keep_fault(name, attempt, data):
    """One file for each place that raises, and on to the next fault."""
    try:
        attempt(data)
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{type(error).__name__}-{Path(frame.filename).stem}-{frame.name}"
        (OUTPUT / name / f"fault-{place}").write_bytes(data)


def replay(name, target, folder):
    """Print the faults that are still there, and forget the others."""
    for path in sorted((OUTPUT / name).glob("fault-*")):
        try:
            target.wholly(path.read_bytes(), folder)
        except Exception:
            print(path, traceback.format_exc(limit=-4), sep="\n", flush=True)
        else:
            path.unlink()
    return len(list((OUTPUT / name).glob("fault-*")))


def fuzz(name, seconds):
    import atheris

    with atheris.instrument_imports(include=["profcore"]):
        for module in walk_packages(import_module("profcore").__path__, "profcore."):
            import_module(module.name)
    from tests.fuzz.targets import TARGETS

    target, corpus = TARGETS[name], OUTPUT / name / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for seed in target.seeds():
        (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)

    limits = [f"-max_total_time={seconds}", f"-timeout={SECONDS_FOR_ONE_INPUT}", "-len_control=0"]
    arguments = ["fuzz", str(corpus), f"-artifact_prefix={corpus.parent}/", *limits]
    atheris.Setup(arguments, lambda data: keep_fault(name, target.quickly, data))
    atheris.Fuzz()


if __name__ == "__main__":
    sys.exit(main())
