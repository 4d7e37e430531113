"""Fill a folder with the wheels that the extension ships, and print their licences.

Those are the server, pip, and the dependencies that fit every platform. The compiled ones differ
by platform and Python version, so the user's machine downloads them once.
"""

import email
import re
import subprocess
import sys
import zipfile
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
OLDEST_PYTHON = "3.11"
LICENCE = re.compile(r"\.dist-info/(licenses/.*[^/]|(LICEN[CS]E|COPYING|NOTICE)[^/]*)$")


def pip(*words: str | Path) -> None:
    command = [sys.executable, "-m", "pip", "--disable-pip-version-check", "-qq", *words]
    subprocess.run(command, check=True, stdout=sys.stderr)


def notice(wheel: Path) -> str:
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        (metadata,) = (name for name in names if re.fullmatch(r"[^/]+-info/METADATA", name))
        fields = email.message_from_bytes(archive.read(metadata))
        texts = [archive.read(name).decode() for name in names if LICENCE.search(name)]
    if not texts:
        sys.exit(f"{wheel.name} carries no licence")
    return "\n\n".join([f"===== {fields['Name']} {fields['Version']} =====", *texts])


def main(folder: Path) -> None:
    pip("wheel", "--no-deps", "--wheel-dir", folder, REPOSITORY)
    (server,) = folder.glob("proflens-*.whl")
    target = ("--only-binary", ":all:", "--python-version", OLDEST_PYTHON)
    pip("download", *target, "--dest", folder, server, "pip")
    for wheel in sorted(folder.iterdir()):
        if not wheel.name.endswith("-none-any.whl"):
            wheel.unlink()
        elif wheel != server:
            sys.stdout.buffer.write(f"{notice(wheel)}\n\n".encode())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
