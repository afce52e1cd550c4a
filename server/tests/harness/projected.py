"""A file as the kubelet keeps it in a projected volume."""

import shutil
import tempfile
from pathlib import Path


def project(folder: Path, token: str) -> Path:
    """Puts the token in a new folder, swaps the link `..data` to that, and removes the old one."""
    folder.mkdir(exist_ok=True)
    data, file = folder / "..data", folder / "token"
    old = data.resolve() if data.exists() else None
    new = Path(tempfile.mkdtemp(prefix="..", dir=folder))
    (new / "token").write_text(token)
    (folder / "..data_tmp").symlink_to(new.name)
    (folder / "..data_tmp").replace(data)
    if old:
        shutil.rmtree(old)
    else:
        file.symlink_to("..data/token")
    return file
