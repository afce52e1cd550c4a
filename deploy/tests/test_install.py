"""What `make install` and `make archive` deliver, used from outside the tree."""

import re
import shutil
import tarfile
from pathlib import Path

import pytest
from programs import run

import ecsm
from harness import ecsmd
from harness.pkcs11 import MODULE

BUILD = ecsmd.ECSMD.parents[1]


def setting(name):
    """A variable of the build under test, so that the example gets the same tools and OpenSSL."""
    found = re.search(rf"^{name}:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)
    return found[1] if found else ""


@pytest.fixture(autouse=True)
def _needs_a_build_folder():
    if not (BUILD / "CMakeCache.txt").exists():
        pytest.skip("ECSMD is not in a build folder")


def test_another_project_finds_the_library_after_it_has_moved(tmp_path):
    cmake = setting("CMAKE_COMMAND")
    run(cmake, "--install", BUILD, "--component", "library", "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    source = shutil.copytree(ecsmd.ROOT / "examples/find_package", tmp_path / "example")
    run(
        cmake,
        f"-S{source}",
        f"-B{source}/build",
        f"-DCMAKE_CXX_COMPILER={setting('CMAKE_CXX_COMPILER')}",
        f"-DCMAKE_PREFIX_PATH={prefix};{setting('CMAKE_PREFIX_PATH')}",
    )
    run(cmake, "--build", source / "build")
    assert run(source / "build/sign_and_verify") == "pay 10: valid\npay 99: not valid\n"
    assert run(source / "build/speed") == "both sides agree\n"


def test_the_p11_kit_file_names_the_installed_module(tmp_path):
    prefix = tmp_path / "some where"
    run(setting("CMAKE_COMMAND"), "--install", BUILD, "--component", "pkcs11", "--prefix", prefix)
    registration = (prefix / "share/p11-kit/modules/ecsm.module").read_text()
    module = Path(re.search(r"^module: (.*)", registration, re.MULTILINE)[1])
    assert module.is_relative_to(prefix) and module.read_bytes() == MODULE.read_bytes()


def test_the_archive_serves_from_any_folder_with_its_own_libraries(tmp_path, start_server):
    run(setting("CMAKE_CPACK_COMMAND"), "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    (archive,) = tmp_path.glob("ecsm-*.tar.gz")
    unpacked = tmp_path / "some where"
    with tarfile.open(archive) as members:
        assert {Path(name).name for name in members.getnames()} >= {"ecsmd", "ecsm-admin"}
    unpacked.mkdir()
    run("tar", "-xf", archive, "-C", unpacked, "--strip-components=1")

    server = start_server(binary=unpacked / "bin/ecsmd")
    with ecsm.Client(server.target) as client:
        client.create_key("archived")
        assert client.verify("archived", b"message", client.sign("archived", b"message"))
    assert (unpacked / "lib/libecsm-pkcs11.so").read_bytes() == MODULE.read_bytes()
    registration = (unpacked / "share/p11-kit/modules/ecsm.module").read_text()
    assert "\nmodule: /usr/local/lib/libecsm-pkcs11.so\n" in registration
    assert "1 key" in run(unpacked / "bin/ecsm-admin", "check-store", "--data_dir", server.data_dir)

    maps = Path(f"/proc/{server.process.pid}/maps").read_text()
    loaded = {Path(name) for name in re.findall(r" (/.*\.so[.\d]*)$", maps, re.MULTILINE)}
    outside = {path.name for path in loaded if not path.is_relative_to(unpacked.resolve())}
    glibc = r"(ld-linux.*|lib(anl|c|dl|m|pthread|resolv|rt|util|nss_\w+))\.so.*"
    assert {name for name in outside if not re.fullmatch(glibc, name)} == set()
