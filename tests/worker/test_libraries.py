import subprocess
from pathlib import Path

import pytest

from support.needs import need_programs
from wattmark.worker.libraries import loaded_versions


@pytest.mark.parametrize(("number", "version"), [(91002, "9.10.2"), (8907, "8.9.7")])
def test_the_libraries_that_were_loaded_say_their_own_versions(number, version, tmp_path):
    need_programs("gcc")
    sources = {
        "libcudart.so.12": "int cudaRuntimeGetVersion(int *version) { *version = 12090; return 0; }",
        "libcudnn.so.9": f"unsigned long cudnnGetVersion(void) {{ return {number}; }}",
    }
    for name, source in sources.items():
        subprocess.run(
            ["gcc", "-shared", "-xc", "-o", tmp_path / name, "-"], input=source, text=True, check=True
        )
    lines = (f"7f00-7f01 r-xp 0 08:01 12   {tmp_path / name}\n" for name in (*sources, "libcudnn_ops.so.9"))
    Path("maps").write_text("".join(lines))
    assert loaded_versions(Path("maps")) == {"cuda": "12.9", "cudnn": version}
    Path("maps").write_text("")
    assert loaded_versions(Path("maps")) == {}
