"""Every command in the guides runs, in order, in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path
from shutil import which

import pytest

GUIDES = sorted((Path(__file__).parents[1] / "docs" / "guides").glob("*.md"))


@pytest.mark.parametrize("guide", GUIDES, ids=lambda path: path.stem)
def test_guide(guide, tmp_path):
    if not which("bash"):
        pytest.skip("needs bash")
    blocks = re.findall(r"^```sh\n(.*?)^```", guide.read_text(encoding="utf-8"), re.S | re.M)
    assert blocks
    script = re.sub(
        r"\s+# exits (\d)$",
        r' && status=0 || status=$?; test "$status" = \1',
        "".join(blocks),
        flags=re.M,
    )
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-exc", script],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-3000:]
